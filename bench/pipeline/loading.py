"""Measure the speed and memory of loading a large file, against to_postgis and a plain COPY.

python bench/pipeline/loading.py 1 10 100   (millions of rows)
"""

import subprocess
import sys
import time

import numpy as np
import polars as pl
from harness import create_temporary_home, fetch_rows, fetch_step_seconds, measure_command

import fleettopics
from fleettopics.sql.embedded.programs import get_program_path

VEHICLE_COUNT = 2_000
MAX_BASELINE_MILLIONS = 10  # to_postgis holds all rows in memory


def write_fixes(path, millions):
    """Write `millions` million fixes, one per vehicle every 40 s, in time order like an export."""
    rng = np.random.default_rng(0)
    position = rng.normal([114.3, 30.55], 0.05, (VEHICLE_COUNT, 2))
    step_count = 1_000_000 // VEHICLE_COUNT
    with path.open("wb") as file:
        for million in range(millions):
            walk = position + rng.normal(0, 0.001, (step_count, VEHICLE_COUNT, 2)).cumsum(axis=0)
            step_degrees = np.linalg.norm(np.diff(walk, axis=0, prepend=position[None]), axis=2)
            position = walk[-1]
            step, vehicle = np.divmod(np.arange(1_000_000) + million * 1_000_000, VEHICLE_COUNT)
            columns = {
                "vehicle": 10_000 + vehicle,
                "time": 1_401_638_400 + step * 40 + vehicle % 40,
                "lon": walk[..., 0].ravel().round(6),
                "lat": walk[..., 1].ravel().round(6),
                "speed_kmh": (step_degrees.ravel() * 103_000 / 40 * 3.6).round(1),
                "heading": rng.integers(0, 360, 1_000_000),
                "occupied": ((step + vehicle) % 60 < 20).astype(np.int8),
            }
            pl.DataFrame(columns).write_csv(file, include_header=million == 0)


def measure_baselines(path):
    """Return each baseline's rows per second for loading `path` into a table with no index."""
    import geopandas as gpd
    import pandas as pd

    dataset = fleettopics.connect()
    start = time.perf_counter()
    frame = pd.read_csv(path, dtype={"vehicle": str})
    frame["time"] = pd.to_datetime(frame["time"], unit="s", utc=True)
    points = gpd.GeoDataFrame(frame, geometry=gpd.points_from_xy(frame.lon, frame.lat), crs=4326)
    read_end = time.perf_counter()
    points.to_postgis("peer", dataset.engine, schema="public", dtype=_build_unindexed_dtype())
    store_end = time.perf_counter()
    columns = (
        "vehicle text, time bigint, lon float8, lat float8, speed real, heading real, occupied bool"
    )
    psql = [
        get_program_path("psql"),
        "-q",
        dataset.database.url,
        "-c",
        f"create table floor ({columns})",
    ]
    with path.open() as file:
        subprocess.run(
            [*psql, "-c", "copy floor from stdin (format csv, header)"], stdin=file, check=True
        )
    copy_seconds = time.perf_counter() - store_end
    return {
        "read_csv and to_postgis": len(frame) / (store_end - start),
        "to_postgis alone": len(frame) / (store_end - read_end),
        "bare COPY": fetch_rows("select count(*) from public.floor")[0][0] / copy_seconds,
    }


def _build_unindexed_dtype():
    from geoalchemy2 import Geometry

    return {"geometry": Geometry("POINT", 4326, spatial_index=False)}


if __name__ == "__main__":
    for millions in map(int, sys.argv[1:]):
        with create_temporary_home() as directory:
            write_fixes(directory / "fixes.csv", millions)
            measurement, steps = (
                measure_command("load", directory / "fixes.csv"),
                fetch_step_seconds(),
            )
            assert fetch_rows("select sum(records) from daily_summary") == [(millions * 1_000_000,)]
            rate = millions * 1e6 / (steps["load"] + steps["publishing fixes"])
            print(
                f"{millions} million rows: {rate:,.0f} a second; with trips {measurement}; {steps}"
            )
            if millions <= MAX_BASELINE_MILLIONS:
                for name, baseline_rate in measure_baselines(directory / "fixes.csv").items():
                    print(
                        f"  {name}: {baseline_rate:,.0f} a second; "
                        f"ours is {rate / baseline_rate:.1f}x"
                    )
