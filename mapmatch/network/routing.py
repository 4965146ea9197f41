"""Fastest-route queries between arcs, answered from hub labels.

A route runs from the end of one arc to the end of another. Routes that cost more than `limit` may
be missed.
"""

import numpy as np

from ..runtime.jit import inlined_kernel
from ..runtime.simd import LANE_COUNT, prefetch_address, relax_lanes
from .hub_labels import LABEL_ENTRY, HubLabels
from .turn_graph import TICKS_PER_SECOND, TurnGraph

NO_ROUTE = np.uint32(1 << 31)
ENTRY_BYTES = LABEL_ENTRY.itemsize


def create_hub_table(labels: HubLabels) -> np.ndarray:
    """Return a [hub, lane] table for the route costs from `LANE_COUNT` source arcs to each hub."""
    return np.full((len(labels.start) // 2 + 1, LANE_COUNT), NO_ROUTE)


@inlined_kernel
def pack_cost_limit(seconds: float) -> int:
    return int(min(max(seconds, 0) * TICKS_PER_SECOND, 0x7FFF)) << 16


@inlined_kernel
def unpack_seconds(route_cost: int) -> np.float32:
    return np.float32(route_cost >> 16) * np.float32(1 / TICKS_PER_SECOND)


@inlined_kernel
def unpack_metres(route_cost: int) -> np.float32:
    return np.float32(route_cost & 0xFFFF)


@inlined_kernel
def prefetch_labels(labels: HubLabels, arc: int) -> None:
    """Prefetch both labels of `arc`. A cache miss takes longer than scanning a label."""
    for row in np.int64(arc), len(labels.start) // 2 + arc:
        for cache_line in range(4):
            prefetch_address(labels.entries, labels.start[row] * ENTRY_BYTES + 64 * cache_line)


@inlined_kernel
def scatter_label(labels: HubLabels, arc: int, limit: int, hub_table: np.ndarray, lane: int) -> int:
    """Copy the forward label of `arc`, up to `limit`, to column `lane`. Return the entry count."""
    count = 0
    for entry in labels.entries[labels.start[arc] : labels.start[arc + 1]]:
        if entry.route_cost > limit:
            break
        hub_table[entry.hub, np.uint64(lane)] = entry.route_cost
        count += 1
    return count


@inlined_kernel
def clear_label(labels: HubLabels, arc: int, count: int, hub_table: np.ndarray, lane: int) -> None:
    """Reset the `count` entries of `hub_table` that `scatter_label` wrote."""
    for entry in labels.entries[labels.start[arc] : labels.start[arc] + count]:
        hub_table[entry.hub, np.uint64(lane)] = NO_ROUTE


@inlined_kernel
def query_route_costs(
    labels: HubLabels, arc: int, limit: int, hub_table: np.ndarray, route_costs: np.ndarray
) -> None:
    """Set `route_costs[lane]` to the cost from that lane's source arc to `arc`, or `NO_ROUTE`."""
    row = len(labels.start) // 2 + arc
    for lane in range(LANE_COUNT):
        route_costs[lane] = NO_ROUTE
    for entry in labels.entries[labels.start[row] : labels.start[row + 1]]:
        if entry.route_cost > limit:
            break
        relax_lanes(hub_table, route_costs, entry.hub, entry.route_cost)


@inlined_kernel
def find_route_hub(
    labels: HubLabels, source: int, target: int, route_cost: int, hub_table: np.ndarray
) -> int:
    """Return the hub on the route for which `query_route_costs` gave `route_cost`."""
    count, hub = scatter_label(labels, source, route_cost, hub_table, 0), 0
    row = len(labels.start) // 2 + target
    for entry in labels.entries[labels.start[row] : labels.start[row + 1]]:
        if hub_table[entry.hub, 0] + entry.route_cost == route_cost:
            hub = entry.hub
            break
    clear_label(labels, source, count, hub_table, 0)
    return hub


@inlined_kernel
def unpack_route(
    graph: TurnGraph,
    labels: HubLabels,
    source: int,
    hub: int,
    target: int,
    arcs: np.ndarray,
    index: int,
) -> int:
    """Write the route's arcs after `source`, up to and including `target`, at `arcs[index:]`.

    Return the end index, or -1 if `arcs` is too short.
    """
    arc = _find_next_arc(graph, labels, source, hub)
    while arc >= 0:
        if index == len(arcs):
            return -1
        arcs[index] = arc
        index += 1
        arc = _find_next_arc(graph, labels, arc, hub)

    middle, arc, backward_offset = index, np.int64(target), len(labels.start) // 2
    previous = _find_next_arc(graph, labels, backward_offset + arc, hub)
    while previous >= 0:
        if index == len(arcs):
            return -1
        arcs[index] = arc
        index += 1
        arc, previous = previous, _find_next_arc(graph, labels, backward_offset + previous, hub)
    for i in range((index - middle) // 2):
        arcs[middle + i], arcs[index - 1 - i] = arcs[index - 1 - i], arcs[middle + i]
    return index


@inlined_kernel
def _find_next_arc(graph: TurnGraph, labels: HubLabels, row: int, hub: int) -> int | np.int64:
    """Return the next arc from the arc of `row` towards `hub`, or -1 if that arc is the hub."""
    index = np.uint64(labels.start[row])
    prefetch_address(labels.turn_indices, labels.start[row])
    if labels.entries[index].hub == hub:
        return -1
    while labels.entries[index].hub != hub:
        index += np.uint64(1)
    return np.int64(graph.turns[graph.start[row] + np.int64(labels.turn_indices[index])].arc)
