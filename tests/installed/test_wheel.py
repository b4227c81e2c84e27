"""The sdist, the wheel made from it, and what a user does once that is installed."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest
import yaml

from itclab.resources import INTERFACE, ORIGINAL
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


def test_the_installed_package_builds_a_paper(python, site, tmp_path):
    study = tmp_path / "study"
    where = python("-c", "from itclab.resources import ORIGINAL; print(ORIGINAL)")
    assert Path(where.strip()).is_relative_to(site)
    for folder in ["config", "manuscripts", "scripts", "stan", "workflow", "profiles"]:
        assert contents(study / folder) == contents(ORIGINAL / folder)
    for folder in ["template", "study/standard"]:
        assert contents(site / "itclab" / folder) == contents(ORIGINAL / "src/itclab" / folder)

    # Without --cores, this runs only if Snakemake finds the default profile.
    python("-m", "snakemake", "prior_contraction")
    assert (study / "results/quick/prior_contraction/paper.pdf").read_bytes().startswith(b"%PDF")


@pytest.fixture(scope="module")
def bare_python(site):
    """The Python of a new virtual environment, with the package and this one's libraries."""
    venv.create(folder := site.parent / "venv")
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    Path(paths["purelib"], "borrowed.pth").write_text(f"{site}\n{sysconfig.get_path('purelib')}\n")
    return Path(paths["scripts"], "python")


@pytest.mark.parametrize("name", ["binary", "survival"])
def test_an_analyst_needs_nothing_but_pip(python, bare_python, tmp_path, name):
    """No program is on the path, POSIX's modules are absent, and the locale knows only ASCII."""
    file = tmp_path / "study/config/analyses" / name / "analysis.yaml"
    settings = yaml.safe_load(file.read_bytes()) | {"title": "τ ≥ 0", "sampler": {"draws": 200}}
    file.write_bytes(yaml.safe_dump(settings, allow_unicode=True).encode())
    absent = dict.fromkeys(["cmdstanpy", "snakemake", "IPython", "fcntl", "termios"])
    script = f"import sys; sys.modules.update({absent}); from itclab.cli import app; app()"
    strict = ["-X", "warn_default_encoding", "-X", "utf8=0"]
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0"}
    for command in ["check", file], ["analyse", file, "--out", "out"]:
        done = subprocess.run(
            [bare_python, *strict, "-c", script, *command],
            cwd=tmp_path / "study",
            env={"PATH": str(bare_python.parent), "HOME": str(tmp_path)} | ascii_only,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert not re.search(r"site.itclab.*EncodingWarning", done.stderr)
    page = (tmp_path / "study/out/report.html").read_text("utf-8")
    assert "<h1>τ ≥ 0</h1>" in page
    assert "the embedded Stan engine" in page
    effects = pd.read_csv(tmp_path / "study/out/effects.csv").dropna(subset="estimate")
    assert set(effects.method) == set(settings["methods"])


def test_an_older_repository_is_refused_before_any_fit(python, tmp_path):
    edit(tmp_path / "study/stan/mlnmr.stan", INTERFACE, "")
    said = python("-m", "itclab.cli", "analyse", EXAMPLE, "--out", "out", status=2)
    assert "itclab init NEW" in said
    assert "Running" not in said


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
    said = python(*analyse, status=1, ITCLAB_ENGINE="cmdstan", **no_cmdstan)
    assert said.startswith("Stopped: CmdStan was not found")
