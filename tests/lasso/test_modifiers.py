from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from statsmodels.formula.api import ols

from itclab.errors import InputError
from itclab.lasso.modifiers import find_modifiers

REFERENCE = Path(__file__).parents[1] / "reference" / "lasso"
NAMES = [f"x{j}" for j in range(1, 11)]


@pytest.fixture
def ipd():
    data = pd.read_csv(REFERENCE / "data.csv").rename(columns={"trial": "study", "y": "outcome"})
    return data.assign(treatment=np.where(data.treated, "drug", "placebo"))


def find(ipd, covariates=NAMES, **options):
    return find_modifiers(ipd, covariates, **{"control": "placebo", "seed": 1} | options)


def test_refit_is_least_squares_on_the_selected_products(ipd):
    found = find(ipd)
    chosen = found.selection.query("penalty == 'min_cv' and selected")
    assert {"x1", "x3"} <= set(chosen.covariate)
    products = [f"treated:{name}" for name in chosen.covariate]
    fit = ols("outcome ~ C(study) * treated + " + " + ".join(NAMES + products), ipd).fit()
    assert_allclose(chosen.refit, fit.params[products])
    assert found.curve.query("min_cv").n_selected.item() == len(chosen)


def test_uncentred_covariates_give_glmnets_path(ipd):
    theirs = pd.read_csv(REFERENCE / "cv_curve.csv").query("model == 'pooled'")
    ours = find(ipd, model="pooled", centre=False).curve
    assert_allclose(ours[["lambda", "n_selected"]], theirs[["lambda", "n_selected"]], rtol=1e-7)


def test_the_seed_matters_and_order_does_not(ipd):
    found, shuffled = find(ipd), ipd.sample(frac=1, random_state=1)
    assert_frame_equal(find(shuffled).selection, found.selection, check_exact=True)
    assert_frame_equal(find(shuffled, NAMES[::-1]).curve, found.curve, check_exact=True)
    assert not np.allclose(find(ipd, seed=2).curve.cvm, found.curve.cvm)


def test_a_covariates_units_and_origin_do_not_matter(ipd):
    assert_frame_equal(find(ipd.assign(x1=2000 + 8 * ipd.x1)).curve, find(ipd).curve)


def test_one_trial_and_one_covariate_with_numbers_as_labels(ipd):
    found = find(ipd.assign(study=1, treatment=ipd.treated), ["x1"], control=0)
    assert found.selection.set_index("penalty").lasso["min_cv"] > 0


def test_the_index_and_the_type_of_the_labels_do_not_matter(ipd):
    recoded = ipd.assign(treatment=ipd.treated.astype(float)).set_index("study", drop=False)
    as_text = ipd.assign(treatment=ipd.treated.astype(str))
    assert_frame_equal(find(recoded, control=0.0).selection, find(as_text, control="0").selection)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda d: d.assign(x2=d.x2.mask(d.index == 7)), {}, "row 7.*x2.*missing"),
        (lambda d: d.assign(study=d.study.mask(d.index == 7)), {}, "study must not be empty"),
        (lambda d: d.drop(columns="outcome"), {}, "no column outcome"),
        (lambda d: d.assign(treatment=d.treatment.mask(d.index < 9, "new")), {}, "exactly two"),
        (lambda d: d.iloc[:0], {}, "ipd has none"),
        (lambda d: d, {"control": None}, "drug, placebo.*none was named"),
        (lambda d: d, {"control": "sham"}, "but is sham"),
        (lambda d: d.assign(x4=3.1), {}, "x4 is constant"),
        (lambda d: d.assign(x4=d.x1 - 2 * d.x2), {}, "^x4 is aliased"),
        (lambda d: d.assign(x4=d.study / 3), {}, "^x4 is aliased"),
        (lambda d: d.assign(x4=d.x4 * d.treated), {}, "^treated:x4 is aliased"),
        (lambda d: d.query("study != 2 or treated == 1"), {}, "study 2 has only one arm"),
        (lambda d: d.groupby(["study", "treated"]).head(3), {}, "training set of 19 rows"),
        (lambda d: d, {"covariates": ["x1", "x1", "outcome"]}, "(?s)outcome cannot.*twice"),
        (lambda d: d, {"covariates": "x1"}, "must be a list"),
        (lambda d: d.rename(columns={"x2": 2}), {"covariates": ["x1", 2]}, "must be text"),
        (lambda d: d, {"n_folds": 1}, "number of folds"),
    ],
)
def test_bad_input_is_refused_with_its_cause(ipd, spoil, options, message):
    with pytest.raises(InputError, match=message):
        find(spoil(ipd), **options)
