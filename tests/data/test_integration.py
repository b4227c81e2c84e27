import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from itclab.data.copula import pooled_correlation
from itclab.data.integration import Integration, integration_rule
from itclab.numerics.links import LINKS


def test_sobol_points_are_multinmas():
    path = Path(__file__).parents[1] / "reference" / "binary_network" / "reference.json"
    expected = json.loads(path.read_text())["model"]["integration"]
    r = expected["copula_correlation"]
    correlation, sobol = np.array([[1, r], [r, 1]]), Integration(rule="sobol")
    rule = integration_rule(["normal"] * 2, np.zeros(2), np.ones(2), correlation, sobol)
    np.testing.assert_allclose(rule.x, expected["standardised_points"], atol=1e-6)


@given(
    margin=st.sampled_from(["normal", "gamma", "lognormal", "beta"]),
    mean=st.floats(0.1, 0.7),
    spread=st.floats(0.01, 0.6),
    prevalence=st.sampled_from([0, 1e-4, 0.1, 0.5, 0.97, 1]),
    r=st.floats(-0.7, 0.7),
)
def test_accurate_points_have_the_summaries(margin, mean, spread, prevalence, r):
    means, sds = np.array([mean, prevalence]), np.array([spread * mean, np.nan])
    correlation = np.array([[1, r], [r, 1]])
    rule = integration_rule([margin, "bernoulli"], means, sds, correlation, Integration())
    np.testing.assert_allclose(rule.mean, means, atol=1e-7)
    assert np.sqrt(rule.covariance[0, 0]) == pytest.approx(sds[0], rel=1e-5)
    assert set(rule.x[:, 1]) <= {0, 1}


@pytest.mark.parametrize("n_covariates", [1, 3, 6, 16])
def test_accurate_points_match_a_large_simulation(n_covariates):
    rng = np.random.default_rng(n_covariates)
    correlation = 0.3 + 0.7 * np.eye(n_covariates)
    u = special.ndtr(rng.multivariate_normal(np.zeros(n_covariates), correlation, 200_000))
    binary = np.arange(n_covariates) % 2 == 1
    x = np.where(binary, u > 0.7, special.gammaincinv(4, u) / 2)
    margins = ["bernoulli" if b else "gamma" for b in binary]
    means = np.where(binary, 0.3, 2)
    rule = integration_rule(margins, means, np.ones(n_covariates), correlation, Integration())
    slopes = rng.normal(size=(5, n_covariates))
    slopes /= (x @ slopes.T).std(axis=0)[:, None]
    expected = special.expit(-1 + (x - means) @ slopes.T).mean(axis=0)
    risks = rule.mean_outcome(LINKS["logit"], np.full(5, -1.0), slopes)
    np.testing.assert_allclose(risks, expected, atol=0.003)


@given(st.sampled_from(["logit", "probit"]), st.floats(-6, 6), st.floats(0.01, 8))
def test_mean_over_a_normal_predictor(name, mean, sd):
    link = LINKS[name]
    x = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000, mean, sd)
    assert link.normal_mean(mean, sd) == pytest.approx(link.inverse(x).mean(), abs=3e-6)


@pytest.mark.parametrize("margin", ["normal", "gamma"])
def test_even_eight_points_have_the_mean_and_sd(margin):
    def moments(rule):
        settings = Integration(rule=rule, points=8)
        points = integration_rule([margin], np.array([5.0]), np.ones(1), np.eye(1), settings)
        shares, shifts = next(points.spread(np.ones((1, 1))))
        return points.mean[0], np.sqrt(shares @ shifts[:, 0] ** 2)

    assert moments("accurate") == pytest.approx((5, 1))
    assert moments("sobol")[1] < 0.8


def test_two_rare_traits_keep_the_correlation_that_the_patients_have():
    x = np.repeat([[1.0, 1], [1, 0], [0, 1], [0, 0]], [55, 45, 45, 855], axis=0)
    latent = pooled_correlation([x], np.ones(2, bool))
    rule = integration_rule(["bernoulli"] * 2, x.mean(axis=0), x.std(axis=0), latent, Integration())
    assert np.corrcoef(x.T)[0, 1] == pytest.approx(0.5)
    assert rule.covariance[0, 1] / rule.covariance[0, 0] == pytest.approx(0.5, abs=0.02)
