"""Stability selection, against scikit-learn's path on the rows of each half."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import lars_path

from itclab.errors import InputError
from itclab.lasso.modifiers import find_stable_modifiers
from itclab.lasso.path import entry_ranks
from itclab.lasso.stability import LEFT_OUT, random_halves, selection_frequencies

NAMES = [f"x{j}" for j in range(1, 11)]
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=40)


@pytest.fixture
def ipd():
    data = pd.read_csv(Path(__file__).parents[1] / "reference/lasso/data.csv")
    return data.rename(columns={"trial": "study", "treated": "treatment", "y": "outcome"})


def find(ipd, covariates=NAMES, **options):
    return find_stable_modifiers(ipd, covariates, **{"control": 0, "seed": 1} | options)


def lars_ranks(x, y):
    active = np.abs(lars_path(x, y, method="lasso")[2]) > 1e-12
    return active.argmax(axis=1).argsort().argsort() + 1


@SEEDED
@given(st.integers(0, 10_000), st.integers(1, 6))
def test_columns_enter_in_the_order_of_lars(seed, most):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, 6)) @ (np.eye(6) + rng.normal(0, 0.6, (6, 6)))
    y = x @ rng.normal(size=6) + rng.normal(size=30)
    expected = lars_ranks(x, y)
    found = entry_ranks((x.T @ x)[None], (y @ x)[None], most)[0]
    np.testing.assert_array_equal(found, np.where(expected <= most, expected, np.inf))


def test_nothing_enters_when_there_is_nothing_to_explain():
    assert np.isinf(entry_ranks(np.eye(3)[None], np.zeros((1, 3)), 2)).all()


@SEEDED
@given(st.lists(st.integers(0, 4), min_size=1, max_size=40).map(np.array))
def test_every_stratum_is_halved(strata):
    halves = random_halves(strata, 3, np.random.default_rng(0))
    for stratum, size in zip(*np.unique_counts(strata), strict=True):
        for label, count in [(0, size // 2), (1, size // 2), (LEFT_OUT, size % 2)]:
            assert ((halves[:, strata == stratum] == label).sum(axis=1) == count).all()


def test_frequencies_match_a_lasso_on_each_halfs_rows(ipd):
    x, y, treated = ipd[NAMES].to_numpy(), ipd.outcome.to_numpy(), ipd.treatment.to_numpy()
    trial = np.unique_inverse(ipd.study)[1]
    arm = 2 * trial + treated
    ranks = []
    for split in random_halves(arm, 8, np.random.default_rng(3)):
        for rows in (split == 0, split == 1):
            free = np.c_[arm[:, None] == np.unique(arm), x][rows]
            products = (treated[:, None] * x)[rows]
            columns = np.c_[products / products.std(axis=0), y[rows]]
            left = columns - free @ np.linalg.lstsq(free, columns)[0]
            ranks.append(lars_ranks(left[:, :-1], left[:, -1]))
    rngs = [np.random.default_rng(seed) for seed in (0, 3)]
    batch = np.stack([x[::-1], x]), np.stack([y, y])
    found = selection_frequencies(*batch, treated, trial, rngs, sizes=[2, 5], pairs=8)[1]
    np.testing.assert_array_equal(found, [(np.array(ranks) <= q).mean(axis=0) for q in (2, 5)])


def test_a_planted_modifier_is_selected(ipd):
    found = find(ipd.assign(outcome=ipd.outcome + 2 * ipd.treatment * ipd.x7)).set_index(
        "covariate"
    )
    assert list(found.index) == NAMES
    assert found.frequency["x7"] == 1
    assert found.frequency.sum() == pytest.approx(3)
    assert found.selected.equals(found.frequency >= 0.9)


def test_order_units_and_a_trials_own_effect_change_nothing(ipd):
    first = ipd.study == ipd.study[0]
    other = ipd.assign(x2=100 + 7 * ipd.x2, outcome=ipd.outcome + 5 * ipd.treatment * first)
    found = find(other.sample(frac=1, random_state=0), NAMES[::-1])
    pd.testing.assert_frame_equal(found[::-1].reset_index(drop=True), find(ipd))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"threshold": 0.5}, "threshold must be above 0.5"),
        (None, {"size": 10}, "below the number of covariates, 10"),
        (None, {"size": 2.5}, "size must be a whole number"),
        (None, {"pairs": 0}, "pairs must be"),
        (None, {"control": None}, "none was named"),
        (lambda d: d.assign(x2=2 * d.x1), {}, "x2 is aliased"),
        (lambda d: d.groupby(["study", "treatment"]).head(4), {}, "cannot be fitted to a half"),
        (lambda d: d.groupby(["study", "treatment"]).head(1), {}, "has an arm of one patient"),
    ],
)
def test_bad_input_is_refused(ipd, change, options, message):
    with pytest.raises(InputError, match=message):
        find(change(ipd) if change else ipd, **options)
