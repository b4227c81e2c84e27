"""Imputation keeps what an analysis needs, and Rubin's rules match their formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from itclab.errors import InputError
from itclab.methods.imputation.patients import gap_counts, impute
from itclab.methods.imputation.rubin import rubin

KINDS = {"age": "gamma", "male": "bernoulli", "site": "categorical"}


def patients(n=200, outcome="binary", seed=0, share=0.1):
    """Age raises the outcome on A and lowers it on C."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"study": "S", "treatment": np.resize(["A", "C"], n)})
    rows = rows.assign(age=rng.gamma(36, 1.5, n), male=rng.choice(["Yes", "No"], n))
    rows["site"] = rng.choice(["lung", "liver", "bone"], n, p=[0.5, 0.3, 0.2])
    eta = (rows.age - 54) / 9 * np.where(rows.treatment == "A", 0.7, -0.7)
    time, exposure = rng.exponential(np.exp(-eta)), rng.uniform(0.2, 4, n)
    columns = {
        "binary": {"outcome": 1 * (rng.logistic(size=n) < eta)},
        "continuous": {"outcome": rng.normal(eta)},
        "count": {"outcome": rng.poisson(exposure * np.exp(eta)), "exposure": exposure},
        "survival": {"time": np.minimum(time, exposure), "status": 1 * (time < exposure)},
    }
    holed = {name: rows[name].mask(rng.random(n) < share) for name in KINDS}
    return rows.assign(**columns[outcome]), rows.assign(**columns[outcome], **holed)


@pytest.mark.parametrize("outcome", ["binary", "continuous", "count", "survival"])
def test_imputed_values_keep_each_arms_own_relation_to_the_outcome(outcome):
    whole, holed = patients(8000, outcome, share=0.3)
    filled = impute(holed, outcome, KINDS, 2, seed=1)[0]
    y = whole.time if outcome == "survival" else whole.outcome / whole.get("exposure", 1)
    for arm in "AC":
        rows = holed.age.isna() & (holed.treatment == arm)
        true, found = (stats.spearmanr(t.age[rows], y[rows]).statistic for t in (whole, filled))
        # Each has an SE of about 0.03.
        assert abs(true) > 0.2
        assert found == pytest.approx(true, abs=0.12)


def test_only_gaps_change_and_they_take_values_from_their_own_trial():
    ours, other = patients()[1], patients(seed=1)[1].assign(study="T").eval("age = age + 100")
    holed = pd.concat([ours, other])
    for table in impute(holed, "binary", KINDS, 2, seed=1):
        assert table.notna().all(axis=None)
        assert ((table == holed) | holed.isna()).all(axis=None)
        assert set(table.age[:200]) <= set(ours.age)


def test_the_seed_decides_but_no_order_or_label_does():
    holed = patients()[1]
    shuffled = holed.sample(frac=1, random_state=1).replace(
        {"treatment": {"A": "Z"}, "site": {"bone": "z"}}
    )
    first, again = (impute(table, "binary", KINDS, 2, seed=3) for table in (holed, shuffled))
    assert sorted(first[1].age) == sorted(again[1].age)
    known = holed.age.notna()
    assert first[1].male[known].equals(again[1].male.sort_index()[known])
    assert not first[0].equals(first[1])
    assert not first[0].equals(impute(holed, "binary", KINDS, 2, seed=4)[0])


def test_imputations_vary_as_the_posterior_does_and_not_only_as_the_patients_do():
    """With nothing to predict from, the mean of k imputed values has variance s²(1/k + 1/n)."""
    age = np.r_[np.random.default_rng(0).normal(size=50), np.full(200, np.nan)]
    rows = pd.DataFrame({"study": "S", "treatment": "A", "outcome": 0, "age": age})
    means = [t.age[50:].mean() for t in impute(rows, "binary", {"age": "normal"}, 400, seed=1)]
    assert np.var(means) == pytest.approx(np.nanvar(age) * (1 / 200 + 1 / 50), rel=0.25)


def test_a_tiny_arm_and_a_separated_covariate_are_imputed():
    holed = patients(40)[1]
    holed["male"] = holed.outcome.mask(holed.male.isna())
    holed = pd.concat([holed, holed.head(1).assign(treatment="B", age=np.nan)])
    assert impute(holed, "binary", KINDS, 2, seed=1)[0].notna().all(axis=None)
    counts = gap_counts(holed, KINDS).set_index(["treatment", "covariate"])
    assert counts.loc["B", "age"].tolist() == ["S", 1, 1, "trial"]
    assert counts.within["A", "age"] == "arm"


@pytest.mark.parametrize(("gaps", "imputations"), [(2, 10), (46, 23), (120, 40)])
def test_there_are_as_many_imputations_as_per_cent_of_incomplete_patients(gaps, imputations):
    rows = patients()[0]
    rows["age"] = rows.age.mask(rows.index < gaps)
    assert len(impute(rows, "binary", KINDS, seed=1)) == imputations


@pytest.mark.parametrize(
    ("column", "rows", "value", "message"),
    [
        ("age", slice(100, None), np.nan, "no patient of study T has a value of age"),
        ("outcome", [3], np.nan, r"row 3 .*outcome must be 0 or 1, but is missing"),
        ("age", [5], "old", r"^ipd, row 5 .*age must be a number, but is old$"),
        ("male", [7], "perhaps", r"^ipd, row 7 .*male must be 0 or 1, but is perhaps$"),
    ],
)
def test_what_is_no_gap_within_a_trial_is_refused(column, rows, value, message):
    holed = patients()[1].assign(study=np.repeat(["S", "T"], 100)).astype({column: object})
    holed.loc[rows, column] = value
    with pytest.raises(InputError, match=message):
        impute(holed, "binary", KINDS, 2, seed=1)


def test_normal_intervals_pool_by_rubins_formulas():
    each, se = np.c_[[0.5, 0.9, 0.6, 1.2]], np.c_[[0.3, 0.25, 0.35, 0.3]]
    pooled = rubin(each, *stats.norm.interval(0.9, each, se), se, 0.9).iloc[0]
    r = 1.25 * each.var(ddof=1) / np.mean(se**2)
    df, total = 3 * (1 + 1 / r) ** 2, np.sqrt(np.mean(se**2) * (1 + r))
    assert [pooled.lower, pooled.upper] == pytest.approx(stats.t.interval(0.9, df, 0.8, total))
    assert pooled.se == pytest.approx(total)
    assert pooled.missing_information == pytest.approx((r + 2 / (df + 3)) / (r + 1))


def test_wide_and_skewed_intervals_stay_so():
    each, se = np.array([[1, 0.9], [1, 1.1]]), np.full((2, 2), 0.1)
    pooled = rubin(each, each - 1, each + 3, se)
    assert [pooled.lower[0], pooled.upper[0]] == pytest.approx([0, 4])
    assert pooled.lower[1] < 0 < 4 < pooled.upper[1]
