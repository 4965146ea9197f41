from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
import shapely

from fleettopics.common.errors import InputError
from fleettopics.mapmatch.roads import build_roads_from_lines, read_roads
from fleettopics.simulate.files import write_fixes
from fleettopics.simulate.fleet import Fleet
from fleettopics.simulate.plan import FleetPlan
from fleettopics.simulate.truth import compute_recovery_cosines
from fleettopics.steps.demo import DEMO_PLAN, TINY_PLAN, write_demo


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"), DEMO_PLAN)


@pytest.fixture(scope="module")
def roads(demo):
    return read_roads(demo.roads)


@pytest.fixture(scope="module")
def dropoffs(demo):
    ends_trip = ~pl.col("occupied") & pl.col("occupied").shift().over("vehicle")
    return demo.fleet.generate_fixes().filter(ends_trip).with_columns(hour=pl.col("time").dt.hour())


def test_write_demo_is_deterministic(tmp_path):
    first, second = (write_demo(tmp_path / name, TINY_PLAN) for name in "ab")
    for first_path, second_path in zip(
        *([demo_files.roads, demo_files.zones, *demo_files.gps] for demo_files in (first, second)),
        strict=True,
    ):
        assert first_path.read_bytes() == second_path.read_bytes()


def test_noiseless_fixes_follow_connected_legal_routes(roads):
    plan = FleetPlan(taxis=2, days=2, interval_s=1, hours_per_day=24, noise_m=0, pickup_links=20)
    fixes = Fleet(roads.links, plan).generate_fixes()
    sample = fixes.sample(3000, seed=0)
    lines = roads.to_linestrings()[np.searchsorted(roads.links["link_id"], sample["link_id"])]
    assert shapely.distance(lines, shapely.points(sample.select("lon", "lat"))).max() < 1e-6

    driven = fixes.join(roads.links, on="link_id", maintain_order="left").with_columns(
        enters=pl.when("forward").then("from_node").otherwise("to_node"),
        leaves=pl.when("forward").then("to_node").otherwise("from_node"),
    )
    assert driven.filter("oneway")["forward"].all()
    arcs = driven.filter((pl.struct("link_id", "forward").rle_id().diff() == 1).over("vehicle"))
    assert (
        arcs.select((pl.col("enters") == pl.col("leaves").shift()).over("vehicle"))
        .to_series()
        .all()
    )
    assert fixes.select(pl.col("lat").diff().abs().over("vehicle").max()).item() * 111_000 < 60


@pytest.mark.parametrize(("period", "first_hour"), [("morning", 6), ("evening", 17)])
def test_dropoffs_follow_the_planted_topics(demo, dropoffs, period, first_hour):
    planted = demo.fleet.topics.filter(period=period)
    words = dropoffs.filter(pl.col("hour").is_between(first_hour, first_hour + 3))
    counts = words.group_by("link_id").agg(p_link_given_topic=pl.len())
    observed = counts.join(planted.select("link_id", "topic"), on="link_id")
    assert observed["p_link_given_topic"].sum() > 0.95 * len(words)
    assert compute_recovery_cosines(planted, observed).min() > 0.95


def test_dropoffs_peak_in_workday_rush_hours_and_on_weekend_nights(dropoffs):
    weekend = pl.col("time").dt.weekday() > 5
    workday_counts, weekend_counts = (
        np.bincount(dropoffs.filter(days)["hour"]) for days in (~weekend, weekend)
    )
    assert (
        min(workday_counts[8], workday_counts[18])
        > 1.5 * workday_counts[13]
        > 3 * workday_counts[3]
    )
    assert weekend_counts[1] / weekend_counts.sum() > 2 * workday_counts[1] / workday_counts.sum()


def test_daylight_saving_change_neither_drops_nor_duplicates_fixes(roads):
    plan = replace(TINY_PLAN, first_day=date(2025, 11, 1), hours_per_day=24, taxis=2)
    fleet = Fleet(roads.links, plan)
    assert [round(len(fixes) / 120) for _, fixes in fleet.generate_days()] == [24, 25, 24]
    assert set(
        fleet.generate_fixes()
        .select(pl.col("time").diff().over("vehicle").dt.total_seconds())
        .to_series()
    ) == {None, 60}


def test_wuhan_layout_has_local_times_and_metres_per_second(demo, tmp_path):
    fix = demo.fleet.generate_fixes().head(1).with_columns(speed_kmh=36.0)
    write_fixes(fix, tmp_path / "day.tsv", "wuhan")
    row = pl.read_csv(tmp_path / "day.tsv", separator="\t").row(0, named=True)
    assert row["Velocity"] == 10
    assert row["Date"] == f"{fix['time'][0].day} June 2025 {fix['time'][0]:%H:%M:%S}"


def test_fleet_rejects_a_network_with_too_few_links():
    with pytest.raises(InputError, match="these roads have 1"):
        Fleet(build_roads_from_lines([[(0, 0), (0.01, 0)]]).links, FleetPlan())


def test_recovery_cosines_match_a_merged_topic_only_once():
    columns = ["topic", "link_id", "p_link_given_topic"]
    planted = pl.DataFrame([(0, 1, 1.0), (1, 2, 1.0)], columns, orient="row")
    merged = pl.DataFrame([(5, 1, 3.0), (5, 2, 4.0)], columns, orient="row")
    assert compute_recovery_cosines(planted, merged) == pytest.approx([0, 0.8])
