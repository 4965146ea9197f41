"""Hub labels by pruned landmark labelling (Akiba, Iwata and Yoshida, 2013).

Each arc has a forward label (hubs that it reaches) and a backward label (hubs that reach it). A
fastest route between two arcs passes through a hub that is in both the source's forward label and
the target's backward label.
"""

import heapq
from typing import NamedTuple

import numpy as np

from fleettopics.common.kernel_cache import compile_kernel

from ..runtime.jit import kernel
from ..runtime.simd import prefetch_address
from .turn_graph import TICKS_PER_SECOND, TurnGraph

EXACT_TICKS = 30 * TICKS_PER_SECOND
SPARE_ENTRIES = 10
SAMPLE_VISITS_PER_ARC = 2  # each round's sampling budget
INFINITE_TICKS = 1 << 29

# `route_cost` is ticks << 16 | metres: one addition joins two routes, one comparison ranks them.
LABEL_ENTRY = np.dtype([("hub", "u4"), ("route_cost", "u4")], align=True)
VISIT = np.dtype(
    [("ticks", "i4"), ("metres", "f4"), ("parent", "i4"), ("subtree_size", "i4")], align=True
)


class HubLabels(NamedTuple):
    """Labels in the row order of `TurnGraph`, each sorted by `route_cost`.

    For each entry, `turn_indices` identifies the turn in that row that leads towards the hub.
    """

    start: np.ndarray
    entries: np.ndarray
    turn_indices: np.ndarray


class _SearchState(NamedTuple):
    row_sizes: np.ndarray  # by row: the number of entries in use
    hub_by_arc: np.ndarray  # -1 until the arc becomes a hub
    root_ticks: np.ndarray  # by hub: the ticks in the root's label, as a dense array
    visits: np.ndarray
    touched: np.ndarray
    settled: np.ndarray
    gain: np.ndarray  # by arc: sampled routes through it that no hub covers yet
    sample_count: np.ndarray  # by arc: the number of sampled searches that reached it


def build_labels(graph: TurnGraph, max_time_s: int, slack: float) -> HubLabels:
    """Build labels in rounds, each of which selects the hubs with the best sampled coverage.

    A route longer than `max_time_s` is found only if a hub lies within that time of both its ends.
    Beyond its first `EXACT_TICKS`, a route may be slower than the fastest by about the fraction
    `slack`.
    """
    arc_count = (len(graph.start) - 1) // 2
    max_ticks = max_time_s * TICKS_PER_SECOND
    labels = HubLabels(
        np.zeros(2 * arc_count + 1, np.int64), np.zeros(0, LABEL_ENTRY), np.zeros(0, np.uint8)
    )
    search = _SearchState(
        np.zeros(2 * arc_count, np.int32),
        np.full(arc_count, -1, np.int32),
        np.full(arc_count, INFINITE_TICKS, np.int32),
        np.full(arc_count, np.array((INFINITE_TICKS, 0, 0, 0), VISIT)),
        np.zeros(arc_count, np.int32),
        np.zeros(arc_count, np.int32),
        np.zeros(arc_count),
        np.zeros(arc_count),
    )
    rng = np.random.default_rng(0)
    degree = np.diff(graph.start)
    remaining_arcs = np.flatnonzero(degree[:arc_count] + degree[arc_count:])
    hub_count = 0
    while len(remaining_arcs):
        search.gain[:] *= 0.25
        search.sample_count[:] *= 0.25
        _run_pruned_searches(
            graph,
            labels,
            search,
            rng.permutation(remaining_arcs),
            -1,
            max_ticks,
            slack,
            SAMPLE_VISITS_PER_ARC * len(remaining_arcs),
        )
        chosen = _select_hubs(
            graph, search, remaining_arcs, max(hub_count // 2, arc_count // 1000, 8), rng
        )
        while len(chosen):
            _resize_rows(labels, search.row_sizes, SPARE_ENTRIES)
            done_count = _run_pruned_searches(
                graph, labels, search, chosen, hub_count, max_ticks, slack, 1 << 62
            )
            hub_count, chosen = hub_count + done_count, chosen[done_count:]
        remaining_arcs = remaining_arcs[search.hub_by_arc[remaining_arcs] < 0]
    _resize_rows(labels, search.row_sizes, 0)
    _sort_rows(labels)
    return labels


def _select_hubs(
    graph: TurnGraph,
    search: _SearchState,
    remaining_arcs: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    arc_count = len(search.gain)
    score = np.zeros(arc_count)
    score[remaining_arcs] = (search.gain[remaining_arcs] + 1) / (
        search.sample_count[remaining_arcs] + 3
    )
    score *= rng.uniform(0.8, 1, arc_count)
    if count < len(remaining_arcs):
        # Adjacent arcs cover the same routes, so reduce every score that is not a local maximum.
        neighbour_score = np.zeros(2 * arc_count)
        rows = np.flatnonzero(np.diff(graph.start))
        neighbour_score[rows] = np.maximum.reduceat(score[graph.turns["arc"]], graph.start[rows])
        score[score < np.maximum(neighbour_score[:arc_count], neighbour_score[arc_count:])] *= 0.25
    return remaining_arcs[np.argsort(-score[remaining_arcs], kind="stable")[:count]]


def _resize_rows(labels: HubLabels, row_sizes: np.ndarray, spare_count: int) -> None:
    """Give each row `spare_count` free entries, in place: a copy would double the peak memory."""
    start = np.append(0, np.cumsum(row_sizes.astype(np.int64) + spare_count))
    for array in labels.entries, labels.turn_indices:
        array.resize(max(start[-1], len(array)), refcheck=False)
    _move_rows(labels, row_sizes, start, spare_count > 0)
    for array in labels.entries, labels.turn_indices:
        array.resize(start[-1], refcheck=False)
    labels.start[:] = start


@kernel
def _move_rows(
    labels: HubLabels, row_sizes: np.ndarray, start: np.ndarray, is_growing: bool
) -> None:
    for i in range(len(row_sizes)):
        row = len(row_sizes) - 1 - i if is_growing else i
        for j in range(row_sizes[row]):
            index = row_sizes[row] - 1 - j if is_growing else j
            labels.entries[start[row] + index] = labels.entries[labels.start[row] + index]
            labels.turn_indices[start[row] + index] = labels.turn_indices[labels.start[row] + index]


@kernel
def _sort_rows(labels: HubLabels) -> None:
    """Sort each label by `route_cost`, so that a query for a short route reads only a prefix."""
    start, entries, turn_indices = labels
    for row in range(len(start) - 1):
        for end in range(start[row + 1] - 2, start[row] - 1, -1):
            hub = entries[end].hub
            route_cost = entries[end].route_cost
            turn_index = turn_indices[end]
            index = end
            while index + 1 < start[row + 1] and entries[index + 1].route_cost < route_cost:
                entries[index], turn_indices[index] = entries[index + 1], turn_indices[index + 1]
                index += 1
            entries[index].hub = hub
            entries[index].route_cost = route_cost
            turn_indices[index] = turn_index


@compile_kernel(error_model="numpy")
def _run_pruned_searches(
    graph: TurnGraph,
    labels: HubLabels,
    search: _SearchState,
    roots: np.ndarray,
    first_hub: int,
    max_ticks: int,
    slack: float,
    budget: int,
) -> int:
    """Run a forward and a backward Dijkstra search from each root, pruned by the current labels.

    The roots become hubs, numbered from `first_hub`; if that is negative, the searches only update
    `gain` and `sample_count`. Stop after the root that fills a row or exhausts `budget`, a count
    of settled arcs. Return the number of roots processed.
    """
    row_sizes, hub_by_arc, root_ticks, visits, touched, settled, gain, sample_count = search
    start, entries, turn_indices = labels
    turn_start, turns = graph
    arc_count = len(hub_by_arc)
    queue = [0]
    queue.pop()
    for root_index in range(len(roots)):
        root = roots[root_index]
        for search_offset, reverse_offset in (0, arc_count), (arc_count, 0):
            root_row_start = start[search_offset + root]
            for index in range(root_row_start, root_row_start + row_sizes[search_offset + root]):
                root_ticks[entries[index].hub] = entries[index].route_cost >> 16
            visits[root].ticks, visits[root].metres, visits[root].parent = 0, 0, root
            touched[0], touched_count, settled_count = root, 1, 0
            queue.append(int(root))
            while queue:
                key = heapq.heappop(queue)
                ticks, arc = key >> 32, key & 0xFFFFFFFF
                if ticks > visits[arc].ticks:
                    continue
                prune_ticks = ticks + int(slack * max(ticks - EXACT_TICKS, 0))
                covered = False
                row = np.uint64(start[reverse_offset + arc])
                for i in range(np.uint64(row_sizes[reverse_offset + arc]), np.uint64(0), -1):
                    entry = entries[row + np.uint64(i - 1)]
                    if root_ticks[entry.hub] + np.int64(entry.route_cost >> 16) <= prune_ticks:
                        covered = True
                        break
                if covered:
                    continue
                settled[settled_count] = arc
                settled_count += 1
                visits[arc].subtree_size = 1
                if ticks > max_ticks:
                    continue
                for index in range(
                    turn_start[search_offset + arc], turn_start[search_offset + arc + 1]
                ):
                    next_arc = np.int64(turns[index].arc)
                    visit, total_ticks = visits[next_arc], ticks + turns[index].ticks
                    if total_ticks < visit.ticks and hub_by_arc[next_arc] < 0:
                        if visit.ticks == INFINITE_TICKS:
                            touched[touched_count] = next_arc
                            touched_count += 1
                            for entry_index in range(
                                0, row_sizes[reverse_offset + next_arc] + 7, 8
                            ):
                                prefetch_address(
                                    entries, 8 * (start[reverse_offset + next_arc] + entry_index)
                                )
                        visit.ticks, visit.parent = total_ticks, arc
                        visit.metres = visits[arc].metres + turns[index].metres
                        heapq.heappush(queue, total_ticks << 32 | next_arc)

            budget -= settled_count
            for i in range(settled_count - 1, -1, -1):
                arc = settled[i]
                visit, label_row = visits[arc], reverse_offset + arc
                if first_hub < 0:
                    gain[arc] += visit.subtree_size if i else 0
                    sample_count[arc] += 1
                    visits[visit.parent].subtree_size += visit.subtree_size
                    continue
                index = start[label_row] + row_sizes[label_row]
                entries[index].hub = first_hub + root_index
                entries[index].route_cost = visit.ticks << 16 | int(visit.metres + 0.5)
                for turn_index in range(turn_start[label_row + 1] - turn_start[label_row]):
                    if turns[turn_start[label_row] + turn_index].arc == visit.parent:
                        turn_indices[index] = turn_index
                row_sizes[label_row] += 1
                if index + 1 == start[label_row + 1]:
                    budget = 0
            for i in range(touched_count):
                visits[touched[i]].ticks = INFINITE_TICKS
            for index in range(root_row_start, root_row_start + row_sizes[search_offset + root]):
                root_ticks[entries[index].hub] = INFINITE_TICKS
        if first_hub >= 0:
            hub_by_arc[root] = first_hub + root_index
        if budget <= 0:
            return root_index + 1
    return len(roots)
