"""Convert positions along routes to points and lines."""

import numpy as np
import shapely

from ..network.geometry import NetworkGeometry
from ..network.projection import LocalProjection
from ..runtime.jit import inlined_kernel, kernel
from .segments import Routes


@inlined_kernel
def interpolate_point(
    geometry: NetworkGeometry, traversal: np.record, position: float
) -> tuple[float, float]:
    link, offset = geometry.links[traversal.arc >> 1], position - traversal.origin
    if traversal.arc & 1:
        offset = link.length - offset
    vertex_index = link.first_vertex
    while (
        vertex_index + 1 < link.last_vertex and geometry.vertices[vertex_index + 1].offset < offset
    ):
        vertex_index += 1
    a, b = geometry.vertices[vertex_index], geometry.vertices[vertex_index + 1]
    fraction = min(max((offset - a.offset) / max(b.offset - a.offset, 1e-9), 0), 1)
    return a.x + fraction * (b.x - a.x), a.y + fraction * (b.y - a.y)


def build_segment_wkb(
    projection: LocalProjection, geometry: NetworkGeometry, routes: Routes
) -> np.ndarray:
    """Return each segment's line, from its first matched position to its last, with U-turns."""
    links = geometry.links[routes.traversals["arc"] >> 1]
    capacity = (links["last_vertex"] - links["first_vertex"] + 2).sum()
    x, y, segment_indices = np.empty(capacity), np.empty(capacity), np.empty(capacity, np.int64)
    point_count = _fill_line_coordinates(geometry, routes, x, y, segment_indices)
    lon_lat = np.column_stack(projection.unproject(x[:point_count], y[:point_count]))
    return shapely.to_wkb(shapely.linestrings(lon_lat, indices=segment_indices[:point_count]))


@kernel
def _fill_line_coordinates(
    geometry: NetworkGeometry,
    routes: Routes,
    x: np.ndarray,
    y: np.ndarray,
    segment_indices: np.ndarray,
) -> int:
    point_count = 0
    for segment_index in range(len(routes.segments)):
        segment, start = routes.segments[segment_index], point_count
        first = routes.traversals[segment.first_traversal]
        x[point_count], y[point_count] = interpolate_point(geometry, first, first.begin)
        point_count += 1
        for traversal in routes.traversals[segment.first_traversal : segment.end_traversal]:
            link, is_reversed = geometry.links[traversal.arc >> 1], traversal.arc & 1
            for n in range(1, link.last_vertex - link.first_vertex):
                vertex = geometry.vertices[
                    link.last_vertex - n if is_reversed else link.first_vertex + n
                ]
                offset = link.length - vertex.offset if is_reversed else vertex.offset
                if traversal.begin < traversal.origin + offset < traversal.end:
                    x[point_count], y[point_count] = vertex.x, vertex.y
                    point_count += 1
            x[point_count], y[point_count] = interpolate_point(geometry, traversal, traversal.end)
            point_count += 1
        for index in range(start, point_count):
            segment_indices[index] = segment_index
    return point_count
