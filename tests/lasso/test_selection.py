from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.baselines.lasso import plain_selection
from itclab.errors import InputError
from itclab.lasso.design import MODELS
from itclab.lasso.selection import PENALTIES, random_folds, select_modifiers

REFERENCE = Path(__file__).parents[1] / "reference" / "lasso"
NAMES = [f"x{j}" for j in range(1, 11)]


def reference(name, model):
    return pd.read_csv(REFERENCE / f"{name}.csv").query("model == @model")


def simulated(batch, rows=240, covariates=4):
    rng = np.random.default_rng(1)
    treated, trial = np.arange(rows) % 2, np.arange(rows) * 3 // rows
    x = rng.normal(size=(batch, rows, covariates))
    y = 0.5 * treated * x[..., 0] + rng.normal(size=(batch, rows))
    folds = np.stack([random_folds(rows, 5, rng) for _ in x])
    return {"x": x, "y": y, "treated": treated, "trial": trial, "folds": folds}


@pytest.mark.parametrize("model", MODELS)
def test_matches_glmnet(model):
    data = pd.read_csv(REFERENCE / "data.csv")
    x, y, folds = (data[columns].to_numpy()[None] for columns in (NAMES, "y", "fold"))
    fit = select_modifiers(x, y, data.treated.to_numpy(), data.trial.to_numpy(), folds - 1, model)
    curve, on_path = reference("cv_curve", model), np.isfinite(fit.lambdas)
    for ours, column in [(fit.lambdas, "lambda"), (fit.cvm, "cvm"), (fit.cvsd, "cvsd")]:
        assert_allclose(ours[on_path], curve[column], rtol=1e-7)
    assert_array_equal(np.count_nonzero(fit.path[on_path], axis=1), curve.n_selected)
    terms = fit.design.terms([f"trial{k}" for k in range(1, 5)], NAMES)
    for penalty in PENALTIES:
        row = reference("selection", model).set_index("penalty").loc[penalty]
        assert fit.index[penalty][0] + 1 == row["index"]
        assert list(np.compress(fit.selected[penalty][0], NAMES)) == row.selected.split()
        assert_allclose(fit.target_effect(penalty, 0.5), row.target_effect, rtol=0, atol=1e-7)
        theirs = reference("coefficients", model).query("penalty == @penalty")
        assert terms == list(theirs.term)
        assert_allclose(fit.coefficients[penalty][0], theirs.coefficient, rtol=0, atol=1e-7)


@pytest.mark.parametrize("model", MODELS)
def test_a_member_does_not_depend_on_its_batch(model):
    data = simulated(40)
    data["x"][3, :, 1] = 2
    together = select_modifiers(**data, model=model)
    assert_array_equal(np.flatnonzero(np.isnan(together.target_effect("min_cv", 0))), [3])
    for i in (0, 3, 4, 39):
        own = {name: data[name][[i]] for name in ("x", "y", "folds")}
        alone = select_modifiers(**data | own, model=model)
        assert_array_equal(alone.cvm[0], together.cvm[i])
        assert_array_equal(alone.refit["min_cv"][0], together.refit["min_cv"][i])


def test_a_covariate_may_be_constant_in_a_training_set():
    data = simulated(1)
    data["x"][..., 3] = (data["folds"] == 0) & (np.arange(240) < 100)
    fit = select_modifiers(**data, model="within")
    assert fit.selected["min_cv"][0, 0]
    assert_array_equal(np.isfinite(fit.cvm), np.isfinite(fit.lambdas))


def test_a_constant_outcome_selects_nothing():
    fit = select_modifiers(**simulated(1) | {"y": np.ones((1, 240))}, model="pooled")
    assert not fit.selected["min_cv"].any()


def test_the_outcomes_origin_does_not_matter():
    data = simulated(2)
    moved = select_modifiers(**data | {"y": data["y"] + 1e7}, model="pooled")
    assert_allclose(moved.cvm, select_modifiers(**data, model="pooled").cvm, rtol=1e-7)


def test_folds_are_as_equal_as_possible_and_random():
    rng = np.random.default_rng(1)
    first, second = random_folds(23, 5, rng), random_folds(23, 5, rng)
    assert sorted(np.bincount(first)) == [4, 4, 5, 5, 5]
    assert (first != second).any()


def test_bad_arrays_are_refused_together():
    data = simulated(1)
    data["x"][0, 0, 0] = np.nan
    data["folds"] += 1
    data["treated"] += 1
    with pytest.raises(InputError, match=r"(?s)pooled or within.*finite.*0 and 1.*from 0"):
        select_modifiers(**data, model="across")


@pytest.mark.parametrize("covariates", [1, 4, 15])
@pytest.mark.parametrize("model", MODELS)
def test_selects_what_scikit_learn_does_from_the_rows(model, covariates):
    data = simulated(8, rows=243, covariates=covariates)
    fit = select_modifiers(**data, model=model)
    ours = np.stack([fit.selected[penalty] for penalty in PENALTIES], axis=1)
    assert ours.any()
    assert_array_equal(ours, plain_selection(data, model))
