"""Helpers for tests that use only `fleettopics.connect`, SQL and PostgreSQL's own programs."""

import re
import subprocess
from datetime import timedelta

import grid_town
from relation_diff import diff_datasets

from fleettopics.sql.embedded.programs import get_program_path

GPS_ROLLOVER_S = 1024 * 7 * 86_400
DAY_S = 86_400
TOPICS = {
    "analyses": {"taxi": {"topics": 2}, "origin": {"enabled": False}, "hour": {"enabled": False}},
    "restarts": 2,
    "iterations": 30,
}


def fetch_rows(dataset, statement):
    with dataset.open_reader() as connection:
        return connection.execute(statement).fetchall()


def fetch_column(dataset, statement):
    return [value for (value,) in fetch_rows(dataset, statement)]


def fetch_scalar(dataset, statement):
    (value,) = fetch_column(dataset, statement)
    return value


def execute_sql(dataset, statement):
    with dataset.open_reader() as connection:
        connection.execute(statement)


def count_rejections(dataset):
    return dict(fetch_rows(dataset, "select reason, count(*) from rejected_row group by 1"))


def list_fix_partitions(dataset):
    """Return the names of the `fix` partitions in the query plan of `gps_point`."""
    plan = "\n".join(fetch_column(dataset, "explain select time from gps_point"))
    return sorted(set(re.findall(r"\bfix_\d{8}\b", plan)))


def diff_with_reference(dataset, reference):
    with dataset.open_reader() as connection:
        return diff_datasets(connection, dataset.database.schema, reference.database.schema)


def get_day(day_index):
    return grid_town.FIRST_DAY + timedelta(day_index)


def select_days(fixes, first_index, end_index):
    start, end = grid_town.get_midnight(first_index), grid_town.get_midnight(end_index)
    return [fix for fix in fixes if start <= fix.time < end]


def write_fixes(path, fixes, signal="occupied"):
    path.write_text(grid_town.format_header(signal) + "".join(fix.format(signal) for fix in fixes))
    return path


def build_dump_command(dataset, *options):
    schema = dataset.database.schema
    schemas = [f"--schema={schema}", f"--schema={schema}_private"]
    return [get_program_path("pg_dump"), *schemas, *options, dataset.database.url]


def run_psql(dataset, script):
    arguments = [
        get_program_path("psql"),
        "-X",
        "--quiet",
        "--set=ON_ERROR_STOP=1",
        dataset.database.url,
    ]
    subprocess.run(arguments, input=script, text=True, check=True, stdout=subprocess.DEVNULL)
