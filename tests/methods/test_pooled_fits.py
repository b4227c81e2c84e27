"""The pooled estimates and intervals, against closed forms and other software."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import integrate, stats

from benchmarks.coverage_pooling import arms, performance, rare, scenarios
from itclab.data.network import Network
from itclab.methods.anchored import bucher
from itclab.methods.bridge import fit_bridge
from itclab.methods.pooling.heterogeneity import PRIOR_DF, PRIOR_SCALE
from tests.methods.outcomes import effect

COLUMNS = ["study", "treatment", "comparator", "estimate", "se"]
NUMBERS = ["estimate", "se", "lower", "upper"]
SCENARIOS = {scenario.name: scenario for scenario in scenarios()}


def bridge(network, link=None, treatment_effects=None):
    return fit_bridge(network, treatment_effects, link=link).effects()


def numbers(table, treatment="A", comparator="C"):
    return effect(table, treatment, comparator)[NUMBERS].to_numpy(float)


def given(rows, outcome="binary"):
    return Network(outcome, contrasts=pd.DataFrame(rows, columns=COLUMNS))


both = pytest.mark.parametrize("method", [bucher, bridge])


@both
def test_the_interval_averages_over_tau_as_quadrature_does(method):
    y, v = np.array([0.1, 0.9, -0.4]), np.array([0.04, 0.09, 0.0625])
    rows = [(f"S{i}", "A", "C", y[i], v[i] ** 0.5) for i in range(3)]
    row = effect(method(given([*rows, ("T", "B", "C", 0.3, 0.2)])))
    w = 1 / v
    tau2 = (w @ (y - w @ y / w.sum()) ** 2 - 2) / (w.sum() - w @ w / w.sum())
    share = 1 / (v + tau2) / np.sum(1 / (v + tau2))
    assert row.estimate == pytest.approx(share @ y - 0.3)
    assert row.se**2 == pytest.approx(share**2 @ (v + tau2) + 0.04 + tau2)

    def density(tau):
        w = 1 / (v + tau**2)
        likelihood = np.sqrt(w.prod() / w.sum()) * np.exp(-w @ (y - w @ y / w.sum()) ** 2 / 2)
        return likelihood * stats.t.pdf(tau, PRIOR_DF, scale=PRIOR_SCALE)

    def tail(tau):
        sd = np.sqrt(share**2 @ (v + tau**2) + 0.04 + tau**2)
        return density(tau) * stats.norm.sf(row.upper, row.estimate, sd)

    beyond, total = (integrate.quad(f, 0, np.inf)[0] for f in (tail, density))
    assert beyond / total == pytest.approx(0.025, rel=1e-3)


def test_the_p_value_agrees_with_the_interval_and_a_preset_tau_gives_normal_ones():
    network = given([(f"S{i}", "A", "C", y, 0.2) for i, y in enumerate([0.4, 1.5, 0.9])])
    fit = fit_bridge(network)
    at_p = fit.effects("C", level=1 - fit.effects("C").p_value.item())
    assert at_p.lower.item() == pytest.approx(0, abs=1e-6)
    estimate, se, lower, _ = numbers(fit_bridge(network, tau=fit.tau).effects())
    assert lower == pytest.approx(estimate - 1.959964 * se)
    assert fit.effects("C").lower.item() < lower
    assert fit.effects("C", interval="normal").lower.item() == pytest.approx(lower)


@both
def test_neither_units_nor_an_unrelated_trial_change_an_interval(method):
    rows = [("S1", "A", "C", 1.0, 0.3), ("S2", "A", "C", 2.0, 0.4)]
    expected = numbers(method(given(rows, "continuous")))
    scaled = [(*row[:3], 1e6 * row[3], 1e6 * row[4]) for row in rows]
    assert_allclose(numbers(method(given(scaled, "continuous"))), 1e6 * expected)
    others = [(f"T{name}", name, "C", 900.0, 70.0) for name in "XYZ"]
    assert_allclose(numbers(method(given(rows + others, "continuous"))), expected, rtol=1e-5)
    assert expected[3] - expected[0] > 2.5 * expected[1]


@both
@pytest.mark.parametrize(
    ("outcome", "link", "family", "tolerance"),
    [
        ("count", "log", sm.families.Poisson(), 1e-6),
        # What is left is the adjustment for the trials' intercepts, of the order of 1 / n.
        ("binary", "logit", sm.families.Binomial(), 0.01),
        ("binary", "probit", sm.families.Binomial(sm.families.links.Probit()), 0.03),
        ("binary", "cloglog", sm.families.Binomial(sm.families.links.CLogLog()), 0.01),
    ],
)
def test_sparse_trials_give_the_one_stage_fit(method, outcome, link, family, tolerance):
    network = rare(outcome, link, 0.004, -0.3, (300, 100), 0, np.random.default_rng(1))
    rows = network.agd[~network.agd.study.isin(network.eventless)]
    x = np.column_stack([rows.treatment == "A", pd.get_dummies(rows.study)]).astype(float)
    if outcome == "count":
        fit = sm.GLM(rows.events, x, family, exposure=rows.exposure).fit(tol=1e-12)
    else:
        fit = sm.GLM(np.column_stack([rows.events, rows.n - rows.events]), x, family).fit()
    found = numbers(method(network, link, treatment_effects="fixed"))
    assert_allclose(found[:2], [np.asarray(fit.params)[0], np.asarray(fit.bse)[0]], atol=tolerance)


@both
def test_sparse_survival_trials_give_the_stratified_cox_fit(method):
    rows = rare("survival", "log", 0.15, -1, (20, 12), 0, np.random.default_rng(1), 15).agd
    rows = rows.assign(time=np.ceil(rows.time * 5), entry=0.5 * (rows.index % 4 == 0))
    x = 1.0 * (rows[["treatment"]] == "A")
    cox = sm.PHReg(rows.time, x, rows.status, rows.entry, rows.study, ties="efron").fit()
    found = numbers(method(Network("survival", agd=rows), treatment_effects="fixed"))
    assert_allclose(found[:2], [*cox.params, *cox.bse], atol=1e-6)


@both
@pytest.mark.parametrize("model", ["fixed", "random"])
def test_trials_that_all_have_an_empty_arm_share_one_half_event(method, model):
    agd = arms(["A"] * 10).assign(events=[0, 2] * 10, exposure=100)
    row = effect(method(Network("count", agd=agd), treatment_effects=model), "A", "C")
    assert (row.estimate, row.se**2) == pytest.approx((np.log(0.5 / 20.5), 1 / 0.5 + 1 / 20.5))
    assert "share one half event" in row.note


@both
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("model", ["fixed", "random"])
def test_conflicting_sparse_trials_converge_whatever_their_labels(method, link, model):
    agd = pd.DataFrame({"study": [*"11122334455"], "treatment": [*"ABCACACBCAB"]})
    agd = agd.assign(events=[0, 3, 40, 50, 0, 2, 9, 0, 0, 50, 7], n=50)
    other = agd.replace({"treatment": {"A": "Z", "C": "A"}, "study": {"1": "9"}})
    first, second = (
        method(Network("binary", agd=rows), link, treatment_effects=model) for rows in (agd, other)
    )
    assert np.isfinite(first[NUMBERS]).all(axis=None)
    assert_allclose(numbers(first), numbers(second, "Z", "A"), atol=1e-5)


def test_influences_of_sparse_trials_sum_to_the_contrast():
    fit = fit_bridge(rare("binary", "logit", 0.01, -1, (200, 200), 0.8, np.random.default_rng(1)))
    edges = fit.influence("A", "C")
    assert edges.contribution.sum() == pytest.approx(numbers(fit.effects())[0])
    assert edges.note.str.contains("working estimate").all()


@pytest.mark.parametrize(
    ("name", "replicates"),
    [
        ("binary, 2 trials, tau 0.8", 200),
        ("continuous, 5 trials, tau 0.8", 200),
        ("rare, risk 0.01, ratio 0.2, arms (300, 100), default", 100),
        ("rare, risk 0.001, ratio 0.2, arms (300, 100), fixed", 150),
        ("counts, dispersion 3", 200),
    ],
)
def test_default_intervals_cover(name, replicates):
    found = performance(SCENARIOS[name], replicates, 1, ("bucher",))
    assert (found.coverage > 0.95 - 3 * np.sqrt(0.95 * 0.05 / found.n)).all()
    # The width over 3.92 is at least the estimates' SD.
    assert (found.bias.abs() < 3 * found.width / 3.92 / np.sqrt(found.n)).all()
