"""Cox regressions in which each member of a batch has its own times."""

import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from itclab.numerics.cox import fit_cox
from itclab.numerics.cox_influence import CoxInfluence

TIED, LATE, TIED_WITH_CENSORING, EVENTLESS, CUT_OFF = range(5)


@pytest.fixture
def members():
    rng = np.random.default_rng(1)
    x, weights = rng.normal(size=(8, 60, 2)), rng.exponential(size=(8, 60))
    time = rng.exponential(np.exp(-x @ [0.5, -1]))
    status, entry = 1.0 * (rng.random(time.shape) < 0.7), np.zeros(time.shape)
    time[TIED] = np.ceil(4 * time[TIED])
    entry[LATE] = time[LATE] * rng.random(60)
    time[TIED_WITH_CENSORING, :2], status[TIED_WITH_CENSORING, :2] = 0.5, [1, 0]
    status[EVENTLESS] = 0
    status[CUT_OFF] *= time[CUT_OFF] < 1
    time[CUT_OFF] = np.minimum(time[CUT_OFF], 1)
    weights[-1, :10] = 0
    return x, time, status, entry, weights


def test_each_member_has_the_fit_of_statsmodels(members):
    x, time, status, entry, _ = members
    fit = fit_cox(x, time, status, entry)
    assert fit.converged.tolist() == [i != EVENTLESS for i in range(8)]
    for i in np.flatnonzero(fit.converged):
        peer = PHReg(time[i], x[i], status[i], entry[i], ties="efron").fit()
        np.testing.assert_allclose(fit.coefficients[i], peer.params, atol=1e-6)
        np.testing.assert_allclose(fit.covariance[i], peer.cov_params(), atol=1e-6)


def test_weighted_members_have_the_fits_and_influences_that_they_have_alone(members):
    members = [np.delete(each, EVENTLESS, axis=0) for each in members]
    fit = fit_cox(*members)
    together = CoxInfluence(*members[:4], fit.coefficients, fit.covariance, members[4])
    for i, own in enumerate(zip(*members, strict=True)):
        alone = fit_cox(*own)
        np.testing.assert_allclose(fit.coefficients[i], alone.coefficients, atol=1e-10)
        influence = CoxInfluence(*own[:4], alone.coefficients, alone.covariance, own[4])
        for name in "on_coefficients", "leverage":
            found = getattr(together, name)[i]
            if i in (TIED, LATE, TIED_WITH_CENSORING):
                assert np.isnan(found).all()
            else:
                np.testing.assert_allclose(found, getattr(influence, name), atol=1e-10)
