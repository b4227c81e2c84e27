"""NMA and ML-NMR, with no setting changed, on data that are unkind to them."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from benchmarks.coverage_bayesian import performance
from benchmarks.coverage_pooling import scenarios
from itclab.analysis.load import load, prepare
from itclab.analysis.run import analyse
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.methods.anchored import bucher
from itclab.mlnmr.bands import fitted_survival, hazard_fit, observed_survival
from itclab.mlnmr.criteria import compare, pointwise
from itclab.mlnmr.effects import conditional_effects, marginal_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.mlnmr.ranks import ranks
from itclab.mlnmr.sampling import nuts
from itclab.mlnmr.sampling.diagnostics import Diagnostics
from itclab.mlnmr.sensitivity import prior_sensitivity
from itclab.mlnmr.settings import Hazard, Model, Priors, Sampler
from itclab.report.compose import compose
from tests.simulate import MARGINS, cohort, split, tables

CASES = Path(__file__).parent / "defaults"
NUMBERS = ["estimate", "se", "lower", "upper"]
FIXED, FEW = Model(treatment_effects="fixed"), Sampler(draws=2000)


@cache
def problem(name):
    return load(CASES / name / "analysis.yaml")


def table(name, file="agd"):
    return pd.read_csv(CASES / name / f"{file}.csv")


def effect(fit, treatment, comparator, target=None):
    return conditional_effects(fit, target, comparator).set_index("treatment").loc[treatment]


def arms(*trials):
    """Each trial is a mapping from treatments to their events and patients."""
    rows = [(f"S{i}", t, *arm) for i, trial in enumerate(trials) for t, arm in trial.items()]
    return pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])


@pytest.mark.parametrize("name", ["Xdrug", "Drug"])
@pytest.mark.parametrize("outcome", ["binary", "count"])
def test_six_events_against_six_are_no_effect_whatever_the_drug_is_called(outcome, name):
    agd = table("rare_events").replace("Xdrug", name).eval("exposure = n")
    fit = fit_mlnmr(Network(outcome, agd=agd), FIXED, seed=1)
    # Given the total, the drug's share of the events is binomial.
    exact = special.logit(stats.beta(6.5, 6.5).ppf([0.025, 0.975]))
    row = effect(fit, name, "Placebo")
    np.testing.assert_allclose([row.estimate, row.lower, row.upper], [0, *exact], atol=0.05)
    assert len(fit.network.eventless) == 40


def test_the_prior_is_the_same_for_every_pair_and_every_treatments_slopes():
    design = fit_mlnmr(Network("binary", covariates=MARGINS, **tables()), FIXED, FEW, seed=1).design
    roots = design.treatments @ design.prior_root
    pairs = np.linalg.norm(roots[[0, 0, 1]] - roots[[1, 2, 2]], axis=2)
    np.testing.assert_allclose(pairs, pairs[[1, 2, 0]])
    slopes = np.linalg.norm(roots[:, 1:], axis=2)
    np.testing.assert_allclose(slopes, slopes[[1, 2, 0]])


def test_large_effects_are_not_shrunk_and_do_not_add_up_over_arms():
    fit = fit_mlnmr(problem("large_effects").network, seed=1)
    assert abs(effect(fit, "A3", "B").estimate) < 0.15
    assert min(effect(fit, name, "PBO").estimate for name in ("A3", "B")) > 5.3


def test_a_chain_of_contrasts_adds_up():
    row = effect(fit_mlnmr(problem("contrast_chain").network, seed=1), "F", "A")
    half_width = 1.96 * 30 * np.sqrt(5)
    np.testing.assert_allclose([row.lower, row.upper], [300 - half_width, 300 + half_width], atol=6)


def test_an_unrelated_trial_leaves_a_random_effects_interval_alone():
    columns = ["study", "treatment", "comparator", "estimate", "se"]
    rows = [("S1", "B", "A", 1.0, 1), ("S2", "B", "A", 2.0, 1), ("S3", "C", "A", 900.0, 50)]
    alone, beside = (
        effect(
            fit_mlnmr(Network("continuous", contrasts=pd.DataFrame(own, columns=columns)), seed=1),
            *"BA",
        )
        for own in (rows[:2], rows)
    )
    assert beside.upper - beside.lower == pytest.approx(alone.upper - alone.lower, rel=0.08)


def test_heterogeneity_is_modelled_and_the_report_says_first_that_its_prior_matters():
    results = analyse(problem("heterogeneity"))
    chosen, other = (
        rows.set_index(["method", "treatment", "comparator"]).loc["nma", "B", "A"]
        for rows in (results.effects, results.tables["other_model_effects"])
    )
    assert (chosen.model, other.model) == ("random", "fixed")
    assert chosen.lower < -2 < other.lower < other.upper < 0 < 1 < chosen.upper
    first_warning = compose(results).warnings[0]
    assert "prior on the heterogeneity" in first_warning


def test_fixed_effects_that_fit_badly_are_called_out():
    settings = {"outcome": "binary", "methods": ["nma"], "treatment_effects": "fixed"}
    results = analyse(prepare(settings, agd=table("heterogeneity")))
    assert "fits badly" in " ".join(compose(results).warnings)
    assert "prior_influence" not in results.tables


def test_the_shift_that_a_prior_is_said_to_cause_is_that_of_two_refits():
    network = problem("zero_arm").network
    row, tighter, looser = (
        effect(
            fit_mlnmr(network, Model(priors=Priors(pseudo_events=events)), seed=1),
            "Vaccine",
            "Placebo",
        )
        for events in (0.5, 1, 0.25)
    )
    assert row.prior == "pseudo_events"
    assert row.prior_shift * row.se == pytest.approx((tighter.lower - looser.lower) / 2, rel=0.25)


@pytest.mark.parametrize(
    ("name", "comparator", "published"),
    [
        ("blocker", "Control", {"Beta Blocker": (-0.25, 0.066), "tau": (0.14, 0.082)}),
        ("smoking", "No intervention", None),
    ],
)
def test_published_random_effects_need_no_setting(reference_data, name, comparator, published):
    if published is None:
        rows = pd.read_csv(reference_data / name / "expected.csv").query("model == 'random'")
        rows = rows.dropna(subset="sd").fillna({"treatment": "tau"})
        published = {row.treatment: (row.mean, row.sd) for row in rows.itertuples()}
    fit = fit_mlnmr(Network("binary", agd=pd.read_csv(reference_data / name / "agd.csv")), seed=1)
    for key, (mean, sd) in published.items():
        found = (
            fit.draws.tau.agg(["mean", "std"])
            if key == "tau"
            else effect(fit, key, comparator)[NUMBERS[:2]]
        )
        np.testing.assert_allclose(found.to_numpy(float), [mean, sd], atol=0.15 * sd + 0.005)


def test_the_prior_on_tau_lets_a_large_one_through(reference_data):
    agd = pd.read_csv(reference_data / "transfusion" / "agd.csv")
    assert (fit_mlnmr(Network("binary", agd=agd), None, FEW, seed=1).draws.tau > 1.8).mean() > 0.15


@pytest.mark.parametrize("name", ["two_trials", "two_trials_counts"])
def test_a_published_effect_gives_a_marginal_effect_but_no_conditional_one(name):
    network, target = problem(name).network, problem(name).targets["trial"].population
    fit = fit_mlnmr(network, None, FEW, seed=1)
    assert fit.diagnostics.sampler == "importance"
    conditional = conditional_effects(fit, target, "P").set_index("treatment")
    assert conditional.estimable.to_dict() == {"A": True, "B": False}
    assert "marginal" in conditional.note["B"]
    marginal = marginal_effects(fit, target, "G", "link", "P").set_index("treatment").loc["B"]
    crude = bucher(network).set_index(["treatment", "comparator"]).loc["B", "P"]
    # They differ only by ML-NMR's adjustment for the imbalance between the published arms.
    assert marginal.estimate == pytest.approx(crude.estimate, abs=crude.se / 2)
    assert marginal.se == pytest.approx(crude.se, rel=0.15)
    summary = ranks(fit, target, "higher" if name == "two_trials" else "lower").summary
    assert summary.ranked.all()
    assert set(summary.estimand) == {"marginal"}
    assert summary.prob_best.max() < 0.75


def test_the_same_means_with_another_spread_are_another_population():
    fit = fit_mlnmr(problem("two_trials_counts").network, None, FEW, seed=1)
    wider = Population({"age_mean": 64, "age_sd": 14})
    assert marginal_effects(fit, wider, "G", "link", "P").estimable.tolist() == [True, False]


def test_a_second_trial_of_nearly_the_same_patients_identifies_no_interaction():
    agd = table("two_trials_counts")
    agd = pd.concat([agd, agd.assign(study="H", age_mean=64.3)])
    ipd = table("two_trials_counts", "ipd")
    network = Network("count", ipd=ipd, agd=agd, covariates={"age": "normal"})
    row = effect(fit_mlnmr(network, FIXED, FEW, seed=1), "B", "P", network.population("G"))
    assert np.isnan(row.estimate)
    assert "prior" in row.note


def test_two_arms_without_events_are_neither_compared_nor_ranked():
    trials = [
        {"P": (15, 200), name: (events, 200)} for name, events in zip("ABC", (0, 0, 9), strict=True)
    ]
    fit = fit_mlnmr(Network("binary", agd=arms(*trials)), seed=1)
    assert effect(fit, "A", "P").upper < -1
    assert np.isnan(effect(fit, "A", "B").estimate)
    summary = ranks(fit, None, "lower").summary
    assert set(summary.element[summary.ranked]) == {"C", "P"}


@cache
def two_modes_by_a_grid():
    """B against P at age 66. Each published rate ratio depends on B's slope through its square."""
    ipd, agd = table("two_modes", "ipd").query("treatment == 'P'"), table("two_modes")
    slope = stats.linregress(ipd.age, ipd.outcome).slope / ipd.outcome.mean()
    unit = problem("two_modes").network.covariate_units[0]
    effect, change = np.meshgrid(np.linspace(-2, 1, 601), np.linspace(-3, 3, 1201) / unit)
    density = stats.norm.pdf(change * unit)
    for _, trial in agd.set_index("treatment").groupby("study"):
        mean, sd, events = trial.age_mean.iloc[0], trial.age_sd.iloc[0], trial.events
        ratio = effect + change * (mean - 66) + sd**2 * change * (slope + change / 2)
        density = density * stats.binom.pmf(events["B"], events.sum(), special.expit(ratio))
    shares = density.sum(axis=0) / density.sum()
    return effect[0] @ shares, *np.interp([0.025, 0.975], shares.cumsum(), effect[0])


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_every_sampler_finds_both_modes(method):
    network, target = (
        problem("two_modes").network,
        problem("two_modes").targets["clinic"].population,
    )
    fit = fit_mlnmr(network, FIXED, Sampler(method=method, draws=2000), seed=1)
    row = effect(fit, "B", "P", target)
    assert fit.diagnostics.status == "passed"
    np.testing.assert_allclose(
        [row.estimate, row.lower, row.upper], two_modes_by_a_grid(), atol=0.1
    )


def test_random_effects_with_a_bent_posterior_need_no_nuts():
    checks = fit_mlnmr(problem("two_modes").network, None, FEW, seed=1).diagnostics
    assert (checks.sampler, checks.status) == ("importance", "passed")


def test_the_limits_of_an_arm_without_events_hardly_depend_on_the_seed():
    fits = (fit_mlnmr(problem("zero_arm").network, seed=seed) for seed in range(5))
    rows = pd.DataFrame([effect(fit, "Vaccine", "Placebo")[NUMBERS] for fit in fits])
    assert np.ptp(rows[["lower", "upper"]].to_numpy(float), axis=0).max() < 0.1 * rows.se.mean()


def test_the_default_hazard_follows_the_data_and_a_stiff_one_fails_its_test():
    network = problem("steep_then_flat").network
    fit = fit_mlnmr(network, None, Sampler(draws=1000), seed=1)
    cox = bucher(network).set_index("treatment").loc["A"]
    assert effect(fit, "A", "P").estimate == pytest.approx(cox.estimate, abs=0.25 * cox.se)
    observed = observed_survival(network).sort_values("time")
    curves = pd.merge_asof(
        fitted_survival(fit).sort_values("time"), observed, "time", by="treatment"
    )
    assert (curves.estimate - curves.survival).abs().max() < 0.04
    assert not hazard_fit(fit).fails.any()
    assert hazard_fit(
        fit_mlnmr(network, Model(baseline=Hazard(functions=6)), FEW, seed=1)
    ).fails.all()


def test_the_marginal_hazard_ratio_is_the_one_that_cox_regression_finds():
    slopes = dict.fromkeys(["PBO", "A"], (0.12, 1.0))
    rows = cohort("survival", n=1500, trials={"S1": ("PBO", "A")}, slopes=slopes)
    settings = {"outcome": "survival", "covariates": MARGINS, "methods": ["bucher", "mlnmr"]}
    settings |= {"targets": {"own": {"study": "S1"}}, "sampler": {"draws": 500}}
    effects = analyse(prepare(settings, ipd=rows)).effects
    ratios = effects.query("measure == 'link' and treatment == 'A'").set_index(
        ["method", "estimand"]
    )
    marginal, cox = ratios.loc["mlnmr", "marginal"], ratios.loc["bucher", "marginal"]
    assert np.isnan(marginal.time)
    # The two differ only by the chance imbalance between the arms, which ML-NMR adjusts for.
    assert marginal.estimate == pytest.approx(
        cox.estimate, abs=2 * np.sqrt(cox.se**2 - marginal.se**2)
    )
    assert ratios.estimate["mlnmr", "conditional"] > marginal.estimate + 0.15


@pytest.mark.parametrize("name", ["counts, dispersion 1", "rare, risk 0.001, ratio 0.2, arms (200"])
def test_intervals_cover(name):
    scenario = next(each for each in scenarios() if each.name.startswith(name))
    rows = performance(scenario, 60, seed=1).loc["default"]
    assert (rows.coverage > 0.95 - 3 * np.sqrt(0.95 * 0.05 / rows.n)).all()


def test_overdispersed_patients_widen_their_own_and_the_published_intervals():
    network = problem("overdispersion").network.unadjusted()
    fit, counts = (
        fit_mlnmr(network, None, FEW, seed=1),
        table("overdispersion", "ipd").groupby("treatment").outcome,
    )
    robust = np.sqrt(np.sum((counts.sem() / counts.mean()) ** 2))
    assert effect(fit, "A", "P").se == pytest.approx(robust, rel=0.07)
    assert effect(fit, "B", "P").se > 1.3 * np.sqrt(np.sum(1 / table("overdispersion").events))


def test_unequal_arms_with_unequal_variances_get_welchs_error():
    rng = np.random.default_rng(1)
    outcome = np.append(rng.normal(0, 1, 300), rng.normal(0, 3, 60))
    ipd = pd.DataFrame(
        {"study": "S", "treatment": np.repeat(["P", "A"], [300, 60]), "outcome": outcome}
    )
    welch = np.linalg.norm(ipd.groupby("treatment").outcome.sem())
    fit = fit_mlnmr(Network("continuous", ipd=ipd), None, FEW, seed=1)
    assert effect(fit, "A", "P").se == pytest.approx(welch, rel=0.07)


@pytest.mark.parametrize("interactions", ["independent", "class"])
def test_parameters_are_given_against_the_reference(interactions):
    settings = {
        "outcome": "binary",
        "covariates": MARGINS,
        "methods": ["mlnmr"],
        "reference": "PBO",
    }
    settings |= {"targets": {"own": {"study": "S1"}}, "interactions": interactions}
    results = analyse(
        prepare(settings | {"sampler": {"draws": 200}}, **split("binary", cohort("binary")))
    )
    fit, found = results.fits["mlnmr"], results.tables["parameters"].set_index("parameter").estimate
    name = "A" if interactions == "independent" else "active"
    slope = fit.interaction("A", "age") - fit.interaction("PBO", "age")
    assert fit.network.anchor == "A"
    assert found[f"interaction[{name}:age]"] == pytest.approx(slope.mean())
    own = fit.draws["prognostic[age]"] + fit.interaction("PBO", "age")
    assert found["prognostic[age]"] == pytest.approx(own.mean())
    assert "treatment[PBO]" not in found


def test_vague_priors_give_myelomas_published_answer(reference_data):
    names = ("ipd", "agd", "agd_covariates")
    given = {name: pd.read_csv(reference_data / "myeloma" / f"{name}.csv") for name in names}
    margins = {"age": "gamma"} | dict.fromkeys(
        ["iss_stage3", "response_cr_vgpr", "male"], "bernoulli"
    )
    sds = dict.fromkeys(["intercept", "treatment", "prognostic", "interaction", "smoothing"], 100)
    priors = Priors(autoscale=False, intercept_at="centre", **sds)
    model = Model(
        interactions="class",
        treatment_effects="fixed",
        priors=priors,
        baseline=Hazard(functions=11),
    )
    fit = fit_mlnmr(Network("survival", covariates=margins, **given), model, FEW, seed=1)
    means = dict(
        zip((f"{name}_mean" for name in margins), (61.66, 0.230, 0.731, 0.602), strict=True)
    )
    assert fit.diagnostics.status == "passed"
    found = conditional_effects(fit, Population(means), "Pbo").estimate
    np.testing.assert_allclose(found, [-0.66, -0.20], atol=0.04)


def test_the_most_careful_nuts_counts_every_transition(monkeypatch):
    last = nuts.attempts(sampler := Sampler(method="nuts", draws=200))[-1]
    monkeypatch.setattr("itclab.mlnmr.fit.attempts", lambda _: [last])
    fit = fit_mlnmr(problem("heterogeneity").network, None, sampler, seed=1)
    assert (len(fit.draws), fit.diagnostics.candidates) == (200, 200 * last.thin)


def test_few_draws_bear_a_smaller_pareto_k_and_a_missing_one_is_unreliable():
    def status(draws, k):
        return Diagnostics(
            "importance", np.zeros((1, draws, 1)), weight_ess=draws, pareto_k=k
        ).status

    assert [status(400, 0.65), status(4000, 0.65), status(4000, np.nan)] == [
        "failed",
        "passed",
        "failed",
    ]
    rows = pointwise(
        fit_mlnmr(Network("binary", **tables(n=40)), FIXED, Sampler(draws=400), seed=1)
    )
    doubtful = ~(rows.pareto_k <= 1 - 1 / np.log10(400))
    assert compare({"model": rows}).unreliable.item() == doubtful.sum() > 0


@pytest.mark.parametrize("errors", [None, [0.1, 0.5, 0.45]], ids=["four arms", "negative arm"])
def test_the_given_covariance_of_a_multi_arm_trial_is_used_as_it_is(errors):
    given = pd.read_csv(CASES.parent / "inputs" / "four_arm_variances" / "contrasts.csv")
    if errors:
        pairs = {"treatment": list("BCC"), "comparator": list("AAB"), "estimate": [0.2, 0.5, 0.3]}
        given = pd.DataFrame(pairs | {"study": "S", "se": errors})
    found = conditional_effects(fit_mlnmr(Network("continuous", contrasts=given), seed=1))
    both = given.merge(found, on=["treatment", "comparator"], suffixes=("", "_found"))
    np.testing.assert_allclose(both.se_found, both.se, rtol=0.03)
    np.testing.assert_allclose(both.estimate_found, both.estimate, atol=0.02)


def test_a_refit_takes_correlated_contrasts_as_they_were_given():
    given = pd.read_csv(CASES.parent / "inputs" / "four_arm_variances" / "contrasts.csv")
    fit = fit_mlnmr(Network("continuous", contrasts=given), seed=1)
    assert prior_sensitivity(fit, prior="treatment").move.max() < 0.03


def test_chance_in_a_few_draws_withholds_nothing():
    network = Network("binary", covariates=MARGINS, **tables())
    for seed in range(6):
        fit = fit_mlnmr(network, FIXED, Sampler(draws=200), seed=seed)
        assert conditional_effects(fit, network.population("S1")).estimable.all()
