"""Published contrasts are marginal effects."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from itclab.analysis.load import prepare
from itclab.analysis.run import analyse
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.effects import conditional_effects, marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.marginal import INTERVALS
from itclab.mlnmr.posterior.curves import published_log_ratios
from itclab.mlnmr.predict import mean_outcomes
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler
from tests.mlnmr.direct import ages, given_fit, stan_likelihood
from tests.simulate import OUTCOMES, cohort

COLUMNS = ["study", "treatment", "comparator", "estimate", "se"]
# No independent arms give these standard errors.
THREE_ARMS = pd.DataFrame(
    [("P", "B", "PBO", -0.6, 0.2), ("P", "D", "PBO", 0.3, 0.22), ("P", "D", "B", 0.9, 0.36)],
    columns=COLUMNS,
)
TWO_ARMS = THREE_ARMS.head(1)
TABLE = pd.DataFrame({"study": ["P"], "age_mean": 62.0, "age_sd": 9.0})
STRONG = {"PBO": [0.15, 0], "A": [0.15, 0]}
SCALES = {
    "logit": (special.logit, special.expit),
    "probit": (special.ndtri, special.ndtr),
    "cloglog": (stats.gumbel_l.ppf, stats.gumbel_l.cdf),
    "log": (np.log, np.exp),
    "identity": (np.asarray, np.asarray),
}


def ours(outcome, n=40):
    return cohort(outcome, n=n, trials={"S1": ("PBO", "A")}, slopes=STRONG)


def paper(outcome, contrasts=TWO_ARMS, margin="normal", n=40):
    tables = {"ipd": ours(outcome, n), "contrasts": contrasts, "agd_covariates": TABLE}
    return Network(outcome, covariates={"age": margin}, **tables)


def cox(rates, control_rates, weights, rows):
    """The root of the expected score on a fine grid, under the trial's censoring."""
    t = (np.arange(3000) + 0.5) / 1000
    seen = np.ones(len(t))
    for end in 1, 2:
        seen[t > end] *= (rows.time > end).sum() / (rows.time >= end).sum()
    (alive, dying), (control, control_dying) = (
        (np.exp(-np.outer(t, r)) @ weights, np.exp(-np.outer(t, r)) @ (weights * r))
        for r in (rates, control_rates)
    )

    def score(b):
        return seen @ (dying - (dying + control_dying) / (1 + control / alive / np.exp(b)))

    return optimize.brentq(score, -9, 9)


@pytest.mark.parametrize("margin", ["normal", "gamma"])
@pytest.mark.parametrize(
    ("outcome", "link"), [(name, link) for name in OUTCOMES for link in OUTCOMES[name].family.links]
)
def test_stan_numpy_and_a_direct_calculation_agree(outcome, link, margin, monkeypatch):
    monkeypatch.setattr("itclab.mlnmr.model.marginal.INTERVALS", 100)
    priors = Priors(intercept_at="centre")
    model = Model(link=link, priors=priors, baseline=Hazard(shape="exponential"))
    design = Design(paper(outcome, THREE_ARMS, margin), model)
    fit = given_fit(design)
    terms = np.vstack(list(design.log_likelihoods(fit.chains[0])))
    np.testing.assert_allclose(terms.sum(axis=0), stan_likelihood(design, fit.chains[0]), atol=1e-3)

    age, weights = ages(margin, 62, 9)
    covariance = [[0.2**2, c := (0.2**2 + 0.22**2 - 0.36**2) / 2], [c, 0.22**2]]
    forward, inverse = SCALES[link]
    for i, draw in enumerate(fit.draws.to_dict("records")):
        level = draw["intercept[S1]"] + draw.get("baseline_shift[P]", 0)
        eta = [
            level
            + draw.get(f"treatment[{t}]", 0)
            + (draw["prognostic[age]"] + draw.get(f"interaction[{t}:age]", 0))
            * (age - design.centre[0])
            for t in ("PBO", "B", "D")
        ]
        if OUTCOMES[outcome].timed:
            expected = [cox(np.exp(e), np.exp(eta[0]), weights, ours(outcome)) for e in eta[1:]]
        else:
            means = forward(inverse(np.array(eta)) @ weights)
            expected = means[1:] - means[0]
        # Integrating out the contrasts' origin, in which it is quadratic, leaves their density.
        moved = np.tile(fit.chains[0, i], (3, 1))
        moved[:, design.names.index("intercept[P]")] += [-1, 0, 1]
        low, mid, high = np.vstack(list(design.log_likelihoods(moved)))[:3].sum(axis=0)
        curvature, slope = 2 * mid - low - high, (high - low) / 2
        found = mid + slope**2 / (2 * curvature) + np.log(2 * np.pi / curvature) / 2
        direct = stats.multivariate_normal.logpdf([-0.6, 0.3], expected, covariance)
        assert found == pytest.approx(direct, abs=5e-3)  # as in the outcomes' contract


def test_the_usual_intervals_give_a_hazard_ratio_within_half_a_percent(monkeypatch):
    network = paper("survival", n=300)
    fit, found = fit_mlnmr(network, None, Sampler(draws=200), seed=1), []
    for intervals in INTERVALS, 200:
        monkeypatch.setattr("itclab.mlnmr.model.marginal.INTERVALS", intervals)
        own = replace(fit, design=Design(network, Model()))
        found.append(published_log_ratios(own, network.population("P"), "P").mean(axis=1))
    np.testing.assert_allclose(*found, atol=0.005)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_published_effect_is_reproduced_in_its_population(outcome):
    network = paper(outcome, n=300)
    fit = fit_mlnmr(network, Model(modifiers=()), Sampler(draws=2000), seed=1)
    target = network.population("P")
    marginal = marginal_effects(fit, target, "P", "link", "PBO").set_index("treatment").loc["B"]
    assert (marginal.estimate, marginal.se) == pytest.approx((-0.6, 0.2), abs=0.03)
    conditional = conditional_effects(fit, target, "PBO").set_index("treatment").estimate["B"]
    collapsible = outcome in ("continuous", "count")
    assert conditional == pytest.approx(marginal.estimate) if collapsible else conditional < -0.72
    assert ("borrowed from S1" in marginal.note) != collapsible
    if outcome != "continuous":
        with pytest.raises(InputError, match="only contrasts"):
            marginal_effects(fit, target, "P", times=1 if outcome == "survival" else None)
    if outcome == "binary":
        with pytest.raises(InputError, match="only contrasts"):
            mean_outcomes(fit, target, "P")


@pytest.mark.parametrize("outcome", ["binary", "survival"])
def test_an_analysis_needs_no_further_setting(outcome):
    settings = {"outcome": outcome, "covariates": {"age": "normal"}, "methods": ["mlnmr"]}
    settings |= {
        "targets": {"paper": {"study": "P"}},
        "sampler": {"draws": 1000},
        "better": "lower",
    }
    results = analyse(
        prepare(settings, ipd=ours(outcome, 200), contrasts=TWO_ARMS, agd_covariates=TABLE)
    )
    rows = results.effects.query("treatment == 'A' and comparator == 'B'")
    found = rows.dropna(subset="estimate")
    assert found[["estimand", "measure"]].to_numpy().tolist() == [["marginal", "link"]]
    assert rows.query("measure != 'link'").note.str.contains("contrasts do not show").all()
    assert results.tables["ranks"].ranked.all()


@pytest.mark.parametrize("outcome", ["binary", "survival"])
def test_importance_sampling_and_nuts_give_the_same_conditional_effect(outcome):
    network = paper(outcome, n=150)
    samplers = Sampler(draws=4000), Sampler(draws=2000, method="nuts")
    fits = [fit_mlnmr(network, None, sampler, seed=1) for sampler in samplers]
    assert fits[0].diagnostics.sampler == "importance"
    for name in "treatment[B]", "interaction[B:age]", "baseline_shift[P]":
        ours, nuts = (fit.draws[name] for fit in fits)
        assert ours.mean() == pytest.approx(nuts.mean(), abs=0.15 * nuts.std())
        assert ours.std() == pytest.approx(nuts.std(), rel=0.12)


def test_a_contrast_that_cannot_be_marginal_is_refused():
    covariates = {"age": "normal"}
    bare = Network("binary", ipd=ours("binary"), contrasts=TWO_ARMS, covariates=covariates)
    with pytest.raises(InputError, match="give its baseline table in agd_covariates"):
        Design(bare, Model())
    alone = Network("binary", contrasts=TWO_ARMS, agd_covariates=TABLE, covariates=covariates)
    with pytest.raises(InputError, match="no trial here shows one"):
        Design(alone, Model())
