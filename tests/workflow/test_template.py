"""A new study, from the command that starts it to its paper."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from itclab.study.reader import Reader
from itclab.template.replicate import generate, truth
from itclab.template.settings import DataFactors, Design, Summary
from itclab.template.summarise import summarise
from tests.toy.repository import make_repository


def python(root, *arguments):
    run = subprocess.run([sys.executable, *arguments], cwd=root, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_a_new_study_builds_its_paper_and_can_be_sized(tmp_path):
    root = make_repository(tmp_path)
    python(root, "-m", "itclab.cli", "new-study", "overlap", "--scripts")
    python(root, "-m", "snakemake", "--cores", "2", "overlap")
    results = Reader(root / "results/quick/overlap")
    page = (results.folder / "paper.html").read_text()
    assert "What would count as success" in page
    assert "STUDY_NAME" not in page

    bias = results.frame("bias")
    adjusted = bias[bias.method != "Bucher"]
    assert (adjusted.value.abs() < 4 * adjusted.se).all()
    assert results.table("verdicts").set_index("method").fails["Bucher"] > 0

    wish = f"bias={bias.se.max() / 3}"
    advice = python(root, "-m", "itclab.cli", "size", "overlap", "--mcse", wish)
    assert "Arm main: 900 replicates" in advice


def test_the_truth_is_what_a_huge_trial_in_the_target_finds():
    design = Design(intercept=-0.5, prognostic_effect=0.5, effect_a=-0.7, effect_b=-0.4)
    factors = DataFactors(modification=0.6, shift=1, arm_size=1_000_000)
    rng, log_odds = np.random.default_rng(1), []
    for effect in (design.effect_b, design.effect_a):
        trial = generate(design.model_copy(update={"effect_b": effect}), factors, rng)["BC"]
        risk = trial.y[trial.treated].mean()
        log_odds.append(np.log(risk / (1 - risk)))
    assert abs(log_odds[0] - log_odds[1] - truth(design, factors)) < 0.012  # four standard errors


@pytest.mark.parametrize(
    ("failures", "verdict"),
    [(0, "succeeds"), (500, "undecided"), (9000, "fails"), (10000, "fails")],
)
def test_a_method_that_often_gives_no_estimate_does_not_succeed(failures, verdict):
    # The estimates that it does give are unbiased, and cover as they should.
    estimates = stats.norm.ppf(np.linspace(0, 1, 10002 - failures)[1:-1])
    rows = pd.DataFrame({"estimate": [*estimates, *[np.nan] * failures], "se": 1.0, "truth": 0.0})
    rows = rows.assign(arm="main", modification=0, shift=1, arm_size=100, method="MAIC")
    rows["failure"] = np.where(rows.estimate.isna(), "no weights", None)
    summary = Summary(level=0.95, bias_tolerance=0.1, coverage_tolerance=0.025)
    assert summarise(rows, None, summary).tables["verdicts"].loc["MAIC", verdict] == 1
