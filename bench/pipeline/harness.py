"""Run the CLI against a temporary database, and measure its wall time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import fleettopics

COMMAND = str(Path(sys.executable).with_name("fleettopics"))
DATA = Path(__file__).parents[3] / "shared" / "data"


@dataclass
class Measurement:
    seconds: float
    peak_mb: float

    def __str__(self):
        return f"{self.seconds:.1f} s, Python's peak {self.peak_mb:,.0f} MB"


@contextmanager
def create_temporary_home():
    """Start an empty database, yield a temporary directory, and delete both on exit."""
    with tempfile.TemporaryDirectory(prefix="fleettopics-bench-") as directory:
        os.environ.pop("FLEETTOPICS_DATABASE", None)
        os.environ.update(FLEETTOPICS_HOME=f"{directory}/home", PGPASSFILE=f"{directory}/pgpass")
        measure_command("db", "start")
        try:
            yield Path(directory)
        finally:
            measure_command("db", "stop")


def measure_command(*arguments, program=COMMAND):
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        # Use time(1): a forked child's peak RSS would start at this process's RSS.
        command_line = ["/usr/bin/time", "--format=%M", program, *map(str, arguments)]
        exit_code = subprocess.run(
            command_line, stdout=subprocess.DEVNULL, stderr=output
        ).returncode
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if exit_code:
        sys.exit(text)
    return Measurement(seconds, int(text.split()[-1]) / 1024)


def time_call(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def fetch_rows(query, schema="fleet"):
    with fleettopics.connect(schema=schema).open_reader() as connection:
        return connection.execute(query).fetchall()


def fetch_step_seconds(schema="fleet"):
    query = "select step_seconds::text from run_log order by run_id desc limit 1"
    return json.loads(fetch_rows(query, schema)[0][0])


def fetch_bytes_per_fix(schema="fleet"):
    query = """select parent.relname, sum(pg_total_relation_size(inhrelid))::float
        / (select sum(records)::float from daily_summary)
        from pg_inherits join pg_class as parent on parent.oid = inhparent
        where inhparent = any('{fix, matched_fix, route_segment}'::regclass[]) group by 1"""
    table_sizes = dict(fetch_rows(query, schema))
    return {
        name: round(size, 1)
        for name, size in (table_sizes | {"all": sum(table_sizes.values())}).items()
    }
