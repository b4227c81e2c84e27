import numpy as np
import pytest

from benchmarks.baselines.target_scoring import plain_estimates
from itclab.study.replicate import Replicate
from scripts.target_scoring.replicate import analyse_batch, estimate, generate
from scripts.target_scoring.settings import AnalysisFactors, DataFactors
from scripts.target_scoring.truth import limits

FACTORS = DataFactors(target_mean=0, b_modification=0.6)


def draw(design, n):
    rng = np.random.default_rng(0)
    return [generate(design, FACTORS, rng) for _ in range(n)]


def analyse(design, trials):
    return analyse_batch([Replicate(t, design, FACTORS, AnalysisFactors(), 1) for t in trials])


def test_estimates_and_standard_errors_match_statsmodels_and_scipy(design):
    trials = draw(design, 10)
    for each, rows in zip(trials, analyse(design, trials), strict=True):
        found = [[row[column] for row in rows] for column in ("estimate", "se")]
        expected = plain_estimates(design, FACTORS, each, with_se=True)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)
        assert not any(row["failure"] for row in rows)


def test_each_method_converges_to_its_limit(design):
    large = design.model_copy(update={"arm_size": 300_000})
    found = {name: e.estimate[0] for name, e in estimate(large, FACTORS, draw(large, 1)).items()}
    # An estimate's SD is under 0.009 at this size.
    assert found == pytest.approx(limits(design, FACTORS), abs=0.03)


def test_intervals_cover_each_methods_limit(design):
    effects = estimate(design, FACTORS, draw(design, 2000))
    for method, limit in limits(design, FACTORS).items():
        lower, upper = effects[method].interval()
        # Three Monte Carlo errors.
        assert np.mean((lower < limit) & (limit < upper)) == pytest.approx(0.95, abs=0.015)


def test_rows_do_not_depend_on_the_batch(design):
    trials = draw(design, 120)
    for together, alone in zip(
        analyse(design, trials)[107], *analyse(design, trials[107:108]), strict=True
    ):
        assert together == pytest.approx(alone, abs=1e-9)


def test_without_overlap_only_that_replicates_maic_fails(design):
    sound, apart = draw(design, 2)
    first, second = analyse(design, [sound, apart._replace(x=-np.abs(apart.x))])
    assert not any(row["failure"] for row in first)
    assert [row["method"] for row in second if row["failure"]] == ["maic"]


def test_the_stcs_agree_in_the_bc_population(design, summary):
    effects = estimate(design, DataFactors(target_mean=0.6, b_modification=0.6), draw(design, 50))
    difference = effects["stc"].estimate - effects["stc_2stage"].estimate
    assert np.abs(difference).max() < summary.tie_tolerance
