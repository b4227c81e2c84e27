"""The terms of a meta-regression, against direct calculations."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binom, norm

from itclab import Model, Network, Priors, Sampler, conditional_effects, fit_mlnmr
from itclab.mlnmr.engines.embedded import Embedded
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.sparse import PseudoEvents
from itclab.mlnmr.model.stan_data import stan_data
from itclab.mlnmr.predict import mean_outcomes
from itclab.mlnmr.prior_predictive import prior_draws
from itclab.mlnmr.regression import moderator_slopes


def network_of(rng):
    trials = enumerate(["PA", "PA", "ABP", "PB", "AB", "AC", "AC"])
    agd = pd.DataFrame(
        [(f"S{i}", t) for i, arms in trials for t in arms], columns=["study", "treatment"]
    )
    agd["class"] = agd.treatment.map({"P": "none", "A": "x", "B": "x", "C": "y"})
    agd["year"] = agd.study.map({study: rng.normal(2000, 9) for study in agd.study.unique()})
    return Network(
        "binary", agd=agd.assign(n=40, events=rng.integers(1, 20, len(agd))), moderators=["year"]
    )


@pytest.mark.parametrize("intercept_at", ["study", "first_arm", "zero"])
@pytest.mark.parametrize("sharing", ["independent", "class", "exchangeable"])
def test_a_trials_effects_are_those_at_its_true_risk_and_stan_agrees(sharing, intercept_at):
    rng = np.random.default_rng(len(sharing + intercept_at))
    priors = Priors(
        intercept=1, treatment=1, interaction=0.01, exchange=0.01, intercept_at=intercept_at
    )
    model = Model(moderators=["year"], baseline_risk="P", interactions=sharing, priors=priors)
    design = Design(network := network_of(rng), model)
    draws = prior_draws(design, 3, rng)
    draws[:, np.flatnonzero(np.char.endswith(design.names, "baseline_risk]"))] *= 50
    engine = Embedded(stan_data(design))
    likelihood = engine.given(prior_power=0).density(draws)
    assert likelihood == pytest.approx(np.vstack(list(design.log_likelihoods(draws))).sum(axis=0))
    pseudo = engine.density(draws) - engine.given(
        pseudo_events=0 * engine.data["pseudo_events"]
    ).density(draws)
    coefficients = draws[:, : len(design.names)]
    assert pseudo == pytest.approx(PseudoEvents.of(design).log_prior(design, coefficients))

    coefficients[:, design.columns("random_effect")] = 0
    eta = {own.arm.label: arm.terms[0, 0] for own, arm in design.arm_draws(draws)}
    x = np.array([network.moderators.year["S2"], eta["S2", "P"]])
    effects = design.at(design.point._replace(x=x)).treatments[:, 0] @ coefficients[0]
    for name in "AB":
        wanted = effects[network.index(name)] - effects[network.index("P")]
        assert eta["S2", name] - eta["S2", "P"] == pytest.approx(wanted)


def test_contrasts_give_weighted_least_squares():
    rng = np.random.default_rng(1)
    x, se = rng.normal(size=8), rng.uniform(0.1, 0.4, 8)
    y = rng.normal(1 + x, se)
    table = pd.DataFrame({"study": list("abcdefgh"), "estimate": y, "se": se, "x": x})
    network = Network(
        "continuous", contrasts=table.assign(treatment="A", comparator="P"), moderators=["x"]
    )
    model = Model(moderators=["x"], treatment_effects="fixed", priors=Priors(interaction=100))
    fit = fit_mlnmr(network, model, Sampler(draws=4000), seed=1)
    line, covariance = np.polyfit(x, y, 1, w=1 / se, cov="unscaled")
    row, sd = (
        conditional_effects(fit.at({"x": 2}), reference="P").iloc[0],
        np.sqrt(covariance @ [2, 1] @ [2, 1]),
    )
    assert row.estimate == pytest.approx(line @ [2, 1], abs=0.1 * sd)
    assert row.se == pytest.approx(sd, rel=0.06)


def test_a_study_lends_its_own_risk_wherever_the_effects_are_taken():
    model = Model(moderators=["year"], treatment_effects="fixed")
    fit = fit_mlnmr(network_of(np.random.default_rng(2)), model, Sampler(draws=500), seed=1)
    here, there = (logit(mean_outcomes(fit.at({"year": x}), None, "S0")) for x in (1990, 2010))
    control = fit.network.controls_of("S0")[0].treatment
    assert here[control].to_numpy() == pytest.approx(there[control].to_numpy())
    assert not np.allclose(here.P, there.P)


def test_baseline_risk_against_quadrature_where_an_arm_has_no_events():
    events = np.array([[0, 12], [4, 15], [9, 16], [15, 22]])
    agd = pd.DataFrame({"study": list("11223344"), "treatment": ["P", "A"] * 4, "n": 40})
    priors = Priors(intercept_at="first_arm", intercept=10, treatment=10)
    model = Model(baseline_risk="P", treatment_effects="fixed", priors=priors)
    network = Network("binary", agd=agd.assign(events=events.ravel()))
    fit = fit_mlnmr(network, model, Sampler(draws=4000), seed=1)
    assert fit.diagnostics.sampler == "importance"

    centre = fit.design.moderators.mean[0]
    d, b, mu = np.ix_(np.linspace(0, 3, 40), np.linspace(-1.6, 0.9, 126), np.linspace(-45, 3, 400))
    density = norm.pdf(d, 0, 10) * norm.pdf(b)
    for (placebo, active), observed in zip(events, fit.design.moderators.trials[:, 0], strict=True):
        eta = mu + d + b * (mu - centre)
        trial = binom.pmf(placebo, 40, expit(mu)) * norm.pdf(mu, observed, 10)
        trial = trial * np.exp(active * eta - 40 * np.logaddexp(0, eta))
        density = density * trial.sum(axis=2, keepdims=True)
    mean = np.sum(density * b) / density.sum()
    sd = np.sqrt(np.sum(density * (b - mean) ** 2) / density.sum())
    row = moderator_slopes(fit, "P").iloc[0]
    assert (row.estimate, row.se) == pytest.approx((mean, sd), abs=0.1 * sd)
