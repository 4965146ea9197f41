import numpy as np
import pytest
from planted_topics import generate_corpus
from pytest import approx
from scipy.sparse import csr_array

from fleettopics.models.topics import evaluation
from fleettopics.models.topics.engines import fit_topics
from fleettopics.models.topics.model import LdaSettings, TopicModel
from fleettopics.models.topics.smoothing import generate_smoothed_models

# p(w|t) is (3/4, 1/4, 0, 0) and (0, 1/2, 1/2, 0); the last word is out of vocabulary.
MODEL = TopicModel(
    LdaSettings(2, alpha=0, beta=0),
    topic_word=np.array([[3.0, 1, 0, 0], [0, 2, 2, 0]]),
    document_topic=np.array([[4.0, 0], [2, 2]]),
)


def test_model_and_baseline_score_the_same_known_words():
    later = csr_array([[1.0, 0, 0, 9], [0, 0, 2, 0]])
    assert evaluation.compute_perplexity(MODEL, later) == approx(
        (3 / 4 * 1 / 4 * 1 / 4) ** (-1 / 3)
    )
    known_corpus = evaluation.select_known_words(MODEL, later)
    baseline = evaluation.convert_to_perplexity(
        MODEL.baseline[known_corpus.indices], known_corpus.data
    )
    assert baseline == approx((3 / 8 / 4 / 4) ** (-1 / 3))


def test_perplexity_rejects_a_corpus_of_the_wrong_shape():
    with pytest.raises(ValueError, match="a row per mix"):
        evaluation.compute_perplexity(MODEL, csr_array(np.ones((3, 4))))


def test_coherence_is_1_for_cooccurring_words_and_minus_1_for_disjoint_words():
    corpus = csr_array([[1.0, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0]])
    assert evaluation.compute_coherence(MODEL, corpus, top_word_count=2) == approx([1, -1])


def test_matched_cosines_are_independent_of_topic_order():
    first, second = np.array([[1.0, 0], [1, 1]]), np.array([[0.0, 5], [2, 0]])
    assert evaluation.compute_matched_cosines(first, second) == approx([1, 0.5**0.5])
    assert evaluation.compute_between_topic_cosine(MODEL) == approx(2 / 80**0.5)


def test_infer_mixes_is_independent_of_the_batch():
    corpus, _ = generate_corpus()
    model = fit_topics(corpus, LdaSettings(5, 0.1, 0.05))
    mixes = evaluation.infer_mixes(model, corpus)
    assert np.abs(mixes - model.document_mixes).max() < 0.05
    assert np.array_equal(evaluation.infer_mixes(model, corpus[[3]]), mixes[[3]])


def test_smoothing_moves_shares_towards_neighbours_and_preserves_totals():
    topic_word = np.repeat([[5.0, 0], [0, 5]], 30, axis=1)
    topic_word[:, 10] = 0, 1
    positions = np.column_stack([np.arange(60.0), np.zeros(60)])
    model = TopicModel(LdaSettings(2), topic_word, np.ones((1, 2)))
    unsmoothed, smoothed = generate_smoothed_models(model, positions, [0, 9])
    assert unsmoothed is model
    assert smoothed.topic_word.sum(axis=0) == approx(topic_word.sum(axis=0))
    assert smoothed.topic_word[0, 10] == approx(0.9 * (120 + 8 * 145 / 296) / 128)


def test_matched_cosine_is_1_for_topics_that_differ_by_rounding_error():
    rng = np.random.default_rng(0)
    for _ in range(200):
        first, second = (1 + 1e-7 * rng.random((6, 5)) for _ in range(2))
        assert evaluation.compute_mean_matched_cosine(first, second) == approx(1)
