import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from itclab.performance.uncertainty import standardised_bias
from itclab.study.standard.criteria import Criteria
from itclab.study.standard.verdicts import judge


def cells(answers, coverage, bias, reduced=False):
    table = pd.DataFrame({"answers": answers, "coverage": coverage, "standardised_bias": bias})
    return table.assign(standardised_bias_se=table.answers**-0.5, reduced=reduced)


def test_each_verdict_and_holms_adjustment():
    answers = np.array([1000, 1000, 1000, 1000, 20, 20, 0])
    coverage = [0.95, 0.91, 0.87, 0.95, 0.95, 0.4, np.nan]
    bias = np.array([0, 0, 0, -0.4, 0, 0, np.nan])
    found = judge(cells(answers, coverage, bias), Criteria())
    few = "too few answers"
    assert list(found.verdict) == ["passes", "borderline", "fails", "fails", few, "fails", few]
    assert list(found.misses[:4]) == ["", "coverage", "coverage", "bias"]
    n = answers[:6]
    t, shift = np.abs(bias[:6]) * n**0.5, 0.25 * n**0.5
    p = [
        stats.binomtest(round(c * m), m, 0.92, "less").pvalue
        for c, m in zip(coverage, n, strict=False)
    ]
    p += list(stats.nct.sf(t, n - 1, shift) + stats.nct.sf(t, n - 1, -shift))
    adjusted = [*found.coverage_p[:6], *found.bias_p[:6]]
    assert adjusted == pytest.approx(multipletests(p, method="holm")[1], rel=1e-4)


def test_a_reduced_run_passes_only_what_it_can_show():
    found = judge(cells([100, 100, 1000], [0.95, 0.6, 0.95], 0.0, reduced=True), Criteria())
    assert list(found.verdict) == ["undecided", "fails", "passes"]


def test_a_constant_estimate_fails_unless_it_is_right():
    wrong, right = (standardised_bias([error] * 200) for error in (0.5, 0.0))
    table = cells(200, 1.0, [wrong.value, right.value]).assign(standardised_bias_se=0.0)
    assert list(judge(table, Criteria()).verdict) == ["fails", "passes"]


def share_failing(errors, covered):
    """Judge each row as a study of one cell would: two tests, at 5% between them."""
    biases = [standardised_bias(row) for row in errors]
    table = cells(errors.shape[1], covered / errors.shape[1], [each.value for each in biases])
    table["standardised_bias_se"] = [each.se for each in biases]
    return np.mean(
        [judge(table[i : i + 1], Criteria()).verdict.item() == "fails" for i in table.index]
    )


def test_skewed_estimates_on_both_bounds_seldom_fail():
    rng = np.random.default_rng(0)
    errors = 1.25 - rng.standard_exponential((400, 500))
    assert share_failing(errors, rng.binomial(500, 0.92, 400)) < 0.05 + 2 * 0.011


def test_the_detectable_shortfalls_are_detected_four_times_in_five():
    rng = np.random.default_rng(1)
    found = judge(cells([500], 0.95, 0.0), Criteria()).iloc[0]
    noise = rng.standard_normal((300, 500))
    low = share_failing(noise, rng.binomial(500, found.detectable_coverage, 300))
    biased = share_failing(noise + found.detectable_bias, np.full(300, 475))
    assert [low, biased] == pytest.approx([0.8, 0.8], abs=3 * 0.023)
