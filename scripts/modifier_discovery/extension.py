"""The extension: stability selection against the same bar. Its keys start with ``stable_``."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from itclab.errors import refuse
from itclab.performance.means import mean
from itclab.study.results import Results
from scripts.modifier_discovery.cells import (
    CELL,
    SET_SCORES,
    extreme,
    groups,
    selection_measures,
    usable,
    worst_cells,
)
from scripts.modifier_discovery.settings import Design, Summary

RULE = ["size", "threshold"]
REPLICATE = [*CELL, "replicate"]
Z = float(ndtri(0.975))


def add_stability_selection(
    results: Results, rows: pd.DataFrame, lasso: pd.DataFrame, design: Design, summary: Summary
) -> None:
    """Add each rule's cell means, their ranges, its verdict, and its power less the `lasso`'s."""
    rules = sorted(set(product(design.subsampling.sizes, design.subsampling.thresholds)))
    if (summary.primary_size, summary.primary_threshold) not in rules:
        refuse(["design.subsampling must include summary.primary_size and primary_threshold"])
    fitted = rows[rows.failure.isna()].reindex(columns=[*RULE, *REPLICATE, *SET_SCORES])
    fitted = fitted.astype({"size": int} | dict.fromkeys(["threshold", *SET_SCORES], float))
    replicates = rows[REPLICATE].drop_duplicates().sort_values(REPLICATE)
    # A failed replicate keeps a row, empty, for every rule.
    scores = pd.DataFrame(rules, columns=RULE).merge(replicates, how="cross")
    scores = scores.merge(fitted.drop_duplicates(RULE + REPLICATE), how="left")
    results.add("stable_replicate_count", len(replicates))
    results.add("stable_failed_replicates", len(rows[rows.failure.notna()].groupby(REPLICATE)))

    for rule, own in groups(scores, RULE):
        cells = _add_cells(results, own, rule)
        _add_verdict(results, cells, rule, summary)
        paired = own.merge(lasso[[*REPLICATE, "power"]], on=REPLICATE, suffixes=("", "_lasso"))
        for levels, group in groups(paired, ["modifiers"]):
            gain = mean(group.power - group.power_lasso, strata=group.groupby(CELL).ngroup())
            results.add("stable_power_gain", gain.value, gain.se, **rule, **levels)


def _add_cells(results: Results, scores: pd.DataFrame, rule: dict[str, Any]) -> pd.DataFrame:
    means = []
    for levels, cell in groups(scores, CELL):
        for name, estimate in selection_measures(cell).items():
            results.add(f"stable_{name}", estimate.value, estimate.se, **rule, **levels)
            means.append({"measure": name, **levels, "value": estimate.value, "se": estimate.se})
    cells = pd.DataFrame(means)
    pooled = pd.concat([cells, cells.assign(modifiers="all")])
    for levels, group in groups(pooled, ["measure", "modifiers"]):
        name = levels.pop("measure")
        for end in ("min", "max"):
            value, se = extreme(group, end)
            results.add(f"stable_{name}_{end}", value, se, **rule, **levels)
    return cells


def _add_verdict(
    results: Results, cells: pd.DataFrame, rule: dict[str, Any], summary: Summary
) -> None:
    better = np.where(cells.measure == "false_modifiers", -1, 1) * cells.se
    worst = (
        worst_cells(cells.assign(value=v))
        for v in (cells.value, cells.value - Z * better, cells.value + Z * better)
    )
    verdict, *moved = (usable(stability, false, summary) for (stability, _), (false, _) in worst)
    power, _ = extreme(cells[cells.measure == "power"], "min")
    results.add("stable_usable", verdict, **rule)
    results.add("stable_verdict_clear", moved[0] == moved[1], **rule)
    results.add("stable_success", verdict * (power >= summary.least_power), **rule)
