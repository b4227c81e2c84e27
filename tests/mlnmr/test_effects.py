"""Effects and curves against brute force."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special

from itclab.data.arms import PatientArm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.effects import conditional_effects, marginal_effects
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.posterior.curves import fitted_curves, restricted_means
from itclab.mlnmr.settings import Hazard, Model, Priors
from tests.mlnmr.direct import Baseline, ages, given_fit, predictor
from tests.simulate import OUTCOMES, cohort, split

TARGET = Population({"age_mean": 1.5, "age_sd": 0.8})
CUTS = (0.5, 2)


@cache
def fit_of(outcome, margin="normal", shape="piecewise"):
    data = split(outcome, cohort(outcome, n=40).eval("age = age / 10 - 3"))
    model = Model(
        baseline=Hazard(shape=shape, cuts=CUTS if shape == "piecewise" else (), functions=6),
        priors=Priors(intercept_at="zero", autoscale=False, prognostic=1),
        treatment_effects="fixed",
    )
    return given_fit(Design(Network(outcome, covariates={"age": margin}, **data), model), draws=4)


def assert_contrast(fit, measure, of_predictor, target=TARGET, x=None, **options):
    """Contrast A with PBO on study S2's baseline, draw by draw."""
    x, weights = x or ages(fit.network.margins["age"], 1.5, 0.8)
    draws = [
        np.subtract(*(of_predictor(d, predictor(d, "S2", t, x), weights) for t in ("A", "PBO")))
        for d in fit.draws.to_dict("records")
    ]
    row = marginal_effects(fit, target, "S2", measure, "PBO", **options).iloc[0]
    slack = 5e-4 if fit.network.margins["age"] == "normal" else 2e-3  # points miss a gamma's tail
    assert (row.estimate, row.se) == pytest.approx(
        (np.mean(draws), np.std(draws, ddof=1)), abs=slack
    )


@pytest.mark.parametrize("margin", ["normal", "gamma"])
@pytest.mark.parametrize(
    ("outcome", "measure", "inverse", "scale"),
    [
        ("binary", "risk_difference", special.expit, float),
        ("binary", "log_risk_ratio", special.expit, np.log),
        ("binary", "link", special.expit, special.logit),
        ("count", "rate_difference", np.exp, float),
        ("count", "link", np.exp, np.log),
        ("continuous", "link", np.asarray, float),
    ],
)
def test_marginal_effects(outcome, measure, inverse, scale, margin):
    assert_contrast(fit_of(outcome, margin), measure, lambda _, eta, w: scale(w @ inverse(eta)))


def test_a_target_of_weighted_rows():
    x, weights = np.array([0.5, 2, 4]), np.array([0.2, 0.5, 0.3])
    target = Population.from_rows(pd.DataFrame({"age": x}), 10 * weights)
    risk = lambda _, eta, w: w @ special.expit(eta)  # noqa: E731
    assert_contrast(fit_of("binary"), "risk_difference", risk, target, (x, weights))


@pytest.mark.parametrize("shape", ["piecewise", "mspline"])
@pytest.mark.parametrize("measure", OUTCOMES["survival"].measures)
def test_marginal_survival_effects(measure, shape):
    fit, time = fit_of("survival", shape=shape), 2
    breaks, order = fit.design.bases["S2"].breaks, 4 if shape == "mspline" else 1

    def value(draw, eta, weights):
        baseline, rate = Baseline(draw, "S2", breaks, order), np.exp(eta)

        def alive(t):
            return np.exp(-rate * baseline.cumulative(0, t))

        survival = weights @ alive(time)
        if measure == "link":
            return np.log(weights @ (baseline.hazard(time) * rate * alive(time)) / survival)
        if "rmst" in measure:
            grid = np.linspace(0, time, 41)
            result = integrate.simpson([weights @ alive(t) for t in grid], x=grid)
        else:
            result = 1 - survival if "risk" in measure else survival
        return np.log(result) if measure.startswith("log_") else result

    assert_contrast(fit, measure, value, times=time)


@pytest.mark.parametrize("level", [-3, 0, 3, 5])
def test_rmst_has_the_piecewise_closed_form_however_steep_the_curve(level):
    fit = given_fit(fit_of("survival").design, draws=3)
    fit.chains[..., fit.design.names.index("intercept[S2]")] = level
    x, weights = ages("normal", 1.5, 0.8)
    horizons = [0.3, 2, 3]
    means = restricted_means(fit, TARGET, "S2", horizons)[fit.network.index("B")]
    for i, draw in enumerate(fit.draws.to_dict("records")):
        steps = np.cumsum([0, draw["step[S2:1]"], draw["step[S2:2]"]])
        rates = np.exp(predictor(draw, "S2", "B", x)[:, None] + steps)
        for horizon, mean in zip(horizons, means[:, i], strict=True):
            hazards = rates * np.diff(np.minimum([0, *CUTS, 3], horizon))
            areas = np.exp(hazards - hazards.cumsum(axis=1)) * -np.expm1(-hazards) / rates
            assert mean == pytest.approx(weights @ areas.sum(axis=1), rel=1e-3)


@pytest.mark.parametrize("study", ["S1", "S3"])
def test_fitted_curves_average_over_each_arms_own_patients(study):
    fit = fit_of("survival")
    draw = fit.draws.iloc[0]
    cumulative = Baseline(draw, study, [0, *CUTS, 3], 1).cumulative(0, 1.5)
    curves = np.exp(fitted_curves(fit, study, [0, 1.5]).log_survival[..., 0])
    for arm, curve in zip(fit.network.arms_of(study), curves, strict=True):
        x, w = (
            ages("normal", *arm.mean, *arm.sd)
            if not isinstance(arm, PatientArm)
            else (arm.x[:, 0], 1 / arm.n)
        )
        survival = np.exp(-cumulative * np.exp(predictor(draw, study, arm.treatment, x)))
        np.testing.assert_allclose(curve, [1, np.sum(w * survival)], atol=1e-6)


def test_ratios_are_reciprocal_and_the_mean_ratio_is_named():
    table = conditional_effects(fit_of("count"), TARGET).set_index(["treatment", "comparator"])
    there, back = table.loc["A", "PBO"], table.loc["PBO", "A"]
    assert there.ratio * back.ratio == pytest.approx(1)
    assert there.mean_ratio * back.mean_ratio > 1.01
    assert "ratio" not in conditional_effects(fit_of("continuous"), TARGET)
    assert "ratio" not in marginal_effects(fit_of("binary"), TARGET, "S2", "risk_difference")


@pytest.mark.parametrize(
    ("outcome", "changes", "message"),
    [
        ("binary", {"baseline": None}, "needs a baseline"),
        *((outcome, {"baseline": "S9"}, "there is no study S9") for outcome in OUTCOMES),
        ("count", {"baseline": "S9", "measure": "link"}, "there is no study S9"),
        ("continuous", {"baseline": ("Z", 1.0)}, "there is no treatment Z"),
        ("binary", {"measure": "rmst_difference"}, "measure must be one of risk_difference"),
        ("binary", {"level": 1}, "level must be between 0 and 1"),
        ("binary", {"target": Population({"age_mean": 1})}, "a number for age_sd"),
        (
            "binary",
            {"target": Population({"age_mean": np.inf, "age_sd": 1})},
            "number for age_mean",
        ),
        ("binary", {"target": Population({"age_mean": "old", "age_sd": 1})}, "number for age_mean"),
        ("binary", {"target": Population({"age_mean": -1, "age_sd": 1})}, "needs a positive mean"),
        ("survival", {"times": None}, "needs times"),
        ("survival", {"times": [0]}, "times must be above 0"),
        ("survival", {"times": [1, 4]}, "within study S2's follow-up, from 0 to 3"),
        ("survival", {"times": [np.nan]}, "within study S2's follow-up"),
        ("survival", {"baseline": ("A", 0.5)}, "needs a baseline"),
    ],
)
def test_refusals(outcome, changes, message):
    arguments = {"target": TARGET, "baseline": "S2", "times": 1 if outcome == "survival" else None}
    with pytest.raises(InputError, match=message):
        marginal_effects(fit_of(outcome, "gamma"), **arguments | changes)


def test_sobol_points_that_miss_the_target_are_refused():
    network = fit_of("count").network
    few, many = (Model(integration={"rule": "sobol", "points": n}) for n in (8, 64))
    assert (
        marginal_effects(given_fit(Design(network, many), draws=4), TARGET, "S2").se.notna().any()
    )
    with pytest.raises(InputError, match="miss the mean of age; the SD of age"):
        marginal_effects(given_fit(Design(network, few), draws=4), TARGET, "S2")
