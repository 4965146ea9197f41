"""File discovery finds every GPS file, and other directory entries do not abort the run."""

import subprocess
from contextlib import ExitStack, contextmanager

import grid_town
import pytest
from acceptance import (
    build_dump_command,
    diff_with_reference,
    fetch_column,
    select_days,
    write_fixes,
)
from datasets import format_drive, run_cli, write_gps_file

VEHICLES_QUERY = "select distinct vehicle from gps_point order by 1"


@pytest.fixture
def dataset(create_dataset):
    return create_dataset()


@pytest.fixture
def gps_directory(tmp_path):
    (tmp_path / "inbox").mkdir()
    write_gps_file(tmp_path / "inbox" / "a.csv", format_drive("0110"))
    return tmp_path / "inbox"


def test_files_named_after_a_licence_are_loaded_and_licence_texts_are_not(dataset, gps_directory):
    names = ["licence-4711.csv", "License 88.csv", "licence_12.txt", "license.csv"]
    for name in names:
        write_gps_file(gps_directory / name, format_drive("00", name))
    for name in ("LICENSE", "Licence.txt", "LICENSE-MIT", "license.md", "README.txt"):
        (gps_directory / name).write_text("Permission is hereby granted.\n")
    dataset.load(gps_directory)

    assert set(fetch_column(dataset, VEHICLES_QUERY)) == {"a", *names}


@pytest.mark.parametrize("pattern", ["", "*", "**/*.csv", "**"])
def test_symlinked_directories_are_searched_and_symlink_loops_terminate(
    dataset, gps_directory, tmp_path, pattern
):
    (tmp_path / "nas").mkdir()
    write_gps_file(tmp_path / "nas" / "b.csv", format_drive("00", "b"))
    (gps_directory / "depot").symlink_to("../nas")
    (gps_directory / "self").symlink_to(".")
    (tmp_path / "nas" / "back").symlink_to(gps_directory)
    dataset.load(gps_directory / pattern)

    assert fetch_column(dataset, VEHICLES_QUERY) == ["a", "b"]
    assert dataset.status()["rows_read"] == 6


@pytest.mark.parametrize("pattern", ["", "*.csv"])
def test_broken_symlinks_are_reported_and_other_files_are_loaded(dataset, gps_directory, pattern):
    (gps_directory / "gone.csv").symlink_to("missing.csv")
    (gps_directory / "loop.csv").symlink_to("loop.csv")

    with pytest.raises(Exception, match=r"gone\.csv: .*broken link") as raised:
        dataset.run(gps_directory / pattern)
    assert "loop.csv" in str(raised.value)
    assert dataset.status()["trips"] == 1


def test_empty_glob_or_directory_warns_without_failing(dataset, gps_directory, tmp_path, caplog):
    archive = tmp_path / "archive"
    archive.mkdir()

    assert dataset.run(archive / "*.csv.gz").files == 0
    assert dataset.run(gps_directory, archive / "*.csv.gz", archive).files == 1
    assert "no GPS files in" in caplog.text


def test_missing_directory_fails_the_run_after_the_others_are_loaded(
    dataset, gps_directory, tmp_path
):
    result = run_cli(
        "run", gps_directory, tmp_path / "unmounted" / "*.csv", "--schema", dataset.database.schema
    )

    assert result.returncode == 3
    assert "no such file or directory" in result.stderr
    assert dataset.status()["trips"] == 1


def test_exports_in_the_gps_directory_are_not_loaded(dataset, gps_directory):
    dataset.run(gps_directory)
    for name in ("pickups.csv", "fixes.parquet", "pickups.geojson"):
        dataset.export(gps_directory / name, "gps_point" if "fixes" in name else "pickup")
    dataset.export(gps_directory / "all.gpkg", individuals=True)
    dataset.report(gps_directory / "report.html")

    assert dataset.run(gps_directory).files == 0
    assert dataset.status()["rows_read"] == 4


@contextmanager
def hold_dump(dataset):
    """Keep pg_dump running, with its locks, by not reading its output until the block ends."""
    with subprocess.Popen(build_dump_command(dataset), stdout=subprocess.PIPE) as dump:
        dump.stdout.read(1)  # pg_dump writes output only after acquiring all its locks
        try:
            yield
            assert dump.poll() is None
        finally:
            dump.stdout.read()
    assert dump.returncode == 0


@pytest.mark.parametrize("task", [None, "loading", "matching", "trips"])
def test_pg_dump_does_not_block_a_run(dataset, create_dataset, tmp_path, task):
    """The dump starts before the run, or when `task` has staged its rows."""
    fleet, roads = grid_town.simulate_fleet(), grid_town.write_roads(tmp_path, "original")
    first = write_fixes(tmp_path / "a.csv", select_days(fleet, 0, 1)[:-50])
    second = write_fixes(tmp_path / "b.csv", select_days(fleet, 0, 2))
    reference, dumps = create_dataset(), []
    reference.run(first, second, roads=roads)
    dataset.run(first, roads=roads)

    with ExitStack() as stack:

        def start_dump(label, done_count, total_count):
            if label == task and done_count == total_count and not dumps:
                dumps.append(stack.enter_context(hold_dump(dataset)))

        start_dump(None, 0, 0)
        dataset.on_progress = start_dump
        dataset.run(second)

    assert len(dumps) == 1
    assert diff_with_reference(dataset, reference) == {}
