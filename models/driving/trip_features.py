"""Select the features of a trip table, and exclude invalid trips."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from fleettopics.common.errors import InputError
from fleettopics.models.driving.stored import Recipe

Normalisation = Literal["distance", "duration"]
EXPOSURE = {"distance": pl.col("distance_km"), "duration": pl.col("duration_s") / 60}
TRIP_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("source", "vehicle", "driver", "trip"), pl.String()),
        **dict.fromkeys(("start_time", "end_time"), pl.Datetime("us", "UTC")),
        "local_time": pl.Datetime("us"),
        **dict.fromkeys(("distance_km", "duration_s"), pl.Float64()),
    }
)
# The paper states 1.5 km, but its published table has a minimum of 1 km.
MIN_DISTANCE_KM = {"paper": 1.0, "default": 1.5}
MIN_DURATION_S = 60
MAX_MISSING_SHARE = 0.5

# Columns that the paper excludes as unrelated to style, and label columns.
_UNRELATED_PATTERN = re.compile(
    r"ignition|zero_speed|_beam|wipers|n_signal|^(target|label|cluster|style)$"
)
_HARSH_PREFIX = r"(n_|num_)?(harsh|hard|rapid|sudden|sharp)[ _]?"
_COUNT_SUFFIX = r"([ _](count|events))?"
# Column name patterns of adverse events: i-DREAMS' names, and generic ones.
_ADVERSE_EVENT_PATTERNS = {
    "harsh acceleration": rf"n_ha|{_HARSH_PREFIX}accel[a-z]*{_COUNT_SUFFIX}",
    "harsh braking": rf"n_hb|{_HARSH_PREFIX}brak[a-z]*{_COUNT_SUFFIX}",
    "harsh cornering": rf"n_hc|{_HARSH_PREFIX}(corner|turn)[a-z]*{_COUNT_SUFFIX}",
    "speeding": rf"n_speeding_[23]|(n_|num_)?(speeding|over_?speed[a-z]*){_COUNT_SUFFIX}",
    "tailgating": rf"n_headway_[23]|(n_|num_)?tailgating{_COUNT_SUFFIX}",
    "collision warning": rf"n_[fp]cw|collision_warnings?{_COUNT_SUFFIX}",
    "lane departure": rf"n_ldw|lane_departures?{_COUNT_SUFFIX}",
}


def list_measure_columns(trips: pl.DataFrame) -> list[str]:
    return [name for name in trips.columns if name not in TRIP_SCHEMA]


def choose_features(
    trips: pl.DataFrame, recipe: Recipe, event_columns: Sequence[str] = ()
) -> dict[str, list[str]]:
    """Map each feature's name to the columns whose sum it is.

    The features are `event_columns` if given. Otherwise the paper recipe uses all but the unrelated
    columns, and the default recipe uses the adverse events.
    """
    columns = list_measure_columns(trips)
    if unknown_columns := [name for name in event_columns if name not in columns]:
        raise InputError(
            f"--events: no numeric column is named {unknown_columns[0]}; "
            f"the numeric columns are: {', '.join(columns)}"
        )
    if event_columns or recipe == "paper":
        features = {
            name: [name]
            for name in event_columns or columns
            if event_columns or not _UNRELATED_PATTERN.search(name)
        }
    else:
        features = {
            kind: matches
            for kind, pattern in _ADVERSE_EVENT_PATTERNS.items()
            if (matches := [name for name in columns if re.fullmatch(pattern, name)])
        }
    if not features:
        raise InputError(
            "no column is recognised as a count of harsh events. Name them with --events; "
            f"the numeric columns are: {', '.join(columns) or 'none'}"
        )
    return features


def build_feature_matrix(trips: pl.DataFrame, features: dict[str, list[str]]) -> np.ndarray:
    """Return a matrix with a row per trip and a column per feature. Missing values are NaN."""

    def sum_columns(columns: list[str]) -> pl.Expr:
        if not set(columns) <= set(trips.columns):
            return pl.repeat(None, pl.len())
        return pl.sum_horizontal(columns, ignore_nulls=False)

    values = trips.select(
        sum_columns(columns_to_sum).cast(pl.Float64).alias(name)
        for name, columns_to_sum in features.items()
    )
    return values.to_numpy()


def find_exclusion_reasons(trips: pl.DataFrame, values: np.ndarray, recipe: Recipe) -> pl.Series:
    """Return the reason why each trip cannot be scored, or null if it can."""
    value_counts = np.isfinite(values).sum(axis=1)
    rules = {
        "no distance or duration": pl.any_horizontal(pl.col("distance_km", "duration_s").is_null()),
        f"shorter than {MIN_DURATION_S} s": pl.col("duration_s") < MIN_DURATION_S,
        f"shorter than {MIN_DISTANCE_KM[recipe]:g} km": pl.col("distance_km")
        < MIN_DISTANCE_KM[recipe],
        "no events recorded": pl.lit(pl.Series(value_counts == 0)),
    }
    if recipe == "default":
        duplicate_key = pl.struct(
            "vehicle", "driver", "local_time", "start_time", "distance_km", "duration_s"
        )
        has_time = pl.col("local_time").is_not_null() | pl.col("start_time").is_not_null()
        rules["a negative count"] = pl.lit(pl.Series((values < 0).sum(axis=1) > 0))
        rules["repeats another trip"] = has_time & ~duplicate_key.is_first_distinct()
    reasons = (pl.when(rule).then(pl.lit(reason)) for reason, rule in rules.items())
    return trips.select(reason=pl.coalesce(reasons)).to_series()


def clean_trips(
    trips: pl.DataFrame, features: dict[str, list[str]], recipe: Recipe
) -> tuple[pl.DataFrame, dict[str, list[str]], pl.DataFrame]:
    """Return the trips and features to fit on, and the rows of `trip_cleaning`."""
    values = build_feature_matrix(trips, features)
    reasons = find_exclusion_reasons(trips, values, recipe)
    missing_counts = np.isnan(values[reasons.is_null().to_numpy()]).sum(axis=0)
    trips = trips.filter(reasons.is_null())
    report_rows = [
        ("trips dropped", *row) for row in reasons.drop_nulls().value_counts().sort("reason").rows()
    ]
    kept_features = {}
    for name, count in zip(features, missing_counts.tolist(), strict=True):
        if count > MAX_MISSING_SHARE * len(trips):
            report_rows.append(("feature dropped", name, count))
        else:
            kept_features[name] = features[name]
            report_rows += [("values imputed", name, count)] if count else []
    report_rows.append(("trips kept", "all", len(trips)))
    return (
        trips,
        kept_features,
        pl.DataFrame(report_rows, schema=["action", "subject", "trips"], orient="row"),
    )
