"""Zero-order collapsed variational Bayes (Asuncion et al., 2009)."""

from collections.abc import Iterator

import numpy as np

from fleettopics.models.topics import cvb0_kernels as kernels
from fleettopics.models.topics.corpus import Corpus, get_entries
from fleettopics.models.topics.model import TRACE_INTERVAL, LdaSettings, TopicModel, normalise_rows
from fleettopics.models.topics.simd import VECTOR_WIDTH

# Convergence threshold on the root mean square change of the topic shares in one sweep.
TOLERANCE = 5e-4
MAX_EXTRA_TOPICS = 6
SWEEPS_BEFORE_MERGING = 24
SWEEPS_BETWEEN_MERGES = 6
# Convergence to the fixed point is slow; a periodic momentum step halves the sweep count.
SWEEPS_BETWEEN_MOMENTUM_STEPS = 8


def run_cvb0(
    corpus: Corpus, settings: LdaSettings, seed: int, step: int = TRACE_INTERVAL
) -> Iterator[tuple[int, TopicModel]]:
    """Yield (iteration, model) every `step` iterations, and at the last iteration."""
    state = _initialise_state(corpus, settings, seed)
    previous_shares = state.shares.copy()
    previous_change = 0.0
    for iteration in range(1, settings.iterations + 1):
        change = state.run_sweep(settings)
        # A small but increasing change means that topics are still separating.
        is_finished = change <= min(TOLERANCE, previous_change) or iteration == settings.iterations
        if is_finished or iteration % step == 0:
            yield iteration, state.build_model(settings)
        if is_finished:
            return
        previous_change = change
        if iteration % SWEEPS_BETWEEN_MOMENTUM_STEPS == 0:
            kernels.apply_momentum(state.shares, previous_shares)
            kernels.recompute_counts(*state.entries, *state.matrices)


class _State:
    """Each entry's topic shares, and their sums. Columns are padded to the SIMD width."""

    def __init__(self, corpus: Corpus, topic_count: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        documents, words, counts = get_entries(corpus)
        order = _order_round_robin(words, rng)
        self.entries = documents[order], words[order], counts[order]
        self.topic_count = topic_count
        self.shares = rng.random((corpus.nnz, topic_count))
        self.document_topic = np.zeros((corpus.shape[0], topic_count))
        self.word_topic = np.zeros((corpus.shape[1], topic_count))
        kernels.recompute_counts(*self.entries, *self.matrices)

    @property
    def matrices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.shares, self.document_topic, self.word_topic

    def run_sweep(self, settings: LdaSettings) -> float:
        # Scale the priors so that extra topics do not increase their total weight.
        scale = settings.topics / self.topic_count
        priors = settings.alpha * scale, settings.beta * scale
        return kernels.run_sweep(*self.entries, *self.matrices, self.topic_count, *priors)

    def merge_closest_topics(self) -> None:
        """Merge the two topics with the most similar documents (Ward, Hellinger distance)."""
        counts = self.document_topic[:, : self.topic_count].T.clip(0)
        sizes, roots = counts.sum(axis=1) + 1e-9, np.sqrt(normalise_rows(counts))
        distance = 1 - np.einsum("ad,bd->ab", roots, roots)
        loss = distance * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
        np.fill_diagonal(loss, np.inf)
        kept, dropped = sorted(divmod(int(loss.argmin()), self.topic_count))
        self.topic_count -= 1
        for matrix in self.matrices:
            kernels.merge_columns(matrix, kept, dropped, self.topic_count)
        if self.topic_count % VECTOR_WIDTH == 0:
            self.shares, self.document_topic, self.word_topic = (
                matrix[:, : self.topic_count].copy() for matrix in self.matrices
            )

    def build_model(self, settings: LdaSettings) -> TopicModel:
        topic_word = self.word_topic[:, : self.topic_count].T.clip(0)
        return TopicModel(settings, topic_word, self.document_topic[:, : self.topic_count].clip(0))


def _order_round_robin(words: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a permutation of the entries that visits the words in round-robin order.

    Memory access is then sequential. It also separates the entries of a rare word, which would swap
    topics indefinitely if they were updated in the same block.
    """
    by_word = np.argsort(words + rng.random(len(words)) / 2)
    entry_counts = np.bincount(words)
    round_indexes = np.arange(len(words)) - np.repeat(
        entry_counts.cumsum() - entry_counts, entry_counts
    )
    return by_word[np.argsort(round_indexes, kind="stable")]


def _initialise_state(corpus: Corpus, settings: LdaSettings, seed: int) -> _State:
    """Initialise randomly with extra topics, and merge them until `settings.topics` remain.

    Plain random initialisation often converges to a local optimum that merges two true topics and
    splits another.
    """
    initial_topic_count = settings.topics + min(settings.topics, MAX_EXTRA_TOPICS)
    state = _State(corpus, -(-initial_topic_count // VECTOR_WIDTH) * VECTOR_WIDTH, seed)
    sweep_count = SWEEPS_BEFORE_MERGING
    while state.topic_count > settings.topics:
        for _ in range(sweep_count):
            state.run_sweep(settings)
        state.merge_closest_topics()
        sweep_count = SWEEPS_BETWEEN_MERGES
    return state
