"""LDA for driving states and patterns: topic count selection, storage and inference."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from fleettopics.models.driving.drives import is_run_start
from fleettopics.models.driving.stored import FloatArray, StoredModel
from fleettopics.models.topics.corpus import Corpus, count_words
from fleettopics.models.topics.engines import fit_restarts, sort_by_perplexity
from fleettopics.models.topics.evaluation import (
    compute_completion_perplexity,
    infer_mixes,
    stability,
)
from fleettopics.models.topics.model import Engine, LdaSettings, TopicModel, normalise_rows

BETA = 0.01
ITERATIONS = 300
TRIAL_SEED = 2**32


class Topics(StoredModel):
    """Expected counts of each word in each topic."""

    topic_word: FloatArray

    @property
    def shares(self) -> np.ndarray:
        return normalise_rows(self.topic_word.sum(axis=1))

    @property
    def probabilities(self) -> np.ndarray:
        return normalise_rows(self.topic_word)

    def infer_mixes(self, corpus: Corpus) -> np.ndarray:
        """Return each document's topic shares."""
        settings = create_lda_settings(len(self.topic_word), "cvb0")
        return infer_mixes(TopicModel(settings, self.topic_word, np.empty((0, 0))), corpus)


def sort_topics(model: TopicModel, word_values: np.ndarray) -> Topics:
    """Sort the topics by their mean of `word_values`, such as each word's speed."""
    means = normalise_rows(model.topic_word) @ word_values
    return Topics(topic_word=model.topic_word[np.argsort(means, kind="stable")])


def create_lda_settings(topic_count: int, engine: Engine) -> LdaSettings:
    return LdaSettings(topic_count, 1 / topic_count, BETA, ITERATIONS, engine)


def fit_parallel_restarts(
    corpus: Corpus, topic_count: int, engine: Engine, seed: int, restarts: int
) -> list[TopicModel]:
    """Fit `restarts` independent models, and return them best first."""
    with ThreadPoolExecutor(min(restarts, pl.thread_pool_size())) as pool:
        settings = create_lda_settings(topic_count, engine)
        return fit_restarts(corpus, settings, seed=seed, restarts=restarts, map=pool.map)


def fit_best_model(
    corpus: Corpus, topic_count: int, engine: Engine, seed: int, restarts: int
) -> tuple[TopicModel, float]:
    """Return the best model, and the stability between the best of each half of the restarts."""
    best_models = [
        fit_parallel_restarts(corpus, topic_count, engine, 2 * seed + half, restarts // 2)[0]
        for half in (0, 1)
    ]
    return sort_by_perplexity(best_models)[0], stability(best_models)


def evaluate_topic_counts(
    corpus: Corpus, counts: Iterable[int], engine: Engine, restarts: int
) -> pl.DataFrame:
    """Score each topic count on a held-out quarter of the documents.

    The seed is fixed, so that the selected count depends only on the data.
    """
    is_held_out = np.arange(corpus.shape[0]) % 4 == 1
    rows = []
    for topic_count in counts:
        fits = fit_parallel_restarts(
            corpus[~is_held_out], topic_count, engine, TRIAL_SEED, restarts
        )
        perplexity = compute_completion_perplexity(fits[0], corpus[is_held_out])
        rows.append(
            (topic_count, perplexity, compute_umass_coherence(fits[0], corpus), stability(fits))
        )
    schema = {"topics": int, "perplexity": float, "coherence": float, "stability": float}
    return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)


def compute_umass_coherence(model: TopicModel, corpus: Corpus, top_word_count: int = 10) -> float:
    """Return Mimno's coherence, as in Li et al.: about 0 if the top words always co-occur."""
    is_present = (corpus > 0).astype(np.float64).tocsc()
    scores = []
    for weights in model.topic_word:
        words = np.argsort(-weights, kind="stable")[
            : min(top_word_count, np.count_nonzero(weights))
        ]
        cooccurrences = (is_present[:, words].T @ is_present[:, words]).toarray()
        higher_rank, lower_rank = np.triu_indices(len(words), 1)
        ratios = (cooccurrences[higher_rank, lower_rank] + 1) / cooccurrences.diagonal()[
            higher_rank
        ].clip(1)
        scores.append(np.log(ratios).sum())
    return float(np.mean(scores))


def build_documents(
    rows: pl.DataFrame, keys: Sequence[str], vocabulary_size: int
) -> tuple[pl.DataFrame, Corpus]:
    """Return each document's keys and the corpus, from rows [*keys, word, n] sorted by `keys`."""
    is_first = rows.select(is_run_start(*keys)).to_series()
    index = rows.select(keys).filter(is_first)
    shape = (index.height, vocabulary_size)
    return index, count_words(is_first.cum_sum() - 1, rows["word"], counts=rows["n"], shape=shape)


def unpivot_matrix(values: np.ndarray, row: str, column: str, value: str) -> pl.DataFrame:
    """Convert the matrix `values` to a row per cell, with 1-based row and column numbers."""
    rows, columns = np.indices(values.shape) + 1
    return pl.DataFrame({row: rows.ravel(), column: columns.ravel(), value: values.ravel()})


def build_mix_table(index: pl.DataFrame, mixes: np.ndarray, topic: str) -> pl.DataFrame:
    """Return a row per document of `index` and topic, with the topic's share."""
    cells = unpivot_matrix(mixes, "document", topic, "share")
    return index[cells["document"] - 1].hstack(cells.drop("document"))


def disambiguate_names(names: Sequence[str], details: Sequence[str]) -> list[str]:
    """Make `names` unique by appending their `details` and, if necessary, their 1-based index."""

    def suffix_duplicates(names: Sequence[str], suffix: Callable[[int], object]) -> list[str]:
        return [f"{n} ({suffix(i)})" if names.count(n) > 1 else n for i, n in enumerate(names)]

    return suffix_duplicates(suffix_duplicates(names, details.__getitem__), lambda index: index + 1)
