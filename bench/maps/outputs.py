"""Measure the duration of the maps step, the report, the export and `Dataset.read`.

python bench/maps/outputs.py [--database URL] [--schema fleet] [--rows 1000000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import geopandas as gpd

import fleettopics
from fleettopics.steps.registry import PIPELINE


def measure_duration(label: str, function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    seconds = time.perf_counter() - start
    size = f", {result.stat().st_size / 1e6:.1f} MB" if isinstance(result, Path) else ""
    print(f"{label}: {seconds:.2f} s{size}")
    return seconds, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database")
    parser.add_argument("--schema")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    dataset = fleettopics.connect(options.database, options.schema)

    steps = PIPELINE.list_group("maps")
    with dataset.open_writer("bench") as context:
        context.connection.execute("delete from step_state where step = any(%s)", [list(steps)])
        measure_duration("maps step", lambda: PIPELINE.refresh(context, steps))
        measure_duration("maps step, when current", lambda: PIPELINE.refresh(context, steps))
    with tempfile.TemporaryDirectory() as directory:
        measure_duration("report", lambda: dataset.report(Path(directory) / "report.html"))
        measure_duration("export", lambda: dataset.export(Path(directory) / "results.gpkg"))

    fixes = f"select * from gps_point limit {options.rows}"
    dataset.read(f"select count(geom) from ({fixes}) as fixes")  # warm the cache for both readers
    read_seconds, read = measure_duration("Dataset.read", lambda: dataset.read(fixes))
    baseline_seconds, expected = measure_duration(
        "geopandas.read_postgis", lambda: gpd.read_postgis(fixes, dataset.engine)
    )
    assert read.shape == expected.shape and read.crs == expected.crs
    print(f"{len(read):,} fixes, {baseline_seconds / read_seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
