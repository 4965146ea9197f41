"""Load the roads and fixes that the matchers are compared on."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import shapely
from scipy.spatial import KDTree

from fleettopics.mapmatch.network.geometry import compute_block_ids
from fleettopics.mapmatch.roads import Roads, build_roads_from_lines, read_roads
from fleettopics.simulate.fleet import Fleet
from fleettopics.simulate.plan import FleetPlan

SENSORS = ("speed_kmh", "heading", "occupied")
CORRIDOR_DEGREES = 0.015


@dataclass(frozen=True)
class Case:
    """`fixes` may hold `true_link` (WKT) and `stop`; `true_route` is [edge, endpoint, lon/lat]."""

    roads: Roads
    fixes: pl.DataFrame
    true_route: np.ndarray | None = None


def _convert_to_utc(seconds: pl.Expr) -> pl.Expr:
    return (seconds * 1_000_000).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))


@cache
def _read_cached_roads(path: Path) -> Roads:
    return read_roads(path)


def load_truth_case(data: Path, name: str) -> Case:
    """Load the simulated truth set `name`: sf-40s or porto-15s."""
    fixes = pl.read_csv(data / f"truth/{name}.csv.gz").with_columns(
        *pl.read_parquet(data / f"truth/{name}-truth.parquet", columns=["stop", "true_link"]),
        trace=pl.col("vehicle").rle_id(),
        time=_convert_to_utc(pl.col("time")),
        occupied=pl.col("occupied") == 1,
    )
    return Case(_read_cached_roads(data / name.split("-")[0] / "roads.osm.pbf"), fixes)


def load_san_francisco_case(data: Path, taxis: int) -> Case:
    names = ["lat", "lon", "occupied", "time"]
    fixes = pl.concat(
        pl.read_csv(path, separator=" ", has_header=False, new_columns=names)
        .unique("time", keep="first")
        .sort("time")
        .with_columns(vehicle=index)
        for index, path in enumerate(sorted(data.glob("sf/cabs/*"))[:taxis])
    ).with_columns(time=_convert_to_utc(pl.col("time")), occupied=pl.col("occupied") == 1)
    return Case(_read_cached_roads(data / "sf/roads.osm.pbf"), _assign_vehicle_day_traces(fixes))


def simulate_case(roads_file: Path, plan: FleetPlan) -> Case:
    roads = _read_cached_roads(roads_file)
    # As in the truth/ data, a true link is a whole block: driveways do not split it.
    block = compute_block_ids(roads.links)
    order = np.argsort(block, kind="stable")
    block_lines = shapely.multilinestrings(build_link_lines(roads)[order], indices=block[order])
    lines = pl.Series("true_link", shapely.to_wkt(block_lines, rounding_precision=7)[block])
    fixes = (
        Fleet(roads.links, plan, banned_turns=roads.banned_turns)
        .generate_fixes()
        .join(roads.links.select("link_id", lines), on="link_id")
        .sort("vehicle", "time")
        .with_columns(
            pl.col("time").dt.convert_time_zone("UTC"),
            stop=(pl.col("occupied") != pl.col("occupied").shift().over("vehicle")).fill_null(
                False
            ),
        )
    )
    return Case(roads, _assign_vehicle_day_traces(fixes))


def _assign_vehicle_day_traces(fixes: pl.DataFrame) -> pl.DataFrame:
    return fixes.with_columns(trace=pl.struct("vehicle", pl.col("time").dt.date()).rle_id())


def load_kubicka_case(track: Path, intervals: list[int]) -> Case:
    """Load one real track, with a downsampled trace for each of `intervals`."""

    def read_table(kind: str, dtype: type) -> np.ndarray:
        return np.loadtxt(track.with_name(track.name.replace("track", kind)), dtype)

    nodes, arcs, points = (
        read_table("nodes", float),
        read_table("arcs", int),
        read_table("track", float),
    )
    true_route = nodes[arcs[read_table("route", int)]]
    # Clip the map to the track's corridor: FMM takes many minutes to prepare the largest maps.
    arcs = arcs[KDTree(points[:, :2]).query(nodes[arcs].mean(axis=1))[0] < CORRIDOR_DEGREES]
    arc_set = set(map(tuple, arcs.tolist()))
    two_way = np.array([(end, start) in arc_set for start, end in arcs.tolist()])
    lines, oneway = [], []
    for mask, directed in (two_way & (arcs[:, 0] < arcs[:, 1]), False), (~two_way, True):
        edges = shapely.multilinestrings(nodes[np.unique(arcs[mask], axis=0)])
        merged = shapely.get_parts(shapely.line_merge(edges, directed=directed))
        lines += [line.coords for line in merged]
        oneway += [directed] * len(merged)

    fixes = pl.DataFrame(points, ["lon", "lat", "time"]).unique("time", maintain_order=True)
    elapsed = pl.col("time") - pl.col("time").first()
    fixes = pl.concat(
        fixes.filter(
            (elapsed // interval).is_first_distinct() | (elapsed == elapsed.last())
        ).with_columns(trace=interval, time=_convert_to_utc(pl.col("time")))
        for interval in intervals
    )
    return Case(build_roads_from_lines(lines, oneway=oneway), fixes, true_route)


def build_link_lines(roads: Roads) -> np.ndarray:
    points = roads.links.select("lon", "lat").with_row_index().explode("lon", "lat")
    return shapely.linestrings(points.select("lon", "lat").to_numpy(), indices=points["index"])
