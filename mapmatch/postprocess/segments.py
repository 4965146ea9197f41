"""Split a decoded path into segments, each a connected sequence of link traversals."""

from typing import NamedTuple

import numpy as np

from ..hmm.observations import MAX_SPEED_MS, compute_distance
from ..hmm.viterbi import DecodedPath
from ..runtime.jit import inlined_kernel, kernel

MIN_OFF_ROAD_S = 20.0

# Positions are metres along the segment's route.
TRAVERSAL = np.dtype(
    [
        ("origin", "f8"),  # position of the arc's offset 0, even if that is not driven
        ("begin", "f8"),
        ("end", "f8"),
        ("entry_time", "f8"),  # seconds
        ("arc", "i4"),
        ("speed", "f4"),
        ("occupied", "i1"),
    ],
    align=True,
)
SEGMENT = np.dtype(
    [
        ("trace", "i8"),
        ("first_fix", "i8"),
        ("last_fix", "i8"),
        ("first_traversal", "i8"),
        ("end_traversal", "i8"),
    ],
    align=True,
)
LOCATION = np.dtype(
    [
        ("position", "f8"),
        ("traversal_index", "i8"),  # -1 if the fix is unmatched
        ("anchor_index", "i8"),  # -1 if the fix is not an anchor, or is an outlier
    ],
    align=True,
)


class Routes(NamedTuple):
    segments: np.ndarray
    traversals: np.ndarray
    locations: np.ndarray  # one `LOCATION` record per fix


def build_routes(
    links: np.ndarray,
    fixes: np.ndarray,
    traces: np.ndarray,
    path: DecodedPath,
    off_road: np.ndarray,
) -> Routes:
    """Build the segments and traversals of `path`. Only the waypoints' fixes get a location."""
    locations = np.empty(len(fixes), LOCATION)
    locations["traversal_index"] = locations["anchor_index"] = -1
    segments = np.empty(len(path.waypoints), SEGMENT)
    traversals = np.empty(len(path.arcs) + 2 * len(path.waypoints), TRAVERSAL)
    segment_count, traversal_count = _fill_routes(
        links, fixes, traces, path, off_road, Routes(segments, traversals, locations)
    )
    return Routes(segments[:segment_count], traversals[:traversal_count], locations)


@kernel
def _fill_routes(
    links: np.ndarray,
    fixes: np.ndarray,
    traces: np.ndarray,
    path: DecodedPath,
    off_road: np.ndarray,
    routes: Routes,
) -> tuple[int, int]:
    segments, traversals, locations = routes
    segment_count = traversal_count = trace_index = arcs_start = 0
    for anchor_index in range(len(path.waypoints)):
        waypoint = path.waypoints[anchor_index]
        if waypoint.arc < 0:
            continue
        while waypoint.fix_index >= traces[trace_index].end:
            trace_index += 1
        if waypoint.starts_segment or _has_off_road_interval(
            fixes, off_road, segments[segment_count - 1].last_fix, waypoint.fix_index
        ):
            segment = segments[segment_count]
            segment.trace = trace_index
            segment.first_fix = waypoint.fix_index
            segment.first_traversal = traversal_count
            segment_count += 1
            traversal_count = _append_traversal(
                links, traversals, traversal_count, waypoint.arc, 0.0, 0.0
            )
        else:
            for arc in path.arcs[arcs_start : waypoint.arcs_end]:
                traversal_count = _append_traversal(
                    links,
                    traversals,
                    traversal_count,
                    arc,
                    traversals[traversal_count - 1].end,
                    0.0,
                )
        arcs_start = waypoint.arcs_end

        traversal, location = traversals[traversal_count - 1], locations[waypoint.fix_index]
        location.position = max(traversal.origin + waypoint.offset, traversal.begin)
        location.traversal_index, location.anchor_index = traversal_count - 1, anchor_index
        if waypoint.has_u_turn:
            reverse_offset = traversal.end - location.position
            traversal.end = location.position
            traversal_count = _append_traversal(
                links,
                traversals,
                traversal_count,
                waypoint.arc ^ 1,
                location.position,
                reverse_offset,
            )
        segments[segment_count - 1].last_fix = waypoint.fix_index
        segments[segment_count - 1].end_traversal = traversal_count
    return segment_count, traversal_count


@inlined_kernel
def _append_traversal(
    links: np.ndarray,
    traversals: np.ndarray,
    traversal_count: int,
    arc: int,
    position: float,
    offset: float,
) -> int:
    traversal = traversals[traversal_count]
    traversal.arc, traversal.origin, traversal.begin = arc, position - offset, position
    traversal.end = max(traversal.origin + links[arc >> 1].length, position)
    return traversal_count + 1


@inlined_kernel
def _has_off_road_interval(
    fixes: np.ndarray, off_road: np.ndarray, previous_index: int, next_index: int
) -> bool:
    """Return whether the vehicle is off the network for `MIN_OFF_ROAD_S` between two fixes.

    Off-road fixes that imply more than `MAX_SPEED_MS` are position errors, and do not count.
    """
    first = -1
    for i in range(previous_index + 1, next_index):
        fix = fixes[i]
        if off_road[i] and (
            compute_distance(fixes[previous_index], fix)
            < MAX_SPEED_MS * (fix.time - fixes[previous_index].time)
            and compute_distance(fixes[next_index], fix)
            < MAX_SPEED_MS * (fixes[next_index].time - fix.time)
        ):
            if first < 0:
                first = i
            elif fix.time - fixes[first].time >= MIN_OFF_ROAD_S:
                return True
    return False


@kernel
def interpolate_traversal_times(links: np.ndarray, fixes: np.ndarray, routes: Routes) -> None:
    """Divide the time between two fixes among the links in proportion to their free-flow times."""
    segments, traversals, locations = routes
    for segment in segments:
        previous_index = segment.first_fix
        traversal = traversals[segment.first_traversal]
        traversal.begin = locations[previous_index].position
        traversal.entry_time = fixes[previous_index].time
        traversal.occupied = fixes[previous_index].occupied
        traversals[segment.end_traversal - 1].end = locations[segment.last_fix].position
        for i in range(segment.first_fix + 1, segment.last_fix + 1):
            start, end = locations[previous_index], locations[i]
            if end.traversal_index < 0:
                continue
            if end.traversal_index > start.traversal_index:
                free_flow_s = 1e-9
                for traversal in traversals[start.traversal_index : end.traversal_index + 1]:
                    free_flow_s += _compute_free_flow_s(
                        links, traversal, start.position, end.position
                    )
                time = fixes[previous_index].time
                time_scale = (fixes[i].time - fixes[previous_index].time) / free_flow_s
                for index in range(start.traversal_index, end.traversal_index):
                    time += (
                        _compute_free_flow_s(links, traversals[index], start.position, end.position)
                        * time_scale
                    )
                    traversals[index + 1].entry_time = min(time, fixes[i].time)
                    traversals[index + 1].occupied = fixes[previous_index].occupied
            previous_index = i
        exit_time = fixes[segment.last_fix].time
        for index in range(segment.end_traversal - 1, segment.first_traversal - 1, -1):
            traversal = traversals[index]
            metres, seconds = traversal.end - traversal.begin, exit_time - traversal.entry_time
            traversal.speed = metres / seconds if metres > 0.01 and seconds > 1e-3 else np.nan
            exit_time = traversal.entry_time


@inlined_kernel
def _compute_free_flow_s(
    links: np.ndarray, traversal: np.record, start: float, stop: float
) -> float:
    return (
        max(min(traversal.end, stop) - max(traversal.begin, start), 0)
        * links[traversal.arc >> 1].pace
    )
