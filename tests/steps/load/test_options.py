"""Read options, layouts and layer column mappings apply only to the intended files."""

import json

import grid_town
import polars as pl
import pytest
from acceptance import fetch_column, fetch_rows
from datasets import NOON, run_cli, write_gps_file

SPEEDS_QUERY = (
    "select vehicle, round(avg(speed_kmh)), count(*) from gps_point group by 1 order by 1"
)
DEPOT_COLUMNS = {"vehicle": "Unit", "time": "Seen", "lon": "East", "lat": "North", "speed": "Tacho"}
DEPOT_HEADER = "Unit,Seen,East,North,Tacho\n"


def write_drive(path, speed, fix_count=300, header="vehicle,time,lon,lat,speed\n", vehicle=None):
    """Write a drive at 36 km/h whose speed column holds `speed`."""
    vehicle = vehicle or path.stem
    rows = [
        f"{vehicle},{NOON + 7 * index},-87.65,{41.8 + index * 70 / 111_100:.6f},{speed}\n"
        for index in range(fix_count)
    ]
    return write_gps_file(path, *rows, header=header)


def assert_load_suggests_speed_unit(dataset, directory):
    with pytest.raises(Exception, match="--speed-unit m/s"):
        dataset.load(directory)


def test_suggested_option_applies_only_to_the_rejected_file(dataset, tmp_path):
    write_drive(tmp_path / "good.csv", 36)
    write_drive(tmp_path / "stopped.csv", 10)
    arguments = ["load", tmp_path, "--schema", dataset.database.schema]
    rejected = run_cli(*arguments)
    retried = run_cli(*arguments, "--speed-unit", "m/s")

    assert (rejected.returncode, retried.returncode) == (3, 0)
    assert "--speed-unit m/s" in rejected.stderr
    assert "--speed-unit applies to the new files only" in retried.stderr
    for options in ({"speed_unit": "m/s"}, {}, {"speed_unit": "m/s"}):
        assert dataset.load(tmp_path, **options).files == 0
        assert fetch_rows(dataset, SPEEDS_QUERY) == [("good", 36, 300), ("stopped", 36, 300)]

    for fix_count, options in (
        (310, {"speed_unit": "m/s"}),
        (320, {}),
        (330, {"speed_unit": "m/s"}),
    ):
        write_drive(tmp_path / "good.csv", 36, fix_count)
        write_drive(tmp_path / "stopped.csv", 10, fix_count)
        dataset.load(tmp_path, **options)
        assert fetch_rows(dataset, SPEEDS_QUERY) == [
            ("good", 36, fix_count),
            ("stopped", 36, fix_count),
        ]


def test_suggested_option_skips_valid_files_listed_by_a_shell_glob(dataset, tmp_path):
    files = [write_drive(tmp_path / "good.csv", 36), write_drive(tmp_path / "stopped.csv", 10)]
    assert_load_suggests_speed_unit(dataset, tmp_path)

    for _ in range(2):
        dataset.load(*files, speed_unit="m/s")
        assert fetch_rows(dataset, SPEEDS_QUERY) == [("good", 36, 300), ("stopped", 36, 300)]


def test_suggested_option_for_a_second_rejected_file_skips_valid_files(dataset, tmp_path):
    write_drive(tmp_path / "a.csv", 36)
    dataset.load(tmp_path)
    dataset.load(write_drive(tmp_path / "b.csv", 10), speed_unit="m/s")
    write_drive(tmp_path / "c.csv", 10)
    assert_load_suggests_speed_unit(dataset, tmp_path)
    dataset.load(tmp_path, speed_unit="m/s")

    assert fetch_rows(dataset, SPEEDS_QUERY) == [("a", 36, 300), ("b", 36, 300), ("c", 36, 300)]


def test_suggested_option_skips_valid_files_after_the_rejected_file_was_loaded_alone(
    dataset, tmp_path
):
    write_drive(tmp_path / "good.csv", 36)
    rejected = write_drive(tmp_path / "stopped.csv", 10)
    assert_load_suggests_speed_unit(dataset, tmp_path)
    dataset.load(rejected, speed_unit="m/s")
    dataset.load(tmp_path)

    assert fetch_rows(dataset, SPEEDS_QUERY) == [("good", 36, 300), ("stopped", 36, 300)]


@pytest.mark.parametrize("are_named", [False, True])
def test_suggested_option_for_a_grown_file_skips_valid_files(dataset, tmp_path, are_named):
    write_drive(tmp_path / "good.csv", 36)
    write_drive(tmp_path / "live.csv", 10, fix_count=3)  # too few to detect the speed unit
    dataset.load(tmp_path)
    write_drive(tmp_path / "live.csv", 10)
    assert_load_suggests_speed_unit(dataset, tmp_path)

    for _ in range(2):
        dataset.load(*(tmp_path.iterdir() if are_named else [tmp_path]), speed_unit="m/s")
        assert fetch_rows(dataset, SPEEDS_QUERY) == [("good", 36, 300), ("live", 36, 300)]


def test_option_that_no_new_file_needs_applies_to_all_files(dataset, tmp_path):
    write_drive(tmp_path / "a.csv", 10, fix_count=3)
    dataset.load(tmp_path)
    write_drive(tmp_path / "b.csv", 10, fix_count=3)
    dataset.load(tmp_path, speed_unit="m/s")

    assert fetch_rows(dataset, SPEEDS_QUERY) == [("a", 36, 3), ("b", 36, 3)]


def test_skipped_file_is_reloaded_with_the_option_when_passed_alone(dataset, tmp_path):
    skipped_file = write_drive(tmp_path / "short.csv", 10, fix_count=3)
    write_drive(tmp_path / "stopped.csv", 10)
    assert_load_suggests_speed_unit(dataset, tmp_path)
    dataset.load(tmp_path, speed_unit="m/s")
    assert fetch_rows(dataset, SPEEDS_QUERY)[0] == ("short", 10, 3)

    dataset.load(skipped_file, speed_unit="m/s")
    assert fetch_rows(dataset, SPEEDS_QUERY)[0] == ("short", 36, 3)


def test_reloading_a_file_keeps_its_precedence(dataset, tmp_path):
    original = write_drive(tmp_path / "a.csv", 10, fix_count=4)
    dataset.load(original)
    correction = write_drive(tmp_path / "correction.csv", 40, fix_count=2, vehicle="a")
    dataset.load(correction)
    dataset.load(original, speed_unit="m/s")

    speeds = "select speed_kmh from gps_point order by time"
    assert fetch_column(dataset, speeds) == [40, 40, 36, 36]
    dataset.unload(correction)
    assert fetch_column(dataset, speeds) == [36] * 4


@pytest.mark.parametrize("options", [{}, {"layout": "depot"}], ids=["found", "named"])
def test_corrected_layout_reloads_the_files_that_used_it(dataset, tmp_path, options):
    def load_with_unit(unit):
        layouts = {"depot": {"columns": DEPOT_COLUMNS, "speed_unit": unit}}
        return dataset.load(tmp_path, layouts=layouts, **options)

    write_drive(tmp_path / "a.csv", 36, 3, DEPOT_HEADER)
    load_with_unit("mph")
    assert fetch_rows(dataset, SPEEDS_QUERY) == [("a", 58, 3)]
    write_drive(tmp_path / "b.csv", 36, 3, DEPOT_HEADER)

    assert [load_with_unit("km/h").files, load_with_unit("km/h").files] == [2, 0]
    assert dataset.load(tmp_path).files == 0
    assert fetch_rows(dataset, SPEEDS_QUERY) == [("a", 36, 3), ("b", 36, 3)]


def test_added_layout_applies_only_to_matching_files(dataset, tmp_path):
    write_drive(tmp_path / "a.csv", 10, 3, "vehicle,time,lon,lat,Tacho\n")
    write_drive(tmp_path / "b.csv", 36, 3)
    dataset.load(tmp_path)
    columns = {"vehicle": "vehicle", "time": "time", "lon": "lon", "lat": "lat", "speed": "Tacho"}
    loaded = dataset.load(tmp_path, layouts={"depot": {"columns": columns, "speed_unit": "m/s"}})

    assert (loaded.files, loaded.unchanged) == (1, 1)
    assert fetch_rows(dataset, SPEEDS_QUERY) == [("a", 36, 3), ("b", 36, 3)]


def test_trailing_separator_is_parsed_by_polars(dataset, tmp_path, monkeypatch):
    """A failed `read_csv` is suppressed, and the slower parser gives the same fixes."""
    read_csv, outcomes = pl.read_csv, []

    def record_outcome(*arguments, **options):
        outcomes.append("error")
        frame = read_csv(*arguments, **options)
        outcomes[-1] = frame.height
        return frame

    monkeypatch.setattr(pl, "read_csv", record_outcome)

    assert dataset.load(write_drive(tmp_path / "a.csv", "36,")).fixes == 300
    assert "error" not in outcomes
    assert max(outcomes) >= 299


@pytest.fixture
def layers(tmp_path):
    """Road, zone and place files whose column names are not detected automatically."""
    line = [grid_town.get_position(0, 0), grid_town.get_position(1, 0)]
    ring = [grid_town.get_position(*corner) for corner in ((0, 0), (1, 0), (1, 1), (0, 0))]
    features = {
        "roads": ({"name": "Old", "SEG_KEY": "K1", "FLOW": "FT"}, "LineString", line),
        "zones": ({"name": "Old", "HEADS": 900}, "Polygon", [ring]),
        "places": ({"name": "Old", "TRADE": "bakery"}, "Point", line[0]),
    }
    return {
        kind: grid_town.write_features(tmp_path / f"{kind}.geojson", [feature])
        for kind, feature in features.items()
    }


LAYER_COLUMNS = {
    "roads": {"id": "SEG_KEY", "oneway": "FLOW"},
    "zones": {"population": "HEADS"},
    "places": {"kind": "TRADE"},
}
LAYER_VALUES_QUERY = """select link.name, zone.name, place.name, source_id, oneway, population, kind
    from link, zone, place"""


@pytest.mark.parametrize("is_renamed", [False, True])
def test_edited_layers_keep_their_column_mappings(dataset, layers, is_renamed):
    for kind, path in layers.items():
        getattr(dataset, kind)(path, columns=LAYER_COLUMNS[kind])
        path.write_text(path.read_text().replace("Old", "New"))
        layers[kind] = path.rename(path.with_stem(f"{kind} 2")) if is_renamed else path
    dataset.run(**layers)

    assert fetch_rows(dataset, LAYER_VALUES_QUERY) == [
        ("New", "New", "New", "K1", True, 900, "bakery")
    ]


def test_layer_column_mappings_are_read_from_the_config_file(create_dataset, layers, tmp_path):
    config = tmp_path / "fleettopics.toml"
    config.write_text(
        "".join(f"{kind} = {json.dumps(path.name)}\n" for kind, path in layers.items())
        + 'roads_columns = {id = "SEG_KEY", oneway = "FLOW"}\n'
        + 'zones_columns = "population=HEADS"\nplaces-columns = {kind = "TRADE"}\n'
    )
    dataset = create_dataset(config=config)
    dataset.run()
    assert fetch_rows(dataset, LAYER_VALUES_QUERY) == [
        ("Old", "Old", "Old", "K1", True, 900, "bakery")
    ]

    dataset.roads(layers["roads"], columns={})
    assert fetch_column(dataset, "select oneway from link") == [False]
    dataset.run()
    assert fetch_column(dataset, "select oneway from link") == [True]
