"""MAIC matches what a paper reports, and STC uses the modifiers and levels that it can."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.methods.adjust import maic_contrast, stc_contrast
from itclab.methods.anchored import maic, stc, two_stage_stc
from itclab.methods.component import component_maic, component_stc
from itclab.methods.maic import contrast_of_means
from itclab.methods.matching import Matching
from itclab.methods.trials import covariates_of
from itclab.methods.unanchored import unanchored_maic, unanchored_stc
from itclab.methods.weighting import weighting_report
from tests.methods.outcomes import OUTCOMES, effect, network, own_trial, tables

MARGINS = {"x": "normal", "stage": "categorical", "male": "bernoulli"}
PAPER = {"x_mean": 0.3, "x_sd": 0.9, "stage_I": 0.3, "stage_II": 0.7, "male_mean": 0.6}
UNREPORTED = {"study": "BC", "stage_I": np.nan, "male_mean": np.nan}


def patients(outcome="binary", n=400):
    rng, ipd = np.random.default_rng(1), tables(outcome, n=n)["ipd"]
    stages = rng.choice(["I", "II", "III"], n, p=[0.5, 0.3, 0.2])
    return ipd.assign(stage=stages, male=rng.integers(2, size=n))


def ours(ipd, outcome="binary"):
    return own_trial(Network(outcome, ipd=ipd, covariates=MARGINS))


def with_paper(outcome="binary", ipd=None, anchored=True, **summaries):
    return Network(
        outcome,
        ipd=patients(outcome) if ipd is None else ipd,
        agd=tables(outcome)["agd"].drop(columns=["x_mean", "x_sd"]),
        agd_covariates=pd.DataFrame([UNREPORTED | (summaries or PAPER)]),
        covariates=MARGINS,
        anchored=anchored,
    )


def test_weights_reproduce_quantiles_a_range_and_a_share_of_zero():
    quantiles = {"x_min": -1.5, "x_q1": -0.2, "x_median": 0.4, "x_q3": 0.9, "x_max": 2}
    data, pair = ours(patients())
    target = Population(quantiles | {"stage_I": 0, "stage_II": 0.7, "male_mean": 0.6})
    weights, x = maic_contrast(data, pair, target).weights, covariates_of(pair.arms)
    assert data.covariates == ("x", "stage_II", "stage_III", "male")
    assert weights @ (x[:, :1] <= [-0.2, 0.4, 0.9]) == pytest.approx([0.25, 0.5, 0.75])
    assert weights @ x[:, 1:] == pytest.approx([0.7, 0.3, 0.6])
    inside = (x[:, 0] >= -1.5) & (x[:, 0] <= 2) & x[:, 1:3].any(axis=1)
    assert ((weights > 0) == inside).all()


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("resamples", [None, 40])
def test_patients_who_are_ruled_out_might_as_well_be_absent(outcome, resamples):
    ipd, options = patients(outcome), {"resamples": resamples, "seed": 1, "small_sample": False}
    found = maic_contrast(*ours(ipd, outcome), Population(PAPER | {"x_max": 1.8}), **options)
    kept = ipd.query("x <= 1.8 and stage != 'III'")
    alone = maic_contrast(*ours(kept, outcome), Population(PAPER), **options)
    assert found.effect.estimate == pytest.approx(alone.effect.estimate)
    assert resamples or found.effect.se == pytest.approx(alone.effect.se)
    assert found.effect.se == pytest.approx(alone.effect.se, rel=5 / np.sqrt(40))


def test_nothing_fitted_or_borrowed_is_matched_or_shown_as_the_targets():
    data = with_paper(x_q1=-0.2, x_median=0.4, x_q3=0.9, stage_I=0.3)
    target = data.population("BC")
    assert np.isfinite(target.means(data.covariates)).all()
    matched = [(each.covariate, each.name) for each in Matching.of(data, target).summaries]
    assert matched == [("x", "q1"), ("x", "median"), ("x", "q3"), ("stage", "I")]
    assert "male is not reported, so it is not matched" in effect(maic(data, "BC")).note
    report = weighting_report(data, data.arms_of("AC"), target)
    assert report["balance"][["mean_target", "sd_target", "difference_after"]].isna().all(axis=None)
    male = report["baseline"].set_index("covariate").loc["male"]
    assert np.isnan(male.published) and not male.matched
    assert male.before == pytest.approx(data.ipd.male.mean())


def test_match_restricts_every_form_of_maic():
    match, alone = {"x": ["mean"]}, {"x_mean": 0.3}
    for method, anchored in (maic, True), (unanchored_maic, False):
        found = effect(method(with_paper(anchored=anchored), "BC", match=match))
        same = effect(method(with_paper(anchored=anchored, **alone), "BC"))
        assert (found.estimate, found.se) == pytest.approx((same.estimate, same.se))
        assert "not matched" not in found.note
    data, _ = ours(patients())
    bridge = component_maic(data, Population(PAPER), True, match=match | {"male": ["shares"]})
    after = bridge.weighting["AC"].balance.set_index("covariate")
    assert after.mean_after[["x", "male"]].tolist() == pytest.approx([0.3, 0.6])
    assert after.mean_after["stage_III"] > 0.1


def test_a_summary_that_cannot_be_matched_as_asked_is_remarked_on():
    data = with_paper(x_q1=0, x_median=0, x_q3=1, x_sd=1, male_mean=0.5)
    match = {"x": ["mean", "sd", "q1", "median"]}
    matching = Matching.of(data, data.population("BC"), match)
    assert [each.name for each in matching.summaries] == ["median"]
    assert matching.remarks == (
        "the mean of x is not reported, so it is not matched",
        "the SD of x is not matched, as its mean is not reported",
        "the q1 of x equals its median, so only that is matched",
    )


@pytest.mark.parametrize(
    ("match", "message"),
    [
        ({"x": ["sd"]}, "SD of x is matched about its mean"),
        ({"age": ["mean"]}, "age is not one of the covariates"),
        ({"stage": ["IV"]}, "stage has no summary IV; it has shares, I, II, III"),
        ({"x": []}, "x needs at least one"),
    ],
)
def test_a_match_that_no_paper_could_meet_is_refused(match, message):
    with pytest.raises(InputError, match=message):
        maic(with_paper(), "BC", match=match)


@pytest.mark.parametrize(
    ("summaries", "message"),
    [
        ({"x_median": 9, "x_min": -1}, "x has median 9, out of reach"),
        ({"x_min": 8}, "x has min 8, out of reach"),
        ({"x_mean": 0, "x_sd": 9}, "x has mean 0 with SD 9, out of reach"),
    ],
)
def test_the_summary_that_is_out_of_reach_is_named(summaries, message):
    with pytest.raises(InputError, match=message):
        maic(with_paper(**summaries, male_mean=0.5), "BC")


def test_matching_a_median_covers_the_truth():
    # A quarter of our patients lie above 0, and half of the target do.
    rng, shape = np.random.default_rng(2), (2000, 200)
    x, treated = rng.normal(-0.6745, 1, shape), np.arange(200) % 2 == 1
    y = 1.0 * (rng.random(shape) < expit(-0.5 + (x > 0) + treated * (0.2 + (x > 0))))
    risks = expit([[-0.3, 1.7], [-0.5, 0.5]]).mean(axis=1)
    data = network("binary")
    matching = Matching.of(data, Population({"x_median": 0}))
    weights, _ = matching.weights(x[..., None])
    found = contrast_of_means(matching.imbalances(x[..., None]), weights, y, treated, "logit")
    lower, upper = found.interval()
    truth = np.log(risks / (1 - risks)) @ [1, -1]
    assert 0.92 < np.mean((lower < truth) & (truth < upper)) < 0.97


@pytest.mark.parametrize("outcome", OUTCOMES[:3])
def test_resamples_bootstrap_every_outcome(outcome):
    # The sandwich is a floor, which about one bootstrap in two exceeds.
    for method, anchored in (maic, True), (unanchored_maic, False):
        data = Network(outcome, **tables(outcome), covariates={"x": "normal"}, anchored=anchored)
        plain = effect(method(data, "BC")).se
        found = [effect(method(data, "BC", resamples=20, seed=seed)).se for seed in range(12)]
        assert min(found) >= plain and plain < max(found) < 1.7 * plain


def test_only_the_modifiers_interact_in_every_form_of_stc():
    ipd, paper = patients(), PAPER | {"stage_II": 0.5, "stage_III": 0.2}
    data, target = with_paper(**paper), Population(paper)
    fit = smf.logit("outcome ~ a * x + stage + male", ipd.assign(a=1 * (ipd.treatment == "A")))
    fit, rule = fit.fit(disp=0), data.rule(target)
    people = pd.DataFrame(rule.x, columns=data.covariates)
    people["stage"] = np.select([people.stage_II > 0, people.stage_III > 0], ["II", "III"], "I")
    risks = np.array([rule.weights @ fit.predict(people.assign(a=a)) for a in (1, 0)])
    marginal, options = np.log(risks / (1 - risks)) @ [1, -1], {"modifiers": ["x"]}
    found = [
        stc(data, "BC", **options),
        two_stage_stc(data, "BC", target, **options),
        component_stc(ours(ipd)[0], target, True, estimand="marginal", **options).effects(),
    ]
    assert [effect(each, "A", "C").estimate for each in found] == pytest.approx([marginal] * 3)
    conditional = effect(stc(data, "BC", "conditional", **options), "A", "C").estimate
    assert conditional == pytest.approx(fit.params["a"] + 0.3 * fit.params["a:x"])


def test_a_marginal_hazard_ratio_without_modifiers_is_the_common_one_among_like_patients():
    data, far = network("survival", **tables("survival", n=1500)), {"x_mean": 3, "x_sd": 0.01}
    every, none = (
        effect(stc(data, Population(far), "marginal", modifiers=modifiers), "A", "C").estimate
        for modifiers in (None, [])
    )
    common = stc_contrast(*own_trial(data), Population(far), modifiers=[]).estimate
    assert every > 0 > common and none == pytest.approx(common, abs=0.01)


@pytest.mark.parametrize("outcome", ["binary", "survival"])
@pytest.mark.parametrize("estimand", ["marginal", "conditional"])
def test_a_level_that_an_arm_and_the_target_lack_does_not_sink_stc(outcome, estimand):
    # The commonest level, I, is the reference, and so has no column of its own.
    ipd = patients(outcome).query("stage != 'I' or treatment == 'A'")
    ipd = pd.concat([ipd, ipd.query("stage == 'I'")], ignore_index=True)
    paper = {"x_mean": 0.3, "x_sd": 0.9, "stage_II": 0.6, "stage_III": 0.4, "male_mean": 0.6}
    found = effect(stc(with_paper(outcome, ipd, **paper), "BC", estimand))
    alone = effect(stc(with_paper(outcome, ipd.query("stage != 'I'"), **paper), "BC", estimand))
    assert found.estimate == pytest.approx(alone.estimate, abs=0.01)
    assert f"{(ipd.stage == 'I').sum()} patients are left out" in found.note
    with pytest.raises(FitError, match="no patient on C has level I of stage"):
        stc_contrast(*ours(ipd, outcome), Population(PAPER))


@pytest.mark.parametrize("outcome", ["binary", "survival"])
@pytest.mark.parametrize(("method", "anchored"), [(stc, True), (unanchored_stc, False)])
def test_a_trait_that_nobody_has_does_not_sink_stc(outcome, method, anchored):
    ipd = patients(outcome).assign(male=0)
    none = effect(method(with_paper(outcome, ipd, anchored, **PAPER | {"male_mean": 0}), "BC"))
    some = effect(method(with_paper(outcome, ipd, anchored), "BC"))
    assert np.isfinite(none.se) and np.isnan(some.se)
    assert "no patient has level 1 of male" in some.note


@pytest.mark.parametrize(
    ("method", "reason"),
    [(maic, "rule out every patient on A"), (stc, "no patient on A is like the target in male")],
)
def test_an_arm_that_is_wholly_unlike_the_target_is_named(method, reason):
    ipd = patients().assign(male=lambda rows: 1 * (rows.treatment == "A"))
    found = effect(method(with_paper(ipd=ipd, **PAPER | {"male_mean": 0}), "BC"))
    assert np.isnan(found.estimate) and reason in found.note
