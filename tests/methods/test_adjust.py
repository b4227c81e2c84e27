from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import brentq

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.methods.adjust import maic_contrast, maic_effect, stc_contrast
from itclab.methods.adjustment import gates
from itclab.methods.effect import Effect
from itclab.methods.overlap import check_overlap
from tests.methods.outcomes import OUTCOMES, TARGET, network, own_trial, tables
from tests.methods.sandwich import robust_se, widened


def reference_fit(outcome, rows, columns, weights=None):
    """Return statsmodels' coefficient of the first column, and its standard error."""
    x = np.column_stack(columns).astype(float)
    if outcome == "survival":
        fit = sm.PHReg(rows.time, x, rows.status, entry=rows.entry, ties="efron").fit()
    else:
        family = {"binary": "Binomial", "continuous": "Gaussian", "count": "Poisson"}[outcome]
        x, options = sm.add_constant(x, False), {"exposure": rows.get("exposure")}
        family = getattr(sm.families, family)()
        fit = sm.GLM(rows.outcome, x, family, var_weights=weights, **options).fit()
        if outcome != "binary" and weights is None:
            power = 1 if outcome == "count" else 0.5
            return fit.params.iloc[0], robust_se(fit, np.eye(x.shape[1])[0], power)
    return np.asarray(fit.params)[0], np.asarray(fit.bse)[0]


@pytest.mark.parametrize("modifiers", [None, []])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_stc_matches_statsmodels_with_exposure_and_late_entry(outcome, modifiers):
    rows = tables(outcome)["ipd"]
    arm = rows.treatment == "A"
    columns = [arm, rows.x, arm * (rows.x - 0.5)][: 3 if modifiers is None else 2]
    found = stc_contrast(*own_trial(network(outcome)), TARGET, modifiers=modifiers)
    assert found == pytest.approx(reference_fit(outcome, rows, columns), rel=1e-4)


@pytest.mark.parametrize("outcome", OUTCOMES[:3])
def test_maic_matches_a_weighted_regression(outcome):
    rows = tables(outcome)["ipd"]
    z = rows.x - 0.5
    weights = np.exp(z * brentq(lambda a: z @ np.exp(a * z), -5, 5))
    fit = maic_contrast(*own_trial(network(outcome)), TARGET, resamples=50, seed=1)
    expected, _ = reference_fit(outcome, rows, [rows.treatment == "A"], weights)
    assert fit.effect.estimate == pytest.approx(expected)
    assert fit.ess == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    shares = weights / weights.sum()
    assert fit.diagnostics["top_5_percent_share"] == pytest.approx(shares.nlargest(15).sum())
    assert fit.diagnostics["entropy"] == pytest.approx(-shares @ np.log(shares) / np.log(300))
    assert fit.diagnostics["se_monte_carlo_error"] == pytest.approx(fit.effect.se / np.sqrt(98))
    balance = fit.balance.iloc[0]
    assert (balance.mean_before, balance.mean_after) == pytest.approx((rows.x.mean(), 0.5))


def test_survival_maic_in_the_trials_own_population_is_cox_with_late_entry():
    rows = tables("survival")["ipd"]
    own = Population({"x_mean": rows.x.mean()})
    fit = maic_contrast(*own_trial(network("survival")), own, seed=1)
    estimate, se = reference_fit("survival", rows, [rows.treatment == "A"])
    assert fit.effect.estimate == pytest.approx(estimate)
    assert fit.effect.se == pytest.approx(se, rel=0.15)
    ignoring_entry, _ = reference_fit("survival", rows.assign(entry=0), [rows.treatment == "A"])
    assert abs(estimate - ignoring_entry) > 1e-3


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_maic_has_one_standard_error_unless_a_bootstrap_is_asked_for(outcome):
    trial = *own_trial(network(outcome)), TARGET, network(outcome).kind.link().name
    fit = maic_contrast(*trial)
    assert fit.effect == maic_effect(*trial)[0]
    assert (fit.diagnostics["resamples_passed"], fit.diagnostics["se_monte_carlo_error"]) == (0, 0)
    plain = maic_contrast(*trial, resamples=400, seed=1, small_sample=False)
    assert plain.effect.se == plain.estimates.std(ddof=1)
    assert plain.effect.se == pytest.approx(fit.effect.se, rel=0.15)
    assert maic_contrast(*trial, resamples=400, seed=1).effect.se == max(
        plain.effect.se, fit.effect.se
    )


def test_a_patient_who_is_fitted_exactly_still_adds_variance():
    rows = tables("continuous")["ipd"].assign(x=1.0 * (np.arange(300) < 2))
    found = stc_contrast(*own_trial(network("continuous", ipd=rows)), Population({"x_mean": 1}))
    spread = rows[2:].groupby("treatment").outcome.var().mean()
    assert found.se == pytest.approx(widened(np.sqrt(spread) * rows.x))


def test_the_bootstrap_finds_the_weights_again():
    # The effect is 100 x without noise, so fixed weights would let the mean of x wander.
    rows = tables("continuous")["ipd"]
    rows["outcome"] = rows.x * np.where(rows.treatment == "A", 50, -50)
    fit = maic_contrast(*own_trial(network("continuous", ipd=rows)), TARGET, resamples=500, seed=1)
    assert fit.estimates.std() < 0.25 * 100 / np.sqrt(fit.ess)


def test_the_bootstrap_depends_on_the_seed_but_not_on_its_pieces(monkeypatch):
    trial = own_trial(network("survival"))
    whole = maic_contrast(*trial, TARGET, resamples=30, seed=1).estimates
    monkeypatch.setattr("itclab.methods.adjustment.bootstrap.PIECE", 2100)
    assert maic_contrast(*trial, TARGET, resamples=30, seed=1).estimates == pytest.approx(whole)
    assert maic_contrast(*trial, TARGET, resamples=30, seed=2).estimates != pytest.approx(whole)


def with_few_events(outcome, events):
    rows, column = tables(outcome)["ipd"], "status" if outcome == "survival" else "outcome"
    rows.loc[rows.treatment == "A", column] = 1 * (np.arange(150) < events)
    return own_trial(network(outcome, ipd=rows))


@pytest.mark.parametrize("outcome", ["binary", "count", "survival"])
def test_failed_resamples_are_tallied_and_too_many_are_an_error(outcome):
    fit = maic_contrast(*with_few_events(outcome, 3), TARGET, resamples=200, seed=1)
    assert fit.failures[gates.NO_EVENTS] == pytest.approx(200 * np.exp(-3), abs=9)
    assert len(fit.estimates) + sum(fit.failures.values()) == 200
    with pytest.raises(FitError, match=r"study AC: \d+ of 200 resamples.*no events"):
        maic_contrast(*with_few_events(outcome, 1), TARGET, resamples=200, seed=1)
    with pytest.raises(FitError, match="study AC: an arm has no events"):
        stc_contrast(*with_few_events(outcome, 0), TARGET)


def test_resamples_that_lose_the_overlap_are_tallied():
    edge = Population({"x_mean": tables("continuous")["ipd"].x.nlargest(2).mean()})
    with pytest.raises(FitError, match="no weights were found"):
        maic_contrast(*own_trial(network("continuous")), edge, resamples=100, seed=1)


def test_the_gate_on_size_spares_the_identity_link():
    effect = Effect(np.array([0, 31, 31, np.nan, 0]), np.array([31, 6, 4, 1, 0]))
    assert (gates.regression_failures(effect, "log") == "").tolist() == [0, 0, 1, 0, 0]
    assert (gates.regression_failures(effect, "identity") == "").tolist() == [1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("summaries", "message"),
    [
        ({"age_mean": 80}, "age has mean 80, out of reach .* from about 50 to 74"),
        ({"age_sd": 13}, "age has mean 62 with SD 13"),
        ({"age_mean": 72, "weight_mean": 55}, "target's age and weight can each be matched, but"),
    ],
)
def test_a_target_out_of_reach_names_the_covariates_in_the_way(summaries, message):
    age = np.tile(np.linspace(50, 74, 10), 4)
    ipd = pd.DataFrame({"age": age, "male": np.arange(40) // 20, "study": "AC", "outcome": 1})
    ipd = ipd.assign(weight=age + np.arange(40) // 10 % 2, treatment=list("AC") * 20)
    margins = {"age": "normal", "male": "bernoulli", "weight": "normal"}
    data, pair = own_trial(Network("binary", ipd=ipd, covariates=margins))
    reachable = Population({"age_mean": 62, "male_mean": 0.9, "weight_mean": 62.5})
    check_overlap(data, [pair], reachable)
    with pytest.raises(InputError, match=f"study AC: .*{message}.*drop maic") as error:
        check_overlap(data, [pair], replace(reachable, summaries=reachable.summaries | summaries))
    assert "male" not in str(error.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda *trial: maic_contrast(*trial, TARGET, resamples=1, seed=1), "resamples must"),
        (lambda *trial: maic_contrast(*trial, TARGET, resamples=9), "needs a seed"),
        (lambda *trial: maic_contrast(*trial, TARGET, seed=-1), "seed must"),
        (lambda *trial: stc_contrast(*trial, TARGET, modifiers=["age"]), "one of x, not age"),
        (lambda *trial: stc_contrast(*trial, Population({})), "x_mean"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call(*own_trial(network("count")))
