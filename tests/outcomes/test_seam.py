"""Only its own file names an outcome, a link or a margin in order to branch on it."""

import ast

import pytest

from itclab.data.margins import MARGINS
from itclab.numerics.links import LINKS
from itclab.outcomes import OUTCOMES
from itclab.resources import REPOSITORY

LIBRARY = REPOSITORY / "src/itclab"
OWN_FILES = {name: {f"outcomes/{name}.py"} for name in OUTCOMES} | {
    name: {"numerics/links.py", "numerics/families.py"} for name in LINKS
}
OWN_FILES |= {
    name: {f"{type(kind).__module__.removeprefix('itclab.').replace('.', '/')}.py"}
    for name, kind in MARGINS.items()
}
# A normal confidence interval is no margin.
OWN_FILES["normal"].add("methods/bridge.py")
# Nor is the family of a prior.
for family in "normal", "lognormal":
    OWN_FILES[family] |= {"mlnmr/settings.py", "report/sections/priors.py"}


def names_in(nodes):
    """The registered names among these constants, or one level down in a tuple, list or set."""
    flat = [part for node in nodes for part in getattr(node, "elts", [node])]
    return {node.value for node in flat if isinstance(node, ast.Constant)} & OWN_FILES.keys()


def branches(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            # `"survival" in table` asks for a column.
            case ast.Compare(left=ast.Constant(), ops=[ast.In() | ast.NotIn()]):
                named = set()
            case ast.Compare():
                named = names_in([node.left, *node.comparators])
            case ast.MatchValue():
                named = names_in([node.value])
            case ast.Subscript(value=ast.Name(id="OUTCOMES")):
                named = names_in([node.slice])
            case ast.Dict() | ast.Tuple() | ast.List() | ast.Set():
                listed = names_in(getattr(node, "keys", [node]))
                named = listed if len(listed) > 1 else set()
            case ast.Call(func=ast.Name(id="isinstance")):
                named = {ast.unparse(node.args[1]).lower()} & OUTCOMES.keys()
            case _:
                named = set()
        yield from ((node.lineno, name) for name in named)


def test_only_its_own_file_names_an_outcome_a_link_or_a_margin():
    found = [
        f"{path}:{line} {name}"
        for file in LIBRARY.rglob("*.py")
        for line, name in branches(file.read_bytes())
        if (path := file.relative_to(LIBRARY).as_posix()) not in OWN_FILES[name]
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "source",
    [
        'a = outcome == "binary"',
        'a = outcome not in ("count", "other")',
        'a = {"binary": 1, "survival": 2}[outcome]',
        'match outcome:\n  case "continuous": pass',
        "a = isinstance(kind, Survival)",
        'a = link != "identity"',
        'a = margins[name] == "bernoulli"',
        'a = set(margins) == {"normal"}',
    ],
)
def test_each_kind_of_branch_is_seen(source):
    assert list(branches(source))
