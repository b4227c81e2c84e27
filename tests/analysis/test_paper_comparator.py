"""MAIC and STC against a paper, from the YAML to the tables that a submission quotes."""

import numpy as np
import pandas as pd
import pytest
import yaml

from itclab import analyse, load, prepare
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.anchored import OWN_FOLLOW_UP, bucher, maic
from itclab.methods.ladder import maic_ladder, stc_ladder
from itclab.methods.unanchored import unanchored_maic, unanchored_stc
from tests.methods.outcomes import OUTCOMES, effect, tables
from tests.methods.test_matching import MARGINS, PAPER, UNREPORTED, patients, with_paper

NUMBERS = ["estimate", "se", "lower", "upper"]


@pytest.mark.parametrize(
    ("outcome", "published", "maicplus"),
    [
        ("binary", {"agd": "agd_binary.csv"}, 0.529),
        ("survival", {"agd": "agd_survival.csv"}, 0.267),
        ("survival", {"contrasts": "contrasts.csv"}, 0.267),
    ],
)
def test_the_example_of_maicplus(reference_data, tmp_path, outcome, published, maicplus):
    files = {"ipd": "ipd.csv", "agd_covariates": "baseline.csv"} | published
    settings = {key: str(reference_data / "maic_example" / name) for key, name in files.items()}
    covariates = {"AGE": "normal", "SEX": "categorical", "ECOG0": "bernoulli"}
    settings |= {"covariates": covariates | {"SMOKE": "bernoulli", "N_PR_THER": "normal"}}
    settings |= {"outcome": outcome, "targets": {"theirs": {"study": "THEIRS"}}, "methods": "maic"}
    (tmp_path / "analysis.yaml").write_text(yaml.safe_dump(settings))
    found = effect(analyse(load(tmp_path / "analysis.yaml")).effects.query("measure == 'link'"))
    assert np.exp(found.estimate) == pytest.approx(maicplus, rel=0.005)
    assert (OWN_FOLLOW_UP in found.note) == ("contrasts" in published)


def run(outcome="binary", ipd=None, paper=PAPER, published=None, **settings):
    defaults = {"outcome": outcome, "covariates": MARGINS, "methods": ["maic", "stc"]}
    problem = prepare(
        defaults | {"targets": {"theirs": {"study": "BC"}}} | settings,
        ipd=patients(outcome) if ipd is None else ipd,
        agd_covariates=pd.DataFrame([UNREPORTED | paper]),
        **published or {"agd": tables(outcome)["agd"].drop(columns=["x_mean", "x_sd"])},
    )
    return analyse(problem)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(("anchored", "own_trials"), [(True, "pooled"), (False, "apart")])
def test_the_last_rung_is_the_reported_effect(outcome, anchored, own_trials):
    ipd = patients(outcome).assign(study=np.repeat(["S1", "S2"], 200))
    match = {"male": ["shares"], "x": ["mean"]}
    results = run(outcome, ipd, anchored=anchored, own_trials=own_trials, match=match, resamples=20)
    for method, order in ("maic", ["", *match]), ("stc", ["", *MARGINS]):
        rungs = results.tables[f"{method}_ladder"].query("treatment == 'A' and comparator == 'B'")
        own = f"method == '{method}' and estimand == 'marginal' and measure == 'link'"
        reported = effect(results.effects.query(own))
        assert rungs.added.tolist() == order and np.isfinite(rungs.se).all()
        assert rungs[NUMBERS].iloc[-1].tolist() == reported[NUMBERS].tolist()
    assert results.tables["maic_diagnostics"].study.nunique() == (1 if anchored else 2)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_ladder_climbs_from_buchers_estimate(outcome):
    data = with_paper(outcome)
    weighted, regressed = (
        ladder(data, "BC").query("comparator == 'B'").set_index("added")
        for ladder in (maic_ladder, stc_ladder)
    )
    naive = effect(bucher(data)).estimate
    assert weighted.estimate[""] == pytest.approx(naive)
    assert regressed.estimate[""] == pytest.approx(naive, abs=0.01 if data.kind.timed else 1e-6)
    assert weighted.ess[""] == pytest.approx(400) and weighted.ess.is_monotonic_decreasing
    first = effect(maic(data, "BC", match={"x": ["mean", "sd"]}))
    assert weighted.loc["x", NUMBERS].tolist() == pytest.approx(first[NUMBERS].tolist())
    short = maic_ladder(data, "BC", most_steps=2).query("comparator == 'B'")
    assert short.added.tolist() == ["", "x", "stage, male"]
    assert short.estimate.iloc[-1] == pytest.approx(effect(maic(data, "BC")).estimate)


def test_the_baseline_table_counts_the_patients_and_hides_their_extremes():
    ipd, paper = patients(), {"x_median": 0.3, "x_max": 1.5, "stage_I": 0.4, "stage_II": 0.4}
    settings = {"paper": paper, "methods": ["maic"], "include": {"x": {"min": -1}}}
    results = run(**settings)
    table, kept = results.tables["maic_baseline"], ipd.query("x >= -1")
    counts = table[["start", "excluded", "analysed", "weighted"]].iloc[0].tolist()
    assert counts == [400, 400 - len(kept), len(kept), (kept.x <= 1.5).sum()]
    assert table.summary.tolist() == ["min", "median", "max", *["share"] * 4]
    assert table.matched.tolist() == [False, *[True] * 5, False]
    stages = table.query("covariate == 'stage'")
    assert stages.after.tolist() == pytest.approx([0.4, 0.4, 0.2])
    assert stages.published.tolist() == pytest.approx([0.4, 0.4, 0.2])
    assert stages.before.tolist() == pytest.approx(kept.groupby("stage").size() / len(kept))
    assert not np.isin(table[["before", "after"]], ipd.x).any()
    assert results.tables["remarks"].remark.str.contains("male is not reported, so it is not").any()
    exact = run(**settings, export={"patients": True}).tables["maic_baseline"]
    assert exact.before[2] == kept.x.max()


def test_a_contrast_cannot_be_compared_without_an_anchor():
    contrast = {"study": "BC", "treatment": "B", "comparator": "C", "estimate": -0.2, "se": 0.2}
    published = {"contrasts": pd.DataFrame([contrast])}
    data = Network(
        "binary",
        ipd=patients(),
        agd_covariates=pd.DataFrame([{"study": "BC"} | PAPER]),
        covariates=MARGINS,
        anchored=False,
        **published,
    )
    for method in unanchored_maic, unanchored_stc:
        with pytest.raises(InputError, match="study BC gives only contrasts"):
            method(data, "BC")
    notes = run(published=published, anchored=False).effects.note
    assert notes.str.contains("study BC gives only contrasts").all()


def test_a_ladder_shows_where_the_overlap_ends():
    rungs = maic_ladder(with_paper(ipd=patients().assign(male=0)), "BC").query("not direct")
    assert rungs.estimate.isna().tolist() == [False, False, False, True]
    assert "no weights were found" in rungs.note.iloc[-1]
