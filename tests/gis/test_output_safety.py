"""Exports must not overwrite inputs, corrupt open files or leave temporary files."""

import hashlib
import itertools
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pyogrio
import pytest
from datasets import CLI_PATH, NOON, format_drive, open_dataset, run_cli, wait_until, write_gps_file
from psycopg.conninfo import make_conninfo

import fleettopics
from fleettopics import InputError
from fleettopics.steps.output_guard import find_exports

SUFFIXES = ["csv", "geojson", "parquet", "gpkg"]


@pytest.fixture
def gps_file(dataset, tmp_path):
    (tmp_path / "gps").mkdir()
    path = write_gps_file(tmp_path / "gps" / "june.csv", format_drive("0110"))
    dataset.load(path)
    return path


def assert_not_overwritten(dataset, path, reason):
    content = path.read_bytes()
    with pytest.raises(InputError, match=reason):
        dataset.export(path, "trip")
    assert path.read_bytes() == content


def find_exports_in_directory(dataset, directory):
    digests = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in directory.iterdir()}
    with dataset.open_reader() as connection:
        return find_exports(connection, digests)


def test_export_does_not_overwrite_renamed_appended_or_replaced_gps_file(dataset, gps_file):
    assert_not_overwritten(dataset, gps_file, "loaded GPS file")
    renamed = gps_file.rename(gps_file.with_name("renamed.csv"))
    assert_not_overwritten(dataset, renamed, "loaded GPS file")
    renamed.write_text(renamed.read_text() + format_drive("01", start=NOON + 600))
    assert_not_overwritten(dataset, renamed, "loaded GPS file")
    assert_not_overwritten(
        dataset, write_gps_file(gps_file, format_drive("01", "b")), "loaded GPS file"
    )


def test_export_does_not_overwrite_copied_or_edited_zones_file(dataset, gps_file, town, tmp_path):
    zones = town.zones.copy(tmp_path / "zones.geojson")
    dataset.zones(zones)

    assert_not_overwritten(dataset, zones.copy(tmp_path / "copy.geojson"), "imported zones")
    zones.write_text(zones.read_text() + "\n")
    assert_not_overwritten(dataset, zones, "imported zones")


@pytest.mark.parametrize("pattern", ["gps", "gps/*.csv"])
def test_export_overwrites_earlier_export_but_not_configured_input(
    dataset, gps_file, tmp_path, pattern
):
    places = write_gps_file(tmp_path / "places.csv")
    configured = open_dataset(dataset.database, gps=tmp_path / pattern, places=places)

    assert_not_overwritten(configured, places, "setting places")
    assert_not_overwritten(
        configured, write_gps_file(gps_file.with_name("july.csv")), "setting gps"
    )
    configured.export(gps_file.with_name("trips.csv"), "trip")
    path = configured.export(gps_file.with_name("trips.csv"), "select 7 as seven")
    assert path.read_text("utf-8-sig") == "seven\n7\n"


def test_exports_are_recognized_after_a_copy_and_leave_no_sidecars(dataset, gps_file, tmp_path):
    exports = {
        dataset.export(gps_file.with_name(f"out.{suffix}"), "gps_point") for suffix in SUFFIXES
    }
    assert set(gps_file.parent.iterdir()) == {gps_file, *exports}
    for path in list(exports):
        exports.add(shutil.copyfile(path, path.with_stem("copy")))
    for suffix in ("geojson", "gpkg"):
        dataset.read("gps_point").to_file(gps_file.with_suffix(f".{suffix}"))
    dataset.read("gps_point").to_parquet(gps_file.with_suffix(".parquet"))

    assert find_exports_in_directory(dataset, gps_file.parent) == exports
    overwritten = write_gps_file(gps_file.with_name("out.csv"), format_drive("01", "b"))
    assert overwritten not in find_exports_in_directory(dataset, gps_file.parent)


@pytest.mark.parametrize("restriction", ["read-only role", "older format", "running command"])
def test_export_works_and_is_recognized_without_write_access(dataset, gps_file, restriction):
    database, exporter = dataset.database, dataset
    try:
        os.setxattr(gps_file, "user.test", b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")
    if restriction == "read-only role":
        dataset.add_reader(database.schema, "secret")
        conninfo = make_conninfo(database.conninfo, user=database.schema, password="secret")
        exporter = fleettopics.connect(conninfo, database.schema)
    with (
        dataset.open_writer("run")
        if restriction == "running command"
        else dataset.open_reader() as connection
    ):
        if restriction == "older format":
            connection.execute("drop table exported_file; update stored_format set version = 10")
        exports = {
            exporter.export(gps_file.with_name(f"out.{suffix}"), "trip") for suffix in SUFFIXES
        }
        exporter.export(gps_file.with_name("out.csv"), "trip")
        assert_not_overwritten(exporter, gps_file, "loaded GPS file")

    assert find_exports_in_directory(dataset, gps_file.parent) == exports


@pytest.mark.parametrize("journal_mode", ["wal", "delete"])
def test_open_geopackage_is_replaced_only_after_it_is_closed(
    dataset, gps_file, tmp_path, journal_mode
):
    path = dataset.export(tmp_path / "out.gpkg", "trip")
    arguments = ("export", path, "gps_point", "--schema", dataset.database.schema)
    with closing(sqlite3.connect(path)) as editor:
        editor.execute(f"pragma journal_mode = {journal_mode}")
        editor.execute("update gpkg_contents set identifier = 'edited ' || identifier")
        if journal_mode == "wal":
            editor.commit()
        assert "open in another program" in run_cli(*arguments).stderr
        editor.commit()
    assert pyogrio.read_info(path, layer="trip")["features"] == 1

    assert run_cli(*arguments).returncode == 0
    assert sorted(file.name for file in tmp_path.iterdir()) == ["gps", "out.gpkg"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_journal_of_a_crashed_editor_is_not_applied_to_a_new_export(
    dataset, gps_file, tmp_path, is_deleted
):
    path = dataset.export(tmp_path / "out.gpkg", "trip")
    script = """if True:
        import os, sqlite3, sys
        editor = sqlite3.connect(sys.argv[1])
        editor.executescript("pragma journal_mode = wal; update gpkg_contents set min_x = 0")
        os._exit(0)
    """
    subprocess.run([sys.executable, "-c", script, path], check=True)
    if is_deleted:
        path.unlink()

    dataset.export(path, "gps_point")

    assert sorted(file.name for file in tmp_path.iterdir()) == ["gps", "out.gpkg"]
    assert pyogrio.read_info(path, layer="gps_point")["features"] == 4


@pytest.mark.parametrize("suffix", ["csv", "geojson"])
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_terminated_export_leaves_no_temporary_files(
    dataset, gps_file, tmp_path, suffix, signal_number
):
    long_query = "select generate_series(1, 2000000000) as number"
    path = tmp_path / "output" / f"big.{suffix}"
    process = subprocess.Popen(
        [CLI_PATH, "export", path, long_query, "--schema", dataset.database.schema]
    )
    try:
        wait_until(lambda: list(path.parent.glob(f".*/{path.name}")))
        small = dataset.export(path.with_stem("small"), "trip")
        assert list(path.parent.glob(f".*/{path.name}")), "a running export's files were deleted"
    finally:
        process.send_signal(signal_number)

    assert process.wait(timeout=30) == -signal_number
    if signal_number == signal.SIGKILL:
        dataset.export(small, "trip")
    assert list(path.parent.iterdir()) == [small]


def test_sigterm_handler_removes_spool_files(tmp_path):
    script = """if True:
        import os, polars, signal
        from fleettopics.common.temporary import install_sigterm_handler
        from fleettopics.steps.driving.spool import Spool
        install_sigterm_handler()
        spool = Spool([polars.DataFrame({"a": [1]})], max_memory_rows=0)
        assert os.listdir(os.environ["TMPDIR"])
        signal.raise_signal(signal.SIGTERM)
    """
    result = subprocess.run([sys.executable, "-c", script], env={"TMPDIR": str(tmp_path)})

    assert (result.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


@pytest.mark.parametrize(
    ("suffix", "size"),
    # A size of 1800k fits the GeoPackage's rows, but not its spatial index.
    [*itertools.product(SUFFIXES, ["4k", "120k"]), ("gpkg", "1800k")],
)
def test_export_to_full_disk_reports_disk_full_and_leaves_no_file(
    dataset, gps_file, tmp_path, suffix, size
):
    disk = tmp_path / "disk"
    disk.mkdir()
    rows = "select geom, md5(random()::text) from gps_point, generate_series(1, 4000)"
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", disk]).returncode:
        pytest.skip("needs permission to mount a tmpfs")
    try:
        result = run_cli("export", disk / f"a.{suffix}", rows, "--schema", dataset.database.schema)
        assert result.stderr.startswith("Error: the disk is full")
        assert (result.returncode, list(disk.iterdir())) == (1, [])
    finally:
        subprocess.run(["umount", disk], check=True)
