"""Compare each step's time in a dataset's first run with a lower bound for its work.

python bench/pipeline/floors.py [SCHEMA]

A lower bound is timed on one core for the day with the most fixes, and scaled to all fixes and
all cores.
"""

import os
import sys

from harness import fetch_rows, time_call

import fleettopics
from fleettopics.sql import bulk
from fleettopics.steps.match.network import get_matcher, get_matcher_key
from fleettopics.steps.warm_up import warm_up_matcher

FIXES_QUERY = """select vehicle_id as trace, time, lon, lat, speed_kmh, heading, occupied from fix
    where time >= (select date '{day}'::timestamp at time zone timezone from dataset_state)
        and time < (select (date '{day}' + 1)::timestamp at time zone timezone from dataset_state)
"""
OCCUPANCY_CHANGES_QUERY = """select count(*) from (
    select occupied != lag(occupied) over (partition by trace order by time) as changed from floor
) as fixes where changed"""


def measure_lower_bounds(context, day):
    connection, fixes = context.connection, FIXES_QUERY.format(day=day)
    connection.execute(f"create temp table floor as {fixes} limit 0")
    connection.execute("set max_parallel_maintenance_workers = 0")
    with connection.cursor().copy(f"copy ({fixes}) to stdout") as copy:
        text = b"".join(copy)

    def copy_and_index():
        with connection.cursor().copy("copy floor from stdin") as copy:
            copy.write(text)
        connection.execute("create unique index on floor (trace, time)")

    frame = bulk.query_frame(connection, fixes).sort("trace", "time")
    matcher = get_matcher(get_matcher_key(context))
    warm_up_matcher(matcher)
    actions = {
        "load": ("a bare COPY as text, and the unique index", copy_and_index),
        "spatial index": (
            "CREATE INDEX",
            lambda: connection.execute("create index on floor using gist (st_point(lon, lat))"),
        ),
        "match": ("the match call, in memory", lambda: matcher.match_traces(frame)),
        "trips": ("one window over the fixes", lambda: connection.execute(OCCUPANCY_CHANGES_QUERY)),
    }
    return {
        step: (description, time_call(action)) for step, (description, action) in actions.items()
    }


def main(schema):
    largest_day_query = (
        "select day, sum(records) over ()::float / records from daily_summary order by 2"
    )
    day, scale = fetch_rows(largest_day_query, schema)[0]
    first_run_query = (
        "select step_seconds from run_log where step_seconds ? 'match' order by run_id"
    )
    step_seconds = fetch_rows(first_run_query, schema)[0][0]
    with fleettopics.connect(schema=schema).open_writer("bench") as context:
        for step, (description, seconds) in measure_lower_bounds(context, day).items():
            lower_bound = seconds * scale / os.cpu_count()
            print(f"{step}: {step_seconds[step]:.1f} s; floor {lower_bound:.1f} s ({description})")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "fleet")
