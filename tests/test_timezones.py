"""Every conversion follows the `tzdata` package, also where the rules changed lately."""

import os
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
import tzdata
from datasets import query_rows, run_cli, write_gps_file

from fleettopics import DatasetStateError
from fleettopics.common.timezones import format_local_time, get_timezone, to_local_time
from fleettopics.etl.telematics.common import convert_times
from fleettopics.simulate.legs import compute_day_boundaries
from fleettopics.simulate.plan import FleetPlan
from fleettopics.sql.embedded.timezone_data import update_timezone_data
from fleettopics.sql.timezones import check_timezone_rules

NOON_UTC = datetime(2027, 1, 5, 12, tzinfo=UTC)
CITIES = [
    ("America/Vancouver", "-123.1,49.25", "2027-01-05 05:00:00-07:00"),
    ("Africa/Casablanca", "-7.6,33.57", "2027-01-05 12:00:00+00:00"),
]
for_each_city = pytest.mark.parametrize(("timezone", "position", "expected"), CITIES)


@pytest.mark.parametrize("timezone", ["America/Vancouver", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_vectorized_conversion_equals_zoneinfo_across_transitions(timezone):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    times = [
        start + timedelta(hours=hour, seconds=-lag) for hour in range(18_000) for lag in (0, 1)
    ]
    expected = [time.astimezone(get_timezone(timezone)).isoformat() for time in times]

    actual = format_local_time(pl.Series([*times, None]), timezone, "%FT%T")

    assert actual.to_list() == [*expected, None]
    assert to_local_time(pl.Series(times)[:0], timezone).is_empty()


@for_each_city
def test_telematics_and_simulation_use_the_package_rules(timezone, position, expected):
    local = datetime.fromisoformat(expected)
    converted = convert_times(
        pl.Series([NOON_UTC]).dt.epoch("us"), pl.Series([True]), None, timezone
    )
    plan = FleetPlan(timezone=timezone, first_day=local.date())

    assert converted["local_time"].item() == local.replace(tzinfo=None)
    assert compute_day_boundaries(plan)[0] == local.replace(hour=0)


@for_each_city
def test_preview_server_and_pandas_agree_despite_outdated_system_rules(
    dataset, tmp_path, timezone, position, expected
):
    outdated = tmp_path / "zoneinfo" / timezone
    outdated.parent.mkdir(parents=True)
    outdated.symlink_to(f"{tzdata.__path__[0]}/zoneinfo/Asia/Tokyo")
    environment = os.environ | {"PYTHONTZPATH": str(tmp_path / "zoneinfo")}
    path = write_gps_file(tmp_path / "a.csv", f"a,{expected[:19]},{position},0\n")
    schema = dataset.database.schema
    script = f"""if True:
        import fleettopics, pickle
        times = fleettopics.connect(schema="{schema}").read("gps_point")["time"]
        print(pickle.loads(pickle.dumps(times))[0])
    """

    preview = run_cli("load", path, "--dry-run", "--schema", schema, env=environment)
    run_cli("load", path, "--schema", schema, env=environment, check=True)
    sql_result = run_cli("sql", "select time from gps_point", "--schema", schema)
    pandas_output = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    )

    assert expected in preview.stdout
    assert query_rows(dataset, "select time from gps_point") == [(NOON_UTC,)]
    assert expected.removesuffix(":00") in sql_result.stdout
    assert pandas_output.strip() == expected


@for_each_city
def test_embedded_server_passes_the_rule_check(context, timezone, position, expected):
    check_timezone_rules(context.connection, timezone, date(2000, 1, 1), date(2030, 1, 1))


def test_rule_check_rejects_different_offsets_only_on_affected_days(context):
    # PostgreSQL reads CET as a fixed offset; in tzdata it has daylight saving time.
    check_timezone_rules(context.connection, "CET", date(2027, 1, 1), date(2027, 3, 27))
    with pytest.raises(DatasetStateError, match=r"2027-03-28, CET is UTC\+1 .* UTC\+2"):
        check_timezone_rules(context.connection, "CET", date(2027, 1, 1), date(2027, 3, 28))


def test_update_timezone_data_replaces_older_rules_but_not_hard_links_or_newer_rules(tmp_path):
    directory = tmp_path / "postgresql" / "share" / "zoneinfo"
    directory.mkdir(parents=True)
    (directory / "UTC").write_text("outdated")
    (tmp_path / "package_cache").hardlink_to(directory / "UTC")

    (directory / "tzdata.zi").write_text("# version 2999a\n")
    update_timezone_data(tmp_path / "postgresql")
    assert (directory / "UTC").read_text() == "outdated"

    (directory / "tzdata.zi").write_text("# version 2025b\n")
    update_timezone_data(tmp_path / "postgresql")
    assert (directory / "UTC").read_bytes().startswith(b"TZif")
    assert (directory / "America" / "Vancouver").exists()
    assert (tmp_path / "package_cache").read_text() == "outdated"
