"""PCA and k-means, with results stored as arrays so that scoring does not import scikit-learn."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import polars as pl
lazy from sklearn.cluster import KMeans
lazy from sklearn.decomposition import PCA
lazy from sklearn.exceptions import ConvergenceWarning
lazy from threadpoolctl import ThreadpoolController

from fleettopics.common.kernel_cache import compile_kernel
from fleettopics.models.driving.stored import FloatArray, StoredModel

PLOT_POINT_COUNT = 3000


class Projection(StoredModel):
    """Centre and scale the features, then rotate them onto the rows of `components`."""

    mean: FloatArray
    scale: FloatArray
    components: FloatArray

    def project_features(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) / self.scale @ self.components.T


def compute_scale(features: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation as a divisor: 1 for a constant column."""
    deviation = features.std(axis=0)
    return np.where(deviation > 1e-9, deviation, 1.0)


def fit_pca(
    features: np.ndarray, names: Sequence[str], variance: float, *, standardise: bool
) -> tuple[Projection, pl.DataFrame]:
    """Return the smallest projection that explains `variance`, and all components' loadings."""
    scale = compute_scale(features) if standardise else np.ones(features.shape[1])
    with np.errstate(invalid="ignore"):
        pca = PCA(svd_solver="covariance_eigh").fit(features / scale)
    shares = np.nan_to_num(pca.explained_variance_ratio_, nan=1.0)
    kept_count = min(int(np.searchsorted(shares.cumsum(), variance)) + 1, len(shares))
    table = pl.DataFrame(
        {
            "component": np.arange(1, len(shares) + 1),
            "variance_share": shares,
            "cumulative_share": shares.cumsum(),
            "kept": np.arange(len(shares)) < kept_count,
        }
    ).join(pl.DataFrame({"feature": names}), how="cross", maintain_order="left_right")
    projection = Projection(
        mean=pca.mean_ * scale, scale=scale, components=pca.components_[:kept_count]
    )
    return projection, table.with_columns(loading=pca.components_.ravel())


def sample_rows(row_count: int, max_count: int, seed: int = 0) -> np.ndarray:
    """Return a sorted random sample of at most `max_count` of `row_count` row indexes."""
    if row_count <= max_count:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(seed).choice(row_count, max_count, replace=False))


@cache
def _get_thread_controller() -> Any:
    return ThreadpoolController()


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, and ignore convergence warnings.

    The summation order is then deterministic, and no thread spin-waits on a busy core.
    """
    with _get_thread_controller().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def fit_k_means(
    points: np.ndarray, cluster_count: int, seed: int, *, restarts: int = 10, iterations: int = 300
) -> np.ndarray:
    """Return the k-means centres with the lowest inertia among `restarts` initialisations."""
    model = KMeans(cluster_count, n_init=restarts, max_iter=iterations, tol=1e-7, random_state=seed)
    with limit_to_one_thread():
        return model.fit(points).cluster_centers_


def find_nearest_centres(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the index of each point's nearest centre."""
    by_feature = np.ascontiguousarray(points.T, np.float64)
    return _find_nearest_in_blocks(by_feature, np.ascontiguousarray(centres, np.float64))


def sample_plot_points(points: np.ndarray, styles: np.ndarray) -> pl.DataFrame:
    """Sample the first three components for a plot, keeping up to 60 points of a rare style."""
    frame = pl.DataFrame({"style": styles.tolist()}).with_columns(
        pl.Series(f"component_{axis + 1}", points[:, axis])
        for axis in range(min(3, points.shape[1]))
    )
    random_rank = pl.int_range(pl.len()).shuffle(seed=0).over("style")
    return frame.filter(
        (random_rank < 60) | (random_rank < pl.len().over("style") * PLOT_POINT_COUNT / len(frame))
    )


@compile_kernel()
def _find_nearest_in_blocks(by_feature: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Process the points in blocks, so that the compiler vectorises the innermost loops."""
    block_size = 512
    labels = np.zeros(by_feature.shape[1], np.int32)
    min_distance, distance = np.empty(block_size), np.empty(block_size)
    for first in range(0, len(labels), block_size):
        block_labels = labels[first : first + block_size]
        for centre in range(len(centres)):
            distance[:] = 0.0
            for feature in range(len(by_feature)):
                values, coordinate = (
                    by_feature[feature, first : first + block_size],
                    centres[centre, feature],
                )
                for point in range(len(block_labels)):
                    distance[point] += (values[point] - coordinate) ** 2
            for point in range(len(block_labels)):
                if centre == 0 or distance[point] < min_distance[point]:
                    min_distance[point], block_labels[point] = distance[point], centre
    return labels
