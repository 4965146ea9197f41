import numpy as np
import pytest

from fleettopics.models.demand import advice


def test_pickup_rate_of_a_single_pass_is_below_that_of_a_large_sample():
    pickups, passes = np.zeros((2, 3, advice.SLOT_COUNT))
    passes[0], pickups[0] = 1000, 10  # a through road
    passes[1], pickups[1] = 50, 10
    passes[2, 8] = pickups[2, 8] = 1
    through_road, large_sample, single_pass = advice.estimate_pickups_per_pass(pickups, passes)[
        :, 8
    ]
    assert through_road < single_pass < large_sample
    assert (through_road, large_sample) == pytest.approx((0.01, 0.2), rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_shrunk_rates_have_lower_error_than_raw_rates(seed):
    rng = np.random.default_rng(seed)
    true_rates = rng.gamma(1, 0.04, (300, 1)) * rng.gamma(8, 1 / 8, (300, advice.SLOT_COUNT))
    passes = 1 + rng.poisson(rng.lognormal(2, 1, (300, 1)), true_rates.shape)
    pickups = rng.binomial(passes, true_rates)
    shrunk, raw = advice.estimate_pickups_per_pass(pickups, passes), pickups / passes
    assert np.abs(shrunk - true_rates).mean() < 0.5 * np.abs(raw - true_rates).mean()


def test_unobserved_slots_are_estimated_from_the_other_day_type():
    days = np.repeat([5, 0], 24)
    passes = np.outer([100, 10], days)
    assert advice.estimate_vacant_passes_per_hour(passes, days)[:, [8, 32]] == pytest.approx(
        np.array([[100, 100], [10, 10]]), rel=0.02
    )


def test_count_events_by_slot_ignores_unlisted_links():
    counts = advice.count_events_by_slot(
        np.array([3, 7]), np.array([7, 5, 7, 9]), np.array([2, 2, 2, 0])
    )
    assert (counts[1, 2], counts.sum()) == (2, 2)
