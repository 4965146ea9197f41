"""The clusterings that Loureiro et al. compare with k-means, each with bounded memory."""

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors

from fleettopics.models.driving.clustering import (
    find_nearest_centres,
    fit_k_means,
    limit_to_one_thread,
    sample_rows,
)

MAX_MIXTURE_POINTS = 20_000
# DBSCAN stores every point's neighbours, which takes nearly quadratic memory on this data.
MAX_DBSCAN_POINTS = 4_000
ENSEMBLE_SIZE = 24
MAX_ACCUMULATION_POINTS = 200_000  # the run time is quadratic in the point count
MAX_ENSEMBLE_POINTS = 5_000


def find_knee(curve: np.ndarray) -> int:
    """Return the index at which the convex `curve` is farthest below its chord."""
    return int(np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve))


def run_dbscan(points: np.ndarray, seed: int) -> np.ndarray:
    """Return DBSCAN labels, with parameters as in Sander et al. (1998). Outliers get -1."""
    training_points = points[sample_rows(len(points), MAX_DBSCAN_POINTS, seed)]
    min_samples = min(2 * points.shape[1], len(training_points))
    with limit_to_one_thread():
        neighbours = NearestNeighbors(n_neighbors=min_samples, algorithm="brute").fit(
            training_points
        )
        k_distances = np.sort(neighbours.kneighbors(training_points)[0][:, -1])
        radius = max(k_distances[find_knee(k_distances)], 1e-6)
        model = DBSCAN(radius, min_samples=min_samples, algorithm="brute").fit(training_points)
        if not len(model.components_):
            return np.full(len(points), -1)
        core, distance = pairwise_distances_argmin_min(points, model.components_)
    return np.where(distance <= radius, model.labels_[model.core_sample_indices_][core], -1)


def run_gaussian_mixture(points: np.ndarray, cluster_count: int, seed: int) -> np.ndarray:
    training_points = points[sample_rows(len(points), MAX_MIXTURE_POINTS, seed)]
    with limit_to_one_thread():
        return (
            GaussianMixture(cluster_count, random_state=seed).fit(training_points).predict(points)
        )


def run_evidence_accumulation(points: np.ndarray, cluster_count: int, seed: int) -> np.ndarray:
    """Cluster by single linkage on k-means co-association counts (Fred and Jain, 2002)."""
    rng = np.random.default_rng(seed)
    ensemble_labels = np.empty((len(points), ENSEMBLE_SIZE), np.uint8)
    for run in range(ENSEMBLE_SIZE):
        run_seed = int(rng.integers(2**31))
        training_points = points[sample_rows(len(points), MAX_ENSEMBLE_POINTS, run_seed)]
        max_clusters = max(cluster_count, min(30, int(np.sqrt(len(training_points)))))
        size = int(rng.integers(max(cluster_count, max_clusters // 3), max_clusters + 1))
        ensemble_labels[:, run] = find_nearest_centres(
            points, fit_k_means(training_points, size, run_seed, restarts=1, iterations=10)
        )
    return run_single_linkage(ensemble_labels, cluster_count)


def run_single_linkage(ensemble_labels: np.ndarray, cluster_count: int) -> np.ndarray:
    """Cluster the rows of `ensemble_labels` by single linkage on their Hamming distance.

    Prim's algorithm needs one row of the co-association matrix at a time, so the matrix (90 GB for
    150,000 points) is never stored. Clusters are contiguous in the order in which it adds points.
    """
    distinct, inverse = np.unique(ensemble_labels, axis=0, return_inverse=True)
    pending, rows = distinct.T.copy(), np.arange(len(distinct))
    distances = np.full(len(distinct), 255, np.uint8)
    # Each added point is swapped to the end of the pending range, which reverses the order.
    for pending_count in range(len(distinct) - 1, 0, -1):
        swap = [int(distances[: pending_count + 1].argmin()), pending_count]
        for array in (pending.T, rows, distances):
            array[swap] = array[swap[::-1]]
        differs = (
            pending[:, :pending_count] != pending[:, pending_count : pending_count + 1]
        ).view(np.uint8)
        np.minimum(
            distances[:pending_count],
            differs.sum(axis=0, dtype=np.uint8),
            out=distances[:pending_count],
        )
    cuts = np.zeros(len(distinct), np.int64)
    # Among edges of equal weight, cut the one that gives the most balanced split.
    imbalance = np.abs(np.arange(len(distinct)) - len(distinct) / 2)
    cuts[np.lexsort((-imbalance, distances[::-1]))[-cluster_count:]] = 1
    labels = np.empty(len(distinct), np.int64)
    labels[rows[::-1]] = cuts.cumsum() - 1
    return labels[inverse.ravel()]
