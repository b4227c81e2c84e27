"""A stored row is never stale: whatever a fit reads or runs is in its fingerprint."""

import os
from pathlib import Path

import pytest

from itclab.errors import InputError
from itclab.study.fingerprint import stan_executable
from itclab.study.plan import open_study
from itclab.study.store import run_job
from tests.toy.repository import append, edit, install_cmdstan, install_library, write

REPLICATE, YAML = "scripts/means/replicate.py", "config/means.yaml"
pytestmark = pytest.mark.usefixtures("toy")


def fingerprint():
    return open_study("means").fingerprint


def refits(file):
    write(file, "x = 1\n")
    before = fingerprint()
    write(file, "x = 2\n")
    return fingerprint() != before


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("scripts/means/estimator.R", ""),
        ("scripts/means/data/deep/trial.csv", ""),
        ("scripts/means/.Renviron", ""),
        ("scripts/other/estimator.R", "import scripts.other.shared"),
        ("scripts/other/shared.py", "import_module('scripts.other.shared')"),
        ("scripts/means/plugin.py", "importlib.import_module(f'{__package__}.{name}')"),
        ("scripts/means/plugin.py", "import_module('.plugin', __package__)"),
        ("scripts/means/tool.py", "run([python, Path(__file__).with_name('tool.py')])"),
        ("scripts/other/shared.py", "run([python, '-m', 'scripts.other.shared'])"),
        ("config/data/trial.csv", "read_csv('config/data/trial.csv')"),
        ("helpers.py", "import helpers"),
    ],
)
def test_what_a_fit_reads_or_runs_refits_it_and_its_summary_does_not(file, code):
    write("scripts/other/shared.py", "")
    append(REPLICATE, code + "\n")
    assert refits(file)
    assert not refits("scripts/means/summarise.py")
    assert not refits("scripts/means/figures.py")


@pytest.mark.parametrize(
    "file", ["means/tables.py", "means/.fit.R.swp", "means/__pycache__/a.pyc", "other/fit.R"]
)
def test_a_summarys_helper_litter_and_unrelated_studies_refit_nothing(file):
    append(REPLICATE, "subprocess.run(['Rscript', 'scripts/means/fit.R'])\n")
    assert not refits(f"scripts/{file}")


def test_what_an_r_script_sources_counts():
    write("scripts/means/fit.R", 'source("scripts/shared/common.R")\n')
    assert refits("scripts/shared/common.R")


def test_a_file_that_the_design_names_counts():
    edit("scripts/means/settings.py", "mean: float", "mean: float\n    table: str")
    edit(YAML, "{mean: 1}", "{mean: 1, table: trial.csv}")
    assert refits("trial.csv")


def test_renaming_a_file_counts():
    write("scripts/means/a.csv", "1")
    before = fingerprint()
    Path("scripts/means/a.csv").rename("scripts/means/b.csv")
    assert fingerprint() != before


def test_cmdstan_upgraded_in_place_gives_new_rows_and_a_new_program(toy, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(install_cmdstan(toy / "cmdstan", "2.39.0")))
    without_stan = fingerprint()
    install_cmdstan(toy / "cmdstan", "2.39.1")
    assert fingerprint() == without_stan
    append(REPLICATE, "import itclab.mlnmr.stan\n")
    before, program = fingerprint(), stan_executable()
    install_cmdstan(toy / "cmdstan", "2.39.2")
    assert fingerprint() != before
    assert stan_executable() != program


def test_a_library_counts_if_the_fits_import_it_or_one_that_needs_it(toy, monkeypatch):
    def after(*library):
        install_library(toy / "site", *library)
        return fingerprint()

    (toy / "site").mkdir()
    monkeypatch.syspath_prepend(toy / "site")
    append(REPLICATE, "import fitter\n")
    first = after("fitter", "1.0", "solver>=1")
    assert after("plotter", "1.0") == first
    assert len({first, after("fitter", "1.1", "solver>=1"), after("solver", "2.0")}) == 3


def test_the_version_of_r_counts_for_a_study_with_r_scripts(toy, monkeypatch):
    monkeypatch.setenv("PATH", f"{toy / 'bin'}:{os.environ['PATH']}")
    write("scripts/means/fit.R", "")
    found = set()
    for version in ("4.4.1", "4.4.2"):
        write("bin/Rscript", f"#!/bin/sh\necho Rscript version {version} >&2\n").chmod(0o755)
        found.add(fingerprint())
    assert len(found) == 2


def test_a_declared_program_counts_and_must_give_its_version():
    append(YAML, "programs: {solver: cat version.txt}\n")
    with pytest.raises(InputError, match=r"means\.yaml: programs\.solver"):
        fingerprint()
    write("version.txt", "solver 1.2-3")
    before = fingerprint()
    write("version.txt", "solver 1.2-4")
    assert fingerprint() != before


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("Path('scripts/means/fit.R').write_text('edited')", "has changed"),
        ("__import__('.'.join(['scripts', 'other', 'shared']))", "import scripts.other.shared"),
    ],
)
def test_a_job_stores_no_row_that_its_fingerprint_does_not_cover(action, message):
    write("scripts/means/fit.R", "")
    write("scripts/other/shared.py", "")
    edit(REPLICATE, "    # Tests count", f"    {action}\n    # Tests count")
    study = open_study("means")
    with pytest.raises(InputError, match=message):
        run_job(study, *study.jobs)
    assert not list(Path().rglob("*.parquet"))
