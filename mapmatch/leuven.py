"""An independent matcher on LeuvenMapMatching, with the same output and much lower speed."""

import logging
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from leuvenmapmatching.map.inmem import InMemMap
from leuvenmapmatching.matcher.distance import DistanceMatcher

from .hmm.observations import MAX_GAP_S, MAX_SPEED_MS, read_observations
from .hmm.viterbi import WAYPOINT, DecodedPath
from .network.geometry import build_geometry, sort_links_spatially
from .network.turn_graph import build_turn_graph
from .postprocess.positioning import locate_fixes
from .postprocess.results import Matches, collect_matches
from .postprocess.segments import build_routes
from .roads import Roads

SEARCH_RADIUS_M = 60
NOISE_M = 15
SETTINGS = {
    "max_dist_init": SEARCH_RADIUS_M,
    "max_dist": 300,  # also limits non-emitting states' distance from the line between fixes
    "obs_noise": NOISE_M,
    "obs_noise_ne": 75,
    "dist_noise": 50,
    "max_lattice_width": 10,
    "non_emitting_states": True,
}

logging.getLogger("be.kuleuven.cs.dtai.mapmatching").setLevel(logging.ERROR)


class LeuvenMatcher:
    """Matches traces like `Matcher`, but uses only positions and gives no confidence.

    Args:
        roads: The network, as `read_roads` returns it.
    """

    def __init__(self, roads: Roads) -> None:
        links = sort_links_spatially(roads.links)
        self._projection, self._geometry = build_geometry(links, roads.banned_turns)
        self._turn_graph = build_turn_graph(links, roads.banned_turns, self._geometry)
        self._index_lock = threading.Lock()  # Rtree is not thread-safe
        # By pair of nodes: the edge's arc, and its start and end offsets on that arc.
        self._edges: dict[tuple[int, int], tuple[int, float, float]] = {}
        graph: dict[int, tuple[tuple[float, float], list[int]]] = {}
        junctions: dict[int, int] = {}
        for link_index, ends in enumerate(links.select("from_node", "to_node").iter_rows()):
            link = self._geometry.links[link_index]
            first, last = int(link["first_vertex"]), int(link["last_vertex"])
            tail, head = junctions.setdefault(ends[0], first), junctions.setdefault(ends[1], last)
            nodes = [tail, *range(first + 1, last), head]
            x, y, offsets = zip(*self._geometry.vertices[first : last + 1].tolist(), strict=True)
            for node, point in zip(nodes, zip(y, x, strict=True), strict=True):
                graph.setdefault(node, (point, []))
            for direction in range(1 if link["oneway"] else 2):
                for n in range(len(nodes) - 1):
                    edge = nodes[n], nodes[n + 1]
                    if edge not in self._edges:
                        self._edges[edge] = 2 * link_index + direction, offsets[n], offsets[n + 1]
                        graph[edge[0]][1].append(edge[1])
                nodes = nodes[::-1]
                offsets = tuple(offsets[-1] - offset for offset in offsets[::-1])
        self._map = InMemMap("", use_latlon=False, use_rtree=True, index_edges=True, graph=graph)

    def match_traces(self, fixes: pl.DataFrame, *, lines: bool = False) -> Matches:
        """Match each trace in `fixes`.

        Args:
            fixes: A Polars frame with `trace`, `time`, `lon` and `lat`, sorted by `trace` and
                `time`.
            lines: Whether to add each segment's geometry as WKB, in the column `line`.

        Returns:
            `Matches`, in which `confidence` is null.
        """
        records, traces = read_observations(fixes, self._projection)
        traces["noise"] = NOISE_M
        points = list(zip(records["y"].tolist(), records["x"].tolist(), strict=True))
        waypoints = np.zeros(len(records), WAYPOINT)
        waypoints["fix_index"], waypoints["arc"] = np.arange(len(records)), -1
        arcs: list[int] = []
        with self._index_lock:
            off_road = np.array([not self._is_near_road(point) for point in points], np.bool_)
            for run in _split_into_runs(records, traces, off_road):
                while len(run):
                    matcher = DistanceMatcher(self._map, **SETTINGS)
                    states, last = matcher.match([points[i] for i in run])
                    if states:
                        self._append_path(matcher.lattice_best, run, waypoints, arcs)
                    run = run[last + 1 if states else 1 :]
        path = DecodedPath(waypoints, np.array(arcs, np.int32))
        routes = build_routes(self._geometry.links, records, traces, path, off_road)
        routes = locate_fixes(self._geometry, records, traces, routes)
        confidence = np.full(len(records), np.nan, np.float32)
        return collect_matches(
            self._projection, self._geometry, fixes, records, routes, confidence, off_road, lines
        )

    def _is_near_road(self, point: tuple[float, float]) -> bool:
        return bool(
            np.isfinite(point).all() and self._map.edges_closeto(point, max_dist=SEARCH_RADIUS_M)
        )

    def _append_path(
        self, states: list[Any], run: np.ndarray, waypoints: np.ndarray, arcs: list[int]
    ) -> None:
        """Convert Leuven's `states` to waypoints and arcs.

        Leuven ignores turn restrictions, so start a new segment wherever it takes a banned turn.
        """
        start, turns = self._turn_graph
        arc, starts_segment, last_waypoint = -1, True, None
        for state in states:
            next_arc, start_offset, end_offset = self._edges[state.edge_m.l1, state.edge_m.l2]
            if next_arc == arc ^ 1 and last_waypoint is not None:
                last_waypoint["has_u_turn"], last_waypoint = True, None
            elif arc >= 0 and next_arc != arc:
                starts_segment |= next_arc not in turns["arc"][start[arc] : start[arc + 1]]
                arcs.append(next_arc)
                last_waypoint = None
            arc = next_arc
            if state.is_emitting():
                last_waypoint = waypoints[run[state.obs]]
                last_waypoint["arc"] = arc
                last_waypoint["arcs_end"] = len(arcs)
                last_waypoint["starts_segment"] = starts_segment
                last_waypoint["offset"] = start_offset + state.edge_m.ti * (
                    end_offset - start_offset
                )
                starts_segment = False


def _split_into_runs(
    fixes: np.ndarray, traces: np.ndarray, off_road: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the indices of on-road fixes, split at gaps and at speeds above `MAX_SPEED_MS`."""
    for trace in traces:
        indices = trace["first"] + np.flatnonzero(~off_road[trace["first"] : trace["end"]])
        seconds, dx, dy = (np.diff(fixes[name][indices]) for name in ("time", "x", "y"))
        is_break = (seconds > MAX_GAP_S) | (
            np.hypot(dx, dy) > MAX_SPEED_MS * seconds + SEARCH_RADIUS_M
        )
        yield from np.split(indices, np.flatnonzero(is_break) + 1)
