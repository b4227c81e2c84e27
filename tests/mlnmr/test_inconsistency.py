"""Node-splits and unrelated mean effects, against closed forms and planted conflicts."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, ndtr

from itclab import (
    InputError,
    Model,
    Network,
    Sampler,
    analyse,
    conditional_effects,
    fit_mlnmr,
    node_splits,
    prepare,
    unrelated_effects,
)
from itclab.analysis.run import estimate
from itclab.analysis.terminal import findings
from itclab.mlnmr.nodesplit import CONFOUNDED, NUMBERS
from itclab.mlnmr.posterior.splits import two_sided
from itclab.report.compose import compose

FIXED, SAMPLER = Model(treatment_effects="fixed"), Sampler(draws=2000)
BOTH = "none", "all"
LOOP = pd.DataFrame(
    {"study": list("123"), "treatment": list("BCC"), "comparator": list("AAB")}
    | {"estimate": [0.2, 0.5, 1.8], "se": [0.1, 0.2, 0.3]}
)


def means(designs, rng, tau=0.0):
    rows = [(f"S{i}", name) for i, design in enumerate(designs) for name in design]
    table = pd.DataFrame(rows, columns=["study", "treatment"]).assign(se=0.15, n=50)
    return table.assign(mean=rng.normal(0, np.hypot(0.15, tau / 2**0.5), len(rows)))


@pytest.mark.parametrize(("refit", "room"), [("none", 1e-3), ("all", 0.03)])
def test_one_loop_is_buchers_comparison(refit, room):
    fit = fit_mlnmr(Network("continuous", contrasts=LOOP), FIXED, SAMPLER, seed=1)
    splits = node_splits(fit, reference="A", refit=refit)
    row = splits.set_index(["treatment", "comparator"]).loc["C", "B"]
    closed = [1.8, 0.3, 0.3, 0.05**0.5, 1.5, 0.14**0.5]
    np.testing.assert_allclose(row[NUMBERS[:6]].astype(float), closed, atol=room)
    np.testing.assert_allclose(splits.p_adjusted, splits.p)  # three views of one test
    assert (splits.p < 0.002).all()
    if refit == "none":
        np.testing.assert_allclose(splits.p, 2 * ndtr(-1.5 / 0.14**0.5), rtol=0.01)


def test_unrelated_effects_fit_one_loop_exactly_and_give_no_effects():
    fit = fit_mlnmr(Network("continuous", contrasts=LOOP), FIXED, SAMPLER, seed=1)
    criteria, _, other = unrelated_effects(fit)
    np.testing.assert_allclose(criteria.dic, [1.5**2 / 0.14 + 4, 6], atol=0.6)
    with pytest.raises(InputError, match="no effects of treatments"):
        conditional_effects(other)
    with pytest.raises(InputError, match="consistent model"):
        node_splits(other)


def test_the_approximation_agrees_with_sampling_where_a_split_lowers_tau():
    agd = means(["AB", "AB", "AC", "AC", "BC", "BC", "ABC", "CD", "AD"], np.random.default_rng(1))
    agd.loc[agd.study.isin(["S4", "S5"]) & (agd.treatment == "C"), "mean"] += 1
    fit = fit_mlnmr(Network("continuous", agd=agd), sampler=SAMPLER, seed=1)
    pairs = [("C", "B"), ("B", "C"), ("D", "A")]
    quick, exact = (node_splits(fit, pairs, refit=x, sampler=Sampler(draws=8000)) for x in BOTH)
    assert set(quick.computed) == {"approximated"} and set(exact.computed) == {"sampled"}
    gaps = (quick[NUMBERS[:6]] - exact[NUMBERS[:6]]).div(exact.difference_se, axis=0)
    assert gaps.abs().max(axis=None) < 0.08
    np.testing.assert_allclose(quick.p, exact.p, atol=0.04)


def test_repeated_arms_are_split_together():
    agd = means(["AB", "AC", "BCC"], np.random.default_rng(2)).assign(arm=list("1212123"))
    fit = fit_mlnmr(Network("continuous", agd=agd), FIXED, SAMPLER, seed=1)
    row, y = node_splits(fit, [("C", "B")], refit="none").iloc[0], agd["mean"].to_numpy()
    assert row.direct == pytest.approx(y[5:].mean() - y[4], abs=1e-3)
    assert row.direct_se == pytest.approx(0.15 * 1.5**0.5, abs=1e-3)
    assert row.indirect == pytest.approx(y[3] - y[2] - y[1] + y[0], abs=1e-3)


def test_a_conflict_is_found_whichever_way_the_names_fall():
    agd = means(["ABC", "AB", "AB", "BC", "AC", "CD", "BD"], np.random.default_rng(3))
    agd.loc[(agd.study == "S4") & (agd.treatment == "C"), "mean"] += 1.2
    found = []
    for names in "ABCD", "AZYX":
        renamed = agd.replace({"treatment": dict(zip("ABCD", names, strict=True))})
        fit = fit_mlnmr(Network("continuous", agd=renamed), FIXED, SAMPLER, seed=1)
        splits = node_splits(fit, refit="none")
        found.append([splits.p.min(), splits.p_adjusted.min()])
    assert found[0][1] < 0.05
    np.testing.assert_allclose(*found, rtol=0.1)


def test_a_far_tail_is_neither_zero_nor_too_small():
    draws = np.random.default_rng(1).normal(3.5, 1, 4000)
    assert 2 * ndtr(-3.5) / 2 < two_sided(draws) == two_sided(-draws) < 0.003


def patients(designs, rng):
    """Age modifies C's effect, and the trials of B against C are older."""
    rows = []
    for i, design in enumerate(designs):
        for name in design:
            age = rng.normal(2.5 * (design == "BC"), 1, 300)
            outcome = rng.random(300) < expit(-0.5 + (name == "C") * age)
            own = {"study": f"S{i}", "treatment": name, "age": age, "outcome": outcome * 1}
            rows.append(pd.DataFrame(own))
    return pd.concat(rows, ignore_index=True)


def test_adjusting_for_a_modifier_resolves_a_conflict():
    settings = {"outcome": "binary", "methods": ["nma", "mlnmr"], "covariates": {"age": "normal"}}
    settings |= {"targets": {"t": {"study": "S0"}}, "treatment_effects": "fixed"}
    settings |= {"split": [["C", "B"]], "sampler": {"draws": 1000}}
    ipd = patients(["AB", "AC", "BC"], np.random.default_rng(1))
    results = analyse(prepare(settings, ipd=ipd))
    splits = results.tables["nodesplit"].set_index("method")
    crude = logit(ipd.groupby(["study", "treatment"]).outcome.mean()) @ [-1, 1, 1, -1, -1, 1]
    assert splits.difference["nma"] == pytest.approx(crude, abs=0.06)
    assert splits.p["nma"] < 0.01 and splits.p["mlnmr"] > 0.05
    assert abs(splits.indirect["mlnmr"] - 2.5) < 3 * splits.indirect_se["mlnmr"]
    assert len(results.tables["ume_deviance"]) == 12  # arms, not patients


def test_a_split_that_an_interaction_could_mimic_is_left_empty():
    ipd = patients(["AB", "AC", "BC"], np.random.default_rng(1))
    agd = ipd[ipd.study != "S0"].groupby(["study", "treatment"], as_index=False)
    agd = agd.agg(events=("outcome", "sum"), n=("age", "size"), age_mean=("age", "mean"))
    tables = {"ipd": ipd[ipd.study == "S0"], "agd": agd.assign(age_sd=1.0)}
    network = Network("binary", **tables, covariates={"age": "normal"})
    splits = node_splits(fit_mlnmr(network, FIXED, Sampler(draws=1000), seed=1))
    assert splits[NUMBERS].isna().all(axis=None) and set(splits.note) == {CONFOUNDED}


def problem(contrasts=LOOP, **settings):
    usual = {"outcome": "continuous", "methods": ["nma", "bridge"], "treatment_effects": "fixed"}
    return prepare(usual | {"sampler": {"draws": 1000}} | settings, contrasts=contrasts)


def test_a_conflict_leads_the_report_and_the_terminal():
    results = analyse(problem())
    assert list(results.tables["nodesplit"])[:10] == ["method", "treatment", "comparator", *NUMBERS]
    assert "direct and indirect evidence conflict" in compose(results).warnings[0]
    assert len(list(findings(results))) == 3


def test_the_checks_can_be_turned_off_and_are_no_part_of_estimating():
    for results in analyse(problem(inconsistency=[])), estimate(problem()):
        assert not results.tables.keys() & {"nodesplit", "ume", "design_by_treatment"}


def test_asking_without_a_loop_gives_a_remark():
    remarks = analyse(problem(LOOP[:2], inconsistency=["ume"])).tables["remarks"]
    assert set(remarks.method[remarks.remark.str.contains("no loop")]) == {"nma", "bridge"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split": [["C", "Z"]]}, "Z is not one of"),
        ({"split": [["C", "C"]]}, "two different"),
        ({"split": [["C", "A"]], "contrasts": LOOP[:2]}, "nothing is indirect"),
        ({"split": [["C", "B"]], "contrasts": LOOP[:2]}, "no trial compares"),
        ({"split": [["C", "B"]], "inconsistency": ["ume"]}, "split: this key is for"),
        ({"inconsistency": ["ume"], "methods": ["bucher"]}, "inconsistency: this key is for"),
    ],
)
def test_what_cannot_be_split_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        problem(**settings)
