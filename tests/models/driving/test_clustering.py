import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score, silhouette_score

from fleettopics.models.driving import baseline_clusterings, clustering
from fleettopics.models.driving.cluster_scores import score_clusterings


@pytest.mark.parametrize("seed", range(3))
def test_nearest_centres_and_silhouettes_match_scipy_and_sklearn(seed):
    rng = np.random.default_rng(seed)
    points, centres = rng.normal(size=(700, 4)), rng.normal(size=(5, 4))
    labels = clustering.find_nearest_centres(points, centres)
    assert (labels == cdist(points, centres).argmin(axis=1)).all()
    labels_with_singleton = np.append(labels[:-1] % 2, -1)
    scores = score_clusterings(points, [labels, labels_with_singleton, labels * 0])["silhouette"]
    assert scores[:2].to_list() == pytest.approx(
        [silhouette_score(points, labels), silhouette_score(points, labels_with_singleton)]
    )
    assert scores[2] is None


@pytest.mark.parametrize("seed", range(5))
def test_single_linkage_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    ensemble_labels = rng.integers(0, 9, (4, 40), np.uint8)[rng.integers(0, 4, 150)]
    ensemble_labels[rng.random(ensemble_labels.shape) < 0.15] = 0
    tree = hierarchy.single(pdist(ensemble_labels, "hamming"))
    expected = hierarchy.fcluster(tree, 4, "maxclust")
    assert (
        adjusted_rand_score(baseline_clusterings.run_single_linkage(ensemble_labels, 4), expected)
        == 1
    )


def test_evidence_accumulation_separates_concentric_rings():
    points, ring_labels = make_circles(900, factor=0.3, noise=0.03, random_state=0)
    assert (
        adjusted_rand_score(
            baseline_clusterings.run_evidence_accumulation(points, 2, 0), ring_labels
        )
        == 1
    )


def test_gaussian_mixture_and_dbscan_recover_blobs_and_dbscan_labels_the_outlier():
    points, blob_labels = make_blobs(300, 5, centers=2, random_state=0)
    assert (
        adjusted_rand_score(baseline_clusterings.run_gaussian_mixture(points, 2, 0), blob_labels)
        == 1
    )
    labels = baseline_clusterings.run_dbscan(np.vstack([points, np.full(5, 50)]), 0)
    assert labels[-1] == -1
    assert adjusted_rand_score(labels[:-1], blob_labels) > 0.95
