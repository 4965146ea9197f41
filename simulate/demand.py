"""Generate the planted topics: the distributions of trip origins and destinations.

A topic is a set of destination links in one neighbourhood. It has one set per period of the day,
and its evening set overlaps its morning set. Its origins are on the surrounding links, and are
concentrated on a few hot spots.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.cluster.vq import kmeans2

from fleettopics.common.errors import InputError

from .arcs import Arcs
from .plan import FleetPlan

PERIODS = ("morning", "evening", "daytime", "night")
PERIOD_OF_HOUR = np.repeat([3, 0, 2, 1, 3], [6, 4, 7, 4, 3])
_MIN_STOP_LINK_M = 60  # on a shorter link, GPS noise makes the stop's link ambiguous
_WALKING_DISTANCE_M = 700
_OFF_PEAK_BACKGROUND_SHARE = 0.35  # the share of off-peak trips whose destination ignores the topic


@dataclass(frozen=True)
class Demand:
    stops: np.ndarray  # arc indexes
    positions: np.ndarray  # each stop's position
    destinations: np.ndarray  # [period, topic, stop]; sums to 1 over the stops
    origins: np.ndarray  # [topic, stop]; sums to 1 over the stops

    def build_topic_table(self, arcs: Arcs) -> pl.DataFrame:
        period, topic, stop = np.nonzero(self.destinations[:2])
        return pl.DataFrame(
            {
                "period": np.array(PERIODS)[period],
                "topic": topic,
                "link_id": arcs.table["link_id"].gather(self.stops[stop]),
                "p_link_given_topic": self.destinations[period, topic, stop],
            }
        )


def generate_demand(
    arcs: Arcs, plan: FleetPlan, centres: np.ndarray | None, rng: np.random.Generator
) -> Demand:
    stop_arcs = _select_stop_arcs(arcs, rng)
    stops_per_topic = 2 * plan.links_per_topic
    if len(stop_arcs) < plan.topics * stops_per_topic:
        raise InputError(
            f"{plan.topics} topics of {plan.links_per_topic} links need "
            f"{plan.topics * stops_per_topic} connected links with a stop, "
            f"and these roads have {len(stop_arcs)}"
        )
    positions, _ = arcs.interpolate_positions(stop_arcs, 0.5)
    topic_centres = (
        _choose_topic_centres(positions, plan, rng)
        if centres is None
        else arcs.plane.project_to_metres(*centres.T)
    )

    is_available = np.ones(len(stop_arcs), dtype=bool)
    selections = []
    for centre in topic_centres:
        log_weights = -0.5 * (np.abs(positions - centre) / plan.topic_radius_m) ** 2
        selections.append(
            rng.permutation(
                _sample_without_replacement(log_weights, is_available, stops_per_topic, rng)
            )
        )
    log_weights = -np.abs(positions[:, None] - topic_centres).min(axis=1) / plan.trip_m
    selections.append(
        _sample_without_replacement(
            log_weights, is_available, min(plan.pickup_links, is_available.sum()), rng
        )
    )
    selected = np.concatenate(selections)

    popularity = rng.lognormal(0, 1.1, len(selected))
    distance = np.abs(positions[selected] - topic_centres[:, None])
    origins = (
        popularity
        * np.exp(-distance / plan.trip_m)
        * (distance / _WALKING_DISTANCE_M).clip(0, 1) ** 4
    )
    destinations = _generate_destinations(plan, len(selected), rng)
    destinations[2:] *= 1 - _OFF_PEAK_BACKGROUND_SHARE
    destinations[2:] += _OFF_PEAK_BACKGROUND_SHARE * popularity / popularity.sum()
    return Demand(
        stop_arcs[selected],
        positions[selected],
        destinations,
        origins / origins.sum(1, keepdims=True),
    )


def _select_stop_arcs(arcs: Arcs, rng: np.random.Generator) -> np.ndarray:
    """Return one randomly chosen arc of every link on which a taxi may stop."""
    is_expressway = (
        arcs.table["highway"].str.contains("motorway|trunk|_link").fill_null(False).to_numpy()
    )
    candidates = rng.permutation(
        np.flatnonzero(~is_expressway & (arcs.length_m >= _MIN_STOP_LINK_M))
    )
    return candidates[arcs.table["link_id"].gather(candidates).is_first_distinct().to_numpy()]


def _choose_topic_centres(
    positions: np.ndarray, plan: FleetPlan, rng: np.random.Generator
) -> np.ndarray:
    """Return k-means centres of the inner part of the network, where taxis operate."""
    distance_from_median = np.abs(
        positions - complex(np.median(positions.real), np.median(positions.imag))
    )
    inner = positions[
        np.argsort(distance_from_median)[
            : max((distance_from_median < 4 * plan.trip_m).sum(), len(positions) // 4)
        ]
    ]
    centres, _ = kmeans2(
        np.column_stack([inner.real, inner.imag]), plan.topics, minit="++", seed=rng
    )
    return centres[:, 0] + 1j * centres[:, 1]


def _sample_without_replacement(
    log_weight: np.ndarray, is_available: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Sample `count` available indexes by weight (Gumbel top-k), and mark them unavailable."""
    keys = np.where(is_available, log_weight + rng.gumbel(size=len(is_available)), -np.inf)
    selected = np.argsort(-keys)[:count]
    is_available[selected] = False
    return selected


def _generate_destinations(
    plan: FleetPlan, stop_count: int, rng: np.random.Generator
) -> np.ndarray:
    size = plan.links_per_topic
    rank_weights = 1 / (np.arange(size) + 2)
    destinations = np.zeros((len(PERIODS), plan.topics, stop_count))
    for topic in range(plan.topics):
        topic_stops = np.arange(2 * size) + topic * 2 * size
        replaced_count = round(size * rng.uniform(0.15, 0.85))
        period_stops = (
            topic_stops[:size],
            topic_stops[replaced_count : replaced_count + size],
            topic_stops[::2],
            topic_stops[1::2],
        )
        for period, links in enumerate(period_stops):
            destinations[period, topic, rng.permutation(links)] = rank_weights / rank_weights.sum()
    return destinations
