"""Calinski-Harabasz, silhouette and Davies-Bouldin scores for clusterings of the same points."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from sklearn.metrics import (
    calinski_harabasz_score,
    davies_bouldin_score,
    pairwise_distances_chunked,
)

from fleettopics.models.driving.clustering import limit_to_one_thread, sample_rows

# Sample sizes of the silhouette: the reference points, and the points that are scored.
MAX_REFERENCE_POINTS = 16_000
MAX_SCORED_POINTS = 10_000


def score_clusterings(points: np.ndarray, clusterings: Sequence[np.ndarray]) -> pl.DataFrame:
    """Return a row of scores per clustering. The scores are null if it has a single cluster."""
    rows = []
    with limit_to_one_thread():
        for labels, silhouette in zip(
            clusterings, compute_silhouettes(points, clusterings), strict=True
        ):
            sizes = np.unique(labels, return_counts=True)[1]
            row = {"sizes": sorted(sizes.tolist(), reverse=True)}
            if 1 < len(sizes) < len(points):
                row["calinski_harabasz"] = calinski_harabasz_score(points, labels)
                row["davies_bouldin"] = davies_bouldin_score(points, labels)
                row["silhouette"] = silhouette
            rows.append(row)
    scores = dict.fromkeys(("calinski_harabasz", "silhouette", "davies_bouldin"), pl.Float64)
    return pl.DataFrame(rows, schema={**scores, "sizes": pl.List(pl.Int32)})


def compute_silhouettes(points: np.ndarray, clusterings: Sequence[np.ndarray]) -> np.ndarray:
    """Return each clustering's mean silhouette. The costly distances are computed only once."""
    reference_rows = sample_rows(len(points), MAX_REFERENCE_POINTS)
    scored_rows = sample_rows(len(reference_rows), MAX_SCORED_POINTS)
    points = points[reference_rows]
    encoded_labels = [
        np.unique(labels[reference_rows], return_inverse=True)[1] for labels in clusterings
    ]
    one_hot_matrices = [np.eye(labels.max() + 1)[labels] for labels in encoded_labels]
    stacked = np.hstack(one_hot_matrices)
    chunks = pairwise_distances_chunked(
        points[scored_rows], points, reduce_func=lambda chunk, _: chunk @ stacked, working_memory=16
    )
    column_offsets = np.cumsum([matrix.shape[1] for matrix in one_hot_matrices])[:-1]
    distance_sums = np.split(np.vstack(list(chunks)), column_offsets, axis=1)
    means = []
    for labels, sums in zip(encoded_labels, distance_sums, strict=True):
        sizes, own_cluster = np.bincount(labels), (np.arange(len(scored_rows)), labels[scored_rows])
        with np.errstate(divide="ignore", invalid="ignore"):
            within = sums[own_cluster] / (sizes[own_cluster[1]] - 1)
            sums[own_cluster] = np.inf
            between = (sums / sizes).min(axis=1)
            means.append(np.nan_to_num((between - within) / np.maximum(within, between)).mean())
    return np.array(means)
