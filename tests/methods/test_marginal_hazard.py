from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from itclab.data.population import Population
from itclab.methods.adjust import maic_effect, stc_effect
from itclab.methods.anchored import stc
from itclab.methods.trials import Pair
from itclab.methods.unanchored import unanchored_maic, unanchored_stc
from itclab.numerics.cox import fit_cox
from itclab.numerics.cox_influence import CoxInfluence
from tests.methods.outcomes import effect, network, own_trial, tables
from tests.methods.sandwich import widened
from tests.methods.test_unanchored import network as unanchored

TARGET = Population({"x_mean": 0.5, "x_sd": 1})


def arm(rng, study, treatment, n, mean, log_ratio, end, late=0.0, shape=1):
    """Draw patients whose covariate is strong enough to part marginal from conditional."""
    x, entry = rng.normal(mean, 1, n), rng.uniform(0, late, n)
    time = (entry**shape + rng.exponential(np.exp(-1.2 * x - log_ratio))) ** (1 / shape)
    end = entry + rng.uniform(end / 2, end, n)
    rows = {"x": x, "entry": entry, "time": np.minimum(time, end), "status": 1 * (time < end)}
    return pd.DataFrame(rows).assign(study=study, treatment=treatment)


def as_published(*arms):
    return pd.concat(arms, ignore_index=True).drop(columns="x").assign(**TARGET.summaries)


@pytest.mark.parametrize(("end", "late"), [(0.2, 0), (5, 0), (1, 2)])
def test_an_identical_drug_has_the_published_hazard_ratio_under_its_follow_up(end, late):
    rng, n = np.random.default_rng(1), 30_000
    ipd = pd.concat([arm(rng, "AC", "A", n, 0, -1, 8), arm(rng, "AC", "C", n, 0, 0, 8)])
    agd = as_published(
        arm(rng, "BC", "B", 2 * n, 0.5, -1, end, late), arm(rng, "BC", "C", n, 0.5, 0, end, late)
    )
    data, pair = own_trial(network("survival", ipd=ipd.reset_index(drop=True), agd=agd))
    published = Pair(*sorted(data.arms_of("BC"), key=lambda each: each.treatment))
    found, remark = stc_effect(data, pair, TARGET, "log", follow_up=published.arms)
    difference = found.minus(published.weighted(np.ones(3 * n), "log"))
    assert abs(difference.estimate) < 3 * difference.se < 0.06
    assert not remark
    conditional, _ = stc_effect(data, pair, TARGET, "log", "conditional")
    assert conditional.estimate == pytest.approx(-1, abs=3 * conditional.se)
    assert found.estimate > -0.9


def test_a_longer_published_follow_up_is_remarked_on():
    rng = np.random.default_rng(1)
    ipd = pd.concat([arm(rng, "AC", name, 100, 0, 0, 0.5) for name in "AC"], ignore_index=True)
    agd = as_published(*(arm(rng, "BC", name, 100, 0.5, 0, 9) for name in "BC"))
    data, pair = own_trial(network("survival", ipd=ipd, agd=agd))
    share = np.mean(agd.time[agd.status == 1] > ipd.time.max())
    _, remark = stc_effect(data, pair, TARGET, "log", follow_up=data.arms_of("BC"))
    assert f"before {share:.0%} of the published events" in remark


@pytest.mark.parametrize("late", [0, 1])
def test_unanchored_methods_find_coxs_ratio_when_hazards_cross(late):
    rng, n = np.random.default_rng(1), 20_000
    ipd, there = (arm(rng, "AC", "A", n, mean, 0, 3, late, shape=2) for mean in (0, 0.5))
    other = arm(rng, "BC", "B", n, 0.5, 0, 3, late, shape=0.7)
    both = pd.concat([there, other])
    cox = fit_cox(
        1.0 * (both[["treatment"]] == "A").to_numpy(),
        *both[["time", "status", "entry"]].to_numpy().T,
    )
    data = unanchored("survival", {"ipd": ipd, "agd": as_published(other)})
    for method in unanchored_stc, unanchored_maic:
        found = effect(method(data, "BC", seed=1))
        assert found.estimate == pytest.approx(cox.coefficients[0], abs=3 * found.se)


@pytest.mark.parametrize("method", [maic_effect, stc_effect])
def test_the_standard_error_is_close_to_the_jackknifes(method):
    rows = tables("survival", n=240)["ipd"]
    rows["time"] = np.ceil(rows.time * 20) / 20  # with ties
    data, pair = own_trial(network("survival", ipd=rows))
    whole, _ = method(data, pair, TARGET, "log")

    def without(side, i):
        old = getattr(pair, side)
        kept = np.arange(int(old.n)) != i
        columns = {name: getattr(old, name)[kept] for name in ("response", "size", "x")}
        new = replace(old, **columns, n=old.n - 1, follow_up=old.follow_up.take(kept))
        return method(data, replace(pair, **{side: new}), TARGET, "log")[0].estimate

    changes = np.array([without(side, i) for side in ("treated", "control") for i in range(120)])
    assert whole.se == pytest.approx(widened(changes - changes.mean()), rel=0.05)


def test_influence_on_the_coefficients_is_their_derivative_in_each_weight():
    rows = tables("survival")["ipd"].assign(arm=lambda rows: 1.0 * (rows.treatment == "A"))
    x, times = rows[["x", "arm"]].to_numpy(), (rows.time, rows.status, 0 * rows.entry)
    times = [column.to_numpy() for column in times]
    fit, expected = fit_cox(x, *times), sm.PHReg(rows.time, x, rows.status).fit()
    found = CoxInfluence(x, *times, fit.coefficients, fit.covariance)
    assert found.leverage.sum() == pytest.approx(2)
    nudged = fit_cox(x, *times, 1 + 1e-4 * np.eye(len(x)))
    assert fit.coefficients == pytest.approx(expected.params)
    derivatives = (nudged.coefficients - fit.coefficients) / 1e-4
    assert found.on_coefficients == pytest.approx(derivatives, abs=1e-5)


def test_stc_by_default_finds_no_difference_between_identical_drugs():
    rng, n = np.random.default_rng(1), 10_000
    ipd = pd.concat([arm(rng, "AC", "A", n, 0, -1, 3), arm(rng, "AC", "C", n, 0, 0, 3)])
    agd = as_published(arm(rng, "BC", "B", n, 0.5, -1, 1), arm(rng, "BC", "C", n, 0.5, 0, 1))
    found = effect(stc(network("survival", ipd=ipd.reset_index(drop=True), agd=agd), "BC"))
    assert abs(found.estimate) < 3 * found.se < 0.1
