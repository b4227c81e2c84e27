"""Unanchored ML-NMR."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from itclab.analysis.load import prepare
from itclab.analysis.run import analyse
from itclab.data.kaplan_meier import kaplan_meier
from itclab.data.linking import linked_studies
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjustment.adjusted_arms import ASSUMPTION
from itclab.methods.unanchored import unanchored_stc
from itclab.mlnmr.effects import conditional_effects, marginal_effects
from itclab.mlnmr.estimability import OWN_HAZARDS, OWN_SLOPES, Estimability
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.settings import Hazard, Model, Sampler
from tests.simulate import MARGINS, OUTCOMES, cohort, split

TWO = {"S1": ("A",), "S3": ("B",)}
ELSEWHERE = Population({"age_mean": 50, "age_sd": 6, "male_mean": 0.6})
FEW = Sampler(draws=2000)


def network(outcome, trials=TWO, rows=None, individual=("S1", "S2")):
    rows = cohort(outcome, n=250, trials=trials) if rows is None else rows
    return Network(outcome, covariates=MARGINS, anchored=False, **split(outcome, rows, individual))


def pair(table, treatment="A", comparator="B"):
    return table.set_index(["treatment", "comparator"]).loc[treatment, comparator]


@pytest.mark.parametrize("slopes", ["shared", "separate"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_published_population_has_the_effect_that_g_computation_gives(outcome, slopes):
    trials = network(outcome)
    fit = fit_mlnmr(trials, Model(prognostic_effects=slopes), FEW, seed=1)
    found = pair(marginal_effects(fit, trials.population("S3"), "S3", "link"))
    expected = pair(unanchored_stc(trials, "S3"))
    assert found.estimate == pytest.approx(expected.estimate, abs=expected.se / 3)
    assert found.se == pytest.approx(expected.se, rel=0.15)
    assert ASSUMPTION in found.note
    elsewhere = pair(marginal_effects(fit, ELSEWHERE, "S3", "link"))
    assert elsewhere.estimable == (slopes == "shared")
    assert (elsewhere.note == OWN_SLOPES) == (slopes == "separate")


def test_two_arms_of_patients_give_the_regression_coefficient():
    rows = cohort("binary", n=250, trials=TWO)
    fit = fit_mlnmr(network("binary", rows=rows, individual=TWO), None, FEW, seed=1)
    expected = smf.logit("outcome ~ treatment + age + male", rows).fit(disp=0)
    found = pair(conditional_effects(fit, ELSEWHERE), "B", "A")
    assert found.estimate == pytest.approx(expected.params["treatment[T.B]"], abs=0.04)
    assert found.se == pytest.approx(expected.bse["treatment[T.B]"], rel=0.1)


def test_crossing_hazards_keep_their_own_curves():
    arms = [
        cohort("survival", n=400, trials={s: t}, shape=k)
        for (s, t), k in zip(TWO.items(), (0.6, 2.5), strict=True)
    ]
    trials = network("survival", rows=pd.concat(arms))
    fit, target = fit_mlnmr(trials, None, Sampler(draws=1000), seed=1), trials.population("S3")
    curves = [kaplan_meier(arm.follow_up) for arm in trials.arms]
    times = [0.3, 1.5]
    expected = np.subtract(*(np.interp(times, c.time, c.survival) for c in curves))
    found = marginal_effects(fit, target, "S3", "survival_difference", "B", times=times)
    np.testing.assert_allclose(found.estimate, expected, atol=0.04)
    assert pair(conditional_effects(fit, target)).note == OWN_HAZARDS
    one_shape = Estimability(trials, Model(baseline=Hazard(per="linked")))
    assert one_shape.treatments(ELSEWHERE).estimable.all()


@pytest.mark.parametrize(
    ("trials", "linked"),
    [
        ({"S1": ("PBO", "A"), "S3": ("B",)}, ["S1", "S3"]),
        ({"S1": ("A",), "S3": ("PBO", "B")}, ["S1", "S3"]),
        ({"S1": ("PBO", "A"), "S2": ("A",), "S3": ("B",), "S4": ("B",)}, ["S2", "S3", "S4"]),
    ],
)
def test_single_arms_leave_randomised_comparisons_alone(trials, linked):
    rows, effects = cohort("continuous", n=250, trials=trials), []
    (randomised,) = [study for study, arms in trials.items() if len(arms) == 2]
    for bias in 0, 3:
        shifted = rows.assign(outcome=rows.outcome + bias * (rows.study != randomised))
        both = network("continuous", rows=shifted)
        effects.append(conditional_effects(fit_mlnmr(both, None, FEW, seed=1), ELSEWHERE))
    assert linked_studies(both) == linked
    before, after = (pair(table, *trials[randomised]) for table in effects)
    assert after.estimate == pytest.approx(before.estimate, abs=before.se / 5)
    assert ASSUMPTION not in after.note
    assert ASSUMPTION in pair(effects[0]).note and pair(effects[0]).estimable


def test_single_arms_of_treatments_that_trials_compare_are_refused():
    trials = network("binary", {"S1": ("A", "B"), "S3": ("A",), "S4": ("B",)})
    with pytest.raises(InputError, match=r"S3 \(A\), S4 \(B\) are of treatments that randomised"):
        Design(trials, Model())


def test_a_single_arm_cannot_be_compared_with_a_contrast():
    paper = {"study": ["P"], "treatment": "B", "comparator": "PBO", "estimate": 0.5, "se": 0.2}
    table = pd.DataFrame({"study": ["P"], "male_mean": 0.5})
    tables = {"contrasts": pd.DataFrame(paper), "agd_covariates": table}
    ours, covariates = cohort("binary", trials={"S1": ("A",)}), {"male": "bernoulli"}
    with pytest.raises(InputError, match="B, PBO give only contrasts"):
        Design(
            Network("binary", ipd=ours, **tables, covariates=covariates, anchored=False), Model()
        )


def test_published_arms_alone_do_not_show_the_slopes():
    screen = Estimability(network("binary", individual=()))
    assert not screen.treatments(ELSEWHERE).estimable["A", "B"]


def test_an_analysis_gives_tipping_points_and_nma_says_why_it_cannot():
    settings = {"outcome": "binary", "covariates": MARGINS, "methods": ["mlnmr", "nma"]}
    settings |= {
        "anchored": False,
        "targets": {"theirs": {"study": "S3"}},
        "sampler": {"draws": 500},
    }
    results = analyse(prepare(settings, **split("binary", cohort("binary", trials=TWO))))
    own, nma = (results.effects.query(f"method == '{name}'") for name in ("mlnmr", "nma"))
    assert own.estimate.notna().all() and own.note.str.contains(ASSUMPTION).all()
    assert nma.estimate.isna().all() and nma.note.str.contains("only one arm").all()
    tipping = results.tables["tipping"].query("treatment == 'A'")
    assert tipping.estimand.tolist() == ["conditional", "marginal"]
    ratio = np.exp(tipping.estimate / 2)
    np.testing.assert_allclose(tipping.e_value, ratio + np.sqrt(ratio * (ratio - 1)))
