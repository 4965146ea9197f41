"""Trip style (Loureiro et al., 2023): non-aggressive, aggressive or risky, from event counts."""

import json
from collections.abc import Iterable, Sequence
from typing import get_args

import numpy as np
import polars as pl
from pydantic import Field

from fleettopics.common.errors import InputError
from fleettopics.models.driving import clustering, events, trip_features
from fleettopics.models.driving.drives import Drives
from fleettopics.models.driving.stored import FitResult, Recipe, StoredModel, Tables
from fleettopics.models.driving.trip_features import EXPOSURE, TRIP_SCHEMA, Normalisation
from fleettopics.models.driving.trip_rules import LengthAdjustedRule, PaperRule
lazy from fleettopics.models.driving import baseline_clusterings
lazy from fleettopics.models.driving.cluster_scores import score_clusterings

STYLES = np.array(["non-aggressive", "aggressive", "risky"])
MIN_TRIPS = 10
MAX_REASONS = 3


class Feature(StoredModel):
    """A model input: the sum of `columns` of the trip table."""

    name: str
    columns: list[str]


class TripsModel(StoredModel):
    """`features` has the order of the feature axis of the arrays in `rule`."""

    features: list[Feature]
    normalisation: Normalisation
    # A device counts events by its own thresholds, so its counts and those derived from samples
    # cannot share a model.
    from_samples: bool
    rule: LengthAdjustedRule | PaperRule = Field(discriminator="recipe")

    def compute_scores(self, drives: Drives) -> Tables:
        """Detect the events in `drives`, and score each drive as a trip."""
        max_interval_s = events.MAX_INTERVAL_S
        dense_drives = drives.select_dense_drives(max_interval_s)
        detected_events = events.find_events(dense_drives)
        tables = self.score_table(events.build_trip_table(dense_drives, detected_events))
        sparse_drives = drives.index.join(dense_drives.index, on="drive", how="anti").filter(
            ~pl.col("vacant").fill_null(False)
        )
        reason = pl.lit(f"samples more than {max_interval_s:g} s apart")
        unscored = [
            tables["unscored_trip"],
            sparse_drives.select(TRIP_SCHEMA.names()).with_columns(reason=reason),
        ]
        return tables | {
            "unscored_trip": pl.concat(unscored),
            "driving_event": dense_drives.join_identity(detected_events),
            "drive_link": dense_drives.join_identity(events.sum_link_distances(dense_drives)),
        }

    def score_table(self, trips: pl.DataFrame) -> Tables:
        """Score `trips`, which has the columns of TRIP_SCHEMA and the count columns."""
        features = {feature.name: feature.columns for feature in self.features}
        counts = trip_features.build_feature_matrix(trips, features)
        reasons = trip_features.find_exclusion_reasons(trips, counts, self.rule.recipe)
        is_valid = reasons.is_null()
        unscored = trips.select(TRIP_SCHEMA.names()).with_columns(reasons).filter(~is_valid)
        trips, counts = (
            trips.select(TRIP_SCHEMA.names()).filter(is_valid),
            counts[is_valid.to_numpy()],
        )
        scored = trips.hstack(self.score_counts(trips, counts))
        return {"trip_style": scored, "unscored_trip": unscored}

    def score_counts(self, trips: pl.DataFrame, counts: np.ndarray) -> pl.DataFrame:
        """Return [style, reasons, features] for `trips`, which has distance_km and duration_s.

        `counts` has a row per trip and a column per feature, with NaN for a missing count.
        """
        exposure = _get_exposure(trips, self.normalisation)
        levels = self.rule.predict_levels(counts, exposure, trips["distance_km"].to_numpy())
        expected = np.where(np.isnan(counts), np.nan, self.rule.predict_calm_counts(exposure))
        explanations = [
            self._explain_counts(*row)
            for row in zip(counts.tolist(), expected.tolist(), strict=True)
        ]
        return pl.DataFrame({"style": pl.Series(STYLES).gather(levels)}).hstack(
            pl.DataFrame(explanations, schema={"reasons": str, "features": str}, orient="row")
        )

    def _explain_counts(self, counts: list[float], expected: list[float]) -> tuple[str, str]:
        """Return the features with the largest excess as text, and all features as JSON."""
        names = (feature.name for feature in self.features)
        known_features = [
            row for row in zip(names, counts, expected, strict=True) if row[1] == row[1]
        ]
        top_features = sorted(known_features, key=lambda row: row[2] - row[1])[:MAX_REASONS]
        reasons = "; ".join(
            f"{name} {observed:.4g} against {mean:.1f} expected"
            for name, observed, mean in top_features
        )
        return reasons, json.dumps(
            {
                name: {"observed": observed, "expected": round(mean, 3)}
                for name, observed, mean in known_features
            }
        )


def derive_trips(chunks: Iterable[Drives]) -> pl.DataFrame:
    """Return the trip table, with event counts, of the drives in `chunks`."""
    dense_chunks = (drives.select_dense_drives(events.MAX_INTERVAL_S) for drives in chunks)
    return pl.concat(
        events.build_trip_table(drives, events.find_events(drives)) for drives in dense_chunks
    )


def fit_trips(
    trips: pl.DataFrame,
    *,
    recipe: Recipe = "default",
    normalisation: Normalisation = "distance",
    event_columns: Sequence[str] = (),
    from_samples: bool = False,
    compare: bool = True,
    seed: int = 0,
) -> FitResult[TripsModel]:
    """Fit a model. `compare` also evaluates both normalisations with all four clusterings."""
    features = trip_features.choose_features(trips, recipe, event_columns)
    valid_trips, features, cleaning_report = trip_features.clean_trips(trips, features, recipe)
    if len(valid_trips) < MIN_TRIPS or not features:
        dropped = cleaning_report.filter(pl.col("action").str.ends_with("dropped")).rows()
        raise InputError(
            f"trip styles need at least {MIN_TRIPS} trips with recorded events, and this data "
            f"has {len(valid_trips)} valid trips of {len(trips)}"
            + "".join(f"; {subject}: {count}" for _, subject, count in dropped)
        )
    counts, distance_km = (
        trip_features.build_feature_matrix(valid_trips, features),
        valid_trips["distance_km"].to_numpy(),
    )
    rule_class = PaperRule if recipe == "paper" else LengthAdjustedRule
    comparisons = []
    other_normalisations = [
        other for other in get_args(Normalisation) if other != normalisation and compare
    ]
    for candidate in [*other_normalisations, normalisation]:
        exposure = _get_exposure(valid_trips, candidate)
        rule, components = rule_class.fit_counts(
            counts, exposure, distance_km, list(features), seed
        )
        points = rule.project_counts(counts, exposure)
        levels = rule.predict_levels(counts, exposure, distance_km)
        scores = _compare_clusterings(
            points, clustering.find_nearest_centres(points, rule.first), levels, compare, seed
        )
        comparisons.append(scores.with_columns(normalisation=pl.lit(candidate)))
    model = TripsModel(
        features=[Feature(name=name, columns=columns) for name, columns in features.items()],
        normalisation=normalisation,
        from_samples=from_samples,
        rule=rule,
    )
    tables = {
        "trip_cleaning": cleaning_report,
        "trip_clustering": pl.concat(comparisons[::-1]),
        "style_component": components,
        "style_point": clustering.sample_plot_points(points, STYLES[levels]),
    }
    summary = {
        "trips": len(valid_trips),
        "features": len(features),
        "components": points.shape[1],
        "normalisation": normalisation,
        "calinski_harabasz": scores["calinski_harabasz"][0],
    }
    return FitResult(model, tables, summary)


def _get_exposure(trips: pl.DataFrame, normalisation: Normalisation) -> np.ndarray:
    return trips.select(EXPOSURE[normalisation]).to_series().to_numpy()


def _compare_clusterings(
    points: np.ndarray,
    first_stage_labels: np.ndarray,
    levels: np.ndarray,
    include_baselines: bool,
    seed: int,
) -> pl.DataFrame:
    """Return the clustering metrics of the paper's Tables 4 and 5."""
    labels_by_algorithm = {"k-means": first_stage_labels}
    if include_baselines:
        labels_by_algorithm["DBSCAN"] = baseline_clusterings.run_dbscan(points, seed)
        labels_by_algorithm["Gaussian mixture"] = baseline_clusterings.run_gaussian_mixture(
            points, 2, seed
        )
        if len(points) <= baseline_clusterings.MAX_ACCUMULATION_POINTS:
            labels_by_algorithm["evidence accumulation"] = (
                baseline_clusterings.run_evidence_accumulation(points, 2, seed)
            )
    scores = score_clusterings(points, list(labels_by_algorithm.values()))
    stages = [scores.with_columns(stage=1, algorithm=pl.Series(list(labels_by_algorithm)))]
    if levels.any():
        second_stage_scores = score_clusterings(points[levels > 0], [levels[levels > 0]])
        stages.append(second_stage_scores.with_columns(stage=2, algorithm=pl.lit("k-means")))
    return pl.concat(stages)
