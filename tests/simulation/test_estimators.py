"""A study's rows are an analyst's, by either route."""

from contextlib import suppress

import numpy as np
import pytest

from itclab.analysis.load import prepare
from itclab.analysis.methods import METHODS
from itclab.analysis.results import NUMBERS
from itclab.analysis.run import estimate as analysed
from itclab.analysis.settings import Analysis
from itclab.errors import InputError
from itclab.methods.adjustment.gates import NO_WEIGHTS
from itclab.mlnmr.sampling.diagnostics import Diagnostics
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.estimators import estimate, problems
from itclab.simulation.generator import Trials
from itclab.simulation.routes import batched
from itclab.simulation.routes.general import analysis_keys, general_row
from itclab.simulation.settings import Estimand
from tests.simulate import OUTCOMES
from tests.simulation.estimator_designs import A_B, drawn, usual

PLUG_IN = {"method": "stc", "modifiers": ["x1"], "stc": {"estimand": "conditional"}}
FREQUENTIST = [{"method": "bucher"}, {"method": "maic"}, {"method": "stc"}, PLUG_IN]
AGAIN = {"AC2": {"data": "ipd", "n": 90, "allocation": ["A", "C"], "means": 0.5, "sds": 0.4}}
SINGLE_ARMS = {
    "AC": {"data": "ipd", "n": 120, "allocation": ["A"], "means": 0.4, "sds": 0.4},
    "BC": {"data": "agd", "n": 120, "allocation": ["B"], "means": 0.6, "sds": 0.3},
}
A_C = Estimand(treatment="C", comparator="A", target="AC", kind="conditional")
CONDITIONAL = A_B.model_copy(update={"kind": "conditional"})
PARTS = {"components": {"inactive": "C"}, "allow_unadjusted_edges": True}
QUICK = {"sampler": {"draws": 500, "engine": "embedded"}}


def numbers(rows):
    return np.array([[row.get(key, np.nan) for key in (*NUMBERS, "ess")] for row in rows])


def one_by_one(estimator, replicates, estimand):
    settings = Analysis(**analysis_keys(estimator, replicates[0].simulate, estimand))
    return [general_row(estimator, settings, trials, estimand, 0) for trials in replicates]


@pytest.mark.parametrize(
    ("simulate", "keys", "estimand"),
    [
        *((usual(outcome), keys, A_B) for outcome in OUTCOMES for keys in FREQUENTIST),
        *((usual(more=AGAIN, heterogeneity=0.5), keys, A_B) for keys in FREQUENTIST),
        (usual(more=AGAIN), {"method": "bridge", "level": 0.8}, A_B),
        (usual(more=AGAIN), {"method": "maic", "own_trials": "pooled", "resamples": 40}, A_B),
        (usual(data="contrasts", link="probit"), {"method": "maic"}, A_B),
        (usual(), {"method": "stc"}, A_C),
        (usual(), {"method": "stc", "covariates": {"x2": "normal"}}, A_B),
        (usual(), {"method": "maic", "anchored": False}, A_B),
        (usual(trials=SINGLE_ARMS), {"method": "maic"}, A_B),
        (usual("survival", trials=SINGLE_ARMS), {"method": "stc"}, A_B),
        (usual(more=AGAIN), {"method": "maic", **PARTS}, A_B),
        (usual("continuous", more=AGAIN), {"method": "stc", **PARTS}, CONDITIONAL),
        (usual("survival", n=60, data="contrasts"), {"method": "mlnmr", **QUICK}, A_B),
        (usual(), {"method": "nma", **QUICK}, A_B),
        (usual(), {"method": "mlnmr", "interactions": "class", **QUICK}, A_B),
        (usual(), {"method": "mlnmr", "interactions": "class", **QUICK}, A_C),
    ],
)
def test_the_row_is_that_of_an_analysis(simulate, keys, estimand):
    (trials,), estimator, seed = drawn(simulate, 1), Estimator(**keys), 2**63 + 5
    assert not list(problems(estimator, simulate, estimand))
    (row,) = estimate(estimator, [trials], estimand, [seed])
    settings = {
        "outcome": simulate.outcome,
        "link": simulate.link,
        "covariates": simulate.covariates,
        "anchored": simulate.anchored,
        "targets": {"there": {"study": estimand.target}},
        "methods": [estimator.method],
        "seed": seed,
    }
    effects = analysed(prepare(settings | estimator.options, **trials.tables())).effects
    kind = keys.get("stc", {}).get("estimand", estimand.kind)
    wanted = {"treatment": estimand.treatment, "comparator": estimand.comparator, "measure": "link"}
    if METHODS[estimator.method].adjusted:
        wanted |= {"target": "there", "estimand": kind}
    chosen = effects[[*wanted]].eq(wanted).all(axis=1)
    (expected,) = effects.loc[chosen, NUMBERS].to_numpy(float)
    assert row["failure"] is None
    np.testing.assert_allclose([row[key] for key in NUMBERS], expected, rtol=0, atol=1e-8)
    assert ("ess" in row) == (estimator.method == "maic" and "components" not in keys)
    assert ("sampler" in row) == METHODS[estimator.method].bayesian


def test_the_effective_sample_size_is_that_of_the_analysts_tables():
    (trials,) = drawn(simulate := usual(more=AGAIN), 1)
    (row,) = estimate(estimator := Estimator(method="maic"), [trials], A_B, [0])
    results = analysed(prepare(analysis_keys(estimator, simulate, A_B), **trials.tables()))
    assert row["ess"] == pytest.approx(results.tables["maic_diagnostics"].ess.sum())


UNKIND = {
    "plain": {},
    "contrasts": {"data": "contrasts"},
    "small and rare": {"n": 24, "intercept": -1.5},
    "poor overlap": {"n": 50, "mean": 0.05, "data": "contrasts", "predictor_scale": 3},
    "traits": {"n": 30, "mean": 0.25, "covariates": {"x1": "bernoulli", "x2": "beta"}},
}


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("condition", UNKIND)
def test_a_batch_gives_the_general_rows_however_it_is_cut(outcome, condition):
    replicates = drawn(usual(outcome, **UNKIND[condition]), 10)
    estimand = A_B if outcome < "cp" else Estimand(treatment="B", comparator="A", target="BC")
    for keys in [*FREQUENTIST, {"method": "maic", "match": {"x2": ["mean"]}, "level": 0.9}]:
        estimator = Estimator(**keys)
        settings = Analysis(**analysis_keys(estimator, replicates[0].simulate, estimand))
        if not batched.Batched.of(estimator, settings, replicates[0].simulate, estimand):
            assert keys == {"method": "stc"}
            continue
        expected = one_by_one(estimator, replicates, estimand)
        rows = estimate(estimator, replicates, estimand, [0] * 10)
        assert [row["failure"] for row in rows] == [row["failure"] for row in expected]
        np.testing.assert_allclose(numbers(rows), numbers(expected), rtol=0, atol=1e-8)
        some = estimate(estimator, replicates[7:2:-2], estimand, [0] * 3)
        np.testing.assert_allclose(numbers(some), numbers(rows[7:2:-2]), rtol=0, atol=1e-9)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_ordinary_replicates_of_the_usual_design_need_no_network(outcome, monkeypatch):
    monkeypatch.setattr(Trials, "network", None)
    monkeypatch.setattr(batched, "PIECE", 2000)
    replicates = drawn(usual(outcome, n=300, mean=0.5, data="contrasts"), 5)
    for keys in FREQUENTIST[0], FREQUENTIST[1], PLUG_IN:
        rows = estimate(Estimator(**keys), replicates, A_B, range(5))
        assert np.isfinite(numbers(rows)[:, :4]).all()


def test_tied_times_are_fitted_as_an_analyst_would():
    replicates = drawn(usual("survival"), 3)
    for own in replicates[1].patients.values():
        own["time"][:] = np.ceil(10 * own["time"])
    for estimator in (Estimator(**keys) for keys in (*FREQUENTIST[:2], PLUG_IN)):
        rows = estimate(estimator, replicates, A_B, range(3))
        expected = one_by_one(estimator, replicates, A_B)
        assert not any(row["failure"] for row in rows)
        np.testing.assert_allclose(numbers(rows), numbers(expected), rtol=0, atol=1e-8)


def test_like_failures_have_one_reason():
    rows = estimate(Estimator(method="maic"), drawn(usual("continuous", mean=-3), 3), A_B, range(3))
    assert {row["failure"] for row in rows} == {NO_WEIGHTS}
    assert np.isnan(numbers(rows)).all()


def test_a_sampler_that_fails_its_checks_gives_no_estimate(monkeypatch):
    monkeypatch.setattr(Diagnostics, "problems", ["R-hat is 1.234", "12 transitions diverged"])
    monkeypatch.setattr(Diagnostics, "status", "failed")
    (row,) = estimate(Estimator(method="nma", **QUICK), drawn(usual(), 1), A_B, [1])
    assert row["failure"] == "the sampler failed its checks: R-hat is #, # transitions diverged"


def test_a_bug_is_no_failure_row(monkeypatch):
    monkeypatch.setattr("itclab.analysis.methods.unadjusted.fit_bridge", lambda *a, **k: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        estimate(Estimator(method="bridge"), drawn(usual(), 1), A_B, [1])


@pytest.mark.parametrize(
    ("keys", "simulate", "estimand", "start"),
    [
        ({"method": "miac"}, usual(), A_B, "method: miac is an unknown method; did you mean maic"),
        ({"method": "stc", "modifers": []}, usual(), A_B, "modifers: unknown key; did you mean"),
        ({"method": "stc", "ipd": "a.csv"}, usual(), A_B, "ipd: this key has no use in a study"),
        ({"method": "stc", "targets": {}}, usual(), A_B, "targets: this key has no use"),
        ({"method": "stc", "modifiers": ["x9"]}, usual(), A_B, "modifiers has x9: unknown"),
        ({"method": "stc", "covariates": {"z": "normal"}}, usual(), A_B, "covariates.z: unknown"),
        ({"method": "maic", "match": {"x1": ["sd"]}}, usual(), A_B, "match: the SD of x1"),
        ({"method": "bucher", "anchor": "A"}, usual(), A_B, "anchor is A: only study AC has it"),
        ({"method": "stc", "correlation": [[1]]}, usual(), A_B, "method: every replicate would be"),
        ({"method": "maic"}, usual(), CONDITIONAL, "method: maic cannot estimate A against B"),
        ({"method": "stc"}, usual(), CONDITIONAL, "method: stc cannot estimate A against B"),
        ({"method": "maic"}, usual(), A_B.model_copy(update={"target": "AC"}), "method: maic can"),
        ({"method": "bucher"}, usual(trials=SINGLE_ARMS), A_B, "method: bucher cannot estimate"),
    ],
)
def test_faults_are_found_before_any_fit(keys, simulate, estimand, start):
    (fault,) = problems(estimator := Estimator(**keys), simulate, estimand)
    assert fault.startswith(start)
    # Whoever does not ask first gets an error or a failure, and never a number.
    with suppress(InputError):
        assert estimate(estimator, drawn(simulate, 1), estimand, [0])[0]["failure"]
