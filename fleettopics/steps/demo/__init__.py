"""Generate the demo's input files: a synthetic city and two weeks of taxi GPS."""

from dataclasses import dataclass, replace
from pathlib import Path

from fleettopics.mapmatch.roads import read_roads
from fleettopics.simulate.city import TIMEZONE, write_city
from fleettopics.simulate.files import write_days
from fleettopics.simulate.fleet import Fleet
from fleettopics.simulate.plan import FleetPlan

DEMO_PLAN = FleetPlan(timezone=TIMEZONE)
TINY_PLAN = replace(DEMO_PLAN, taxis=12, days=3, hours_per_day=6, pickup_links=100)


@dataclass(frozen=True)
class Demo:
    roads: Path  # also contains the places
    zones: Path
    gps: list[Path]  # one file per day
    fleet: Fleet  # ground truth: `fleet.topics`, and the links in `fleet.generate_fixes()`


def write_demo(directory: Path, plan: FleetPlan = DEMO_PLAN) -> Demo:
    """Write the demo's files to `directory`. They are deterministic, so a rerun loads nothing.

    `plan` gives the fleet's size, days and topics.
    """
    city = write_city(directory)
    links = read_roads(city.roads).links
    fleet = Fleet(links, plan, centres=city.centres[: plan.topics])
    return Demo(city.roads, city.zones, write_days(fleet, directory / "gps"), fleet)
