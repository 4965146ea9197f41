"""A common interface to the LDA engines."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fleettopics.common.errors import InputError
from fleettopics.models.topics.corpus import Corpus
from fleettopics.models.topics.cvb0 import run_cvb0
from fleettopics.models.topics.evaluation import compute_perplexity
from fleettopics.models.topics.library_engines import run_sklearn, run_tomotopy
from fleettopics.models.topics.model import Engine, LdaSettings, TopicModel

# An engine takes a corpus with no empty row or column, and yields (iteration, current model).
ENGINES: dict[Engine, Callable[[Corpus, LdaSettings, int], Iterator[tuple[int, TopicModel]]]] = {
    "cvb0": run_cvb0,
    "tomotopy": run_tomotopy,
    "sklearn": run_sklearn,
}

# Like the built-in `map` with one iterable. It may run in threads or on a cluster.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def fit_topics(corpus: Corpus, settings: LdaSettings, seed: int = 0) -> TopicModel:
    """Fit a model from one random initialisation. Topics are sorted by descending size.

    Empty documents and unused words get zero counts and do not affect the fit.
    """
    if corpus.nnz == 0:
        raise InputError("cannot fit topics: the corpus has no words")
    documents, words = np.flatnonzero(corpus.sum(axis=1)), np.flatnonzero(corpus.sum(axis=0))
    compact_corpus = corpus[documents][:, words]
    trace = []
    for iteration, model in ENGINES[settings.engine](compact_corpus, settings, seed):
        trace.append((iteration, compute_perplexity(model, compact_corpus)))
    size_order = np.argsort(-model.topic_word.sum(axis=1), kind="stable")
    topic_word = np.zeros((settings.topics, corpus.shape[1]))
    topic_word[:, words] = model.topic_word[size_order]
    document_topic = np.zeros((corpus.shape[0], settings.topics))
    document_topic[documents] = model.document_topic[:, size_order]
    return replace(model, topic_word=topic_word, document_topic=document_topic, trace=tuple(trace))


def derive_seeds(seed: int, count: int) -> list[int]:
    """Derive `count` independent seeds from `seed`. Different `seed`s give unrelated lists."""
    return (np.random.SeedSequence(seed).generate_state(count) >> 1).tolist()


def sort_by_perplexity(models: Iterable[TopicModel]) -> list[TopicModel]:
    """Sort models of one corpus by ascending training perplexity."""
    return sorted(models, key=lambda model: model.trace[-1][1])


def fit_restarts(
    corpus: Corpus, settings: LdaSettings, *, seed: int = 0, restarts: int = 4, map: Map = map
) -> list[TopicModel]:
    """Fit a model from each of several random initialisations, and return them best first.

    Use the first as the result, and pass the whole list to `stability`.

    Args:
        corpus: The word counts, from `count_words`.
        settings: The topic count, priors, iteration limit and engine.
        seed: The seed from which each restart's seed is derived.
        restarts: The number of models to fit.
        map: Runs the fits; for example, the `map` of a thread pool.

    Raises:
        InputError: If `corpus` has no words.
    """
    return sort_by_perplexity(
        map(partial(fit_topics, corpus, settings), derive_seeds(seed, restarts))
    )
