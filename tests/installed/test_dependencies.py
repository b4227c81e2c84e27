import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from itclab.resources import ORIGINAL

# pydantic fixes the version of its core.
OWN = {"itclab", "scripts", "pydantic_core", *sys.stdlib_module_names}


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def test_every_import_is_a_declared_dependency():
    project = tomllib.loads((ORIGINAL / "pyproject.toml").read_text())["project"]
    lines = [*project["dependencies"], *project["optional-dependencies"]["studies"]]
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    files = [file for name in ("src", "scripts") for file in (ORIGINAL / name).rglob("*.py")]
    modules = {module for file in files for module in imported(file)} - OWN
    providers = packages_distributions()
    assert "numpy" in modules
    assert {canonicalize_name(providers[module][0]) for module in modules} <= declared
