"""Estimate pick-ups per vacant pass, and vacant passes per hour, for each link.

Counts are matrices [link, slot]. A slot is an hour of a workday (0-23) or of a weekend day (24-47).
"""

import numpy as np

SLOT_COUNT = 48
# Gamma prior on a link's rate relative to the city's: 0.5 events observed for 0.25 expected. Its
# mean is above 1 because through roads dominate the city's rate, and a link with little data is not
# a through road.
_PRIOR_EVENTS, _PRIOR_EXPECTED = 0.5, 0.25
_SLOT_PRIOR_EVENTS = 4.0  # the weight, in events, of a link's overall rate in each slot
# Weights of the counts of an adjacent hour and of the other day type in a slot's estimate.
_ADJACENT_HOUR_WEIGHT, _OTHER_DAY_TYPE_WEIGHT = 0.4, 0.2


def count_events_by_slot(
    link_ids: np.ndarray,
    event_link_ids: np.ndarray,
    event_slots: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Sum events into a matrix [link, slot]. `link_ids` is sorted; other links are ignored."""
    rows = np.searchsorted(link_ids, event_link_ids)
    rows[np.append(link_ids, 0)[rows] != event_link_ids] = len(link_ids)
    counts = np.bincount(rows * SLOT_COUNT + event_slots, weights, (len(link_ids) + 1) * SLOT_COUNT)
    return counts.reshape(-1, SLOT_COUNT)[:-1].astype(np.int32)


def estimate_pickups_per_pass(pickups: np.ndarray, vacant_passes: np.ndarray) -> np.ndarray:
    # A pick-up on the link of the previous drop-off has no vacant pass, so count it as one.
    return np.minimum(_estimate_shrunk_rates(pickups, np.maximum(vacant_passes, pickups)), 1)


def estimate_vacant_passes_per_hour(vacant_passes: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Return vacant passes per hour. `days` is the number of observed days of each slot."""
    return _estimate_shrunk_rates(vacant_passes, np.broadcast_to(days, vacant_passes.shape))


def _estimate_shrunk_rates(events: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """Return Gamma-Poisson posterior means, shrinking slot to link and link to city.

    Rates are estimated relative to the city's rate in each slot, so that a link used only in peak
    hours is not overestimated.
    """
    events, exposure, slot_weights = (
        events.astype(np.float32),
        exposure.astype(np.float32),
        _build_slot_weights(),
    )
    city_events, city_exposure = events.sum(axis=0), exposure.sum(axis=0)
    overall_rate = (city_events.sum() + 1) / (city_exposure.sum() + 1)
    smoothed_rates = (city_events @ slot_weights + 1) / (
        city_exposure @ slot_weights + 1 / overall_rate
    )
    city_rates = (city_events + 1) / (city_exposure + 1 / smoothed_rates)

    expected = exposure * city_rates
    link_factors = (events.sum(axis=1) + _PRIOR_EVENTS) / (expected.sum(axis=1) + _PRIOR_EXPECTED)
    return (
        city_rates
        * (events @ slot_weights + _SLOT_PRIOR_EVENTS)
        / (expected @ slot_weights + _SLOT_PRIOR_EVENTS / link_factors[:, None])
    )


def _build_slot_weights() -> np.ndarray:
    """Return the matrix [slot, slot] of the weight of one slot's counts in another's estimate."""
    hour_differences = np.abs(np.subtract.outer(np.arange(24), np.arange(24)))
    hour_weights = _ADJACENT_HOUR_WEIGHT ** np.minimum(hour_differences, 24 - hour_differences)
    return np.kron([[1, _OTHER_DAY_TYPE_WEIGHT], [_OTHER_DAY_TYPE_WEIGHT, 1]], hour_weights).astype(
        np.float32
    )
