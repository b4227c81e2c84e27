"""Imports run one way: rules, scripts, library; and within the library, downwards."""

import ast
from graphlib import TopologicalSorter

import pytest

import itclab
from itclab.resources import REPOSITORY

# A part may import only those on earlier lines. docs/architecture.md describes them.
LAYERS = [
    {"display", "errors", "settings", "scratch", "markdown", "terms"},
    {"signals", "text", "resources"},
    {"atomic", "validation", "tools", "numerics", "init"},
    {"render", "data", "outcomes"},
    {"methods", "lasso"},
    {"mlnmr", "performance"},
    {"information", "plots"},
    {"analysis"},
    {"simulation"},
    {"study"},
    {"template", "report"},
    {"analysis.output"},  # it writes the report beside the tables
    {"cli"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
LIBRARY = REPOSITORY / "src/itclab"


def imports(file):
    tree = ast.parse(file.read_bytes())
    # A name that serves only an annotation is never imported.
    tree.body = [n for n in tree.body if not ast.unparse(n).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module(file):
    return ".".join(file.relative_to(LIBRARY.parent).with_suffix("").parts)


MODULES = {module(file): set(imports(file)) for file in LIBRARY.rglob("[!_]*.py")}
MODULES["itclab.study.__main__"] = set(imports(LIBRARY / "study/__main__.py"))


def part_of(name):
    inner = name.removeprefix("itclab.")
    return inner if inner in LEVEL else inner.split(".")[0]


def test_the_library_imports_only_downwards():
    upwards = [
        f"{name} imports {other}"
        for name, others in MODULES.items()
        for other in others & MODULES.keys()
        if (own := part_of(name)) != (part := part_of(other))
        and LEVEL[part] >= LEVEL[own]
        # An outcome is made from arms and tables, and a network holds one.
        and {own, part} != {"data", "outcomes"}
    ]
    assert not upwards
    assert set(map(part_of, MODULES)) == set(LEVEL)


def test_no_modules_import_each_other():
    graph = {name: others & MODULES.keys() for name, others in MODULES.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("src", {"scripts", "benchmarks", "tests", "snakemake"}),
        ("scripts", {"benchmarks", "tests", "snakemake"}),
    ],
)
def test_nothing_imports_what_stands_above_it(folder, forbidden):
    files = (REPOSITORY / folder).rglob("*.py")
    assert not [(f, name) for f in files for name in imports(f) if name.split(".")[0] in forbidden]


def test_the_library_names_no_study():
    studies = {file.stem for file in (REPOSITORY / "config").glob("*.yaml")} - {"config"}
    texts = {file: file.read_text() for file in LIBRARY.rglob("*.py")}
    assert not [(file, study) for file, text in texts.items() for study in studies if study in text]


@pytest.mark.parametrize("folder", ["src", "scripts"])
def test_nothing_imports_through_the_package_itself(folder):
    """That would put the whole library into every study's fingerprint."""
    through = {f"itclab.{name}" for name in itclab.__all__}
    assert not [f for f in (REPOSITORY / folder).rglob("*.py") if through & set(imports(f))]
