"""Stan's density against a direct calculation."""

import numpy as np
import pytest
from scipy import special, stats

from itclab.data.network import Network
from itclab.mlnmr.engines.embedded import Embedded
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.stan_data import stan_data
from itclab.mlnmr.sampling.approximation import whitening_at
from itclab.mlnmr.sampling.laplace import laplace
from itclab.mlnmr.settings import Model, Priors
from tests.mlnmr.direct import stan_likelihood
from tests.simulate import MARGINS, cohort, split, tables

INVERSE = {"logit": special.expit, "probit": special.ndtr, "cloglog": stats.gumbel_l.cdf}


def direct(data, draw, centre, inverse, two_parameter, margin):
    def risk(row, age):
        effect = draw.get(f"treatment[{row.treatment}]", 0)
        slope = draw["prognostic[age]"] + draw.get(f"interaction[{row.treatment}:age]", 0)
        return inverse(draw[f"intercept[{row.study}]"] + effect + slope * (age - centre))

    total = sum(stats.bernoulli.logpmf(r.outcome, risk(r, r.age)) for r in data["ipd"].itertuples())
    for arm in data["agd"].itertuples():
        shape = (arm.age_mean / arm.age_sd) ** 2
        ages = {
            "normal": stats.norm(arm.age_mean, arm.age_sd),
            "gamma": stats.gamma(shape, scale=arm.age_mean / shape),
        }[margin].ppf((np.arange(20_000) + 0.5) / 20_000)
        size, p = arm.n, risk(arm, ages).mean()
        if two_parameter:
            square = np.mean(risk(arm, ages) ** 2)
            size, p = size * p**2 / square, square / p
        total += np.log(special.binom(size, arm.events)) + arm.events * np.log(p)
        total += (size - arm.events) * np.log1p(-p)
    return total


@pytest.mark.parametrize("margin", ["normal", "gamma"])
@pytest.mark.parametrize("two_parameter", [False, True])
@pytest.mark.parametrize("link", INVERSE)
def test_binary_likelihood(link, two_parameter, margin):
    data = tables(n=15)
    model = Model(
        link=link,
        two_parameter=two_parameter,
        treatment_effects="fixed",
        priors=Priors(intercept_at="centre", intercept=2.5, treatment=2.5, prognostic=1),
    )
    design = Design(Network("binary", covariates={"age": margin}, **data), model)
    draws = np.random.default_rng(1).normal(size=(2, len(design.names))) * design.prior_scale / 8
    log_likelihood = stan_likelihood(design, draws)
    log_prior = Embedded(stan_data(design)).density(draws) - log_likelihood
    named = [dict(zip(design.names, draw, strict=True)) for draw in draws]
    expected = [
        direct(data, draw, design.centre[0], INVERSE[link], two_parameter, margin) for draw in named
    ]
    np.testing.assert_allclose(log_likelihood, expected, atol=2e-3)
    normal = stats.norm.logpdf(draws, 0, design.prior_scale).sum(axis=1)
    assert np.diff(log_prior) == pytest.approx(np.diff(normal), abs=1e-3)


def test_a_candidate_far_in_a_scales_tail_stops_nothing():
    design = Design(Network("binary", **tables(n=15)), Model(treatment_effects="random"))
    engine = Embedded(stan_data(design))
    whitening = whitening_at(design, engine, laplace(design, engine))
    z = np.zeros((2, whitening.size))
    z[1, -1] = -5000
    draws, log_jacobian = whitening.transform(z)
    assert np.diff(engine.density(draws) + log_jacobian) < -100
    draws[1, -1] = 0
    assert np.isneginf(engine.density(draws)[1])


@pytest.mark.parametrize("margins", [{"age": "normal"}, MARGINS], ids=["normal", "points"])
@pytest.mark.parametrize("outcome", ["binary", "count", "survival"])
def test_stan_and_numpy_whiten_alike_along_a_ridge(outcome, margins):
    rows = cohort(outcome, trials={"S1": ("PBO", "A"), "S3": ("PBO", "B"), "S4": ("PBO", "B")})
    design = Design(Network(outcome, covariates=margins, **split(outcome, rows)), Model())
    engine = Embedded(stan_data(design))
    whitening = whitening_at(design, engine, laplace(design, engine))
    z = np.random.default_rng(1).standard_normal((5, whitening.size))
    draws, log_jacobian = whitening.transform(z)
    assert whitening.ridges and whitening.skew.any()
    in_stan, _ = whitening.of(engine).gradients(z)
    in_numpy = engine.density(draws) + log_jacobian
    np.testing.assert_allclose(np.diff(in_stan), np.diff(in_numpy), atol=1e-6)
