import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import root
from scipy.special import expit, logit
from scipy.stats import norm

from itclab.data.dispersion import dispersions
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.adjustment.adjusted_arms import ASSUMPTION
from itclab.methods.pooling.edges import BORROWED
from itclab.methods.unanchored import (
    own_arms,
    tipping_points,
    unanchored_maic,
    unanchored_stc,
)
from tests.methods.outcomes import OUTCOMES, effect, tables, trial
from tests.methods.sandwich import robust_se
from tests.methods.test_coverage import assert_covers

METHODS = pytest.mark.parametrize("method", [unanchored_maic, unanchored_stc])
X = norm.ppf((np.arange(20_000) + 0.5) / 20_000, 0.5)
LINK = {"binary": logit, "continuous": np.asarray, "count": np.log}


def single_arms(outcome, seed=0, n=300):
    return {name: rows.query("treatment != 'C'") for name, rows in tables(outcome, seed, n).items()}


def network(outcome, given):
    return Network(outcome, **given, covariates={"x": "normal"}, anchored=False)


def published(outcome, row):
    if outcome == "binary":
        return logit(row.events / row.n), 1 / row.events + 1 / (row.n - row.events)
    if outcome == "count":
        return np.log(row.events / row.exposure), 1 / row.events
    return row["mean"], row.se**2


def weights(x):
    z = np.column_stack([x - 0.5, (x - 0.5) ** 2 - 1])
    w = np.exp(z @ root(lambda alpha: np.exp(z @ alpha) @ z, [0, 0], tol=1e-12).x)
    return w / w.mean()


@pytest.mark.parametrize("outcome", LINK)
def test_maic_is_a_weighted_mean_less_the_published_one(outcome):
    given = single_arms(outcome)
    ipd, (level, variance) = given["ipd"], published(outcome, given["agd"].iloc[0])
    w = weights(ipd.x)
    mean = w @ ipd.outcome / np.sum(w * ipd.get("exposure", 1))
    found = effect(unanchored_maic(network(outcome, given), "BC", seed=1))
    assert found.estimate == pytest.approx(LINK[outcome](mean) - level)
    assert found.se**2 > variance


@pytest.mark.parametrize("outcome", LINK)
def test_stc_is_g_computation_with_the_delta_method(outcome):
    given = single_arms(outcome)
    ipd, (level, variance) = given["ipd"], published(outcome, given["agd"].iloc[0])
    families = {"binary": sm.families.Binomial(), "count": sm.families.Poisson()}
    family = families.get(outcome, sm.families.Gaussian())
    fit = sm.GLM(ipd.outcome, sm.add_constant(ipd.x), family, exposure=ipd.get("exposure")).fit()

    def mean(b):
        return LINK[outcome](family.link.inverse(b[0] + b[1] * X).mean())

    b = fit.params.to_numpy()
    gradient = np.array([(mean(b + h) - mean(b - h)) / 2e-5 for h in 1e-5 * np.eye(2)])
    found = effect(unanchored_stc(network(outcome, given), "BC", seed=1))
    assert found.estimate == pytest.approx(mean(b) - level, abs=1e-3)
    own = robust_se(fit, gradient, 1 if outcome == "count" else 0.5)
    variance += dispersions(network(outcome, given).unadjusted())["BC", "B"]
    assert found.se**2 == pytest.approx(own**2 + variance, rel=1e-3)


@METHODS
def test_a_published_count_borrows_the_patients_dispersion(method):
    rng, n = np.random.default_rng(1), 20_000
    counts = rng.poisson(2 * rng.gamma(1, 1, n))  # their variance is m + m²
    ipd = pd.DataFrame({"study": "AC", "treatment": "A", "x": X, "outcome": counts, "exposure": 1})
    agd = single_arms("count")["agd"].assign(events=100, exposure=50, n=50)
    found = effect(method(network("count", {"ipd": ipd, "agd": agd}), "BC", seed=1))
    assert found.se**2 == pytest.approx(1 / 100 + 1 / 50, rel=0.05)
    assert BORROWED in found.note


def test_survival_maic_solves_the_weighted_cox_score():
    given = single_arms("survival")
    rows = pd.concat([given["ipd"].assign(w=weights(given["ipd"].x)), given["agd"].assign(w=1.0)])
    found = effect(unanchored_maic(network("survival", given), "BC", resamples=20, seed=1))
    a, w, time, entry = (
        np.array(c) for c in (rows.treatment == "A", rows.w, rows.time, rows.entry)
    )
    risk = ((entry < time[:, None]) & (time[:, None] <= time)) * w * np.exp(found.estimate * a)
    assert (w * rows.status) @ (a - risk @ a / risk.sum(axis=1)) == pytest.approx(0, abs=1e-5)


def simulate(outcome, seeds):
    """Return each method's errors and SEs.

    For survival B is A in a sicker population, and so for counts, whose dispersion it borrows.
    """
    inverse, truth, results = expit if outcome == "binary" else np.asarray, 0, []
    if not (alike := outcome in ("count", "survival")):
        a, b = LINK[outcome]([inverse(0.7 * X - 0.5).mean(), inverse(0.3 * X - 0.2).mean()])
        truth = a - b
    for seed in seeds:
        given = single_arms(outcome, seed)
        if alike:
            rows = trial(outcome, np.random.default_rng([seed, 1]), "BC", "A", 300, 0.5)
            rows = rows.query("treatment == 'A'").drop(columns="x")
            if outcome == "count":
                rows = given["agd"].assign(events=rows.outcome.sum(), exposure=rows.exposure.sum())
            given["agd"] = rows.assign(treatment="B", x_mean=0.5, x_sd=1.0)
        data = network(outcome, given)
        for method in unanchored_maic, unanchored_stc:
            found = method(data, "BC").iloc[0]
            results.append((found.estimate - truth, found.se))
    return np.reshape(results, (-1, 2, 2)).T


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_intervals_cover(outcome):
    for errors, se in zip(*simulate(outcome, range(120)), strict=True):
        assert_covers(errors, se, 0)
        assert abs(errors.mean()) < 3 * errors.std() / np.sqrt(len(errors))


@METHODS
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_published_arm_is_compared_under_the_stated_assumption(method, outcome):
    table = method(network(outcome, tables(outcome)), "BC", resamples=20, seed=1)
    assert list(table.treatment + table.comparator) == ["AB", "AC", "BA", "CA"]
    assert all(ASSUMPTION in note for note in table.note)
    assert (tipping_points(table).e_value > 1).all() == (outcome != "continuous")


@METHODS
def test_a_treatments_patients_are_pooled_over_studies(method):
    given = single_arms("binary")
    split = given | {"ipd": given["ipd"].assign(study=np.resize(["S1", "S2"], 150))}
    whole, parts = (effect(method(network("binary", g), "BC", seed=1)) for g in (given, split))
    assert (parts.estimate, parts.se) == pytest.approx((whole.estimate, whole.se))
    assert parts.note.startswith("from S1, S2;")


@METHODS
@pytest.mark.parametrize("outcome", ["binary", "count", "survival"])
def test_patients_without_events_give_an_empty_row(method, outcome):
    given = single_arms(outcome)
    given["ipd"] = given["ipd"].assign(**{"status" if outcome == "survival" else "outcome": 0})
    found = effect(method(network(outcome, given), "BC", seed=1))
    assert np.isnan(found.estimate) and "no events" in found.note


def test_a_published_arm_without_events_is_corrected():
    given = single_arms("binary")
    given["agd"] = given["agd"].assign(events=0)
    found = effect(unanchored_maic(network("binary", given), "BC", seed=1))
    risk = np.average(given["ipd"].outcome, weights=weights(given["ipd"].x))
    assert found.estimate == pytest.approx(logit(risk) - np.log(0.5 / 150.5))
    assert "gains a half" in found.note


def test_a_rare_outcomes_odds_ratio_is_taken_as_a_risk_ratio():
    given = single_arms("binary")
    given["ipd"] = given["ipd"].assign(outcome=1 * (np.arange(150) < 15))
    given["agd"] = given["agd"].assign(events=3)
    found = effect(tipping_points(unanchored_maic(network("binary", given), "BC", seed=1)))
    ratio = np.exp(found.estimate)
    assert found.e_value == pytest.approx(ratio + np.sqrt(ratio * (ratio - 1)))


def test_refusals():
    given = tables("binary")
    with pytest.raises(InputError, match="must be chosen"):
        own_arms(Network("binary", **given, covariates={"x": "normal"}), "BC")
    with pytest.raises(InputError, match="AC has individual data"):
        own_arms(network("binary", given), "AC")
    far = network("binary", given | {"agd": given["agd"].assign(x_mean=9)})
    with pytest.raises(InputError, match="study AC: no MAIC weights"):
        unanchored_maic(far, "BC", seed=1)


def test_e_values_match_vanderweele_and_ding():
    row = np.log(pd.DataFrame({"estimate": [3.9], "lower": [1.8], "upper": [8.7]}))
    for ratio, effects in ("rate", row), ("odds", 2 * row):
        found = tipping_points(effects, ratio).iloc[0]
        assert (found.e_value, found.e_value_interval) == pytest.approx((7.26, 3), abs=0.005)
    # A hazard ratio of 4 stands for a risk ratio of 0.75 / (1 - √0.5) = 2.561.
    hazard = tipping_points(row.assign(estimate=-np.log(4)), "hazard")
    assert hazard.e_value[0] == pytest.approx(4.560, abs=0.001)


@given(st.floats(-3, 3), st.floats(0.01, 2))
def test_the_tipping_bias_is_the_least_that_reaches_zero(estimate, half):
    row = {"estimate": [estimate], "lower": estimate - half, "upper": estimate + half}
    found = tipping_points(pd.DataFrame(row), "hazard").iloc[0]
    assert found.bias_to_include_zero == pytest.approx(
        np.sign(estimate) * max(abs(estimate) - half, 0)
    )
    assert 1 <= found.e_value_interval <= found.e_value
