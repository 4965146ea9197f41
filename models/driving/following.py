"""Car following (Dixit and Jain, 2024): three styles, clustered from a follower's kinematics."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from fleettopics.common.errors import InputError
from fleettopics.models.driving import clustering
from fleettopics.models.driving.derivatives import compute_backward_derivative, compute_time_steps
from fleettopics.models.driving.drives import conform_to_schema, is_run_start
from fleettopics.models.driving.kinematics import get_float_array
from fleettopics.models.driving.stored import FitResult, FloatArray, StoredModel, Tables
lazy from fleettopics.models.driving.baseline_clusterings import find_knee
lazy from fleettopics.models.driving.cluster_scores import score_clusterings

STYLES = ("aggressive", "moderate", "traditional")
FEATURES = ("speed_ms", "acceleration_ms2", "jerk_ms3", "space_headway_m", "time_headway_s")
FRAME_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("source", "recording", "vehicle", "driver", "leader"), pl.String()),
        "time": pl.Datetime("us", "UTC"),
        "seconds": pl.Float64(),
        **dict.fromkeys(FEATURES, pl.Float64()),
    }
)
MAX_INTERVAL_S = 1.0
MAX_STEP_S = 1.5
# 0 and 9999.99 are sentinels for a missing headway. A time headway above 12 s, the paper's maximum,
# is not car following.
VALID_RANGES = {
    "speed_ms": (0.01, 70.0),
    "acceleration_ms2": (-8.0, 5.0),
    "space_headway_m": (1.0, 150.0),
    "time_headway_s": (0.05, 12.005),
}
MIN_EXPLAINED_VARIANCE = 0.6
MIN_FRAMES = 100
MAX_TRAINING_FRAMES = 100_000
CLUSTER_COUNTS = range(1, 9)


class FollowingModel(StoredModel):
    """A PCA projection and k-means centres, in the order of STYLES."""

    projection: clustering.Projection
    centres: FloatArray

    def predict_styles(self, features: np.ndarray) -> np.ndarray:
        return clustering.find_nearest_centres(
            self.projection.project_features(features), self.centres
        )

    def compute_scores(self, episodes: pl.DataFrame) -> Tables:
        """Return a row per episode, with its frame count in each style."""
        frames = episodes.with_columns(
            style=self.predict_styles(episodes.select(FEATURES).to_numpy())
        )
        table = (
            frames.cast({pl.Float32: pl.Float64})
            .group_by("episode", maintain_order=True)
            .agg(
                pl.col("source", "recording", "vehicle", "driver", "leader").first(),
                pl.col("speed_ms", "space_headway_m", "time_headway_s").mean(),
                *(
                    (pl.col("style") == style_index).sum().alias(f"{style}_frames")
                    for style_index, style in enumerate(STYLES)
                ),
                start_time=pl.col("time").first(),
                end_time=pl.col("time").last(),
                start_s=pl.col("seconds").first(),
                duration_s=pl.col("seconds").last() - pl.col("seconds").first(),
                acceleration_rms_ms2=(pl.col("acceleration_ms2") ** 2).mean().sqrt(),
                jerk_rms_ms3=(pl.col("jerk_ms3") ** 2).mean().sqrt(),
            )
        )
        return {"following_episode": table.drop("episode")}


def cut_episodes(frames: pl.DataFrame) -> pl.DataFrame:
    """Clean `frames` (FRAME_SCHEMA, in any order), and add the column `episode`.

    An episode is a contiguous run behind one leader. A value outside VALID_RANGES is interpolated
    if the valid values on both sides are at most 1.05 s apart; otherwise its frame is dropped.
    """
    frames = (
        conform_to_schema(frames, FRAME_SCHEMA)
        .drop_nulls("leader")
        .sort("source", "recording", "vehicle", "seconds", maintain_order=True)
        .filter(is_run_start("source", "recording", "vehicle", "seconds"))
        .with_columns(
            pair=is_run_start("source", "recording", "vehicle", "driver", "leader").cum_sum()
        )
    )
    derived_acceleration = _differentiate_column(frames, "speed_ms", "pair")
    frames = frames.with_columns(
        pl.col("acceleration_ms2").fill_null(derived_acceleration),
        pl.col("time_headway_s").fill_null(pl.col("space_headway_m") / pl.col("speed_ms")),
    )
    frames = frames.with_columns(
        _interpolate_invalid_values(name) for name in VALID_RANGES
    ).drop_nulls(list(VALID_RANGES))
    starts_episode = is_run_start("pair") | (pl.col("seconds").diff() > MAX_STEP_S)
    frames = frames.with_columns(episode=starts_episode.cum_sum()).drop("pair")
    jerk = _differentiate_column(frames, "acceleration_ms2", "episode")
    return (
        frames.with_columns(jerk_ms3=jerk)
        .filter(pl.len().over("episode") > 1)
        .with_columns(pl.col("jerk_ms3").backward_fill())
    )


def fit_following(chunks: Iterable[pl.DataFrame], *, seed: int = 0) -> FitResult[FollowingModel]:
    """Fit a model on `chunks` of episodes, which must be re-iterable."""
    frame_count = sum(len(chunk) for chunk in chunks)
    if frame_count < MIN_FRAMES:
        raise InputError(
            f"only {frame_count} frames have a moving vehicle with a valid headway; "
            f"car-following styles need at least {MIN_FRAMES}"
        )
    features = np.vstack(
        [
            chunk.select(FEATURES).to_numpy()[
                clustering.sample_rows(len(chunk), len(chunk) * MAX_TRAINING_FRAMES // frame_count)
            ]
            for chunk in chunks
        ]
    )
    projection, components = clustering.fit_pca(
        features, FEATURES, MIN_EXPLAINED_VARIANCE, standardise=True
    )
    points = projection.project_features(features)
    centres = clustering.fit_k_means(points, len(STYLES), seed)
    cluster_labels = clustering.find_nearest_centres(points, centres)
    if len(set(cluster_labels)) < len(STYLES):
        raise InputError("cannot fit 3 styles: the frames form fewer than 3 distinct clusters")
    headway = features[:, FEATURES.index("time_headway_s")]
    headway_order = np.argsort(np.bincount(cluster_labels, headway) / np.bincount(cluster_labels))
    model = FollowingModel(projection=projection, centres=centres[headway_order])
    styles = np.array(STYLES)[model.predict_styles(features)]

    centres_by_count = [
        centres if count == len(STYLES) else clustering.fit_k_means(points, count, seed, restarts=2)
        for count in CLUSTER_COUNTS
    ]
    labels = [clustering.find_nearest_centres(points, centres) for centres in centres_by_count]
    errors = np.array(
        [
            ((points - centres[assignments]) ** 2).sum(axis=1).mean()
            for centres, assignments in zip(centres_by_count, labels, strict=True)
        ]
    )
    count_scores = score_clusterings(points, labels).select(
        "silhouette", clusters=np.array(CLUSTER_COUNTS), mean_squared_error=errors
    )
    silhouettes = dict(count_scores.select("clusters", "silhouette").drop_nulls().rows())
    tables = {
        "style_component": components,
        "style_point": clustering.sample_plot_points(points, styles),
        "following_cluster_count": count_scores,
        "following_style": _summarise_features(features, styles),
    }
    summary = {
        "frames": frame_count,
        "components": len(projection.components),
        "variance_share": components.filter("kept")["cumulative_share"].max(),
        "elbow_prefers": CLUSTER_COUNTS[find_knee(errors)],
        "silhouette_prefers": max(silhouettes, key=silhouettes.__getitem__),
        "best_silhouette": max(silhouettes.values()),
        "silhouette_of_3": silhouettes.get(3),
    }
    return FitResult(model, tables, summary)


def _differentiate_column(frames: pl.DataFrame, value_column: str, series_column: str) -> pl.Series:
    step = compute_time_steps(
        get_float_array(frames, "seconds"), frames[series_column].to_numpy(), MAX_STEP_S
    )
    return pl.Series(
        compute_backward_derivative(get_float_array(frames, value_column), step), nan_to_null=True
    )


def _interpolate_invalid_values(name: str) -> pl.Expr:
    is_valid, seconds = pl.col(name).is_between(*VALID_RANGES[name]), pl.col("seconds")

    def find_valid_neighbours(value: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        return pl.when(is_valid).then(value).forward_fill(), pl.when(is_valid).then(
            value
        ).backward_fill()

    (before, after), (start_s, end_s) = (
        find_valid_neighbours(pl.col(name)),
        find_valid_neighbours(seconds),
    )
    pair_before, pair_after = find_valid_neighbours(pl.col("pair"))
    interpolated = before + (after - before) * (seconds - start_s) / (end_s - start_s)
    is_short_gap = (pair_before == pair_after) & (end_s - start_s <= 1.05)
    return pl.when(is_valid).then(name).when(is_short_gap).then(interpolated).alias(name)


def _summarise_features(features: np.ndarray, styles: np.ndarray) -> pl.DataFrame:
    value = pl.col("value")
    return (
        pl.DataFrame(features, schema=list(FEATURES), orient="row")
        .with_columns(style=styles)
        .unpivot(index="style", variable_name="feature")
        .group_by("style", "feature", maintain_order=True)
        .agg(frames=pl.len(), mean=value.mean(), minimum=value.min(), maximum=value.max())
    )
