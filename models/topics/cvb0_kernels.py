"""CVB0's inner loops. Matrices have a column per topic, zero-padded to the SIMD width."""

import numpy as np

from fleettopics.common.kernel_cache import compile_kernel
from fleettopics.models.topics.simd import (
    VECTOR_WIDTH,
    broadcast_scalar,
    load_vector,
    store_vector,
    sum_lanes,
)

# The maximum number of entries updated together, for instruction-level parallelism. A small corpus
# uses smaller blocks.
MAX_BLOCK_SIZE = 32
ENTRIES_PER_BLOCK_SLOT = 500
MOMENTUM = 0.85


@compile_kernel()
def merge_columns(matrix: np.ndarray, kept: int, dropped: int, last: int) -> None:
    """Add column `dropped` to column `kept`, then move column `last` to `dropped`."""
    for row in range(len(matrix)):
        matrix[row, kept] += matrix[row, dropped]
        matrix[row, dropped] = matrix[row, last]
        matrix[row, last] = 0.0


@compile_kernel()
def apply_momentum(shares: np.ndarray, previous: np.ndarray) -> None:
    """Extrapolate `shares` by MOMENTUM times their change from `previous`, and update that."""
    for entry in range(len(shares)):
        for topic in range(shares.shape[1]):
            share = shares[entry, topic]
            shares[entry, topic] = max(share + MOMENTUM * (share - previous[entry, topic]), 0.0)
            previous[entry, topic] = share


@compile_kernel()
def recompute_counts(
    documents: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    shares: np.ndarray,
    document_topic: np.ndarray,
    word_topic: np.ndarray,
) -> None:
    """Normalise each row of `shares`, and recompute `document_topic` and `word_topic`."""
    document_topic.fill(0.0)
    word_topic.fill(0.0)
    for entry in range(len(counts)):
        word, document = words[entry], documents[entry]
        weight_sum = broadcast_scalar(0.0)
        for k in range(0, shares.shape[1], VECTOR_WIDTH):
            weight_sum = weight_sum + load_vector(shares, entry, k)
        scale = broadcast_scalar(1.0 / sum_lanes(weight_sum))
        for k in range(0, shares.shape[1], VECTOR_WIDTH):
            share = load_vector(shares, entry, k) * scale
            weighted_share = share * broadcast_scalar(counts[entry])
            store_vector(shares, entry, k, share)
            store_vector(word_topic, word, k, load_vector(word_topic, word, k) + weighted_share)
            store_vector(
                document_topic,
                document,
                k,
                load_vector(document_topic, document, k) + weighted_share,
            )


@compile_kernel(error_model="numpy")
def run_sweep(
    documents: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    shares: np.ndarray,
    document_topic: np.ndarray,
    word_topic: np.ndarray,
    topic_count: int,
    alpha: float,
    beta: float,
) -> float:
    """Update every entry's topic shares once, and return their root mean square change.

    All occurrences of a word in a document have one row of `shares`. Only one occurrence is
    subtracted from the counts: subtracting all would remove a frequent word's own evidence.
    """
    padded_width = shares.shape[1]
    # Padding columns have no prior and no counts, so their shares stay zero.
    alphas = np.zeros((1, padded_width))
    alphas[0, :topic_count] = alpha
    betas = broadcast_scalar(beta)
    totals = np.full((1, padded_width), beta * len(word_topic))
    for document in range(len(document_topic)):
        for k in range(0, padded_width, VECTOR_WIDTH):
            store_vector(
                totals, 0, k, load_vector(totals, 0, k) + load_vector(document_topic, document, k)
            )
    weights = np.empty((MAX_BLOCK_SIZE, padded_width))
    scales = np.empty(MAX_BLOCK_SIZE)
    squared_change = broadcast_scalar(0.0)
    block_size = min(MAX_BLOCK_SIZE, 1 + len(counts) // ENTRIES_PER_BLOCK_SLOT)
    for first in range(0, len(counts), block_size):
        size = min(block_size, len(counts) - first)
        for slot in range(size):
            entry = np.uintp(first + slot)  # unsigned, to skip the negative-index check
            word, document = words[entry], documents[entry]
            weight_sum = broadcast_scalar(0.0)
            for k in range(0, padded_width, VECTOR_WIDTH):
                old_share = load_vector(shares, entry, k)
                weight = (
                    (load_vector(word_topic, word, k) - old_share + betas)
                    * (
                        load_vector(document_topic, document, k)
                        - old_share
                        + load_vector(alphas, 0, k)
                    )
                    / (load_vector(totals, 0, k) - old_share)
                )
                store_vector(weights, slot, k, weight)
                weight_sum = weight_sum + weight
            scales[slot] = 1.0 / sum_lanes(weight_sum)
        for k in range(0, padded_width, VECTOR_WIDTH):
            topic_total = load_vector(totals, 0, k)
            for slot in range(size):
                entry = np.uintp(first + slot)
                word, document = words[entry], documents[entry]
                share = load_vector(weights, slot, k) * broadcast_scalar(scales[slot])
                step = share - load_vector(shares, entry, k)
                change = step * broadcast_scalar(counts[entry])
                store_vector(shares, entry, k, share)
                store_vector(word_topic, word, k, load_vector(word_topic, word, k) + change)
                store_vector(
                    document_topic, document, k, load_vector(document_topic, document, k) + change
                )
                topic_total = topic_total + change
                squared_change = squared_change + step * step
            store_vector(totals, 0, k, topic_total)
    return (sum_lanes(squared_change) / len(counts)) ** 0.5
