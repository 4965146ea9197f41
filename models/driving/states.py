"""Driving states (Li et al., 2023): LDA topics whose words are k-means behaviour clusters."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy import sparse

from fleettopics.common.errors import InputError
from fleettopics.models.driving import mixtures
from fleettopics.models.driving.clustering import (
    compute_scale,
    find_nearest_centres,
    fit_k_means,
    sample_rows,
)
from fleettopics.models.driving.derivatives import compute_backward_derivative
from fleettopics.models.driving.drives import Drives
from fleettopics.models.driving.kinematics import MS_PER_KMH, get_float_array
from fleettopics.models.driving.stored import FitResult, FloatArray, Recipe, StoredModel, Tables
from fleettopics.models.topics.corpus import Corpus
from fleettopics.models.topics.model import Engine

MAX_INTERVAL_S = 5.0
BEHAVIOUR_COUNT = 120
ACTION_COLUMNS = ("speed_ms", "acceleration_ms2", "jerk_ms3")
# The paper's speed limit suits city taxis, and would exclude motorway driving.
MAX_SPEED_MS = {"paper": 33.33, "default": 70.0}
MIN_SPEED_MS = {"paper": 0.0, "default": 0.5}
# A driver's whole record mixes all states, whereas a one-minute window has one or two.
WINDOW_S = 60
MIN_SAMPLES = 500
MAX_TRAINING_SAMPLES = 50_000
MAX_TRAINING_DOCUMENTS = 2500
STATE_COUNTS = range(2, 9)
MIN_STABILITY = 0.95


class Behaviours(StoredModel):
    """Centres of k-means clusters of speed, acceleration and jerk, as z-scores."""

    recipe: Recipe
    mean: FloatArray
    scale: FloatArray
    centres: FloatArray

    def assign_words(self, drives: Drives) -> pl.DataFrame:
        """Return the valid samples, each with the index of its nearest behaviour as `word`."""
        actions = _extract_actions(drives, self.recipe)
        z_scores = (actions.select(ACTION_COLUMNS).to_numpy() - self.mean) / self.scale
        return actions.with_columns(word=find_nearest_centres(z_scores, self.centres), n=1)

    @property
    def actions(self) -> np.ndarray:
        return self.centres * self.scale + self.mean


class StatesModel(StoredModel):
    behaviours: Behaviours
    states: mixtures.Topics

    def compute_scores(self, drives: Drives) -> Tables:
        """Return the state shares of each drive in each local hour."""
        words = self.behaviours.assign_words(drives).with_columns(
            local_hour=pl.col("local_time").dt.truncate("1h")
        )
        keys = ["drive", "local_hour"]
        index, corpus = mixtures.build_documents(words, keys, len(self.behaviours.centres))
        # In Float32, sums would depend on how Polars splits the rows among its threads.
        statistics = (
            words.cast({pl.Float32: pl.Float64})
            .group_by(keys)
            .agg(
                samples=pl.len(),
                duration_s=pl.col("step_s").sum(),
                speed_kmh=pl.col("speed_ms").mean() / MS_PER_KMH,
                acceleration_rms_ms2=(pl.col("acceleration_ms2") ** 2).mean().sqrt(),
            )
        )
        index = index.join(statistics, on=keys, nulls_equal=True, maintain_order="left")
        mixes = mixtures.build_mix_table(index, self.states.infer_mixes(corpus), "state")
        return {"drive_state": drives.join_identity(mixes)}


def fit_states(
    chunks: Iterable[Drives],
    *,
    recipe: Recipe = "default",
    states: int | None = None,
    engine: Engine = "cvb0",
    seed: int = 0,
) -> FitResult[StatesModel]:
    """Fit a model. `chunks` must be re-iterable. If `states` is None, the count is tuned."""
    behaviours = fit_behaviours(chunks, recipe)
    corpus = _build_corpus(chunks, behaviours)
    candidate_counts = [states] if states else [n for n in STATE_COUNTS if n < corpus.shape[0]]
    trials = mixtures.evaluate_topic_counts(corpus, candidate_counts, engine, restarts=4)
    states = states or _select_topic_count(trials, recipe)
    best_model, stability = mixtures.fit_best_model(corpus, states, engine, seed, restarts=8)
    speed, acceleration, jerk = behaviours.actions.T
    topics = mixtures.sort_topics(best_model, speed)
    tables = {
        "driving_behaviour": pl.DataFrame(
            {
                "behaviour": np.arange(1, len(speed) + 1),
                "speed_kmh": speed / MS_PER_KMH,
                "acceleration_ms2": acceleration,
                "jerk_ms3": jerk,
            }
        ),
        "driving_state": _describe_states(topics, behaviours.actions),
        "driving_state_behaviour": mixtures.unpivot_matrix(
            topics.probabilities, "state", "behaviour", "probability"
        ),
        "style_topic_count": trials.with_columns(chosen=pl.col("topics") == states),
    }
    summary = {"states": states, "behaviours": len(speed), "stability": stability}
    return FitResult(StatesModel(behaviours=behaviours, states=topics), tables, summary)


def fit_behaviours(chunks: Iterable[Drives], recipe: Recipe) -> Behaviours:
    """Cluster the samples with a fixed seed, so that the vocabulary depends only on the data."""
    samples, sizes = [], []
    for drives in chunks:
        actions = _extract_actions(drives, recipe).select(ACTION_COLUMNS)
        samples.append(
            actions.sample(min(len(actions), MAX_TRAINING_SAMPLES), shuffle=True, seed=0)
        )
        sizes.append(len(actions))
    if sum(sizes) < MIN_SAMPLES:
        raise InputError(
            f"driving states need at least {MIN_SAMPLES} samples of a moving vehicle, "
            f"and this data has {sum(sizes)}"
        )
    sampling_fraction = min(1.0, MAX_TRAINING_SAMPLES / sum(sizes))
    subsamples = (
        part.head(round(size * sampling_fraction))
        for part, size in zip(samples, sizes, strict=True)
    )
    training_samples = pl.concat(subsamples).to_numpy().astype(np.float64)
    mean, scale = training_samples.mean(axis=0), compute_scale(training_samples)
    centres = fit_k_means(
        (training_samples - mean) / scale, BEHAVIOUR_COUNT, 0, restarts=1, iterations=40
    )
    return Behaviours(recipe=recipe, mean=mean, scale=scale, centres=np.unique(centres, axis=0))


def _extract_actions(drives: Drives, recipe: Recipe) -> pl.DataFrame:
    samples = drives.select_dense_drives(MAX_INTERVAL_S).samples
    if recipe == "paper":
        step, speed = get_float_array(samples, "step_s"), get_float_array(samples, "raw_speed_ms")
        acceleration = compute_backward_derivative(speed, step)
        unsmoothed = zip(
            ACTION_COLUMNS,
            (speed, acceleration, compute_backward_derivative(acceleration, step)),
            strict=True,
        )
        samples = samples.with_columns(
            pl.Series(name, values, nan_to_null=True) for name, values in unsmoothed
        )
    return samples.select("drive", "seconds", "local_time", "step_s", *ACTION_COLUMNS).filter(
        pl.col("speed_ms").is_between(MIN_SPEED_MS[recipe], MAX_SPEED_MS[recipe], closed="none"),
        pl.col("acceleration_ms2").is_between(-8, 4),
        pl.col("jerk_ms3").is_between(-11, 11),
    )


def _build_corpus(chunks: Iterable[Drives], behaviours: Behaviours) -> Corpus:
    """Return a document per driver (paper recipe), or per WINDOW_S of a drive (default)."""
    vocabulary_size = len(behaviours.centres)
    if behaviours.recipe == "paper":
        counts = [
            drives.join_identity(behaviours.assign_words(drives).group_by("drive", "word").len("n"))
            .group_by("word", driver=pl.coalesce("driver", "vehicle"))
            .agg(pl.col("n").sum())
            for drives in chunks
        ]
        corpus = mixtures.build_documents(
            pl.concat(counts).sort("driver"), ["driver"], vocabulary_size
        )[1]
        min_words, requirement = MIN_SAMPLES, f"3 drivers with {MIN_SAMPLES} samples each"
    else:
        parts = []
        for drives in chunks:
            words = behaviours.assign_words(drives).with_columns(
                window=pl.col("seconds") // WINDOW_S
            )
            parts.append(mixtures.build_documents(words, ["drive", "window"], vocabulary_size)[1])
        corpus = sparse.vstack(parts, format="csr")
        min_words, requirement = 8, "several minutes of driving"
    corpus = corpus[corpus.sum(axis=1) >= min_words]
    if corpus.shape[0] < 3:
        raise InputError(f"insufficient data: driving states need at least {requirement}")
    return corpus[sample_rows(corpus.shape[0], MAX_TRAINING_DOCUMENTS)]


def _select_topic_count(trials: pl.DataFrame, recipe: Recipe) -> int:
    """Select the topic count by coherence and perplexity, weighted equally.

    The default recipe first excludes the counts whose topics are unstable across restarts.
    """

    def scale_min_max(name: str) -> pl.Expr:
        value = pl.col(name)
        return ((value - value.min()) / (value.max() - value.min())).fill_nan(0)

    trials = trials.with_columns(score=scale_min_max("coherence") - scale_min_max("perplexity"))
    if recipe == "default":
        trials = trials.filter(
            pl.col("stability") >= pl.col("stability").max().clip(0, MIN_STABILITY)
        )
    return trials.sort("score", descending=True, maintain_order=True)["topics"][0]


def _describe_states(states: mixtures.Topics, actions: np.ndarray) -> pl.DataFrame:
    """Return the rows of `driving_state`.

    Steadiness is labelled relative to the fleet's, because it depends on the sampling interval.
    """
    speed = states.probabilities @ actions[:, 0] / MS_PER_KMH
    acceleration, jerk = np.sqrt(states.probabilities @ actions[:, 1:] ** 2).T
    unsteadiness = acceleration / max(np.sqrt(states.shares @ acceleration**2), 1e-9)
    speed_labels = np.array(["very low", "low", "medium", "high", "very high"])[
        np.digitize(speed, [20, 40, 65, 90])
    ]
    steadiness_labels = np.array(["steady", "fairly steady", "unsteady"])
    names = [
        f"{speed_label} speed, {steadiness_label}"
        for speed_label, steadiness_label in zip(
            speed_labels, steadiness_labels[np.digitize(unsteadiness, [0.7, 1.15])], strict=True
        )
    ]
    return pl.DataFrame(
        {
            "state": np.arange(1, len(names) + 1),
            "name": mixtures.disambiguate_names(names, [f"{value:.0f} km/h" for value in speed]),
            "share": states.shares,
            "speed_kmh": speed,
            "acceleration_rms_ms2": acceleration,
            "jerk_rms_ms3": jerk,
        }
    )
