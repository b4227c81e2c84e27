from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from itclab.analysis.load import prepare
from itclab.analysis.results import LABELS, NUMBERS
from itclab.analysis.run import analyse
from tests.simulate import EFFECT, MARGINS, SLOPES, cohort, split

METHODS = ["bucher", "maic", "stc", "mlnmr", "nma", "bridge"]
STAR = {"S1": ("PBO", "A"), "S2": ("PBO", "B")}
MEANS = {"age_mean": 58, "male_mean": 0.4}
TARGETS = {"trial": {"study": "S2"}, "clinic": MEANS | {"age_sd": 7, "baseline": "S1"}}
OUTCOMES = ["binary", "continuous", "count", "survival"]


def run(outcome="binary", rows=None, individual=("S1",), **settings):
    """Analyse, and check what must hold for every analysis."""
    rows = cohort(outcome, trials=STAR) if rows is None else rows
    defaults = {"covariates": MARGINS, "targets": TARGETS, "methods": METHODS, "resamples": 50}
    defaults |= {"outcome": outcome, "interactions": "class", "sampler": {"draws": 1000}}
    tables = rows if isinstance(rows, dict) else split(outcome, rows, individual)
    results = analyse(prepare(defaults | settings, **tables))
    effects = results.effects
    assert set(effects.method) == set(results.problem.settings.methods)
    assert not effects.duplicated(LABELS).any()
    assert not np.isinf(effects[NUMBERS]).any(axis=None)
    assert effects.note[effects[NUMBERS].isna().any(axis=1)].ne("").all()
    return results


usual = cache(run)


def pair(results, treatment="A", comparator="PBO", measure="link"):
    rows = results.effects.set_index(["method", "target", "estimand"]).sort_index()
    return rows[
        (rows.treatment == treatment) & (rows.comparator == comparator) & (rows.measure == measure)
    ]


def answered(rows):
    return set(rows.dropna(subset="estimate").index.get_level_values("method"))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_method_finds_the_simulated_effect(outcome):
    rows = pair(usual(outcome), "A", "B").dropna(subset="estimate")
    assert answered(rows) == set(METHODS)
    rows = rows[rows.time.isna()]  # a marginal hazard ratio drifts towards 1 with time
    assert (abs(rows.estimate - (EFFECT["A"] - EFFECT["B"])) < 3 * rows.se).all()


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_effects_have_every_ordered_pair_and_their_labels(outcome):
    effects = usual(outcome).effects
    assert " ".join(effects) == (
        "method target estimand measure time treatment comparator estimate se lower upper "
        "note model prediction_lower prediction_upper level"
    )
    for (method, target, estimand, *_), rows in effects.groupby(LABELS[:5], dropna=False):
        estimates = rows.set_index(["treatment", "comparator"]).estimate
        pairs = set(permutations(EFFECT, 2))
        if method in ("maic", "stc"):  # only A has individual data, and B stays in its own trial
            alike = estimand == "marginal" or outcome == "continuous"
            pairs = {
                p for p in pairs if "A" in p and ((target == "trial" and alike) or "B" not in p)
            }
        assert set(estimates.index) == pairs
        np.testing.assert_allclose(estimates.swaplevel()[estimates.index], -estimates, atol=1e-9)
    both = ["conditional", "marginal"]
    adjusted = {"maic": both[1:], "stc": both, "mlnmr": both}
    assert set(pair(usual(outcome)).index) == {
        *((method, "", "marginal") for method in ("bucher", "nma", "bridge")),
        *((m, target, kind) for m in adjusted for kind in adjusted[m] for target in TARGETS),
    }


def test_a_target_without_sds_or_baseline_has_what_needs_neither():
    results = run(targets={"clinic": MEANS})
    link = pair(results).estimate
    assert link[[("mlnmr", "clinic", "conditional"), ("maic", "clinic", "marginal")]].notna().all()
    risks = pair(results, measure="risk_difference").xs("clinic", level="target")
    assert risks.estimate.isna().all()
    assert "baseline" in risks.note.item()
    # B can be compared by MAIC only in its own trial, which is named as such.
    assert list(pair(results, "A", "B").loc["maic"].dropna(subset="estimate").index) == [
        ("S2", "marginal")
    ]


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_target_without_sds_gives_no_marginal_risks(outcome):
    results = run(outcome, targets={"clinic": MEANS | {"baseline": "S1"}}, methods=["stc", "mlnmr"])
    assert answered(pair(results).xs("conditional", level="estimand")) == {"stc", "mlnmr"}
    assert results.effects.query("measure != 'link' and target == 'clinic'").estimate.isna().all()


def test_weighting_a_trial_to_itself_changes_nothing():
    estimates = pair(run(targets={"own": {"study": "S1"}})).estimate
    assert estimates["maic", "own", "marginal"] == pytest.approx(
        estimates["bucher", "", "marginal"], abs=0.01
    )


def test_methods_that_need_patients_say_so_and_the_others_run():
    results = run(individual=(), correlation=[[1, 0], [0, 1]])
    assert answered(pair(results)) - {"mlnmr"} == {"bucher", "nma", "bridge"}
    assert pair(results).loc[["maic", "stc"]].note.str.contains("individual").all()


def test_nothing_is_estimated_across_a_gap():
    trials = {"S1": ("PBO", "A"), "S2": ("B", "C")}
    rows = cohort("binary", trials=trials, effect=EFFECT | {"C": 0}, slopes=SLOPES | {"C": [0, 0]})
    results = run(rows=rows)
    assert answered(pair(results)) == set(METHODS)
    assert not answered(pair(results, "A", "B"))
    remarks = results.tables["remarks"].groupby(["method", "target"]).remark.sum()
    assert "not compared" in remarks["bucher", ""]
    assert "anchored" in remarks["maic", "trial"]


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_single_arms_are_compared_in_the_comparators_population(outcome):
    rows = cohort(outcome, trials={"S1": ("A",), "S2": ("B",)})
    results = run(outcome, rows, anchored=False)
    found = pair(results, "A", "B").dropna(subset="estimate")
    # Only ML-NMR reaches a population other than the published trial's.
    assert found.note.str.contains("unanchored").all()
    assert {method for method, target, _ in found.index if target != "trial"} <= {"mlnmr"}
    found = found.xs(("trial", "marginal"), level=(1, 2))
    assert set(found.index) == {"maic", "stc", "mlnmr"}
    # With no anchor, the 0.2 by which the studies' baselines differ is taken for an effect.
    assert (abs(found.estimate - (EFFECT["A"] - EFFECT["B"] - 0.2)) < 3 * found.se).all()
    assert set(results.tables["tipping"].method) == {"maic", "stc", "mlnmr"}


@pytest.mark.parametrize("allow", [False, True])
def test_components_join_pieces_but_mix_edges_only_if_allowed(allow):
    rows = cohort("binary", trials=STAR | {"S3": ("PBO", "A")})
    third = rows.study == "S3"
    rows.loc[third, "treatment"] = rows.treatment.map({"PBO": "B+C", "A": "A+B+C"})
    results = run(
        rows=rows,
        components={"inactive": "PBO"},
        allow_unadjusted_edges=allow,
        interactions="independent",
        methods=["bridge", "maic", "stc", "nma"],
    )
    adjusted = pair(results, "A", "B").loc[["maic", "stc"]]
    assert (adjusted.estimate.notna() == allow).all()
    assert adjusted.note.str.contains("unadjusted").all()
    assert answered(pair(results, "A", "B")) >= {"bridge", "nma"}
    assert not answered(pair(results, "B+C", "PBO"))


@pytest.mark.parametrize("study", STAR)
@pytest.mark.parametrize("outcome", ["binary", "count"])
def test_an_arm_without_events_is_used_or_explained(outcome, study):
    rows = cohort(outcome, trials=STAR)
    rows.loc[(rows.study == study) & (rows.treatment == "PBO"), "outcome"] = 0
    results = run(outcome, rows, targets={"trial": {"study": "S2"}})
    found = pair(results, "A", "B")
    assert answered(found) >= {"bucher", "bridge", "nma", "mlnmr"}
    assert found.loc["bucher"].note.str.contains("half").all()
    assert results.tables["remarks"].query("method == 'bridge'").remark.str.contains("half").any()
    assert set(results.tables["sampler"].status) == {"passed"}


def test_crossing_hazards_bring_a_baseline_for_each_arm():
    assert "mlnmr_by_arm" not in usual("survival").fits
    rows = cohort("survival", trials=STAR)
    steep = cohort("survival", trials=STAR, shape=3.0)
    rows.loc[rows.treatment == "A"] = steep
    results = run("survival", rows, methods=["mlnmr"], targets={"own": {"study": "S1"}}, times=[1])
    assert results.tables["proportional_hazards"].query("fails").study.tolist() == ["S1"]
    by_arm = results.tables["by_arm_effects"].set_index(["measure", "treatment", "comparator"])
    found = by_arm.sort_index().loc["rmst_difference", "A", "PBO"]
    # Nobody is censored before time 1, so the restricted means up to it are plain means.
    means = rows.query("study == 'S1'").time.clip(upper=1).groupby(rows.treatment).mean()
    assert found.estimate.item() == pytest.approx(means["A"] - means["PBO"], abs=found.se.item())


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_row_order_and_the_reference_change_nothing(outcome):
    tables = split(outcome, cohort(outcome, trials=STAR), ("S1",))
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in tables.items()}
    first, second = usual(outcome), run(outcome, shuffled, reference="B")
    pd.testing.assert_frame_equal(first.effects, second.effects, check_exact=True)
    for method in ("nma", "mlnmr"):
        assert first.fits[method].draws.equals(second.fits[method].draws)
