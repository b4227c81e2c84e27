"""Meta-regression on moderators and on baseline risk, from the settings to the report."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from itclab import InputError, analyse, prepare
from itclab.analysis.methods import METHODS
from itclab.analysis.methods.base import Question
from itclab.report.compose import compose
from itclab.report.document import Figure, Paragraph
from tests.published_networks import VAGUE, analysed, assert_matches, assert_model, expected

PUBLISHED = {
    "outcome": "binary",
    "methods": ["nma"],
    "inconsistency": [],
    "priors": VAGUE | {"heterogeneity": 5, "interaction": 100},
    "sampler": {"draws": 4000},
}
REGRESSIONS = {
    "bcg_vaccine": {"moderators": ["latitude"]},
    "atrial_fibrillation": {"moderators": ["stroke"], "interactions": "class"},
}


def targets_of(answers):
    places = {answer.at for answer in answers if "=" in answer.at}
    return {at: {at.split("=")[0]: float(at.split("=")[1])} for at in places}


@pytest.mark.parametrize("model", ["random", "regression"])
@pytest.mark.parametrize("name", REGRESSIONS)
def test_the_published_moderators(reference_data, tmp_path, name, model):
    answers = expected(reference_data, name, model)
    own = REGRESSIONS[name] | {"targets": targets_of(answers)} if model == "regression" else {}
    results = analysed(reference_data, name, tmp_path, **PUBLISHED, **own)
    assert assert_model(results, answers, str) == []


def test_the_published_baseline_risk(reference_data, tmp_path):
    answers = expected(reference_data, "certolizumab", "fixed")
    own = {"baseline_risk": "Placebo", "interactions": "class", "treatment_effects": "fixed"}
    own["targets"] = targets_of(answers)
    results = analysed(reference_data, "certolizumab", tmp_path, **PUBLISHED, **own)
    (slope,) = assert_model(results, answers, str)
    row = (
        results.tables["parameters"]
        .set_index("parameter")
        .loc["interaction[Biologic:baseline_risk]"]
    )
    assert_matches(slope, row.estimate, row.se)
    assert results.fits["nma"].diagnostics.sampler == "importance"


def trials():
    """Return exact means. A gains 1 + dose / 2, and 1 more in the south; B has one trial."""
    rows = []
    for study, (treatment, dose, region) in enumerate(
        zip("AAAAAB", [0, 1, 2, 3, 4, 2.5], "nnsnsn", strict=True)
    ):
        effect = 1 + dose / 2 + (region == "s") if treatment == "A" else 5
        own = {"study": f"S{study}", "dose": dose, "region": region, "se": 0.05, "n": 400}
        rows += [own | {"treatment": "P", "mean": study % 3, "class": "none"}]
        rows += [own | {"treatment": treatment, "mean": study % 3 + effect, "class": "drug"}]
    return pd.DataFrame(rows)


def problem_of(agd, **settings):
    usual = {"outcome": "continuous", "methods": ["nma"], "moderators": ["dose", "region"]}
    usual |= {"treatment_effects": "fixed", "sampler": {"draws": 1000}, "inconsistency": []}
    return prepare(usual | settings, agd=agd)


def against_p(results):
    rows = results.effects.query("method == 'nma' and comparator == 'P'")
    return rows.set_index(["target", "treatment"]).sort_index()


@pytest.fixture(scope="module")
def results():
    targets = {"far": {"dose": 6, "region": "s"}, "b": {"study": "S5"}, "half": {"dose": 1}}
    return analyse(problem_of(trials(), targets=targets, better="higher"))


def test_effects_are_at_each_targets_values(results):
    effects = against_p(results).xs("A", level="treatment")
    wanted = {"far": 5, "b": 2.25, "half": 1.5 + 2 / 6}
    assert effects.estimate.to_dict() == pytest.approx(wanted, abs=0.03)
    assert "dose 6 is outside the trials' range, 0 to 4" in effects.note["far"]
    assert effects.note["half"] == "at the trials' mix of region"
    assert effects.note["b"] == ""


def test_a_treatment_seen_at_one_value_is_known_only_there(results):
    effects = against_p(results).xs("B", level="treatment")
    assert effects.estimate["b"] == pytest.approx(5, abs=0.03)
    assert np.isnan(effects.estimate["far"]) and "not identified at these" in effects.note["far"]
    slopes = results.tables["slopes"].set_index(["treatment", "moderator"]).estimate
    assert slopes["A"].to_dict() == pytest.approx({"dose": 0.5, "region=s": 1}, abs=0.02)
    assert slopes["B"].isna().all()
    ranked = results.tables["ranks"].query("ranked").groupby("target").element.agg(list)
    assert ranked["b"] == ["B", "A", "P"] and ranked["far"] == ["A", "P"]


def test_the_report_has_a_bubble_plot_for_each_moderator(results):
    page = compose(results)
    assert sum("larger bubble" in figure.caption for figure in page.every(Figure)) == 2
    assert any("change with dose and region" in text.text for text in page.every(Paragraph))
    assert any("outside the trials' range" in warning for warning in page.warnings)
    bubbles = results.tables["moderator_trials"].query("moderator == 'dose' and treatment == 'A'")
    assert bubbles.estimate.tolist() == pytest.approx([1, 1.5, 3, 2.5, 4])


@pytest.mark.parametrize("sharing", ["class", "exchangeable"])
def test_a_class_lends_its_slope_and_without_a_target_it_is_at_the_mean(sharing):
    found = analyse(problem_of(trials(), interactions=sharing, reference="A"))
    row = against_p(found).loc["", "B"]
    assert row.estimate == pytest.approx(5 + (12.5 / 6 - 2.5) / 2 + 2 / 6, abs=0.1)
    assert "class shares" in row.note and "mean dose, 2.083" in row.note
    parameters = found.tables["parameters"].set_index("parameter").estimate
    assert parameters["interaction[none:dose]"] < 0


def test_names_and_units_change_nothing(results):
    other = trials().replace({"region": {"n": "z"}, "treatment": {"A": "Z"}})
    other = other.assign(dose=1000 * other.dose - 7)[::-1]
    problem = problem_of(other, targets={"far": {"dose": 5993, "region": "s"}})
    row = METHODS["nma"].answer(problem, Question("Z", "P", "far"))
    first = against_p(results).loc["far", "A"]
    assert row["estimate"] == pytest.approx(first.estimate, abs=0.2 * first.se)
    assert row["se"] == pytest.approx(first.se, rel=0.15)


def test_a_covariates_trial_mean_is_a_moderator_and_mlnmr_says_it_has_no_use_for_it():
    agd = trials().rename(columns={"dose": "dose_mean"}).assign(dose_sd=1.0)
    settings = {"covariates": {"dose": "normal"}, "methods": ["nma", "mlnmr"]}
    targets = {"t": {"dose_mean": 3, "dose_sd": 1, "region": "n"}}
    found = analyse(problem_of(agd, targets=targets, **settings))
    assert against_p(found).estimate["t", "A"] == pytest.approx(2.5, abs=0.03)
    remarks = found.tables["remarks"].query("method == 'mlnmr'").remark
    assert "it makes no use of moderators" in set(remarks)


def test_a_trial_without_the_baseline_treatment_borrows_its_risk():
    risks, rows = [0.1, 0.2, 0.3, 0.4, 0.5, 0.3], []
    for i, (risk, arms) in enumerate(zip(risks, ["PA"] * 5 + ["AB"], strict=True)):
        effects = {"P": 0, "A": 1 - (logit(risk) - logit(0.3)) / 2, "B": 2}
        rows += [(f"S{i}", t, round(5000 * expit(logit(risk) + effects[t])), 5000) for t in arms]
    agd = pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])
    targets = {"low": {"baseline_risk": "15%"}, "own": {"study": "S3"}}
    own = {"outcome": "binary", "moderators": [], "baseline_risk": "P", "targets": targets}
    found = analyse(problem_of(agd, **own))
    effects = against_p(found).query("measure == 'link'").estimate
    for target, risk in ("low", 0.15), ("own", 0.4):
        assert effects[target, "A"] == pytest.approx(1 - (logit(risk) - logit(0.3)) / 2, abs=0.02)
    assert np.isnan(effects["low", "B"])
    assert found.tables["remarks"].remark.str.contains("not shown by S5").any()


def changed(column, row, value):
    agd = trials().astype({column: object})
    agd.loc[row, column] = value
    return agd


@pytest.mark.parametrize(
    ("agd", "settings", "message"),
    [
        (changed("dose", 0, 9), {}, "study S0 has more than one dose"),
        (changed("dose", [0, 1], None), {}, "dose is missing for study S0"),
        (changed("dose", [0, 1], "low"), {}, "dose must be a number"),
        (trials().drop(columns="dose"), {}, "no table has that column"),
        (trials().assign(dose=2), {}, "dose, which is the same in every trial"),
        (trials().drop(columns="class"), {"interactions": "class"}, "need a class column"),
        (trials().assign(**{"class": "x"}), {"interactions": "class"}, "only one class"),
        (
            trials(),
            {"targets": {"t": {"region": "e"}}},
            "targets.t: no trial has region e; .* n, s",
        ),
        (trials(), {"targets": {"t": {"dose": "high"}}}, "targets.t: dose should be a number"),
        (trials(), {"targets": {"t": {"baseline_risk": 0.1}}}, "say whose risk it is"),
        (trials(), {"methods": ["bucher"]}, "moderators: this key is for nma and bridge"),
        (trials(), {"methods": ["bridge"], "baseline_risk": "P"}, "this key is for nma"),
        (trials(), {"baseline_risk": "B"}, "fewer than two trials"),
        (trials(), {"baseline_risk": "Q"}, "baseline_risk is Q"),
        (
            trials().assign(events=9).drop(columns=["mean", "se"]),
            {"outcome": "binary", "baseline_risk": "P", "targets": {"t": {"baseline_risk": 8}}},
            "between 0 and 1, not 8",
        ),
    ],
)
def test_refusals(agd, settings, message):
    with pytest.raises(InputError, match=message):
        problem_of(agd, **settings)


def test_a_value_may_stand_on_one_row_and_text_is_a_category():
    moderators = problem_of(changed("dose", [1, 2], None)).network.moderators
    assert moderators.dose.tolist() == [0, 1, 2, 3, 4, 2.5]
    assert moderators.region.tolist() == list("nnsnsn")
