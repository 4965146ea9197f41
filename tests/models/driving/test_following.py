import numpy as np
import polars as pl
import pytest

from fleettopics.common.geodesy import METRES_PER_DEGREE
from fleettopics.models.driving.drives import cut_drives
from fleettopics.models.driving.following import cut_episodes
from fleettopics.models.driving.pairs import find_pairs


def build_frames(count, **columns):
    defaults = {"vehicle": "b", "leader": "a", "speed_ms": 10.0, "acceleration_ms2": 0.0}
    return pl.DataFrame(
        defaults | {"seconds": np.arange(count) / 10, "space_headway_m": 20.0} | columns
    )


def test_cut_episodes_interpolates_a_short_gap_and_splits_at_a_long_gap():
    headway = [2.0, 0, 9999.99, 2.3, *[9999.99] * 20, 3.0, 3.0]
    episodes = cut_episodes(build_frames(len(headway), time_headway_s=headway).reverse())
    assert episodes["time_headway_s"].to_list() == pytest.approx([2, 2.1, 2.2, 2.3, 3, 3])
    assert episodes["episode"].to_list() == [1, 1, 1, 1, 2, 2]


def test_jerk_is_not_computed_across_a_leader_change():
    input_frames = build_frames(
        5, leader=["a", "a", None, "c", "c"], acceleration_ms2=[0.0, 0.1, 0, 2, 2]
    )
    assert cut_episodes(input_frames)["jerk_ms3"].to_list() == pytest.approx([1, 1, 0, 0])


def test_find_pairs_requires_the_same_lane_and_direction_and_corrects_time_offsets():
    def build_vehicle_fixes(name, ahead_m, lateral_offset_m=0.0, speed=10, time_offset_s=0.0):
        seconds = 1e9 + np.arange(30) + time_offset_s
        north = ahead_m + speed * (seconds - 1e9)
        fixes = pl.DataFrame(
            {
                "vehicle": name,
                "seconds": seconds,
                "lon": lateral_offset_m / METRES_PER_DEGREE,
                "lat": north / METRES_PER_DEGREE,
            }
        )
        return fixes.with_columns(time=(pl.col("seconds") * 1e6).cast(pl.Datetime("us", "UTC")))

    vehicles = [
        build_vehicle_fixes("front", 45),
        build_vehicle_fixes("middle", 15, time_offset_s=0.3),
        build_vehicle_fixes("back", 0),
        build_vehicle_fixes("next lane", 8, lateral_offset_m=3.6),
        build_vehicle_fixes("oncoming", 300, speed=-10),
    ]
    pairs = cut_episodes(find_pairs(cut_drives(pl.concat(vehicles))))
    actual = pairs.select("vehicle", "leader", pl.col("time_headway_s").round(2)).unique()
    assert sorted(actual.rows()) == [("back", "middle", 1.5), ("middle", "front", 3.0)]
