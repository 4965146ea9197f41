import numpy as np
import polars as pl
import pytest
from planted_styles import generate_trip_table
from sklearn.metrics import roc_auc_score

from fleettopics.common.errors import InputError
from fleettopics.models.driving.trips import STYLES, TripsModel, fit_trips


def fit_and_score_trips(trips, **options):
    return fit_trips(trips, compare=False, **options).model.score_table(trips)["trip_style"]


@pytest.mark.parametrize("rates", [(0.5, 2.5, 9), (0.05, 1.5, 8)])
@pytest.mark.parametrize("normalisation", ["distance", "duration"])
def test_fit_trips_recovers_planted_styles(rates, normalisation):
    true_levels = np.repeat([0, 1, 2], [400, 150, 50])
    scored_trips = fit_and_score_trips(
        generate_trip_table(np.array(rates)[true_levels]), normalisation=normalisation
    )
    for level, style in enumerate(STYLES):
        assert (scored_trips["style"].to_numpy()[true_levels == level] == style).mean() > 0.9


@pytest.mark.parametrize("rate", [0, 0.02, 0.3, 3])
@pytest.mark.parametrize("count", [30, 2000])
def test_all_trips_are_non_aggressive_if_event_rates_are_equal(rate, count):
    assert set(fit_and_score_trips(generate_trip_table([rate] * count))["style"]) == {
        "non-aggressive"
    }


def test_paper_recipe_assigns_all_three_styles_even_if_event_rates_are_equal():
    assert set(
        fit_and_score_trips(generate_trip_table([0.3] * 300), recipe="paper")["style"]
    ) == set(STYLES)


def test_no_trip_is_risky_in_a_calm_or_two_level_fleet():
    calm_rates = np.random.default_rng(0).lognormal(np.log(0.02), 0.6, 2000)
    for rates in (calm_rates, np.repeat([0.5, 3], 500)):
        assert "risky" not in set(fit_and_score_trips(generate_trip_table(rates))["style"])


def test_style_is_independent_of_trip_distance():
    trips = generate_trip_table(np.random.default_rng(1).lognormal(0, 0.6, 3000))
    # Add a constant count for the manoeuvres at each trip's start and end.
    scored_trips = fit_and_score_trips(trips.with_columns(pl.col("n_ha", "n_hb") + 2, speed=40.0))
    is_flagged = scored_trips["style"] != "non-aggressive"
    assert is_flagged.mean() > 0.05
    assert 0.4 < roc_auc_score(is_flagged, scored_trips["distance_km"]) < 0.6


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_deserialised_model_scores_a_trip_independently_of_its_batch(recipe):
    trips = generate_trip_table(np.repeat([0.5, 2.5, 9], 60))
    model = fit_trips(trips, recipe=recipe, compare=False).model
    stored = TripsModel.model_validate_json(model.model_dump_json())
    assert stored.score_table(trips[-9:])["trip_style"].equals(
        model.score_table(trips)["trip_style"][-9:]
    )


def test_cleaning_report_lists_every_dropped_trip_and_feature():
    row = pl.int_range(pl.len())
    trips = generate_trip_table(np.repeat([0.5, 4], 20)).with_columns(
        pl.when(row == 0).then(1.2).otherwise("distance_km").alias("distance_km"),
        pl.when(row == 1).then(30).otherwise("duration_s").alias("duration_s"),
        pl.when(row > 3).then("n_ha"),
        pl.when(row != 2).then("n_hb"),
        pl.when(row > 30).then("n_hc"),
    )
    fit = fit_trips(trips, compare=False)
    assert sorted(fit.tables["trip_cleaning"].rows()) == [
        ("feature dropped", "harsh cornering", 28),
        ("trips dropped", "no events recorded", 1),
        ("trips dropped", "shorter than 1.5 km", 1),
        ("trips dropped", "shorter than 60 s", 1),
        ("trips kept", "all", 37),
        ("values imputed", "harsh acceleration", 1),
    ]
    scores = fit.model.score_table(trips)
    assert scores["unscored_trip"]["trip"].to_list() == ["0", "1", "2"]
    assert scores["trip_style"]["reasons"][0].startswith("harsh braking")


def test_unrecognised_columns_are_features_only_if_named_as_events():
    trips = generate_trip_table(np.repeat([0.5, 4], 20)).rename(
        {"n_ha": "a", "n_hb": "b", "n_hc": "c"}
    )
    with pytest.raises(InputError, match=r"--events.*a, b, c"):
        fit_and_score_trips(trips)
    assert (
        fit_and_score_trips(trips, event_columns=["a", "b"])["style"] == "aggressive"
    ).sum() >= 16
