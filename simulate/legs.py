"""Generate each taxi's sequence of legs: cruising, waiting for a passenger, and the trip."""

from datetime import UTC, datetime, time, timedelta

import numpy as np
import polars as pl
from scipy.optimize import brentq

from fleettopics.common.timezones import get_timezone, to_local_time

from .demand import PERIOD_OF_HOUR, PERIODS, Demand
from .plan import FleetPlan

# Relative demand per hour, from 1 to 9, for a workday and for a weekend day.
_HOURLY_DEMAND = np.array([[int(level) for level in day] for day in (
    "211112699754444458998543",
    "543211245555555556777665",
)]) / 9  # fmt: skip
_SHIFT_H = 4
_MAIN_TOPIC_SHARE = 0.85  # the share of a taxi's peak trips that belong to its main topic
_PEAK_DELAY = 0.25
BOARDING_S = 12


def compute_day_boundaries(plan: FleetPlan) -> pl.Series:
    """Return the start of each local day, and the end of the last day, in UTC."""
    days = pl.date_range(plan.first_day, plan.first_day + timedelta(plan.days), eager=True)
    zone = get_timezone(plan.timezone)
    return pl.Series([datetime.combine(day, time(), zone).astimezone(UTC) for day in days])


def generate_legs(
    plan: FleetPlan, demand: Demand, seconds: np.ndarray, rng: np.random.Generator
) -> pl.DataFrame:
    """Return the legs of all taxis, sorted by taxi and start time.

    The columns are [taxi, start_s, fixes, origin, goal, from_fraction, to_fraction, occupied,
    driving_s]. `seconds` is the matrix of driving times between stops. A leg starts with a fix, so
    the first fix after an occupancy change lies on the link of that change.
    """
    days = compute_day_boundaries(plan)
    hours = pl.datetime_range(days[0], days[-1], "1h", closed="left", eager=True)
    local_hours = to_local_time(hours, plan.timezone)
    hour_of_day = local_hours.dt.hour().to_numpy()
    demand_level = _HOURLY_DEMAND[
        (local_hours.dt.weekday() > 5).cast(pl.Int8).to_numpy(), hour_of_day
    ]
    next_duty = _compute_next_duty_hours(plan, demand_level, rng)
    fleet = _FleetState(plan, seconds, rng)
    topic_probabilities = _generate_topic_probabilities(plan, rng)
    origins, destinations = (
        _CategoricalSampler(demand.origins, rng),
        _CategoricalSampler(demand.destinations, rng),
    )
    topics = _CategoricalSampler(topic_probabilities, rng)

    while len(taxis := np.flatnonzero(fleet.time_s < len(hours) * 3600)):
        hour = fleet.time_s[taxis] // 3600
        resume_hour = next_duty[taxis, hour]
        is_off_duty = resume_hour > hour
        fleet.end_shifts(taxis[is_off_duty], until_s=resume_hour[is_off_duty] * 3600)
        taxis, hour = taxis[~is_off_duty], hour[~is_off_duty]

        # Topics assign a trip to the period of its drop-off, which is about two legs later.
        ends = np.minimum((fleet.time_s[taxis] + plan.trip_m / 2) // 3600, len(hours) - 1)
        period = PERIOD_OF_HOUR[hour_of_day[ends.astype(int)]]
        topic = topics.sample_indexes(period * plan.taxis + taxis)
        delay = 1 + _PEAK_DELAY * demand_level[hour]
        is_cruising = rng.random(len(taxis)) > 0.15 + 0.8 * demand_level[hour]
        fleet.add_legs(
            taxis[is_cruising], origins.sample_indexes(topic[is_cruising]), delay[is_cruising]
        )
        wait_s = BOARDING_S + rng.exponential(25 / demand_level[hour])
        fleet.add_legs(taxis, origins.sample_indexes(topic), delay, wait_s=wait_s)
        goals = destinations.sample_indexes(period * plan.topics + topic)
        fleet.add_legs(taxis, goals, delay, wait_s=BOARDING_S, occupied=True)

    legs = {name: np.concatenate([leg[name] for leg in fleet.legs]) for name in fleet.legs[0]}
    start_s = pl.col("start_s") + days.dt.epoch("s")[0]
    return pl.DataFrame(legs).with_columns(start_s).sort("taxi", "start_s")


class _FleetState:
    """Each taxi's current time and position, and all legs generated so far."""

    def __init__(self, plan: FleetPlan, seconds: np.ndarray, rng: np.random.Generator) -> None:
        self._interval_s, self._seconds, self._rng = plan.interval_s, seconds, rng
        self.time_s = rng.integers(0, 600, plan.taxis)
        self._stop = rng.integers(0, len(seconds), plan.taxis)
        self._fraction = np.full(plan.taxis, 0.5)
        self._has_driven = np.zeros(plan.taxis, dtype=bool)
        self.legs: list[dict[str, np.ndarray]] = []

    def add_legs(
        self,
        taxis: np.ndarray,
        goals: np.ndarray,
        delay: np.ndarray | float,
        *,
        wait_s: np.ndarray | float = 0,
        occupied: bool = False,
    ) -> None:
        origins = self._stop[taxis]
        driving_s = self._seconds[origins, goals] * delay * self._rng.lognormal(0, 0.1, len(taxis))
        fixes = ((BOARDING_S + driving_s + wait_s) // self._interval_s).astype(np.int64) + 1
        stop_fractions = self._rng.uniform(0.25, 0.75, len(taxis))
        fraction = np.where(origins == goals, self._fraction[taxis], stop_fractions)
        self.legs.append(
            {
                "taxi": taxis,
                "start_s": self.time_s[taxis],
                "fixes": fixes,
                "origin": origins,
                "goal": goals,
                "from_fraction": self._fraction[taxis],
                "to_fraction": fraction,
                "occupied": np.full(len(taxis), occupied),
                "driving_s": driving_s,
            }
        )
        self.time_s[taxis] += fixes * self._interval_s
        self._stop[taxis], self._fraction[taxis], self._has_driven[taxis] = goals, fraction, True

    def end_shifts(self, taxis: np.ndarray, until_s: np.ndarray) -> None:
        """Add a vacant leg that records the last drop-off, then skip ahead to `until_s`."""
        active_taxis = taxis[self._has_driven[taxis]]
        self.add_legs(active_taxis, self._stop[active_taxis], 1.0)
        jitter_s = self._rng.integers(0, 600, len(taxis))
        self.time_s[taxis] = np.maximum(self.time_s[taxis], until_s + jitter_s)


class _CategoricalSampler:
    """Samples many categorical distributions: the rows of `weights`, leading axes flattened."""

    def __init__(self, weights: np.ndarray, rng: np.random.Generator) -> None:
        self._cumulative, self._size, self._rng = weights.cumsum(), weights.shape[-1], rng

    def sample_indexes(self, rows: np.ndarray) -> np.ndarray:
        uniform_samples = rows + self._rng.uniform(1e-6, 1 - 1e-6, len(rows))
        return np.searchsorted(self._cumulative, uniform_samples) - rows * self._size


def _generate_topic_probabilities(plan: FleetPlan, rng: np.random.Generator) -> np.ndarray:
    """Return the topic probabilities [period, taxi, topic].

    In a peak period each taxi has at most two topics; otherwise all taxis share one distribution.
    """
    probabilities = np.zeros((len(PERIODS), plan.taxis, plan.topics))
    taxis = np.arange(plan.taxis)
    for peak in range(2):
        main_topics = rng.permutation(plan.taxis) % plan.topics
        reassigned_taxis = rng.permutation(plan.taxis)[: plan.taxis // 10]
        main_topics[reassigned_taxis] = rng.integers(0, plan.topics, len(reassigned_taxis))
        probabilities[peak, taxis, main_topics] = _MAIN_TOPIC_SHARE
        probabilities[peak, taxis, rng.integers(0, plan.topics, plan.taxis)] += (
            1 - _MAIN_TOPIC_SHARE
        )
    probabilities[2:] = rng.dirichlet(np.full(plan.topics, 1.5), (2, 1))
    return probabilities


def _compute_next_duty_hours(
    plan: FleetPlan, demand_level: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the matrix [taxi, hour] of the first on-duty hour at or after each hour."""
    hours = np.arange(len(demand_level))
    duty_scale = brentq(
        lambda scale: np.minimum(scale * demand_level, 1).mean() - plan.hours_per_day / 24, 0, 10
    )
    shift = (hours + rng.integers(0, _SHIFT_H, (plan.taxis, 1))) // _SHIFT_H
    duty_thresholds = np.take_along_axis(rng.random((plan.taxis, shift.max() + 1)), shift, axis=1)
    on_duty = np.where(duty_thresholds < duty_scale * demand_level, hours, len(demand_level))
    return np.minimum.accumulate(on_duty[:, ::-1], axis=1)[:, ::-1]
