"""Score each method against its own target and the declared one, and compare the rankings."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from itclab.performance.accuracy import bias, rmse, rmse_difference
from itclab.performance.estimate import Estimate
from itclab.performance.uncertainty import coverage, empirical_se, model_se
from itclab.study.results import Results
from scripts.target_scoring.extension import add_extension
from scripts.target_scoring.settings import ADJUSTED, CELL, METHODS, DataFactors, Design, Summary
from scripts.target_scoring.truth import declared_truth, limits, native_truths


def summarise(rows: pd.DataFrame, design: Design, summary: Summary) -> Results:
    """Give the original's quantities and then, from its own rows, the extension's."""
    results = Results()
    # Arms that have a scenario in common repeat its rows.
    rows = rows.drop_duplicates([*CELL, "with_mlnmr", "replicate", "method"])
    _add_original(results, rows[~rows.with_mlnmr], design, summary)
    add_extension(results, rows[rows.with_mlnmr], design)
    return results


def lowest(scores: pd.Series, summary: Summary) -> list[str]:
    """Name the methods with the lowest score: more than one if they tie."""
    return list(scores.index[scores <= scores.min() + summary.tie_tolerance])


def _add_original(results: Results, rows: pd.DataFrame, design: Design, summary: Summary) -> None:
    wide = rows.pivot(index=[*CELL, "replicate"], columns="method", values=["estimate", "se"])
    estimates, standard_errors = wide["estimate"][METHODS].reset_index(), wide["se"]
    for factors, errors in _errors(estimates, design):
        _add_truths(results, design, factors)
        for scoring, error in errors.items():
            _add_scores(results, scoring, error, factors.model_dump(), summary)
        se = standard_errors.loc[factors.target_mean, factors.b_modification]
        _add_intervals(results, errors, se, factors.model_dump())
    results.add_bootstrapped(partial(_add_overall, design, summary), estimates, CELL)


def _errors(
    estimates: pd.DataFrame, design: Design
) -> Iterator[tuple[DataFactors, dict[str, pd.DataFrame]]]:
    for (target_mean, b_modification), cell in estimates.groupby(CELL):
        factors = DataFactors(target_mean=target_mean, b_modification=b_modification)
        truths = {
            "native": pd.Series(native_truths(design, factors)),
            "declared": declared_truth(design, factors),
            "limit": pd.Series(limits(design, factors)),
        }
        yield factors, {scoring: cell[METHODS] - truth for scoring, truth in truths.items()}


def _add_truths(results: Results, design: Design, factors: DataFactors) -> None:
    cell, declared = factors.model_dump(), declared_truth(design, factors)
    results.add("declared_truth", declared, **cell)
    for name, truths in {"mismatch": native_truths, "limit_mismatch": limits}.items():
        for method, truth in truths(design, factors).items():
            results.add(name, truth - declared, **cell, method=method)


def _add_scores(
    results: Results, scoring: str, errors: pd.DataFrame, cell: dict[str, float], summary: Summary
) -> None:
    for method in METHODS:
        for name, measure in {"rmse": rmse, "bias": bias}.items():
            found = measure(errors[method])
            results.add(f"{name}_{scoring}", found.value, found.se, **cell, method=method)
    for method, versus in combinations(METHODS, 2):
        gap = rmse_difference(errors[method], errors[versus])
        results.add(f"rmse_gap_{scoring}", gap.value, gap.se, **cell, method=method, versus=versus)

    scores = _rmses(errors)
    best = lowest(scores, summary)
    results.add(f"best_{scoring}", " = ".join(best) or np.nan, **cell)
    rivals = scores.drop(best).dropna()
    lead = Estimate(np.nan, np.nan, 0, 0)
    if not rivals.empty:
        lead = rmse_difference(errors[rivals.idxmin()], errors[best[0]])
    results.add(f"lead_{scoring}", lead.value, lead.se, **cell)


def _add_intervals(
    results: Results, errors: dict[str, pd.DataFrame], se: pd.DataFrame, cell: dict[str, float]
) -> None:
    for method in METHODS:
        spread = empirical_se(errors["declared"][method])
        measures = {"empirical_se": spread, "model_se": model_se(se[method])}
        for scoring, error in errors.items():
            measures[f"coverage_{scoring}"] = coverage(error[method], se[method])
        for name, found in measures.items():
            results.add(name, found.value, found.se, **cell, method=method)
        results.add("failures", spread.failures, **cell, method=method)


def _add_overall(
    design: Design, summary: Summary, results: Results, estimates: pd.DataFrame
) -> None:
    counts, biases, spreads, sds, mcses = [], [], [], [], []
    for _, errors in _errors(estimates, design):
        scores = {scoring: _rmses(error) for scoring, error in errors.items()}
        best = {scoring: set(lowest(score, summary)) for scoring, score in scores.items()}
        counts.append(
            {
                "cells_winner_differs": best["native"].isdisjoint(best["declared"]),
                "cells_winner_differs_limit": best["limit"].isdisjoint(best["declared"]),
                "cells_bucher_best_native": "bucher" in best["native"],
                "cells_bucher_best_declared": "bucher" in best["declared"],
                "cells_bucher_worst_declared": "bucher" in lowest(-scores["declared"], summary),
            }
        )
        spreads += [np.ptp(scores[scoring][ADJUSTED]) for scoring in ("native", "declared")]
        declared = errors["declared"]
        biases.append(declared["bucher"].mean())
        sds.append(declared.std()[ADJUSTED])
        mcses.append(declared.sem())

    for name, count in pd.DataFrame(counts).sum().items():
        results.add(str(name), count)
    ordered = np.sort(biases)
    results.add("bucher_bias_declared_min", ordered[0])
    results.add("bucher_bias_declared_second_smallest", ordered[1] if len(ordered) > 1 else np.nan)
    results.add("bucher_bias_declared_max", ordered[-1])
    results.add("mean_mcse_of_bias", np.mean(mcses))
    results.add("adjusted_rmse_spread_bound", np.max(spreads))
    results.add("adjusted_sampling_sd", np.mean(sds))


def _rmses(errors: pd.DataFrame) -> pd.Series:
    return pd.Series({method: rmse(errors[method]).value for method in METHODS})
