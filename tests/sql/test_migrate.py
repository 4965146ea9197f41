import subprocess

import psycopg
import pytest
from datasets import format_drive, hash_results, open_dataset, query_rows, write_gps_file
from psycopg.conninfo import make_conninfo

from fleettopics.sql import locks, migrate
from fleettopics.sql.database import Database
from fleettopics.sql.embedded.programs import get_program_path


def dump_dataset(database, *options):
    schemas = [f"--schema={database.schema}", f"--schema={database.private_schema}"]
    arguments = [get_program_path("pg_dump"), *schemas, *options, database.url]
    return subprocess.run(arguments, capture_output=True, check=True).stdout


def test_dataset_rejects_a_newer_format_version(dataset, context):
    context.connection.execute("update stored_format set version = version + 1")

    for operation in (dataset.status, dataset.run, lambda: dataset.read("trip")):
        with pytest.raises(ValueError, match="newer than this release"):
            operation()


def test_upgrade_schema_times_out_while_a_reader_holds_a_lock(database, context, monkeypatch):
    context.connection.execute("update stored_format set definitions = 'older'")
    monkeypatch.setattr(locks, "LOCK_RETRY_TIMEOUT_S", 0.5)
    with database.connect() as reader, reader.transaction():
        reader.execute("select from gps_point")
        with pytest.raises(locks.BusyError, match="transaction open"):
            migrate.upgrade_schema(context.connection, database)

    assert migrate.upgrade_schema(context.connection, database)


def test_every_public_relation_and_column_has_a_comment(dataset):
    uncommented = """
        select relname, attname from pg_class
        join pg_attribute on attrelid = pg_class.oid and attnum > 0 and not attisdropped
        where relnamespace = current_schema()::regnamespace and relkind in ('r', 'v', 'p', 'm')
            and (obj_description(pg_class.oid) is null
                or col_description(pg_class.oid, attnum) is null)"""

    assert query_rows(dataset, uncommented) == []


def test_restored_dump_has_the_same_results_and_accepts_new_loads(
    reference_dataset, town, tmp_path
):
    source = reference_dataset.database
    copy = Database(make_conninfo(source.conninfo, dbname=source.schema), source.schema)
    with psycopg.connect(source.conninfo, autocommit=True) as connection:
        connection.execute(f"create database {source.schema}")
    with psycopg.connect(copy.conninfo) as connection:
        connection.execute("create extension postgis")
    restore = [get_program_path("pg_restore"), "--exit-on-error", "--dbname", copy.url]
    subprocess.run(restore, input=dump_dataset(source, "--format=custom"), check=True)
    restored = open_dataset(copy)

    assert hash_results(restored) == hash_results(reference_dataset)
    (tmp_path / "again.csv").write_text("".join(town.gps[0].read_text().splitlines(True)[:99]))
    assert restored.load(*town.gps, tmp_path / "again.csv").files == 1


def test_run_accepts_a_schema_name_with_sql_metacharacters(server, tmp_path):
    dataset = open_dataset(Database(server, 'My "odd"; %s schema'))
    dataset.run(write_gps_file(tmp_path / "a.csv", format_drive("0110")))

    assert query_rows(dataset, "select count(*) from trip") == [(1,)]
