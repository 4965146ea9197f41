"""A corpus is a sparse matrix of counts, with a row per document and a column per word."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

type Corpus = sparse.csr_array


def count_words(
    documents: ArrayLike,
    words: ArrayLike,
    *,
    counts: ArrayLike | None = None,
    shape: tuple[int, int] | None = None,
) -> Corpus:
    """Return the corpus that counts (document, word) pairs, which may be in any order.

    Args:
        documents: The document index of each pair.
        words: The word index of each pair.
        counts: The occurrences of each pair. Default: 1.
        shape: (document count, vocabulary size). Default: the largest indexes plus 1.
    """
    rows, columns = np.asarray(documents, np.int32), np.asarray(words, np.int32)
    values = np.ones(len(rows)) if counts is None else np.asarray(counts, np.float64)
    shape = shape or (int(rows.max(initial=-1)) + 1, int(columns.max(initial=-1)) + 1)
    corpus = sparse.coo_array((values, (rows, columns)), shape=shape).tocsr()
    corpus.eliminate_zeros()
    return corpus


def get_entries(corpus: Corpus) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the document, word and count of every stored entry, in the kernels' dtypes."""
    documents = np.repeat(np.arange(corpus.shape[0], dtype=np.int32), np.diff(corpus.indptr))
    return documents, corpus.indices.astype(np.int32), corpus.data.astype(np.float64)


def split_words(corpus: Corpus, share: float, seed: int) -> tuple[Corpus, Corpus]:
    """Hold out each word occurrence with probability `share`. Return (kept, held out)."""
    documents, words, counts = get_entries(corpus)
    held_out = np.random.default_rng(seed).binomial(counts.astype(np.int64), share)
    return (
        count_words(documents, words, counts=counts - held_out, shape=corpus.shape),
        count_words(documents, words, counts=held_out, shape=corpus.shape),
    )
