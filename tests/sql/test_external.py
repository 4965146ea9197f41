from datetime import UTC, date, datetime

import psycopg
import pytest
from datasets import QUICK_TOPICS, RESULTS, hash_results, query_rows, run_cli
from debian_server import IS_INSTALLED, run_debian_server
from psycopg.conninfo import make_conninfo

import fleettopics
from fleettopics.common.timezones import get_timezone
from fleettopics.sql.timezones import check_timezone_rules


@pytest.mark.skipif(not IS_INSTALLED, reason="needs Debian's postgresql-15-postgis-3")
def test_postgresql_15_with_a_non_superuser_owner_gives_the_reference_results(
    town, reference_dataset
):
    with run_debian_server() as (administrator, owner):
        dataset = fleettopics.connect(owner, topics=QUICK_TOPICS)
        with pytest.raises(ValueError, match="create extension postgis"):
            dataset.upgrade()
        with psycopg.connect(administrator) as connection:
            connection.execute("create extension postgis")
        dataset.run(*town.gps[:2], roads=town.roads, zones=town.zones, places=town.roads)
        dataset.run(*town.gps)

        # A geodesic's last digits differ between releases of PROJ.
        exact = [name for name in RESULTS if name != "trip"]
        assert hash_results(dataset, exact) == hash_results(reference_dataset, exact)
        trips = "select trip_id, round(distance_m) from trip order by 1"
        assert query_rows(dataset, trips) == query_rows(reference_dataset, trips)
        relations = "select table_name from information_schema.tables where table_schema = 'fleet'"
        for (name,) in query_rows(dataset, relations):
            assert len(query_rows(dataset, f"select * from {name} limit 3")) <= 3


def test_reader_role_can_select_all_results_but_cannot_write(reference_dataset):
    database = reference_dataset.database
    role = f"Reader of {database.schema}"
    added = run_cli("db", "reader", role, "--schema", database.schema, input="a secret\n")
    reader = fleettopics.connect(
        make_conninfo(database.conninfo, user=role, password="a secret"), database.schema
    )

    assert "secret" not in added.stdout + added.stderr
    assert hash_results(reader) == hash_results(reference_dataset)
    assert reader.status()["fixes"] == reference_dataset.status()["fixes"]
    for change in ("delete from link", "delete from fix", "create table mine ()"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            query_rows(reader, change)


@pytest.mark.skipif(not IS_INSTALLED, reason="needs Debian's postgresql-15-postgis-3")
@pytest.mark.parametrize("timezone", ["America/Vancouver", "Africa/Casablanca"])
def test_rule_check_rejects_a_server_with_outdated_time_zones(timezone):
    day = date(2027, 1, 5)
    expected = datetime(2027, 1, 5, 12, tzinfo=UTC).astimezone(get_timezone(timezone))
    with run_debian_server() as (_, owner), psycopg.connect(owner) as connection:
        local = "select timestamptz '2027-01-05 12:00Z' at time zone %s"
        if connection.execute(local, [timezone]).fetchone() == (expected.replace(tzinfo=None),):
            pytest.skip("the system's time zone data is current")

        check_timezone_rules(connection, timezone, date(2024, 1, 1), date(2024, 12, 31))
        with pytest.raises(fleettopics.DatasetStateError, match=r"2027-01-05.*update the server"):
            check_timezone_rules(connection, timezone, day, day)
