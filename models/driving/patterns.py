"""Drive patterns (McLaurin et al., 2014): LDA with a word per second and a document per drive."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy import sparse

from fleettopics.common.errors import InputError
from fleettopics.models.driving import mixtures, symbols
from fleettopics.models.driving.clustering import sample_rows
from fleettopics.models.driving.drives import Drives
from fleettopics.models.driving.kinematics import MS_PER_KMH
from fleettopics.models.driving.stored import FitResult, Recipe, StoredModel, Tables
from fleettopics.models.topics.corpus import Corpus
from fleettopics.models.topics.model import Engine
lazy from fleettopics.models.driving import classification

MIN_DURATION_S = 60
PATTERN_COUNTS = (2, 3, 5, 10, 15, 20, 25, 30)
MAX_TRIAL_DRIVES = 800
MAX_TRAINING_DRIVES = 2500
RESTARTS = {"paper": 10, "default": 4}
# Perplexity keeps decreasing with the pattern count, so select the smallest count within this ratio
# of the minimum.
MAX_PERPLEXITY_RATIO = {"paper": 1.0, "default": 1.02}
MAX_EXAMPLE_S = 1800


class PatternsModel(StoredModel):
    lateral: bool
    patterns: mixtures.Topics

    def compute_scores(self, drives: Drives) -> Tables:
        index, corpus = build_drive_documents(drives, lateral=self.lateral)
        mixes = self.patterns.infer_mixes(corpus)
        return {"drive_pattern": mixtures.build_mix_table(index, mixes, "pattern")}


def build_drive_documents(drives: Drives, *, lateral: bool) -> tuple[pl.DataFrame, Corpus]:
    """Return the index and the corpus of the drives with at least MIN_DURATION_S of words."""
    words = symbols.encode_words(drives, lateral=lateral)
    index, corpus = mixtures.build_documents(words, ["drive"], symbols.VOCABULARY_SIZE)
    seconds = corpus.sum(axis=1)
    is_long_enough = seconds >= MIN_DURATION_S
    return drives.join_identity(
        index.with_columns(duration_s=seconds).filter(is_long_enough)
    ), corpus[is_long_enough]


def fit_patterns(
    chunks: Iterable[Drives],
    *,
    recipe: Recipe = "default",
    patterns: int | None = None,
    labels: pl.DataFrame | None = None,
    engine: Engine = "cvb0",
    seed: int = 0,
) -> FitResult[PatternsModel]:
    """Fit a model. `chunks` must be re-iterable. If `patterns` is None, the count is tuned.

    `labels` has the column `label`, and `driver`, `vehicle` or `trip`.
    """
    lateral = _has_lateral_acceleration(chunks)
    parts = [build_drive_documents(drives, lateral=lateral) for drives in chunks]
    index = pl.concat(index for index, _ in parts)
    corpus = sparse.vstack([corpus for _, corpus in parts], format="csr")
    if len(index) < 4:
        raise InputError(
            f"drive patterns need at least 4 drives of {MIN_DURATION_S} s or more, "
            f"and this data has {len(index)}"
        )
    if labels is not None:
        labelled = classification.attach_labels(index, labels)

    candidate_counts = (
        [patterns] if patterns else [n for n in PATTERN_COUNTS if 2 * n <= len(index)]
    )
    trial_corpus = corpus[sample_rows(len(index), MAX_TRIAL_DRIVES)]
    trials = mixtures.evaluate_topic_counts(trial_corpus, candidate_counts, engine, restarts=2)
    is_near_best = pl.col("perplexity") <= pl.col("perplexity").min() * MAX_PERPLEXITY_RATIO[recipe]
    pattern_count = patterns or trials.filter(is_near_best)["topics"][0]

    def fit_sorted_topics(documents: Corpus, restarts: int) -> tuple[mixtures.Topics, float]:
        training_corpus = documents[sample_rows(documents.shape[0], MAX_TRAINING_DRIVES)]
        best_model, stability = mixtures.fit_best_model(
            training_corpus, pattern_count, engine, seed, restarts
        )
        speeds = np.unravel_index(np.arange(symbols.VOCABULARY_SIZE), symbols.BIN_COUNTS)[2]
        return mixtures.sort_topics(best_model, speeds), stability

    topics, model_stability = fit_sorted_topics(corpus, RESTARTS[recipe])
    mixes = topics.infer_mixes(corpus)
    tables = _describe_patterns(topics, index, mixes)
    tables["pattern_example"] = _extract_examples(chunks, tables["driving_pattern"], lateral)
    tables["style_topic_count"] = trials.with_columns(chosen=pl.col("topics") == pattern_count)
    if labels is not None:
        tables |= classification.evaluate_classifiers(
            labelled, corpus, mixes, lambda part: fit_sorted_topics(part, 2)[0], seed
        )
    summary = {
        "patterns": len(topics.topic_word),
        "drives": len(index),
        "vocabulary": int(np.count_nonzero(corpus.sum(axis=0))),
        "lateral": lateral,
        "stability": model_stability,
    }
    return FitResult(PatternsModel(lateral=lateral, patterns=topics), tables, summary)


def _has_lateral_acceleration(chunks: Iterable[Drives]) -> bool:
    """Return whether 90% of the samples are in drives that have lateral acceleration.

    With fewer, the patterns would only distinguish the devices that report headings.
    """
    coverage = pl.concat(
        drives.select_dense_drives(symbols.MAX_INTERVAL_S)
        .samples.group_by("drive")
        .agg(pl.len(), known=pl.col("lateral_ms2").is_not_null().mean() > 0.5)
        for drives in chunks
    )
    return int(coverage.filter("known")["len"].sum()) >= 0.9 * int(coverage["len"].sum())


def _describe_patterns(topics: mixtures.Topics, index: pl.DataFrame, mixes: np.ndarray) -> Tables:
    words = mixtures.unpivot_matrix(topics.probabilities, "pattern", "word", "probability")
    spellings = pl.Series([symbols.format_word(word) for word in range(symbols.VOCABULARY_SIZE)])
    words = words.with_columns(word=spellings[words["word"] - 1]).filter(
        pl.col("probability") > 1e-6
    )
    top_words = [
        " ".join(spellings[np.argsort(-weights, kind="stable")[:5]])
        for weights in topics.probabilities
    ]
    names = [symbols.describe_distribution(weights) for weights in topics.probabilities]
    representatives = index[mixes.argmax(axis=0)].select("source", "vehicle", "driver", "trip")
    patterns = pl.DataFrame(
        {
            "pattern": np.arange(1, len(names) + 1),
            "name": mixtures.disambiguate_names(names, [text.split()[0] for text in top_words]),
            "share": topics.shares,
            "top_words": top_words,
        }
    ).hstack(
        representatives.with_columns(share=mixes.max(axis=0)).rename(
            lambda n: f"representative_{n}"
        )
    )
    return {"driving_pattern": patterns, "driving_pattern_word": words}


def _extract_examples(
    chunks: Iterable[Drives], patterns: pl.DataFrame, lateral: bool
) -> pl.DataFrame:
    """Return the samples and words of each pattern's most representative drive."""
    keys = ["source", "vehicle", "trip"]
    representatives = patterns.select("pattern", **{key: f"representative_{key}" for key in keys})
    parts = []
    for drives in chunks:
        matches = representatives.join(drives.index, on=keys, nulls_equal=True).select(
            "pattern", "drive"
        )
        example_drives = drives.filter_drives(pl.col("drive").is_in(matches["drive"].implode()))
        parts.append(
            symbols.encode_words(example_drives, lateral=lateral).join(matches, on="drive")
        )
    elapsed = pl.col("seconds") - pl.col("seconds").min().over("pattern")
    return (
        pl.concat(parts)
        .select(
            "pattern",
            "acceleration_ms2",
            "lateral_ms2",
            elapsed_s=elapsed,
            speed_kmh=pl.col("speed_ms") / MS_PER_KMH,
            word=pl.col("word").replace_strict(
                {word: symbols.format_word(word) for word in range(symbols.VOCABULARY_SIZE)},
                return_dtype=pl.String,
            ),
        )
        .filter(pl.col("elapsed_s") <= MAX_EXAMPLE_S)
        .sort("pattern", "elapsed_s")
    )
