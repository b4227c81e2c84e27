import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats

from itclab.errors import FitError
from itclab.study.replicate import Replicate
from scripts.target_scoring import mlnmr
from scripts.target_scoring.extension import FIVE, calibration
from scripts.target_scoring.replicate import analyse_batch, generate
from scripts.target_scoring.settings import AnalysisFactors, DataFactors
from scripts.target_scoring.summarise import summarise
from scripts.target_scoring.truth import declared_truth, limits

FACTORS = DataFactors(target_mean=1.2, b_modification=0.6)
KEY = "target_mean=1.2;b_modification=0.6"


def analyse(design, with_mlnmr=True, factors=FACTORS, n=1):
    rng, analysis = np.random.default_rng(0), AnalysisFactors(with_mlnmr=with_mlnmr)
    trials = [generate(design, factors, rng) for _ in range(n)]
    return analyse_batch([Replicate(each, design, factors, analysis, 1) for each in trials])


def frame(design, with_mlnmr, n):
    return pd.DataFrame(
        row | FACTORS.model_dump() | {"replicate": i, "with_mlnmr": with_mlnmr}
        for i, rows in enumerate(analyse(design, with_mlnmr, n=n))
        for row in rows
    )


def test_mlnmr_joins_the_same_four_rows(design):
    (five,), (four,) = analyse(design), analyse(design, with_mlnmr=False)
    assert five[:4] == four
    assert five[4]["lower"] < five[4]["estimate"] < five[4]["upper"]


def test_in_large_trials_mlnmr_agrees_with_maximum_likelihood(design):
    # Strong modification and a distant target, so that the sharing and the target both matter.
    n, factors = 5000, DataFactors(target_mean=-2, b_modification=1.5)
    large = design.model_copy(update={"arm_size": n, "a_modification": 1.5, "b_effect": -2.5})
    trials = generate(large, factors, np.random.default_rng(0))
    (a, slope), (c, prognostic) = (
        sm.Logit(trials.y[arm], sm.add_constant(trials.x[arm])).fit(disp=0).params
        for arm in (slice(n), slice(n, None))
    )

    def risk(level, slope, mean):
        return stats.norm(mean).expect(lambda x: special.expit(level + slope * x))

    def level(events, slope):
        return optimize.brentq(lambda at: risk(at, slope, large.bc_mean) - events / n, -6, 2)

    b = c + level(trials.b_events, slope) - level(trials.c_events, prognostic)
    expected = special.logit(risk(b, slope, -2)) - special.logit(risk(a, slope, -2))
    found = mlnmr.mlnmr_row(large, factors, trials, seed=1)
    assert found["estimate"] == pytest.approx(expected, abs=found["se"] / 4)


def test_failed_fits_are_counted_and_spare_the_other_methods(design, summary, monkeypatch):
    def fail(*_, **__):
        raise FitError("no mode")

    monkeypatch.setattr(mlnmr, "fit_mlnmr", fail)
    rows = pd.concat([frame(design, False, 4), frame(design, True, 3)], ignore_index=True)
    found = summarise(rows, design, summary).quantities
    assert [found[f"extension_failures[method={m}]"].value for m in FIVE] == [0, 0, 0, 0, 3]
    assert np.isnan(found[f"extension_calibration_declared[{KEY};method=mlnmr]"].value)


def test_credible_intervals_are_scored_as_given_and_the_replication_is_untouched(design, summary):
    declared, limit = declared_truth(design, FACTORS), limits(design, FACTORS)["stc_2stage"]
    original = frame(design, False, 8)
    four = original[original.replicate < 4].assign(with_mlnmr=True, estimate=declared + 0.5)
    # A normal interval with this standard error would hold both values.
    fifth = four[four.method == "stc"].assign(
        method="mlnmr", estimate=declared - 0.2, se=9.0, lower=limit - 0.01, upper=limit + 0.01
    )
    found = summarise(pd.concat([original, four, fifth], ignore_index=True), design, summary)
    value = {key: quantity.value for key, quantity in found.quantities.items()}
    for of, expected in {"declared": 0, "native": 0, "limit": 1}.items():
        assert value[f"extension_coverage_{of}[{KEY};method=mlnmr]"] == expected
    assert value[f"extension_rmse_gap[{KEY};versus=maic]"] == pytest.approx(-0.3)
    alone = summarise(original, design, summary).quantities
    published = [key for key in alone if not key.startswith("extension_")]
    np.testing.assert_equal([found.quantities[k] for k in published], [alone[k] for k in published])


def test_the_band_is_three_binomial_errors():
    verdicts = [calibration(held / 400, 400) for held in (366, 367, 393, 394)]
    assert verdicts == ["low", "nominal", "nominal", "high"]
