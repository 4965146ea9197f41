"""The optimized baseline: Polars, COPY, SQL window functions, FMM on two cores, and tomotopy.

FMM_PYTHON=PYTHON_WITH_FASTMM python best.py GPS_DIRECTORY ROADS TIMES.json
"""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import common
import numpy as np
import polars as pl
import psycopg
import tomotopy
from common import time_step

from fleettopics.sql.bulk import write_frame

CORE_COUNT = 2
CONNINFO = common.build_conninfo("best")


def execute_sql(statements):
    with psycopg.connect(CONNINFO) as connection:
        connection.execute(statements)


def copy_frame(table, frame):
    with psycopg.connect(CONNINFO) as connection:
        write_frame(connection, table, frame)


def load_file(path):
    types = [pl.String, pl.String, pl.Float64, pl.Float64, pl.Float32, pl.Float32, pl.Int8]
    schema = dict(zip(common.COLUMNS, types, strict=True))
    fixes = pl.read_csv(path, separator="\t", has_header=False, skip_rows=1, schema=schema)
    local_time = pl.col("time").str.to_datetime(
        common.DATE_FORMAT, time_unit="us", time_zone=common.TIMEZONE
    )
    fixes = fixes.with_columns(local_time.dt.convert_time_zone("UTC"), pl.col("occupied") == 1)
    fixes = fixes.sort("vehicle", "time")
    copy_frame("fix", fixes)
    return fixes.select("vehicle", "time", "lon", "lat")


def start_fmm(links, cache_directory):
    """Start fmm_server.py, wait until it has indexed `links`, and return (process, pipe)."""
    connection, remote = multiprocessing.Pipe()
    script = Path(__file__).with_name("fmm_server.py")
    arguments = map(str, [script, remote.fileno(), CORE_COUNT, cache_directory])
    with remote:
        process = subprocess.Popen(
            [os.environ["FMM_PYTHON"], "-O", *arguments], pass_fds=[remote.fileno()]
        )
    connection.send(links.select("lon", "lat", "from_node", "to_node", "kmh", "oneway").to_dicts())
    connection.recv()
    return process, connection


def fit_topics(period):
    with psycopg.connect(CONNINFO) as connection:
        documents_query = (
            "select array_agg(link_id::text) from word where period = %s group by vehicle"
        )
        model = tomotopy.LDAModel(k=10, alpha=0.01, eta=0.01, seed=0)
        model.optim_interval = 0
        for (words,) in connection.execute(documents_query, [period]):
            model.add_doc(words)
    model.train(2000, workers=1)
    for topic in range(10):
        columns = {
            "link_id": list(map(int, model.used_vocabs)),
            "p": model.get_topic_word_dist(topic),
        }
        copy_frame(
            "topic_link", pl.DataFrame(columns).with_columns(period=pl.lit(period), topic=topic)
        )


if __name__ == "__main__":
    gps, roads, times_path = map(Path, sys.argv[1:])
    threads = ThreadPoolExecutor(CORE_COUNT)
    with time_step("preparing FMM"):
        links = common.read_links(roads)
        fmm_process, fmm = start_fmm(links, times_path.with_name("fmm"))
    with time_step("load"):
        execute_sql("""create schema best;
            create table fix (time timestamptz, lon float8, lat float8, speed real, heading real,
                occupied boolean, vehicle text);
            create table matched (time timestamptz, link_id bigint, lon float8, lat float8,
                vehicle text);
            create table topic_link (period text, topic int, link_id bigint, p real)""")
        days = list(threads.map(load_file, sorted(gps.iterdir())))
    with time_step("match"):
        for fixes in days:
            traces = [
                trace.select("lon", "lat").to_numpy() for trace in fixes.partition_by("vehicle")
            ]
            fmm.send(traces)
            edges, positions = map(np.concatenate, zip(*fmm.recv(), strict=True))
            link_id = links["link_id"].gather(pl.Series(edges // 2).replace(-1, None))
            matched = fixes.with_columns(link_id, lon=positions[:, 0], lat=positions[:, 1])
            copy_future = threads.submit(copy_frame, "matched", matched)
        copy_future.result()
    with time_step("indexes"):
        indexes = [
            "fix using gist (st_point(lon, lat, 4326))",
            "fix (vehicle, time)",
            "matched (vehicle, time)",
        ]
        list(threads.map(execute_sql, [f"create index on {index}" for index in indexes]))
        execute_sql("analyze fix, matched")
    with time_step("trips"):
        execute_sql(common.ANALYSIS_SQL)
    with time_step("topics"):
        list(threads.map(fit_topics, ["morning", "evening"]))
    fmm.send(None)
    fmm_process.wait()
    common.save_times(times_path)
