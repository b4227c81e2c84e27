"""Arms' outcomes, curves and legs, against SciPy, statsmodels, formulas and a bootstrap."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

import itclab
from itclab import AdjustedComparison, InputError, Network, Population
from itclab.methods import adjust
from itclab.methods.absolute.outcomes import weighted
from itclab.methods.absolute.quantities import CONSTANT_HAZARD, Quantity
from itclab.methods.adjustment.routes import routes
from itclab.methods.anchored import by_weighting
from itclab.methods.maic import maic_weights
from itclab.methods.matching import Matching
from itclab.report.document import Document, Figure, Table
from itclab.report.sections import quoted
from tests.simulate import MARGINS, cohort, split

NUMBERS = ["estimate", "se", "lower", "upper"]
OUTCOMES = ["binary", "continuous", "count", "survival"]
TWO = {"S1": ("PBO", "A"), "S2": ("PBO", "B")}
THREE = {"S1": ("PBO", "A"), "S0": ("PBO", "A"), "S2": ("PBO", "B")}


def data(outcome, trials=TWO, anchored=True, **options):
    rows = cohort(outcome, trials=trials, **options)
    rows = rows if anchored else rows[rows.treatment != "PBO"]
    tables = split(outcome, rows, ("S0", "S1"))
    return tables, Network(outcome, **tables, covariates=MARGINS, anchored=anchored)


def weights(ipd, network):
    target = network.population("S2").summaries
    mean, sd = [target["age_mean"], target["male_mean"]], [target["age_sd"], np.nan]
    return maic_weights(ipd[list(MARGINS)].to_numpy(float), mean, sd)[0]


def product_limit(rows, w, time):
    """Survival and RMST at a time, and the median, by the textbook's loop."""
    t, status, entry = rows[["time", "status", "entry"]].to_numpy().T
    events = np.unique(t[status == 1])
    curve = np.cumprod(
        [1 - w @ ((t == u) & (status == 1)) / (w @ ((entry < u) & (u <= t))) for u in events]
    )
    steps = np.append(1, curve[events <= time])
    widths = np.diff([0, *events[events <= time], time])
    return np.array([steps[-1], steps @ widths, np.append(events[curve <= 0.5], np.nan)[0]])


def arm(comparison, treatment, source="adjusted"):
    rows = comparison.outcomes()
    return rows[(rows.treatment == treatment) & (rows.source == source)].set_index("quantity")


def pick(rows, **labels):
    (index,) = rows.index[(rows[list(labels)] == pd.Series(labels)).all(axis=1)]
    return rows.loc[index, NUMBERS].astype(float)


@pytest.mark.parametrize("method", ["maic", "stc"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_legs_add_up_to_the_effect_and_to_buchers(outcome, method):
    _, network = data(outcome)
    legs = AdjustedComparison(network, "S2", method).legs().query("measure == 'link'")
    theirs = pick(legs, leg="published")
    for adjusted, effects in enumerate(
        [itclab.bucher(network), getattr(itclab, method)(network, "S2")]
    ):
        ours, both = (pick(legs, leg=leg, adjusted=adjusted) for leg in ("ours", "indirect"))
        assert_allclose(both, pick(effects, treatment="A", comparator="B"))
        assert_allclose(both[:2], [ours.estimate - theirs.estimate, np.hypot(ours.se, theirs.se)])


@pytest.mark.parametrize("method", ["maic", "stc"])
@pytest.mark.parametrize("own_trials", ["apart", "pooled"])
@pytest.mark.parametrize("outcome", ["binary", "survival"])
def test_several_trials_are_pooled_as_the_effects_are(outcome, own_trials, method):
    _, network = data(outcome, THREE)
    comparison = AdjustedComparison(network, "S2", method, own_trials=own_trials)
    effects = getattr(itclab, method)(network, "S2", own_trials=own_trials)
    ours = pick(comparison.legs(), leg="ours", adjusted=True, study="S0, S1", measure="link")
    assert_allclose(ours, pick(effects, treatment="A", comparator="PBO"))
    studies = set(arm(comparison, "A").study)
    assert studies == ({"S0", "S1"} if own_trials == "apart" else {"S0, S1"})
    assert comparison.effects()[NUMBERS].notna().all(axis=None)


@pytest.mark.parametrize("own_trials", ["apart", "pooled"])
@pytest.mark.parametrize("method", ["maic", "stc"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_an_unanchored_comparison_has_the_naive_one_beside_it(outcome, method, own_trials):
    tables, network = data(outcome, THREE, anchored=False, n=80)
    legs = AdjustedComparison(network, "S2", method, own_trials=own_trials).legs()
    effects = getattr(itclab, f"unanchored_{method}")(network, "S2", own_trials=own_trials)
    assert_allclose(pick(legs, adjusted=True, measure="link"), pick(effects, treatment="A"))
    assert legs[NUMBERS].notna().all(axis=None)
    ipd, agd, naive = tables["ipd"], tables["agd"], pick(legs, adjusted=False, measure="link")
    if outcome == "survival":
        rows = pd.concat([ipd, agd])
        fit = sm.PHReg(rows.time, 1.0 * (rows[["treatment"]] == "A"), rows.status, ties="efron")
        expected = fit.fit().params[0]
    elif outcome == "binary":
        expected = logit(ipd.outcome.mean()) - logit(agd.events / agd.n).item()
    elif outcome == "count":
        expected = np.log(ipd.outcome.sum() / ipd.exposure.sum() * agd.exposure / agd.events).item()
    else:
        expected = ipd.outcome.mean() - agd["mean"].item()
    assert naive.estimate == pytest.approx(expected)


def test_risk_differences_apply_the_odds_ratio_to_the_published_risk():
    tables, network = data("binary")
    risks = (tables["agd"].events / tables["agd"].n).set_axis(tables["agd"].treatment)
    link = pick(itclab.maic(network, "S2"), treatment="A", comparator="B")
    risks["A"] = expit(logit(risks["B"]) + link.estimate)
    effects = AdjustedComparison(network, "S2").effects()
    assert len(effects) == 8
    for row in effects.itertuples():
        scale = np.log if row.measure == "log_risk_ratio" else float
        assert row.estimate == pytest.approx(
            scale(risks[row.treatment]) - scale(risks[row.comparator])
        )
    # At the level where the odds ratio's interval just reaches 1, the others reach no effect too.
    level = 2 * stats.norm.cdf(abs(link.estimate) / link.se) - 1
    rows = AdjustedComparison(network, "S2", level=level).effects().query("comparator == 'B'")
    assert_allclose(rows[["lower", "upper"]].abs().min(axis=1), 0, atol=1e-4)


def test_weighted_curves_with_late_entry_are_the_product_limit():
    tables, network = data("survival", late=True)
    ipd, comparison = tables["ipd"], AdjustedComparison(network, "S2", times=[1.5])
    own = (ipd.treatment == "A").to_numpy()
    rows, w = ipd[own], weights(ipd, network)[own]
    found = arm(comparison, "A").estimate[["survival", "rmst", "median"]]
    assert_allclose(found, expected := product_limit(rows, w, 1.5), rtol=1e-6)
    curve = comparison.curves([0.4, 1.5], steps=False).query(
        "treatment == 'A' and source == 'adjusted'"
    )
    at_risk = [w @ ((rows.entry <= t) & (t <= rows.time)) * w.sum() / (w @ w) for t in curve.time]
    assert_allclose(curve.at_risk, at_risk, atol=0.051)
    assert curve.estimate.iloc[1] == pytest.approx(expected[0])


def test_a_published_curve_has_scipys_band_and_the_median_inverts_it():
    tables, network = data("survival")
    rows = tables["agd"].query("treatment == 'PBO'")
    curve = stats.ecdf(stats.CensoredData.right_censored(rows.time, rows.status == 0)).sf
    band = curve.confidence_interval(0.9, method="log-log")
    found = arm(AdjustedComparison(network, "S2", level=0.9, times=[1.5]), "PBO", "published")
    for column, own in {"estimate": curve, "lower": band.low, "upper": band.high}.items():
        assert found[column]["survival"] == pytest.approx(own.evaluate(1.5))
        assert found[column]["median"] == own.quantiles[own.probabilities.round(12) <= 0.5][0]


def test_standard_errors_match_a_bootstrap_that_finds_the_weights_again():
    slopes = {name: [0.15, 0.4] for name in ("PBO", "A", "B")}
    tables, network = data("survival", n=250, slopes=slopes)
    ipd = tables["ipd"].assign(time=lambda rows: np.ceil(rows.time * 10) / 10)
    network = Network("survival", **tables | {"ipd": ipd}, covariates=MARGINS)
    rng, own, draws = np.random.default_rng(0), (ipd.treatment == "A").to_numpy(), []
    fixed = weights(ipd, network)
    for _ in range(300):
        drawn = np.where(own, *(rng.choice(np.flatnonzero(x), len(own)) for x in (own, ~own)))
        rows = ipd.iloc[drawn]
        w = weights(rows, network)
        arms = [(own, w), (~own, w), (own, fixed[drawn])]
        draws.append([product_limit(rows[x], each[x], 1.0)[:2] for x, each in arms])
    treated, control, known = np.swapaxes(draws, 0, 1)
    comparison = AdjustedComparison(network, "S2", times=[1.0])
    found = arm(comparison, "A").se[["survival", "rmst"]]
    assert_allclose(found, treated.std(axis=0), rtol=0.12)  # three Monte Carlo errors
    assert (found < known.std(axis=0)).all()
    legs = comparison.legs().query("leg == 'ours' and adjusted and measure != 'link'")
    assert_allclose(legs.se, (treated - control).std(axis=0), rtol=0.12)


def test_stc_averages_the_cox_regressions_curves():
    tables, network = data("survival")
    ipd, people = tables["ipd"], pd.DataFrame({"age": [50.0, 62.0, 70.0], "male": [0, 1, 1]})

    def design(rows, treated):
        return np.column_stack([rows.age - 60, rows.male, treated, treated * (rows.age - 60)])

    x = design(ipd, 1.0 * (ipd.treatment == "A"))
    beta = sm.PHReg(ipd.time, x, ipd.status).fit().params
    events = ipd.time[(ipd.status == 1) & (ipd.time <= 1.5)]
    hazard = sum(1 / (np.exp(x @ beta) @ (ipd.time >= time)) for time in events)
    target = Population.from_rows(people)
    comparison = AdjustedComparison(network, target, "stc", times=[1.5], modifiers=["age"])
    for name, treated in {"A": np.ones(3), "PBO": np.zeros(3)}.items():
        expected = np.exp(-hazard * np.exp(design(people, treated) @ beta)).mean()
        assert arm(comparison, name).estimate["survival"] == pytest.approx(expected, rel=1e-4)
    assert comparison.effects().empty
    assert "baseline" in dict(comparison.remarks)["marginal rmst_difference"]


def test_a_baseline_of_our_own_gives_our_weighted_difference():
    tables, network = data("binary")
    ipd = tables["ipd"].assign(w=weights(tables["ipd"], network))
    risks = {name: np.average(x.outcome, weights=x.w) for name, x in ipd.groupby("treatment")}
    comparison = AdjustedComparison(network, network.population("S2"), baseline="S1")
    found = pick(comparison.effects(), treatment="A", measure="risk_difference")
    assert found.estimate == pytest.approx(risks["A"] - risks["PBO"])
    assert_allclose(found, pick(comparison.legs(), adjusted=True, measure="risk_difference"))


def test_nothing_is_extrapolated_and_a_median_may_not_be_reached():
    _, network = data("survival", effect={"PBO": -1.5, "A": -2.5, "B": -2})
    comparison = AdjustedComparison(network, "S2", times=[1e-6, 50])
    rows = comparison.outcomes()
    assert rows[rows.time == 50].estimate.isna().all()
    assert rows[rows.time == 50].note.str.contains("beyond").all()
    assert comparison.effects().query("time == 50").estimate.isna().all()
    assert arm(comparison, "A").note["median"] == "not reached"
    early = pick(rows, treatment="B", quantity="survival", time=1e-6)
    assert_allclose(early[["estimate", "lower", "upper"]], [1, 0.025 ** (1 / 150), 1])


def test_an_arm_without_events_has_an_exact_interval():
    tables, _ = data("binary")
    tables["agd"].loc[tables["agd"].treatment == "B", "events"] = 0
    comparison = AdjustedComparison(Network("binary", **tables, covariates=MARGINS), "S2")
    found = arm(comparison, "B", "published").loc["risk"]
    assert_allclose([found.lower, found.upper], stats.binomtest(0, 150).proportion_ci(), atol=1e-9)
    assert np.isfinite(comparison.legs()[NUMBERS]).all(axis=None)


def test_the_constant_hazard_is_found_over_its_whole_range():
    hazard = np.logspace(-6, 5, 45)
    assert_allclose(np.exp(CONSTANT_HAZARD.forward(-np.expm1(-hazard) / hazard)), hazard, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "bucher"}, "maic or stc"),
        ({"times": [1]}, "survival outcome only"),
        ({"modifiers": ["age"]}, "for stc alone"),
        ({"estimand": "conditional"}, "only an anchored STC"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        AdjustedComparison(data("binary")[1], "S2", **options)


def analysed(tables, **settings):
    settings |= {"outcome": "survival", "covariates": MARGINS, "methods": ["maic"]}
    return itclab.analyse(itclab.prepare(settings | {"targets": {"t": {"study": "S2"}}}, **tables))


@pytest.mark.parametrize("exported", [False, True])
def test_patients_times_leave_only_if_they_are_exported(exported):
    tables, _ = data("survival")
    results = analysed(tables, export={"patients": exported})
    exact = tables["ipd"].query("status == 1").time
    medians = results.tables["arm_outcomes"].query("quantity == 'median'")
    assert medians[["estimate", "lower", "upper"]].isin(list(exact)).any(axis=None) == exported
    assert results.tables["adjusted_survival"].time.isin(exact).any() == exported
    assert set(results.effects.measure) == {"link", "rmst_difference", "survival_difference"}


def test_a_hazard_ratio_alone_gives_legs_and_says_why_there_is_no_more():
    tables, _ = data("survival")
    ratio = {"study": "S2", "treatment": "B", "comparator": "PBO", "estimate": -0.4, "se": 0.2}
    baseline = {"study": ["S2"], "age_mean": 59, "age_sd": 8, "male_mean": 0.4}
    paper = {"contrasts": pd.DataFrame([ratio]), "agd_covariates": pd.DataFrame(baseline)}
    results = analysed({"ipd": tables["ipd"]} | paper)
    assert_allclose(pick(results.tables["legs"], leg="published")[:2], [-0.4, 0.2])
    assert set(results.effects.measure) == {"link"}
    remarks = results.tables["remarks"].set_index("topic").remark
    assert "only contrasts" in remarks["marginal rmst_difference"]


@pytest.mark.parametrize("outcome", OUTCOMES[:3])
def test_pooled_arms_have_the_contrast_that_maic_finds_within_trials(outcome):
    _, network = data(outcome, THREE)
    (pair,) = routes(network, "S2", pooled=True)[0].own["PBO"]
    matching, mean = (
        Matching.of(network, network.population("S2")),
        Quantity.mean(network.kind.link().name),
    )
    link = pick(
        itclab.maic(network, "S2", own_trials="pooled", treatment_effects="fixed"),
        treatment="A",
        comparator="PBO",
    )
    found = weighted(pair.arms, matching, [mean]).contrasts[mean]
    assert found.estimate == pytest.approx(link.estimate)
    assert found.se == pytest.approx(link.se, rel=0.03)  # their leverages differ


def test_reused_trials_repeat_no_bootstrap(monkeypatch):
    _, network = data("binary")
    trials = by_weighting(network, "S2", None, None, resamples=50, seed=1)
    expected = pick(trials.effects(), treatment="A", comparator="B")
    monkeypatch.delattr(adjust, "bootstrap")
    (comparison := AdjustedComparison(network, "S2", resamples=50, seed=1)).reuse(trials)
    assert_allclose(
        pick(comparison.legs(), leg="indirect", adjusted=True, measure="link"), expected
    )


def test_the_report_shows_the_legs_the_arms_and_the_curves():
    results = analysed(data("survival", effect={"PBO": -0.5, "A": -2.5, "B": -1})[0])
    quoted.add(page := Document("Report"), results)
    legs, arms = (table.frame for table in page.every(Table))
    ratio = legs.query("Leg == 'Indirect' and Adjustment == 'MAIC'")["Hazard ratio"].item()
    link = pick(results.effects, treatment="A", comparator="B", measure="link")
    assert_allclose(ratio.values, np.exp(link[["estimate", "lower", "upper"]]))
    assert str(arms.Median[0]) == "not reached"
    assert len(page.every(Figure)) == 1
