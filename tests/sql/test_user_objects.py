"""A dataset shares its public schema with the user's own objects."""

import secrets

import grid_town
import psycopg
import pytest
from acceptance import (
    diff_with_reference,
    execute_sql,
    fetch_column,
    fetch_rows,
    fetch_scalar,
    get_day,
    select_days,
    write_fixes,
)
from datasets import format_drive, run_cli, write_gps_file
from psycopg.conninfo import make_conninfo

import fleettopics


@pytest.fixture
def user_database(server):
    """The connection string of a new database, whose schema `public` has a user's table."""
    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(t"create database {name:i}")
    conninfo = make_conninfo(server, dbname=name)
    with psycopg.connect(conninfo) as connection:
        connection.execute("create table payroll as select 1 as salary")
    return conninfo


def test_users_tables_named_like_every_private_relation_change_no_result(create_dataset, tmp_path):
    dataset, reference = create_dataset(), create_dataset()
    file = write_fixes(tmp_path / "a.csv", select_days(grid_town.simulate_fleet(), 0, 3))
    extra = write_fixes(tmp_path / "b.csv", select_days(grid_town.simulate_fleet(), 3, 4))
    reference.upgrade()
    names = fetch_column(
        reference,
        """select relname::text from pg_class
        where relnamespace = (current_schema || '_private')::regnamespace
            and relkind in ('r', 'p', 'v')""",
    )
    schema = dataset.database.schema
    tables = "".join(f"create table {schema}.{name} as select 42 as mine;" for name in names)
    execute_sql(reference, f"create schema {schema}; {tables}")

    for index, each in enumerate((dataset, reference)):
        each.run(file, extra, roads=grid_town.write_roads(tmp_path, "original"))
        each.styles("trips", compare=False)
        each.unload(extra)
        each.prune(get_day(1))
        each.run(
            roads=grid_town.write_roads(tmp_path, "split"),
            zones=grid_town.write_zones(tmp_path, "halves"),
        )
        each.report(tmp_path / f"{index}.html")
        each.export(tmp_path / f"{index}.gpkg", individuals=True)

    assert {"vehicle_name", "run", "fix"} <= set(names)
    assert diff_with_reference(dataset, reference) == {}
    assert dataset.status()["fixes"] == reference.status()["fixes"] > 0
    assert fetch_rows(dataset, " union ".join(f"table {name}" for name in names)) == [(42,)]
    assert dataset.read("run")["mine"].tolist() == [42]
    assert dataset.export(tmp_path / "run.csv", "run").read_text("utf-8-sig").split() == [
        "mine",
        "42",
    ]
    assert run_cli("sql", "select mine from fix", "--schema", schema).stdout.split()[-1] == "42"


def test_users_view_with_a_public_name_is_not_replaced(create_dataset, tmp_path):
    dataset = create_dataset()
    schema = dataset.database.schema
    execute_sql(dataset, f"create schema {schema}; create view {schema}.trip as select 42 as mine")

    with pytest.raises(fleettopics.DatasetStateError, match="already has trip"):
        dataset.load(write_gps_file(tmp_path / "a.csv", format_drive("0110")))
    assert fetch_scalar(dataset, "table trip") == 42


def test_reader_of_the_public_schema_cannot_select_unrelated_tables(user_database, tmp_path):
    dataset, role = fleettopics.connect(user_database, "public"), f"reader_{secrets.token_hex(4)}"
    dataset.load(write_gps_file(tmp_path / "a.csv", format_drive("0110")))
    dataset.add_reader(role, "secret")
    execute_sql(dataset, "create table bonus as select 1 as amount")
    dataset.load(write_gps_file(tmp_path / "b.csv", format_drive("0110", "b")))
    reader = fleettopics.connect(
        make_conninfo(user_database, user=role, password="secret"), "public"
    )

    assert reader.status()["trips"] == fetch_scalar(reader, "select count(*) from trip") == 2
    assert reader.report(tmp_path / "report.html").stat().st_size > 0
    assert reader.export(tmp_path / "all.gpkg").stat().st_size > 0
    for table in ("payroll", "bonus"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            fetch_rows(reader, f"table {table}")

    mistyped = fleettopics.connect(user_database, "typo")
    with pytest.raises(fleettopics.DatasetStateError, match="check --schema"):
        mistyped.read("gps_point")
