"""An analysis with imputed patients, or with a covariate that a paper does not report."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from itclab import InputError, Model, Network, Sampler, analyse, fit_mlnmr, prepare, stc
from itclab.analysis.gaps.pooling import pooled_table
from itclab.analysis.run import estimate
from itclab.methods.imputation.patients import impute
from itclab.methods.unanchored import tipping_points
from itclab.mlnmr.mixing import _translation, mixed
from itclab.mlnmr.model.design import Design
from itclab.report.document import Document, Table
from itclab.report.sections import gaps
from itclab.resources import REPOSITORY

EXAMPLE = REPOSITORY / "config/analyses/binary"
WHOLE = pd.read_csv(EXAMPLE / "ipd.csv").query("study == 'ASPEN'")
IPD = WHOLE.assign(age=WHOLE.age.mask(WHOLE.index % 4 == 0))
AGD = pd.read_csv(EXAMPLE / "agd.csv").query("study == 'CEDAR'")
KINDS = {"age": "normal", "severe": "bernoulli"}
PLAIN = {"outcome": "binary", "covariates": KINDS, "targets": {"cedar": {"study": "CEDAR"}}}
IMPUTING = PLAIN | {"missing": "impute", "imputations": 3}


def row(table, method, comparator="Drug C"):
    wanted = "method == @method & treatment == 'Drug A' & comparator == @comparator"
    return table.query(f"{wanted} & estimand == 'marginal'").iloc[0]


def section(results):
    gaps.add(page := Document(""), results)
    return page


@pytest.fixture(scope="module")
def results():
    settings = {"methods": ["bucher", "maic", "stc", "mlnmr"], "interactions": "class"}
    return analyse(prepare(IMPUTING | settings | {"sampler": {"draws": 600}}, ipd=IPD, agd=AGD))


def test_the_default_refuses_gaps_and_offers_to_impute():
    with pytest.raises(InputError, match="missing: impute"):
        prepare(PLAIN | {"methods": "stc"}, ipd=IPD, agd=AGD)


def test_a_trial_that_lacks_a_covariate_is_refused_once():
    with pytest.raises(InputError, match="study ASPEN has a value of age") as error:
        prepare(IMPUTING | {"methods": "stc"}, ipd=IPD.assign(age=np.nan), agd=AGD)
    assert len(error.value.problems) == 1


def test_stc_is_pooled_from_the_tables_that_impute_gives(results):
    tables = impute(IPD, "binary", KINDS, 3, seed=1)
    each = [stc(Network("binary", ipd=t, agd=AGD, covariates=KINDS), "CEDAR") for t in tables]
    each = pd.concat(each).query("treatment == 'Drug A' & comparator == 'Drug C'")
    pooled = row(results.effects, "stc")
    assert pooled.estimate == pytest.approx(each.estimate.mean())
    assert pooled.se**2 == pytest.approx((each.se**2).mean() + 4 / 3 * each.estimate.var())
    assert "pooled over 3 imputations" in pooled.note


def test_bucher_is_that_of_all_the_patients(results):
    whole = estimate(prepare(PLAIN | {"methods": "bucher"}, ipd=WHOLE, agd=AGD))
    assert row(results.effects, "bucher").equals(row(whole.effects, "bucher"))


def test_every_interval_is_pooled_or_labelled(results):
    tables = results.tables
    unmarked = [n for n, t in tables.items() if "lower" in t and t.filter(like="imputation").empty]
    assert unmarked == ["parameters"]  # which summarises the mixed draws
    assert tables["loo"].imputation.tolist() == [1]
    assert tables["sampler"].draws.tolist() == [len(results.fits["mlnmr"].draws)] == [1500]
    assert "draws mixed over 3 imputations" in row(results.effects, "mlnmr").note
    assert set(tables["missing_information"].method) == {"maic", "stc", "mlnmr"}
    assert tables["imputed"].imputed.sum() == IPD.age.isna().sum()
    last = tables["maic_ladder"].query("treatment == 'Drug A' & comparator == 'Drug C'").iloc[-1]
    assert last.upper == pytest.approx(row(results.effects, "maic").upper)


def test_the_report_states_the_assumption_and_the_counts(results):
    page = section(results)
    assert "missing at random" in page.warnings[0]
    assert page.every(Table)[0].frame.Imputed.sum() == IPD.age.isna().sum()


def test_include_is_applied_after_each_imputation_and_to_every_method():
    settings = IMPUTING | {"methods": "bucher", "include": {"age": {"max": 55}}}
    problem = prepare(settings, ipd=IPD, agd=AGD)
    kept = [each.network.ipd for each in problem.imputations]
    assert all(own.age.max() <= 55 for own in kept)
    # Had donors been chosen among the eligible, every patient of unknown age would be kept.
    assert all((IPD.age <= 55).sum() < len(own) < (~(IPD.age > 55)).sum() for own in kept)
    results = estimate(problem)
    assert "pooled over 3" in row(results.effects, "bucher").note
    assert results.tables["excluded"].left.sum() == pytest.approx(np.mean(list(map(len, kept))))


def test_tipping_points_are_those_of_the_pooled_effects():
    settings = {"methods": ["stc", "mlnmr"], "anchored": False, "sampler": {"draws": 500}}
    ours, theirs = IPD.query("treatment == 'Drug A'"), AGD.query("treatment == 'Drug C'")
    results = estimate(prepare(IMPUTING | settings, ipd=ours, agd=theirs))
    for method in "stc", "mlnmr":
        expected = tipping_points(pd.DataFrame([row(results.effects, method)]), "odds").iloc[0]
        found, columns = row(results.tables["tipping"], method), ["upper", "e_value"]
        assert found[columns].tolist() == pytest.approx(expected[columns].tolist())


@pytest.mark.parametrize(("failures", "pooled"), [(1, True), (2, False)])
def test_imputations_that_fail_are_counted(failures, pooled):
    good = pd.DataFrame([{"treatment": "A", "estimate": 1, "lower": 0, "upper": 2, "note": "fine"}])
    bad = pd.DataFrame({"treatment": ["A", "Z"], "note": "no weights"})
    table = pooled_table([bad] * failures + [good] * (10 - failures), 0.95)
    assert table.estimate.notna().tolist() == [pooled]
    assert table.note[0].endswith(f"no estimate in {failures} of 10 imputations: no weights")


@pytest.mark.parametrize("effects", ["fixed", "random"])
def test_translated_coefficients_predict_the_same_for_every_patient(effects):
    model = Model(treatment_effects=effects)
    tables = WHOLE, WHOLE.assign(age=WHOLE.age + 7)
    to, source = (
        Design(Network("binary", ipd=t, agd=AGD, covariates=KINDS), model) for t in tables
    )
    theirs, x = np.random.default_rng(0).normal(size=len(to.names)), np.array([70, 1])
    ours = _translation(source, to) @ theirs
    assert to.row(x) @ to.arms @ ours == pytest.approx(source.row(x) @ source.arms @ theirs)
    effects = np.diff(source.row(x) @ source.treatments @ theirs)
    assert np.diff(to.row(x) @ to.treatments @ ours) == pytest.approx(effects)


def test_a_mixture_has_rubins_variance_and_refuses_another_model(results):
    fit = results.fits["mlnmr"].parts[0]
    both = mixed([fit, replace(fit, chains=fit.chains + 1)])
    assert both.coefficients.var(axis=0) == pytest.approx(fit.coefficients.var(axis=0) + 1.5 * 0.5)
    with pytest.raises(InputError, match="cannot be mixed"):
        mixed([fit, fit_mlnmr(fit.network.unadjusted(), sampler=Sampler(draws=200), seed=1)])


def test_a_borrowed_mean_is_noted_and_moved_by_half_an_sd():
    settings = PLAIN | {"methods": ["maic", "stc"]}
    results = analyse(prepare(settings, ipd=WHOLE, agd=AGD.assign(age_mean=np.nan, age_sd=np.nan)))
    assert "CEDAR does not report age, borrowed" in row(results.effects, "stc").note
    assert "borrowed" not in row(results.effects, "maic").note
    moved, sd = row(results.tables["borrowed"], "stc"), WHOLE.age.std(ddof=0)
    for way, sign in ("down", -1), ("up", 1):
        told = AGD.assign(age_mean=WHOLE.age.mean() + sign * sd / 2, age_sd=sd)
        direct = stc(Network("binary", ipd=WHOLE, agd=told, covariates=KINDS), "CEDAR").iloc[0]
        found = moved[[f"estimate_{way}", f"lower_{way}"]].tolist()
        assert found == pytest.approx([direct.estimate, direct.lower], abs=1e-3)
    assert "does not report age" in section(results).warnings[0]


def test_a_borrowed_sd_that_moves_nothing_is_no_warning():
    results = analyse(prepare(PLAIN | {"methods": "stc"}, ipd=WHOLE, agd=AGD.assign(age_sd=np.nan)))
    assert set(results.tables["borrowed"].moved) == {"sd"}
    assert not section(results).warnings


def test_draws_that_cannot_be_mixed_are_pooled_by_rubins_rules_and_say_so():
    rng = np.random.default_rng(1)
    ours = IPD.assign(time=rng.exponential(size=len(IPD)), status=1).head(240)
    settings = IMPUTING | {"outcome": "survival", "methods": "mlnmr", "sampler": {"draws": 500}}
    # Other patients give the spline other knots.
    settings |= {"include": {"age": {"max": 55}}, "targets": {"ours": {"study": "ASPEN"}}}
    results = estimate(
        prepare(
            settings | {"imputations": 2},
            ipd=ours.assign(treatment=rng.choice(["Drug A", "Placebo"], 240)),
        )
    )
    assert "pooled over 2 imputations" in row(results.effects, "mlnmr", "Placebo").note
    assert results.tables["remarks"].remark.str.contains("Rubin's rules").any()
