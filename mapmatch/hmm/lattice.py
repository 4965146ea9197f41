"""Run forward-backward for the posteriors and Viterbi for the route, with beam pruning.

At most `LANE_COUNT` of an anchor's best states, its *beam*, are extended to the next anchor.
"""

from typing import NamedTuple

import numpy as np

from ..network.hub_labels import HubLabels
from ..network.routing import (
    clear_label,
    pack_cost_limit,
    prefetch_labels,
    query_route_costs,
    scatter_label,
)
from ..runtime.jit import inlined_kernel, kernel
from ..runtime.simd import LANE_COUNT
from .candidates import Candidates
from .transition import (
    TRANSITION,
    compute_overshoot_s,
    compute_search_limit_s,
    compute_transition_weight,
    compute_u_turn_weight,
    initialize_transition,
)

OUTLIER_LIKELIHOOD = np.float32(1e-5)  # relative to a fix that lies exactly on its link
BEAM_THRESHOLD, WIDE_BEAM_THRESHOLD = np.float32(1e-3), np.float32(1e-7)
WIDE_PASS_THRESHOLD = 0.003  # a lower relative score triggers a second, wider pass

BEAM_ENTRY = np.dtype(
    [
        ("state_index", "i4"),  # -1 in an unused slot
        ("forward", "f4"),
        ("viterbi_score", "f4"),
        ("after_u_turn", "?"),  # the best path arrives on the reverse state and turns
    ],
    align=True,
)


class Lattice(NamedTuple):
    beams: np.ndarray  # [anchor, slot]: the beam of the previous anchor
    transition_weights: np.ndarray  # [state, slot]: from that beam entry to the state


def compute_lattice(
    labels: HubLabels,
    links: np.ndarray,
    fixes: np.ndarray,
    traces: np.ndarray,
    candidates: Candidates,
    hub_table: np.ndarray,
) -> Lattice:
    """Set the states' `forward`, `backward`, `viterbi_score`, `backpointer` and `route_cost`."""
    lattice = Lattice(
        np.empty((len(candidates.anchors), LANE_COUNT), BEAM_ENTRY),
        np.empty((len(candidates.states), LANE_COUNT), np.float32),
    )
    route_costs, transitions = np.empty(LANE_COUNT, np.uint32), np.empty(LANE_COUNT, TRANSITION)
    _run_forward_pass(
        labels, links, fixes, traces, candidates, lattice, hub_table, route_costs, transitions
    )
    _run_backward_pass(fixes, candidates, lattice)
    return lattice


@kernel
def _run_forward_pass(
    labels: HubLabels,
    links: np.ndarray,
    fixes: np.ndarray,
    traces: np.ndarray,
    candidates: Candidates,
    lattice: Lattice,
    hub_table: np.ndarray,
    route_costs: np.ndarray,
    transitions: np.ndarray,
) -> None:
    trace_start, anchors, states, _ = candidates
    for trace_index in range(len(traces)):
        noise = traces[trace_index].noise
        for anchor_index in range(trace_start[trace_index], trace_start[trace_index + 1]):
            anchor, beam = anchors[anchor_index], lattice.beams[anchor_index]
            if anchor_index + 1 < len(anchors):
                for state in states[
                    anchors[anchor_index + 1].first : anchors[anchor_index + 1].end - 1
                ]:
                    prefetch_labels(labels, state.arc)

            overshoot_s = 0.0
            for state in states[anchor.first : anchor.end - 1]:
                overshoot_s = max(overshoot_s, compute_overshoot_s(links[state.arc >> 1], state))

            # The first pass omits unlikely states, long detours and the previous outlier state.
            for is_wide_pass in range(2):
                beam_size, limit_s = 0, 0.0
                if anchor_index > trace_start[trace_index]:
                    u_turn_weight = compute_u_turn_weight(fixes, anchors[anchor_index - 1], anchor)
                    beam_size = _select_beam(
                        states, anchors[anchor_index - 1], u_turn_weight, is_wide_pass, beam
                    )
                for slot in range(beam_size):
                    source, transition = states[beam[slot].state_index], transitions[slot]
                    initialize_transition(
                        transition,
                        links,
                        fixes,
                        source,
                        anchors[source.anchor_index],
                        anchor,
                        noise,
                    )
                    transition.is_gap |= source.anchor_index < 0
                    limit_s = max(limit_s, compute_search_limit_s(transition, is_wide_pass))
                for slot in range(beam_size):
                    transition = transitions[slot]
                    limit = pack_cost_limit(limit_s - transition.remaining_s + overshoot_s)
                    transition.table_entry_count = scatter_label(
                        labels, transition.arc, limit, hub_table, slot
                    )

                max_score = max_likelihood = np.float32(0)
                for state_index in range(anchor.first, anchor.end - 1):
                    state = states[state_index]
                    link = links[state.arc >> 1]
                    limit = pack_cost_limit(limit_s + compute_overshoot_s(link, state))
                    query_route_costs(labels, state.arc, limit, hub_table, route_costs)
                    forward = score = np.float32(beam_size == 0)
                    state.backpointer = -1
                    for slot in range(beam_size):
                        weight = compute_transition_weight(
                            transitions[slot], state, link, route_costs[slot], noise
                        )
                        lattice.transition_weights[state_index, slot] = weight
                        forward += beam[slot].forward * weight
                        if beam[slot].viterbi_score * weight > score:
                            score, state.backpointer = beam[slot].viterbi_score * weight, slot
                            state.route_cost = route_costs[slot]
                    state.forward = forward * state.likelihood
                    state.viterbi_score = score * state.likelihood
                    max_score = max(max_score, state.viterbi_score)
                    max_likelihood = max(max_likelihood, state.likelihood)
                for slot in range(beam_size):
                    clear_label(
                        labels,
                        transitions[slot].arc,
                        transitions[slot].table_entry_count,
                        hub_table,
                        slot,
                    )
                if beam_size == 0 or max_score > max_likelihood * max(
                    WIDE_PASS_THRESHOLD, 30 * states[anchor.first - 1].viterbi_score
                ):
                    break
            _finalize_layer(
                states, anchor, beam, beam_size, lattice.transition_weights[anchor.end - 1]
            )


@inlined_kernel
def _select_beam(
    states: np.ndarray, anchor: np.record, u_turn_weight: float, is_wide_pass: int, beam: np.ndarray
) -> int:
    """Fill `beam` with the best states of `anchor`, by descending score, and return its size."""
    beam_size, threshold = 0, np.float32(0)
    for state in states[anchor.first : anchor.end - 1]:
        threshold = max(
            threshold,
            (WIDE_BEAM_THRESHOLD if is_wide_pass else BEAM_THRESHOLD) * state.viterbi_score,
        )
    for state_index in range(anchor.first, anchor.end - 1 + is_wide_pass):
        state = states[state_index]
        forward, score, after_u_turn = state.forward, state.viterbi_score, False
        if state.reverse_state >= 0:
            reverse = states[state.reverse_state]
            forward += u_turn_weight * reverse.forward
            u_turn_score = u_turn_weight * reverse.viterbi_score
            score, after_u_turn = max(score, u_turn_score), u_turn_score > score
        is_outlier, is_full = state_index == anchor.end - 1, beam_size == LANE_COUNT - 1
        if not is_outlier and (
            score < threshold or (is_full and score <= beam[beam_size - 1].viterbi_score)
        ):
            continue
        beam_size += is_outlier or not is_full
        slot = beam_size - 1
        while slot and beam[slot - 1].viterbi_score < score:
            beam[slot] = beam[slot - 1]
            slot -= 1
        entry = beam[slot]
        entry.state_index = state_index
        entry.forward = forward
        entry.viterbi_score = score
        entry.after_u_turn = after_u_turn
    return beam_size


@inlined_kernel
def _finalize_layer(
    states: np.ndarray,
    anchor: np.record,
    beam: np.ndarray,
    beam_size: int,
    outlier_weights: np.ndarray,
) -> None:
    """Add the outlier state, a copy of the best beam entry's state, and normalize the scores."""
    outlier = states[anchor.end - 1]
    if beam_size:
        states[anchor.end - 1] = states[beam[0].state_index]
        outlier.forward = beam[0].forward * OUTLIER_LIKELIHOOD
        outlier.viterbi_score = beam[0].viterbi_score * OUTLIER_LIKELIHOOD
        outlier.backpointer = 0
    else:
        states[anchor.end - 1] = states[anchor.first]
        outlier.forward = outlier.viterbi_score = OUTLIER_LIKELIHOOD
        outlier.anchor_index = outlier.backpointer = -1
    outlier.reverse_state, outlier.likelihood = -1, OUTLIER_LIKELIHOOD
    for slot in range(LANE_COUNT):
        outlier_weights[slot] = slot == 0
        if slot >= beam_size:
            beam[slot].state_index = -1

    total = max_score = np.float32(1e-37)
    for state in states[anchor.first : anchor.end]:
        total, max_score = total + state.forward, max(max_score, state.viterbi_score)
    for state in states[anchor.first : anchor.end]:
        state.forward /= total
        state.viterbi_score /= max_score
    anchor.scale = total


@kernel
def _run_backward_pass(fixes: np.ndarray, candidates: Candidates, lattice: Lattice) -> None:
    trace_start, anchors, states, _ = candidates
    for trace_index in range(len(trace_start) - 1):
        for anchor_index in range(
            trace_start[trace_index + 1] - 1, trace_start[trace_index] - 1, -1
        ):
            anchor = anchors[anchor_index]
            is_last = anchor_index == trace_start[trace_index + 1] - 1
            for state in states[anchor.first : anchor.end]:
                state.backward = is_last
            if is_last:
                continue
            next_anchor = anchors[anchor_index + 1]
            u_turn_weight = compute_u_turn_weight(fixes, anchor, next_anchor)
            for slot in range(LANE_COUNT):
                source = lattice.beams[anchor_index + 1, slot].state_index
                if source < 0:
                    break
                total = 0.0
                for state_index in range(next_anchor.first, next_anchor.end):
                    state = states[state_index]
                    total += (
                        np.float64(state.backward)
                        * state.likelihood
                        * lattice.transition_weights[state_index, slot]
                    )
                total /= next_anchor.scale
                states[source].backward += total
                if states[source].reverse_state >= 0:
                    states[states[source].reverse_state].backward += u_turn_weight * total
