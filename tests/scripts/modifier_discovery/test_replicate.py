"""The data against their model, and the scores against their definitions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from itclab.errors import InputError
from itclab.study.scenario import Scenario
from itclab.study.simulate import simulate
from scripts.modifier_discovery import replicate
from scripts.modifier_discovery.settings import AnalysisFactors, DataFactors
from scripts.modifier_discovery.trials import allocation, draw_dataset, true_effect

FACTORS = DataFactors(trials=3, modifiers=3, confounding=0.3)
SETS = st.sets(st.integers(0, 9))


def run(design, numbers, **analysis):
    scenario = Scenario(FACTORS, AnalysisFactors(**analysis))
    return pd.DataFrame(simulate(replicate, "modifier_discovery", 1, design, scenario, numbers))


def test_arms_are_equal_or_the_design_is_refused(design):
    assert (pd.crosstab(*allocation(design, FACTORS)).to_numpy() == 400).all()
    with pytest.raises(InputError, match="arms of 7 two-arm trials"):
        allocation(design, FACTORS.model_copy(update={"trials": 7}))


def test_regression_recovers_the_outcome_model(design):
    large = design.model_copy(update={"patients": 60_000})
    x, y, shift = draw_dataset(large, FACTORS, np.random.default_rng(0))
    treated, trial = allocation(large, FACTORS)
    fit = sm.OLS(y, np.c_[x, treated[:, None] * np.c_[x, np.eye(3)[trial]]]).fit()
    assert fit.params[:20] == pytest.approx([0.3] * 10 + [0.2] * 3 + [0] * 7, abs=0.03)
    assert fit.params[20:].mean() == pytest.approx(-0.5 + shift, abs=0.04)
    assert fit.scale == pytest.approx(1, abs=0.02)
    assert true_effect(design, 3) == pytest.approx(-0.2)


@pytest.mark.parametrize(("confounding", "variance"), [(0, 0.25), (0.3, 0.7**2 + 0.3**2)])
def test_only_the_mean_of_x10_follows_the_trials_effect(design, confounding, variance):
    factors = DataFactors(trials=2000, modifiers=1, confounding=confounding)
    large = design.model_copy(
        update={"patients": 200_000, "prognostic_effect": 0, "interaction": 0}
    )
    x, y, _ = draw_dataset(large, factors, np.random.default_rng(0))
    means = x.reshape(2000, 100, 10).mean(axis=1)
    effects = np.diff(y.reshape(2000, 2, 50).mean(axis=2))[:, 0]
    covariance = np.cov(means.T, effects)
    assert covariance.diagonal()[:10] - 1 / 100 == pytest.approx([0.25] * 9 + [variance], rel=0.12)
    assert covariance[10, :10] == pytest.approx([0] * 9 + [0.7 * confounding], abs=0.025)


@settings(derandomize=True, deadline=None, database=None)
@given(SETS, SETS, st.integers(1, 8))
def test_scores_match_set_arithmetic(first, second, modifiers):
    masks = (np.isin(np.arange(10), list(chosen))[None] for chosen in (first, second))
    scores = {name: score.item() for name, score in replicate.score_sets(*masks, modifiers).items()}
    false = len(first & set(range(modifiers, 9)))
    assert scores == {
        "power": len(first & set(range(modifiers))) / modifiers,
        "false_modifiers": false,
        "false_rate": false / (9 - modifiers),
        "x10_selected": 9 in first,
        "stability": len(first & second) / len(first | second) if first | second else 1,
        "both_empty": not first | second,
    }


def test_rows_do_not_depend_on_the_batch(design, monkeypatch):
    monkeypatch.setattr(replicate, "CHUNK", 2)
    alone = pd.concat([run(design, [number]) for number in (1, 2, 3)], ignore_index=True)
    pd.testing.assert_frame_equal(run(design, [1, 2, 3]), alone, rtol=0, atol=1e-9)


def test_with_little_noise_the_within_trial_error_is_the_shift(design):
    rows = run(design.model_copy(update={"residual_sd": 0.05}), range(1, 6))
    within = rows[rows.model == "within"]
    assert (within.power == 1).all()
    assert within["shift"].abs().max() > 0.1
    assert within.target_error.to_numpy() == pytest.approx(within["shift"].to_numpy(), abs=0.015)


def test_with_little_noise_stability_selection_finds_just_the_modifiers(design):
    rows = run(design.model_copy(update={"residual_sd": 0.05}), [1, 2], selector="subsampling")
    assert len(rows) == 2 * len(design.subsampling.sizes) * len(design.subsampling.thresholds)
    exact = rows[rows["size"] == FACTORS.modifiers]
    assert (exact[["power", "stability", "false_modifiers"]] == [1, 1, 0]).all(axis=None)
    assert (rows.query("size == 2 and threshold == 0.9").power <= 2 / 3).all()
