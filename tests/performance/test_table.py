import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from itclab.errors import InputError
from itclab.performance.table import performance_table


def measures(rows, by=("method",), truth=0):
    table = performance_table(pd.DataFrame(rows), by, truth)
    return table.set_index([*by, "measure"]).sort_index()


def test_measures_match_hand_calculations():
    rows = {"method": "a", "estimate": [1, 2, 6, np.nan], "se": [1, 1, 2, 1], "true": 1}
    table = measures(rows, truth="true").loc["a"]
    expected = {
        "bias": 2,
        "empirical_se": 7**0.5,
        "model_se": 2**0.5,
        "rmse": (26 / 3) ** 0.5,
        "coverage": 2 / 3,
        "width": 2 * 1.959964 * 4 / 3,
        "bias_eliminated_coverage": 2 / 3,
        "relative_error": 100 * ((2 / 7) ** 0.5 - 1),
        "relative_precision": np.nan,
        "power": 2 / 3,
        "replicates": 4,
        "failures": 1,
    }
    assert table.value.to_dict() == pytest.approx(expected, nan_ok=True)
    assert table.se["bias"] == pytest.approx((7 / 3) ** 0.5)
    assert table.se["coverage"] == pytest.approx((2 / 27) ** 0.5)


def test_a_posterior_interval_is_used_where_a_row_has_one():
    rows = [
        {"method": "bayes", "estimate": 1, "se": 5, "lower": 0.5, "upper": 4},
        {"method": "wald", "estimate": 1, "se": 5},
    ]
    value = measures(rows).value
    assert (value["bayes", "coverage"], value["wald", "coverage"]) == (0, 1)
    assert value["bayes", "width"] == 3.5


def test_a_failure_of_a_whole_replicate_counts_against_every_method():
    rows = [{"drift": 0, "method": name, "estimate": 1, "se": 1} for name in "ab"]
    rows += [{"drift": drift, "failure": "no mode"} for drift in (0, 1, 1)]
    failures = measures(rows, ["drift", "method"]).value.xs("failures", level="measure")
    assert failures.to_dict() == {(0, "a"): 1, (0, "b"): 1, (1, "a"): 2, (1, "b"): 2}


def test_a_run_in_which_everything_failed_is_still_counted():
    rows = pd.DataFrame({"drift": [0, 0], "failure": "no mode"})
    value = performance_table(rows, ["drift", "method"]).set_index("measure").value
    assert value["failures"] == 2
    assert np.isnan(value["bias"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"truth": 0}, "no column se"),
        ({"se": 1, "truth": np.nan}, "finite true value"),
        ({"lower": 2, "upper": 1, "truth": 0}, "lower limit"),
    ],
)
def test_bad_rows_are_refused(row, message):
    with pytest.raises(InputError, match=message):
        measures([{"method": "a", "estimate": 1, **row}], truth="truth")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.floats(-9, 9), min_size=2, max_size=20), st.floats(-9, 9))
def test_squared_error_is_squared_bias_plus_variance(estimates, truth):
    value = measures({"method": "a", "estimate": estimates, "se": 1}, truth=truth).value["a"]
    variance = value["empirical_se"] ** 2 * (1 - 1 / len(estimates))
    assert value["rmse"] ** 2 == pytest.approx(value["bias"] ** 2 + variance, abs=1e-9)


def paired_rows(rng, replicates, studies=1, draw="standard_normal"):
    shared, own = getattr(rng, draw)((2, studies * replicates))
    index = {
        "study": np.arange(studies).repeat(replicates),
        "replicate": np.tile(np.arange(replicates), studies),
    }
    first = pd.DataFrame({**index, "method": "z", "estimate": shared, "se": 1.0})
    second = first.assign(method="a", estimate=0.5 * shared + 0.5 * own + 0.3)
    return pd.concat([first, second.assign(se=rng.uniform(0.6, 1, len(own)))], ignore_index=True)


def test_normal_estimates_give_the_formulas_of_morris_and_others():
    rows = paired_rows(np.random.default_rng(1), n := 20_000)
    table = performance_table(rows, ["method"], 0.1).set_index(["method", "measure"])
    assert list(table.index.unique("method")) == ["z", "a"]
    first, own = (rows[rows.method == name].set_index("replicate") for name in "za")
    model, empirical = np.sqrt((own.se**2).mean()), own.estimate.std()
    gain, rho = first.estimate.var() / empirical**2, first.estimate.corr(own.estimate)
    centred = ((own.estimate - own.estimate.mean()).abs() <= 1.959964 * own.se).mean()
    power = (own.estimate.abs() > 1.959964 * own.se).mean()
    error_variance = (own.se**2).var() / (4 * n * model**4) + 1 / (2 * (n - 1))
    expected = {
        "relative_error": (model / empirical - 1, model / empirical * np.sqrt(error_variance)),
        "relative_precision": (gain - 1, 2 * gain * np.sqrt((1 - rho**2) / (n - 1))),
    }
    expected = {name: 100 * np.array(pair) for name, pair in expected.items()}
    for name, p in {"bias_eliminated_coverage": centred, "power": power}.items():
        expected[name] = p, np.sqrt(p * (1 - p) / n)
    for name, (value, se) in expected.items():
        assert table.value["a", name] == pytest.approx(value)
        assert table.se["a", name] == pytest.approx(se, rel=0.04)


def test_monte_carlo_errors_hold_for_skewed_estimates():
    rows = paired_rows(np.random.default_rng(2), 1000, 200, "standard_exponential")
    table = performance_table(rows, ["study", "method"], 0.0)
    for name in ("relative_error", "relative_precision"):
        own = table[(table.method == "a") & (table.measure == name)]
        # An SD of 200 values is itself known to 5%.
        assert own.se.mean() == pytest.approx(own.value.std(), rel=0.15)


def test_precision_pairs_by_replicate_where_both_methods_answered():
    rows = {
        "method": list("zzzzaaaa"),
        "replicate": [1, 2, 3, 4, 4, 3, 2, 1],
        "estimate": [0, 2, 4, 99, np.nan, 2, 1, 0],
        "se": 1,
    }
    assert measures(rows).value["a", "relative_precision"] == pytest.approx(300)
    assert np.isnan(measures(rows | {"replicate": 1}).value["a", "relative_precision"])
