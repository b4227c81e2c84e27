import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from itclab.errors import InputError
from itclab.performance.accuracy import bias, paired_difference, rmse
from itclab.performance.estimate import Estimate
from itclab.performance.means import conditional_mean, mean

CELLS = np.repeat([0, 1, 2], 60)
WEIGHTS = np.array([0.6, 0.3, 0.1])[CELLS]


def test_plain_mean_has_the_usual_error_and_counts_failures():
    values = [1.0, 4.0, 2.5, 9.0]
    assert bias([*values, np.nan]) == pytest.approx((np.mean(values), stats.sem(values), 4, 1))


def test_weighted_mean_by_hand():
    # Shares 6/9 and 3/9; means 2 and 20; variances 2 and 100.
    estimate = mean([1, 3, 10, 20, 30], strata=list("aabbb"), weights=[3, 3, 1, 1, 1])
    assert estimate.value == pytest.approx(8)
    assert estimate.se**2 == pytest.approx(4 / 9 * 2 / 2 + 1 / 9 * 100 / 3)


def test_too_few_replicates_give_nan():
    assert mean([]) == pytest.approx((np.nan, np.nan, 0, 0), nan_ok=True)
    assert rmse([np.nan]) == pytest.approx((np.nan, np.nan, 0, 1), nan_ok=True)
    assert mean([1, 2, 6], strata=[0, 0, 1]) == pytest.approx((3, np.nan, 3, 0), nan_ok=True)
    assert conditional_mean([1, 2], [0, 0]) == pytest.approx((np.nan, np.nan, 0, 0), nan_ok=True)


@pytest.mark.parametrize("weights", [[1], [1, -1], [1, np.nan]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="weights"):
        mean([1, 2], weights=weights)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_order_and_scale_of_weights_do_not_matter(seed, scale):
    rng = np.random.default_rng(seed)
    values, order = rng.normal(size=CELLS.size), rng.permutation(CELLS.size)
    again = mean(values[order], strata=CELLS[order], weights=scale * WEIGHTS[order])
    assert again == pytest.approx(mean(values, strata=CELLS, weights=WEIGHTS))


@pytest.mark.parametrize(
    "measure",
    [
        lambda x, y, **mixture: mean(x, **mixture),
        lambda x, y, **mixture: rmse(x, **mixture),
        lambda x, y, **mixture: paired_difference(x, x + y, np.square, **mixture),
        lambda x, y, **mixture: conditional_mean(x, y > 0, **mixture),
        # Constant within cells, so that all the error comes from how many meet the condition.
        lambda x, y, **mixture: conditional_mean(CELLS > 0, y > 0, **mixture),
    ],
)
def test_errors_match_the_spread_over_repeated_studies(measure):
    studies = np.random.default_rng(1).normal(CELLS / 2, size=(1000, 2, CELLS.size))
    values, errors = np.transpose(
        [measure(x, y, strata=CELLS, weights=WEIGHTS)[:2] for x, y in studies]
    )
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.07)


def test_conditional_mean_counts_only_the_failures_that_could_matter():
    estimate = conditional_mean([1, 3, np.nan, np.nan, 7, 9], [1, 1, 0, 1, np.nan, 0])
    assert (estimate.value, estimate.n, estimate.failures) == pytest.approx((2, 2, 2))


def test_paired_difference_uses_complete_pairs():
    estimate = paired_difference([-3, 1, np.nan, 2], [1, -1, 5, np.nan])
    assert estimate == pytest.approx((1, 1, 2, 2))


def test_normal_limits():
    estimate = Estimate(1, 2, 10, 0)
    assert estimate.interval(0.9) == pytest.approx(stats.norm.interval(0.9, 1, 2))
    assert estimate.upper_bound() == pytest.approx(stats.norm.ppf(0.95, 1, 2))
