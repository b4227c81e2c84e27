"""Stan's likelihood and NumPy's terms against a direct calculation, for every family."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from itclab.data.components import Components
from itclab.data.integration import Integration
from itclab.data.network import Network
from itclab.mlnmr.design import Design
from itclab.mlnmr.pointwise import log_likelihoods
from itclab.mlnmr.settings import Hazard, Model, Priors
from itclab.mlnmr.stan import total_densities
from itclab.mlnmr.stan_data import stan_data
from tests.mlnmr.direct import Baseline, ages, given_fit, predictor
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
    rows = cohort(outcome, n=n, **follow_up or {}).eval("age = age / 10 - 3")
    rows["treatment"] = rows.treatment.replace({"B": "A+B"})
    data, parts = split(outcome, rows), Components(inactive="PBO")
    network = Network(outcome, covariates={"age": margin}, components=parts, **data)
    priors = Priors(intercept_at="zero", autoscale=False, prognostic=0.7, interaction=0.5)
    return data, given_fit(
        Design(network, Model(priors=priors, treatment_effects="fixed", **model))
    )


def stan(fit):
    return total_densities(stan_data(fit.design), fit.chains[0])[0]


def numpy(fit):
    return np.vstack(list(log_likelihoods(fit)))


def assert_likelihoods(fit, direct):
    # Points stand in for a gamma margin, whose far tail they miss.
    atol = (
        5e-3
        if fit.network.margins["age"] == "gamma" and fit.network.outcome != "continuous"
        else 5e-4
    )
    expected = np.transpose([direct(draw) for draw in fit.draws.to_dict("records")])
    np.testing.assert_allclose(stan(fit), expected.sum(axis=0), atol=atol)
    np.testing.assert_allclose(np.sort(numpy(fit), axis=0), np.sort(expected, axis=0), atol=atol)
    np.testing.assert_allclose(numpy(fit).sum(axis=0), stan(fit), atol=1e-3)


@margins
@pytest.mark.parametrize("outcome", ["binary", "count"])
def test_events(outcome, margin):
    data, fit = tiny(outcome, margin)

    def term(draw, row, events, n, x, weights):
        eta = predictor(draw, row.study, row.treatment, x)
        if outcome == "binary":
            return stats.binom.logpmf(events, n, np.dot(weights, special.expit(eta)))
        mean = row.exposure * np.dot(weights, np.exp(eta))
        if k := fit.design.dispersions[row.study, row.treatment]:
            return stats.nbinom.logpmf(events, 1 / k, 1 / (1 + k * mean))
        return stats.poisson.logpmf(events, mean)

    def direct(draw):
        return [term(draw, r, r.outcome, 1, r.age, 1) for r in data["ipd"].itertuples()] + [
            term(draw, r, r.events, r.n, *ages(margin, r.age_mean, r.age_sd))
            for r in data["agd"].itertuples()
        ]

    assert_likelihoods(fit, direct)


@pytest.mark.parametrize("rule", ["accurate", "sobol"])
@pytest.mark.parametrize("residual_sd", ["arm", "study", "common"])
def test_a_continuous_outcome_needs_no_integration(residual_sd, rule):
    settings = {"residual_sd": residual_sd, "integration": Integration(rule=rule)}
    data, fit = tiny("continuous", "gamma", **settings)

    def direct(draw):
        return [
            stats.norm.logpdf(
                r.outcome,
                predictor(draw, r.study, r.treatment, r.age),
                draw[
                    {"arm": f"sigma[{r.study}:{r.treatment}]", "study": f"sigma[{r.study}]"}.get(
                        residual_sd, "sigma"
                    )
                ],
            )
            for r in data["ipd"].itertuples()
        ] + [
            stats.norm.logpdf(r.mean, predictor(draw, r.study, r.treatment, r.age_mean), r.se)
            for r in data["agd"].itertuples()
        ]

    assert_likelihoods(fit, direct)


def breaks_of(rows, study, shape):
    if shape in ("exponential", "piecewise"):
        return [0, *HAZARDS[shape].cuts, rows.time.max()], 1
    if shape == "shared":
        return np.unique([0, rows.time.median(), rows.time.max()]), 4
    own = rows[rows.study == study]
    knots = own.time[own.status > 0].quantile([1 / 3, 2 / 3])
    return np.unique([0, *knots, own.time.max()]), 4


@margins
@pytest.mark.parametrize(
    ("shape", "censoring"),
    [*((shape, "mixed") for shape in HAZARDS), *(("mspline", c) for c in ("left", "interval"))],
)
def test_survival_conditions_on_entry_inside_the_average(shape, censoring, margin):
    follow_up = {"censoring": censoring, "late": True}
    data, fit = tiny("survival", margin, follow_up=follow_up, baseline=HAZARDS[shape])
    rows = pd.concat([data["ipd"], data["agd"].merge(data["agd_covariates"])])
    for table in data["ipd"], data["agd"]:
        late = set(table.status[table.entry > 0])
        assert late == {"mixed": {0, 1, 2, 3}, "left": {0, 2}, "interval": {0, 3}}[censoring]

    def direct(draw):
        own = {s: Baseline(draw, s, *breaks_of(rows, s, shape)) for s in set(rows.study)}
        terms = []
        for r in rows.itertuples():
            x, weights = ages(margin, r.age_mean, r.age_sd) if np.isnan(r.age) else (r.age, 1)
            rate = np.exp(predictor(draw, r.study, r.treatment, x))
            terms.append(np.log(np.dot(weights, own[r.study].likelihood(r, rate))))
        return terms

    assert_likelihoods(fit, direct)


@pytest.mark.parametrize("hazard", [*HAZARDS.values(), Hazard(), Hazard(functions=11, per="arm")])
@pytest.mark.parametrize("follow_up", [{}, {"censoring": "mixed", "late": True}])
def test_compressed_rows_give_the_sum_over_all_patients(hazard, follow_up):
    _, fit = tiny("survival", "normal", n=1000, follow_up=follow_up, baseline=hazard)
    assert stan_data(fit.design)["n_rows"] < 5000 + 4000 / 4
    # Stan gives only its first draw's total to full precision.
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
    assert np.isfinite(total_densities(stan_data(fit.design), fit.chains[0])).all()


def test_random_effects_of_one_trial_have_correlation_one_half():
    agd = pd.DataFrame({"study": list("SSSSTT"), "treatment": list("ABCDAB"), "events": 3, "n": 9})
    design = Design(Network("binary", agd=agd), Model(treatment_effects="random"))
    levels = design.arms[:, 0, design.roles == "random_effect"]
    contrasts = levels[[1, 2, 3, 5]] - levels[[0, 0, 0, 4]]
    expected = [[1, 0.5, 0.5, 0], [0.5, 1, 0.5, 0], [0.5, 0.5, 1, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(contrasts @ contrasts.T, expected, atol=1e-12)
