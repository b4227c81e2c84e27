import numpy as np
import pytest

from itclab.performance.accuracy import rmse_difference


def test_an_rmse_difference_uses_complete_pairs():
    found = rmse_difference([1, -7, np.nan, 9], [0, 0, 5, np.nan])
    assert found == pytest.approx((5, 2.4, 2, 2))


def test_the_error_of_an_rmse_difference_matches_its_spread_over_runs():
    shared, own = np.random.default_rng(0).normal(size=(2, 400, 500))
    runs = [rmse_difference(s + 0.4 * o, s) for s, o in zip(shared, own, strict=True)]
    values, errors = np.array([run[:2] for run in runs]).T
    assert values.mean() == pytest.approx(np.hypot(1, 0.4) - 1, abs=0.003)
    assert errors.mean() == pytest.approx(values.std(), rel=0.12)
