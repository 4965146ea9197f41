import numpy as np
import polars as pl
import pytest
from planted_styles import convert_to_drives, generate_fleet

from fleettopics.common.errors import InputError
from fleettopics.models.driving import classification
from fleettopics.models.driving.patterns import fit_patterns

PROFILES = ("calm", "aggressive") * 8


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(classification, "TREE_COUNT", 15)
    monkeypatch.setattr(classification, "MAX_FOLDS", 4)


@pytest.fixture(scope="module")
def drives():
    return convert_to_drives(generate_fleet(PROFILES, 4))


def compute_aucs(drives, labels):
    drivers = drives.index["driver"].unique(maintain_order=True)
    table = pl.DataFrame({"driver": drivers, "label": labels})
    return fit_patterns([drives], patterns=5, labels=table).tables["pattern_classifier"]["auc"]


def test_classifiers_separate_planted_classes(drives):
    assert (compute_aucs(drives, PROFILES) >= 0.9).all()


def test_auc_is_near_chance_for_shuffled_labels(drives):
    shuffles = (np.random.default_rng(seed).permutation(PROFILES) for seed in range(5))
    mean_aucs = [compute_aucs(drives, labels).mean() for labels in shuffles]
    assert np.mean(mean_aucs) == pytest.approx(0.5, abs=0.12)


def test_cross_validation_fits_topics_without_the_test_drivers(drives, monkeypatch):
    training_sizes, original = [], classification.evaluate_classifiers

    def record_training_sizes(labelled, corpus, mixes, fit, seed):
        return original(
            labelled,
            corpus,
            mixes,
            lambda part: training_sizes.append(part.shape[0]) or fit(part),
            seed,
        )

    monkeypatch.setattr(classification, "evaluate_classifiers", record_training_sizes)
    compute_aucs(drives, PROFILES)
    assert training_sizes == [48] * 4


@pytest.mark.parametrize("seed", range(5))
def test_assign_folds_groups_by_driver_and_stratifies_by_label(seed):
    driver = np.random.default_rng(seed).integers(0, 17, 200)
    labelled = pl.DataFrame({"driver": driver.astype(str), "label": (driver % 3).astype(str)})
    labelled = labelled.with_columns(fold=classification.assign_folds(labelled, seed))
    assert labelled.n_unique(["driver", "fold"]) == 17
    assert labelled.n_unique(["label", "fold"]) == 3 * 4


@pytest.mark.parametrize(
    ("drivers", "labels", "message"),
    [
        (["x", "y"], ["a", "b"], "labels name x, and the data driver-01"),
        (["driver-01", "driver-01"], ["a", "b"], "more than one label"),
        (["driver-01", "driver-02", "driver-03"], ["a", "a", "b"], "has 2 a, 1 b"),
    ],
)
def test_fit_patterns_rejects_invalid_labels_with_the_cause(drives, drivers, labels, message):
    with pytest.raises(InputError, match=message):
        fit_patterns([drives], labels=pl.DataFrame({"driver": drivers, "label": labels}))


def test_representative_drive_has_the_highest_share_of_its_pattern(drives):
    fit = fit_patterns([drives])
    mixes = fit.model.compute_scores(drives)["drive_pattern"]
    best = mixes.sort("share").group_by("pattern").last().sort("pattern")
    assert fit.tables["driving_pattern"]["representative_trip"].to_list() == best["trip"].to_list()
    assert set(fit.tables["pattern_example"]["pattern"]) == set(best["pattern"])
