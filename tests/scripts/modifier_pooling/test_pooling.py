from itertools import product

import numpy as np
import pandas as pd
import pytest
import yaml

from itclab.resources import REPOSITORY
from itclab.study.replicate import Replicate
from scripts.modifier_pooling.replicate import analyse, checked, generate, models
from scripts.modifier_pooling.settings import AnalysisFactors, DataFactors, Design, Summary
from scripts.modifier_pooling.summarise import summarise

STUDY = yaml.safe_load((REPOSITORY / "config/modifier_pooling.yaml").read_text())
DESIGN, SUMMARY = Design(**STUDY["design"]), Summary(**STUDY["summary"])


@pytest.mark.parametrize(
    ("x1", "x2", "chosen"),
    [(96, 95, "common"), (94, 99, "split_x1"), (101, 90, "split_x2"), (90, 90, "split_all")],
)
def test_the_check_frees_what_lowers_dic_by_more_than_the_cut(x1, x2, chosen):
    dics = {"common": 100, "split_x1": x1, "split_x2": x2, "split_all": 0}
    fits = {name: {"failure": None, "dic": dic, "name": name} for name, dic in dics.items()}
    assert checked(fits, 5)["name"] == chosen
    assert checked(fits | {"split_x2": {"failure": "no mode"}}, 5) == {"failure": "no mode"}


def test_each_model_has_its_prior_scale_and_treatment_effects():
    built = models(DESIGN, "random")
    assert {name: built[name].priors.exchange for name in DESIGN.pooling} == DESIGN.pooling
    assert {model.treatment_effects for model in built.values()} == {"random"}
    assert built["split_x1"].free == ("x1",)


def test_with_large_trials_only_sharing_misses_the_truth():
    design = DESIGN.model_copy(update={"individual_arm_size": 2500, "draws": 500})
    factors = DataFactors(drift=1.2, studies=4, spread=0.25, heterogeneity=0, individual_studies=2)
    data = generate(design, factors, np.random.default_rng(3))
    replicate = Replicate(data, design, factors, AnalysisFactors(treatment_effects="fixed"), 1)
    rows = pd.DataFrame(analyse(replicate)).set_index("strategy")
    z = ((rows.estimate - rows.truth) / rows.se).abs()
    assert z["common"] > 5
    assert (z.drop("common") < 3.5).all()
    assert rows.alarm["check"]


def made_up(**spreads):
    """Rows whose errors have a known SD, with intervals of width 3.92 times another."""
    rng, tables = np.random.default_rng(0), []
    for (strategy, (sd, se)), drift in product(spreads.items(), SUMMARY.drift_weights):
        estimate = rng.normal(0, sd, 400)
        rows = {"estimate": estimate, "se": se, "lower": estimate - 1.96 * se}
        rows |= {"upper": estimate + 1.96 * se, "replicate": np.arange(400), "drift": drift}
        tables.append(pd.DataFrame(rows).assign(strategy=strategy))
    fixed = {"treatment_effects": "fixed", "studies": 6, "spread": 0.6, "heterogeneity": 0}
    return pd.concat(tables).assign(**fixed, individual_studies=1, truth=0.0, failure=None)


@pytest.mark.parametrize(
    ("pooled", "verdicts"),
    [
        ((1, 1), ["met", "met", "met"]),
        ((1, 0.5), ["not met", "met", "met"]),
        ((3, 3), ["met", "not met", "not met"]),
    ],
)
def test_the_verdicts_follow_the_rows(pooled, verdicts):
    rows = made_up(common=(1, 1), check=(2, 2), relaxed=(2, 2), exchangeable=pooled)
    found = summarise(rows, DESIGN, SUMMARY).quantities
    criteria = ("covers", "accurate", "narrow")
    assert [found[f"verdict[criterion={name}]"].value for name in criteria] == verdicts
    assert found["rmse[strategy=exchangeable;drift=0.6]"].value == pytest.approx(pooled[0], rel=0.1)
