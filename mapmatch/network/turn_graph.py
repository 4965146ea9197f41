"""The edge-based routing graph: its vertices are arcs, and its edges are legal turns."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fleettopics.common.errors import InputError

from .geometry import NetworkGeometry, find_line_segments

TICKS_PER_SECOND = 32
RIGHT_ANGLE_PENALTY_S = 5.0
U_TURN_PENALTY_S = 30.0
DEAD_END_PENALTY_S = 10.0
RESTRICTED_ENTRY_PENALTY_S = 60.0
# A fully traversed link's time and length are capped, so that a route's packed cost fits 32 bits.
MAX_LINK_TIME_S = 130.0
MAX_LINK_LENGTH_M = 8000.0
MAX_TURNS_PER_ARC = 255

TURN = np.dtype([("arc", "u4"), ("ticks", "i4"), ("metres", "f4")], align=True)


class TurnGraph(NamedTuple):
    """CSR adjacency: row `arc` has the arc's outgoing turns, row `arc_count + arc` its incoming.

    A turn's cost is its penalty plus the traversal time of the arc that it enters.
    """

    start: np.ndarray
    turns: np.ndarray


def build_turn_graph(
    links: pl.DataFrame, banned_turns: pl.DataFrame, geometry: NetworkGeometry
) -> TurnGraph:
    arcs = _build_arcs(links, geometry)
    incoming = arcs.select("arc", "link", "restricted", node="head", bearing="last_bearing")
    outgoing = arcs.select("arc", "link", "restricted", node="tail", bearing="first_bearing")
    turn_sharpness = ((1 - (pl.col("bearing_to") - pl.col("bearing")).cos()).fill_nan(0)) ** 1.5
    exit_count = pl.len().over("arc")
    is_u_turn = (pl.col("arc") ^ 1 == pl.col("arc_to")) | (turn_sharpness > 2.82)
    turn_penalty = (
        pl.when(is_u_turn)
        .then(pl.when(exit_count == 1).then(DEAD_END_PENALTY_S).otherwise(U_TURN_PENALTY_S))
        .when((~is_u_turn).sum().over("arc") > 1)
        .then(turn_sharpness * RIGHT_ANGLE_PENALTY_S)
        .otherwise(turn_sharpness * RIGHT_ANGLE_PENALTY_S / 2)
    )
    access_penalty = (pl.col("restricted_to") & ~pl.col("restricted")) * RESTRICTED_ENTRY_PENALTY_S
    pairs = (
        incoming.join(outgoing, on="node", suffix="_to")
        .join(
            banned_turns,
            left_on=["link", "node", "link_to"],
            right_on=["from_link", "via_node", "to_link"],
            how="anti",
        )
        .select("arc", "arc_to", seconds=turn_penalty + access_penalty)
        .sort("arc", "arc_to")
    )
    source, target, seconds = (column.to_numpy() for column in pairs)
    length, pace = (geometry.links[name][target >> 1] for name in ("length", "pace"))
    seconds = seconds + np.minimum(length * pace, MAX_LINK_TIME_S)

    arc_count = 2 * links.height
    rows = np.concatenate([source, target + arc_count])
    turns = np.zeros(len(rows), TURN)
    turns["arc"] = np.concatenate([target, source])
    turns["ticks"] = np.tile(np.maximum(np.rint(seconds * TICKS_PER_SECOND), 1), 2)
    turns["metres"] = np.tile(np.minimum(length, MAX_LINK_LENGTH_M), 2)
    row_sizes = np.bincount(rows, minlength=2 * arc_count)
    if row_sizes.max() > MAX_TURNS_PER_ARC:
        raise InputError(
            f"More than {MAX_TURNS_PER_ARC} links meet at one point: remove the repeated lines "
            "from the roads."
        )
    return TurnGraph(np.append(0, np.cumsum(row_sizes)), turns[np.argsort(rows, kind="stable")])


def extract_subgraph(graph: TurnGraph, first: int, count: int) -> TurnGraph:
    """Return the subgraph of the `count` arcs from index `first`, which are spatial neighbours."""
    row_sizes, kept_turns = [], []
    for row in first, len(graph.start) // 2 + first:
        start = graph.start[row : row + count + 1]
        turns = graph.turns[start[0] : start[-1]]
        is_inside = (turns["arc"] >= first) & (turns["arc"] < first + count)
        row_sizes.append(np.diff(np.append(0, np.cumsum(is_inside))[start - start[0]]))
        kept_turns.append(turns[is_inside])
    turns = np.concatenate(kept_turns, dtype=TURN)
    turns["arc"] -= first
    return TurnGraph(np.append(0, np.cumsum(row_sizes)), turns)


def _build_arcs(links: pl.DataFrame, geometry: NetworkGeometry) -> pl.DataFrame:
    start, link = find_line_segments(geometry)
    x, y = geometry.vertices["x"], geometry.vertices["y"]
    bearing = np.arctan2(x[start + 1] - x[start], y[start + 1] - y[start])
    first, last = np.full((2, links.height), np.nan)
    is_first, is_last = np.diff(link, prepend=-1) > 0, np.diff(link, append=links.height) > 0
    first[link[is_first]], last[link[is_last]] = bearing[is_first], bearing[is_last]
    forward = links.select(
        "oneway",
        arc=pl.int_range(pl.len(), dtype=pl.Int32) * 2,
        link="link_id",
        restricted=geometry.links["restricted"].copy(),
        tail="from_node",
        head="to_node",
        first_bearing=first,
        last_bearing=last,
    )
    backward = forward.filter(~pl.col("oneway")).with_columns(
        arc=pl.col("arc") + 1,
        tail="head",
        head="tail",
        first_bearing=pl.col("last_bearing") + np.pi,
        last_bearing=pl.col("first_bearing") + np.pi,
    )
    return pl.concat([forward, backward])
