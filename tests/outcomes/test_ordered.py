"""An ordered outcome, from its tables to its report."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import itclab
from itclab import InputError, Model, Network, Population, Sampler, fit_mlnmr
from itclab.analysis.run import estimate as estimated
from itclab.methods.weighting import weighting_report
from itclab.mlnmr.criteria import data_points, residual_dic, residuals
from itclab.mlnmr.levels import level_probabilities
from itclab.mlnmr.posterior.cuts import UNREPORTED, with_cuts
from itclab.mlnmr.prior_predictive import prior_predictive
from itclab.report.compose import compose
from itclab.report.document import Table
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.estimators import estimate, problems
from itclab.simulation.settings import messages
from tests.outcomes.ordered_trials import LEVELS, tables
from tests.published_networks import VAGUE, analysed, assert_matches, assert_model, expected
from tests.simulate import MARGINS

FIXED, QUICK = Model(treatment_effects="fixed"), Sampler(draws=2000)
A_B = itclab.Estimand(treatment="A", comparator="B", target="BC")


def arms(**changes):
    rows = {"study": list("SSTT"), "treatment": list("ABAB"), "n": 50, "some": [30, 40, 25, 35]}
    return pd.DataFrame(rows | {"much": [20, 30, 15, 22], "full": [5, 12, 4, 9]} | changes)


def scenario(n=600, published=(), **keys):
    shared = {"modifiers": 0.4, "class": "drug"}
    theirs = {"data": "agd", "n": n, "allocation": ["B", "C"], "means": 0.5, "omits": ["much"]}
    usual = {
        "outcome": "ordered",
        "levels": {"some": 0, "much": 0.7, "full": 1.8},
        "covariates": {"x": "normal"},
        "prognostic": 0.8,
        "treatments": {"C": {}, "A": {"effect": 1} | shared, "B": {"effect": 0.4} | shared},
        "trials": {
            "AC": {"data": "ipd", "n": n, "allocation": ["A", "C"]},
            "BC": theirs | dict(published),
        },
    }
    return itclab.Simulate(**usual | keys)


@pytest.mark.parametrize("model", ["fixed", "random"])
def test_the_published_answers(reference_data, tmp_path, model):
    settings = {"outcome": "ordered", "link": "probit", "levels": ["PASI50", "PASI75", "PASI90"]}
    settings |= {"methods": ["nma"], "treatment_effects": model, "inconsistency": []}
    settings |= {"priors": VAGUE | {"treatment": 10, "heterogeneity": 2.5}}
    results = analysed(
        reference_data, "hta_psoriasis", tmp_path, sampler={"draws": 10_000}, **settings
    )
    parameters = results.tables["parameters"].set_index("parameter")
    for cut in assert_model(results, expected(reference_data, "hta_psoriasis", model)):
        assert cut.quantity == "cut"
        assert_matches(cut, *parameters.loc[f"cut[{cut.at}]", ["estimate", "se"]])
    assert results.tables["dic"].rows.item() == 58


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_one_trials_patients_give_the_maximum_likelihood_fit(link):
    ipd = tables(n=1000)["ipd"].query("study == 'S1'")
    network = Network("ordered", ipd=ipd, covariates={"male": "bernoulli"}, levels=LEVELS)
    fit = fit_mlnmr(network, Model(link=link, modifiers=()), QUICK, seed=1)
    x = ipd[["male"]].assign(A=1.0 * (ipd.treatment == "A"))
    theirs = OrderedModel(ipd.outcome, x, distr=link).fit(method="bfgs", disp=False)
    effect = itclab.conditional_effects(fit, network.population("S1"), "PBO").iloc[0]
    assert effect.estimate == pytest.approx(theirs.params.A, abs=0.15 * theirs.bse.A)
    assert effect.se == pytest.approx(theirs.bse.A, rel=0.1)
    cuts = with_cuts(fit, fit.draws).filter(like="cut[").mean()
    assert cuts.tolist() == pytest.approx(np.exp(theirs.params[-2:]).cumsum().tolist(), abs=0.01)
    assert residual_dic(fit).penalty == pytest.approx(5, abs=0.6)
    assert data_points(fit) == len(residuals(fit)) == len(ipd)


@pytest.mark.parametrize("seed", range(3))
def test_no_label_or_order_of_rows_changes_an_effect(seed):
    rng = np.random.default_rng(seed)
    counts = -np.sort(-rng.integers(0, 50, (4, 3)), axis=1).astype(float)
    counts[2:, rng.integers(3)] = np.nan
    agd = arms(**dict(zip(LEVELS, counts.T, strict=True)))
    renamed = agd.iloc[rng.permutation(4)].replace({"A": "Z", "S": "U"})
    renamed = renamed.rename(columns={"some": "z", "full": "a"})
    first, second = (
        itclab.conditional_effects(
            fit_mlnmr(Network("ordered", agd=table, levels=levels), FIXED, QUICK, seed=1), None, "B"
        ).iloc[0]
        for table, levels in [(agd, LEVELS), (renamed, ["z", "much", "a"])]
    )
    assert first.estimate == pytest.approx(second.estimate, abs=0.15 * first.se)


def test_probabilities_and_marginal_effects_recover_each_levels_truth():
    network = itclab.generate(scenario(6000), 1).network()
    fit = fit_mlnmr(network, Model(interactions="class"), QUICK, seed=1)
    x, cuts = np.random.default_rng(0).normal(0.5, 1, (200_000, 1)), np.array([0, 0.7, 1.8])
    etas = {"A": 1 + 1.2 * x, "B": 0.4 + 1.2 * x, "C": 0.8 * x}
    truth = np.array([expit(eta - cuts).mean(axis=0) for eta in etas.values()])
    found = level_probabilities(fit, target := network.population("BC"), "BC")
    assert found.level.tolist() == LEVELS * 3
    assert (np.abs(found.estimate - truth.ravel()) < 3.5 * found.se).all() and found.se.max() < 0.02
    effects = itclab.marginal_effects(fit, target, "BC", "link", "C").query("treatment == 'A'")
    assert (np.abs(effects.estimate - logit(truth[0]) + logit(truth[2])) < 3.5 * effects.se).all()
    known = level_probabilities(fit, target, ("C", 0.3)).query("treatment == 'C'").estimate
    assert known.iloc[0] == pytest.approx(0.3, abs=1e-3) and known.is_monotonic_decreasing
    assert prior_predictive(fit.design, draws=50, seed=1).quantity.nunique() == 3


def test_a_level_that_a_paper_omits_needs_its_treatments_slopes():
    network = itclab.generate(scenario(), 1).network()
    fit, target = fit_mlnmr(network, None, QUICK, seed=1), network.population("BC")
    rows = level_probabilities(fit, target, "BC")
    lost = rows[rows.estimate.isna()][["treatment", "level", "note"]]
    assert lost.to_numpy().tolist() == [["B", "much", UNREPORTED]]
    effects = itclab.marginal_effects(fit, target, "BC", reference="B")
    assert effects.estimate.isna().tolist() == (effects.level == "much").tolist()


def test_only_a_trial_whose_patients_all_fare_alike_is_left_out():
    agd = arms(some=[50, 50, 0, 0], much=[20, 30, np.nan, np.nan], full=[5, 12, 0, 0])
    assert Network("ordered", agd=agd, levels=LEVELS).eventless == ("T",)


def test_an_analysis_gives_every_level_in_its_tables_and_report():
    settings = {"outcome": "ordered", "levels": LEVELS, "methods": ["nma", "mlnmr"]}
    clinic = {"age_mean": 60, "age_sd": 8, "male_mean": 0.5}
    settings |= {"covariates": MARGINS, "targets": {"trial": {"study": "S4"}, "clinic": clinic}}
    settings |= {"sampler": {"draws": 1000}, "better": "higher", "inconsistency": []}
    results = itclab.analyse(itclab.prepare(settings, **tables(n=60)))
    effects = results.effects.dropna(subset="estimate")
    by_level = (effects.method == "mlnmr") & (effects.estimand == "marginal")
    assert list(effects)[-1] == "level" and set(effects.level[~by_level]) == {""}
    assert effects[by_level].groupby("level").size().to_dict() == dict.fromkeys(LEVELS, 3 * 6)
    assert results.tables["level_probabilities"].groupby("method").size().tolist() == [9, 9]
    remarks = results.tables["remarks"].query("topic == 'level probabilities'")
    assert remarks.target.tolist() == ["clinic"] * 2
    shown = {table.caption: table.frame for table in compose(results).every(Table)}
    assert "At least much" in shown["The arms, as read."]
    chances = [frame for caption, frame in shown.items() if caption.startswith("Probability of")]
    assert [list(frame) for frame in chances] == [["Treatment", *LEVELS]] * 2
    differences = next(frame for caption, frame in shown.items() if "Risk difference" in caption)
    assert differences.Estimand.tolist() == [f"marginal, {level}" for level in LEVELS]


def test_imputed_covariates_give_every_level_too():
    data = tables(n=30)
    data["ipd"] = data["ipd"].assign(age=lambda rows: rows.age.mask(rows.index % 15 == 0))
    settings = {"outcome": "ordered", "levels": LEVELS, "methods": "mlnmr", "missing": "impute"}
    settings |= {"covariates": {"age": "normal"}, "targets": {"trial": {"study": "S1"}}}
    settings |= {"imputations": 2, "treatment_effects": "fixed", "sampler": {"draws": 500}}
    found = estimated(itclab.prepare(settings, **data)).tables
    assert found["level_probabilities"].estimate.count() == 9
    assert set(found["missing_information"].level) == {"", *LEVELS}


@pytest.mark.parametrize(
    ("agd", "levels", "message"),
    [
        (
            arms(much=[31, 30, 15, 22]),
            LEVELS,
            r"study S, treatment A\): much cannot exceed a lower",
        ),
        (arms(much=np.nan, full=[31, 1, 1, 1]), LEVELS, "full cannot exceed a lower"),
        (arms(some=[51, 40, 25, 35]), LEVELS, "some cannot exceed n"),
        (arms(some=np.nan, much=np.nan, full=[1, 1, 1, np.nan]), LEVELS, "reports no level"),
        (arms(full=[5, "few", 4, 9]), LEVELS, "full must be a whole number.* but is few"),
        (arms(full=[5, 0.2, 4, -1]), LEVELS, "full must be a whole number"),
        (arms(full=np.nan), LEVELS, "no arm reports full; leave it out"),
        (arms(some=[9, 9, None, None], full=[None, None, 4, 9]), LEVELS[::2], "full together with"),
        (arms(), ["some", "most"], "has no column most"),
        (arms(), [], "needs two or more levels"),
        (arms(), ["some", "Some"], "listed twice"),
        (arms(), ["some", "n"], "cannot be called n"),
    ],
)
def test_faulty_arms_and_levels_are_refused(agd, levels, message):
    with pytest.raises(InputError, match=message):
        itclab.prepare({"outcome": "ordered", "levels": levels, "methods": ["nma"]}, agd=agd)


def test_a_patient_cannot_reach_more_levels_than_there_are():
    with pytest.raises(InputError, match="number of levels reached, from 0 to 2, but is 3"):
        Network("ordered", ipd=tables(n=20)["ipd"], levels=LEVELS[:2])


@pytest.mark.parametrize(
    "method",
    [
        lambda network, _: itclab.bucher(network),
        lambda network, _: itclab.fit_bridge(network),
        lambda _, __: itclab.prepare({"outcome": "ordered", "levels": LEVELS, "methods": "bucher"}),
        itclab.maic,
        itclab.stc,
        itclab.maic_ladder,
        itclab.stc_ladder,
        itclab.unanchored_maic,
        itclab.unanchored_stc,
        lambda network, study: itclab.AdjustedComparison(network, study, "maic"),
        lambda network, study: weighting_report(
            network, network.arms_of("AC"), network.population(study)
        ),
    ],
)
def test_the_frequentist_methods_refuse_it(method):
    drawn = itclab.generate(scenario(), 1).tables()
    anchored = method not in (itclab.unanchored_maic, itclab.unanchored_stc)
    network = Network(
        "ordered", covariates={"x": "normal"}, levels=LEVELS, anchored=anchored, **drawn
    )
    with pytest.raises(InputError, match="only nma and mlnmr can analyse an ordered outcome"):
        method(network, "BC")


def test_a_contrast_serves_nma_but_not_mlnmr():
    contrast = {"study": ["S9"], "treatment": "D", "comparator": "PBO", "estimate": 1, "se": 0.2}
    paper = pd.DataFrame({"study": ["S9"], "age_mean": 62, "age_sd": 7, "male_mean": 0.4})
    data = tables(n=40) | {"contrasts": pd.DataFrame(contrast), "agd_covariates": paper}
    network = Network("ordered", covariates=MARGINS, levels=LEVELS, **data)
    fit = fit_mlnmr(network.unadjusted(), FIXED, QUICK, seed=1)
    effect = itclab.conditional_effects(fit, Population({}), "PBO").set_index("treatment").loc["D"]
    assert (effect.estimate, effect.se) == pytest.approx((1, 0.2), abs=0.03)
    assert data_points(fit) == 5 * 40 + 9 + 1
    with pytest.raises(InputError, match="study S9 gives only contrasts"):
        fit_mlnmr(network, seed=1)


def test_single_arms_are_refused():
    data = {name: rows.query("study in ['S1', 'S3']") for name, rows in tables(n=20).items()}
    data = {name: rows.query("treatment != 'PBO'") for name, rows in data.items()}
    network = Network("ordered", covariates=MARGINS, levels=LEVELS, anchored=False, **data)
    with pytest.raises(InputError, match="cannot have single-arm trials"):
        fit_mlnmr(network, seed=1)


def test_a_simulated_network_is_that_of_its_tables():
    trials = itclab.generate(scenario(40), 1)
    read = Network("ordered", covariates={"x": "normal"}, levels=LEVELS, **trials.tables())
    assert read.agd.much.isna().all()
    for ours, theirs in zip(
        pickle.loads(pickle.dumps(trials.network())).arms, read.arms, strict=True
    ):
        np.testing.assert_array_equal(ours.reached, theirs.reached)
        np.testing.assert_array_equal(ours.response, theirs.response)


def test_a_study_scores_mlnmr_against_the_first_levels_truth():
    simulate = scenario(4000)
    estimator = Estimator(method="mlnmr", interactions="class", sampler={"draws": 500})
    assert not list(problems(estimator, simulate, A_B))
    (row,) = estimate(estimator, [itclab.generate(simulate, 1)], A_B, [1])
    assert abs(row["estimate"] - itclab.true_value(simulate, A_B)) < 3.5 * row["se"] < 0.4
    assert "only nma and mlnmr" in next(problems(Estimator(method="maic"), simulate, A_B))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"levels": {"some": 0, "much": -1}}, "cut must be 0, and each of the others higher"),
        ({"published": {"omits": LEVELS}}, "at least one level"),
        ({"published": {"omits": ["most"]}}, "unknown level"),
        ({"published": {"data": "ipd"}}, "individual data show every level"),
        ({"published": {"data": "contrasts"}}, "must give ipd or agd"),
    ],
)
def test_a_faulty_scenario_is_refused(keys, message):
    assert message in messages(scenario(**keys))[0]
