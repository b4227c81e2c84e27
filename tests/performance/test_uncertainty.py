import numpy as np
import pytest
from scipy import stats

from itclab.errors import InputError
from itclab.performance.uncertainty import coverage, empirical_se, model_se, rejection_rate


def test_standard_errors_count_failures():
    assert empirical_se([1, 2, np.nan, 6]).value == pytest.approx(np.std([1, 2, 6], ddof=1))
    assert empirical_se([1, 2, np.nan, 6])[2:] == (3, 1)
    assert np.isnan(empirical_se([1, np.nan]).value)
    # The squares, 1 and 49, have mean 25 with standard error 24.
    assert model_se([1, 7, np.nan]) == pytest.approx((5, 24 / (2 * 5), 2, 1))


def test_the_empirical_se_has_the_right_error_for_skewed_estimates():
    runs = np.random.default_rng(0).exponential(size=(500, 2000))
    values, errors = np.array([empirical_se(run)[:2] for run in runs]).T
    assert errors.mean() == pytest.approx(values.std(), rel=0.1)


def test_a_replicate_without_an_estimate_or_a_standard_error_has_failed():
    found = coverage([1.9, -2, np.nan, 0], [1, 1, 1, np.nan])
    assert found == pytest.approx((0.5, np.sqrt(0.25 / 2), 2, 2))


def test_rates_match_normal_theory():
    errors, se = 2 * stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000), np.full(10_000, 2)
    assert coverage(errors, se, 0.8).value == pytest.approx(0.8, abs=2e-4)
    assert rejection_rate(errors, se, 0.1).value == pytest.approx(0.1, abs=2e-4)
    shift = 2 * (stats.norm.ppf(0.975) + stats.norm.ppf(0.8))
    assert rejection_rate(errors + shift, se).value == pytest.approx(0.8, abs=2e-4)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="level"):
        coverage([0], [1], 95)
    with pytest.raises(InputError, match="alpha"):
        rejection_rate([0], [1], 5)
    with pytest.raises(InputError, match="one standard error for each"):
        coverage([0, 1], [1])
