"""The real Snakefile, run on the toy study in a temporary repository."""

import json
import re
import shutil

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.toy.repository import analysed, append, edit, make_repository, rules, snakemake, write

RESULTS = "results/quick/means"
ROWS = f"{RESULTS}/replicates.parquet"
AFTER_FITS = {"aggregate", "summarise", "draw", "render"}

# A cell that ends only once another paper's cells have begun.
MEETING = """
```{python}
import time

deadline = time.monotonic() + 300
while len(list(Path(os.environ["RESULTS"]).parent.glob("*/executed.txt"))) < 2:
    assert time.monotonic() < deadline
    time.sleep(0.1)
```
"""


@pytest.fixture
def root(tmp_path):
    return make_repository(tmp_path / "a study's folder")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = make_repository(tmp_path_factory.mktemp("built") / "a study's folder")
    assert rules(snakemake(root, "means")) == {"fit", *AFTER_FITS, "means"}
    return root


def test_the_quantities_follow_from_the_rows(built):
    rows = pd.read_parquet(built / ROWS).query("size == 16 and estimator == 'median'")
    values = pd.read_csv(built / RESULTS / "quantities.csv", index_col="key").value
    assert values["empirical_se[size=16;estimator=median]"] == pytest.approx(rows.estimate.std())
    assert pd.isna(values["unknown"])
    comparison = pd.read_csv(built / RESULTS / "tables/replication.csv", index_col="key")
    assert comparison.verdict["true_mean"] == "match"
    assert list(pd.read_csv(built / RESULTS / "tables/spread.csv"))[:2] == ["size", "estimator"]


def test_fits_have_one_thread(built):
    assert set(pd.read_parquet(built / ROWS).blas_threads) == {"1"}


def test_the_provenance_records_config_and_versions(built):
    provenance = json.loads((built / RESULTS / "provenance.json").read_text())
    assert (provenance["seed"], provenance["config"]["design"]) == (1, {"mean": 1})
    assert provenance["packages"]["pandas"] == pd.__version__


def test_the_paper_is_self_contained_and_its_cells_ran_once(built):
    page = (built / RESULTS / "paper.html").read_text()
    assert "is 1.000" in page
    assert "3 of 400 in the main arm" in page
    assert "data:image/png;base64" in page
    assert not re.search(r'<(script|link|img)[^>]* (src|href)="(?!data:)', page)
    assert (built / RESULTS / "executed.txt").read_text() == "executed\n"
    for file in ["paper.pdf", "figures/spread.pdf"]:
        assert (built / RESULTS / file).read_bytes().startswith(b"%PDF")


def test_a_second_run_does_nothing(built):
    output = snakemake(built)
    assert "Nothing to be done" in output
    assert "profiles/default" in output


@pytest.mark.parametrize(
    ("file", "old", "new", "rerun"),
    [
        ("manuscripts/means.qmd", "Results", "Findings", {"render"}),
        ("scripts/means/figures.py", "(4, 2)", "(4, 3)", {"draw", "render"}),
        ("config/means.yaml", "tolerance: 0.5", "tolerance: 1", AFTER_FITS - {"aggregate"}),
        ("config/means.yaml", "main:", "renamed:", AFTER_FITS),
        ("config/means.yaml", "mean: 1", "mean: 2", {"fit", *AFTER_FITS}),
        ("scripts/means/estimators.py", "np.median", "np.max", {"fit", *AFTER_FITS}),
        ("scripts/means/replicate.py", "# Tests count", "# We count", {"render"}),
    ],
)
def test_an_edit_reruns_what_depends_on_it(built, file, old, new, rerun):
    edit(built / file, old, new)
    try:
        assert rules(snakemake(built, "--dry-run")) == rerun
    finally:
        edit(built / file, new, old)


def test_going_back_to_a_seed_restores_its_rows_without_fitting(root):
    snakemake(root, ROWS)
    rows = pd.read_parquet(root / ROWS)
    snakemake(root, ROWS, "--config", "seed=7")
    assert set(pd.read_parquet(root / ROWS).estimate).isdisjoint(rows.estimate)
    assert len(analysed(root)) == 24
    snakemake(root, ROWS, "--config", "replicates_per_job=6")
    assert_frame_equal(pd.read_parquet(root / ROWS), rows)
    assert analysed(root) == []


@pytest.mark.parametrize(
    ("setting", "size", "message"),
    [
        ("scael=quick", "4", "--config: scael: unknown key; did you mean scale?"),
        ("seed=2", "-4", "config/means.yaml: arms.main.data.size: should be greater than 0"),
    ],
)
def test_a_bad_config_is_refused_before_any_job(root, setting, size, message):
    edit(root / "config/means.yaml", "[4, 16]", size)
    output = snakemake(root, "--config", setting, succeeds=False)
    assert message in output
    assert "Traceback" not in output
    assert not (root / "results").exists()


def test_a_bug_fails_the_run_and_is_shown(root):
    edit(root / "scripts/means/estimators.py", "np.median", "lambda data: 1 // 0")
    output = snakemake(root, ROWS, succeeds=False)
    assert "ZeroDivisionError" in output
    assert "In replicate 1 of means" in output
    assert not (root / ROWS).exists()


def test_stan_is_compiled_by_its_own_rule_and_handed_to_the_fits(root):
    append(
        root / "scripts/means/replicate.py",
        "def analyse(replicate):\n"
        "    from itclab.mlnmr.stan import program\n"
        "    return [{'file': program().exe_file, **program().exe_info()}]\n",
    )
    assert rules(snakemake(root, ROWS)) == {"compile_stan", "fit", "aggregate"}
    (program,) = root.glob("results/models/*/mlnmr")
    rows = pd.read_parquet(root / ROWS)
    assert {(root / file).resolve() for file in rows.file} == {program.resolve()}
    assert set(rows.stan_version_major) == {"2"}
    forced = snakemake(root, ROWS, "--dry-run", "--forcerun", "fit")
    assert rules(forced) == {"recompile_stan", "fit", "aggregate"}
    append(next(root.glob("stan/include/*.stan")), "\n")
    assert rules(snakemake(root, ROWS, "--dry-run")) == {"compile_stan", "fit", "aggregate"}


# Stands in for the compiler, which would take minutes: its program names the cache that it used.
QUICK_COMPILER = """
import runpy
from pathlib import Path

from itclab.mlnmr import stan

def executable(sources):
    Path("built").write_text(str(stan.user_cache_path("itclab")))
    return Path("built")

stan.executable = executable
runpy.run_module("itclab.study", run_name="__main__")
"""


def test_forced_fits_get_a_program_that_no_cache_supplied(root):
    append(root / "scripts/means/replicate.py", "def later():\n    import itclab.mlnmr.stan\n")
    write(root / "compile.py", QUICK_COMPILER)
    edit(root / "workflow/rules/common.smk", '"-m", "itclab.study"', '"-m", "compile"')
    snakemake(root, ROWS)
    (program,) = root.glob("results/models/*/mlnmr")
    cached = program.read_text()
    snakemake(root, ROWS, "--forcerun", "fit")
    assert program.read_text() != cached
    assert len(analysed(root)) == 24
    assert "Nothing to be done" in snakemake(root, ROWS)


def test_a_typo_in_one_study_leaves_the_others_runnable(built):
    typo = write(built / "config/other.yaml", "arms: [")
    try:
        assert "Leaving out other" in snakemake(built, "means")
        assert "Nothing was run" in snakemake(built, "other", succeeds=False)
        stale = write(built / "results/quick/other/replicates.parquet", "").relative_to(built)
        assert "Nothing was run" in snakemake(built, stale, succeeds=False)
        assert "Some studies were left out" in snakemake(built, succeeds=False)
    finally:
        typo.unlink()


def test_only_what_is_new_is_fitted_unless_the_user_forces_it(root):
    snakemake(root, ROWS)
    analysed(root)
    edit(root / "config/means.yaml", "quick: 3", "quick: 4")
    edit(root / "config/means.yaml", "[4, 16]", "[4, 9, 16]")
    snakemake(root, ROWS)
    assert analysed(root) == [1, 1, 2, 2, 3, 3] + [4] * 6
    rows = pd.read_parquet(root / ROWS)
    snakemake(root, ROWS, "--forceall")
    assert len(analysed(root)) == 24
    assert_frame_equal(pd.read_parquet(root / ROWS), rows)


def test_bad_published_values_are_refused_before_any_job(root):
    edit(root / "config/published/means.csv", "exact", "exactly")
    assert "config/published/means.csv, line 4: kind" in snakemake(root, succeeds=False)
    assert not (root / "results").exists()


def test_papers_rendered_at_once_keep_their_own_numbers(root):
    for file in ["config/means.yaml", "manuscripts/means.qmd"]:
        shutil.copy(root / file, root / file.replace("means", "twin"))
    shutil.copytree(root / "scripts/means", root / "scripts/twin")
    edit(root / "config/twin.yaml", "mean: 1", "mean: 7")
    edit(root / "manuscripts/twin.qmd", "paper.replication()", "")
    for study in ["means", "twin"]:
        append(root / f"manuscripts/{study}.qmd", MEETING)
    snakemake(root)
    for study, mean in [("means", 1), ("twin", 7)]:
        assert f"is {mean}.000" in (root / f"results/quick/{study}/paper.html").read_text()
