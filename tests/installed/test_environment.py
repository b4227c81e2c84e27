"""The pins of ./run, and what it says when it cannot install."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from itclab.resources import ORIGINAL
from tests.toy.repository import write


def listed(name):
    return yaml.safe_load((ORIGINAL / "envs" / name).read_text())["dependencies"]


def installed(prefix):
    records = (json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json"))
    return {record["name"]: record["version"] for record in records}


def test_the_pins_are_names_and_versions_within_the_loose_file():
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in listed("linux-64.yaml"))
    pins = dict(line.split("==") for line in listed("linux-64.yaml"))
    for name, _, version in (line.partition("=") for line in listed("environment.yaml")):
        assert pins[name].startswith(version)


def test_the_pins_are_what_run_installed():
    tools = Path(sys.prefix).parent
    if not (tools / "installed").exists() or (sys.platform, platform.machine()) != (
        "linux",
        "x86_64",
    ):
        pytest.skip("this is not ./run's environment on Linux x86-64")
    assert dict(line.split("==") for line in listed("linux-64.yaml")) == installed(tools / "env")
    pins = dict(re.findall(r"(\w+)_version=(\S+)", (ORIGINAL / "envs/installers.sh").read_text()))
    assert installed(tools / "mamba")["micromamba"] == pins["micromamba"]
    assert any(tools.glob(f"boot/lib/*/site-packages/py_rattler-{pins['py_rattler']}.dist-info"))


@pytest.mark.parametrize(
    ("folder", "advice"), [("my checkout", "export ITCLAB_TOOLS="), ("checkout", "python3-venv")]
)
def test_run_says_what_to_do_before_it_installs_anything(tmp_path, folder, advice):
    root = tmp_path / folder
    shutil.copytree(ORIGINAL / "envs", root / "envs")
    for name in ("run", "pyproject.toml"):
        shutil.copy(ORIGINAL / name, root)
    # Debian's Python, which has no ensurepip.
    python = '#!/bin/sh\ncase "$*" in *ensurepip* | *venv*) exit 1 ;; esac\n'
    write(tmp_path / "bin/python3", python).chmod(0o755)
    environment = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    run = subprocess.run([root / "run", "true"], env=environment, capture_output=True, text=True)
    assert run.returncode == 2
    assert advice in run.stderr
    assert not (root / ".tools").exists()
