import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from gps_files import read_source, write_and_read

from fleettopics.common.errors import InputError
from fleettopics.etl.fixes import REPEATED_HOUR, SKIPPED_HOUR
from fleettopics.etl.tables import limits

HEADER = "vehicle,time,lon,lat\n"


def build_csv(*times):
    return HEADER + "".join(f"a,{time},-122.4,37.7\n" for time in times)


def test_timezone_is_inferred_from_position_unless_dataset_or_option_sets_it(tmp_path):
    text = build_csv("2008-06-02 12:00:00", "2008-06-02 12:00:00+02:00")
    assert write_and_read(tmp_path, text).times == ["2008-06-02 19:00:00", "2008-06-02 10:00:00"]
    assert (
        write_and_read(tmp_path, text, dataset_timezone="America/Denver").times[0]
        == "2008-06-02 18:00:00"
    )
    explicit = write_and_read(tmp_path, text, timezone="UTC")
    assert (explicit.times[0], explicit.reader.timezone) == (
        "2008-06-02 12:00:00",
        "America/Los_Angeles",
    )
    from_header = write_and_read(tmp_path, text.replace("time", "Time (UTC)"))
    assert from_header.times[0] == "2008-06-02 12:00:00"


@pytest.mark.parametrize("timezone", ["America/Los_Angeles", "Europe/Rome", "America/Sao_Paulo"])
@pytest.mark.parametrize("order", ["by vehicle", "by time", "newest first"])
def test_local_times_across_dst_transitions_convert_to_utc(timezone, order, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_ROWS", 9_973)
    rng = np.random.default_rng(1)
    start = int(dt.datetime(2015, 1, 1, tzinfo=ZoneInfo("UTC")).timestamp())
    expected = pl.concat(
        pl.DataFrame({"time": start + np.cumsum(rng.integers(900, 1_700, 24_000))})
        .with_columns(pl.from_epoch("time").dt.replace_time_zone("UTC"))
        .with_columns(vehicle=pl.lit(vehicle), lon=12.5, lat=41.9)
        for vehicle in "ab"
    )
    if order != "by vehicle":
        expected = expected.sort("time", descending=order == "newest first")
    local = pl.col("time").dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    result = read_source(expected.with_columns(local), dataset_timezone=timezone)
    assert result.reasons == {}
    assert result.fixes["time"].to_list() == expected["time"].to_list()


def test_repeated_hour_of_single_fix_is_resolved_from_fleet_order(tmp_path):
    times_of_day = [f"01:{minute}0:00" for minute in range(6)] * 2
    lines = [
        f"{taxi},2008-11-02 {time_of_day},-122.4,37.7\n"
        for time_of_day in times_of_day
        for taxi in "ab"
    ]
    lines.insert(16, "late,2008-11-02 01:15:00,-122.4,37.7\n")
    assert write_and_read(tmp_path, HEADER + "".join(lines)).times[16] == "2008-11-02 09:15:00"


def test_unsorted_rows_in_repeated_hour_are_rejected(tmp_path):
    times_of_day = ["03:00", "01:50", "01:10", "04:00", "00:10", "05:00"]
    result = write_and_read(
        tmp_path, build_csv(*(f"2008-11-02 {time_of_day}:00" for time_of_day in times_of_day))
    )
    assert result.reasons == {3: REPEATED_HOUR, 4: REPEATED_HOUR}


def test_ambiguous_and_nonexistent_local_times_are_rejected(tmp_path):
    autumn = [
        f"2008-11-02 {time_of_day}:00"
        for time_of_day in ("00:50", "01:10", "01:15", "01:50", "02:10")
    ]
    result = write_and_read(tmp_path, build_csv(*autumn, "2009-03-08 02:30:00"))
    assert result.times == ["2008-11-02 07:50:00", "2008-11-02 10:10:00"]
    assert result.reasons == {3: REPEATED_HOUR, 4: REPEATED_HOUR, 5: REPEATED_HOUR, 7: SKIPPED_HOUR}
    assert result.rejected["content"][0] == "a,2008-11-02 01:10:00,-122.4,37.7"


def test_undated_times_require_date_option_and_roll_over_at_midnight(tmp_path, monkeypatch):
    text = build_csv("23:58:00", "23:59:00", "23:59:30", "00:01:00", "00:02:00")
    with pytest.raises(InputError, match="23:58:00 have no date; give their day with --date"):
        write_and_read(tmp_path, text)
    monkeypatch.setattr(limits, "BATCH_ROWS", 4)
    times = write_and_read(tmp_path, text, date="2013-10-22", timezone="UTC").times
    assert [time[:10] for time in times] == ["2013-10-22"] * 3 + ["2013-10-23"] * 2


def test_unsorted_undated_times_do_not_roll_over(tmp_path):
    text = build_csv("23:58:00", "00:01:00", "15:00:00", "09:00:00", "10:00:00")
    times = write_and_read(tmp_path, text, date="2013-10-22", timezone="UTC").times
    assert {time[:10] for time in times} == {"2013-10-22"}
