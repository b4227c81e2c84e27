"""The versions of the libraries and programs that a study's fits use."""

import platform
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, distributions
from typing import Any

from itclab.errors import InputError
from itclab.study.sources import Sources
from itclab.tools import cmdstan_version, program_version

_INTERPRETERS = {".r": "Rscript", ".jl": "julia"}


def fit_software(sources: Sources, commands: Mapping[str, str], cmdstan: bool) -> dict[str, Any]:
    """Give the versions of Python, the libraries and the programs.

    `commands` prints the version of each program that the study declares, and `cmdstan` says
    whether the fits may run that.
    """
    suffixes = {file.suffix.lower() for file in sources.files}
    interpreters = [name for suffix, name in _INTERPRETERS.items() if suffix in suffixes]
    programs = {name: program_version(name, "--version") for name in interpreters}
    if cmdstan:
        programs["cmdstan"] = cmdstan_version()
    for name, command in commands.items():
        programs[name] = program_version(*shlex.split(command))
        if programs[name] is None:
            raise InputError(f"programs.{name}: `{command}` fails, or prints no version number")
    return {
        "python": platform.python_version(),
        "libraries": library_versions(sources.libraries),
        "programs": dict(sorted(programs.items())),
    }


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    """Give the installed packages that supply these top-level modules, and all that they need."""
    waiting = [name for m in set(modules) - sys.stdlib_module_names for name in _suppliers(m)]
    versions = {}
    while waiting:
        name = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
        if name not in versions and (found := _package(name)):
            versions[name], needs = found
            waiting += needs
    return dict(sorted(versions.items()))


def _suppliers(module: str) -> list[str]:
    if _package(module):
        return [module]
    # Such as sklearn. A search of the text takes a tenth of the time of packages_distributions.
    listed = re.compile(rf"^{re.escape(module)}(/|\.|$)", re.MULTILINE)
    return [
        package.name
        for package in distributions()
        if listed.search(package.read_text("top_level.txt") or package.read_text("RECORD") or "")
    ]


@cache
def _package(name: str) -> tuple[str, list[str]] | None:
    """Give a package's version and requirements, apart from its extras, if it is installed."""
    try:
        metadata = distribution(name).metadata
    except PackageNotFoundError:
        return None
    needs = [line for line in metadata.get_all("Requires-Dist", []) if "extra ==" not in line]
    return metadata["Version"], [re.split(r"[^\w.-]", line)[0] for line in needs]
