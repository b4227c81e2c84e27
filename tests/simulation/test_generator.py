"""Simulated trials follow their design, and their network is the one that their tables give."""

import pickle
import re
from dataclasses import asdict
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from scipy import stats

import itclab
from itclab import FitError, InputError, Network, Simulate, generate
from itclab.resources import REPOSITORY
from itclab.simulation.settings import Trial
from tests.simulate import OUTCOMES

LARGE = 60_000


def one_trial(outcome, n=LARGE, trial=(), **keys):
    trials = {"T": {"data": "ipd", "n": n, "allocation": ["C", "A"]} | dict(trial)}
    keys = {"treatments": {"C": {}, "A": {}}} | keys
    return Simulate(outcome=outcome, trials=trials, **keys)


def patients(simulate):
    return generate(simulate, 1).patients["T"]


def mixed(outcome, reports=("mean", "sd")):
    """Every kind of trial, with labels that are not in the order of the alphabet."""
    means = {"means": [0.3, 0.4], "reports": reports}
    return Simulate(
        outcome=outcome,
        covariates={"z": "normal", "male": "bernoulli"},
        correlation=0.3,
        prognostic=0.4,
        dispersion=0.5,
        exposure=[0.5, 2],
        censoring={"rate": 0.3, "end": 2},
        treatments={"P": {}, "B": {"modifiers": 0.3, "class": "k"}, "A": {"class": "k"}, "D": {}},
        trials={
            "own": {"data": "ipd", "n": 160, "allocation": {"P": 1, "A": 2}, "means": [0, 0.5]},
            "BP": {"data": "agd", "n": 120, "allocation": ["B", "P"], **means},
            "three": {"data": "contrasts", "n": 150, "allocation": ["P", "D", "B"], **means},
        },
    )


def from_tables(trials):
    simulate = trials.simulate
    keys = {"covariates": simulate.covariates, "anchored": simulate.anchored}
    return Network(simulate.outcome, **keys, **trials.tables())


def assert_alike(direct, read):
    for one, other in zip(direct.arms, read.arms, strict=True):
        assert type(one) is type(other) and one.label == other.label
        for key, value in list(asdict(one).items())[2:]:
            if key != "name" and (value is not None or getattr(other, key) is not None):
                np.testing.assert_allclose(value, getattr(other, key), 1e-9, 1e-12, err_msg=key)
    for name in ("classes", "anchor", "anchored", "described_studies", "covariates"):
        assert getattr(direct, name) == getattr(read, name)
    assert direct.papers.summaries == read.papers.summaries
    assert direct.papers.borrowed == read.papers.borrowed


def test_covariates_have_their_margins_and_copula():
    margins = ["normal", "gamma", "lognormal", "beta", "bernoulli"]
    moments = {"means": [-2, 4, np.exp(0.5), 0.25, 0.1], "sds": [3, 2, 2.1612, 0.1443, 9]}
    simulate = one_trial(
        "binary",
        20_000,
        moments,
        covariates=dict(zip("abcde", margins, strict=True)),
        correlation=0.5,
    )
    x = patients(simulate)["x"]
    laws = stats.norm(-2, 3), stats.gamma(4), stats.lognorm(1), stats.beta(2, 6)
    assert all(stats.kstest(x[:, i], law.cdf).pvalue > 1e-3 for i, law in enumerate(laws))
    assert set(x[:, 4]) == {0, 1} and x[:, 4].mean() == pytest.approx(0.1, abs=0.007)
    ranks = stats.spearmanr(x[:, :4]).statistic[np.triu_indices(4, 1)]
    assert ranks == pytest.approx(6 / np.pi * np.arcsin(0.25), abs=0.02)


@pytest.mark.parametrize(
    ("outcome", "link", "family"),
    [
        ("binary", None, sm.families.Binomial()),
        ("binary", "probit", sm.families.Binomial(sm.families.links.Probit())),
        ("binary", "cloglog", sm.families.Binomial(sm.families.links.CLogLog())),
        ("continuous", None, sm.families.Gaussian()),
        ("count", None, sm.families.NegativeBinomial(alpha=0.5)),
    ],
)
def test_a_regression_recovers_the_predictor(outcome, link, family):
    simulate = one_trial(
        outcome,
        trial={"means": [1, -1], "intercept": 0.4},
        link=link,
        covariates={"u": "normal", "v": "normal"},
        intercept=-1,
        prognostic=[0.8, 0.2],
        treatments={"C": {}, "A": {"effect": 0.6, "modifiers": {"v": 1}}},
        predictor_scale="1/2",
        dispersion=0.5,
        exposure=[0.5, 3],
    )
    own = patients(simulate)
    x = sm.add_constant(own["x"])
    columns = np.hstack([x, x * own["treatment"][:, None]])
    fit = sm.GLM(own["outcome"], columns, family, exposure=own.get("exposure")).fit()
    assert (np.abs(fit.params - [-0.3, 0.4, 0.1, 0.3, 0, 0.5]) < 3.5 * fit.bse).all()
    assert fit.pearson_chi2 / LARGE == pytest.approx(1, abs=0.03)


def test_each_treatment_has_its_residual_sd():
    own = patients(one_trial("continuous", residual_sd={"A": 3, "C": 0.5}))
    assert own["outcome"].reshape(2, -1).std(axis=1) == pytest.approx([0.5, 3], rel=0.015)


def test_times_are_weibull_and_censored_as_designed():
    times = patients(one_trial("survival", hazard={"shape": 1.3}, intercept="log(2)"))["time"]
    assert stats.kstest(times, stats.weibull_min(1.3, scale=2 ** (-1 / 1.3)).cdf).pvalue > 1e-3
    own = patients(one_trial("survival", trial={"censoring": {"rate": 3, "end": 0.5}}, censoring=9))
    assert own["time"].max() == 0.5 and not own["status"][own["time"] == 0.5].any()
    assert own["status"].mean() == pytest.approx((1 - np.exp(-2)) / 4, abs=0.006)


def test_a_plateau_keeps_hazards_proportional():
    keys = {"hazard": {"shape": 2, "cured": 0.3}, "censoring": {"end": 50}}
    own = patients(one_trial("survival", treatments={"C": {}, "A": {"effect": "log(2)"}}, **keys))
    for time in (0.5, 1, 49):
        control = 0.3 ** (1 - np.exp(time**2 / np.log(0.3)))
        alive = (own["time"].reshape(2, -1) > time).mean(axis=1)
        assert alive == pytest.approx([control, control**2], abs=0.01)


def test_contrasts_vary_between_trials_with_a_correlation_of_one_half():
    trial = {"allocation": ["C", "A", "B"], "copies": 1000}
    keys = {"treatments": {"C": {}, "A": {}, "B": {}}, "residual_sd": 1e-9, "heterogeneity": 0.4}
    drawn = generate(one_trial("continuous", 6, trial, **keys), 1).patients
    assert list(drawn)[:3] == ["T", "T_2", "T_3"]
    arms = np.array([own["outcome"][::2] for own in drawn.values()])
    covariance = np.cov((arms[:, 1:] - arms[:, :1]).T)
    assert covariance / 0.4**2 == pytest.approx(np.array([[1, 0.5], [0.5, 1]]), abs=0.15)
    fixed = one_trial("continuous", 6, trial | {"heterogeneity": 0, "copies": 1}, **keys)
    assert np.abs(patients(fixed)["outcome"]).max() < 1e-7


@pytest.mark.parametrize(
    ("outcome", "reports"),
    [*product(OUTCOMES, [["mean"]]), ("binary", ["q1", "median", "q3"]), ("binary", [])],
)
def test_the_network_has_the_arms_that_the_tables_give(outcome, reports):
    trials = generate(mixed(outcome, reports), 2)
    assert_alike(trials.network(), from_tables(trials))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_method_finds_the_same_in_both_networks(outcome):
    def results(network):
        yield itclab.bucher(network)
        yield itclab.maic(network, "BP", seed=1)
        yield itclab.stc(network, "BP")
        yield itclab.fit_bridge(network).edges
        model = itclab.Model(interactions="class", treatment_effects="fixed")
        fit = itclab.fit_mlnmr(network, model, itclab.Sampler(draws=200), seed=1)
        yield itclab.conditional_effects(fit, network.population("BP"))

    trials = generate(mixed(outcome), 3)
    for direct, read in zip(results(trials.network()), results(from_tables(trials)), strict=True):
        pd.testing.assert_frame_equal(direct, read, rtol=1e-4)


def test_single_arms_make_the_network_unanchored():
    one = {"n": 80, "means": 0.2}
    trials = {
        "a": {"data": "ipd", "allocation": ["A"]} | one,
        "b": {"data": "agd", "allocation": ["B"]} | one,
    }
    keys = {"covariates": {"x": "normal"}, "treatments": {"A": {}, "B": {}}, "trials": trials}
    drawn = generate(Simulate(outcome="binary", **keys), 1)
    assert not drawn.network().anchored
    assert_alike(pickle.loads(pickle.dumps(drawn.network())), from_tables(drawn))


def test_a_paper_gives_its_own_samples_summaries():
    trials = generate(mixed("continuous", ["median", "sd"]), 1)
    own, tables = trials.patients["BP"], trials.tables()
    arm = pd.DataFrame(own["x"], columns=["z", "male"]).assign(y=own["outcome"])[:60]
    row = tables["agd_covariates"].iloc[0].dropna().drop(["study", "treatment", "class"])
    summaries = {"z_sd": arm.z.std(), "z_median": arm.z.median(), "male_mean": arm.male.mean()}
    assert row.to_dict() == pytest.approx({"n": 60, **summaries})
    assert [*tables["agd"].loc[0, ["mean", "se"]]] == pytest.approx([arm.y.mean(), arm.y.sem()])


@pytest.mark.parametrize(("outcome", "n"), [*product(OUTCOMES, [200]), ("binary", 12)])
def test_published_contrasts_are_buchers_from_the_same_patients(outcome, n):
    held = [one_trial(outcome, n, {"data": data}, dispersion=1) for data in ("ipd", "contrasts")]
    own, published = (itclab.bucher(generate(simulate, 1).network()) for simulate in held)
    assert published[["estimate", "se"]].to_numpy() == pytest.approx(
        own[["estimate", "se"]].to_numpy()
    )


def test_a_published_hazard_ratio_is_coxs():
    trials = generate(one_trial("survival", 300, {"data": "contrasts"}, censoring=1), 1)
    own, row = trials.patients["T"], trials.tables()["contrasts"].iloc[0]
    fit = sm.PHReg(own["time"], 1.0 - own["treatment"], own["status"]).fit()
    assert (row.treatment, row.comparator) == ("C", "A")
    assert (row.estimate, row.se) == pytest.approx((fit.params[0], fit.bse[0]), rel=1e-5)


@pytest.mark.parametrize("outcome", ["binary", "count", "survival"])
def test_a_trial_without_events_has_no_contrast_to_publish(outcome):
    trials = generate(one_trial(outcome, 20, {"data": "contrasts"}, intercept=-20, censoring=1), 1)
    with pytest.raises(FitError, match="study T has no finite contrast"):
        trials.network()


@pytest.mark.parametrize("outcome", ["count", "survival"])
def test_an_absurd_predictor_is_refused(outcome):
    with pytest.raises(InputError, match="check the"):
        generate(one_trial(outcome, 20, intercept=900), 1)


def test_a_seed_fixes_the_data_and_a_changed_table_changes_nothing():
    first, again, other = (generate(mixed("count"), seed) for seed in (1, 1, 2))
    changed = first.tables()["ipd"]
    changed["outcome"] = -1
    pd.testing.assert_frame_equal(first.tables()["ipd"], again.tables()["ipd"])
    assert (first.patients["own"]["treatment"] == other.patients["own"]["treatment"]).all()
    assert not first.tables()["ipd"].equals(other.tables()["ipd"])


def test_the_reference_pages_examples_run():
    page = (REPOSITORY / "docs/simulate.md").read_text(encoding="utf-8")
    blocks, names = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.S)), {}
    written = yaml.safe_load(blocks["yaml"])
    simulate, estimand = Simulate(**written["simulate"]), itclab.Estimand(**written["estimand"])
    assert np.log(0.5) < itclab.true_value(simulate, estimand) < 0
    exec(blocks["python"], names)
    row = names["effects"].set_index(["treatment", "comparator"]).loc["A", "B"]
    assert abs(row.estimate - names["truth"]) < 3 * row.se
    assert not [
        key for key in {*Simulate.model_fields, *Trial.model_fields} if f"`{key}" not in page
    ]
