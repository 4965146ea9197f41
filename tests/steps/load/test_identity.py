"""How a file or frame is identified across renames, copies and changes of content."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from acceptance import DAY_S, count_rejections, fetch_column, fetch_rows, fetch_scalar
from datasets import HEADER, NOON, format_drive, run_cli, write_gps_file

DAYS_QUERY = "select distinct local_time::date::text from gps_point order by 1"
VEHICLES_QUERY = "select distinct vehicle from gps_point order by 1"
TIMES_OF_DAY = "vehicle,time,lon,lat\na,10:00:00,-87.65,41.8\na,10:01:07,-87.66,41.8\n"
GPX = """<?xml version="1.0"?><gpx version="1.1"><trk><trkseg>
<trkpt lat="41.80" lon="-87.65"><time>2025-06-02T17:00:07Z</time></trkpt>
<trkpt lat="41.81" lon="-87.65"><time>2025-06-02T17:01:09Z</time></trkpt>
</trkseg></trk></gpx>"""


@pytest.fixture
def nightly_file(dataset, tmp_path):
    """A file that was overwritten and loaded on three nights."""
    for day in range(3):
        dataset.load(
            write_gps_file(
                tmp_path / "export.csv", format_drive("0110" * 3, start=NOON + day * DAY_S)
            )
        )
    return tmp_path / "export.csv"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_unload_removes_the_latest_version_of_a_file(dataset, nightly_file, is_deleted):
    if is_deleted:
        nightly_file.unlink()

    assert dataset.unload(nightly_file) == 1
    assert fetch_column(dataset, DAYS_QUERY) == ["2025-06-02", "2025-06-03"]
    assert dataset.unload(nightly_file) == 1
    assert (fetch_column(dataset, DAYS_QUERY), dataset.status()["trips"]) == (["2025-06-02"], 3)


def test_unload_of_all_versions_keeps_other_files(dataset, nightly_file, tmp_path):
    dataset.load(write_gps_file(tmp_path / "other.csv", format_drive("0110", "other")))
    result = run_cli("unload", nightly_file, "--all-versions", "--schema", dataset.database.schema)

    assert "removed 3 versions" in result.stdout
    assert fetch_column(dataset, VEHICLES_QUERY) == ["other"]


@pytest.mark.parametrize(("all_versions", "days"), [(False, ["2025-06-03"]), (True, [])])
def test_unload_succeeds_after_an_earlier_version_is_pruned(
    dataset, nightly_file, all_versions, days
):
    dataset.prune(date(2025, 6, 3))
    dataset.unload(nightly_file, all_versions=all_versions)

    assert fetch_column(dataset, DAYS_QUERY) == days
    assert dataset.status()["trips"] == 3 + 3 * len(days)


def test_file_restored_to_earlier_content_takes_precedence_again(dataset, tmp_path):
    trip_counts = []
    for states in ("0110", "0000", "0110", "0110", "0000"):
        dataset.load(write_gps_file(tmp_path / "day.csv", format_drive(states)))
        trip_counts.append(dataset.status()["trips"])

    assert trip_counts == [1, 0, 1, 1, 0]


def test_rename_that_changes_the_date_moves_the_fixes_and_a_copy_adds_them(dataset, tmp_path):
    file = tmp_path / "taxi_20250602.csv"
    file.write_text(TIMES_OF_DAY)
    dataset.load(tmp_path, date="from-name")
    file = file.rename(tmp_path / "taxi_20250603.csv")
    dataset.load(tmp_path)
    assert fetch_column(dataset, DAYS_QUERY) == ["2025-06-03"]

    file.copy(tmp_path / "taxi_20250604.csv")
    file.copy(tmp_path / "backup_20250603.csv")
    dataset.load(tmp_path, date="from-name")
    assert fetch_column(dataset, DAYS_QUERY) == ["2025-06-03", "2025-06-04"]
    assert (dataset.load(tmp_path, date="from-name").files, count_rejections(dataset)) == (0, {})


@pytest.mark.parametrize(
    ("suffix", "content", "options"),
    [
        (".gpx", GPX, {}),
        (".csv", f"time,lon,lat\n{NOON},-87.65,41.8\n", {"vehicle_from_name": "(.+)"}),
    ],
    ids=["gpx", "csv"],
)
def test_identical_files_are_distinct_when_the_vehicle_comes_from_the_name(
    dataset, tmp_path, suffix, content, options
):
    for name in ("anna", "ben"):
        (tmp_path / f"{name}{suffix}").write_text(content)
    dataset.load(tmp_path, **options)
    assert fetch_column(dataset, VEHICLES_QUERY) == ["anna", "ben"]

    (tmp_path / f"ben{suffix}").rename(tmp_path / f"carl{suffix}")
    dataset.load(tmp_path, **options)
    assert fetch_column(dataset, VEHICLES_QUERY) == ["anna", "carl"]
    dataset.unload(tmp_path / f"anna{suffix}")
    assert fetch_column(dataset, VEHICLES_QUERY) == ["carl"]


def test_file_moved_to_another_directory_is_unchanged(dataset, tmp_path):
    (tmp_path / "archive").mkdir()
    (tmp_path / "anna.gpx").write_text(GPX)
    dataset.load(tmp_path)
    (tmp_path / "anna.gpx").move_into(tmp_path / "archive")

    assert dataset.load(tmp_path).unchanged == 1
    assert dataset.status()["fixes"] == 2


@pytest.mark.parametrize("line_counts", [[90], [130], [70, 110, 125, 170]], ids=str)
def test_file_growing_through_the_repeated_dst_hour_loads_every_fix(dataset, tmp_path, line_counts):
    start = int(datetime(2025, 11, 2, 5, 0, 7, tzinfo=UTC).timestamp())  # 00:00:07 in Chicago
    times = range(start, start + 240 * 60, 60)
    rows = [
        f"a,{datetime.fromtimestamp(time, ZoneInfo('America/Chicago')):%F %T},-87.65,"
        f"{41.8 + abs(index % 20 - 10) * 0.004:.3f},{int(0 < index % 10 < 8)}\n"
        for index, time in enumerate(times)
    ]
    for line_count in (*line_counts, None):
        dataset.load(write_gps_file(tmp_path / "live.csv", *rows[:line_count]))

    stored = fetch_column(dataset, "select extract(epoch from time) from gps_point order by line")
    assert stored == list(times)
    status = dataset.status()
    assert (status["rows_read"], status["rejected"], status["trips"]) == (240, 0, 24)


def test_frame_digest_is_pinned(dataset):
    """Digests are persisted: if this one changes, a reloaded frame overwrites its corrections."""
    frame = pl.DataFrame(
        {
            "vehicle": ["a", "出租车"],
            "time": [datetime(2025, 6, 2, 17, 0, second, tzinfo=UTC) for second in (7, 38)],
            "lon": [-87.65, -87.66],
            "lat": [41.8, 41.81],
            "speed_kmh": [None, 30],
            "occupied": [True, False],
            "idle": [timedelta(seconds=1), None],
            "billed": [date(2025, 6, 30), None],
            "tags": [["x"], []],
        }
    )
    dataset.load_frame(frame)

    assert fetch_scalar(dataset, "select sha256 from loaded_file") == (
        "bf8ffc01cbf412723be0bb147f16f3e076859145fd0c14b331923af94f6ca7de"
    )


def test_frame_digest_ignores_memory_layout_and_detects_changed_values(dataset):
    frame = pl.read_csv((HEADER + format_drive("0110")).encode())
    dataset.load_frame(frame)
    dataset.load_frame(frame.with_columns(occupied=0), "correction")
    equal_frames = [
        pl.concat([frame[:1], frame[1:]], rechunk=False),
        frame.cast({"vehicle": pl.Categorical, "occupied": pl.Int8}),
        frame.to_pandas(),
    ]

    assert [dataset.load_frame(equal_frame).unchanged for equal_frame in equal_frames] == [1, 1, 1]
    assert fetch_rows(dataset, "select from trip") == []
    assert dataset.load_frame(frame.with_columns(pl.col("lat") + 1e-6)).files == 1
