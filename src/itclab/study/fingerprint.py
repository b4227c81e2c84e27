"""Digests of the code and data that a result depends on. Code is read here, never imported."""

import ast
import hashlib
import os
import platform
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import itclab
from itclab.errors import InputError
from itclab.tools import cmdstan_version

STAN_SOURCES = Path("stan")
STAN_MODULE = "itclab.mlnmr.stan"

_LIBRARY_ROOT = Path(itclab.__file__).parents[1]
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def digest(*parts: object) -> str:
    """Give a short name for plain values, which is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def file_digests(files: Iterable[Path]) -> list[str]:
    """Digest the content of each file."""
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


def code_digests(files: Iterable[Path]) -> list[str]:
    """Digest what each Python file does, without its comments, docstrings and layout."""
    return [_code_digest(file.read_bytes()) for file in files]


def stan_digest() -> str:
    """Digest the Stan program and its includes."""
    return digest(file_digests(sorted(STAN_SOURCES.rglob("*.stan"))))


def stan_executable() -> Path:
    """Give the place of the compiled program, which is linked against one CmdStan folder."""
    build = digest(stan_digest(), os.environ.get("CMDSTAN"), cmdstan_version(), platform.machine())
    return Path("results/models") / build / "mlnmr"


def import_closure(*modules: str) -> dict[str, Path]:
    """Find these modules and all that they import from itclab and the repository, sorted by name.

    Imports inside functions count. Those made through `importlib` cannot be seen.
    """
    found: dict[str, Path] = {}
    waiting, seen = set(modules), set()
    while waiting:
        seen.add(module := waiting.pop())
        parent = module.rpartition(".")[0]
        needed = {parent} if parent else set()
        if file := _source_file(module):
            found[module] = file
            needed |= imports_of(module, file)
        waiting |= needed - seen
    return dict(sorted(found.items()))


def imports_of(module: str, file: Path) -> frozenset[str]:
    """Name all that a module's import statements could import."""
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    return _imports(file, file.read_bytes(), package)


def _source_file(module: str) -> Path | None:
    parts = module.split(".")
    path = (_LIBRARY_ROOT if parts[0] == "itclab" else Path()).joinpath(*parts)
    return next(filter(Path.is_file, [path / "__init__.py", path.with_suffix(".py")]), None)


@cache
def _code_digest(source: bytes) -> str:
    tree = ast.parse(source)
    for node in [tree, *_statements(tree)]:
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return digest(ast.dump(tree))


@cache
def _imports(file: Path, source: bytes, package: str) -> frozenset[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None
    names = set()
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
    return frozenset(names)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree without its expressions, which are most of it and hold no import."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)
