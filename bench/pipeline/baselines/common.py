"""Helpers shared by the baselines, which reuse fleettopics' road reader and COPY writer."""

import json
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

import fleettopics
from fleettopics.mapmatch.network.geometry import estimate_free_flow_kmh
from fleettopics.mapmatch.roads import read_roads

ANALYSIS_SQL = Path(__file__).with_name("analysis.sql").read_text()
DATE_FORMAT, TIMEZONE = "%d %B %Y %H:%M:%S", "Asia/Shanghai"
COLUMNS = ["time", "vehicle", "lon", "lat", "speed", "heading", "occupied"]

step_seconds = {}


@contextmanager
def time_step(name):
    start = time.perf_counter()
    yield
    step_seconds[name] = round(step_seconds.get(name, 0) + time.perf_counter() - start, 2)


def save_times(path):
    Path(path).write_text(json.dumps(step_seconds))


def build_conninfo(schema):
    options = f"-c search_path={schema},public -c maintenance_work_mem=1GB -c work_mem=256MB"
    return psycopg.conninfo.make_conninfo(fleettopics.connect().database.conninfo, options=options)


def read_links(path):
    return read_roads(path).links.with_columns(kmh=estimate_free_flow_kmh())
