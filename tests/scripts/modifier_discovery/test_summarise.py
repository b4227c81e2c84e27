"""The summaries, against the definitions worked directly on made-up rows."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from itclab.lasso.design import MODELS
from itclab.lasso.selection import PENALTIES
from itclab.study.published import read_published
from scripts.modifier_discovery.summarise import ANALYSIS, CELL, SCORES, summarise

PUBLISHED = Path(__file__).parents[3] / "config/published/modifier_discovery.csv"


@pytest.fixture
def rows():
    levels = product(MODELS, PENALTIES, [0, 0.3], [1, 3], [3, 6, 12], range(1, 6))
    frame = pd.DataFrame(levels, columns=[*ANALYSIS, *CELL, "replicate"])
    frame = frame.assign(failure=None, selector="cross_validation")
    frame[SCORES] = np.random.default_rng(0).random((len(frame), len(SCORES)))
    return frame.round({"x10_selected": 0, "both_empty": 0})


def test_every_published_key_is_reproduced(rows, design, summary):
    keys = {row.key for row in read_published(PUBLISHED)}
    assert keys <= set(summarise(rows, design, summary).quantities)


def test_a_range_ends_at_the_extreme_cell(rows, design, summary):
    quantities = summarise(rows, design, summary).quantities
    chosen = rows.query("penalty == 'one_se' and confounding == 0")
    cells = chosen.groupby(["model", "modifiers", "trials"]).power.agg(["mean", "sem"])
    cells = cells.sort_values("mean")
    key = "power_{}[model={};penalty=one_se;confounding=0;modifiers={}]".format
    assert quantities[key("max", "both", "all")] == pytest.approx(tuple(cells.iloc[-1]))
    narrow = cells.query("model == 'within' and modifiers == 3")
    assert quantities[key("min", "within", 3)] == pytest.approx(tuple(narrow.iloc[0]))


@pytest.mark.parametrize(("score", "spoilt"), [("stability", 0.79), ("false_modifiers", 0.51)])
def test_one_bad_cell_makes_an_analysis_unusable(rows, design, summary, score, spoilt):
    rows = rows.assign(stability=0.875, false_modifiers=0.5)
    cell = "model == 'within' and penalty == 'one_se' and trials == 6 and modifiers == 1"
    rows.loc[rows.eval(f"{cell} and confounding == 0"), score] = spoilt
    quantities = summarise(rows, design, summary).quantities
    assert quantities["usable_analyses"].value == 3
    assert quantities["usable[model=within;penalty=one_se]"].value == 0


def test_failed_replicates_are_counted_and_left_out(rows, design, summary):
    failed = rows[[*CELL, "replicate", "selector"]].drop_duplicates().assign(failure="singular")
    kept = rows[rows.replicate > 1]
    some = summarise(pd.concat([kept, failed[failed.replicate == 1]]), design, summary).quantities
    key = "power[model=pooled;penalty=min_cv;confounding=0;modifiers=1;trials=3]"
    assert some["failed_replicates"].value == 12
    assert some[key].value == pytest.approx(kept.power[:4].mean())

    none = summarise(failed, design, summary).quantities
    assert none.keys() == some.keys()
    assert math.isnan(none["usable_analyses"].value)


@pytest.fixture
def subsampled(design):
    rules = design.subsampling
    levels = product(rules.sizes, rules.thresholds, [0, 0.3], [1, 3], [3, 6, 12], range(1, 4))
    frame = pd.DataFrame(levels, columns=["size", "threshold", *CELL, "replicate"])
    frame[SCORES[:6]] = 0.0
    return frame.assign(failure=None, selector="subsampling", stability=1.0, power=1.0)


def test_the_extension_changes_no_other_key(rows, subsampled, design, summary):
    alone = summarise(rows, design, summary).quantities
    both = summarise(pd.concat([rows, subsampled]), design, summary).quantities
    assert all(key.startswith("stable_") for key in both.keys() - alone.keys())
    np.testing.assert_equal({key: both[key] for key in alone}, alone)
    lasso = rows.query("model == 'within' and penalty == 'min_cv' and modifiers == 3")
    gain = both["stable_power_gain[size=3;threshold=0.9;modifiers=3]"].value
    assert gain == pytest.approx(1 - lasso.query("replicate <= 3").power.mean())


@pytest.mark.parametrize(
    ("score", "values", "expected"),
    [
        ("power", [1, 1, 1], (1, 1, 1)),
        ("power", [0, 0, 0], (1, 1, 0)),
        ("stability", [1, 1, 0.5], (1, 0, 1)),
        ("stability", [0.5, 0.5, 0.5], (0, 1, 0)),
        ("false_modifiers", [0, 1, 1], (0, 0, 0)),
    ],
)
def test_one_cell_decides_a_rules_verdict(
    rows, subsampled, design, summary, score, values, expected
):
    subsampled.loc[:2, score] = values
    quantities = summarise(pd.concat([rows, subsampled]), design, summary).quantities
    names = "usable", "verdict_clear", "success"
    assert tuple(quantities[f"stable_{n}[size=2;threshold=0.6]"].value for n in names) == expected


def test_an_extension_that_always_fails_has_no_verdict(rows, subsampled, design, summary):
    failed = subsampled[[*CELL, "replicate", "selector"]].drop_duplicates().assign(failure="cycle")
    quantities = summarise(pd.concat([rows, failed]), design, summary).quantities
    assert quantities["stable_failed_replicates"].value == 36
    assert math.isnan(quantities["stable_success[size=3;threshold=0.9]"].value)
