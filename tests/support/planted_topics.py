"""Corpora sampled from known topics."""

import numpy as np

from fleettopics.models.topics.corpus import count_words


def generate_words(*, documents=120, words=300, topics=5, length=80, alpha=0.1, beta=0.05, seed=0):
    """Return (each occurrence's document, each occurrence's word, the true topics)."""
    rng = np.random.default_rng(seed)
    true_topics = rng.dirichlet(np.full(words, beta), topics)
    mixes = rng.dirichlet(np.full(topics, alpha), documents)
    sampled_words = [rng.choice(words, length, p=mix @ true_topics) for mix in mixes]
    return np.repeat(np.arange(documents), length), np.concatenate(sampled_words), true_topics


def generate_corpus(**options):
    """Return (corpus, the true topics)."""
    documents, words, true_topics = generate_words(**options)
    return count_words(
        documents, words, shape=(documents.max() + 1, true_topics.shape[1])
    ), true_topics
