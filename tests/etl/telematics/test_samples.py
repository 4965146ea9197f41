from datetime import UTC, datetime

import polars as pl
import pytest

from fleettopics.common.errors import InputError
from fleettopics.etl.options import ReadOptions
from fleettopics.etl.telematics.common import RowCounts
from fleettopics.etl.telematics.samples import read_samples


@pytest.fixture
def sample_reader(tmp_path):
    def write_and_read_samples(texts, timezone=None, row_counts=None, **options):
        paths = []
        for name, text in (texts if isinstance(texts, dict) else {"car.csv": texts}).items():
            paths.append(tmp_path / name)
            paths[-1].parent.mkdir(exist_ok=True)
            paths[-1].write_text(text)
        return pl.concat(
            read_samples(paths, ReadOptions(**options), timezone, row_counts or RowCounts())
        )

    return write_and_read_samples


def test_read_samples_accepts_elapsed_seconds_without_date(sample_reader):
    samples = sample_reader(
        "Driver,ID,Time,Lat,Lon,Speed\nD-1,T-1,1,40,-83,10\nD-1,T-2,1,40,-83,20\n"
    )
    assert samples.select("driver", "trip", "seconds", "speed_kmh").rows() == [
        ("D-1", "T-1", 1, 10),
        ("D-1", "T-2", 1, 20),
    ]
    assert "local_time" not in samples


@pytest.mark.parametrize(
    ("names", "vehicles"),
    [
        (["a/2007-03-28.csv"], ["a"]),
        (["a/trip1.csv", "b/trip1.csv"], ["a", "b"]),
        (["a/x.csv", "a/y.csv"], ["x", "y"]),
        (["2007-03-28/x.csv", "2007-03-29/x.csv"], ["x", "x"]),
    ],
)
def test_read_samples_defaults_vehicle_to_directory_or_file_name(sample_reader, names, vehicles):
    samples = sample_reader(dict.fromkeys(names, "timestamp,speed_mph\n2007-03-28 07:31:26,10\n"))
    assert samples["vehicle"].to_list() == vehicles
    assert samples["speed_kmh"][0] == pytest.approx(16.09344)
    assert samples.select("local_time", "time").row(0) == (datetime(2007, 3, 28, 7, 31, 26), None)


def test_read_samples_localizes_unix_times_by_position_or_dataset_timezone(sample_reader):
    with_position = sample_reader("time,lon,lat\n1750000000,-83,40\n", timezone="Asia/Tokyo")
    without_position = sample_reader("time,speed\n1750000000,5\n", timezone="Asia/Tokyo")
    assert with_position["time"].item() == datetime(2025, 6, 15, 15, 6, 40, tzinfo=UTC)
    assert (
        with_position["local_time"].item().hour,
        without_position["local_time"].item().hour,
    ) == (11, 0)


def test_read_samples_records_rejected_row_with_line_number(sample_reader):
    row_counts = RowCounts()
    assert len(sample_reader("time,speed\n1,5\n2,fast\n3,7\n", row_counts=row_counts)) == 2
    assert pl.concat(row_counts.rejected).select("line", "content").rows() == [(3, "2,fast")]


def test_read_samples_rejects_speed_unit_inconsistent_with_positions(sample_reader):
    text = "time,lon,lat,speed\n" + "".join(f"{s},9,{45 + s * 15 / 111195},15\n" for s in range(99))
    with pytest.raises(InputError, match="--speed-unit m/s"):
        sample_reader(text)
    assert sample_reader(text, speed_unit="m/s")["speed_kmh"][0] == 54


def test_read_samples_rejects_overlapping_drives_without_trip_column(sample_reader):
    text = "run,time,speed\n" + "".join(f"{n // 20},{n % 20},{n}\n" for n in range(60))
    with pytest.raises(InputError, match=r"car\.csv.*trip=NAME"):
        sample_reader(text)
    assert sample_reader(text, columns="trip=run")["trip"].n_unique() == 3
