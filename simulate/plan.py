"""The parameters of a fleet simulation."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class FleetPlan:
    """A fleet's size, schedule, demand and GPS noise. The defaults suit a town 7 km across."""

    taxis: int = 50
    days: int = 14
    first_day: date = date(2025, 6, 2)
    timezone: str = "UTC"
    interval_s: int = 60
    hours_per_day: float = 4.5  # mean on-duty hours per taxi
    topics: int = 10
    links_per_topic: int = 14
    pickup_links: int = 500
    topic_radius_m: float = 300
    trip_m: float = 1_100  # decay length of a topic's origins from its centre
    noise_m: float = 5
    seed: int = 0


PAPER_WEEK = FleetPlan(
    taxis=2_060,
    days=7,
    first_day=date(2014, 6, 2),
    timezone="Asia/Shanghai",
    interval_s=40,
    hours_per_day=12.75,
    links_per_topic=80,
    pickup_links=1_000,
    topic_radius_m=1_200,
    trip_m=2_500,
    noise_m=10,
)
"""The size of the Wuhan study's data, for the roads of a large city."""
