"""Invalid timestamps, sparse days and the dataset's time zone."""

import time
from datetime import date

import grid_town
import pytest
from acceptance import (
    DAY_S,
    GPS_ROLLOVER_S,
    count_rejections,
    diff_with_reference,
    execute_sql,
    fetch_column,
    fetch_rows,
    fetch_scalar,
    list_fix_partitions,
    select_days,
    write_fixes,
)
from datasets import NOON, format_drive, run_cli, write_gps_file

import fleettopics

FUTURE, ISOLATED = "the time is in the future", "its date is far from all other fixes"
DAYS_QUERY = "select distinct local_time::date::text from gps_point order by 1"
FIRST_TIMES_QUERY = """select min(local_time)::text, (min(time) at time zone 'UTC')::text
    from gps_point where vehicle = '{}'"""


def build_local_time_rows(vehicle, lon, lat, fix_count):
    """Return rows whose times have no offset, from 2025-06-02 12:00:07."""
    return "".join(
        f"{vehicle},2025-06-02 12:{minute:02}:07,{lon},{lat + minute * 0.003:.3f},"
        f"{int(minute % 5 > 0)}\n"
        for minute in range(fix_count)
    )


@pytest.fixture
def dataset(create_dataset):
    return create_dataset()


@pytest.fixture
def shenzhen_file(tmp_path):
    return write_gps_file(
        tmp_path / "factory test.csv", build_local_time_rows("test", 114.05, 22.54, 1)
    )


@pytest.fixture
def chicago_file(tmp_path):
    return write_gps_file(tmp_path / "fleet.csv", build_local_time_rows("cab", -87.65, 41.8, 30))


def test_future_fixes_are_rejected_and_a_slightly_fast_clock_is_not(dataset, tmp_path):
    now = int(time.time())
    rows = [
        format_drive("0" * 20, "fast", now + 3600),
        format_drive("000", "wrong", now + 2 * DAY_S),
    ]
    dataset.load(write_gps_file(tmp_path / "a.csv", *rows))
    only_future = dataset.load(
        write_gps_file(tmp_path / "b.csv", format_drive("00", "b", NOON + GPS_ROLLOVER_S))
    )

    assert (only_future.fixes, only_future.rejected) == (0, 2)
    assert count_rejections(dataset) == {FUTURE: 5}
    assert fetch_column(dataset, "select distinct vehicle from gps_point") == ["fast"]


def test_scattered_dates_are_rejected_and_create_no_partition(dataset, tmp_path):
    dataset.load(write_gps_file(tmp_path / "a.csv", format_drive("0" * 40)))
    partitions = list_fix_partitions(dataset)
    bad = write_gps_file(
        tmp_path / "b.csv", format_drive("0" * 300, "bad", 400_000_007, 3 * DAY_S + 1, 0)
    )
    dataset.load(bad)

    assert count_rejections(dataset) == {ISOLATED: 300}
    assert list_fix_partitions(dataset) == partitions != []
    assert (dataset.status()["fixes"], dataset.status()["days"]) == (40, 1)
    dataset.unload(bad)
    assert count_rejections(dataset) == {}


def test_isolated_fixes_are_accepted_only_while_nearby_days_are_loaded(dataset, tmp_path):
    last_year = NOON - 365 * DAY_S
    dataset.load(
        write_gps_file(
            tmp_path / "a.csv", format_drive("0" * 100), format_drive("0110", "early", last_year)
        )
    )
    assert (count_rejections(dataset), dataset.status()["trips"]) == ({ISOLATED: 4}, 0)

    history = write_gps_file(
        tmp_path / "history.csv", format_drive("0" * 50, start=last_year + 2 * DAY_S)
    )
    dataset.load(history)
    assert (count_rejections(dataset), dataset.status()["trips"]) == ({}, 1)
    assert fetch_column(dataset, DAYS_QUERY) == ["2024-06-02", "2024-06-04", "2025-06-02"]

    dataset.unload(history)
    assert (count_rejections(dataset), dataset.status()["trips"]) == ({ISOLATED: 4}, 0)


def test_outlier_date_in_the_first_file_is_rejected_after_more_fixes_are_loaded(
    dataset, create_dataset, tmp_path
):
    outlier = write_gps_file(
        tmp_path / "a.csv", format_drive("0110", "stray", NOON - GPS_ROLLOVER_S)
    )
    fleet, reference = (
        write_gps_file(tmp_path / "b.csv", format_drive("01110" * 20)),
        create_dataset(),
    )
    dataset.run(outlier)
    dataset.run(fleet)
    reference.run(outlier, fleet)

    assert count_rejections(dataset) == {ISOLATED: 4}
    assert diff_with_reference(dataset, reference) == {}


def test_sparse_days_far_after_the_data_do_not_shift_the_analysis_window(dataset, tmp_path):
    fleet = write_fixes(tmp_path / "a.csv", select_days(grid_town.simulate_fleet(), 0, 2))
    dataset.run(fleet, roads=grid_town.write_roads(tmp_path, "original"))
    results = """select (select sum(passes) from link_hour), (select sum(pickups) from trip_heat),
        (select count(*) from link_advice), (select max(last_day) from topic_model),
        (select sum(words) from topic_model), (select last_time from dataset)"""
    before = fetch_rows(dataset, results)
    parked = [
        grid_town.Fix(grid_town.get_midnight(day) + 60 * minute, "van", 8.502, 47.35, 0, 0)
        for day in range(500, 530)
        for minute in range(12)
    ]
    dataset.run(write_fixes(tmp_path / "b.csv", parked))

    assert fetch_rows(dataset, results) == before
    assert all(before[0])
    assert fetch_scalar(dataset, "select count(*) from gps_point where vehicle = 'van'") == 360


def test_sparse_days_share_partitions(dataset, tmp_path):
    days = [format_drive("0111111110", start=NOON - day * DAY_S) for day in range(200)]
    dataset.load(write_gps_file(tmp_path / "a.csv", *days))

    assert (dataset.status()["days"], dataset.status()["valid_trips"]) == (200, 200)
    assert len(list_fix_partitions(dataset)) <= 4


@pytest.mark.parametrize("is_one_command", [False, True])
def test_timezone_is_that_of_the_majority_of_fixes(
    dataset, shenzhen_file, chicago_file, is_one_command
):
    if not is_one_command:
        dataset.load(shenzhen_file)
        assert dataset.status()["timezone"] == "Asia/Shanghai"
    dataset.load(shenzhen_file, chicago_file)

    assert dataset.status()["timezone"] == "America/Chicago"
    for vehicle in ("cab", "test"):
        times = fetch_rows(dataset, FIRST_TIMES_QUERY.format(vehicle))
        assert times == [("2025-06-02 12:00:07", "2025-06-02 17:00:07")]


def test_unloading_the_majority_of_fixes_equals_a_run_of_the_remaining_files(
    dataset, create_dataset, chicago_file, tmp_path
):
    remaining_files = [
        write_gps_file(tmp_path / "local.csv", build_local_time_rows("local", 114.05, 22.54, 11)),
        write_gps_file(
            tmp_path / "unix.csv", format_drive("0110", "unix").replace("-87.65,41", "114.05,22")
        ),
    ]
    reference = create_dataset()
    dataset.run(chicago_file, *remaining_files)
    dataset.unload(chicago_file)
    dataset.run(*remaining_files)
    reference.run(*remaining_files)

    assert dataset.status()["timezone"] == "Asia/Shanghai"
    assert fetch_rows(dataset, FIRST_TIMES_QUERY.format("unix")) == [
        ("2025-06-03 01:00:00", "2025-06-02 17:00:00")
    ]
    assert diff_with_reference(dataset, reference) == {}


def test_configured_timezone_persists_until_set_to_auto(dataset, chicago_file, tmp_path):
    dataset.load(chicago_file)
    schema = dataset.database.schema
    assert (
        run_cli("run", "--dataset-timezone", "America/Denver", "--schema", schema).returncode == 0
    )
    dataset.load(write_gps_file(tmp_path / "b.csv", format_drive("0" * 200, "b")))

    assert dataset.status()["timezone"] == "America/Denver"
    times = FIRST_TIMES_QUERY.format("cab")
    assert fetch_rows(dataset, times) == [("2025-06-02 12:00:07", "2025-06-02 18:00:07")]
    dataset.run(dataset_timezone="auto")
    assert fetch_rows(dataset, times) == [("2025-06-02 12:00:07", "2025-06-02 17:00:07")]
    assert dataset.status()["trips"] == 5


def test_changing_timezone_after_prune_raises(dataset, tmp_path):
    dataset.load(write_gps_file(tmp_path / "a.csv", format_drive("0" * 30, step_s=3600)))
    dataset.prune(date(2025, 6, 3))
    rome = format_drive("0" * 200, "rome", NOON + DAY_S).replace("-87.65", "12.5")
    dataset.load(write_gps_file(tmp_path / "b.csv", rome))

    with pytest.raises(fleettopics.DatasetStateError, match="pruned in America/Chicago"):
        dataset.run(dataset_timezone="Europe/Rome")
    assert dataset.status()["timezone"] == "America/Chicago"


@pytest.mark.parametrize("is_pruned", [False, True])
def test_load_succeeds_after_timezone_rules_shift_day_boundaries(dataset, tmp_path, is_pruned):
    def build_day_rows(index):
        return format_drive(
            "01110" * 576, start=NOON + (2 * index - 1) * DAY_S // 2, step_s=30, step_m=1
        )

    dataset.load(
        write_gps_file(tmp_path / "a.csv", build_day_rows(0), build_day_rows(1)),
        dataset_timezone="America/Chicago",
    )
    if is_pruned:
        dataset.prune(date(2025, 6, 3))
    # The server's time zone rules cannot be changed, so switch zones to shift the day bounds.
    private_schema = f"{dataset.database.schema}_private"
    execute_sql(dataset, f"update {private_schema}.dataset_state set timezone = 'America/New_York'")
    dataset.load(write_gps_file(tmp_path / "b.csv", build_day_rows(2)))

    assert fetch_scalar(dataset, "select count(*) from trip") == 3 * 576
    assert (
        fetch_scalar(
            dataset,
            f"select count(*) from gps_point where time >= to_timestamp({NOON + DAY_S // 2})",
        )
        == 2 * 2880
    )
