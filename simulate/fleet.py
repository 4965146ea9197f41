"""Simulate a taxi fleet on any roads, with planted topics and each fix's true link."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from .arcs import Arcs, Routes
from .demand import generate_demand
from .legs import BOARDING_S, compute_day_boundaries, generate_legs
from .plan import FleetPlan

_OUTLIER_SHARE, _OUTLIER_SCALE = 0.01, 5


class Fleet:
    """A simulated fleet.

    The attribute `topics` is the ground truth: [period, topic, link_id, p_link_given_topic].

    Args:
        links: The `links` of a `Roads`.
        plan: The simulation's parameters.
        banned_turns: The `banned_turns` of a `Roads`.
        centres: Each topic's (lon, lat). Default: k-means centres of the inner network.
    """

    def __init__(
        self,
        links: pl.DataFrame,
        plan: FleetPlan,
        *,
        banned_turns: pl.DataFrame | None = None,
        centres: np.ndarray | None = None,
    ) -> None:
        rng = np.random.default_rng(plan.seed)
        self.plan = plan
        self._arcs = Arcs(links, banned_turns)
        demand = generate_demand(self._arcs, plan, centres, rng)
        self.topics = demand.build_topic_table(self._arcs)
        self._routes = Routes(self._arcs, demand.stops, rng)
        self._legs = generate_legs(plan, demand, self._routes.seconds, rng)
        self._time_factors = rng.lognormal(0, 0.25, 10_007)

    def generate_days(self) -> Iterator[tuple[date, pl.DataFrame]]:
        """Yield each local day and its fixes, sorted by vehicle and time.

        The columns are those of the default layout, with `time` in the plan's time zone, followed
        by the ground truth: `link_id` and `forward`.
        """
        end_s = pl.col("start_s") + pl.col("fixes") * self.plan.interval_s
        for day_index, (start, end) in enumerate(
            pairwise(compute_day_boundaries(self.plan).dt.epoch("s"))
        ):
            legs = self._legs.filter(pl.col("start_s") < end, end_s > start)
            if len(legs):
                fixes = self._sample_fixes(legs, np.random.default_rng([self.plan.seed, day_index]))
                day_fixes = fixes.filter(
                    pl.col("time").dt.epoch("s").is_between(start, end, "left")
                )
                yield self.plan.first_day + timedelta(day_index), day_fixes

    def generate_fixes(self) -> pl.DataFrame:
        return pl.concat(fixes for _, fixes in self.generate_days()).sort("vehicle", "time")

    def _sample_fixes(self, legs: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        counts = legs["fixes"].to_numpy()
        leg = np.repeat(np.arange(len(legs)), counts)
        elapsed_s = (np.arange(len(leg)) - (counts.cumsum() - counts)[leg]) * self.plan.interval_s
        arc, fraction, speed_kmh = self._compute_progress(legs, leg, elapsed_s)
        position, heading = self._arcs.interpolate_positions(arc, fraction)

        east, north, speed_error, heading_error = rng.standard_normal((4, len(leg)))
        noise_scale = np.where(rng.random(len(leg)) < _OUTLIER_SHARE, _OUTLIER_SCALE, 1)
        lon, lat = self._arcs.plane.unproject_to_degrees(
            position + (east + 1j * north) * noise_scale * self.plan.noise_m
        )
        names = pl.Series([str(10_001 + taxi) for taxi in range(self.plan.taxis)])
        time = pl.Series((legs["start_s"].to_numpy()[leg] + elapsed_s) * 1_000_000)
        return pl.DataFrame(
            {
                "vehicle": names.gather(legs["taxi"].gather(leg)),
                "time": time.cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(
                    self.plan.timezone
                ),
                "lon": lon.round(6),
                "lat": lat.round(6),
                "speed_kmh": np.abs(speed_kmh * (1 + 0.1 * speed_error))
                .round(1)
                .astype(np.float32),
                "heading": (np.rint(heading + 6 * heading_error) % 360).astype(np.float32),
                "occupied": legs["occupied"].gather(leg),
                "link_id": self._arcs.table["link_id"].gather(arc),
                "forward": self._arcs.table["forward"].gather(arc),
            }
        )

    def _compute_progress(
        self, legs: pl.DataFrame, leg: np.ndarray, elapsed_s: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the arc, the fraction of its length, and the speed at `elapsed_s` into `leg`."""
        arc_legs, arc = self._routes.trace_routes(
            legs["origin"].to_numpy(), legs["goal"].to_numpy()
        )
        first = np.searchsorted(arc_legs, np.arange(len(legs)))
        last = np.append(first[1:], len(arc)) - 1
        entry_fractions, exit_fractions = np.zeros(len(arc)), np.ones(len(arc))
        entry_fractions[first], exit_fractions[last] = legs["from_fraction"], legs["to_fraction"]
        # The noise is indexed by start time and arc instead of sampled, so that a leg that crosses
        # midnight is identical on both days.
        time_factors = self._time_factors[
            (legs["start_s"].to_numpy()[arc_legs] + arc) % len(self._time_factors)
        ]
        time_shares = (
            self._arcs.seconds[arc] * (exit_fractions - entry_fractions) * time_factors + 1e-3
        )
        time_shares /= np.add.reduceat(time_shares, first)[arc_legs]
        cumulative_shares = time_shares.cumsum()  # leg n spans the range n to n + 1

        driving_s = np.maximum(legs["driving_s"].to_numpy()[leg], 1)
        share = (elapsed_s - BOARDING_S) / driving_s
        progress = leg + share.clip(0, 1)
        step = np.searchsorted(cumulative_shares, progress).clip(first[leg], last[leg])
        driven_fraction = (exit_fractions - entry_fractions)[step]
        fraction = (
            exit_fractions[step]
            - driven_fraction * (cumulative_shares[step] - progress) / time_shares[step]
        )
        speed_kmh = (
            3.6 * self._arcs.length_m[arc[step]] * driven_fraction / (time_shares[step] * driving_s)
        )
        return arc[step], fraction, np.where((share > 0) & (share < 1), speed_kmh, 0)
