"""Helpers that open datasets, run the CLI, write GPS files and hash results for comparison."""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import fleettopics
from fleettopics.steps.demo import TINY_PLAN

HEADER = "vehicle,time,lon,lat,occupied\n"
NOON = 1_748_883_600  # on Monday 2 June 2025 in Chicago
CLI_PATH = str(Path(sys.executable).with_name("fleettopics"))

# Five taxis for 20 hours a day, so that trips and routes cross midnight.
OVERNIGHT_PLAN = replace(TINY_PLAN, taxis=5, days=3, hours_per_day=20)
QUICK_TOPICS = {
    "analyses": {"origin": {"enabled": False}, "hour": {"enabled": False}},
    "restarts": 2,
}

RESULTS = {
    "gps_point": "vehicle, time, lon, lat, speed_kmh, heading, occupied, order_id",
    "matched_point": "vehicle, time, link_id, forward, distance_m, confidence, step_m, reason",
    "route": "*",
    "trip": "trip_id, vehicle, pickup_time, dropoff_time, distance_m, round(driven_m), reason, "
    "pickup_link_id, dropoff_link_id, pickup_zone, dropoff_zone",
    "dropoff": "trip_id, link_id, is_word",
    "vehicle_day": "vehicle, day, records, matched, hours, km::numeric(9, 3), trips, valid_trips",
    "link_hour": "*",
    "trip_heat": "*",
    "vacant_spell": "vehicle, start_time, end_time, round(driven_m), in_service, from_link_id",
    "link_document": "analysis, period, document, link_id, n",
    "topic_link": "analysis, period, link_id, frequency",  # omit the arbitrary topic number
}


def open_dataset(database, **settings):
    return fleettopics.connect(database.conninfo, database.schema, **settings)


def query_rows(dataset, text, *values):
    with dataset.open_reader() as connection:
        return connection.execute(text, values or None).fetchall()


def hash_results(dataset, relations=RESULTS):
    """Return {relation: (row count, order-independent digest)}."""
    digest = (
        "select count(*), sum(hashtextextended(rows::text, 0)) from (select {} from {}) as rows"
    )
    with dataset.open_reader() as connection:
        return {
            name: connection.execute(digest.format(RESULTS[name], name)).fetchone()
            for name in relations
        }


def format_drive(states, vehicle="a", start=NOON, step_s=60, step_m=400):
    """Return CSV rows of a northbound vehicle, one fix per occupancy value (0, 1) in `states`."""
    return "".join(
        f"{vehicle},{start + index * step_s},-87.65,{41.8 + index * step_m / 111_100:.6f},{state}\n"
        for index, state in enumerate(states)
    )


def write_gps_file(path, *rows, header=HEADER):
    path.write_text(header + "".join(rows))
    return path


def run_cli(*arguments, **options):
    return subprocess.run(
        [CLI_PATH, *map(str, arguments)], capture_output=True, text=True, **options
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
