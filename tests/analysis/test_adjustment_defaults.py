"""What an analyst gets from MAIC and STC with no settings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from typer.testing import CliRunner

from itclab.cli import app

CASES = Path(__file__).parents[1] / "cases/defaults"


def analysed(folder, settings, out):
    for table in {"ipd", "agd", "agd_covariates"} & set(settings):
        settings[table] = str(folder / settings[table])
    (out / "analysis.yaml").write_text(yaml.safe_dump(settings))
    arguments = ["analyse", str(out / "analysis.yaml"), "--out", str(out / "out")]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return out / "out"


def test_stc_allows_for_overdispersed_counts(tmp_path):
    folder = CASES / "overdispersion"
    settings = yaml.safe_load((folder / "analysis.yaml").read_text()) | {"methods": ["stc"]}
    effects = pd.read_csv(analysed(folder, settings, tmp_path) / "effects.csv")
    found = effects.query("treatment == 'A' and comparator == 'P' and estimand == 'marginal'")
    found = found[found.measure == "link"]
    ipd = pd.read_csv(folder / "ipd.csv").assign(age=lambda rows: rows.age - 64)
    model = sm.GLM.from_formula("outcome ~ treatment * age", ipd, family=sm.families.Poisson())
    robust, poisson = (model.fit(cov_type=kind).bse.iloc[1] for kind in ("HC0", "nonrobust"))
    assert robust > 1.2 * poisson
    assert found.se.item() == pytest.approx(robust, rel=0.1)


def test_the_report_warns_of_a_target_older_than_the_patients(reference_data, tmp_path):
    folder, traits = reference_data / "myeloma", ["iss_stage3", "response_cr_vgpr", "male"]
    settings = {name: f"{name}.csv" for name in ("ipd", "agd", "agd_covariates")} | {
        "outcome": "survival",
        "covariates": {"age": "gamma"} | dict.fromkeys(traits, "bernoulli"),
        "targets": {"trial": {"study": "Morgan2012"}},
        "methods": ["bucher"],
    }
    report = (analysed(folder, settings, tmp_path) / "report.html").read_text()
    assert "inside the individual data" not in report
    assert "partly outside the individual data, in age" in report
    table = pd.read_csv(tmp_path / "out/tables/extrapolation.csv")
    assert np.max(table.share_above) == pytest.approx(0.25, abs=0.02)
