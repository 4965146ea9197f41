from datetime import date

import pytest
from datasets import NOON, format_drive, query_rows, write_gps_file


def fetch_trips(dataset):
    format_minutes = "(extract(epoch from {})::int - %s) / 60".format
    sql = (
        f"select {format_minutes('pickup_time')}, {format_minutes('dropoff_time')}, reason "
        "from trip order by 1"
    )
    return query_rows(dataset, sql, NOON, NOON)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (format_drive("1101110011"), [(3, 6, None)]),  # the first and last trips are incomplete
        (
            format_drive("0110110"),
            [(1, 3, None), (4, 6, None)],
        ),  # one vacant fix separates two trips
        (format_drive(["0", "1", "", "1", "", "0"]), [(1, 5, None)]),
        (format_drive("010"), [(1, 2, "shorter than 500 m")]),
        (format_drive("0110", step_s=3660), [(61, 183, "longer than 2 hours")]),
        (format_drive("0110", step_m=2600), [(1, 3, "faster than 150 km/h")]),
    ],
    ids=["open ends", "back to back", "blanks", "short", "long", "fast"],
)
def test_occupancy_changes_delimit_trips(dataset, tmp_path, rows, expected):
    dataset.load(write_gps_file(tmp_path / "a.csv", rows))

    assert fetch_trips(dataset) == expected


def test_trip_across_midnight_and_files_counts_on_its_pickup_day(dataset, tmp_path):
    rows = format_drive("0111100", start=NOON + 12 * 3600 - 180).splitlines(keepends=True)
    dataset.load(write_gps_file(tmp_path / "monday.csv", *rows[:3]))
    assert fetch_trips(dataset) == []
    dataset.load(write_gps_file(tmp_path / "tuesday.csv", *rows[3:]))

    assert fetch_trips(dataset) == [(718, 722, None)]
    assert query_rows(dataset, "select day, records, vehicles, trips from daily_summary") == [
        (date(2025, 6, 2), 3, 1, 1),
        (date(2025, 6, 3), 4, 1, 0),
    ]
    assert query_rows(dataset, "select round(distance_m) from trip") == [(1600,)]


def test_dropoff_after_a_long_gap_and_distance_is_flagged_unseen(dataset, tmp_path):
    distant_dropoff = f"a,{NOON + 480},-87.65,41.83,0\n"
    nearby_dropoff = f"b,{NOON + 480},-87.65,41.8075,0\n"
    dataset.load(
        write_gps_file(
            tmp_path / "a.csv",
            format_drive("011"),
            distant_dropoff,
            format_drive("011", "b"),
            nearby_dropoff,
        )
    )

    sql = "select dropoff_unseen from stored_trip join trip using (trip_id) order by vehicle"
    assert query_rows(dataset, sql) == [(True,), (False,)]


def test_order_ids_delimit_trips_without_occupancy(dataset, tmp_path):
    rows = format_drive(["x", "x", "x", "y", "y", "y", "", "z"])
    dataset.load(write_gps_file(tmp_path / "a.csv", rows, header="vehicle,time,lon,lat,order_id\n"))

    assert fetch_trips(dataset) == [(0, 2, None), (3, 5, None)]
    assert query_rows(dataset, "select order_id from trip order by pickup_time") == [("x",), ("y",)]


def test_stops_and_gaps_delimit_trips_without_occupancy_or_order_ids(dataset, tmp_path):
    # A 2-minute stop at a traffic light, a 7-minute stop, and a 1-hour gap between fixes.
    steps = [0, 1, 2, 2, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 5, 6, 7]
    minutes = [*range(len(steps)), 76, 77, 78]
    rows = [
        f"a,{NOON + 60 * minute},-87.65,{41.8 + 0.004 * step:.3f}\n"
        for minute, step in zip(minutes, [*steps, 8, 9, 10], strict=True)
    ]
    dataset.load(write_gps_file(tmp_path / "a.csv", *rows, header="vehicle,time,lon,lat\n"))

    assert fetch_trips(dataset) == [(0, 6, None), (13, 16, None), (76, 78, None)]


def test_local_day_has_25_hours_when_dst_ends(dataset, tmp_path):
    midnight = 1_762_059_600  # 2 November 2025 lasts 25 hours in Chicago
    dataset.load(
        write_gps_file(
            tmp_path / "a.csv", format_drive("0" * 27, start=midnight - 3599, step_s=3600)
        )
    )

    assert query_rows(dataset, "select records from daily_summary") == [(1,), (25,), (1,)]


def test_day_quality_flags_partial_days_and_silent_vehicles(dataset, tmp_path):
    days = {0: ("ab", 60), 1: ("ab", 60), 2: ("a", 20), 4: ("ab", 60)}
    rows = [
        format_drive("0" * count, vehicle, NOON + day * 86_400, step_m=1)
        for day, (vehicles, count) in days.items()
        for vehicle in vehicles
    ]
    dataset.load(write_gps_file(tmp_path / "a.csv", *rows))

    assert query_rows(dataset, "select partial, silent_vehicle_names from day_quality") == [
        (False, []),
        (False, []),
        (True, ["b"]),
        (True, ["a", "b"]),
        (False, []),
    ]


def test_pickup_zone_is_the_zone_containing_the_pickup(reference_dataset):
    expected = "select min(name) from zone where st_intersects(zone.geom, pickup.geom)"
    sql = f"select count(zone), sum((zone is distinct from ({expected}))::int) from pickup"
    ((zoned_count, mismatch_count),) = query_rows(reference_dataset, sql)

    assert zoned_count > 300
    assert mismatch_count == 0


def test_loading_earlier_and_later_days_does_not_rewrite_trips_between_them(dataset, tmp_path):
    days = [
        write_gps_file(
            tmp_path / f"{day:02}.csv", format_drive("01110" * 4, start=NOON + day * 86_400)
        )
        for day in range(12)
    ]
    dataset.load(*days[1:-1])
    middle_days_query = (
        "select fid from trip where pickup_time between '2025-06-05' and '2025-06-11'"
    )
    before = query_rows(dataset, middle_days_query + " order by 1")
    dataset.load(days[0], days[-1])

    assert query_rows(dataset, middle_days_query + " order by 1") == before != []
    assert query_rows(dataset, "select count(*), count(distinct trip_id) from trip") == [(48, 48)]
