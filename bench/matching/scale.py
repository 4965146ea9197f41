"""Measure the matcher's speedup on two threads, or its preparation of a large network.

python bench/matching/scale.py threads [DATA] | network [LINKS]
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from run import get_speed_cases

from fleettopics.mapmatch import Matcher
from fleettopics.mapmatch.roads import Roads
from fleettopics.mapmatch.roads.network import split_ways_into_links


def measure_thread_scaling(data: str = "../shared/data") -> None:
    for name, load in get_speed_cases(Path(data)).items():
        case = load()
        matcher = Matcher(case.roads)
        batches = case.fixes.with_columns(batch=pl.col("trace") % 16).partition_by("batch")
        matcher.match_traces(batches[0])
        rates = {1: 0.0, 2: 0.0}
        for count in (1, 2) * 3:
            started = time.perf_counter()
            with ThreadPoolExecutor(count) as pool:
                for _ in pool.map(matcher.match_traces, batches):
                    pass
            rates[count] = max(rates[count], case.fixes.height / (time.perf_counter() - started))
        print(f"{name}: {rates[1]:,.0f} and {rates[2]:,.0f} fixes/s, {rates[2] / rates[1]:.2f}x")


def build_uniform_grid(link_count: int) -> Roads:
    """Return two-way streets 100 m apart, all of one class: the worst case for hub labels."""
    side = int(np.sqrt(link_count / 2)) + 2
    node = np.arange(side * side).reshape(side, side)
    nodes = np.concatenate([node, node.T]).ravel()
    jitter = np.random.default_rng(0).normal(0, 0.05, (2, side * side))
    lon, lat = (np.divmod(node.ravel(), side) + jitter) * 0.0009
    way = np.repeat(np.arange(2 * side), side)
    points = pl.DataFrame({"way": way, "node": nodes, "lon": lon[nodes], "lat": lat[nodes]})
    return Roads(split_ways_into_links(pl.DataFrame({"osm_way_id": np.arange(2 * side)}), points))


def measure_network_preparation(link_count: str = "500000") -> None:
    roads = build_uniform_grid(int(link_count))
    with tempfile.TemporaryDirectory() as directory:
        for state in "prepared", "reused":
            started, cpu = time.perf_counter(), time.process_time()
            Matcher(roads, cache_dir=Path(directory))
            print(
                f"{roads.links.height:,} links {state} in {time.perf_counter() - started:.1f} s "
                f"({time.process_time() - cpu:.1f} CPU-s), "
                f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    {"threads": measure_thread_scaling, "network": measure_network_preparation}[sys.argv[1]](
        *sys.argv[2:]
    )
