"""Metrics of a topic model, independent of its engine."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from fleettopics.common.kernel_cache import compile_kernel
from fleettopics.models.topics.corpus import Corpus, count_words, get_entries, split_words
from fleettopics.models.topics.model import TopicModel, normalise_rows

MAX_INFERENCE_ITERATIONS = 200
INFERENCE_TOLERANCE = 1e-5


def select_known_words(model: TopicModel, corpus: Corpus) -> Corpus:
    """Remove the words outside the model's vocabulary. The baseline excludes them too."""
    documents, words, counts = get_entries(corpus)
    is_known = model.has_word[words]
    if is_known.all():
        return corpus
    return count_words(documents, words, counts=counts * is_known, shape=corpus.shape)


def compute_word_likelihoods(model: TopicModel, corpus: Corpus, mixes: np.ndarray) -> np.ndarray:
    """Return p(word | document) for each stored entry of `corpus`."""
    if corpus.shape != (len(mixes), model.topic_word.shape[1]):
        raise ValueError(
            f"corpus has shape {corpus.shape}; expected a row per mix ({len(mixes)}) "
            f"and a column per word of the model ({model.topic_word.shape[1]})"
        )
    documents, words, _ = get_entries(corpus)
    word_topic = np.ascontiguousarray(model.word_probabilities.T)
    return _compute_entry_likelihoods(documents, words, np.ascontiguousarray(mixes), word_topic)


def convert_to_perplexity(likelihoods: np.ndarray, counts: np.ndarray) -> float:
    if not len(counts):
        return float("nan")
    return float(np.exp(-(counts * np.log(likelihoods)).sum() / counts.sum()))


def compute_perplexity(model: TopicModel, corpus: Corpus, mixes: np.ndarray | None = None) -> float:
    """Return the perplexity of `corpus`. `mixes` defaults to those of the fitted documents."""
    scored = select_known_words(model, corpus)
    mixes = model.document_mixes if mixes is None else mixes
    return convert_to_perplexity(compute_word_likelihoods(model, scored, mixes), scored.data)


def infer_mixes(model: TopicModel, corpus: Corpus) -> np.ndarray:
    """Infer each new document's topic mix independently, with the topics held fixed."""
    corpus = select_known_words(model, corpus)
    mixes = normalise_rows(np.ones((corpus.shape[0], model.settings.topics)))
    is_unconverged = np.ones((len(mixes), 1), bool)
    for _ in range(MAX_INFERENCE_ITERATIONS):
        ratios = corpus.data / compute_word_likelihoods(model, corpus, mixes)
        weighted = csr_array((ratios, corpus.indices, corpus.indptr), shape=corpus.shape)
        expected = mixes * (weighted @ model.word_probabilities.T)
        mixes, previous = (
            np.where(is_unconverged, normalise_rows(expected + model.settings.alpha), mixes),
            mixes,
        )
        is_unconverged = np.abs(mixes - previous).max(axis=1, keepdims=True) > INFERENCE_TOLERANCE
        if not is_unconverged.any():
            break
    return mixes


def compute_completion_perplexity(model: TopicModel, corpus: Corpus, seed: int = 0) -> float:
    """Return the perplexity of half of each new document, given the mix of its other half."""
    observed, scored = split_words(corpus, 0.5, seed)
    return compute_perplexity(model, scored, infer_mixes(model, observed))


def compute_coherence(model: TopicModel, corpus: Corpus, top_word_count: int = 10) -> np.ndarray:
    """Return each topic's mean normalised pointwise mutual information of its top words.

    The range is -1 (never in the same document) through 0 (independent) to 1 (always together). A
    pair of words that occurs in every document carries no information, and scores 0.
    """
    is_present = (corpus > 0).astype(np.float64).tocsc()
    document_count = np.count_nonzero(corpus.sum(axis=1))
    top_word_count = min(top_word_count, int(model.has_word.sum()))
    if top_word_count < 2:
        return np.zeros(model.settings.topics)
    first, second = np.triu_indices(top_word_count, 1)
    scores = []
    for probabilities in model.word_probabilities:
        columns = is_present[:, np.argsort(-probabilities, kind="stable")[:top_word_count]]
        shares = (columns.T @ columns).toarray() / document_count
        joint, marginal = shares[first, second], shares.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            information = np.log(joint / (marginal[first] * marginal[second])) / -np.log(joint)
        scores.append(np.select([joint == 0, joint == 1], [-1.0, 0.0], information).mean())
    return np.array(scores)


def compute_cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the cosine of every row of `first` with every row of `second`."""
    norm_products = np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1))
    return np.einsum("aw,bw->ab", first, second) / np.where(norm_products > 0, norm_products, 1)


def solve_assignment(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the one-to-one assignment (rows, columns) that maximises total `similarity`."""
    return linear_sum_assignment(similarity, maximize=True)


def compute_matched_cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Match two sets of topics one to one, and return the cosines in the order of `first`."""
    similarity = compute_cosines(first, second)
    return similarity[solve_assignment(similarity)]


def compute_mean_matched_cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float(compute_matched_cosines(first, second).mean())


def stability(models: Sequence[TopicModel]) -> float:
    """Return the mean cosine of matched topics over every pair of models; NaN for one model.

    Args:
        models: Models with the same vocabulary, such as the result of `fit_restarts`.
    """
    pairs = [
        compute_mean_matched_cosine(a.topic_word, b.topic_word) for a, b in combinations(models, 2)
    ]
    return float(np.mean(pairs)) if pairs else float("nan")


def compute_between_topic_cosine(model: TopicModel) -> float:
    """Return the mean cosine between a model's topics. Near 1, stability is uninformative."""
    pairs = compute_cosines(model.topic_word, model.topic_word)[
        np.triu_indices(model.settings.topics, 1)
    ]
    return float(pairs.mean()) if len(pairs) else float("nan")


@compile_kernel()
def _compute_entry_likelihoods(
    documents: np.ndarray, words: np.ndarray, mixes: np.ndarray, word_topic: np.ndarray
) -> np.ndarray:
    likelihoods = np.zeros(len(words))
    for entry in range(len(words)):
        likelihood = 0.0
        for topic in range(mixes.shape[1]):
            likelihood += mixes[documents[entry], topic] * word_topic[words[entry], topic]
        likelihoods[entry] = likelihood
    return likelihoods
