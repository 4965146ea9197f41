"""Style models are fitted once on the loaded fixes, and `run` scores the fixes loaded later."""

import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from planted_styles import generate_fleet

from fleettopics.simulate.city import write_city
from fleettopics.simulate.styles import FIRST_DAY

PROFILES = ("calm", "calm", "calm", "risky")
SCORES = {
    "trip_style": "style, distance_km",
    "drive_state": "local_hour, state, share",
    "drive_pattern": "pattern, share",
    "driving_event": "time, kind, link_id",
}


def fetch_rows(dataset, query):
    with dataset.open_reader() as connection:
        return connection.execute(query).fetchall()


def fetch_scores(dataset):
    return {
        table: set(fetch_rows(dataset, f"select vehicle, trip, {columns} from {table}"))
        for table, columns in SCORES.items()
    }


def write_fixes(path, fixes):
    fixes.drop("profile", strict=False).write_csv(path)
    return path


def test_incremental_scoring_of_new_drives_equals_full_scoring(dataset, tmp_path):
    # Shift the evening trips to cross midnight, where the two files are split.
    fleet = generate_fleet(PROFILES).with_columns(pl.col("time") + timedelta(hours=5, minutes=56))
    is_early = pl.col("time") < FIRST_DAY + timedelta(2)
    dataset.run(
        write_fixes(tmp_path / "a.csv", fleet.filter(is_early)), roads=write_city(tmp_path).roads
    )
    dataset.styles("trips", compare=False)
    dataset.styles("states", states=3)
    dataset.styles("patterns", patterns=3)
    before, models = (
        fetch_scores(dataset),
        fetch_rows(dataset, "select parameters from style_model order by method"),
    )

    dataset.run(write_fixes(tmp_path / "b.csv", fleet.filter(~is_early)))
    incremental_scores = fetch_scores(dataset)
    assert len(incremental_scores["trip_style"]) == 36 > len(before["trip_style"])
    assert fetch_rows(dataset, "select parameters from style_model order by method") == models
    assert fetch_rows(
        dataset, "select driver, label_of from driver_profile where style <> 'non-aggressive'"
    ) == [("driver-04", "driver")]
    assert fetch_rows(dataset, "select sum(speedings) > 20 from link_style") == [(True,)]
    for method in ("trips", "states", "patterns"):
        dataset.styles(method, score=True)
    assert fetch_scores(dataset) == incremental_scores

    dataset.unload(tmp_path / "b.csv")
    assert fetch_scores(dataset) == before


def test_refitting_keeps_the_events_of_pruned_days(dataset, tmp_path):
    dataset.load(write_fixes(tmp_path / "a.csv", generate_fleet(PROFILES)))
    dataset.styles("trips", compare=False)
    before = fetch_scores(dataset)["driving_event"]
    assert dataset.prune((FIRST_DAY + timedelta(1)).date())
    dataset.styles("trips", compare=False, events=["harsh braking", "harsh acceleration"])

    assert fetch_scores(dataset)["driving_event"] == before


def test_taxi_trip_styles_use_trip_ids_and_are_labelled_by_vehicle(dataset, tmp_path):
    fleet = generate_fleet(PROFILES, 5).with_columns(hour=pl.col("time").dt.truncate("1h"))
    row_index = pl.int_range(pl.len())
    is_occupied = row_index.is_between(5, pl.len() - 5).over("vehicle", "hour")
    dataset.load(
        write_fixes(
            tmp_path / "a.csv", fleet.with_columns(occupied=is_occupied).drop("driver", "hour")
        )
    )
    dataset.styles("trips", compare=False)
    assert set(fetch_rows(dataset, "select trip from trip_style")) == set(
        fetch_rows(dataset, "select trip_id::text from trip")
    )
    assert fetch_rows(dataset, "select distinct label_of from driver_profile") == [("vehicle",)]


def test_run_scores_following_styles_of_a_newly_loaded_convoy(dataset, tmp_path):
    def write_convoy(day):
        seconds, cars = np.arange(200), []
        for car, delay in enumerate([0, 1, 3, 6]):
            north_m = 12 * (seconds - delay) + 5 * np.sin((seconds - delay) / 5)
            time = FIRST_DAY + pl.duration(days=day, hours=9, seconds=pl.Series(seconds))
            cars.append(pl.select(vehicle=car, time=time, lon=9.0, lat=45 + north_m / 111_195))
        return write_fixes(tmp_path / f"{day}.csv", pl.concat(cars))

    dataset.load(write_convoy(0))
    dataset.styles("following")
    dataset.run(write_convoy(1))
    query = "select vehicle, episodes, round(time_headway_s), style from vehicle_following_style"
    actual = sorted(fetch_rows(dataset, query))
    assert [row[:3] for row in actual] == [("1", 2, 1), ("2", 2, 2), ("3", 2, 3)]
    assert [row[3] == "aggressive" for row in actual] == [True, False, False]


@pytest.mark.parametrize(
    ("method", "max_interval_s"), [("states", 5), ("following", 1), ("patterns", 2), ("trips", 3)]
)
def test_styles_reject_fixes_sampled_every_60_seconds(dataset, tmp_path, method, max_interval_s):
    dataset.load(
        write_fixes(
            tmp_path / "a.csv", generate_fleet(PROFILES).filter(pl.col("time").dt.second() == 0)
        )
    )
    with pytest.raises(ValueError, match=f"about 60 s apart.*every {max_interval_s} s"):
        dataset.styles(method)


def test_importing_the_driving_step_imports_no_numerical_library():
    code = (
        "import sys, fleettopics.steps.driving.step; print({'polars', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
