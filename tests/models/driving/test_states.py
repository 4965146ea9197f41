import numpy as np
import polars as pl
import pytest

from fleettopics.common.errors import InputError
from fleettopics.models.driving.drives import cut_drives
from fleettopics.models.driving.states import fit_states

# Each state's mean speed and oscillation amplitude, in km/h.
STATE_SPEEDS = [(12, 1.5), (50, 14), (110, 0.5)]


@pytest.fixture(scope="module")
def planted_drives():
    rng = np.random.default_rng(0)
    true_states = np.concatenate([rng.choice(3, 10, p=mix) for mix in rng.dirichlet([1] * 3, 9)])
    seconds = np.arange(60)
    speeds = [
        mean + amplitude * np.sin(seconds / 3 + rng.uniform(0, 6)) + rng.normal(0, 0.1, 60)
        for mean, amplitude in np.array(STATE_SPEEDS)[true_states]
    ]
    minute = np.repeat(np.arange(len(true_states)), 60)
    fixes = {
        "vehicle": minute // 10,
        "trip": minute,
        "seconds": np.tile(seconds, len(true_states)),
        "speed_kmh": np.concatenate(speeds),
    }
    return cut_drives(pl.DataFrame(fixes)), true_states


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_fit_states_recovers_and_names_planted_states(planted_drives, recipe):
    drives, true_states = planted_drives
    fit = fit_states([drives], recipe=recipe, states=3)
    assert fit.tables["driving_state"]["name"].to_list() == [
        "very low speed, steady",
        "medium speed, unsteady",
        "very high speed, steady",
    ]
    shares = fit.model.compute_scores(drives)["drive_state"]["share"].to_numpy().reshape(-1, 3)
    assert (shares.argmax(axis=1) == true_states).all()
    assert fit.summary["stability"] > 0.95


def test_fit_states_selects_the_planted_state_count(planted_drives):
    assert fit_states([planted_drives[0]]).summary["states"] == 3


def test_fit_states_rejects_too_few_samples(planted_drives):
    with pytest.raises(InputError, match="at least 500 samples"):
        fit_states([planted_drives[0].filter_drives(pl.col("drive") < 4)])
