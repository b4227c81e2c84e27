"""Bucher's comparison, MAIC, STC and the bridge, on the inputs that once gave a wrong answer."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from numpy.testing import assert_allclose

from itclab.analysis.load import prepare
from itclab.analysis.run import analyse
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods import adjust
from itclab.methods.anchored import bucher, maic, stc, two_stage_stc
from itclab.methods.bridge import fit_bridge
from tests.methods.outcomes import effect, network, tables, trial

CASES = Path(__file__).parent / "defaults"
UNADJUSTED, ANCHORED = ["bucher", "bridge"], ["bucher", "maic", "stc"]
NUMBERS = ["estimate", "se", "lower", "upper"]


def case(name, **changes):
    settings = yaml.safe_load((CASES / name / "analysis.yaml").read_text())
    files = {key: CASES / name / settings[key] for key in {"ipd", "agd", "contrasts"} & {*settings}}
    return analyse(prepare(settings | files | {"methods": UNADJUSTED} | changes))


def run(outcome, given, **settings):
    defaults = {"outcome": outcome, "covariates": {"x": "normal"}, "methods": ANCHORED}
    defaults |= {"targets": {"trial": {"study": "BC"}}, "resamples": 40}
    return analyse(prepare(defaults | settings, **given))


def rows(effects, treatment="A", comparator="B", estimand="marginal"):
    wanted = (effects.treatment == treatment) & (effects.comparator == comparator)
    wanted &= effects.measure == "link"
    return effects[wanted & (effects.estimand == estimand)].set_index("method")


def with_trial(outcome, mean, n=300, shift=0.0):
    """Add a second trial of A against C, whose patients have this mean."""
    given, more = (
        tables(outcome, n=n),
        trial(outcome, np.random.default_rng(9), "AC2", "A", n, mean),
    )
    if shift:
        more["outcome"] += shift * (more.treatment == "A")
    return given | {"ipd": pd.concat([given["ipd"], more], ignore_index=True)}


def test_heterogeneity_reaches_a_leg_with_one_trial_and_the_other_model_has_its_own_table():
    results = case("heterogeneity")
    found, tau = rows(results.effects, "B", "A"), results.tables["pooled_heterogeneity"].tau.item()
    assert tau == pytest.approx(results.tables["bridge_statistics"].tau.item())
    assert (found.se > tau * np.sqrt(1 + 1 / 3)).all()
    assert ((found.lower < -2) & (found.upper > 1)).all()
    other = rows(results.tables["other_model_effects"], "B", "A")
    assert_allclose(other[["estimate", "lower", "upper"]], [[-0.47, -0.78, -0.17]] * 2, atol=0.01)
    fixed = case("heterogeneity", treatment_effects="fixed")
    assert_allclose(rows(fixed.effects, "B", "A")[NUMBERS], other[NUMBERS])
    assert_allclose(rows(fixed.tables["other_model_effects"], "B", "A")[NUMBERS], found[NUMBERS])


def test_a_chain_of_single_trials_has_one_model():
    results = case("contrast_chain", methods=["bridge"])
    found = rows(results.effects, "F", "A")[["estimate", "lower", "upper"]]
    assert_allclose(found, [[300, 168.5, 431.5]], atol=0.1)
    assert "other_model_effects" not in results.tables


def test_rare_events_have_the_conditional_interval_and_count_the_eventless_trials():
    results = case("rare_events")
    found = rows(results.effects, "Xdrug", "Placebo")
    assert_allclose(found[["estimate", "se"]], [[0, np.sqrt(1 / 6 + 1 / 6)]] * 2, atol=0.002)
    assert "40 trials are left out" in found.note["bucher"]
    assert results.tables["remarks"].remark.str.contains("40 trials are left out").any()
    random = rows(results.tables["other_model_effects"], "Xdrug", "Placebo")
    assert (random.upper > found.upper).all()


def test_huge_effects_and_an_empty_arm_keep_their_size():
    effects = case("large_effects").effects
    assert_allclose(rows(effects, "A3", "B").estimate, 0, atol=1e-9)
    assert_allclose(rows(effects, "B", "PBO").estimate, np.log(70 / 30 * 99))
    found = rows(case("zero_arm").effects, "Vaccine", "Placebo")
    assert_allclose(found.estimate, np.log(0.5 / 5250.5 * 5239.5 / 21.5))
    assert found.note.str.contains("half").all()


def test_overdispersed_counts_have_robust_variances_which_published_ones_borrow():
    effects = case("overdispersion", methods=[*ANCHORED, "bridge"]).effects
    ipd = pd.read_csv(CASES / "overdispersion/ipd.csv")
    x = sm.add_constant(1.0 * (ipd.treatment == "A"))
    robust = sm.GLM(ipd.outcome, x, sm.families.Poisson(), exposure=ipd.exposure).fit(
        cov_type="HC0"
    )
    own, published = rows(effects, "A", "P"), rows(effects, "B", "P")
    assert_allclose(own.se[UNADJUSTED], robust.bse.iloc[1] * np.sqrt(300 / 299), rtol=1e-6)
    arms = ipd.groupby("treatment").outcome.agg(["mean", "var"])
    k = (arms["var"] - arms["mean"]).sum() / (arms["mean"] ** 2).sum()
    assert_allclose(published.se, np.sqrt(1 / 283 + 1 / 421 + 2 * k / 300), rtol=1e-3)
    indirect = rows(effects)
    assert_allclose(indirect.se**2, own.se**2 + published.se.iloc[0] ** 2)
    assert indirect.note.str.contains("borrowed").all()


@pytest.mark.parametrize(
    ("name", "treatment", "comparator", "mean", "sd"),
    [
        ("smoking", "Group counselling", "No intervention", 1.10, 0.44),
        ("smoking", "Individual counselling", "No intervention", 0.84, 0.24),
        ("smoking", "Self-help", "No intervention", 0.50, 0.41),
        ("blocker", "Beta Blocker", "Control", -0.25, 0.066),
    ],
)
def test_defaults_are_near_published_random_effects(
    reference_data, name, treatment, comparator, mean, sd
):
    data = Network("binary", agd=pd.read_csv(reference_data / name / "agd.csv"))
    row = effect(fit_bridge(data).effects(), treatment, comparator)
    assert row.estimate == pytest.approx(mean, abs=sd / 4)
    assert (row.upper - row.lower) / 3.92 == pytest.approx(sd, rel=0.15)


@pytest.mark.parametrize("method", [maic, stc])
def test_adjusted_methods_count_only_the_heterogeneity_that_adjustment_leaves(method):
    explained = network("continuous", **with_trial("continuous", 1.5, n=8000))
    assert bucher(explained).attrs["tau"] > 0.3
    assert method(explained, "BC").attrs["tau"] < 0.15
    table = method(network("continuous", **with_trial("continuous", 0, 8000, shift=1)), "BC")
    assert table.attrs["tau"] == pytest.approx(np.sqrt(0.5), abs=0.1)
    assert effect(table).se > table.attrs["tau"] * np.sqrt(1.5)


def test_two_stage_stc_carries_tau_on_both_trials():
    data = network("continuous", **with_trial("continuous", 0, shift=2))
    random, fixed = (
        two_stage_stc(data, "BC", data.population("AC"), treatment_effects=model)
        for model in (None, "fixed")
    )
    assert random.attrs["tau"] > 1
    added = effect(random).se ** 2 - effect(fixed).se ** 2
    assert added == pytest.approx(2 * random.attrs["tau"] ** 2)


def test_the_other_model_repeats_no_bootstrap(monkeypatch):
    calls, bootstrap = [], adjust.bootstrap

    def counted(arms, *arguments):
        calls.append(arms[0].study)
        return bootstrap(arms, *arguments)

    monkeypatch.setattr(adjust, "bootstrap", counted)
    results = run("survival", with_trial("survival", 0.2), methods=["maic"])
    assert len(calls) == len(set(calls))
    assert (
        rows(results.tables["other_model_effects"]).upper.item()
        < rows(results.effects).upper.item()
    )


@pytest.fixture(scope="module")
def psoriasis(reference_data):
    given = {
        key: pd.read_csv(reference_data / f"plaque_psoriasis/{key}.csv") for key in ("ipd", "agd")
    }
    settings = {"covariates": {"weight": "gamma"}, "targets": {"trial": {"study": "FIXTURE"}}}
    return lambda **changes: run("binary", given, **settings, link="probit", **changes).effects


@pytest.mark.parametrize(("anchor", "used"), [(None, "ETN"), ("PBO", "PBO")])
def test_every_method_goes_through_one_anchor(psoriasis, anchor, used):
    effects = psoriasis(anchor=anchor)
    found = rows(effects, "IXE_Q2W", "SEC_300")
    assert found.note.str.split(";").str[0].str.endswith(f"through {used}").all()
    legs = (
        rows(effects, "IXE_Q2W", used).estimate - rows(effects, "SEC_300", used).estimate["bucher"]
    )
    assert_allclose(found.estimate[ANCHORED], legs[ANCHORED])


def test_an_anchor_that_does_not_join_a_pair_leaves_its_reason(psoriasis):
    found = rows(psoriasis(anchor="IXE_Q4W"), "IXE_Q2W", "SEC_300")
    assert found.estimate.isna().all()
    assert found.note.str.contains("anchor IXE_Q4W does not join").all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"anchor": "c"}, "anchor is c: unknown treatment"),
        ({"anchor": "B"}, "only study BC has it"),
        ({"anchor": "C", "methods": ["bridge"]}, "anchor: this key is for"),
        ({"stc": {"estimand": "conditional"}, "methods": ["maic"]}, "needs the method stc"),
    ],
)
def test_a_key_that_cannot_be_heeded_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run("binary", tables("binary"), **settings)


@pytest.mark.parametrize("outcome", ["binary", "survival"])
def test_stc_subtracts_a_published_effect_from_a_conditional_one_only_on_request(outcome):
    effects = run(outcome, tables(outcome), methods=["stc"]).effects
    assert rows(effects).estimate.notna().all()
    assert rows(effects, estimand="conditional").empty
    own = rows(effects, "A", "C", "conditional").estimate.item()
    assert own != rows(effects, "A", "C").estimate.item()
    asked = run(outcome, tables(outcome), methods=["stc"], stc={"estimand": "conditional"}).effects
    assert set(asked.estimand) == {"conditional"}
    published = effect(bucher(network(outcome)), "B", "C").estimate
    assert rows(asked, estimand="conditional").estimate.item() == pytest.approx(own - published)


def test_component_stc_pools_published_effects_with_marginal_ones():
    settings = {"components": {"inactive": "C"}, "allow_unadjusted_edges": True, "methods": ["stc"]}
    effects = run("binary", tables("binary"), **settings).effects
    assert rows(effects).estimate.item() == pytest.approx(
        effect(stc(network("binary"), "BC")).estimate
    )
    assert rows(effects, estimand="conditional").empty
    assert rows(effects, "A", "C", "conditional").estimate.notna().item()


@pytest.mark.parametrize("components", [None, {"inactive": "C"}])
@pytest.mark.parametrize("treatment", ["A", "D"])
def test_a_trial_that_no_weights_match_is_left_out_and_the_rest_go_on(treatment, components):
    given = with_trial("continuous", 9)
    far = given["ipd"].study == "AC2"
    given["ipd"].loc[far, "treatment"] = given["ipd"].treatment.replace("A", treatment)
    settings = {"components": components, "allow_unadjusted_edges": bool(components)}
    settings["same_units"] = ["x"]
    results = run("continuous", given, methods=["maic"], treatment_effects="fixed", **settings)
    alone = effect(maic(network("continuous"), "BC"))
    assert rows(results.effects).estimate.item() == pytest.approx(alone.estimate)
    row = rows(results.effects, treatment).iloc[0]
    assert np.isnan(row.estimate) == (treatment == "D")
    said = results.tables["remarks"].remark.str.cat() if components else row.note
    assert "study AC2" in said
    assert "no MAIC weights exist" in said


@pytest.mark.parametrize("method", [maic, stc])
def test_adjusted_methods_leave_out_and_count_eventless_trials(method):
    given = with_trial("binary", 0)
    given["ipd"].loc[given["ipd"].study == "AC2", "outcome"] = 0
    row = effect(method(network("binary", **given), "BC"))
    assert row.se == pytest.approx(effect(method(network("binary"), "BC")).se, rel=0.01)
    assert "1 trial is left out" in row.note
    given["agd"]["events"] = 0
    row = effect(method(network("binary", **given), "BC"))
    assert np.isnan(row.estimate)
    assert "no events" in row.note
