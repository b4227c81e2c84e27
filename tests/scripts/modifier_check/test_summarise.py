"""The summaries, against the definitions worked directly on the rows."""

import json
import math
import os
import re
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

from itclab.errors import InputError
from itclab.study.published import read_published
from itclab.study.reader import Reader
from itclab.study.replication import compare
from scripts.modifier_check.figures import figures
from scripts.modifier_check.summarise import summarise
from scripts.modifier_check.truth import true_risk_difference

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROOT = Path(__file__).parents[3]
PUBLISHED = read_published(ROOT / "config/published/modifier_check.csv")
CELL = ["drift", "studies", "spread", "heterogeneity"]


@pytest.fixture(scope="module")
def rows(make_rows):
    return make_rows("published").query("replicate <= 12")


@pytest.fixture(scope="module")
def results(rows, design, summary):
    return summarise(rows, design, summary)


@pytest.fixture(scope="module")
def value(results):
    return {key: quantity.value for key, quantity in results.quantities.items()}


@pytest.fixture(scope="module")
def registered(rows, design, summary):
    """One row a network, at displacement 1."""
    wide = rows.query("arm == 'registered'").set_index([*CELL, "replicate", "model"]).unstack()
    frame = wide.estimate_1.assign(
        delta=wide.dic.split_x1 - wide.dic.common,
        x1=wide.dic.split_x1 < wide.dic.common - 5,
        x2=wide.dic.split_x2 < wide.dic.common - 5,
        sd=wide.contrast_sd.split_x1,
    ).reset_index()
    frame["truth"] = frame.drift.map(
        {d: true_risk_difference(design, d, 1) for d in frame.drift.unique()}
    )
    frame["material"] = ((frame.common - frame.truth).abs() > 0.03).astype(float)
    frame["weight"] = math.prod(frame[f].map(w) for f, w in summary.deployment_weights)
    return frame


def test_every_published_key_exists_and_the_exact_ones_match(make_rows, design, summary):
    results = summarise(make_rows("published"), design, summary)
    assert {row.key for row in PUBLISHED} <= set(results.quantities)
    comparison = compare(PUBLISHED, results.quantities)
    assert set(comparison.query("kind == 'exact'").verdict) == {"match"}
    simulated = comparison.query("kind == 'monte_carlo'")
    assert simulated[["reproduced", "reproduced_se"]].notna().all(axis=None)


def test_gate(registered, value):
    cells = registered.query("not x1 and not x2").groupby(CELL)
    risk, passes, share = cells.material.mean(), cells.size(), cells.weight.sum()
    share /= share.sum()
    se = np.sqrt((share**2 * risk * (1 - risk) / passes).sum())
    assert value["pass_count"] == pytest.approx(passes.sum())
    assert value["pass_risk[displacement=1]"] == pytest.approx(share @ risk)
    assert value["pass_risk_se[displacement=1]"] == pytest.approx(se)
    assert value["pass_risk_bound[displacement=1]"] == pytest.approx(
        share @ risk + 1.645 * se, abs=1e-5
    )


def test_following_the_check_takes_the_fit_that_frees_what_fired(registered, value):
    names = {(0, 0): "common", (1, 0): "split_x1", (0, 1): "split_x2", (1, 1): "split_all"}
    chosen = registered.apply(lambda row: row[names[row.x1, row.x2]], axis=1)
    squared = np.average((chosen - registered.truth) ** 2, weights=registered.weight)
    assert value["rmse[strategy=check;displacement=1]"] == pytest.approx(np.sqrt(squared))
    reversal = np.average(chosen > 0, weights=registered.weight * (registered.drift > 0))
    assert value["reversal_rate[strategy=check;displacement=1]"] == pytest.approx(reversal)


def test_detection_and_net_benefit(registered, value):
    assert value["fire_rate[rule=dic5;drift=1.2]"] == registered.query("drift == 1.2").x1.mean()
    pair = registered.query("drift in [0, 0.6]")
    area = roc_auc_score(pair.drift > 0, -pair.delta)
    assert value["auroc_violation[score=dic;drift=0.6]"] == pytest.approx(area)
    benefit = (registered.x1 | registered.x2) * np.where(registered.material, 1, -0.25)
    expected = np.average(benefit, weights=registered.weight)
    assert value["net_benefit[rule=dic5;threshold=0.2]"] == pytest.approx(expected)


def test_data_only_se_omits_posteriors_wider_than_the_prior(rows, design, summary):
    wide = rows.assign(contrast_sd=np.where(rows.replicate == 1, 4, 1.0)).query("replicate <= 2")
    quantities = summarise(wide, design, summary).quantities
    expected = (1 - 1 / 12.5) ** -0.5
    key = "data_only_se[studies=6;spread=0.25;heterogeneity=0]"
    assert quantities[key].value == pytest.approx(expected)
    assert quantities["data_only_omitted_count"].value == 32


def test_held_out_prediction_matches_statsmodels(registered, value):
    train, test = registered.query("studies == 6"), registered.query("studies == 12")
    fit = sm.Logit(train.material, sm.add_constant(train.delta)).fit(disp=False)
    expected = fit.predict(sm.add_constant(test.delta)).mean()
    assert value["holdout_predicted[factor=studies;level=12]"] == pytest.approx(expected)


def test_quadrature_pairs_each_network_with_itself(rows, value):
    fits = rows.query("arm == 'quadrature'")
    dic = fits.pivot(index=["drift", "replicate"], columns=["model", "integration"], values="dic")
    delta = dic.split_x1 - dic.common
    for key, rule in [("", "sobol256"), ("[versus=sobol64_repeat]", "sobol64_repeat")]:
        shift = (delta[rule] - delta.sobol64).abs().median()
        assert value[f"quadrature_median_shift{key}"] == pytest.approx(shift)


def fail(rows, chosen):
    """Leave the chosen fits as `analyse` leaves one that fails."""
    kept = [*rows.columns[: rows.columns.get_loc("model") + 1], "spearman", "copula_correlation"]
    failed = rows.loc[chosen, kept].assign(failure="no mode")
    return failed if chosen.all() else pd.concat([rows[~chosen], failed], ignore_index=True)


def test_a_failed_fit_is_counted_wherever_it_is_needed(make_rows, design, summary):
    rows = make_rows()
    chosen = rows.eval(
        "arm == 'registered' and model == 'split_x1' and drift == 0 and replicate == 1"
    )
    results = summarise(fail(rows, chosen), design, summary)
    counts = {key: quantity.value for key, quantity in results.quantities.items()}
    assert counts["failed_fit_count[arm=registered]"] == 8
    assert counts["left_out[quantity=fire_rate;rule=dic5;drift=0]"] == 8
    assert counts["left_out[quantity=pass_risk;displacement=1]"] == 8
    assert counts["left_out[quantity=rmse;strategy=check;displacement=1]"] == 8
    assert "left_out[quantity=rmse;strategy=common;displacement=1]" not in counts
    assert results.tables["gate"]["After a pass"].str.endswith("†8").all()


def write_paper(results, folder):
    """Draw the figures and run the manuscript's code, without Quarto; give its inline text."""
    quantities = [(key, *quantity) for key, quantity in results.quantities.items()]
    frame = pd.DataFrame(quantities, columns=["key", "value", "se"])
    frame.to_csv(folder / "quantities.csv", index=False)
    (folder / "provenance.json").write_text(json.dumps({"scale": "quick", "seed": 1, "arms": {}}))
    (folder / "tables").mkdir()
    tables = results.tables | {"replication": compare(PUBLISHED, results.quantities)}
    for name, table in tables.items():
        table.to_csv(folder / "tables" / f"{name}.csv", index=False)

    source = (ROOT / "manuscripts/modifier_check.qmd").read_text(encoding="utf-8")
    assert set(figures(Reader(folder))) == set(re.findall(r"figures/(\w+)\.png", source))
    plt.close("all")
    names, inline = {}, []
    with mock.patch.dict(os.environ, RESULTS=str(folder)):
        for cell, words in re.findall(r"```{python}\n(.*?)```|`{python} (.*?)`", source, re.S):
            if cell:
                exec(cell, names)
            else:
                inline.append(eval(words, names))
    text = " ".join(inline)
    assert not re.search(r"\bnan\b", text)
    return text


DEGENERATE = {
    "no passes": lambda rows: rows.assign(dic=np.where(rows.model == "common", 700, 600)),
    "one class": lambda rows: rows.assign(**dict.fromkeys(rows.filter(like="estimate"), 1.0)),
    "separation": lambda rows: rows.assign(
        dic=np.where(rows.model == "common", 600, 600 - rows.drift), estimate_1=0.0
    ),
    "every fit fails": lambda rows: fail(rows, rows.arm.notna()),
}


@pytest.mark.parametrize(
    ("case", "empty"),
    [
        ("no passes", "pass_risk[displacement=1]"),
        ("one class", "auroc_material[score=dic;displacement=1]"),
        ("separation", "holdout_predicted[factor=studies;level=6]"),
        ("every fit fails", "contraction_gap_strata_met"),
    ],
)
def test_an_undefined_statistic_keeps_its_key(
    case, empty, make_rows, value, design, summary, tmp_path
):
    results = summarise(DEGENERATE[case](make_rows()), design, summary)
    assert {key for key in results.quantities if not key.startswith("left_out")} == set(value)
    assert math.isnan(results.quantities[empty].value)

    assert "not estimable" in write_paper(results, tmp_path)


def test_only_the_registered_arm_is_needed(make_rows, design, summary, tmp_path):
    results = summarise(
        make_rows().query("arm == 'registered' and replicate == 1"), design, summary
    )
    assert list(results.tables["arms"].Arm) == ["registered"]
    assert "Sharing was never affirmed" in write_paper(results, tmp_path)


def test_the_paper_words_its_findings_by_the_results(make_rows, design, summary, tmp_path):
    rows = make_rows()
    sharp = rows.assign(dic=600 - 100 * rows.drift * (rows.model == "split_x1"), prob_within=1.0)
    text = write_paper(summarise(sharp, design, summary), tmp_path)
    assert "The check finds at least half" in text
    assert "Sharing could sometimes be affirmed" in text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.query("drift > 0"), "needs drift 0"),
        (lambda rows: rows.replace({"studies": {12: 8}}), "studies has no weight for the level 8"),
        (lambda rows: rows.query("integration != 'sobol64'"), "needs the integration sobol64"),
    ],
)
def test_a_design_that_would_be_misread_is_refused(change, message, make_rows, design, summary):
    with pytest.raises(InputError, match=message):
        summarise(change(make_rows()), design, summary)


def test_extended_refits_every_registered_cell_under_the_tighter_prior(make_rows):
    networks = make_rows("extended").query("model == 'common'")
    assert set(networks.groupby(["arm", *CELL, "integration"]).size()) == {500}
    arm = dict(list(networks.groupby("arm")))
    assert (
        arm["full_prior"][CELL].to_numpy().tolist() == arm["registered"][CELL].to_numpy().tolist()
    )
    assert set(arm["full_prior"].prior_sd) == set(arm["prior"].prior_sd)


def test_the_full_prior_arm_is_paired_and_changes_no_other_key(
    rows, results, registered, design, summary, tmp_path
):
    tight = rows.query("arm == 'registered'").assign(arm="full_prior", prior_sd=1.0)
    tight = tight.assign(dic=tight.dic - 100 * (tight.model == "split_x1") * (tight.drift == 0.3))
    both = summarise(pd.concat([rows, tight[::-1]], ignore_index=True), design, summary)
    found, alone = both.quantities, results.quantities
    np.testing.assert_equal({key: found[key] for key in alone}, alone)
    assert all(key.startswith("full_prior_") for key in found.keys() - alone.keys())
    before = registered.query("drift == 0.3").x1.mean()
    assert found["full_prior_fire_change[rule=dic5;drift=0.3]"].value == pytest.approx(1 - before)
    assert found["full_prior_fire_change[rule=dic5;drift=0.6]"] == (0, 0)
    assert found["full_prior_abs_error_change[strategy=relaxed]"] == (0, 0)
    expected = np.average((registered.common - registered.truth).abs(), weights=registered.weight)
    assert found["full_prior_abs_error[strategy=common]"].value == pytest.approx(expected)
    write_paper(both, tmp_path)
