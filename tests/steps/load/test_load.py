import gzip
import os

import polars as pl
import pytest
from datasets import HEADER, NOON, format_drive, query_rows, write_gps_file
from gps_files import generate_taxi_fixes

from fleettopics.api.session import FilesFailedError
from fleettopics.steps.load.inspector import preview_files


def fetch_fixes(dataset):
    return query_rows(
        dataset,
        "select vehicle, extract(epoch from time)::int - %s, lon from gps_point order by 1, 2",
        NOON,
    )


def fetch_rejected_rows(dataset):
    return query_rows(
        dataset,
        "select regexp_replace(file, '.*/', ''), line, reason from rejected_row order by 1, 2",
    )


def format_row(seconds, lon, vehicle="a"):
    return f"{vehicle},{NOON + seconds},{lon},41.8,0\n"


def test_every_row_is_stored_as_a_fix_or_rejected_with_a_reason(dataset, tmp_path):
    rows = [
        format_drive("0" * 20),
        "a,soon,-87.65,41.8,0\n",
        format_row(9000, 999),
        format_row(0, -87.61),
    ]
    loaded = dataset.load(write_gps_file(tmp_path / "a.csv", *rows))

    assert (loaded.fixes, loaded.rejected) == (21, 2)
    assert len(fetch_fixes(dataset)) == 20
    assert fetch_fixes(dataset)[0] == ("a", 0, -87.61)
    assert [line for _, line, _ in fetch_rejected_rows(dataset)] == [2, 22, 23]
    assert len({reason for *_, reason in fetch_rejected_rows(dataset)}) == 3
    status = dataset.status()
    assert (status["rows_read"], status["fixes"], status["rejected"]) == (23, 20, 3)
    assert status["timezone"] == "America/Chicago"


def test_renamed_file_is_recognised_by_content_and_not_reloaded(dataset, tmp_path):
    file = write_gps_file(tmp_path / "a.csv", format_drive("0110"))
    dataset.load(file)
    reloaded = dataset.load(file.rename(tmp_path / "renamed.csv"))

    assert (reloaded.files, reloaded.unchanged) == (0, 1)
    assert len(fetch_fixes(dataset)) == 4
    assert fetch_rejected_rows(dataset) == []


def test_vehicle_names_are_stored_verbatim(dataset, tmp_path):
    names = ["007", "7", "o'; drop table fix; --", "珞喻 %s"]
    dataset.load(write_gps_file(tmp_path / "a.csv", *(format_drive("00", name) for name in names)))

    assert {name for name, *_ in fetch_fixes(dataset)} == set(names)


def test_later_load_takes_precedence_and_unloading_it_restores_earlier_fixes(dataset, tmp_path):
    first = write_gps_file(tmp_path / "z.csv", format_row(0, -87.61), format_row(60, -87.61))
    second = write_gps_file(tmp_path / "a.csv", format_row(60, -87.62), format_row(120, -87.62))
    third = write_gps_file(tmp_path / "b.csv", format_row(60, -87.63))
    dataset.load(first)
    dataset.load(third, second)  # within one command, files are ordered by path

    assert fetch_fixes(dataset) == [("a", 0, -87.61), ("a", 60, -87.63), ("a", 120, -87.62)]
    assert [row[:2] for row in fetch_rejected_rows(dataset)] == [("a.csv", 2), ("z.csv", 3)]
    dataset.unload(third)
    assert fetch_fixes(dataset)[1] == ("a", 60, -87.62)
    second.unlink()
    dataset.unload(second)
    assert fetch_fixes(dataset) == [("a", 0, -87.61), ("a", 60, -87.61)]
    assert fetch_rejected_rows(dataset) == []


@pytest.mark.parametrize("is_renamed", [False, True])
def test_growing_file_adds_new_rows_and_skips_an_incomplete_line(dataset, tmp_path, is_renamed):
    text = "vehicle,time,lon,lat\n" + "".join(
        f"a,{NOON + 60 * n},-87.65,41.8{n}234\n" for n in range(9)
    )
    file = tmp_path / "today.csv"
    for size in (text.index("41.83234") + 5, text.index("41.86234") + 9, len(text)):
        if is_renamed and file.exists():
            file = file.rename(tmp_path / f"{size}.csv")
        file.write_text(text[:size])
        dataset.load(file)
        assert len(fetch_fixes(dataset)) == text[:size].count("\n") - 1

    assert fetch_rejected_rows(dataset) == []
    assert dataset.status()["rows_read"] == 9
    assert dataset.unload(file) == 3
    assert fetch_fixes(dataset) == []


def test_unloading_a_rotated_file_keeps_other_files_loaded_under_its_name(dataset, tmp_path):
    today = tmp_path / "today.csv"
    dataset.load(write_gps_file(today, format_drive("00", "monday")))
    monday = today.rename(tmp_path / "monday.csv")
    dataset.load(write_gps_file(today, format_drive("00", "tuesday")))
    dataset.unload(monday)

    assert {name for name, *_ in fetch_fixes(dataset)} == {"tuesday"}
    with pytest.raises(ValueError, match="is not loaded"):
        dataset.unload(monday)


def test_new_option_reloads_a_file_and_persists_when_omitted(dataset, tmp_path):
    file = write_gps_file(tmp_path / "a.csv", "a,2025-06-02 12:00:07,-87.65,41.8,0\n")
    dataset.load(file)
    assert fetch_fixes(dataset) == [("a", 7, -87.65)]
    dataset.load(file, timezone="America/New_York")
    dataset.load(file)

    assert fetch_fixes(dataset) == [("a", 7 - 3600, -87.65)]
    assert fetch_rejected_rows(dataset) == []


def test_truncated_gzip_stores_no_fixes_and_other_files_are_loaded(dataset, tmp_path):
    compressed = gzip.compress(
        (HEADER + format_drive("0" * 600_000, "cut", step_s=1, step_m=0.01)).encode(), 1
    )
    (tmp_path / "cut.csv.gz").write_bytes(compressed[:-5000])
    write_gps_file(tmp_path / "good.csv", format_drive("0110"))
    with pytest.raises(FilesFailedError, match=r"cut\.csv\.gz"):
        dataset.load(tmp_path)

    assert {name for name, *_ in fetch_fixes(dataset)} == {"a"}
    assert query_rows(dataset, "select outcome from run_log") == [("partial",)]
    assert query_rows(dataset, "select count(*) from trip") == [(1,)]


def test_emptied_dataset_adopts_the_timezone_of_the_next_load(dataset, tmp_path):
    chicago = write_gps_file(tmp_path / "a.csv", format_drive("0110"))
    dataset.load(chicago)
    dataset.unload(chicago)
    dataset.load(write_gps_file(tmp_path / "b.csv", format_drive("0110").replace("-87.65", "12.5")))

    assert dataset.status()["timezone"] == "Europe/Rome"
    assert query_rows(dataset, "select local_time::time::text from trip") == [("19:01:00",)]


def test_frame_is_loaded_deduplicated_and_unloaded_like_a_file(dataset):
    frame = pl.read_csv((HEADER + format_drive("0110")).encode())
    dataset.load_frame(frame.to_pandas(), "mine")

    assert dataset.load_frame(frame.to_pandas(), "mine").unchanged == 1
    assert query_rows(dataset, "select count(*) from trip") == [(1,)]
    assert dataset.unload("mine") == 1


def test_file_with_non_utf8_name_loads_and_unloads(dataset, tmp_path):
    file = write_gps_file(tmp_path / os.fsdecode("出租车.csv".encode("gbk")), format_drive("0110"))

    assert dataset.load(tmp_path).fixes == 4
    assert dataset.unload(file) == 1


def test_file_spanning_decades_is_rejected_before_the_timezone_is_set(dataset, tmp_path):
    rows = format_drive("0" * 4000, start=400_000_000, step_s=200_003, step_m=1)
    with pytest.raises(FilesFailedError, match="more than 3,660 days"):
        dataset.load(write_gps_file(tmp_path / "a.csv", rows))

    assert dataset.status()["timezone"] is None


def test_grown_file_keeps_its_original_load_options(dataset, tmp_path):
    rows = [f"a,2025-06-02 12:0{minute}:07,-87.65,41.8,0\n" for minute in range(3)]
    dataset.load(write_gps_file(tmp_path / "a.csv", *rows[:1]), timezone="America/New_York")
    for count in (2, 3):
        dataset.load(write_gps_file(tmp_path / "a.csv", *rows[:count]))

    assert [seconds + 3600 for _, seconds, _ in fetch_fixes(dataset)] == [7, 67, 127]
    assert fetch_rejected_rows(dataset) == []


@pytest.mark.parametrize("split_key", [pl.col("vehicle"), pl.col("time").dt.hour()], ids=str)
def test_utc_times_are_detected_across_files_too_small_to_check_individually(
    dataset, tmp_path, split_key
):
    fleet = generate_taxi_fixes()
    for name, hours in (("local", 0), ("utc", 7)):
        (tmp_path / name).mkdir()
        shifted = fleet.with_columns(pl.col("time") + pl.duration(hours=hours))
        for (key,), rows in shifted.group_by(split_key.alias("part")):
            rows.write_csv(tmp_path / name / f"{key}.csv")

    settings = dataset.settings.with_options(gps=[tmp_path / "utc"])
    assert "taken together" in list(preview_files(dataset.database, settings))[-1].error
    with pytest.raises(FilesFailedError, match=r"taken together.*--timezone UTC"):
        dataset.load(tmp_path / "utc")
    assert fetch_fixes(dataset) == []

    assert dataset.load(tmp_path / "local").fixes == fleet.height
    local_fixes = fetch_fixes(dataset)
    assert dataset.load(tmp_path / "utc", timezone="UTC").fixes == fleet.height
    assert fetch_fixes(dataset) == local_fixes


def test_rejected_file_from_another_city_does_not_set_the_timezone(dataset, town, tmp_path):
    dataset.roads(town.roads)
    other_city_file = write_gps_file(
        tmp_path / "a.csv", format_drive("0110").replace("-87.65", "12.5")
    )
    (tmp_path / "b.csv").write_text("".join(town.gps[0].read_text().splitlines(True)[:50]))
    with pytest.raises(FilesFailedError, match=r"a\.csv"):
        dataset.load(other_city_file, tmp_path / "b.csv")

    assert dataset.status()["timezone"] == "America/Chicago"


def test_nul_byte_in_header_is_ignored(dataset, tmp_path):
    file = write_gps_file(tmp_path / "a.csv", format_drive("0110"), header="\0" + HEADER)

    assert dataset.load(file).fixes == 4


def test_load_skips_only_the_incomplete_last_line_of_each_appended_file(dataset, tmp_path):
    texts = {tmp_path / f"{name}.csv": HEADER + format_drive("00110", name) for name in "abc"}
    for end_index in (-9, None):
        for path, text in texts.items():
            path.write_text(text[:end_index])
        dataset.load(tmp_path)

    assert (len(fetch_fixes(dataset)), fetch_rejected_rows(dataset)) == (15, [])
    assert dataset.status()["rows_read"] == 15


def test_file_mostly_far_from_the_roads_still_sets_the_timezone(dataset, town, tmp_path):
    dataset.roads(town.roads)
    dataset.load(
        write_gps_file(tmp_path / "a.csv", format_drive("0110"), f"b,{NOON},-99.55,38.62,0\n")
    )

    assert dataset.status()["timezone"] == "America/Chicago"
