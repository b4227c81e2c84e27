"""The sdist, the wheel made from it, and what a user does once that is installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from itclab.resources import ORIGINAL
from tests.toy.repository import append, edit

EXAMPLE = "config/analyses/binary/analysis.yaml"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    build = ["hatchling", "build", "--target", "sdist", "--directory", folder]
    subprocess.run([sys.executable, "-m", *build], cwd=ORIGINAL, check=True)
    install = ["pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
    install += ["--no-cache-dir", "--target", folder / "site", *folder.glob("*.tar.gz")]
    subprocess.run([sys.executable, "-m", *install], check=True)
    return folder / "site"


@pytest.fixture
def python(site, tmp_path):
    """Run Python on the installed package, by default in a new study repository."""

    def run(*arguments, cwd=tmp_path / "study", status=0, **environment):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {"PYTHONPATH": str(site)} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    run(site / "bin/itclab", "init", "study", cwd=tmp_path)
    return run


def contents(folder):
    files = [file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc"]
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_the_installed_package_builds_a_paper_and_a_report(python, site, tmp_path):
    study = tmp_path / "study"
    where = python("-c", "from itclab.resources import ORIGINAL; print(ORIGINAL)")
    assert Path(where.strip()).is_relative_to(site)
    for folder in ["config", "manuscripts", "scripts", "stan", "workflow", "profiles"]:
        assert contents(study / folder) == contents(ORIGINAL / folder)

    # Without --cores, this runs only if Snakemake finds the default profile.
    python("-m", "snakemake", "prior_contraction")
    assert (study / "results/quick/prior_contraction/paper.pdf").read_bytes().startswith(b"%PDF")

    edit(study / EXAMPLE, "[bucher, maic, stc, nma, mlnmr]", "[bucher]")
    python("-m", "itclab.cli", "analyse", study / EXAMPLE, "--out", "out", cwd=tmp_path)
    assert "three inhibitors" in (tmp_path / "out/report.html").read_text()
    assert pd.read_csv(tmp_path / "out/effects.csv").estimate.notna().any()


def test_a_repository_compiles_its_own_stan_files(python, tmp_path):
    append(tmp_path / "study/stan/include/codes.stan", "an_edit_of_my_own;\n")
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    for command in [
        ["snakemake", "modifier_check", "--until", "compile_stan"],
        ["itclab.cli", "analyse", EXAMPLE, "--out", "out"],
    ]:
        assert "an_edit_of_my_own" in python("-m", *command, status=1, **cache)


def test_missing_programs_are_named_before_any_fit(python, tmp_path):
    path = [folder for folder in os.get_exec_path() if not shutil.which("quarto", path=folder)]
    no_cmdstan, no_quarto = {"CMDSTAN": str(tmp_path / "none")}, {"PATH": os.pathsep.join(path)}
    said = python("-m", "snakemake", "modifier_check", status=1, **no_cmdstan, **no_quarto)
    assert "conda-forge cmdstan" in said
    assert "conda-forge quarto" in said
    assert not list((tmp_path / "study").glob("results/**/*.log"))

    analyse = ["-m", "itclab.cli", "analyse", EXAMPLE, "--out", "out"]
    assert python(*analyse, status=1, **no_cmdstan).startswith("Stopped: CmdStan was not found")
    assert python(*analyse, status=1, **no_quarto).startswith("Stopped: Quarto was not found")
