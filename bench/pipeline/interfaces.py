"""Time the commands, the Python API, every public relation, the cookbook and QGIS.

python bench/pipeline/interfaces.py [SCHEMA]

SCHEMA must hold a completed run. The benchmark does not modify its results.
"""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import fetch_rows, measure_command, time_call

import fleettopics

PAGE_SIZE = 10_000
BENCH_DIRECTORY = Path(__file__).parents[1]


def time_commands(schema):
    schema_arguments = ["--schema", schema]
    for arguments in (
        ["--help"],
        ["run", "--help"],
        ["sql", "select 1", *schema_arguments],
        ["status", *schema_arguments],
        *([step, *schema_arguments] for step in ("run", "match", "topics")),  # no input has changed
    ):
        median = statistics.median(measure_command(*arguments).seconds for _ in range(5))
        print(f"{median:7.2f} s  fleettopics {' '.join(arguments)}")
    with tempfile.TemporaryDirectory() as directory:
        for name, file in (("qgis", "a.qgz"), ("report", "a.html"), ("export", "a.gpkg")):
            seconds = measure_command(name, f"{directory}/{file}", *schema_arguments).seconds
            print(f"{seconds:7.2f} s  fleettopics {name}")


def time_python_calls(schema):
    dataset = fleettopics.connect(schema=schema)
    dataset.read("dataset")  # warm-up, to exclude import time
    ((vehicle, start_time),) = fetch_rows("select vehicle, pickup_time from trip limit 1", schema)
    format_day_filter = "where vehicle = %s and {0} between %s and %s + interval '1 day'".format
    calls = {
        "connect": lambda: fleettopics.connect(schema=schema),
        "status": dataset.status,
        "run, with nothing new": dataset.run,
        "read a million fixes": lambda: dataset.read("select * from gps_point limit 1000000"),
    }
    for name, time_column in (
        ("gps_point", "time"),
        ("matched_point", "time"),
        ("route", "segment_start"),
        ("trip_path", "pickup_time"),
    ):
        query = f"select * from {name} {format_day_filter(time_column)}"
        calls[f"read a vehicle's day of {name}"] = partial(
            dataset.read, query, [vehicle, start_time, start_time]
        )
    for name, call in calls.items():
        print(f"{time_call(call):7.2f} s  Python: {name}")


def time_relations(schema):
    dataset = fleettopics.connect(schema=schema)
    names_query = (
        "select table_name from information_schema.tables where table_schema = current_schema()"
    )
    times = {}
    for (name,) in fetch_rows(names_query, schema):
        page_query = f"select * from {name} limit {PAGE_SIZE}"
        times[name] = (
            time_call(lambda page_query=page_query: fetch_rows(page_query, schema)),
            time_call(lambda page_query=page_query: dataset.read(page_query)),
        )
    print(f"\nThe first {PAGE_SIZE:,} rows of {len(times)} relations\n    SQL   Python")
    for name, (sql_seconds, python_seconds) in sorted(times.items(), key=lambda item: -item[1][0]):
        print(f"{sql_seconds:7.2f}  {python_seconds:7.2f}  {name}")


def main(schema):
    for benchmark in (time_commands, time_python_calls, time_relations):
        benchmark(schema)
        sys.stdout.flush()
    subprocess.run([sys.executable, BENCH_DIRECTORY / "cookbook.py", schema], check=True)
    subprocess.run(
        [sys.executable, BENCH_DIRECTORY / "maps/qgis_speed.py", "--schema", schema], check=True
    )


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "fleet")
