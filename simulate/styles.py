"""Simulate drivers of known style: 1 Hz drives on any roads, and NGSIM car-following pairs."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d

from .arcs import Arcs, Routes


class DriverParameters(NamedTuple):
    """A driver's typical speed and accelerations (m/s²). Each varies randomly per arc."""

    speed_limit_factor: float
    acceleration: float
    braking: float
    cornering: float


PROFILES = {
    "timid": DriverParameters(0.55, 0.6, 0.8, 1.0),
    "calm": DriverParameters(0.95, 1.1, 1.5, 1.8),
    "aggressive": DriverParameters(1.08, 2.1, 2.6, 3.0),
    "risky": DriverParameters(1.6, 3.6, 4.6, 5.0),
}
DEFAULT_FLEET_PROFILES = ("calm",) * 8 + ("timid", "aggressive", "aggressive", "risky")
# Each following style's speed in m/s and time headway in seconds.
FOLLOWING_STYLES = {"aggressive": (15.0, 0.9), "moderate": (13.0, 1.9), "traditional": (11.0, 3.0)}
FIRST_DAY = datetime(2025, 6, 5)  # a Thursday
RAINY_DAY = 1
# Each driver's trips as (day, local hour), covering peak and off-peak, rain and dry, and a weekend.
_SCHEDULE = [(day, hour) for day in range(3) for hour in (8, 13, 18)]
_RAIN_SPEED_FACTOR = 0.85
_DEFAULT_LIMIT_KMH = 40.0
_STOP_PROBABILITY = 0.3
_STEP_M = 2.0
_CORNER_SMOOTHING_M = 7.0
_NOISE_M = 1.5
_METRES_PER_FOOT = 0.3048


def simulate_drives(
    links: pl.DataFrame,
    profiles: Sequence[str] = DEFAULT_FLEET_PROFILES,
    *,
    trips: int = 9,
    seed: int = 0,
) -> pl.DataFrame:
    """Simulate `trips` drives for a driver of each of `profiles`, which are keys of PROFILES.

    Return [vehicle, driver, time (local), lon, lat, speed_kmh, heading], and the ground truth as
    `profile`.
    """
    rng = np.random.default_rng(seed)
    arcs = Arcs(links)
    routes = Routes(arcs, rng.choice(len(arcs.seconds), 24, replace=False), rng)
    origins, goals = np.nonzero(routes.seconds >= np.quantile(routes.seconds, 0.4))
    selected_pairs = rng.choice(len(origins), len(profiles) * trips)
    route_indexes, route_arcs = routes.trace_routes(origins[selected_pairs], goals[selected_pairs])
    limits = arcs.table.join(links, on="link_id", maintain_order="left")["maxspeed_kmh"]
    limits_ms = limits.fill_null(_DEFAULT_LIMIT_KMH).to_numpy() / 3.6
    drives = []
    for route_index in range(len(selected_pairs)):
        driver, trip = divmod(route_index, trips)
        week, schedule_index = divmod(trip, len(_SCHEDULE))
        day, hour = _SCHEDULE[schedule_index]
        start = FIRST_DAY + timedelta(7 * week + day, hours=hour, minutes=driver % 40)
        weather_factor = _RAIN_SPEED_FACTOR if day == RAINY_DAY else 1
        route, parameters = route_arcs[route_indexes == route_index], PROFILES[profiles[driver]]
        drives.append(
            _simulate_drive(arcs, route, limits_ms[route] * weather_factor, parameters, rng).select(
                pl.lit(f"car-{driver + 1:02}").alias("vehicle"),
                pl.lit(f"driver-{driver + 1:02}").alias("driver"),
                (start + pl.duration(seconds=pl.int_range(pl.len()))).alias("time"),
                pl.all(),
                profile=pl.lit(profiles[driver]),
            )
        )
    return pl.concat(drives)


def build_weather_table() -> pl.DataFrame:
    days = [FIRST_DAY.date() + timedelta(day) for day in range(7)]
    return pl.DataFrame({"date": days, "rain": np.arange(7) == RAINY_DAY})


def simulate_car_following(
    follower_count: int = 24, *, seconds: int = 10, seed: int = 0
) -> pl.DataFrame:
    """Return NGSIM's columns, in feet at 10 Hz, and the ground truth as `style`.

    A follower repeats its leader's trajectory with a delay (Newell's model).
    """
    rng = np.random.default_rng(seed)
    elapsed_s = np.arange(seconds * 10) / 10
    pairs = []
    for follower in range(follower_count):
        style = list(FOLLOWING_STYLES)[follower % 3]
        mean_speed, delay = FOLLOWING_STYLES[style] * rng.uniform(0.96, 1.04, 2)
        angular_frequency, phase = rng.uniform([0.5, 0], [0.9, 2 * np.pi])
        angle = angular_frequency * elapsed_s + phase
        speed = mean_speed + 0.8 * np.cos(angle)
        spacing = mean_speed * delay + 0.8 / angular_frequency * (
            np.sin(angle + angular_frequency * delay) - np.sin(angle)
        )
        acceleration = -0.8 * angular_frequency * np.sin(angle) + rng.normal(
            0, 0.02, len(elapsed_s)
        )
        pairs.append(
            pl.DataFrame(
                {
                    "Vehicle_ID": 2 * follower + 2,
                    "Frame_ID": np.arange(len(elapsed_s)) + 1,
                    "v_Length": 15.0,
                    "v_Width": 6.0,
                    "v_Vel": (speed / _METRES_PER_FOOT).round(2),
                    "v_Acc": (acceleration / _METRES_PER_FOOT).round(2),
                    "Preceding": 2 * follower + 1,
                    "Space_Headway": (spacing / _METRES_PER_FOOT).round(2),
                    "Time_Headway": (spacing / speed).round(2),
                    "style": style,
                }
            )
        )
    return pl.concat(pairs)


def _simulate_drive(
    arcs: Arcs,
    route: np.ndarray,
    limits: np.ndarray,
    parameters: DriverParameters,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Drive `route` at the highest speed that `limits`, curvature, stops and `parameters` allow."""
    lengths = arcs.length_m[route]
    ends = lengths.cumsum()
    distance_m = np.arange(0, ends[-1], _STEP_M)
    arc_indexes = np.searchsorted(ends, distance_m, side="right")
    positions = arcs.interpolate_positions(
        route[arc_indexes], 1 - (ends[arc_indexes] - distance_m) / lengths[arc_indexes]
    )[0]
    path = gaussian_filter1d(positions, _CORNER_SMOOTHING_M / _STEP_M, mode="nearest")
    steps = np.gradient(path)
    metres, angle = np.abs(steps).clip(0.05), np.unwrap(np.angle(steps))
    curvature = np.abs(np.gradient(angle)) / metres

    speed_factor, *accelerations = (
        typical * rng.lognormal(0, sigma, len(route))[arc_indexes]
        for typical, sigma in zip(parameters, (0.04, 0.2, 0.2, 0.2), strict=True)
    )
    squared_speed = np.minimum(
        (speed_factor * limits[arc_indexes]) ** 2, accelerations[2] / curvature.clip(1e-6)
    )
    stops = np.flatnonzero(np.diff(arc_indexes))
    stops = stops[rng.random(len(stops)) < _STOP_PROBABILITY]
    squared_speed[[0, *stops, -1]] = 0
    # v² increases by at most 2 a s after each point, and decreases by at most 2 b s before it.
    max_increase, max_decrease = (
        np.cumsum(2 * acceleration.clip(max=5.5) * metres) for acceleration in accelerations[:2]
    )
    squared_speed = np.minimum.accumulate(squared_speed - max_increase) + max_increase
    squared_speed = np.minimum.accumulate((squared_speed + max_decrease)[::-1])[::-1] - max_decrease
    speed = np.sqrt(squared_speed.clip(0))

    times = np.append(0, np.cumsum(2 * metres[1:] / (speed[1:] + speed[:-1]).clip(0.5)))
    elapsed_s = np.arange(0, times[-1])
    noise = gaussian_filter1d(rng.normal(0, 4 * _NOISE_M, (2, len(elapsed_s))), 5)
    lon, lat = arcs.plane.unproject_to_degrees(
        np.interp(elapsed_s, times, path) + noise[0] + 1j * noise[1]
    )
    return pl.DataFrame(
        {
            "lon": lon.round(7),
            "lat": lat.round(7),
            "speed_kmh": (np.interp(elapsed_s, times, speed) * 3.6).round(1),
            "heading": ((90 - np.degrees(np.interp(elapsed_s, times, angle))) % 360).round(1),
        }
    )
