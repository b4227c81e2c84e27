import numpy as np
import pytest
import statsmodels.api as sm

from itclab.data.arms import FollowUp
from itclab.data.kaplan_meier import under_observation
from itclab.numerics.hazard_ratio import average_log_ratio

GRID = np.linspace(0, 3, 61)


def test_proportional_hazards_give_their_ratio_on_any_grid():
    ratios, grid = np.array([-4, 0, 0.5, 3]), np.array([0, 0.1, 1, 2])
    curves = np.exp(-np.outer(np.exp(ratios), grid**2))
    found = average_log_ratio(curves, curves[1], np.array([0.7, 0.2, 0]), np.full(3, 0.3))
    assert found == pytest.approx(ratios)
    assert np.isnan(average_log_ratio(np.ones(4), curves[1], np.ones(3), np.ones(3)))


def followed(rng, n, shape, censoring):
    entry, event = rng.random(n) * (rng.random(n) < 0.5), rng.weibull(shape, n)
    end = np.minimum(entry + rng.exponential(censoring, n), 3)
    arm = FollowUp(np.minimum(event, end), 1 * (event < end), entry, np.zeros(n))
    return arm.take(event > entry)


def test_crossing_hazards_give_what_cox_finds_with_censoring_and_late_entry():
    rng, shapes = np.random.default_rng(1), (2, 0.7)
    arms = followed(rng, 8000, shapes[0], 0.5), followed(rng, 4000, shapes[1], 2)
    time, status, entry, _ = np.hstack(arms)
    treated = 1.0 * (np.arange(len(time)) < len(arms[0].time))
    cox = sm.PHReg(time, treated[:, None], status, entry=entry).fit()
    curves = [np.exp(-(GRID**shape)) for shape in shapes]
    found = average_log_ratio(*curves, *(len(a.time) * under_observation(a, GRID) for a in arms))
    assert found == pytest.approx(cox.params[0], abs=3 * cox.bse[0])
    assert abs(average_log_ratio(*curves, np.ones(60), np.ones(60)) - found) > 3 * cox.bse[0]


@pytest.mark.parametrize("status", [1, 2, 3])
def test_only_censoring_ends_observation(status):
    time, start = np.array([1.0, 2, 3, 4]), np.array([0.5, 0, 0, 0])
    arm = FollowUp(time, np.array([status, 0, 1, 0]), np.zeros(4), start)
    assert under_observation(arm, np.arange(6.0)) == pytest.approx([1, 1, 2 / 3, 2 / 3, 0])
