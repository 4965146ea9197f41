"""Time the reading of a large network: python bench/roads.py [BLOCKS_PER_SIDE]."""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import osmium
from osmium.osm.mutable import Node, Way

from fleettopics.mapmatch.roads import read_roads

STEP_DEGREES = 0.001
POINTS_PER_BLOCK = 4
BLOCKS_PER_WAY = 3
TAGS = {"highway": "residential", "name": "Long Street", "maxspeed": "30", "surface": "asphalt"}


def write_grid(path: Path, blocks_per_side: int) -> None:
    point_count = blocks_per_side * POINTS_PER_BLOCK + 1
    lines = range(0, point_count, POINTS_PER_BLOCK)
    with osmium.SimpleWriter(path) as writer:
        for row in range(point_count):
            for column in range(point_count) if row in lines else lines:
                location = [n * STEP_DEGREES / POINTS_PER_BLOCK for n in (column, row)]
                writer.add_node(Node(id=1 + row * point_count + column, location=tuple(location)))
        length = BLOCKS_PER_WAY * POINTS_PER_BLOCK
        ways = (
            [
                1 + line * across + n * along
                for n in range(start, min(start + length + 1, point_count))
            ]
            for across, along in ((point_count, 1), (1, point_count))
            for line in lines
            for start in range(0, point_count - 1, length)
        )
        for way_id, nodes in enumerate(ways, 1):
            writer.add_way(Way(id=way_id, nodes=nodes, tags=TAGS))


def main() -> None:
    blocks_per_side = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "grid.osm.pbf"
        # Write in a subprocess, so that the peak memory measures only the read.
        writer_process = multiprocessing.get_context("spawn").Process(
            target=write_grid, args=(path, blocks_per_side)
        )
        writer_process.start()
        writer_process.join()
        start = time.process_time()
        link_count = len(read_roads(path).links)
        seconds = time.process_time() - start
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{link_count:,} links in {seconds:.1f} CPU seconds and {peak_mb:,.0f} MB")


if __name__ == "__main__":
    main()
