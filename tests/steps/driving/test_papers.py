"""Reproduce the papers' published results on their datasets."""

import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from fleettopics.steps.driving.methods import find_following, find_states, find_trip_styles


def fetch_rows(context, query):
    return context.connection.execute(query).fetchall()


def fit_and_fetch_summary(fit_method, context, path, **styles):
    context.settings = context.settings.with_options(styles=styles)
    fit_method(context, [path])
    return fetch_rows(context, "select summary from style_model")[0][0]


def test_paper_recipe_reproduces_loureiro_trip_clusters(context, shared_data):
    path = shared_data / "idreams/labelled-trips.csv.gz"
    summary = fit_and_fetch_summary(find_trip_styles, context, path, recipe="paper", compare=False)
    styles = [
        style for (style,) in fetch_rows(context, "select style from trip_style order by trip::int")
    ]
    assert (summary["components"], styles.count("risky")) == (17, 53)
    assert summary["calinski_harabasz"] == pytest.approx(7258.9, rel=0.001)
    assert adjusted_rand_score(styles, pl.read_csv(path, columns=["target"])["target"]) >= 0.97


def test_default_recipe_trip_style_is_independent_of_trip_length(context, shared_data):
    fit_and_fetch_summary(
        find_trip_styles, context, shared_data / "idreams/labelled-trips.csv.gz", compare=False
    )
    styles, km = zip(*fetch_rows(context, "select style, distance_km from trip_style"), strict=True)
    for style in ("non-aggressive", "aggressive", "risky"):
        assert 0.4 < roc_auc_score([actual == style for actual in styles], km) < 0.6


def test_following_model_reproduces_dixit_statistics(context, shared_data):
    summary = fit_and_fetch_summary(find_following, context, shared_data / "ngsim/i80-pairs.csv.gz")
    assert (summary["components"], summary["silhouette_prefers"]) == (2, 2)
    figures = [summary[name] for name in ("variance_share", "best_silhouette", "silhouette_of_3")]
    assert figures == pytest.approx([0.63, 0.39, 0.33], abs=0.007)


def test_following_styles_are_equal_for_input_in_feet_and_metres(context, shared_data, tmp_path):
    feet = shared_data / "ngsim/peachtree-portal.csv.gz"
    lengths = pl.col("v_length", "v_Width", "v_Vel", "v_Acc", "Space_Headway")
    metres = lengths.str.replace(",", "").cast(float) * 0.3048
    pl.read_csv(feet, infer_schema=False).with_columns(metres).write_csv(tmp_path / "metres.csv")
    actual = []
    for path in (feet, tmp_path / "metres.csv"):
        fit_and_fetch_summary(find_following, context, path, recipe="paper")
        actual.append(
            set(
                fetch_rows(context, "select recording, vehicle, style from vehicle_following_style")
            )
        )
    assert actual[0] == actual[1]
    assert len({style for _, _, style in actual[0]}) == 3


def test_driving_states_on_columbus_data_differ_in_speed_and_acceleration(context, shared_data):
    summary = fit_and_fetch_summary(find_states, context, shared_data / "drives/columbus.csv.gz")
    speeds, accelerations = zip(
        *fetch_rows(context, "select speed_kmh, acceleration_rms_ms2 from driving_state"),
        strict=True,
    )
    assert max(speeds) > 3 * min(speeds)
    assert max(accelerations) > 3 * min(accelerations)
    assert summary["stability"] >= 0.9
