import subprocess
import sys
from pathlib import Path

import pytest

from itclab.errors import InputError
from itclab.study.config import read_run
from itclab.study.plan import read_studies
from tests.toy.repository import append, edit

YAML = "config/means.yaml"
pytestmark = pytest.mark.usefixtures("toy")


def read(**overrides):
    return read_studies(read_run(overrides))["means"]


def test_an_arm_runs_every_combination_at_the_count_of_its_scale():
    study = read(scale="published")
    assert [tuple(study.scenarios[cell.scenario].levels.values()) for cell in study.cells] == [
        (4, "mean"),
        (4, "median"),
        (16, "mean"),
        (16, "median"),
    ]
    assert {cell.replicates for cell in study.cells} == {400}
    assert len(study.jobs) == 2
    assert len(read(scale="published", replicates_per_job=1).jobs) == 1600


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"scale": "huge"}, "--config: scale: should be 'quick', 'published' or 'extended'"),
        ({"sead": 3}, "sead: unknown key; did you mean seed"),
        ({"seed": 1.5}, "seed: should be a valid integer"),
        ({"seed": True}, "seed: should be a valid integer"),
        ({"seed": -1}, "seed: should be greater than or equal to 0"),
        ({"replicates_per_job": 0}, "replicates_per_job: should be greater than 0"),
    ],
)
def test_a_bad_top_level_key_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        read(**overrides)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[4, 16]", "[4, -1]", "arms.main.data.size: should be greater than 0, not -1"),
        ("[4, 16]", "[]", "arms.main.data.size: should have at least one level"),
        ("[4, 16]", "[4, 4.0]", "arms.main.data.size: a level is listed twice"),
        ("[4, 16]", "[4, '4']", "arms.main.data.size: a level is listed twice"),
        ("{size:", "{sise:", "arms.main.data.sise: unknown key; did you mean size"),
        ("median]", "mode]", "arms.main.analysis.estimator: should be 'mean' or 'median'"),
        ("quick: 3, ", "", "arms.main.replicates.quick: this key is required"),
        ("job: 1000", "job: many", "replicates_per_job: should be a whole number"),
        ("{mean: 1}", "{mean: .nan}", "design.mean: should be a finite number"),
        ("{mean: 1}", "{mean: 1, mean: 2}", "line 8 repeats the key mean"),
        ("{tolerance: 0.5}", "{}", "summary.tolerance: this key is required"),
        ("summary:", "inputs: [absent.csv]\nsummary:", "inputs.0: .*absent.csv"),
        ("arms:", "arms: [", "while parsing"),
    ],
)
def test_a_bad_key_of_a_study_is_named(old, new, message):
    edit(YAML, old, new)
    with pytest.raises(InputError, match=f"{YAML}: {message}"):
        read()


def test_the_problems_of_all_studies_are_reported_together():
    Path("config/other.yaml").write_text(Path(YAML).read_text())
    edit(YAML, "[4, 16]", "0")
    edit(YAML, "{mean: 1}", "{}")
    with pytest.raises(InputError) as caught:
        read()
    assert [problem.split(": ")[1] for problem in caught.value.problems] == [
        "design.mean",
        "arms.main.data.size",
        "this study needs scripts/other/settings.py",
        "this study needs scripts/other/replicate.py",
    ]


def test_a_factor_cannot_take_the_name_of_another_column():
    edit("scripts/means/settings.py", "    size:", "    arm: int = 1\n    size:")
    with pytest.raises(InputError, match="the factor arm has the name of another column"):
        read()


def test_planning_imports_no_numerical_library():
    script = (
        "import sys; from itclab import render; from itclab.study import config, plan;"
        "study = plan.read_study('means', config.read_run({})); study.fingerprint; study.jobs;"
        "print({'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("file", "old", "new", "refits"),
    [
        ("config/config.yaml", "seed: 1", "seed: 2", True),
        (YAML, "{mean: 1}", "{mean: 2}", True),
        ("scripts/means/estimators.py", "np.median", "np.max", True),
        ("scripts/means/settings.py", "mean: float", "mean: int", True),
        (YAML, "[4, 16]", "[4, 8, 16]", False),
        (YAML, "quick: 3", "quick: 30", False),
        (YAML, "job: 1000", "job: 1", False),
        (YAML, "tolerance: 0.5", "tolerance: 1", False),
        ("scripts/means/summarise.py", "close", "near", False),
        ("scripts/means/figures.py", "(4, 2)", "(4, 3)", False),
        ("manuscripts/means.qmd", "Results", "Findings", False),
        ("config/published/means.csv", "0.500", "0.600", False),
        ("stan/mlnmr.stan", "parameters", "parameters ", False),
    ],
)
def test_the_fingerprint_changes_with_what_the_rows_depend_on(file, old, new, refits):
    before = read().fingerprint
    edit(file, old, new)
    assert (read().fingerprint != before) == refits


def test_the_fingerprint_follows_the_content_of_inputs():
    Path("trial.csv").write_text("1")
    append(YAML, "inputs: [trial.csv]\n")
    before = read().fingerprint
    Path("trial.csv").write_text("2")
    assert read().fingerprint != before


def test_a_stan_include_counts_for_a_study_that_reaches_stan():
    assert not read().needs_stan
    append("scripts/means/estimators.py", "def later():\n    from itclab.mlnmr import stan\n")
    assert read().needs_stan
    before = read().fingerprint
    append(next(Path("stan/include").glob("*.stan")), "\n")
    assert read().fingerprint != before
