"""Select the *anchors*, the fixes to decode, and find their hidden states: candidate arcs."""

from typing import NamedTuple

import numpy as np

from ..network.spatial_index import Grid
from ..runtime.buffers import get_buffer
from ..runtime.jit import inlined_kernel, kernel
from .emission import NEARBY_LINK, apply_link_priors, compute_queue_weight, find_nearby_links
from .observations import MAX_GAP_S, MIN_MOVING_SPEED_MS, compute_distance

MAX_STATES = 20
MAX_NEARBY_LINKS = 64
MIN_RELATIVE_LIKELIHOOD = 0.002  # relative to the anchor's likeliest state
MIN_RADIUS_M, MAX_RADIUS_M = 65.0, 150.0
SPARSE_INTERVAL_S = 8.0  # fixes at least this far apart have independent errors
MAX_STATIONARY_ANCHORS = 3
SAMPLE_FIX_COUNT = 96

ANCHOR = np.dtype(
    [
        ("fix_index", "i8"),
        ("x", "f8"),
        ("y", "f8"),
        ("departure_time", "f8"),  # time of the last fix at this position
        ("first", "i8"),  # its states are [first, end); the last is the outlier state
        ("end", "i8"),
        ("nearest_distance", "f4"),  # metres to the nearest link
        ("heading_sine", "f4"),  # sine of the angle between the heading and that link
        ("pace", "f4"),  # seconds per metre on its fastest candidate link
        ("scale", "f4"),  # the normalizer of its forward probabilities
    ],
    align=True,
)
STATE = np.dtype(
    [
        ("arc", "i4"),
        ("anchor_index", "i4"),  # for an outlier state: an earlier anchor's index, or -1
        ("reverse_state", "i4"),  # the state that a U-turn leads to, or -1
        ("offset", "f4"),  # metres from the start of the arc
        ("x", "f4"),  # position relative to the anchor
        ("y", "f4"),
        ("likelihood", "f4"),
        ("forward", "f4"),
        ("backward", "f4"),
        ("viterbi_score", "f4"),
        ("backpointer", "i4"),  # beam index of the best predecessor
        ("route_cost", "u4"),  # packed cost of the route from that predecessor
    ],
    align=True,
)


class Candidates(NamedTuple):
    trace_start: np.ndarray  # by trace: index of its first anchor
    anchors: np.ndarray
    states: np.ndarray
    off_road: np.ndarray  # by fix: it was searched, and no link is within the radius


def find_candidates(
    grid: Grid, links: np.ndarray, fixes: np.ndarray, traces: np.ndarray, is_sample: bool = False
) -> Candidates:
    """Select each trace's anchors, and find their candidate states.

    With `is_sample`, select only a few anchors spread over each trace, unfiltered and with no
    states, for noise estimation.
    """
    max_anchors = int((traces["end"] - traces["first"]).sum())
    candidates = Candidates(
        np.zeros(len(traces) + 1, np.int64),
        get_buffer(max_anchors, ANCHOR),
        get_buffer(0 if is_sample else max_anchors * (MAX_STATES + 1), STATE),
        np.zeros(len(fixes), np.bool_),
    )
    state_count = _fill_candidates(
        grid, links, fixes, traces, is_sample, candidates, np.empty(MAX_NEARBY_LINKS, NEARBY_LINK)
    )
    return candidates._replace(
        anchors=candidates.anchors[: candidates.trace_start[-1]],
        states=candidates.states[:state_count],
    )


@inlined_kernel
def compute_max_radius(noise: float) -> float:
    """Return the maximum distance in metres from a fix to a link that it can be matched to."""
    return min(max(7 * noise, MIN_RADIUS_M), MAX_RADIUS_M)


@kernel
def _fill_candidates(
    grid: Grid,
    links: np.ndarray,
    fixes: np.ndarray,
    traces: np.ndarray,
    is_sample: bool,
    candidates: Candidates,
    nearby_links: np.ndarray,
) -> int:
    trace_start, anchors, states, off_road = candidates
    anchor_count = state_count = 0
    for trace_index in range(len(traces)):
        trace = traces[trace_index]
        stride = max((trace.end - trace.first) // SAMPLE_FIX_COUNT, 3) if is_sample else 1
        for i in range(trace.first, trace.end, stride):
            fix, anchor = fixes[i], anchors[anchor_count]
            previous_fix = fixes[max(i - 1, trace.first)]
            next_fix = fixes[min(i + 1, trace.end - 1)]
            is_inner = trace.first < i < trace.end - 1
            anchor.x, anchor.y = fix.x, fix.y
            if is_inner and next_fix.time - previous_fix.time < 5 and not is_sample:
                anchor.x = _compute_median(previous_fix.x, fix.x, next_fix.x)
                anchor.y = _compute_median(previous_fix.y, fix.y, next_fix.y)
                if compute_distance(anchor, fix) > 3 * trace.noise:
                    anchor.x, anchor.y = fix.x, fix.y
            if anchor_count > trace_start[trace_index]:
                last_anchor = anchors[anchor_count - 1]
                if is_sample and compute_distance(last_anchor, anchor) < 30:
                    continue  # a long stop at one position would dominate the noise estimate
                if is_inner and not fix.occupancy_changed:
                    trace_anchors = anchors[trace_start[trace_index] : anchor_count]
                    if _is_parked(trace_anchors, fix, next_fix, trace.noise):
                        last_anchor.departure_time = fix.time
                        continue
                    is_dense = (
                        max(next_fix.time - fix.time, fix.time - previous_fix.time)
                        < SPARSE_INTERVAL_S
                    )
                    if is_dense and not _needs_new_anchor(
                        last_anchor, anchor, fix.time, trace.noise
                    ):
                        continue

            max_radius = compute_max_radius(trace.noise)
            radius = min(3.5 * trace.noise + 5, MAX_RADIUS_M)
            while True:
                link_count = find_nearby_links(grid, anchor, fix, trace, radius, nearby_links)
                if anchor.nearest_distance < 0.55 * radius or radius >= max_radius:
                    break
                radius = max_radius
            off_road[i] = link_count == 0
            if link_count == 0:
                continue
            anchor.fix_index, anchor.first, anchor.departure_time = i, state_count, fix.time
            if not is_sample:
                min_speed = min(
                    _compute_min_speed(previous_fix, fix, trace.noise),
                    _compute_min_speed(fix, next_fix, trace.noise),
                )
                queue_weight = compute_queue_weight(
                    fix, min_speed, (next_fix.time - previous_fix.time) / 2
                )
                entries = nearby_links[:link_count]
                max_likelihood = apply_link_priors(links, entries, fix, trace.noise, queue_weight)
                end = _add_states(links, entries, max_likelihood, anchor, anchor_count, states)
                anchor.end = state_count = end + 1  # reserve the outlier state
            anchor_count += 1
        trace_start[trace_index + 1] = anchor_count
    return state_count


@inlined_kernel
def _is_within_noise(a: np.record, b: np.record, noise: float) -> bool:
    return compute_distance(a, b) < 4 * noise + 15


@inlined_kernel
def _needs_new_anchor(last_anchor: np.record, anchor: np.record, time: float, noise: float) -> bool:
    """Return whether `anchor` is far enough from `last_anchor`, in time and space, to decode.

    A closer fix adds no information about the route, and has a correlated error.
    """
    return time - last_anchor.departure_time >= 30 or (
        time - last_anchor.departure_time >= 3 and not _is_within_noise(last_anchor, anchor, noise)
    )


@inlined_kernel
def _is_parked(anchors: np.ndarray, fix: np.record, next_fix: np.record, noise: float) -> bool:
    """Return whether `fix` continues a stop that has `MAX_STATIONARY_ANCHORS` anchors already.

    The errors during a long stop are correlated, and would add up to evidence for a false loop.
    """
    last_anchor = anchors[-1]
    if (
        len(anchors) < MAX_STATIONARY_ANCHORS
        or max(next_fix.time - fix.time, fix.time - last_anchor.departure_time) > MAX_GAP_S
    ):
        return False
    for earlier in anchors[len(anchors) - MAX_STATIONARY_ANCHORS :]:
        if not _is_within_noise(earlier, fix, noise):
            return False
    return (
        _is_within_noise(last_anchor, next_fix, noise) and not fix.speed > 3 * MIN_MOVING_SPEED_MS
    )


@inlined_kernel
def _compute_min_speed(a: np.record, b: np.record, noise: float) -> float:
    """Return the speed from `a` to `b`, after subtracting the distance that `noise` explains."""
    return (
        max(compute_distance(a, b) - 2 * noise, 0) / (b.time - a.time)
        if b.time > a.time
        else np.inf
    )


@inlined_kernel
def _compute_median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@inlined_kernel
def _add_states(
    links: np.ndarray,
    nearby_links: np.ndarray,
    max_likelihood: float,
    anchor: np.record,
    anchor_index: int,
    states: np.ndarray,
) -> int:
    """Write up to `MAX_STATES` states for the likeliest links, and return their end index."""
    threshold = max_likelihood * MIN_RELATIVE_LIKELIHOOD
    while 2 * len(nearby_links) > MAX_STATES:
        state_count = 0
        for entry in nearby_links:
            if max(entry.forward_likelihood, entry.reverse_likelihood) >= threshold:
                state_count += 1 + (entry.reverse_likelihood > 0)
        if state_count <= MAX_STATES or threshold >= max_likelihood:
            break
        threshold = min(threshold * 1.5, max_likelihood)

    state_index, anchor.pace = anchor.first, np.inf
    for entry in nearby_links:
        link = links[entry.link]
        direction_count = 1 if link.oneway else 2
        if (
            max(entry.forward_likelihood, entry.reverse_likelihood) < threshold
            or state_index + direction_count > anchor.first + MAX_STATES
        ):
            continue
        offset = min(max(entry.offset, 0), link.length)
        anchor.pace = min(anchor.pace, link.pace)
        for direction in range(direction_count):
            state = states[state_index + direction]
            state.arc, state.anchor_index = 2 * entry.link + direction, anchor_index
            state.reverse_state = state_index + 1 - direction if link.allows_u_turn else -1
            state.offset = link.length - offset if direction else offset
            state.x, state.y = entry.x, entry.y
            state.likelihood = (
                entry.reverse_likelihood if direction else entry.forward_likelihood
            ) / max(max_likelihood, 1)
        state_index += direction_count
    return state_index
