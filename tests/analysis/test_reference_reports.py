"""From a short YAML to a report, against other software's answers."""

import json

import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from itclab.cli import app
from itclab.mlnmr.effects import conditional_effects
from itclab.mlnmr.fit import fit_mlnmr
from itclab.resources import REPOSITORY
from scripts.survival_bridge.models import models
from scripts.survival_bridge.settings import Design
from scripts.survival_bridge.trials import at, network_of, paper_tables

TEXT = dict.fromkeys(["treatment", "comparator", "target"], str)


@pytest.fixture
def analysed(tmp_path):
    def run(folder, text):
        settings = yaml.safe_load(text)
        for table in {"ipd", "agd", "agd_covariates", "contrasts"} & set(settings):
            settings[table] = str(folder / settings[table])
        (tmp_path / "analysis.yaml").write_text(yaml.safe_dump(settings))
        arguments = ["analyse", str(tmp_path / "analysis.yaml"), "--out", str(tmp_path / "out")]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        effects = pd.read_csv(tmp_path / "out/effects.csv", dtype=TEXT)
        assert (effects.estimate.notna() | effects.note.notna()).all()
        return effects, (tmp_path / "out/report.html").read_text()

    return run


def against(effects, comparator, **labels):
    for column, value in (labels | {"comparator": comparator, "measure": "link"}).items():
        effects = effects[effects[column] == value]
    assert effects.treatment.is_unique
    return effects.set_index("treatment")


def test_psoriasis(analysed, reference_data):
    effects, report = analysed(
        folder := reference_data / "plaque_psoriasis",
        """
        outcome: binary
        link: probit
        ipd: ipd.csv
        agd: agd.csv
        covariates: {durnpso: gamma, prevsys: bernoulli, bsa: beta, weight: gamma, psa: bernoulli}
        interactions: class
        treatment_effects: fixed
        reference: PBO
        better: higher
        targets: {FIXTURE: {study: FIXTURE}, UNCOVER-1: {study: UNCOVER-1}}
        methods: [bucher, maic, stc, mlnmr]
        """,
    )
    studies = json.loads((folder / "reference.json").read_text())
    for name in "FIXTURE", "UNCOVER-1":
        found = against(effects, "PBO", method="mlnmr", target=name, estimand="conditional")
        study = studies["population_average_relative_effects"]["studies"][name]
        expected = pd.DataFrame(study["effects"]).T.loc[found.index]
        assert_allclose(found.estimate, expected["mean"], atol=0.03)
        assert_allclose(found.se, expected["sd"], rtol=0.12)
    assert f"{found.estimate['IXE_Q2W']:.2f}" in report
    marginal = effects.query("target == 'FIXTURE' and estimand == 'marginal' and measure == 'link'")
    indirect = marginal.query("treatment == 'IXE_Q2W' and comparator == 'SEC_300'")
    assert set(indirect.method) == {"maic", "stc", "mlnmr"}
    assert indirect.estimate.max() - indirect.estimate.min() < 2 * indirect.se.max()


def test_myeloma(analysed, reference_data):
    effects, report = analysed(
        reference_data / "myeloma",
        """
        outcome: survival
        ipd: ipd.csv
        agd: agd.csv
        agd_covariates: agd_covariates.csv
        covariates: {age: gamma, iss_stage3: bernoulli, response_cr_vgpr: bernoulli,
                     male: bernoulli}
        interactions: class
        treatment_effects: fixed
        reference: Pbo
        better: lower
        targets:
          all: {age_mean: 61.66, age_sd: 7, iss_stage3_mean: 0.23, response_cr_vgpr_mean: 0.731,
                male_mean: 0.602, baseline: Attal2012}
        methods: [mlnmr]
        """,
    )
    found = against(effects, "Pbo", estimand="conditional")
    assert_allclose(found.estimate[["Len", "Thal"]], [-0.66, -0.20], atol=0.04)
    assert_allclose(found.se[["Len", "Thal"]], [0.05, 0.11], atol=0.015)
    rmst = effects.query("measure == 'rmst_difference' and treatment == 'Len'")
    assert (rmst.lower > 0).all()
    assert len(rmst) == 2
    assert "RMST" in report


def test_depression_components(analysed, reference_data):
    effects, report = analysed(
        folder := reference_data / "component_nma",
        """
        outcome: binary
        contrasts: contrasts.csv
        components: {inactive: Placebo}
        methods: [bridge]
        """,
    )
    expected = pd.read_csv(folder / "expected_relative_effects.csv").query("model == 'random'")
    both = expected.merge(effects, on=["treatment", "comparator"])
    assert len(both) == len(expected) > 20
    assert_allclose(both[["estimate_y", "se_y"]], both[["estimate_x", "se_x"]], atol=1e-5)
    assert "109.1" in report  # netmeta's Q


@pytest.mark.parametrize("model", ["fixed", "random"])
def test_parkinsons(analysed, reference_data, model):
    effects, _ = analysed(
        folder := reference_data / "parkinsons",
        f"""
        outcome: continuous
        agd: arms.csv
        treatment_effects: {model}
        reference: 1
        methods: [nma]
        """,
    )
    rows = json.loads((folder / "expected.json").read_text())[model]["relative_effects"]
    expected, found = pd.DataFrame(rows), against(effects, "1")
    assert_allclose(found.estimate, expected["mean"], atol=0.06)
    assert_allclose(found.se, expected["sd"], rtol=0.15)


def test_heart_failure_agrees_with_the_survival_papers_corrected_fit(analysed):
    effects, _ = analysed(
        REPOSITORY / "config/data/heart_failure",
        """
        outcome: survival
        ipd: ipd.csv
        agd: agd.csv
        agd_covariates: agd_covariates.csv
        covariates: {egfr_c: normal}
        components: {inactive: Std}
        targets: {low: {egfr_c_mean: -1}}
        treatment_effects: fixed
        methods: [stc, mlnmr]
        """,
    )
    study = yaml.safe_load((REPOSITORY / "config/survival_bridge.yaml").read_text())
    corrected = models(Design(**study["design"]))["mspline_corrected"]
    fit = fit_mlnmr(network_of(paper_tables()), corrected, seed=2)
    expected = conditional_effects(fit, at(-1), "Std+B")
    found = against(effects, "Std+B", method="mlnmr", estimand="conditional")
    assert_allclose(found[["estimate", "se"]], expected[["estimate", "se"]], atol=0.03)
    assert found.estimate.notna().sum() == 2
    assert effects.query("method == 'stc'").note.str.contains("allow_unadjusted_edges").all()
