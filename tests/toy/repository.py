"""A temporary repository that holds the real workflow and the toy study in this folder."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

from itclab.resources import REPOSITORY

WORKFLOW = [
    "Snakefile",
    "config/config.yaml",
    "manuscripts/_quarto.yml",
    "manuscripts/theme.scss",
    "manuscripts/theme.typ",
    "profiles",
]


def make_repository(root):
    for folder in ["config", "scripts", "manuscripts"]:
        shutil.copytree(Path(__file__).parent / folder, root / folder)
    for folder in ["workflow", "stan"]:
        shutil.copytree(REPOSITORY / folder, root / folder)
    for file in WORKFLOW:
        shutil.copy(REPOSITORY / file, root / file, follow_symlinks=False)
    return root


def snakemake(root, *arguments, succeeds=True):
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *arguments]
    run = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=900)
    assert (run.returncode == 0) == succeeds, run.stdout + run.stderr
    return run.stdout + run.stderr


def rules(output):
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def install_cmdstan(folder, version):
    """Make as much of a CmdStan as says its version."""
    return write(folder / "makefile", f"CMDSTAN_VERSION := {version}\n").parent


def install_library(site, module, version, needs=None):
    """Make the record of a package, whose name is its module's only if it needs no other."""
    name = f"py_{module}" if needs else module
    fields = f"Name: {name}\nVersion: {version}\n" + f"Requires-Dist: {needs}\n" * bool(needs)
    write(site / f"{name}-0.dist-info/METADATA", fields)
    write(site / f"{name}-0.dist-info/RECORD", f"{module}/__init__.py,,\n")
    importlib.metadata.MetadataPathFinder().invalidate_caches()
    # Versions are read once in a process.
    if software := sys.modules.get("itclab.study.software"):
        software._package.cache_clear()


def analysed(root=Path()):
    """The numbers of the replicates that were analysed since the last call."""
    record = root / "analysed.txt"
    record.touch()
    numbers = sorted(map(int, record.read_text().split()))
    record.unlink()
    return numbers
