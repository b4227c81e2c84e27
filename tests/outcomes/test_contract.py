"""Every outcome's contract: Stan's likelihood, NumPy's terms and a direct calculation agree."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from itclab.data.components import Components
from itclab.data.integration import Integration
from itclab.data.network import Network
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.stan_data import stan_data
from itclab.mlnmr.posterior.pointwise import log_likelihoods
from itclab.mlnmr.settings import Hazard, Model, Priors
from itclab.outcomes import OUTCOMES
from itclab.outcomes.hazards.model import SurvivalModel
from tests.mlnmr.direct import Baseline, ages, given_fit, predictor, stan_likelihood
from tests.outcomes import ordered_trials
from tests.simulate import cohort, split

HAZARDS = {
    "exponential": Hazard(shape="exponential"),
    "piecewise": Hazard(shape="piecewise", cuts=(0.4, 2)),
    "mspline": Hazard(functions=6),
    "shared": Hazard(knots="shared", functions=5),
}
# A normal margin is integrated in one dimension, a gamma over points; patients are in both.
margins = pytest.mark.parametrize("margin", ["normal", "gamma"])


def tiny(outcome, margin, n=8, follow_up=None, **model):
    levels = ordered_trials.LEVELS * (outcome == "ordered")
    rows = cohort("continuous" if levels else outcome, n=n, **follow_up or {})
    rows = rows.eval("age = age / 10 - 3")
    rows["treatment"] = rows.treatment.replace({"B": "A+B"})
    data = ordered_trials.tables(rows=rows) if levels else split(outcome, rows)
    parts = Components(inactive="PBO")
    network = Network(outcome, covariates={"age": margin}, components=parts, levels=levels, **data)
    priors = Priors(intercept_at="zero", autoscale=False, prognostic=0.7, interaction=0.5)
    return data, given_fit(
        Design(network, Model(priors=priors, treatment_effects="fixed", **model))
    )


def stan(fit):
    return stan_likelihood(fit.design, fit.chains[0])


def numpy(fit):
    return np.vstack(list(log_likelihoods(fit)))


def rows_of(data):
    """Yield each row with its covariate's values and weights: a patient's own, or an arm's."""
    yield from ((row, row.age, 1) for row in data["ipd"].itertuples())
    agd = data["agd"].merge(data["agd_covariates"]) if "agd_covariates" in data else data["agd"]
    yield from ((row, None, None) for row in agd.itertuples())


def direct_binary(fit, draw, row, eta, weights):
    inverse = {"logit": special.expit, "probit": special.ndtr, "cloglog": stats.gumbel_l.cdf}
    events, n = (row.outcome, 1) if hasattr(row, "outcome") else (row.events, row.n)
    return stats.binom.logpmf(events, n, np.dot(weights, inverse[fit.design.link.name](eta)))


def direct_continuous(fit, draw, row, eta, weights):
    if not hasattr(row, "outcome"):
        return stats.norm.logpdf(row.mean, weights @ eta, row.se)
    names = {"arm": f"sigma[{row.study}:{row.treatment}]", "study": f"sigma[{row.study}]"}
    return stats.norm.logpdf(
        row.outcome, eta, draw[names.get(fit.design.model.residual_sd, "sigma")]
    )


def direct_count(fit, draw, row, eta, weights):
    events = row.outcome if hasattr(row, "outcome") else row.events
    mean = row.exposure * np.dot(weights, np.exp(eta))
    if k := fit.design.dispersions.get((row.study, row.treatment)):
        return stats.nbinom.logpmf(events, 1 / k, 1 / (1 + k * mean))
    return stats.poisson.logpmf(events, mean)


def direct_survival(fit, draw, row, eta, weights):
    hazard, rows = fit.design.model.baseline, pd.concat([fit.network.ipd, fit.network.agd])
    own = rows[rows.study == row.study]
    if hazard.shape != "mspline":
        breaks = [0, *hazard.cuts, rows.time.max()]
    elif hazard.knots == "shared":
        breaks = [0, rows.time.median(), rows.time.max()]
    else:
        breaks = [0, *own.time[own.status > 0].quantile([1 / 3, 2 / 3]), own.time.max()]
    baseline = Baseline(draw, row.study, np.unique(breaks), 4 if hazard.shape == "mspline" else 1)
    return np.log(np.dot(weights, baseline.likelihood(row, np.exp(eta))))


def direct_ordered(fit, draw, row, eta, weights):
    latent = {"logit": stats.logistic, "probit": stats.norm}[fit.design.link.name]
    cuts = np.cumsum([0, np.exp(draw["log_gap[much]"]), np.exp(draw["log_gap[full]"])])
    if hasattr(row, "outcome"):
        return np.log(np.diff([0, *latent.cdf(cuts - eta), 1])[row.outcome])
    reached = np.array([row.some, row.much, row.full])
    below = [weights @ latent.cdf(cut - eta) for cut in cuts[~np.isnan(reached)]]
    counts = np.diff([0, *row.n - reached[~np.isnan(reached)], row.n])
    return stats.multinomial.logpmf(counts, row.n, np.diff([0, *below, 1]))


# A new outcome needs its direct calculation here, and the settings that change its likelihood.
DIRECT = {
    "binary": (direct_binary, [{"link": link} for link in ("logit", "probit", "cloglog")]),
    "continuous": (
        direct_continuous,
        [
            {"residual_sd": sd, "integration": Integration(rule="sobol")}
            for sd in ("arm", "study", "common")
        ],
    ),
    "count": (direct_count, [{}, {"overdispersion": False}]),
    "ordered": (direct_ordered, [{"link": link} for link in ("logit", "probit")]),
    "survival": (
        direct_survival,
        [{"baseline": hazard} for hazard in HAZARDS.values()]
        + [{"baseline": HAZARDS["mspline"], "censoring": kind} for kind in ("left", "interval")],
    ),
}


@margins
@pytest.mark.parametrize(
    ("outcome", "settings"), [(name, each) for name in OUTCOMES for each in DIRECT[name][1]]
)
def test_stan_numpy_and_a_direct_calculation_agree(outcome, settings, margin):
    model = dict(settings)
    follow_up = {"censoring": model.pop("censoring", "mixed"), "late": True}
    data, fit = tiny(outcome, margin, follow_up=follow_up, **model)

    def direct(draw, row, age, weights):
        if age is None:
            age, weights = ages(margin, row.age_mean, row.age_sd)
        eta = predictor(draw, row.study, row.treatment, age)
        return DIRECT[outcome][0](fit, draw, row, eta, weights)

    draws = fit.draws.to_dict("records")
    expected = np.array([[direct(draw, *row) for draw in draws] for row in rows_of(data)])
    # Points stand in for a gamma margin, whose far tail they miss.
    atol = 5e-3 if margin == "gamma" and not fit.design.link.linear else 5e-4
    np.testing.assert_allclose(stan(fit), expected.sum(axis=0), atol=atol)
    np.testing.assert_allclose(np.sort(numpy(fit), axis=0), np.sort(expected, axis=0), atol=atol)
    np.testing.assert_allclose(numpy(fit).sum(axis=0), stan(fit), atol=1e-3)


def test_ordered_patients_without_covariates_are_counted_as_they_are_summed():
    data = ordered_trials.tables(n=8)
    fit = given_fit(Design(Network("ordered", levels=ordered_trials.LEVELS, **data), Model()))
    np.testing.assert_allclose(stan(fit), numpy(fit).sum(axis=0))


@margins
def test_the_splines_shortcut_gives_the_curves_of_any_survival_model(margin):
    _, fit = tiny("survival", margin, baseline=HAZARDS["mspline"])
    model, draws = list(fit.design.arm_draws(fit.chains[0]))[-1]
    given = np.array([0.1, 0.9]), model.rule, draws.terms[0], draws.terms[1:].T, draws.shapes
    general = SurvivalModel.averaged(model.hazard, *given)
    np.testing.assert_allclose(model.hazard.averaged(*given), general)


@pytest.mark.parametrize("hazard", [*HAZARDS.values(), Hazard(), Hazard(functions=11, per="arm")])
@pytest.mark.parametrize("follow_up", [{}, {"censoring": "mixed", "late": True}])
def test_compressed_rows_give_the_sum_over_all_patients(hazard, follow_up):
    _, fit = tiny("survival", "normal", n=1000, follow_up=follow_up, baseline=hazard)
    assert stan_data(fit.design)["n_rows"] < 5000 + 4000 / 4
    assert stan(fit)[0] == pytest.approx(numpy(fit)[:, 0].sum(), abs=0.03)


@pytest.mark.parametrize("table", ["ipd", "agd"])
def test_an_event_on_a_cut_point_has_the_earlier_hazard(table):
    times = np.array([0.1, 0.3, 0.5, 0.6, 0.7, 0.7, 0.7, 2])
    arms = [pd.DataFrame({"treatment": name, "time": times}) for name in "AB"]
    network = Network("survival", **{table: pd.concat(arms).assign(study="S", status=1)})
    model = Model(baseline=Hazard(shape="piecewise", cuts=(0.7,)))
    fit = given_fit(Design(network, model))
    assert list(fit.draws) == ["intercept[S]", "treatment[B]", "step[S:1]", "smoothing"]
    fit.chains[0] = [0, 0, np.log(3), 1]
    expected = 2 * (np.log(3) - np.minimum(times, 0.7).sum() - 3 * 1.3)
    np.testing.assert_allclose([stan(fit), numpy(fit).sum(axis=0)], expected)


def test_a_wild_baseline_hazard_has_a_finite_density():
    _, fit = tiny("survival", "normal", baseline=Hazard(functions=6))
    fit.chains[0, 1, np.flatnonzero(fit.design.roles == "step")] *= 30
    fit.chains[0, 1, -1] = 1e6
    assert np.isfinite(stan(fit)).all()


def test_random_effects_of_one_trial_have_correlation_one_half():
    agd = pd.DataFrame({"study": list("SSSSTT"), "treatment": list("ABCDAB"), "events": 3, "n": 9})
    design = Design(Network("binary", agd=agd), Model(treatment_effects="random"))
    levels = design.arms[:, 0, design.roles == "random_effect"]
    contrasts = levels[[1, 2, 3, 5]] - levels[[0, 0, 0, 4]]
    expected = [[1, 0.5, 0.5, 0], [0.5, 1, 0.5, 0], [0.5, 0.5, 1, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(contrasts @ contrasts.T, expected, atol=1e-12)
