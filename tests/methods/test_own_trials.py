"""Several trials of our own, pooled or kept apart."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, logit
from statsmodels.duration.hazard_regression import PHReg

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjust import maic_contrast, maic_effect, stc_effect
from itclab.methods.adjustment.pooled_arms import merged
from itclab.methods.anchored import maic, stc
from itclab.methods.trials import Pair
from itclab.methods.unanchored import unanchored_maic, unanchored_stc
from itclab.numerics.cox import fit_cox, fit_two_arms
from tests.methods.outcomes import OUTCOMES, effect, network, tables, trial

TARGET = Population({"x_mean": 0.4, "x_sd": 1})
POOLED = {"own_trials": "pooled", "treatment_effects": "fixed"}


def confounded(outcome, rng, trials=2):
    """Trials that alternate: most are treated where the outcome is common, and few where rare."""
    study, second = np.repeat(np.arange(trials), 160), np.repeat(np.arange(trials) % 2, 160)
    treated, x = (np.arange(len(study)) % 4 == 0) == second, rng.normal(0, 1, len(study))
    eta = 0.7 - 1.4 * second + 0.5 * treated
    rows = {"study": [f"S{s:04}" for s in study], "treatment": np.where(treated, "A", "C"), "x": x}
    if outcome == "survival":
        return pd.DataFrame(rows | {"time": rng.exponential(np.exp(-eta)), "status": 1})
    if outcome == "binary":
        return pd.DataFrame(rows | {"outcome": 1 * (rng.random(len(x)) < expit(eta))})
    return pd.DataFrame(rows | {"outcome": rng.normal(eta + 0.5 * x * (1 + treated))})


def merged_pair(data, studies):
    arms = [sorted(data.arms_of(study), key=lambda arm: arm.treatment) for study in studies]
    return Pair(*map(merged, zip(*arms, strict=True)))


def test_pooled_stc_is_one_regression_with_an_intercept_for_each_trial():
    ipd = confounded("continuous", np.random.default_rng(0), 3)
    fit = smf.ols("outcome ~ study + a * x", ipd.assign(a=1 * (ipd.treatment == "A"))).fit()
    contrast = fit.get_robustcov_results("HC2").t_test("a + 0.4 * a:x")
    found = effect(stc(network("continuous", ipd=ipd), TARGET, **POOLED), "A", "C")
    assert found.estimate == pytest.approx(contrast.effect.item(), abs=1e-4)
    assert found.se == pytest.approx(contrast.sd.item(), rel=0.02)  # ours is widened to Student's
    assert found.note == "from S0000, S0001, S0002"


def test_pooled_maic_of_survival_is_a_stratified_cox_regression():
    ipd = confounded("survival", np.random.default_rng(0))
    ipd["time"] = np.ceil(20 * ipd.time)
    treated = 1.0 * (ipd[["treatment"]] == "A")
    fit = PHReg(ipd.time, treated, ipd.status, strata=ipd.study.to_numpy(), ties="efron").fit()
    data = network("survival", ipd=ipd)
    found = effect(maic(data, TARGET, match={}, **POOLED), "A", "C")
    assert found.estimate == pytest.approx(fit.params[0])
    pair = merged_pair(data, data.studies)
    resampled = maic_contrast(data, pair, TARGET, match={}, resamples=400, seed=1).estimates
    assert resampled.std() == pytest.approx(fit.bse[0], rel=0.2)


@pytest.mark.parametrize("outcome", ["binary", "continuous", "survival"])
def test_pooled_trials_keep_their_randomisation_and_cover_the_truth(outcome):
    replicates = 400
    data = network(outcome, ipd=confounded(outcome, np.random.default_rng(1), 2 * replicates))
    marginal = logit(expit([[1.2, -0.2], [0.7, -0.7]]).mean(axis=1)) @ [1, -1]
    truth = {"binary": marginal, "continuous": 0.7, "survival": 0.5}[outcome]
    link, found = data.kind.link(None).name, []
    for studies in np.reshape(data.studies, (-1, 2)):
        found.append(maic_effect(data, merged_pair(data, studies), TARGET, link)[0])
    estimates, se = np.array(found).T
    assert abs(estimates.mean() - truth) < 4 * estimates.std() / np.sqrt(replicates)
    # Three Monte Carlo errors around 95%.
    assert 0.917 < np.mean(np.abs(estimates - truth) < 1.96 * se) < 0.983


def test_pooled_marginal_stc_of_survival_keeps_the_randomisation():
    data = network("survival", ipd=confounded("survival", np.random.default_rng(2), 12))
    found, _ = stc_effect(data, merged_pair(data, data.studies), TARGET, "log")
    assert abs(found.estimate - 0.5) < 3 * found.se < 0.2


@pytest.mark.parametrize("method", [maic, stc])
def test_pooled_trials_share_the_heterogeneity_out(method):
    ipd = confounded("continuous", np.random.default_rng(3), 4)
    ipd["outcome"] += (ipd.treatment == "A") * (ipd.study == "S0000") * 3
    data = network("continuous", ipd=ipd)
    random, fixed = method(data, TARGET, own_trials="pooled"), method(data, TARGET, **POOLED)
    added = random.se[0] ** 2 - fixed.se[0] ** 2
    assert added == pytest.approx(random.attrs["tau"] ** 2 / 4, rel=0.02) and added > 0.1


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("method", [unanchored_maic, unanchored_stc])
def test_unanchored_trials_apart_count_the_published_arm_once(outcome, method):
    rng, agd = np.random.default_rng(4), tables(outcome, n=100)["agd"].query("treatment == 'B'")
    ipd = pd.concat([trial(outcome, rng, f"S{i}", "A", 600, 0.3) for i in range(4)])
    ipd = ipd.query("treatment == 'A'")
    data = Network(outcome, ipd=ipd, agd=agd, covariates={"x": "normal"}, anchored=False)
    apart, pooled = (effect(method(data, "BC", own_trials=how)) for how in ("apart", None))
    # The published arm is small, so counting it four times would nearly halve the error.
    assert apart.se == pytest.approx(pooled.se, rel=0.1)
    assert 0 < abs(apart.estimate - pooled.estimate) < 0.25 * pooled.se


def test_an_unknown_choice_is_refused():
    with pytest.raises(InputError, match="own_trials must be apart or pooled, not both"):
        maic(network("binary"), "BC", own_trials="both")


def test_the_fit_of_two_arms_is_the_general_cox_fit():
    rng = np.random.default_rng(5)
    rows = trial("survival", rng, "S", "A", 30, 0)
    treated = 1.0 * (rows.treatment == "A").to_numpy()
    times = np.ceil(5 * rows.time.to_numpy()) / 5, rows.status.to_numpy(), rows.entry.to_numpy()
    weights = rng.poisson(0.4, (300, 30)) * rng.lognormal(0, 1.5, (300, 30))
    found, general = (
        fit_two_arms(treated, *times, weights),
        fit_cox(treated[:, None], *times, weights),
    )
    finite = general.converged
    assert (found.converged == finite).all() and 0.2 < finite.mean() < 1
    assert found.coefficients[finite] == pytest.approx(general.coefficients[finite], abs=1e-7)
    assert found.covariance[finite] == pytest.approx(general.covariance[finite], rel=1e-5)
