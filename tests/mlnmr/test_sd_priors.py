"""Priors on tau, against SciPy's distributions and direct integration."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import stats

from itclab import Model, Network, Priors, Sampler, SdPrior, fit_mlnmr
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.scales import estimated_sd
from itclab.mlnmr.parameters import chain_draws, prior_table
from itclab.mlnmr.prior_predictive import prior_draws
from itclab.mlnmr.sensitivity import prior_sensitivity
from itclab.numerics.scale_priors import density, quantiles
from itclab.plots.priors import plot_prior_posterior

ESTIMATES, SES = np.array([-0.9, -0.2, 0.1, 0.7]), np.array([0.3, 0.2, 0.25, 0.4])
FAMILIES = {
    "half_normal": ({"half_normal": 0.4}, stats.halfnorm(scale=0.4)),
    "half_t": ({"half_t": 0.3, "df": 1}, stats.halfcauchy(scale=0.3)),
    "lognormal": ({"lognormal": (-2, 1.2)}, stats.lognorm(1.2, scale=np.exp(-2))),
    "normal": ({"normal": (0.2, 0.15)}, stats.truncnorm(-0.2 / 0.15, np.inf, 0.2, 0.15)),
    "uniform": ({"uniform": (0.1, 0.8)}, stats.uniform(0.1, 0.7)),
}
every_prior = pytest.mark.parametrize(
    ("family", "of"), [(family, of) for family in FAMILIES for of in ("sd", "variance")]
)


def network(times=1.0):
    rows = {"study": list("abcd"), "treatment": "B", "comparator": "A"}
    rows |= {"estimate": times * ESTIMATES, "se": times * SES}
    return Network("continuous", contrasts=pd.DataFrame(rows))


def model(family, of, autoscale=False):
    prior = FAMILIES[family][0] | {"of": of}
    return Model(priors=Priors(heterogeneity=prior, autoscale=autoscale))


def prior_of_tau(family, of, tau):
    law = FAMILIES[family][1]
    return law.pdf(tau) if of == "sd" else 2 * tau * law.pdf(tau**2)


def integrated(family, of, stretch=1.0):
    """Return the posterior mean and SD of the root of tau, and of the effect (its prior flat)."""
    tau = np.arange(0.00025, 30, 0.0005)
    weights = 1 / (SES**2 + tau[:, None] ** 2)
    precision = weights.sum(axis=1)
    mean = weights @ ESTIMATES / precision
    misfit = np.sum(weights * (ESTIMATES - mean[:, None]) ** 2, axis=1)
    mass = np.sqrt(weights.prod(axis=1) / precision) * np.exp(-misfit / 2)
    mass *= prior_of_tau(family, of, tau / stretch)
    mass /= mass.sum()
    moments = (mass @ tau**0.5, mass @ tau), (mass @ mean, mass @ (mean**2 + 1 / precision))
    return [(first, np.sqrt(second - first**2)) for first, second in moments]


@every_prior
@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_the_posterior_is_that_of_direct_integration(family, of, method):
    fit = fit_mlnmr(network(), model(family, of), Sampler(method=method, draws=6000), seed=1)
    assert fit.diagnostics.status == "passed"
    assert fit.diagnostics.sampler == {"auto": "importance", "nuts": "nuts"}[method]
    levels = fit.coefficients @ fit.design.treatments[:, 0].T
    effect = levels[:, fit.network.index("B")] - levels[:, fit.network.index("A")]
    for draws, (mean, sd) in zip((fit.draws.tau**0.5, effect), integrated(family, of), strict=True):
        assert draws.mean() == pytest.approx(mean, abs=4 * sd / np.sqrt(fit.diagnostics.min_ess))
        assert draws.std() == pytest.approx(sd, rel=0.15)


@every_prior
def test_prior_draws_and_density(family, of):
    design = Design(network(), model(family, of))
    tau = prior_draws(design, 4000, np.random.default_rng(1))[:, -1]
    assert stats.kstest(tau if of == "sd" else tau**2, FAMILIES[family][1].cdf).pvalue > 0.001
    grid = np.linspace(0.013, 1.5, 20)
    assert density(design.scales[0], grid) == pytest.approx(prior_of_tau(family, of, grid), 1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_score_predicts_what_widening_does(family):
    fit = fit_mlnmr(network(), model(family, "variance"), Sampler(draws=20_000), seed=1)
    wider, narrower = (integrated(family, "variance", np.exp(step))[0][0] for step in (0.05, -0.05))
    slope = np.mean(fit.prior_scores["heterogeneity"] * fit.draws.tau**0.5)
    assert slope == pytest.approx((wider - narrower) / 0.1, rel=0.15)


@every_prior
def test_a_unit_multiplies_every_quantile(family, of):
    prior, rng = SdPrior(**FAMILIES[family][0], of=of), np.random.default_rng(2)
    for unit, p in zip(np.exp(rng.normal(0, 5, 10)), rng.random(10), strict=True):
        plain, scaled = (estimated_sd("tau", "heterogeneity", prior, u) for u in (1, unit))
        assert quantiles(scaled, p) == pytest.approx(unit * quantiles(plain, p))


def test_the_outcomes_unit_changes_nothing():
    chosen, sampler = model("lognormal", "variance", autoscale=True), Sampler(draws=1000)
    small, large = (fit_mlnmr(network(times), chosen, sampler, seed=1) for times in (1, 1000))
    assert large.draws.tau.mean() == pytest.approx(1000 * small.draws.tau.mean(), rel=0.05)


def test_sensitivity_and_the_plot_know_a_bounded_prior():
    fit = fit_mlnmr(network(), model("uniform", "sd"), sampler := Sampler(draws=4000), seed=1)
    table = prior_sensitivity(fit, reference="A", prior="all", sampler=sampler)
    assert table.tighter.item() == pytest.approx(integrated("uniform", "sd", 0.5)[1][0], abs=0.02)
    (ax,) = plot_prior_posterior(prior_table(fit), chain_draws(fit), ["tau"]).axes
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(prior_of_tau("uniform", "sd", x))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"heterogeneity": {"of": "variance"}}, "exactly one"),
        ({"heterogeneity": {"half_normal": 1, "uniform": [0, 1]}}, "exactly one"),
        ({"heterogeneity": {"half_t": 1}}, "go together"),
        ({"heterogeneity": {"uniform": [2, 1]}}, "lower limit first"),
        ({"heterogeneity": {"lognormal": [0, -1]}}, "greater than 0"),
        ({"heterogeneity": -1}, "greater than 0"),
        ({"heterogeneity": {"half_normal": 1}, "heterogeneity_df": 3}, "bare number"),
    ],
)
def test_a_bad_prior_is_refused_once(given, cause):
    with pytest.raises(ValidationError, match=cause) as error:
        Priors(**given)
    assert error.value.error_count() == 1
