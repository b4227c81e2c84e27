"""Cell means, their ranges, and the verdict on each model and penalty."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from itclab.lasso.design import MODELS
from itclab.lasso.selection import PENALTIES
from itclab.performance.accuracy import bias, rmse
from itclab.performance.estimate import Estimate
from itclab.performance.means import mean
from itclab.performance.rates import rate
from itclab.study.results import Results
from scripts.modifier_discovery.settings import COVARIATES, Design, Summary
from scripts.modifier_discovery.trials import true_effect

ANALYSIS = ["model", "penalty"]
CELL = ["confounding", "modifiers", "trials"]
SCORES = [
    *("power", "false_modifiers", "false_rate", "x10_selected", "stability", "both_empty"),
    *("target_error", "shift"),
]


def summarise(rows: pd.DataFrame, design: Design, summary: Summary) -> Results:
    """Give every quantity of the paper, and the table of cell means."""
    results = Results()
    replicates = rows[[*CELL, "replicate"]].drop_duplicates()
    scores = _every_analysis(rows, replicates)
    cells = pd.DataFrame(
        {"measure": name, **levels, "value": estimate.value, "se": estimate.se}
        for levels, group in _groups(scores, ANALYSIS + CELL)
        for name, estimate in _measures(group).items()
    )
    for levels, cell in _groups(cells, ["measure", *ANALYSIS, *CELL]):
        results.add(levels.pop("measure"), cell.value.item(), cell.se.item(), **levels)
    _add_ranges(results, cells)
    _add_usability(results, cells, summary)
    _add_confounding(results, scores)

    results.add("replicate_count", len(replicates))
    results.add("failed_replicates", len(rows[rows.failure.notna()].groupby([*CELL, "replicate"])))
    for modifiers in sorted(set(rows.modifiers)):
        results.add("true_effect", true_effect(design, modifiers), modifiers=modifiers)
        results.add("null_covariates", COVARIATES - 1 - modifiers, modifiers=modifiers)
    results.tables["cells"] = cells
    return results


def _every_analysis(rows: pd.DataFrame, replicates: pd.DataFrame) -> pd.DataFrame:
    """Give each replicate a row for every model and penalty, empty where its fit failed."""
    analyses = pd.DataFrame(product(MODELS, PENALTIES), columns=ANALYSIS)
    keys = [*ANALYSIS, *replicates.columns]
    fitted = rows[rows.failure.isna()].reindex(columns=keys + SCORES).drop_duplicates(keys)
    fitted = fitted.astype(dict.fromkeys(ANALYSIS, str) | dict.fromkeys(SCORES, float))
    return analyses.merge(replicates, how="cross").merge(fitted, how="left").sort_values(keys)


def _groups(frame: pd.DataFrame, by: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    for levels, group in frame.groupby(by, sort=False):
        yield dict(zip(by, levels, strict=True)), group


def _measures(scores: pd.DataFrame) -> dict[str, Estimate]:
    return {
        "power": mean(scores.power),
        "false_modifiers": mean(scores.false_modifiers),
        "false_rate": mean(scores.false_rate),
        "x10_selected": rate(scores.x10_selected),
        "stability": mean(scores.stability),
        "both_empty": rate(scores.both_empty),
        "target_bias": bias(scores.target_error),
        "target_rmse": rmse(scores.target_error),
        "target_rmse_less_shift": rmse(scores.target_error - scores["shift"]),
    }


def _add_ranges(results: Results, cells: pd.DataFrame) -> None:
    """Add the extreme cell means over the trials, and over both models or all modifiers too."""
    cells = pd.concat([cells, cells.assign(model="both")])
    cells = pd.concat([cells, cells.assign(modifiers="all")])
    for levels, group in _groups(cells, ["measure", *ANALYSIS, "confounding", "modifiers"]):
        name = levels.pop("measure")
        for end in ("min", "max"):
            results.add(f"{name}_{end}", *_extreme(group, end), **levels)


def _extreme(cells: pd.DataFrame, end: str) -> tuple[float, float]:
    """Give the lowest or highest mean with that cell's error, or NaN if any cell has no mean."""
    values = cells.value.to_numpy()
    at = values.argmin() if end == "min" else values.argmax()  # both stop at a NaN
    return values[at], cells.se.iloc[at]


def _add_usability(results: Results, cells: pd.DataFrame, summary: Summary) -> None:
    verdicts = []
    for levels, group in _groups(cells, ANALYSIS):
        stability = _extreme(group[group.measure == "stability"], "min")
        false = _extreme(group[group.measure == "false_modifiers"], "max")
        margin = np.minimum(
            stability[0] - summary.least_stability, summary.most_false_modifiers - false[0]
        )
        verdicts.append(math.nan if math.isnan(margin) else float(margin >= 0))
        results.add("worst_stability", *stability, **levels)
        results.add("worst_false_modifiers", *false, **levels)
        results.add("usable", verdicts[-1], **levels)
    results.add("usable_analyses", sum(verdicts))


def _add_confounding(results: Results, scores: pd.DataFrame) -> None:
    """Add how far x10 outruns a null covariate, how that grows, and the size of the shift."""
    for levels, group in _groups(scores, [*ANALYSIS, "confounding"]):
        cell = group.groupby(CELL).ngroup()
        excess = mean(group.x10_selected - group.false_rate, strata=cell)
        results.add("x10_excess", excess.value, excess.se, **levels)
    for levels, group in _groups(scores, [*ANALYSIS, "confounding", "modifiers"]):
        few, many = (
            rate(group.x10_selected[group.trials == trials])
            for trials in (group.trials.min(), group.trials.max())
        )
        results.add("x10_rise", many.value - few.value, math.hypot(few.se, many.se), **levels)
    datasets = scores.drop_duplicates([*CELL, "replicate"])
    for levels, group in _groups(datasets, ["confounding", "trials"]):
        spread = rmse(group["shift"])
        results.add("shift_sd", spread.value, spread.se, **levels)
