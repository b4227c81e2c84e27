import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler
from itclab.mlnmr.sharing import check_sharing
from tests.methods.outcomes import OUTCOMES, tables, trial

SAMPLER = Sampler(draws=600)


def fitted(outcome, given, interactions="class", **options):
    classes = {"A": "active", "B": "active", "D": "active", "C": "placebo"}
    given = {name: t.assign(**{"class": t.treatment.map(classes)}) for name, t in given.items()}
    network = Network(outcome, **given, covariates={"x": "normal"})
    return fit_mlnmr(network, Model(interactions=interactions, **options), SAMPLER, seed=1)


def two_trials(outcome, n, second="B"):
    """A's interaction is 0.04 a unit of x. B's is none, unless it is simulated as A."""
    rng = np.random.default_rng(2)
    other = trial(outcome, rng, "BC", second, n, 0).replace({"treatment": {"A": "B"}})
    ipd = pd.concat([trial(outcome, rng, "AC", "A", n, 0), other], ignore_index=True)
    return {"ipd": ipd.assign(x=10 * ipd.x)}


def check(fit, margin):
    return check_sharing(fit, margin, SAMPLER).iloc[0]


def test_the_contrast_and_dic_match_maximum_likelihood():
    given = two_trials("binary", 3000)
    row, ipd = check(fitted("binary", given), 0.1), given["ipd"]
    x, a, b = ipd.x / ipd.x.std(), ipd.treatment == "A", ipd.treatment == "B"
    design = np.column_stack([x**0, ipd.study == "AC", a, b, x, x * (a | b), x * b])
    shared, freed = (sm.Logit(ipd.outcome, d).fit(disp=0) for d in (design[:, :-1], design))
    assert row.estimate == pytest.approx(freed.params.iloc[-1], abs=0.02)
    assert row.sd == pytest.approx(freed.bse.iloc[-1], rel=0.12)
    assert row.delta_dic == pytest.approx(freed.aic - shared.aic, abs=1.5)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_violation_raises_the_alarm(outcome):
    fit = fitted(outcome, two_trials(outcome, 3000), baseline=Hazard(shape="exponential"))
    row = check(fit, 0.1)
    assert row.finding == "alarm" and row.delta_dic < -5
    assert row.estimate == pytest.approx(-0.4, abs=3 * row.sd)


def test_only_a_precise_check_against_a_margin_reassures():
    fit = fitted("binary", two_trials("binary", 3000, second="A"))
    assert check(fit, 0.4).finding == "within margin"
    assert "no reassurance: a difference that matters" in check(fit, 0.05).verdict
    assert "no reassurance: no margin" in check(fit, None).verdict
    with pytest.raises(InputError, match="margin must be"):
        check_sharing(fit, 0)


def test_a_tight_prior_does_not_reassure():
    given = two_trials("binary", 100)
    row = check(fitted("binary", given, priors=Priors(interaction=0.02)), 0.2)
    assert row.prob_within > 0.95 and "the prior, more than the data" in row.verdict


def test_one_aggregate_trial_cannot_check_its_treatment():
    row = check(fitted("binary", tables("binary")), 10)
    assert (row.route, row.finding) == ("not identified", "inconclusive")


def test_exchangeable_and_independent_fits_need_no_refit():
    given = two_trials("binary", 300, second="A")
    fit = fitted("binary", given, "exchangeable")
    row, draws = check(fit, 10), fit.interaction("B", "x") - fit.interaction("A", "x")
    assert row.estimate == pytest.approx(draws.mean() * given["ipd"].x.std(ddof=0))
    assert np.isnan(row.delta_dic) and row.finding == "inconclusive"
    assert check_sharing(fitted("binary", given, "independent"), 0.1).empty


def test_a_lone_aggregate_arm_leaves_the_other_pairs_as_they_were():
    given = two_trials("binary", 1000)
    agd = tables("binary")["agd"].assign(study="DC", x_mean=0.0, x_sd=10.0).replace({"B": "D"})
    table = check_sharing(fitted("binary", given | {"agd": agd}), 0.1, SAMPLER)
    assert list(table.estimate.isna()) == [False, True, True]
    assert table.estimate[0] == pytest.approx(
        check(fitted("binary", given), 0.1).estimate, abs=0.03
    )
