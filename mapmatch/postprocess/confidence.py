"""Compute each fix's confidence: the probability that its true link is in the matched block."""

import numpy as np

from ..hmm.candidates import SPARSE_INTERVAL_S, Candidates
from ..hmm.emission import TOTAL_ERROR_MASS, integrate_error_density
from ..runtime.jit import inlined_kernel, kernel
from .segments import Routes

# Errors a few seconds apart are correlated, so this fraction of the noise remains after smoothing.
SMOOTHED_NOISE_RATIO = 0.65


@kernel
def compute_confidence(
    links: np.ndarray,
    fixes: np.ndarray,
    traces: np.ndarray,
    candidates: Candidates,
    routes: Routes,
    confidence: np.ndarray,
) -> None:
    """Fill `confidence` for the matched fixes.

    A sparse anchor gets its block's posterior. Any other fix gets the route's posterior, times the
    probability that the fix lies between the two ends of its block.
    """
    segments, traversals, locations = routes
    for segment in segments:
        noise = traces[segment.trace].noise
        previous_index = segment.first_fix
        route_posterior = -1.0
        for next_index in range(segment.first_fix, segment.last_fix + 1):
            location = locations[next_index]
            if location.anchor_index < 0:
                continue
            time = fixes[next_index].time
            is_dense = (
                next_index > segment.first_fix
                and time - fixes[next_index - 1].time < SPARSE_INTERVAL_S
            ) or (
                next_index < segment.last_fix
                and fixes[next_index + 1].time - time < SPARSE_INTERVAL_S
            )
            if not is_dense:
                own_traversal = traversals[location.traversal_index : location.traversal_index + 1]
                confidence[next_index] = _compute_block_posterior(
                    links, candidates, location.anchor_index, own_traversal
                )
            if is_dense or next_index > previous_index + 1:
                if route_posterior < 0:
                    route_posterior = _compute_route_posterior(
                        links, candidates, segment, traversals, locations[previous_index]
                    )
                previous_posterior = route_posterior
                route_posterior = _compute_route_posterior(
                    links, candidates, segment, traversals, location
                )
                spread = 5 * (noise * (SMOOTHED_NOISE_RATIO if is_dense else 1.5)) ** 2
                for i in range(min(previous_index + 1, next_index), next_index + is_dense):
                    if locations[i].traversal_index >= 0:
                        posterior = (
                            route_posterior
                            if i == next_index
                            else (previous_posterior + route_posterior) / 2
                        )
                        block_probability = _compute_block_probability(
                            links, traversals, segment, locations[i], spread
                        )
                        confidence[i] = posterior * block_probability
            else:
                route_posterior = -1.0
            previous_index = next_index


@inlined_kernel
def _compute_block_posterior(
    links: np.ndarray, candidates: Candidates, anchor_index: int, traversals: np.ndarray
) -> float:
    """Return the posterior probability that the anchor lies in a block of any of `traversals`."""
    anchor, total = candidates.anchors[anchor_index], 0.0
    for state in candidates.states[anchor.first : anchor.end - 1]:
        for traversal in traversals:
            if links[traversal.arc >> 1].block == links[state.arc >> 1].block:
                total += state.forward * state.backward
                break
    return min(total, 1.0)


@inlined_kernel
def _compute_route_posterior(
    links: np.ndarray,
    candidates: Candidates,
    segment: np.record,
    traversals: np.ndarray,
    location: np.record,
) -> float:
    low = max(location.traversal_index - 3, segment.first_traversal)
    high = min(location.traversal_index + 4, segment.end_traversal)
    return _compute_block_posterior(links, candidates, location.anchor_index, traversals[low:high])


@inlined_kernel
def _compute_block_probability(
    links: np.ndarray,
    traversals: np.ndarray,
    segment: np.record,
    location: np.record,
    spread: float,
) -> float:
    first = last = location.traversal_index
    block = links[traversals[first].arc >> 1].block
    while first > segment.first_traversal and links[traversals[first - 1].arc >> 1].block == block:
        first -= 1
    while last + 1 < segment.end_traversal and links[traversals[last + 1].arc >> 1].block == block:
        last += 1
    mass_behind = integrate_error_density(location.position - traversals[first].begin, spread)
    mass_ahead = integrate_error_density(traversals[last].end - location.position, spread)
    return min((mass_behind + mass_ahead) / TOTAL_ERROR_MASS, 1.0)
