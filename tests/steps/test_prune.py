"""What prune keeps, what it refuses, and how pruned days follow new roads."""

import json
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import pairwise

import grid_town
import pytest
from acceptance import (
    DAY_S,
    GPS_ROLLOVER_S,
    count_rejections,
    diff_with_reference,
    fetch_column,
    fetch_rows,
    fetch_scalar,
    get_day,
    list_fix_partitions,
    select_days,
    write_fixes,
)
from datasets import format_drive, run_cli, write_gps_file

import fleettopics

MIDNIGHT = 1_748_926_800  # the start of 3 June 2025 in Chicago
JUNE_3 = date(2025, 6, 3)
PATHS = "select trip_id, driven_m, link_ids, st_astext(geom, 6) from trip_path order by 1"
TRIPS = (
    "select trip_id, pickup_time, dropoff_time, distance_m, valid, order_id from trip order by 1"
)
# The first kept day's routes start at the last fix before it.
PRUNED = f"to_timestamp({grid_town.get_midnight(1) - 60})"
ROUTES = f"select * from route where segment_start < {PRUNED} order by vehicle, segment_start, seq"
WORD_COUNT = "select sum(n) from link_document"


@cache
def get_fleet():
    return select_days(grid_town.simulate_fleet(), 0, 2)


@pytest.fixture
def dataset(create_dataset):
    return create_dataset()


@pytest.fixture
def pruned_town(dataset, tmp_path):
    """Two matched days, of which the first is pruned."""
    roads = grid_town.write_roads(tmp_path, "original")
    dataset.run(write_fixes(tmp_path / "fleet.csv", get_fleet()), roads=roads)
    dataset.prune(get_day(1))
    return dataset


def write_changed_roads(directory, change_features, variant="original"):
    path = grid_town.write_roads(directory, variant)
    roads = json.loads(path.read_text())
    roads["features"] = change_features(roads["features"])
    for index, feature in enumerate(roads["features"]):
        feature["properties"]["id"] = f"changed {index}"
    (directory / "changed.geojson").write_text(json.dumps(roads))
    return directory / "changed.geojson"


def read_pruned_passes(dataset):
    """Return the first and last coordinates of each pass over a link, in the order of travel."""
    return fetch_rows(
        dataset,
        f"""select vehicle, segment_start, array_agg(st_astext(
                case when forward then geom else st_reverse(geom) end, 6) order by seq)
            from route left join link using (link_id)
            where segment_start < {PRUNED} group by 1, 2 order by 1, 2""",
    )


def count_dangling_link_ids(dataset):
    used = """select link_id from route union all select link_id from link_hour
        union all select unnest(array[pickup_link_id, dropoff_link_id]) from trip
        union all select link_id from link_document"""
    return fetch_scalar(
        dataset,
        f"select count(*) from ({used}) as used where link_id not in (select link_id from link)",
    )


@pytest.mark.parametrize("signal", grid_town.SIGNALS)
def test_prune_changes_only_the_relations_of_raw_fixes(dataset, create_dataset, tmp_path, signal):
    file = write_fixes(tmp_path / "fleet.csv", get_fleet(), signal)
    reference, roads = create_dataset(), grid_town.write_roads(tmp_path, "original")
    for each in (dataset, reference):
        each.run(file, roads=roads)

    assert dataset.prune(get_day(1)) == len(select_days(get_fleet(), 0, 1))
    dataset.run(file)

    changed = {"gps_point", "matched_point", "match_audit", "dataset"}
    assert diff_with_reference(dataset, reference).keys() == changed
    assert fetch_rows(dataset, PATHS) == fetch_rows(reference, PATHS) != []
    for relation in changed - {"dataset"}:
        counts = f"select local_time::date, count(*) from {relation} group by 1"
        assert fetch_rows(dataset, counts) == [(get_day(1), len(select_days(get_fleet(), 1, 2)))]


def test_large_days_have_their_own_partitions_and_are_pruned_whole(dataset, tmp_path):
    states = "0111111110" * 260
    days = [
        format_drive(states, start=MIDNIGHT + day * DAY_S, step_s=33, step_m=10)
        for day in (-1, 0, 1)
    ]
    dataset.load(write_gps_file(tmp_path / "a.csv", *days))
    trips = fetch_rows(dataset, TRIPS)
    assert list_fix_partitions(dataset) == ["fix_20250602", "fix_20250603", "fix_20250604"]

    for day in (3, 4):
        assert dataset.prune(date(2025, 6, day)) == 2600
    dataset.zones(grid_town.write_zones(tmp_path, "halves"))

    assert fetch_rows(dataset, TRIPS) == trips
    assert len(trips) == 780
    assert fetch_scalar(dataset, "select count(*) from gps_point") == 2600
    assert (dataset.status()["fixes"], dataset.status()["pruned"]) == (2600, 5200)


def test_trip_that_is_open_at_the_prune_is_completed_by_a_later_file(dataset, tmp_path):
    rows = format_drive("0111110", start=MIDNIGHT - 200).splitlines(True)
    dataset.load(write_gps_file(tmp_path / "a.csv", *rows[:5]))
    dataset.prune(JUNE_3)
    dataset.load(write_gps_file(tmp_path / "b.csv", *rows[5:]))

    assert fetch_rows(dataset, "select local_time::text, valid from trip") == [
        ("2025-06-02 23:57:40", True)
    ]


def test_vehicle_with_no_kept_fix_keeps_its_next_order(dataset, tmp_path):
    def drive_order(vehicle, day, order):
        return format_drive([order] * 10, vehicle, MIDNIGHT + day * DAY_S + 36_000)

    header = "vehicle,time,lon,lat,order_id\n"
    old = [drive_order("a", -1, "o1"), drive_order("b", -1, "o2"), drive_order("b", 0, "o3")]
    dataset.load(write_gps_file(tmp_path / "old.csv", *old, header=header))
    dataset.prune(JUNE_3)
    new = [drive_order("a", 4, "o4"), drive_order("b", 4, "o5")]
    dataset.load(write_gps_file(tmp_path / "new.csv", *new, header=header))

    orders = fetch_column(dataset, "select order_id from trip order by 1")
    assert orders == ["o1", "o2", "o3", "o4", "o5"]


def test_trip_just_after_the_prune_survives_new_zones_without_occupancy(dataset, tmp_path):
    rows = [
        f"van,{MIDNIGHT - 593 + 60 * index},-87.65,"
        f"{41.8 + 0.004 * min(max(index - 12, 0), 10):.3f}\n"
        for index in range(40)
    ]
    dataset.load(write_gps_file(tmp_path / "a.csv", *rows, header="vehicle,time,lon,lat\n"))
    trips = fetch_rows(dataset, TRIPS)
    dataset.prune(JUNE_3)
    dataset.zones(grid_town.write_zones(tmp_path, "halves"))
    dataset.run()

    assert fetch_rows(dataset, TRIPS) == trips
    assert len(trips) == 1


def test_prune_after_load_matches_and_scores_the_days_first(dataset, create_dataset, tmp_path):
    fleet, reference = grid_town.simulate_fleet(), create_dataset()
    first = write_fixes(tmp_path / "a.csv", select_days(fleet, 2, 5))
    late = write_fixes(tmp_path / "b.csv", select_days(fleet, 0, 2))
    for each in (dataset, reference):
        each.run(first, roads=grid_town.write_roads(tmp_path, "original"))
        each.styles("trips", compare=False)
        each.load(late)
    dataset.prune(get_day(2))
    dataset.run()
    reference.run()

    changed = {"gps_point", "matched_point", "match_audit", "dataset"}
    assert diff_with_reference(dataset, reference).keys() == changed
    assert fetch_scalar(dataset, "select min(local_time)::date from trip_style") == get_day(0)


def test_late_fixes_of_a_pruned_day_are_rejected(pruned_town, tmp_path):
    trips = fetch_rows(pruned_town, TRIPS)
    late = [replace(fix, vehicle="late") for fix in get_fleet()[:20]]
    pruned_town.load(write_fixes(tmp_path / "late.csv", late))

    assert count_rejections(pruned_town) == {"its day is pruned": 20}
    assert fetch_rows(pruned_town, TRIPS) == trips


@pytest.mark.parametrize(
    ("shift_s", "fix_count"),
    [(0, 0), (GPS_ROLLOVER_S, 1), (400 * DAY_S, 1), (400 * DAY_S, 12), (3 * DAY_S, 2)],
    ids=["no stray", "future", "isolated", "small run", "within a week"],
)
def test_prune_of_every_real_day_is_refused(dataset, tmp_path, shift_s, fix_count):
    stray = format_drive("0" * fix_count, "stray", MIDNIGHT + shift_s)
    dataset.load(
        write_gps_file(tmp_path / "a.csv", format_drive("0" * 100, start=MIDNIGHT - 9000), stray)
    )

    with pytest.raises(fleettopics.InputError, match=r"would prune all fixes.*2025-06-02"):
        dataset.prune(date(2025, 6, 4))
    assert dataset.status()["pruned_before"] is None


def test_dry_run_says_what_would_be_dropped_and_changes_nothing(dataset, tmp_path):
    dataset.load(write_gps_file(tmp_path / "a.csv", format_drive("0" * 30, start=MIDNIGHT - 1200)))
    schema = dataset.database.schema
    result = run_cli("prune", "--before", JUNE_3, "--dry-run", "--schema", schema)

    assert "would drop 20 fixes" in result.stdout
    assert "2025-06-02 to 2025-06-02; to keep: 10 fixes" in result.stderr
    assert (dataset.status()["fixes"], dataset.status()["pruned_before"]) == (30, None)
    assert (dataset.prune(JUNE_3), dataset.prune(JUNE_3)) == (20, 0)


def test_dry_run_warns_that_there_are_no_roads(dataset, tmp_path, caplog):
    dataset.load(write_gps_file(tmp_path / "a.csv", format_drive("0" * 30, start=MIDNIGHT - 1200)))
    caplog.clear()
    dataset.prune(JUNE_3, dry_run=True)

    assert "there are no roads" in caplog.text


def test_pruned_routes_follow_reversed_links(pruned_town, tmp_path):
    def reverse_lines(features):
        for feature in features:
            feature["geometry"]["coordinates"].reverse()
        return features

    passes, word_count = read_pruned_passes(pruned_town), fetch_scalar(pruned_town, WORD_COUNT)
    pruned_town.run(roads=write_changed_roads(tmp_path, reverse_lines))

    assert read_pruned_passes(pruned_town) == passes
    assert fetch_scalar(pruned_town, WORD_COUNT) == word_count
    assert count_dangling_link_ids(pruned_town) == 0


def test_pruned_routes_are_divided_over_split_links(pruned_town, tmp_path):
    def split_lines(features):
        """A side street at each midpoint keeps the halves apart."""
        ends = {tuple(at) for feature in features for at in feature["geometry"]["coordinates"]}
        return features + [
            {
                "type": "Feature",
                "properties": {"name": "Yard"},
                "geometry": {"type": "LineString", "coordinates": [[x, y], [x + 4e-4, y + 3e-4]]},
            }
            for x, y in sorted(ends)
        ]

    totals = f"""select count(*), round(sum(length_m)) from route join link using (link_id)
        where segment_start < {PRUNED}"""
    ((pass_count, length_m),) = fetch_rows(pruned_town, totals)
    pruned_town.run(roads=write_changed_roads(tmp_path, split_lines, "split"))

    assert fetch_rows(pruned_town, totals) == [(2 * pass_count, pytest.approx(length_m, abs=2))]
    for *_, lines in read_pruned_passes(pruned_town):
        for first, second in pairwise(lines):
            assert first.rstrip(")").split(",")[-1] == second.split("(")[1].split(",")[0]
    ends = """select max(st_distance(dropoff.geom::geography, link.geom))
        from dropoff join link using (link_id)"""
    assert fetch_scalar(pruned_town, ends) < 1
    assert count_dangling_link_ids(pruned_town) == 0


def test_pruned_routes_pass_once_over_merged_links(dataset, create_dataset, tmp_path):
    file, reference = write_fixes(tmp_path / "fleet.csv", get_fleet()), create_dataset()
    dataset.run(file, roads=grid_town.write_roads(tmp_path, "split"))
    link_count = dataset.status()["links"]
    dataset.prune(get_day(1))
    for each in (dataset, reference):
        each.run(file, roads=grid_town.write_roads(tmp_path, "original"))

    assert dataset.status()["links"] == link_count / 2
    assert read_pruned_passes(dataset) == read_pruned_passes(reference)
    words = "select document, link_id, n from link_document order by 1, 2"
    assert fetch_rows(dataset, words) == fetch_rows(reference, words)


@pytest.mark.parametrize(
    "kept_streets", [("Street", "Avenue 1", "Avenue 3"), ()], ids=["some", "none"]
)
def test_pruned_routes_lose_missing_links_and_regain_them(pruned_town, tmp_path, kept_streets):
    def remove_streets(features):
        if not kept_streets:  # the roads of another town
            for feature in features:
                for position in feature["geometry"]["coordinates"]:
                    position[0] += 1
            return features
        return [each for each in features if each["properties"]["name"].startswith(kept_streets)]

    queries = [
        ROUTES,
        PATHS,
        "select to_jsonb(trip) - 'fid' from trip order by trip_id",
        WORD_COUNT,
    ]
    queries += ["select * from link_hour order by 1, 2, 3, 4, 5"]
    before = [fetch_rows(pruned_town, query) for query in queries]
    streets = (
        f"select distinct name from route join link using (link_id) where entered_at < {PRUNED}"
    )
    driven_streets = fetch_column(pruned_town, streets)

    pruned_town.run(roads=write_changed_roads(tmp_path, remove_streets))
    assert set(fetch_column(pruned_town, streets)) == {
        name for name in driven_streets if name.startswith(kept_streets)
    }
    assert count_dangling_link_ids(pruned_town) == 0

    pruned_town.run(roads=grid_town.write_roads(tmp_path, "original"))
    for query, rows in zip(queries, before, strict=True):
        assert fetch_rows(pruned_town, query) == rows, query
