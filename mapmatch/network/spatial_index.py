"""A uniform grid index of the links' line segments, for finding the links near a fix."""

from typing import NamedTuple

import numpy as np

from .geometry import NetworkGeometry, find_line_segments

MAX_SEGMENT_LENGTH_M = 40.0
MIN_CELL_SIZE_M = 32.0
MAX_CELL_COUNT = 4_000_000

LINE_SEGMENT = np.dtype(
    [
        ("x", "f4"),  # midpoint
        ("y", "f4"),
        ("east", "f4"),  # unit direction vector
        ("north", "f4"),
        ("half_length", "f4"),
        ("offset", "f4"),  # metres along the link to the midpoint
        ("link", "i4"),
    ],
    align=True,
)


class Grid(NamedTuple):
    """Line segments sorted by their midpoint's cell, so that consecutive cells form one slice."""

    layout: np.ndarray  # west, south, cell size, column count, row count
    start: np.ndarray  # by cell: index of its first line segment
    line_segments: np.ndarray


def build_grid(geometry: NetworkGeometry) -> Grid:
    """Split the line segments into parts of at most `MAX_SEGMENT_LENGTH_M`, and index them."""
    vertex, link = find_line_segments(geometry)
    x, y, offset = (geometry.vertices[name] for name in ("x", "y", "offset"))
    length = offset[vertex + 1] - offset[vertex]
    part_counts = np.ceil(length / MAX_SEGMENT_LENGTH_M).astype(np.int64)
    parent = np.repeat(np.arange(len(part_counts)), part_counts)
    part = np.arange(len(parent)) - (np.cumsum(part_counts) - part_counts)[parent]

    line_segments = np.zeros(len(parent), LINE_SEGMENT)
    line_segments["link"] = link[parent]
    line_segments["half_length"] = (length / part_counts / 2)[parent]
    midpoint = (2 * part + 1) * line_segments["half_length"]
    line_segments["offset"] = offset[vertex][parent] + midpoint
    for axis, direction, values in ("x", "east", x), ("y", "north", y):
        unit = ((values[vertex + 1] - values[vertex]) / length)[parent]
        line_segments[direction] = unit
        line_segments[axis] = values[vertex][parent] + unit * midpoint

    west, south, width, height = x.min() - 1, y.min() - 1, np.ptp(x) + 2, np.ptp(y) + 2
    cell_size = max(MIN_CELL_SIZE_M, np.sqrt(width * height / MAX_CELL_COUNT))
    column_count, row_count = int(width / cell_size) + 1, int(height / cell_size) + 1
    cell = ((line_segments["y"] - south) / cell_size).astype(np.int64) * column_count
    cell += ((line_segments["x"] - west) / cell_size).astype(np.int64)
    start = np.append(0, np.cumsum(np.bincount(cell, minlength=column_count * row_count))).astype(
        np.uint32
    )
    layout = np.array([west, south, cell_size, column_count, row_count])
    return Grid(layout, start, line_segments[np.argsort(cell, kind="stable")])
