"""Cell means, their ranges, and the verdict on each model and penalty."""

import math
from itertools import product

import pandas as pd

from itclab.lasso.design import MODELS
from itclab.lasso.selection import PENALTIES
from itclab.performance.accuracy import bias, rmse
from itclab.performance.estimate import Estimate
from itclab.performance.means import mean
from itclab.performance.rates import rate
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
from scripts.modifier_discovery.extension import add_stability_selection
from scripts.modifier_discovery.settings import COVARIATES, Design, Summary
from scripts.modifier_discovery.trials import true_effect

ANALYSIS = ["model", "penalty"]
SCORES = [*SET_SCORES, "target_error", "shift"]


def summarise(rows: pd.DataFrame, design: Design, summary: Summary) -> Results:
    """Give every quantity of the paper, and the table of cell means."""
    results = Results()
    subsampled, rows = (rows[rows.selector == name] for name in ("subsampling", "cross_validation"))
    replicates = rows[[*CELL, "replicate"]].drop_duplicates()
    scores = _every_analysis(rows, replicates)
    cells = pd.DataFrame(
        {"measure": name, **levels, "value": estimate.value, "se": estimate.se}
        for levels, group in groups(scores, ANALYSIS + CELL)
        for name, estimate in _measures(group).items()
    )
    for levels, cell in groups(cells, ["measure", *ANALYSIS, *CELL]):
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
    if len(subsampled):
        lasso = scores[(scores.model == "within") & (scores.penalty == "min_cv")]
        add_stability_selection(results, subsampled, lasso, design, summary)
    return results


def _every_analysis(rows: pd.DataFrame, replicates: pd.DataFrame) -> pd.DataFrame:
    """Give each replicate a row for every model and penalty, empty where its fit failed."""
    analyses = pd.DataFrame(product(MODELS, PENALTIES), columns=ANALYSIS)
    keys = [*ANALYSIS, *replicates.columns]
    fitted = rows[rows.failure.isna()].reindex(columns=keys + SCORES).drop_duplicates(keys)
    fitted = fitted.astype(dict.fromkeys(ANALYSIS, str) | dict.fromkeys(SCORES, float))
    return analyses.merge(replicates, how="cross").merge(fitted, how="left").sort_values(keys)


def _measures(scores: pd.DataFrame) -> dict[str, Estimate]:
    return selection_measures(scores) | {
        "target_bias": bias(scores.target_error),
        "target_rmse": rmse(scores.target_error),
        "target_rmse_less_shift": rmse(scores.target_error - scores["shift"]),
    }


def _add_ranges(results: Results, cells: pd.DataFrame) -> None:
    """Add the extreme cell means over the trials, and over both models or all modifiers too."""
    cells = pd.concat([cells, cells.assign(model="both")])
    cells = pd.concat([cells, cells.assign(modifiers="all")])
    for levels, group in groups(cells, ["measure", *ANALYSIS, "confounding", "modifiers"]):
        name = levels.pop("measure")
        for end in ("min", "max"):
            results.add(f"{name}_{end}", *extreme(group, end), **levels)


def _add_usability(results: Results, cells: pd.DataFrame, summary: Summary) -> None:
    verdicts = []
    for levels, group in groups(cells, ANALYSIS):
        stability, false = worst_cells(group)
        verdicts.append(usable(stability[0], false[0], summary))
        results.add("worst_stability", *stability, **levels)
        results.add("worst_false_modifiers", *false, **levels)
        results.add("usable", verdicts[-1], **levels)
    results.add("usable_analyses", sum(verdicts))


def _add_confounding(results: Results, scores: pd.DataFrame) -> None:
    """Add how far x10 outruns a null covariate, how that grows, and the size of the shift."""
    for levels, group in groups(scores, [*ANALYSIS, "confounding"]):
        cell = group.groupby(CELL).ngroup()
        excess = mean(group.x10_selected - group.false_rate, strata=cell)
        results.add("x10_excess", excess.value, excess.se, **levels)
    for levels, group in groups(scores, [*ANALYSIS, "confounding", "modifiers"]):
        few, many = (
            rate(group.x10_selected[group.trials == trials])
            for trials in (group.trials.min(), group.trials.max())
        )
        results.add("x10_rise", many.value - few.value, math.hypot(few.se, many.se), **levels)
    datasets = scores.drop_duplicates([*CELL, "replicate"])
    for levels, group in groups(datasets, ["confounding", "trials"]):
        spread = rmse(group["shift"])
        results.add("shift_sd", spread.value, spread.se, **levels)
