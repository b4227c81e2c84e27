"""Find the code and files that a study's fits may read or run, without running them."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from itclab.study.fingerprint import code_digests, file_digests, import_closure, imports_of

_SCRIPTS = Path("scripts")
# These run after the fits, so a fit's computed import is taken not to mean them.
_LATER = {"summarise", "figures"}
_IMPORTERS = {"import_module", "__import__", "run_module"}
_OTHER_LANGUAGES = {".r", ".sh", ".jl"}
# What Python, R, editors and file managers leave beside the user's files.
_LITTER = re.compile(
    r"__pycache__|\.(git|DS_Store|Rhistory|Rproj\.user|ipynb_checkpoints|\w+_cache|nfs\w+)"
    r"|.*(\.pyc|~)|\..*\.sw[a-p]|\.?#.*"
)


class Sources(NamedTuple):
    """Python modules by name, the other files, and the top-level names imported from elsewhere."""

    code: dict[str, Path]
    files: list[Path]
    libraries: set[str]

    def digests(self) -> tuple[list[str], list[str], list[str]]:
        """Give the names of the modules and files, and digests of their content."""
        names = [*self.code, *map(str, self.files)]
        return names, code_digests(self.code.values()), file_digests(self.files)


def fit_sources(study: str, inputs: Iterable[Path]) -> Sources:
    """Follow a study's fits through their imports, their folders and the files that they name.

    In doubt a file counts: a needless refit costs time, but a stale row is a wrong result.
    """
    wanted = {f"scripts.{study}.settings", f"scripts.{study}.replicate", "itclab.study.simulate"}
    return _follow(wanted, set(inputs), _in_folders)


def method_sources(modules: Iterable[str], inputs: Iterable[Path]) -> Sources:
    """Follow one method through its imports and the files that it names.

    What merely lies beside them does not count, since it may be another method's.
    """
    return _follow(set(modules), set(inputs), _by_name)


def _in_folders(own: dict[str, Path], files: set[Path], texts: set[str]) -> set[Path]:
    folders = {Path(*f.parts[:2]) for f in own.values() if _SCRIPTS in f.parents[1:]}
    beside = {file for folder in folders for file in _files_in(folder)}
    return {file for file in beside if file.suffix != ".py"} | _named_files(texts, beside)


def _by_name(own: dict[str, Path], files: set[Path], texts: set[str]) -> set[Path]:
    # A script finds its neighbours by their bare names, as in `import helpers`.
    imported = {name for module, file in own.items() for name in imports_of(module, file)}
    stems = {name.replace(".", "/") for name in imported}
    names = texts | {stem + end for stem in stems for end in (".py", "/__init__.py")}
    folders = {Path(), *(file.parent for file in (*own.values(), *files))}
    folders |= {_SCRIPTS for folder in folders if _SCRIPTS in folder.parents}
    named = files_named_in([str(folder / name) for folder in folders for name in names])
    # A method may keep a log as it runs.
    return {file for file in named if file.suffix != ".log"}


def _follow(
    wanted: set[str],
    files: set[Path],
    other_files: Callable[[dict[str, Path], set[Path], set[str]], set[Path]],
) -> Sources:
    while True:
        code = import_closure(*wanted)
        own = {name: file for name, file in code.items() if not name.startswith("itclab")}
        texts = {text for file in own.values() for text in _texts(file.read_bytes())}
        texts |= {word for file in files for word in _words(file)}
        named = other_files(own, files, texts) - files
        found = {_module(file) for file in files | named if _is_local_code(file)}
        found |= {text for text in texts if re.fullmatch(r"(scripts|itclab)(\.\w+)+", text)}
        found |= {name for file in own.values() for name in _computed_imports(file)}
        if found <= wanted and not named:
            break
        wanted, files = wanted | found, files | named
    imported = wanted.union(*(imports_of(name, file) for name, file in code.items()))
    local = {name.partition(".")[0] for name in code}
    libraries = {name.partition(".")[0] for name in imported} - local
    return Sources(code, sorted(files - set(code.values())), libraries)


def files_named_in(value: object) -> Iterator[Path]:
    """Find the settings, at any depth, whose text is the path of a file."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from files_named_in(item)
    elif isinstance(value, str) and len(value.encode()) < 256 and Path(value).is_file():
        yield Path(value)


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in folder.walk(follow_symlinks=True):
        folders[:] = [name for name in folders if not _LITTER.fullmatch(name)]
        files = (parent / name for name in names if not _LITTER.fullmatch(name))
        yield from filter(Path.is_file, files)


def _named_files(texts: set[str], beside: set[Path]) -> set[Path]:
    """Find the files that are named by their path, and the scripts that are run by their name."""
    paths = [text for text in texts if text.startswith(("scripts/", "config/"))]
    ends = tuple(text for text in texts if text.endswith(".py"))
    scripts = {file for file in beside if file.stem not in _LATER and str(file).endswith(ends)}
    return scripts | set(files_named_in(paths))


def _words(file: Path) -> list[str]:
    """Split a script in another language into what could be paths."""
    if file.suffix.lower() not in _OTHER_LANGUAGES:
        return []
    return re.findall(r"[\w./-]+", re.sub("#.*", "", file.read_text(errors="replace")))


@cache
def _texts(source: bytes) -> set[str]:
    constants = (n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def _computed_imports(file: Path) -> Iterator[str]:
    """Name what a module imports by a call: all its neighbours, unless the name is written out."""
    for name in _import_calls(file.read_bytes()):
        if name and not name.startswith("."):
            yield name
        elif _SCRIPTS in file.parents:
            neighbours = (f for f in _files_in(file.parent) if f.suffix == ".py")
            yield from (_module(f) for f in neighbours if f.stem not in _LATER)


@cache
def _import_calls(source: bytes) -> list[str | None]:
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return [
        str(call.args[0].value) if call.args and isinstance(call.args[0], ast.Constant) else None
        for call in calls
        if getattr(call.func, "attr", getattr(call.func, "id", None)) in _IMPORTERS
    ]


def _is_local_code(file: Path) -> bool:
    return file.suffix == ".py" and not file.is_absolute() and ".." not in file.parts


def _module(file: Path) -> str:
    parts = file.with_suffix("").parts
    return ".".join(parts[1:] if parts[0] == "src" else parts).removesuffix(".__init__")
