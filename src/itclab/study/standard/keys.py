"""The quantities that a study in YAML will have, and a check of a manuscript against them.

The Snakefile imports this, so it must stay free of NumPy and pandas.
"""

import ast
import difflib
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from itclab.study.keys import quantity_key, split_key

if TYPE_CHECKING:
    from itclab.study.in_yaml.plan import YamlStudy as Study

# Those of each cell: a method in a scenario of an arm.
MEASURES = (
    "bias",
    "empirical_se",
    "model_se",
    "rmse",
    "coverage",
    "width",
    "bias_eliminated_coverage",
    "relative_error",
    "relative_precision",
    "power",
    "replicates",
    "failures",
    "standardised_bias",
    "median_width",
)
TOTALS = ("scenarios", "cells", "answers", "declines")
# With criteria: more of each cell, and the name of each verdict's count.
JUDGEMENTS = ("verdict", "detectable_coverage", "detectable_bias")
VERDICT_COUNTS = {
    "passes": "passing_cells",
    "borderline": "borderline_cells",
    "fails": "failing_cells",
    "too few answers": "unjudged_cells",
    "undecided": "undecided_cells",
}

_LOOKUPS = ("number", "with_se", "percent", "value", "se")
_CODE = re.compile(
    r"<!--.*?-->|^ *```+ *\{python[^\n]*\n(?P<cell>.*?)^ *```"
    r"|(?<!`)`\{python\}\s+(?P<inline>[^`]+)`",
    re.DOTALL | re.MULTILINE,
)
_CONDITIONAL = (ast.If, ast.IfExp, ast.BoolOp, ast.FunctionDef)


def designs_run(study: Study) -> list[Any]:
    """List the designs of the arms that have replicates at the study's scale."""
    arms, scale = study.config.arms, study.run.scale
    return [design for design in study.designs if arms[design[0]].replicates.at(scale)]


def quantity_keys(study: Study) -> list[str]:
    """List every key that the study's quantities.csv will have."""
    judged = study.config.criteria is not None
    names = [*MEASURES, *(JUDGEMENTS if judged else ())]
    keys = [*TOTALS, *(VERDICT_COUNTS.values() if judged else ())]
    for arm, levels, _, _, methods in designs_run(study):
        keys.append(quantity_key("truth", {"arm": arm, **levels}))
        for method in methods:
            factors = quantity_key("_", {"arm": arm, **levels, "method": method})[1:]
            keys += [name + factors for name in names]
    return keys


def manuscript_problems(study: Study) -> Iterator[str]:
    """Find where a study's own manuscript asks for a quantity that the study will not have.

    Only what is written out is checked: a level that is computed may be anything.
    """
    path = Path("manuscripts") / f"{study.name}.qmd"
    if not path.is_file():
        return
    trees = list(_code(path.read_text(encoding="utf-8", errors="replace")))
    papers = {
        ast.unparse(node.targets[0])
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign)
        and re.fullmatch(r"([\w.]+\.)?(Standard)?Paper\(\)", ast.unparse(node.value))
    }
    known: dict[str, list[dict[str, str]]] = {}
    for name, levels in map(split_key, quantity_keys(study)):
        known.setdefault(name, []).append(levels)
    left_out = set(study.config.arms) - {design[0] for design in designs_run(study)}
    for tree in trees:
        for call, conditional in _calls(tree, papers):
            asked = {each.arg: _level(each.value) for each in call.keywords}
            # A manuscript may well ask whether an arm was run before it reports on it.
            if conditional and asked.get("arm") in left_out:
                continue
            if problem := _problem(call, asked, known):
                yield f"{path}, line {call.lineno}: {problem}"


def _code(text: str) -> Iterator[ast.Module]:
    """Parse each cell and inline expression, with the manuscript's line numbers."""
    for match in _CODE.finditer(text):
        if part := match.lastgroup:
            try:
                tree = ast.parse(textwrap.dedent(match[part]))
            except SyntaxError:  # it may be IPython's syntax, which Quarto will judge
                continue
            yield ast.increment_lineno(tree, text.count("\n", 0, match.start(part)))


def _calls(
    node: ast.AST, papers: set[str], conditional: bool = False
) -> Iterator[tuple[ast.Call, bool]]:
    """Find the look-ups that name their quantity, and whether each might not be reached."""
    match node:
        case ast.Try():
            return
        case ast.Call(ast.Attribute(ast.Name(owner), method), [ast.Constant(str()), *_]):
            if owner in papers and method in (*_LOOKUPS, "frame"):
                yield node, conditional
    for child in ast.iter_child_nodes(node):
        yield from _calls(child, papers, conditional or isinstance(node, _CONDITIONAL))


def _level(node: ast.expr) -> str | None:
    """Give a level as a key spells it, or None if it is computed."""
    try:
        return split_key(quantity_key("_", {"_": ast.literal_eval(node)}))[1]["_"]
    except ValueError, TypeError:
        return None


def _problem(
    call: ast.Call, levels: dict[str | None, str | None], known: dict[str, list[dict[str, str]]]
) -> str | None:
    name = ast.literal_eval(call.args[0])
    method = ast.unparse(call.func).rpartition(".")[2]
    given = {factor: level for factor, level in levels.items() if factor is not None}
    if method in ("number", "with_se", "percent"):
        given.pop("digits", None)
    complete = None not in levels and method != "frame"  # None is the name of **more

    def agreement(own: dict[str, str]) -> int:
        return sum(f in own and level in (None, own[f]) for f, level in given.items())

    for own in known.get(name, []):
        if agreement(own) == len(given) and (len(own) == len(given) or not complete):
            return None
    (near,) = difflib.get_close_matches(name, known, 1, cutoff=0)
    pairs = ";".join(f"{factor}={level or '…'}" for factor, level in given.items())
    most = max(map(agreement, known[near]))
    nearest = max(
        (quantity_key(near, own) for own in known[near] if agreement(own) == most),
        key=lambda key: difflib.SequenceMatcher(None, pairs, key).ratio(),
    )
    return f"this study has no {name}{f'[{pairs}]' if pairs else ''}; the nearest is {nearest}"
