"""Detect leader-follower pairs among a fleet's vehicles from their positions."""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from fleettopics.common.geodesy import compute_offset_m, wrap_degrees
from fleettopics.models.driving.drives import Drives, is_run_start
from fleettopics.models.driving.following import MAX_INTERVAL_S, MAX_STEP_S
from fleettopics.models.driving.kinematics import (
    MIN_HEADING_SPEED_MS,
    get_float_array,
)

MAX_SPACING_M = 80.0
MIN_SPACING_M = 4.0  # a spacing below a car's length means two receivers in one vehicle
MAX_HEADING_DIFFERENCE_DEGREES = 20.0
# A single fix is too noisy to identify the lane, but the mean lateral offset of a run is not.
MAX_LATERAL_OFFSET_M = 8.0
MAX_MEAN_LATERAL_OFFSET_M = 2.5
MIN_RUN_S = 10


def find_pairs(drives: Drives) -> pl.DataFrame:
    """Return frames for `cut_episodes`. `drives` must have all vehicles for one time range."""
    drives = drives.select_dense_drives(MAX_INTERVAL_S)
    samples = (
        drives.samples.drop_nulls(["time", "lon", "lat", "heading"])
        .filter(pl.col("speed_ms") >= MIN_HEADING_SPEED_MS)
        .join(drives.index.select("drive", "source", "vehicle", "driver"), on="drive")
    )
    follower_rows, leader_rows, spacing, lateral_offset = _find_candidate_pairs(samples)
    starts_run = is_run_start("source", "vehicle", "leader") | (
        pl.col("seconds").diff() > MAX_STEP_S
    )
    return (
        samples[follower_rows]
        .select("source", "vehicle", "driver", "time", "seconds", "speed_ms", "acceleration_ms2")
        .with_columns(
            leader=samples["vehicle"][leader_rows],
            space_headway_m=spacing,
            lateral_offset_m=lateral_offset,
        )
        .filter(pl.col("leader") != pl.col("vehicle"))
        .sort("source", "vehicle", "leader", "seconds")
        .with_columns(run=starts_run.cum_sum())
        .filter(
            pl.len().over("run") >= MIN_RUN_S,
            pl.col("lateral_offset_m").mean().over("run").abs() <= MAX_MEAN_LATERAL_OFFSET_M,
            pl.col("space_headway_m").mean().over("run") >= MIN_SPACING_M,
        )
        .sort("space_headway_m", "leader")
        .unique(["source", "vehicle", "seconds"], keep="first")
    )


def _find_candidate_pairs(
    samples: pl.DataFrame,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return (follower rows, leader rows, spacing, lateral offset) of simultaneous samples."""
    lon, lat, seconds, speed, heading = (
        get_float_array(samples, name) for name in ("lon", "lat", "seconds", "speed_ms", "heading")
    )
    x, y = compute_offset_m(lon[:1], lat[:1], lon, lat)
    whole_seconds = np.floor(seconds + 0.5) - np.floor(seconds[:1])
    points = np.column_stack([x, y, whole_seconds * 10 * MAX_SPACING_M])
    nearby_pairs = KDTree(points).query_pairs(MAX_SPACING_M, output_type="ndarray")
    follower_rows, leader_rows = np.vstack([nearby_pairs, nearby_pairs[:, ::-1]]).T
    east, north = compute_offset_m(
        lon[follower_rows], lat[follower_rows], lon[leader_rows], lat[leader_rows]
    )
    angle = np.radians(heading[follower_rows])
    # Correct for the offset between the two receivers' sample times.
    sampling_offset_m = speed[leader_rows] * (seconds[leader_rows] - seconds[follower_rows])
    spacing = east * np.sin(angle) + north * np.cos(angle) - sampling_offset_m
    lateral_offset = east * np.cos(angle) - north * np.sin(angle)
    is_same_direction = (
        np.abs(wrap_degrees(heading[leader_rows] - heading[follower_rows]))
        <= MAX_HEADING_DIFFERENCE_DEGREES
    )
    is_candidate = (
        is_same_direction & (spacing > 0) & (np.abs(lateral_offset) <= MAX_LATERAL_OFFSET_M)
    )
    return (
        follower_rows[is_candidate],
        leader_rows[is_candidate],
        spacing[is_candidate],
        lateral_offset[is_candidate],
    )
