"""Evaluate topics fitted on earlier days by their prediction of later days."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fleettopics.models.topics.corpus import Corpus, count_words, get_entries, split_words
from fleettopics.models.topics.dated_words import DatedWords
from fleettopics.models.topics.engines import fit_topics
from fleettopics.models.topics.evaluation import (
    compute_word_likelihoods,
    convert_to_perplexity,
    infer_mixes,
    select_known_words,
)
from fleettopics.models.topics.model import LdaSettings, TopicModel, normalise_rows
from fleettopics.models.topics.smoothing import generate_smoothed_models

# If new documents hold more than this share of the later words, use document completion.
MAX_NEW_DOCUMENT_WORD_SHARE = 0.1


@dataclass(frozen=True)
class Prediction:
    settings: LdaSettings
    smoothing: float
    perplexity: float
    baseline_perplexity: float
    gain_z: float  # z-score of the log-likelihood gain from knowing a word's document
    scored_words: int
    unseen_words: int  # absent from the earlier days; neither model nor baseline scores them
    uses_completion: bool

    @property
    def ratio(self) -> float:
        return self.perplexity / self.baseline_perplexity


@dataclass(frozen=True)
class Holdout:
    earlier: Corpus
    later: Corpus
    positions: np.ndarray

    @classmethod
    def from_words(cls, earlier: DatedWords, later: DatedWords) -> Holdout:
        return cls(earlier.build_corpus(), later.build_corpus(), earlier.positions)

    def evaluate_settings(
        self, settings: LdaSettings, smoothings: Sequence[float], seed: int
    ) -> list[Prediction]:
        """Fit once on the earlier days, and score the later days at each of `smoothings`."""
        fitted_model = fit_topics(self.earlier, settings, seed)
        known_corpus = select_known_words(fitted_model, self.later)
        unseen_count = int(self.later.sum() - known_corpus.sum())
        scored_corpus, mixes, uses_completion = _prepare_scoring(fitted_model, known_corpus)
        models = generate_smoothed_models(fitted_model, self.positions, smoothings)
        return [
            Prediction(
                settings,
                smoothing,
                *_score_corpus(model, scored_corpus, mixes),
                int(scored_corpus.sum()),
                unseen_count,
                uses_completion,
            )
            for smoothing, model in zip(smoothings, models, strict=True)
        ]


def _prepare_scoring(model: TopicModel, later: Corpus) -> tuple[Corpus, np.ndarray, bool]:
    """Return the words to score, the document mixes, and whether completion was used.

    A document such as a taxi-day, or an hour of a single week, does not occur in the earlier days.
    Document completion infers its mix from half of its words, and scores the other half.
    """
    is_new = model.document_topic.sum(axis=1) == 0
    mixes = np.where(is_new[:, None], _compute_average_mix(model), model.document_mixes)
    documents, words, counts = get_entries(later)
    new_corpus = count_words(documents, words, counts=counts * is_new[documents], shape=later.shape)
    if new_corpus.sum() <= MAX_NEW_DOCUMENT_WORD_SHARE * later.sum():
        return later, mixes, False
    observed, _ = split_words(new_corpus, 0.5, seed=0)
    nonempty_documents = np.flatnonzero(observed.sum(axis=1))
    mixes[nonempty_documents] = infer_mixes(model, observed[nonempty_documents])
    return later - observed, mixes, True


def _compute_average_mix(model: TopicModel) -> np.ndarray:
    return normalise_rows(model.document_topic.sum(axis=0))


def _score_corpus(
    model: TopicModel, scored_corpus: Corpus, mixes: np.ndarray
) -> tuple[float, float, float]:
    """Return the model's perplexity, the baseline's perplexity, and the z-score of the gain."""
    documents, words, counts = get_entries(scored_corpus)
    likelihoods = compute_word_likelihoods(model, scored_corpus, mixes)
    baseline = model.baseline[words]
    # A large β can beat the baseline without any structure, but not the model's own average mix.
    average = np.einsum("t,tw->w", _compute_average_mix(model), model.word_probabilities)[words]
    gain_z = min(
        _compute_z_score(documents, counts, np.log(likelihoods / reference))
        for reference in (baseline, average)
    )
    return (
        convert_to_perplexity(likelihoods, counts),
        convert_to_perplexity(baseline, counts),
        gain_z,
    )


def _compute_z_score(documents: np.ndarray, counts: np.ndarray, gains: np.ndarray) -> float:
    """Return the mean gain divided by its standard error, clustered by document."""
    lengths, totals = np.bincount(documents, counts), np.bincount(documents, counts * gains)
    document_count = np.count_nonzero(lengths)
    if document_count < 2:
        return 0.0
    residuals = totals - lengths * totals.sum() / lengths.sum()
    standard_error = np.sqrt((residuals**2).sum() * document_count / (document_count - 1))
    return float(totals.sum() / max(standard_error, 1e-6))
