"""The contract of every kind of covariate."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from itclab.data.margins import MARGINS

GRID = (np.arange(20_000) + 0.5) / 20_000
REPORTED = {"mean": 0.4, "sd": 0.15, "low": 0.2, "high": 0.3}
SCIPY = {
    "normal": stats.norm(60, 9),
    "gamma": stats.gamma(2, scale=3),
    "lognormal": stats.lognorm(0.8, scale=20),
    "beta": stats.beta(1.5, 5),
}


@pytest.fixture(params=MARGINS)
def kind(request):
    return MARGINS[request.param].with_levels(["low", "middle", "high"], "middle")


def unknown(kind):
    return (np.full(len(kind.columns("x")), np.nan),) * 2


def test_its_quantiles_have_the_summaries_from_which_they_came(kind):
    reported = {key: value for key, value in REPORTED.items() if key in kind.summaries}
    assert not kind.lacking(reported) and not list(kind.problems("x", reported))
    mean, sd = kind.moments(reported, 100, unknown(kind))
    x = kind.quantiles(GRID, mean, sd)
    assert (np.diff(kind.score(x)) >= 0).all()
    assert kind.binary == np.isin(x, [0, 1]).all()
    np.testing.assert_allclose([x.mean(axis=0), x.std(axis=0)], [mean, sd], rtol=2e-3)
    for summary, value in reported.items():
        assert kind.observed(summary, x, np.full(len(x), 1 / len(x))) == pytest.approx(value, 2e-3)
    for summary in kind.matchable(reported):
        assert abs(kind.excess(summary, x, reported).mean()) < 1e-3


def test_with_nothing_reported_it_takes_what_is_lent(kind):
    lent = kind.moments(
        kind.given("x", {f"x_{k}": v for k, v in REPORTED.items()}), 9, unknown(kind)
    )
    assert kind.lacking({}) and not kind.matchable({})
    np.testing.assert_allclose(kind.moments({}, 100, lent), lent)


def test_a_negative_sd_is_impossible(kind):
    assert "x_sd is -1" in kind.impossibility("x", 0.4, -1)


@pytest.mark.parametrize("margin", SCIPY)
@pytest.mark.parametrize(
    "keys",
    ["q1 median q3", "q1 q3", "mean q1 q3", "median sd", "min median max", "min q1 median q3 max"],
)
def test_a_margin_is_recovered_from_its_quantiles(margin, keys):
    truth, n = SCIPY[margin], 400
    edge = (1 - 3 / 8) / (n + 1 / 4)
    known = dict(
        zip(
            ["min", "q1", "median", "q3", "max"],
            truth.ppf([edge, 0.25, 0.5, 0.75, 1 - edge]),
            strict=True,
        )
    )
    known |= {"mean": truth.mean(), "sd": truth.std()}
    kind = MARGINS[margin]
    found = kind.moments({key: known[key] for key in keys.split()}, n, unknown(kind))
    np.testing.assert_allclose(np.ravel(found), [truth.mean(), truth.std()], rtol=1e-3)


def test_a_normal_range_and_quartiles_give_wans_formulas():
    normal = MARGINS["normal"]
    _, sd = normal.moments({"min": 30, "median": 60, "max": 90}, 50, unknown(normal))
    assert sd == pytest.approx(60 / (2 * stats.norm.ppf((50 - 0.375) / 50.25)))
    _, sd = normal.moments({"q1": 50, "q3": 70}, 5000, unknown(normal))
    assert sd == pytest.approx(20 / 1.349, 1e-3)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(list(SCIPY)), st.lists(st.integers(1, 99), min_size=5, max_size=5))
def test_any_ordered_quantiles_give_moments_that_the_margin_can_have(margin, percents):
    kind, keys = MARGINS[margin], ["min", "q1", "median", "q3", "max"]
    reported = dict(zip(keys, np.sort(percents) / 100, strict=True))
    (mean,), (sd,) = kind.moments(reported, 80, unknown(kind))
    assert np.isfinite([mean, sd]).all() and kind.impossibility("x", mean, sd) is None
    assert reported["min"] - 0.05 <= mean <= reported["max"] + 0.05
