"""The directed road graph, with one arc per link and direction, and routes between arcs."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from .plane import Plane

_TYPICAL_KMH = {"motorway": 75, "trunk": 55, "primary": 42, "secondary": 35, "tertiary": 30}
_SIDE_STREET_KMH = 22
_SECONDS_PER_RIGHT_ANGLE = 6
_U_TURN_S = 45
# Standard deviation of the log-normal noise on arc costs, so that not all routes are optimal.
_COST_NOISE_SIGMA = 0.2


class Arcs:
    """The largest strongly connected component of the directed road graph."""

    def __init__(self, links: pl.DataFrame, banned_turns: pl.DataFrame | None = None) -> None:
        links = links.filter(pl.col("access").is_null() | (pl.col("access") == "psv"))
        lon, lat = (
            links["lon"].explode(empty_as_null=False).to_numpy(),
            links["lat"].explode(empty_as_null=False).to_numpy(),
        )
        self.plane = Plane(float(np.median(lon)), float(np.median(lat)))
        # Concatenate all links' points, so that one cumulative distance identifies any position.
        self._points = self.plane.project_to_metres(lon, lat)
        self._cumulative_m = np.append(0, np.abs(np.diff(self._points)).cumsum())
        point_counts = links["lon"].list.len().to_numpy().astype(np.int64)
        last = point_counts.cumsum() - 1
        first = last - point_counts + 1
        forward_arcs = links.select(
            "link_id",
            "highway",
            "from_node",
            "to_node",
            forward=True,
            start=self._cumulative_m[first],
            end=self._cumulative_m[last],
            angle_in=np.angle(self._points[first + 1] - self._points[first]),
            angle_out=np.angle(self._points[last] - self._points[last - 1]),
        )
        backward_arcs = forward_arcs.filter(~links["oneway"]).with_columns(
            from_node="to_node",
            to_node="from_node",
            forward=False,
            start="end",
            end="start",
            angle_in=pl.col("angle_out") + np.pi,
            angle_out=pl.col("angle_in") + np.pi,
        )
        arcs = pl.concat([forward_arcs, backward_arcs])
        _, components = connected_components(
            _compute_turn_seconds(arcs, banned_turns), connection="strong"
        )
        self.table = arcs.filter(components == np.bincount(components).argmax())
        self.turn_seconds = _compute_turn_seconds(self.table, banned_turns)
        self._start, self._end = self.table["start"].to_numpy(), self.table["end"].to_numpy()
        self.length_m = np.abs(self._end - self._start)
        road_class = self.table["highway"].fill_null("").str.strip_suffix("_link")
        speed_kmh = road_class.replace_strict(_TYPICAL_KMH, default=_SIDE_STREET_KMH).to_numpy()
        self.seconds = self.length_m / speed_kmh * 3.6 + 0.01

    def interpolate_positions(
        self, arc: np.ndarray, fraction: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the position and the compass heading at `fraction` of each arc's length."""
        start, end = self._start[arc], self._end[arc]
        distance_m = start + (end - start) * np.clip(fraction, 1e-6, 1 - 1e-6)
        next_point = np.searchsorted(self._cumulative_m, distance_m).clip(
            1, len(self._cumulative_m) - 1
        )
        angle = np.angle(self._points[next_point] - self._points[next_point - 1])
        position = self._points[next_point] - (
            self._cumulative_m[next_point] - distance_m
        ) * np.exp(1j * angle)
        return position, (90 - np.degrees(angle) + 180 * (end < start)) % 360


class Routes:
    """Next-hop tables from every arc to a few thousand stops, with one byte per arc and stop."""

    def __init__(self, arcs: Arcs, stops: np.ndarray, rng: np.random.Generator) -> None:
        self.stops = stops
        self._turns = arcs.turn_seconds
        self._exit_indexes = np.zeros((len(stops), len(arcs.seconds)), dtype=np.uint8)
        self.seconds = np.zeros((len(stops), len(stops)), dtype=np.float32)  # [from, to]
        reversed_graph = self._turns.T.tocsr()
        source = np.repeat(np.arange(len(arcs.seconds)), np.diff(self._turns.indptr))
        exit_indexes = np.arange(len(source)) - self._turns.indptr[source]
        for group in np.array_split(rng.permutation(len(stops)), len(stops) // 32 + 1):
            costs = reversed_graph.copy()
            costs.data += (arcs.seconds * rng.lognormal(0, _COST_NOISE_SIGMA, len(arcs.seconds)))[
                costs.indices
            ]
            seconds, predecessors = dijkstra(costs, indices=stops[group], return_predecessors=True)
            self.seconds[:, group] = seconds[:, stops].T
            for stop, next_arc in zip(group, predecessors, strict=True):
                used_turns = np.flatnonzero(next_arc[source] == self._turns.indices)
                self._exit_indexes[stop, source[used_turns]] = exit_indexes[used_turns]

    def trace_routes(self, origins: np.ndarray, goals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (route index, arc) for every arc from each origin stop to its goal, inclusive."""
        route_indexes, arc = np.arange(len(origins)), self.stops[origins]
        steps = []
        while len(route_indexes):
            steps.append((route_indexes, arc))
            is_unfinished = arc != self.stops[goals[route_indexes]]
            route_indexes, arc = route_indexes[is_unfinished], arc[is_unfinished]
            arc = self._turns.indices[
                self._turns.indptr[arc] + self._exit_indexes[goals[route_indexes], arc]
            ]
        route_indexes, arc = (np.concatenate(column) for column in zip(*steps, strict=True))
        order = np.argsort(route_indexes, kind="stable")
        return route_indexes[order], arc[order]


def _compute_turn_seconds(arcs: pl.DataFrame, banned_turns: pl.DataFrame | None) -> csr_array:
    """Return the sparse matrix [arc, next arc] of turn times in seconds."""
    arcs = arcs.with_row_index("arc")
    turns = arcs.join(arcs, left_on="to_node", right_on="from_node", suffix="_next")
    if banned_turns is not None:
        turns = turns.join(
            banned_turns,
            left_on=["link_id", "to_node", "link_id_next"],
            right_on=["from_link", "via_node", "to_link"],
            how="anti",
        )
    right_angles = (pl.col("angle_in_next") - pl.col("angle_out")).cos().arccos() / (np.pi / 2)
    seconds = 1 + pl.when(right_angles > 1.8).then(_U_TURN_S).otherwise(
        right_angles * _SECONDS_PER_RIGHT_ANGLE
    )
    turns = turns.select("arc", "arc_next", seconds=seconds).sort("arc", "arc_next")
    pairs = (
        turns["arc"].to_numpy().astype(np.int32),
        turns["arc_next"].to_numpy().astype(np.int32),
    )
    return csr_array((turns["seconds"].to_numpy(), pairs), shape=(len(arcs), len(arcs)))
