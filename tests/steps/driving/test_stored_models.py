"""Models after a round trip through jsonb, and the repair of format 10's trip models."""

import json

import numpy as np
import polars as pl
import pytest
from datasets import open_dataset
from planted_styles import convert_to_drives, generate_fleet, generate_trip_table
from polars.testing import assert_frame_equal

from fleettopics.common.errors import DatasetStateError
from fleettopics.models.driving import following, patterns, states, trips
from fleettopics.pipeline.step import StepRun
from fleettopics.sql import files, migrate
from fleettopics.steps.driving import repair, store
from fleettopics.steps.driving.rescore import rescore_changes
from fleettopics.steps.registry import PIPELINE

RECIPES = ["default", "paper"]
SCORES_QUERY = "select trip, style, reasons, features from trip_style order by trip"


@pytest.fixture(scope="module")
def drives():
    fleet = generate_fleet(("calm", "aggressive", "risky"), 5)
    return convert_to_drives(fleet.with_columns(source=pl.lit("drives.csv")))


def assert_round_trip_preserves_scores(connection, method, fit, data):
    store.replace_model(connection, method, fit, "default")
    actual = store.read_model(connection, method).compute_scores(data)
    expected = fit.model.compute_scores(data)
    assert len(expected[method.score_tables[0]]) > 0
    for name, trip_table in expected.items():
        assert_frame_equal(actual[name], trip_table, check_exact=True)


@pytest.mark.parametrize("recipe", RECIPES)
def test_stored_states_model_scores_like_the_fit(context, drives, recipe):
    fit = states.fit_states([drives], recipe=recipe, states=3)
    assert_round_trip_preserves_scores(context.connection, store.STATES, fit, drives)


def test_stored_patterns_model_scores_like_the_fit(context, drives):
    fit = patterns.fit_patterns([drives], patterns=3)
    assert_round_trip_preserves_scores(context.connection, store.PATTERNS, fit, drives)


def test_stored_following_model_scores_like_the_fit(context):
    rng = np.random.default_rng(0)
    frames = {
        "source": "a.csv",
        "vehicle": "b",
        "leader": "a",
        "seconds": np.arange(500.0),
        "speed_ms": rng.uniform(10, 12, 500),
        "space_headway_m": rng.uniform(5, 60, 500),
    }
    episodes = following.cut_episodes(pl.DataFrame(frames))
    fit = following.fit_following([episodes])
    assert_round_trip_preserves_scores(context.connection, store.FOLLOWING, fit, episodes)


@pytest.mark.parametrize("recipe", RECIPES)
def test_stored_trips_model_scores_like_the_fit(context, drives, recipe):
    fit = trips.fit_trips(trips.derive_trips([drives]), recipe=recipe, compare=False)
    assert_round_trip_preserves_scores(context.connection, store.TRIPS, fit, drives)


def write_format_10_model(connection, recipe, **extra_columns):
    """Store a model and its misordered scores as format 10 did. Return the correct scores."""
    trip_table = generate_trip_table(np.repeat([0.5, 2.5, 9], 30)).with_columns(
        source=pl.lit("trips.csv"),
        n_ha=pl.when(pl.int_range(pl.len()) > 0).then(pl.col("n_ha") * 3),
        **extra_columns,
    )
    trip_table = trip_table.select(pl.exclude("n_ha"), "n_ha")
    fit = trips.fit_trips(trip_table, recipe=recipe, compare=False)
    store.replace_model(connection, store.TRIPS, fit, recipe)
    store.add_scores(connection, [fit.model.score_table(trip_table)])
    expected = connection.execute(SCORES_QUERY).fetchall()

    features = {feature.name: feature.columns for feature in fit.model.features}
    query = "update style_model set parameters = parameters || %s returning parameters"
    ((parameters,),) = connection.execute(query, [json.dumps({"features": features})])
    misordered = [trips.Feature(name=k, columns=v) for k, v in parameters["features"].items()]
    store.delete_rows(connection, "trip_style")
    model = fit.model.model_copy(update={"features": misordered})
    store.add_scores(connection, [model.score_table(trip_table)])
    assert connection.execute(SCORES_QUERY).fetchall() != expected
    return expected


def run_migration(connection):
    (path,) = (path for path in migrate.MIGRATIONS if path.name.startswith("0012"))
    connection.execute(path.read_bytes())


def shuffle_components(connection):
    connection.execute(
        """with deleted as (delete from style_component returning *)
        insert into style_component select * from deleted order by md5(feature || component)"""
    )


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_upgrade_repairs_scores_in_any_physical_row_order(
    context, recipe, is_shuffled, monkeypatch
):
    monkeypatch.setattr(repair, "BATCH_SIZE", 40)
    expected = write_format_10_model(context.connection, recipe)
    if is_shuffled:
        shuffle_components(context.connection)
    run_migration(context.connection)
    open_dataset(context.database).upgrade()
    assert context.connection.execute(SCORES_QUERY).fetchall() == expected


def test_interrupted_repair_is_repeated_by_the_next_command(context, monkeypatch):
    connection = context.connection
    expected = write_format_10_model(connection, "paper")
    run_migration(connection)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(files, "execute_file", lambda *_, **__: 1 / 0)
        repair.repair_trip_scores(connection)
    repair.repair_trip_scores(connection)
    assert connection.execute(SCORES_QUERY).fetchall() == expected
    assert not connection.execute(
        "select from style_model where parameters ? 'needs_rescoring'"
    ).rowcount


@pytest.mark.parametrize(
    ("rate", "is_shuffled", "is_recovered"), [(0, True, True), (2, False, True), (2, True, False)]
)
def test_migration_orders_equal_loadings_only_if_interchangeable_or_in_insertion_order(
    context, rate, is_shuffled, is_recovered
):
    connection = context.connection
    write_format_10_model(connection, "paper", zz=pl.lit(0.0), y=pl.col("distance_km") * rate)
    # Both features have zero variance. Remove the rounding noise from their loadings.
    ((parameters,),) = connection.execute("select parameters from style_model")
    for loadings in parameters["rule"]["projection"]["components"]:
        loadings[2:4] = 0, 0
    connection.execute("update style_model set parameters = %s", [json.dumps(parameters)])
    connection.execute("update style_component set loading = loading * (feature like 'n_h_')::int")
    if is_shuffled:
        shuffle_components(connection)
    run_migration(connection)

    ((parameters,),) = connection.execute("select parameters from style_model")
    assert ("needs_refit" not in parameters) == is_recovered
    if not is_shuffled:
        names = [feature["name"] for feature in parameters["features"]]
        assert names == ["n_hb", "n_hc", "zz", "y", "n_ha"]


def test_model_with_unrecoverable_feature_order_raises_on_scoring(context, caplog):
    connection = context.connection
    write_format_10_model(connection, "default")
    connection.execute("delete from style_component; update dataset_state set timezone = 'UTC'")
    run_migration(connection)
    repair.repair_trip_scores(connection)

    with pytest.raises(DatasetStateError, match="Fit it again"):
        store.read_model(connection, store.TRIPS)
    rescore_changes(context, StepRun(PIPELINE.steps["styles"], context), ["trips"])
    assert "Fit it again" in caplog.text
