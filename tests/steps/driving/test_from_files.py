"""The four driving-style methods on input files, as the demo runs them."""

import polars as pl
import pytest
from planted_styles import generate_fleet

from fleettopics.models.driving import classification
from fleettopics.pipeline.context import Context
from fleettopics.settings import Settings
from fleettopics.simulate.city import write_city
from fleettopics.simulate.styles import DEFAULT_FLEET_PROFILES, simulate_car_following
from fleettopics.steps.demo.directory import DemoDirectory
from fleettopics.steps.driving import spool
from fleettopics.steps.driving.demo import fit_demo_styles
from fleettopics.steps.driving.methods import find_following, find_patterns, find_trip_styles
from fleettopics.steps.roads.store import import_roads

PROFILE_BY_DRIVER = {
    f"driver-{index:02}": profile for index, profile in enumerate(DEFAULT_FLEET_PROFILES, 1)
}


def fetch_rows(context, query):
    return context.connection.execute(query).fetchall()


@pytest.fixture(scope="module")
def demo_context(new_database, tmp_path_factory):
    database, directory = new_database(), tmp_path_factory.mktemp("styles")
    with database.connect() as connection, pytest.MonkeyPatch.context() as patch:
        patch.setattr(classification, "TREE_COUNT", 15)
        context = Context(database, connection, Settings())
        import_roads(context, write_city(directory).roads)
        fit_demo_styles(context, DemoDirectory(directory))
        yield context


def test_driver_profiles_equal_the_planted_styles(demo_context):
    profiles = dict(fetch_rows(demo_context, "select driver, style from driver_profile"))
    style_by_profile = {"calm": "non-aggressive", "timid": "non-aggressive"}
    assert profiles == {
        driver: style_by_profile.get(profile, profile)
        for driver, profile in PROFILE_BY_DRIVER.items()
    }


def test_aberrant_drivers_are_exactly_the_planted_ones(demo_context):
    actual = {
        (PROFILE_BY_DRIVER[d], kind)
        for d, kind in fetch_rows(demo_context, "select driver, kind from aberrant_driver")
    }
    assert actual == {("timid", "timid"), ("aggressive", "bold"), ("risky", "bold")}


def test_fleet_state_is_slower_in_rain_and_shares_sum_to_one(demo_context):
    query = """select condition, sum(fleet_state.share * speed_kmh), sum(fleet_state.share)
        from fleet_state join driving_state using (state) group by condition"""
    speeds = {condition: speed for condition, speed, _ in fetch_rows(demo_context, query)}
    assert speeds["rain"] < 0.98 * speeds["dry"]
    assert {"morning peak", "evening peak", "off-peak", "weekday", "weekend"} < set(speeds)
    assert [total for _, _, total in fetch_rows(demo_context, query)] == pytest.approx(
        [1] * len(speeds)
    )


def test_following_styles_equal_the_planted_styles(demo_context):
    actual = dict(
        fetch_rows(demo_context, "select vehicle::integer, style from vehicle_following_style")
    )
    assert actual == dict(simulate_car_following().select("Vehicle_ID", "style").unique().rows())


def test_driving_events_lie_near_their_links_and_sum_to_link_totals(demo_context):
    ((events, kinds, max_distance_m),) = fetch_rows(
        demo_context,
        """select count(*), count(distinct kind),
        max(st_distance(e.geom::geography, link.geom::geography))
        from driving_event e join link using (link_id)""",
    )
    assert (kinds, max_distance_m < 25) == (4, True)
    assert fetch_rows(demo_context, "select sum(events) from link_style") == [(events,)]


def test_telematics_samples_are_stored_with_their_speeds(demo_context):
    query = "select count(*), max(speed_kmh) from telematics_sample where speed_kmh > 10.05"
    speeds = generate_fleet().filter(pl.col("speed_kmh") > 10.05)["speed_kmh"]
    assert fetch_rows(demo_context, query)[0] == pytest.approx((len(speeds), speeds.max()))


def test_pattern_scores_are_independent_of_row_order_duplicates_and_chunk_size(
    context, tmp_path, monkeypatch
):
    fleet = generate_fleet(("calm", "risky"), 4).drop("profile")
    fleet.write_csv(tmp_path / "tidy.csv")
    find_patterns(context, [tmp_path / "tidy.csv"])
    (tmp_path / "messy").mkdir()
    for name in "ab":
        fleet.sample(fraction=1, shuffle=True, seed=ord(name)).write_csv(
            tmp_path / f"messy/{name}.csv"
        )
    monkeypatch.setattr(spool, "ROWS_PER_CHUNK", 500)
    monkeypatch.setattr(spool, "ROWS_IN_MEMORY", 0)
    for _ in range(2):
        find_patterns(context, [tmp_path / "messy"], score_only=True)
    query = "select trip, pattern, share from drive_pattern where source like '%{}%' order by 1, 2"
    assert (
        fetch_rows(context, query.format("messy"))
        == fetch_rows(context, query.format("tidy"))
        != []
    )


def test_failed_fit_keeps_the_stored_model(context, tmp_path):
    simulate_car_following().write_csv(tmp_path / "many.csv")
    simulate_car_following().head(50).write_csv(tmp_path / "few.csv")
    find_following(context, [tmp_path / "many.csv"])
    with pytest.raises(ValueError, match="only 50 frames"):
        find_following(context, [tmp_path / "few.csv"])
    assert fetch_rows(context, "select count(*) from vehicle_following_style") == [(24,)]


def test_followers_with_long_headways_are_not_aggressive(context, tmp_path):
    pairs = simulate_car_following().with_columns(pl.col("Space_Headway", "Time_Headway") * 3)
    pairs.filter((pl.col("Vehicle_ID") > 2) | (pl.col("Frame_ID") < 20)).write_csv(
        tmp_path / "a.csv"
    )
    find_following(context, [tmp_path / "a.csv"])
    styles = dict(fetch_rows(context, "select vehicle, style from vehicle_following_style"))
    assert styles.pop("2") is None
    assert set(styles.values()) == {"moderate", "traditional"}


def test_scoring_without_a_stored_model_raises(context):
    with pytest.raises(ValueError, match="without --score"):
        find_trip_styles(context, score_only=True)
