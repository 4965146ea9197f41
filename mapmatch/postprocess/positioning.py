"""Compute each fix's position along its segment's route."""

import numpy as np

from ..hmm.candidates import SPARSE_INTERVAL_S, compute_max_radius
from ..network.geometry import NetworkGeometry
from ..runtime.buffers import get_buffer
from ..runtime.jit import inlined_kernel, kernel
from .linear_referencing import interpolate_point
from .segments import Routes
from .smoothing import FILTER_STEP, enforce_monotonic_positions, smooth_positions

MAX_TRIM_M = 10.0
RADIUS_MARGIN_M = 30.0  # tolerance on the maximum radius after smoothing


def locate_fixes(
    geometry: NetworkGeometry, fixes: np.ndarray, traces: np.ndarray, routes: Routes
) -> Routes:
    """Locate the fixes so that positions and traversal indices never decrease within a segment."""
    _locate_between_anchors(geometry, fixes, traces, routes)
    _refine_locations(geometry, fixes, traces, routes, get_buffer(len(fixes), FILTER_STEP))
    segments = routes.segments
    return routes._replace(segments=segments[segments["first_fix"] <= segments["last_fix"]])


@kernel
def _locate_between_anchors(
    geometry: NetworkGeometry, fixes: np.ndarray, traces: np.ndarray, routes: Routes
) -> None:
    segments, traversals, locations = routes
    for segment in segments:
        noise, previous_index = traces[segment.trace].noise, segment.first_fix
        for next_index in range(segment.first_fix + 1, segment.last_fix + 1):
            if locations[next_index].anchor_index < 0:
                continue
            start, end = locations[previous_index], locations[next_index]
            for i in range(previous_index + 1, next_index):
                fraction = (fixes[i].time - fixes[previous_index].time) / (
                    fixes[next_index].time - fixes[previous_index].time
                )
                expected = start.position + fraction * (end.position - start.position)
                best_score = compute_max_radius(noise) ** 2
                for traversal_index in range(start.traversal_index, end.traversal_index + 1):
                    squared_distance, position = _project_onto_traversal(
                        geometry, traversals[traversal_index], fixes[i]
                    )
                    # Where the route overlaps itself, the expected position breaks the tie.
                    score = squared_distance + min(0.02 * (position - expected) ** 2, noise * noise)
                    if score < best_score:
                        best_score = score
                        locations[i].traversal_index = traversal_index
                        locations[i].position = position
            previous_index = next_index


@inlined_kernel
def _project_onto_traversal(
    geometry: NetworkGeometry, traversal: np.record, fix: np.record
) -> tuple[float, float]:
    """Return the squared distance from `fix` to `traversal`, and the nearest route position."""
    link, is_reversed = geometry.links[traversal.arc >> 1], traversal.arc & 1
    low, high = traversal.begin - traversal.origin, traversal.end - traversal.origin
    if is_reversed:
        low, high = link.length - high, link.length - low
    min_squared_distance, best_offset = np.inf, low
    for vertex_index in range(link.first_vertex, link.last_vertex):
        a, b = geometry.vertices[vertex_index], geometry.vertices[vertex_index + 1]
        if b.offset <= a.offset or b.offset < low or a.offset > high:
            continue
        inverse_length = 1 / (b.offset - a.offset)
        east, north = (b.x - a.x) * inverse_length, (b.y - a.y) * inverse_length
        along = (fix.x - a.x) * east + (fix.y - a.y) * north
        along = min(max(along, max(low - a.offset, 0)), min(high, b.offset) - a.offset)
        squared_distance = (a.x + along * east - fix.x) ** 2 + (a.y + along * north - fix.y) ** 2
        if squared_distance < min_squared_distance:
            min_squared_distance, best_offset = squared_distance, a.offset + along
    return min_squared_distance, traversal.origin + (
        link.length - best_offset if is_reversed else best_offset
    )


@kernel
def _refine_locations(
    geometry: NetworkGeometry,
    fixes: np.ndarray,
    traces: np.ndarray,
    routes: Routes,
    buffer: np.ndarray,
) -> None:
    """Smooth the positions, unmatch the fixes that are then too distant, and trim each segment."""
    segments, traversals, locations = routes
    for segment in segments:
        noise, count, run_start = traces[segment.trace].noise, 0, 0
        for i in range(segment.first_fix, segment.last_fix + 1):
            if locations[i].traversal_index >= 0:
                buffer[count].fix_index = i
                count += 1
        steps = buffer[:count]
        for n in range(1, count + 1):
            if (
                n == count
                or fixes[steps[n].fix_index].time - fixes[steps[n - 1].fix_index].time
                >= SPARSE_INTERVAL_S
            ):
                if n > run_start + 1:
                    smooth_positions(fixes, locations, noise, steps[run_start:n])
                run_start = n
        enforce_monotonic_positions(locations, steps)

        traversal_index, first, last = segment.first_traversal, segment.last_fix + 1, -1
        for step in steps:
            location, fix = locations[step.fix_index], fixes[step.fix_index]
            traversal_index = (
                max(traversal_index, location.traversal_index)
                if location.position >= traversals[location.traversal_index].begin
                else traversal_index
            )
            while (
                traversal_index < segment.end_traversal - 1
                and location.position > traversals[traversal_index].end
            ):
                traversal_index += 1
            location.traversal_index = traversal_index
            location.position = min(
                max(location.position, traversals[traversal_index].begin),
                traversals[traversal_index].end,
            )
            x, y = interpolate_point(geometry, traversals[traversal_index], location.position)
            if (x - fix.x) ** 2 + (y - fix.y) ** 2 > (
                compute_max_radius(noise) + RADIUS_MARGIN_M
            ) ** 2:
                location.traversal_index = location.anchor_index = -1
            elif location.anchor_index >= 0:
                first, last = min(first, step.fix_index), step.fix_index
        for step in steps:
            if not first <= step.fix_index <= last:
                locations[step.fix_index].traversal_index = -1
        segment.first_fix, segment.last_fix = first, last
        if first <= last:
            _trim_segment_ends(segment, traversals, locations, min(1.5 * noise, MAX_TRIM_M))


@inlined_kernel
def _trim_segment_ends(
    segment: np.record, traversals: np.ndarray, locations: np.ndarray, min_length: float
) -> None:
    """Drop end traversals driven for less than `min_length`, which noise could explain."""
    start, end = locations[segment.first_fix], locations[segment.last_fix]
    first, last = start.traversal_index, end.traversal_index
    while first < last and traversals[first].end - start.position < min_length:
        first += 1
    while first < last and end.position - traversals[last].begin < min_length:
        last -= 1
    segment.first_traversal, segment.end_traversal = first, last + 1
    for location in locations[segment.first_fix : segment.last_fix + 1]:
        if location.traversal_index >= 0:
            location.traversal_index = min(max(location.traversal_index, first), last)
            location.position = min(
                max(location.position, traversals[first].begin), traversals[last].end
            )
