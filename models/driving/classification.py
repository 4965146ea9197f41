"""Cross-validate classifiers that predict a driver's label from pattern shares."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fleettopics.common.errors import InputError
from fleettopics.models.driving.clustering import limit_to_one_thread
from fleettopics.models.driving.mixtures import Topics, build_mix_table
from fleettopics.models.driving.stored import Tables
from fleettopics.models.topics.corpus import Corpus
from fleettopics.models.topics.model import normalise_rows

MAX_FOLDS = 10
TREE_COUNT = 100
MAX_DRIVES_PER_TREE = 2000


def attach_labels(drives: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Return [row, driver, label] for the rows of `drives` that have a label."""
    drives = drives.with_row_index("row").with_columns(driver=pl.coalesce("driver", "vehicle"))
    keys = [key for key in ("driver", "vehicle", "trip") if key in labels.columns]
    labels = labels.unique(maintain_order=True)
    conflicts = labels.filter(pl.struct(keys).is_duplicated())
    if len(conflicts):
        raise InputError(
            f"{keys[-1]} {conflicts[keys[-1]][0]} has more than one label; give it one"
        )
    labelled = drives.join(labels, on=keys, maintain_order="left").select("row", "driver", "label")
    if labelled.is_empty():
        raise InputError(
            f"no label matches a {keys[-1]} of this data: the labels name {labels[keys[-1]][0]}, "
            f"and the data {drives[keys[-1]][0]}"
        )
    driver_counts = dict(
        labelled.group_by("label").agg(pl.col("driver").n_unique()).sort("label").rows()
    )
    if len(driver_counts) < 2 or min(driver_counts.values()) < 2:
        summary = ", ".join(f"{count} {label}" for label, count in list(driver_counts.items())[:10])
        raise InputError(
            "cross-validation by driver needs at least two labels with two drivers each; "
            f"this data has {summary}"
        )
    return labelled


def assign_folds(labelled: pl.DataFrame, seed: int) -> np.ndarray:
    """Return each drive's fold, grouped by driver and stratified by label."""
    drivers = labelled.group_by("driver").agg(pl.col("label").mode().min()).sort("driver")
    drivers = drivers.sample(fraction=1, shuffle=True, seed=seed).sort("label", maintain_order=True)
    fold_count = int(np.clip(drivers["label"].unique_counts().to_numpy().min(), 2, MAX_FOLDS))
    driver_fold_indexes = np.arange(len(drivers)) % fold_count
    return labelled["driver"].replace_strict(drivers["driver"], driver_fold_indexes).to_numpy()


def evaluate_classifiers(
    labelled: pl.DataFrame,
    corpus: Corpus,
    mixes: np.ndarray,
    fit_topics: Callable[[Corpus], Topics],
    seed: int,
) -> Tables:
    """Cross-validate on topics fitted within each fold, and on word shares as a baseline.

    Feature importances must refer to the published patterns, so they are computed from `mixes` of
    all labelled drives.
    """
    rows = labelled["row"].to_numpy()
    corpus, mixes = corpus[rows], mixes[rows]
    label_names, true_labels = np.unique(labelled["label"].to_numpy(), return_inverse=True)
    word_shares = normalise_rows(corpus[:, np.flatnonzero(corpus.sum(axis=0))].toarray())
    folds = assign_folds(labelled, seed)
    probabilities: dict[tuple[str, str], np.ndarray] = defaultdict(
        lambda: np.zeros((len(rows), len(label_names)))
    )
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        if len(set(true_labels[train])) < len(label_names):
            raise InputError("a cross-validation fold lacks a label; give each label more drivers")
        features = {"patterns": fit_topics(corpus[train]).infer_mixes(corpus), "words": word_shares}
        for feature_set, values in features.items():
            for name, model in _fit_classifiers(values[train], true_labels[train], seed).items():
                probabilities[name, feature_set][test] = model.predict_proba(values[test])
    drivers = labelled["driver"].to_numpy()
    scores = [
        {"classifier": name, "features": feature_set, "label": label, "folds": int(folds.max()) + 1}
        | {"drivers": len(set(drivers[true_labels == label_index]))}
        | _compute_metrics(true_labels, predicted, label_index)
        for (name, feature_set), predicted in probabilities.items()
        for label_index, label in enumerate(label_names)
    ]
    forest = _fit_classifiers(mixes, true_labels, seed)["random forest"]
    importance = {
        "pattern": np.arange(mixes.shape[1]) + 1,
        "importance": forest.feature_importances_,
    }
    by_label = (
        build_mix_table(labelled, mixes, "pattern")
        .group_by("pattern", "label", maintain_order=True)
        .agg(mean_share=pl.col("share").mean(), share_sd=pl.col("share").std())
    )
    return {
        "pattern_classifier": pl.DataFrame(scores),
        "pattern_importance": pl.DataFrame(importance),
        "pattern_by_label": by_label,
    }


def _fit_classifiers(features: np.ndarray, true_labels: np.ndarray, seed: int) -> dict[str, Any]:
    """Fit a random forest and a logistic regression, both with balanced class weights.

    Without them, holding out a driver biases the class prior against that driver's label.
    """
    forest = RandomForestClassifier(
        TREE_COUNT,
        min_samples_leaf=2,
        max_samples=min(len(true_labels), MAX_DRIVES_PER_TREE),
        class_weight="balanced",
        random_state=seed,
    )
    regression = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    with limit_to_one_thread():
        return {
            "random forest": forest.fit(features, true_labels),
            "logistic regression": regression.fit(features, true_labels),
        }


def _compute_metrics(
    true_labels: np.ndarray, probabilities: np.ndarray, positive_index: int
) -> dict[str, float]:
    predicted, is_positive = probabilities.argmax(axis=1), true_labels == positive_index
    return {
        "drives": int(is_positive.sum()),
        "auc": roc_auc_score(is_positive, probabilities[:, positive_index]),
        "sensitivity": np.mean(predicted[is_positive] == positive_index),
        "specificity": np.mean(predicted[~is_positive] != positive_index),
        "accuracy": np.mean(predicted == true_labels),
        "kappa": cohen_kappa_score(true_labels, predicted),
    }
