"""From the rows of a study in YAML to its quantities and tables."""

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from itclab.performance.table import errors, performance_table
from itclab.performance.uncertainty import standardised_bias
from itclab.study.keys import quantity_key
from itclab.study.results import Quantity, Results
from itclab.study.standard.keys import JUDGEMENTS, MEASURES, VERDICT_COUNTS, designs_run
from itclab.study.standard.verdicts import judge

if TYPE_CHECKING:
    from itclab.study.in_yaml.plan import YamlStudy as Study

_NUMBER = re.compile(r"(?<![\w.])[-−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")
_UNEXPLAINED = "no finite estimate and interval, and no reason given"


class _Cell(NamedTuple):
    """A method in a scenario, with the positions of its rows."""

    scenario: int
    labels: dict[str, Any]
    rows: np.ndarray


def summarise(rows: pd.DataFrame, study: Study) -> Results:
    """Name every measure of every cell, count failures by reason, and apply any criteria."""
    results = Results()
    cells = _find_cells(rows, study)
    own = ["replicate", "truth", "estimate", "se", "lower", "upper", "failure"]
    rows = rows.reindex(columns=own).iloc[np.concatenate([cell.rows for cell in cells])]
    # Numbers stand for the cells, since arms differ in their factors.
    number = np.repeat(range(len(cells)), [len(cell.rows) for cell in cells])
    rows = rows.reset_index(drop=True).assign(
        cell=number, scenario=np.array([cell.scenario for cell in cells])[number]
    )
    scored = errors(rows, ["cell"])
    values, ses = (part.reindex(range(len(cells))) for part in _measure(rows, scored))
    values = values.fillna({"replicates": 0, "failures": 0})
    truths = rows.groupby("scenario").truth.first()
    for cell in cells:
        truth = truths.get(cell.scenario, math.nan)
        scenario = {name: level for name, level in cell.labels.items() if name != "method"}
        results.quantities[quantity_key("truth", scenario)] = Quantity(truth, math.nan)
    answers = (values.replicates - values.failures).astype(int)
    results.add("scenarios", cells[-1].scenario + 1)
    results.add("cells", len(cells))
    results.add("answers", answers.sum())
    results.add("declines", values.failures.sum())

    long = pd.DataFrame({"value": values.stack(), "se": ses.stack()}).reset_index("measure")
    results.tables["performance"] = _labelled(long, cells)
    failed = rows[scored.error.isna()]
    reasons = failed.assign(reason=_group_reasons(failed.failure.fillna(_UNEXPLAINED)))
    by_cell = reasons.groupby(["cell", "reason"]).size().rename("failures").reset_index("reason")
    results.tables["failures_by_scenario"] = _labelled(by_cell, cells)
    results.tables["failures"] = _failures(by_cell, cells, values.replicates, study)

    if (criteria := study.config.criteria) is not None:
        table = pd.DataFrame({"answers": answers, "declines": values.failures.astype(int)}).assign(
            coverage=values.coverage,
            coverage_se=ses.coverage,
            standardised_bias=values.standardised_bias,
            standardised_bias_se=ses.standardised_bias,
            median_width=values.median_width,
        )
        verdicts = judge(table.assign(reduced=[_is_reduced(c, study) for c in cells]), criteria)
        results.tables["verdicts"] = _labelled(table.join(verdicts), cells)
        values = values.join(verdicts[list(JUDGEMENTS)])
        for verdict, name in VERDICT_COUNTS.items():
            results.add(name, (verdicts.verdict == verdict).sum())
    ses = ses.reindex(columns=values.columns)
    for name in values:
        for cell, value, se in zip(cells, values[name], ses[name], strict=True):
            results.quantities[quantity_key(str(name), cell.labels)] = Quantity(value, se)
    return results


def _find_cells(rows: pd.DataFrame, study: Study) -> list[_Cell]:
    """Find each cell's rows, in the YAML's order of arms, levels and methods."""
    designs = designs_run(study)
    positions: dict[str, np.ndarray] = {}
    for arm, factors in {arm: list(levels) for arm, levels, *_ in designs}.items():
        (own,) = np.nonzero((rows["arm"] == arm).to_numpy())
        by = ["arm", *factors, "method"]
        for levels, group in rows.iloc[own][by].set_axis(own).groupby(by, dropna=False):
            labels = {f: None if pd.isna(v) else v for f, v in zip(by, levels, strict=True)}
            positions[quantity_key("cell", labels)] = group.index.to_numpy()
    cells = []
    for scenario, (arm, levels, _, _, methods) in enumerate(designs):
        for method in [name for name in study.config.methods if name in methods]:
            labels = {"arm": arm, **levels, "method": method}
            # A method that is capped at no replicates keeps its keys too.
            found = positions.get(quantity_key("cell", labels), np.array([], dtype=int))
            cells.append(_Cell(scenario, labels, found))
    if strays := len(rows) - sum(len(cell.rows) for cell in cells):
        raise ValueError(f"{strays} rows belong to no scenario and method of the study")
    return cells


def _measure(rows: pd.DataFrame, scored: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the values and the Monte Carlo errors, each with cells down and measures across."""
    table = performance_table(rows, ["scenario", "cell"], method="cell")
    values, ses = (
        table.pivot(index="cell", columns="measure", values=part).reindex(columns=MEASURES)
        for part in ("value", "se")
    )
    biases = [standardised_bias(error) for _, error in scored.groupby("cell").error]
    values["standardised_bias"] = [each.value for each in biases]
    ses["standardised_bias"] = [each.se for each in biases]
    values["median_width"] = (scored.upper - scored.lower).groupby(scored.cell).median()
    return values.rename_axis(columns="measure"), ses.rename_axis(columns="measure")


def _is_reduced(cell: _Cell, study: Study) -> bool:
    """Say whether a cell has fewer replicates than it has at the published scale."""
    full = study.config.arms[cell.labels["arm"]].replicates.published
    return study.run.scale == "quick" and len(cell.rows) < full


def _labelled(table: pd.DataFrame, cells: list[_Cell]) -> pd.DataFrame:
    """Put the arm, factors and method before a table that is indexed by cell."""
    labels = pd.DataFrame([cell.labels for cell in cells], dtype=object)
    labels["method"] = labels.pop("method")
    labels = labels.rename(columns={name: f"factor_{name}" for name in table})
    return pd.concat(
        [labels.loc[table.index].reset_index(drop=True), table.reset_index(drop=True)], axis=1
    )


def _group_reasons(reasons: pd.Series) -> pd.Series:
    """Give one wording to reasons that differ only in numbers, with … for those that differ."""
    patterns = {reason: _NUMBER.sub("\0", str(reason)) for reason in reasons.unique()}
    numbers: dict[str, list[list[str]]] = {}
    for reason, pattern in patterns.items():
        numbers.setdefault(pattern, []).append(_NUMBER.findall(str(reason)))
    wording = {}
    for pattern, found in numbers.items():
        shown = [each[0] if len(set(each)) == 1 else "…" for each in zip(*found, strict=True)]
        parts = zip(pattern.split("\0"), [*shown, ""], strict=False)
        wording[pattern] = "".join(text + number for text, number in parts)
    return reasons.map({reason: wording[pattern] for reason, pattern in patterns.items()})


def _failures(
    by_cell: pd.DataFrame, cells: list[_Cell], replicates: pd.Series, study: Study
) -> pd.DataFrame:
    """Count each method's failures by reason, the commonest first."""
    methods = pd.Series([cell.labels["method"] for cell in cells])
    table = []
    for method in study.config.methods:
        own = methods.index[methods == method]
        counts = by_cell[by_cell.index.isin(own)].groupby("reason").failures.agg(["sum", "size"])
        for reason, (failures, scenarios) in counts.sort_values("sum", ascending=False).iterrows():
            table.append((method, reason, failures, failures / replicates[own].sum(), scenarios))
    return pd.DataFrame(table, columns=["method", "reason", "failures", "share", "scenarios"])
