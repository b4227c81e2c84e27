import numpy as np
import pytest
import statsmodels.api as sm

from itclab.numerics.glm import fit_glm


@pytest.mark.parametrize(
    ("link", "peer"),
    [
        ("logit", sm.families.Binomial()),
        ("probit", sm.families.Binomial(sm.families.links.Probit())),
        ("cloglog", sm.families.Binomial(sm.families.links.CLogLog())),
        ("log", sm.families.Poisson()),
    ],
)
def test_fits_match_statsmodels(link, peer):
    rng = np.random.default_rng(0)
    x = np.dstack([np.ones((2, 200)), rng.normal(size=(2, 200, 2))])
    y = rng.binomial(1, 1 / (1 + np.exp(-x[..., 1])))
    fit = fit_glm(x, y, link)
    for i in range(2):
        expected = sm.GLM(y[i], x[i], peer).fit(tol=1e-13)
        np.testing.assert_allclose(fit.coefficients[i], expected.params, atol=1e-6)
        np.testing.assert_allclose(fit.covariance[i], expected.cov_params(), atol=1e-6)


def test_separation_is_not_convergence():
    x = np.column_stack([np.ones(20), np.arange(20) - 9.5])
    assert not fit_glm(x, x[:, 1] > 0, "logit").converged
