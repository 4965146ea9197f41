"""The settings and the result that all engines share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

Engine = Literal["cvb0", "tomotopy", "sklearn"]
TRACE_INTERVAL = 50


@dataclass(frozen=True)
class LdaSettings:
    """The hyperparameters of one fit. The defaults are those of the Wuhan paper.

    Args:
        topics: The number of topics.
        alpha: The Dirichlet prior on each document's topic mix.
        beta: The Dirichlet prior on each topic's word distribution.
        iterations: The maximum number of iterations.
        engine: "cvb0", "tomotopy" or "sklearn".
    """

    topics: int = 10
    alpha: float = 0.01
    beta: float = 0.01
    iterations: int = 2000
    engine: Engine = "cvb0"


@dataclass(frozen=True)
class TopicModel:
    """Expected counts: `topic_word` is topics by words, `document_topic` documents by topics.

    `trace` holds (iteration, perplexity of the fitted words) every 50 iterations and at the end.
    """

    settings: LdaSettings
    topic_word: np.ndarray
    document_topic: np.ndarray
    trace: tuple[tuple[int, float], ...] = ()

    @cached_property
    def word_probabilities(self) -> np.ndarray:
        """Smoothed p(word | topic). It is 0 for a word that is not in the training corpus."""
        return smooth_word_counts(self.topic_word, self.settings.beta)

    @cached_property
    def document_mixes(self) -> np.ndarray:
        """Smoothed p(topic | document)."""
        return normalise_rows(self.document_topic + self.settings.alpha)

    @property
    def has_word(self) -> np.ndarray:
        return self.topic_word.sum(axis=0) > 0

    @property
    def baseline(self) -> np.ndarray:
        """The unigram p(word), with the same vocabulary and smoothing as the topics."""
        return smooth_word_counts(self.topic_word.sum(axis=0, keepdims=True), self.settings.beta)[0]


def normalise_rows(weights: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1. A row of zeros is unchanged."""
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def smooth_word_counts(topic_word: np.ndarray, beta: float) -> np.ndarray:
    return normalise_rows(topic_word + beta * topic_word.any(axis=0))
