"""Absolute outcomes and numbers needed to treat, against direct calculations from the draws."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from itclab import InputError, analyse, prepare
from itclab.mlnmr.absolute import numbers_needed
from itclab.mlnmr.predict import linear_predictors, mean_outcomes
from itclab.mlnmr.settings import OutsideBaseline
from itclab.report.compose import compose
from itclab.report.document import Table
from tests.published_networks import VAGUE, analysed

OUTSIDE = {"treatment": "P", "mean": -2.2, "sd": 0.55}
ARMS = pd.DataFrame({"study": ["S1", "S1", "S2", "S2"], "treatment": ["P", "A", "P", "B"]})
RISKS = ARMS.assign(events=[200, 100, 300, 295], n=1000)


def run(agd, baseline=OUTSIDE, **settings):
    keys = {"outcome": "binary", "methods": ["nma"], "targets": {"home": {"baseline": baseline}}}
    keys |= {"reference": "P", "sampler": {"draws": 2000}}
    return analyse(prepare(keys | settings, agd=agd))


def outcomes(results):
    return results.tables["absolute"].set_index("treatment")


def test_the_beta_blockers_risks_on_nices_baseline(reference_data, tmp_path):
    baseline = {"treatment": "Control", "mean": -2.2, "sd": 3.3**-0.5}
    settings = {"outcome": "binary", "methods": ["nma"], "treatment_effects": "fixed"}
    settings |= {"priors": VAGUE, "targets": {"home": {"baseline": baseline}}}
    results = analysed(reference_data, "blocker", tmp_path, **settings, sampler={"draws": 4000})
    effect = results.effects.query("measure == 'link' and comparator == 'Control'").iloc[0]
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    for name, shift, se in ("Control", 0, 0), (effect.treatment, effect.estimate, effect.se):
        sd, found = np.hypot(baseline["sd"], se), outcomes(results).loc[name]
        mean = np.average(expit(-2.2 + shift + sd * nodes), weights=weights)
        limits = expit(-2.2 + shift + np.array([-1.96, 1.96]) * sd)
        assert [found.estimate, found.lower, found.upper] == pytest.approx(
            [mean, *limits], rel=0.02
        )


def test_differences_ratios_and_numbers_needed_follow_from_a_known_risk():
    results = run(RISKS, {"treatment": "P", "mean": float(logit(0.2))}, better="lower")
    assert outcomes(results).estimate[["P", "A"]].tolist() == pytest.approx([0.2, 0.1], abs=0.003)
    effects = results.effects.query("target == 'home' and treatment == 'A' and comparator == 'P'")
    assert effects.set_index("measure").estimate.to_dict() == pytest.approx(
        {"risk_difference": -0.1, "log_risk_ratio": np.log(0.5)}, rel=0.03
    )
    nnt = results.tables["nnt"].set_index(["treatment", "comparator"])
    assert nnt.nnt["A", "P"] == pytest.approx(10, rel=0.03) and nnt.needed_for["P", "A"] == "harm"
    assert nnt.through_infinity["B", "P"] and not nnt.through_infinity["A", "P"]
    (table,) = (t for t in compose(results).every(Table) if "Numbers needed" in t.caption)
    assert ["through ∞" in row[-1] for row in table.rows] == [False, True]


def test_a_study_lends_its_baseline_to_a_treatment_that_it_lacks():
    risks = outcomes(run(RISKS, "S2")).estimate
    wanted = expit(logit(0.3) + logit(0.1) - logit(0.2))
    assert risks[["P", "A"]].tolist() == pytest.approx([0.3, wanted], abs=0.005)


def test_rates_and_means():
    counts = run(ARMS.assign(events=[400, 200, 400, 400], exposure=100), outcome="count")
    rates = outcomes(counts)
    wanted = np.exp(-2.2 + 0.55**2 / 2) * np.array([1, 0.5])
    assert rates.estimate[["P", "A"]].tolist() == pytest.approx(wanted, rel=0.02)
    assert set(rates.quantity) == {"rate"} and "nnt" not in counts.tables
    means = outcomes(run(ARMS.assign(mean=[5, 8, 1, 1], se=0.3, n=50), outcome="continuous"))
    assert means.loc["A", ["estimate", "se"]].tolist() == pytest.approx(
        [0.8, np.sqrt(0.55**2 + 0.18)], abs=0.04
    )


def test_a_studys_cloglog_risk_is_over_its_own_follow_up():
    found = outcomes(run(RISKS.assign(follow_up=[4, 4, 2, 2]), "S1", link="cloglog")).loc["P"]
    assert found.estimate == pytest.approx(0.2, rel=0.02) and "follow_up of 4" in found.note


def test_mlnmr_averages_over_the_target_and_keeps_the_baselines_distribution():
    rng = np.random.default_rng(1)
    ipd = pd.DataFrame({"study": "S", "treatment": ["P", "A"] * 300, "x": rng.normal(size=600)})
    ipd["outcome"] = 1 * (rng.random(600) < expit(1.5 * ipd.x + (ipd.treatment == "A")))
    settings = {
        "outcome": "binary",
        "methods": ["mlnmr", "nma", "stc"],
        "covariates": {"x": "normal"},
    }
    settings["targets"] = {"home": {"x_mean": 0.5, "x_sd": 1, "baseline": OUTSIDE}}
    results = analyse(prepare(settings | {"sampler": {"draws": 1000}}, ipd=ipd))
    fit, home = results.fits["mlnmr"], results.problem.targets["home"].population
    risks = mean_outcomes(fit, home, OutsideBaseline(**OUTSIDE))
    assert [logit(risks.P).mean(), logit(risks.P).std()] == pytest.approx([-2.2, 0.55], abs=0.005)
    conditional = linear_predictors(fit, home).diff(axis=1).P
    assert abs(np.corrcoef(conditional, risks.P)[0, 1]) < 0.12
    rows = results.effects.query("treatment == 'A' and measure == 'risk_difference'")
    rows = rows.set_index("method")
    assert rows.estimate["mlnmr"] == pytest.approx((risks.A - risks.P).mean())
    assert "not adjusted" in rows.note["nma"]
    assert set(results.tables["nnt"].method) == {"nma", "mlnmr"}
    assert "the outside baseline is not used" in set(results.tables["remarks"].remark)


def test_a_treatment_that_is_cut_off_from_the_baseline_has_no_outcome():
    apart = RISKS.assign(treatment=["P", "A", "A+B", "A+B+C"])
    found = outcomes(run(apart, components={"inactive": "P"}))
    assert found.estimate.notna().to_dict() == {"A": True, "A+B": False, "A+B+C": False, "P": True}


@pytest.mark.parametrize(
    ("baseline", "settings", "message"),
    [
        (OUTSIDE, {"methods": ["bridge"]}, "is for the methods nma and mlnmr"),
        (OUTSIDE, {"outcome": "survival"}, "survival needs a whole curve"),
        (OUTSIDE | {"mean": 25}, {}, "logit scale, where 25 is a risk of 1"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_refused(baseline, settings, message):
    with pytest.raises(InputError, match=message):
        run(RISKS, baseline, **settings)


def test_a_baseline_study_without_a_bayesian_method_is_remarked_on():
    assert "not used" in run(RISKS, "S1", methods=["bridge"]).tables["remarks"].remark.iloc[-1]


def test_numbers_needed_are_altmans():
    """A gain of 10% (−5% to 25%) is NNTB 10 (NNTH 20 to ∞ to NNTB 4)."""
    rows = pd.DataFrame(
        {"estimate": [0.1, np.nan], "lower": [-0.05, np.nan], "upper": [0.25, np.nan]}
    )
    found = numbers_needed(rows.assign(treatment="A", comparator="B"), "higher")
    assert found.loc[0, ["nnt", "nnt_best", "nnt_worst"]].tolist() == pytest.approx([10, 4, -20])
    assert found.needed_for.tolist() == ["benefit", ""] and pd.isna(found.through_infinity[1])
