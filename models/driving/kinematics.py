"""Derive speed, acceleration, jerk and lateral acceleration, in SI units, from raw samples."""

import numpy as np
import polars as pl

from fleettopics.common.geodesy import compute_offset_m, wrap_degrees
from fleettopics.models.driving.derivatives import (
    compute_backward_derivative,
    compute_time_steps,
    estimate_smoothed_derivative,
)

GRAVITY_MS2 = 9.80665
MS_PER_KMH = 1 / 3.6
# Physical limits of a road vehicle. A value outside them is a receiver error.
ACCELERATION_RANGE_MS2 = (-10.0, 6.0)
MAX_LATERAL_MS2 = 10.0
MAX_SPEED_MS = 80.0
# Below this speed, the heading is mostly noise.
MIN_HEADING_SPEED_MS = 2.0
SPEED_NOISE_MS = 0.35
TURN_NOISE_DEGREES = 1.5


def get_float_array(frame: pl.DataFrame, name: str) -> np.ndarray:
    """Return a column as a float64 array, with NaN for null."""
    return frame[name].cast(pl.Float64).to_numpy()


def add_kinematics(samples: pl.DataFrame) -> pl.DataFrame:
    """Add the kinematic columns to `samples`, which is sorted by `series` and `seconds`.

    Speed and heading come from `speed_kmh` and `heading` if a series has them, and otherwise from
    `lon` and `lat`. `raw_speed_ms` is never smoothed. Lateral acceleration is positive to the
    right.
    """
    seconds, series = get_float_array(samples, "seconds"), samples["series"].to_numpy()
    step = compute_time_steps(seconds, series)
    speed = raw_speed = get_float_array(samples, "speed_kmh") * MS_PER_KMH
    heading = get_float_array(samples, "heading")
    lacks_speed, lacks_heading = (
        _is_column_missing(samples, name) for name in ("speed_kmh", "heading")
    )
    if samples["lon"].count() and (lacks_speed | lacks_heading).any():
        lon, lat = get_float_array(samples, "lon"), get_float_array(samples, "lat")
        displacements = compute_offset_m(np.roll(lon, 1), np.roll(lat, 1), lon, lat)
        east, north = (
            estimate_smoothed_derivative(
                seconds, displacement, step, SPEED_NOISE_MS, MAX_LATERAL_MS2
            )
            for displacement in displacements
        )
        raw_speed = np.where(lacks_speed, np.hypot(*displacements) / step, speed)
        speed = np.where(lacks_speed, np.hypot(east, north), speed)
        heading = np.where(lacks_heading, np.degrees(np.arctan2(east, north)) % 360, heading)
    speed = np.where((speed >= 0) & (speed <= MAX_SPEED_MS), speed, np.nan)
    acceleration = _mask_outliers(compute_backward_derivative(speed, step))
    kinematic_columns = {
        "step_s": step,
        "speed_ms": speed,
        "raw_speed_ms": raw_speed,
        "heading": heading,
        "acceleration_ms2": acceleration,
        "jerk_ms3": compute_backward_derivative(acceleration, (step + np.roll(step, 1)) / 2),
        "lateral_ms2": _compute_lateral_acceleration(seconds, step, speed, heading),
        "distance_m": np.nan_to_num((speed + np.roll(speed, 1)) / 2 * step),
    }
    return samples.drop("speed_kmh").with_columns(
        pl.Series(name, values.astype(np.float32), nan_to_null=True)
        for name, values in kinematic_columns.items()
    )


def _is_column_missing(samples: pl.DataFrame, name: str) -> np.ndarray:
    """Return, per row, whether its series has column `name` mostly null, or 0 despite moving."""
    value = pl.col(name)
    lon, lat = pl.col("lon"), pl.col("lat")
    is_moving = lon.max() - lon.min() + lat.max() - lat.min() > 0.002
    is_missing = (value.is_null().mean() > 0.5) | ((value.max() == 0) & is_moving).fill_null(False)
    return samples.select(is_missing.over("series")).to_series().to_numpy()


def _mask_outliers(acceleration: np.ndarray) -> np.ndarray:
    """Replace out-of-range accelerations and their neighbours with NaN.

    One wrong speed causes two wrong accelerations, of which only one may be out of range.
    """
    low, high = ACCELERATION_RANGE_MS2
    is_out_of_range = (acceleration < low) | (acceleration > high)
    return np.where(
        is_out_of_range | np.roll(is_out_of_range, 1) | np.roll(is_out_of_range, -1),
        np.nan,
        acceleration,
    )


def _compute_lateral_acceleration(
    seconds: np.ndarray, step: np.ndarray, speed: np.ndarray, heading: np.ndarray
) -> np.ndarray:
    if np.isnan(heading).all():
        return heading
    is_slow = speed < MIN_HEADING_SPEED_MS
    heading_changes = wrap_degrees(np.diff(np.where(is_slow, np.nan, heading), prepend=np.nan))
    lateral = speed * np.radians(
        estimate_smoothed_derivative(seconds, heading_changes, step, TURN_NOISE_DEGREES, 60.0)
    )
    lateral[np.abs(lateral) > MAX_LATERAL_MS2] = np.nan
    return np.where(is_slow & ~np.isnan(heading), 0.0, lateral)
