"""Score the five methods on the replicates that they share, and apply the protocol's criteria."""

import math

import numpy as np
import pandas as pd

from itclab.methods.effect import Effect
from itclab.performance.accuracy import bias, rmse, rmse_difference
from itclab.performance.means import mean
from itclab.performance.rates import indicator, rate
from itclab.study.results import Results
from scripts.target_scoring.settings import CELL, METHODS, DataFactors, Design
from scripts.target_scoring.truth import declared_truth, limits, native_truths

FIVE = [*METHODS, "mlnmr"]
# The protocol's coverage, and the binomial standard errors allowed either side of it.
NOMINAL, BAND = 0.95, 3


def add_extension(results: Results, rows: pd.DataFrame, design: Design) -> None:
    """Add each cell's quantities, under names that start with ``extension_``."""
    rows = _with_intervals(rows)
    for (target_mean, b_modification), cell in rows.groupby(CELL):
        factors = DataFactors(target_mean=target_mean, b_modification=b_modification)
        wide = cell.pivot(index="replicate", columns="method")
        errors = wide["estimate"] - declared_truth(design, factors)
        _add_accuracy(results, errors, factors.model_dump())
        _add_intervals(results, wide["lower"], wide["upper"], design, factors)
    fits = rows[rows.method == "mlnmr"]
    results.add("extension_fits", len(fits))
    results.add("extension_fits_by_nuts", np.sum(fits.get("sampler") == "nuts"))
    for method in FIVE:
        failures = rows.estimate[rows.method == method].isna().sum()
        results.add("extension_failures", failures, method=method)


def calibration(coverage: float, n: int) -> str | float:
    """Say whether a coverage from n replicates is low, nominal or high."""
    if not n:
        return math.nan
    if abs(coverage - NOMINAL) <= BAND * math.sqrt(NOMINAL * (1 - NOMINAL) / n):
        return "nominal"
    return "low" if coverage < NOMINAL else "high"


def _with_intervals(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep ML-NMR's credible intervals, and give the other methods normal ones."""
    lower, upper = Effect(rows.estimate.to_numpy(), rows.se.to_numpy()).interval()
    normal = pd.DataFrame({"lower": lower, "upper": upper}, index=rows.index)
    return rows.combine_first(normal)


def _add_accuracy(results: Results, errors: pd.DataFrame, cell: dict[str, float]) -> None:
    for method in FIVE:
        for name, measure in {"bias": bias, "rmse": rmse}.items():
            found = measure(errors[method])
            results.add(f"extension_{name}", found.value, found.se, **cell, method=method)
    for versus in METHODS:
        gap = rmse_difference(errors["mlnmr"], errors[versus])
        results.add("extension_rmse_gap", gap.value, gap.se, **cell, versus=versus)


def _add_intervals(
    results: Results, lower: pd.DataFrame, upper: pd.DataFrame, design: Design, factors: DataFactors
) -> None:
    declared, natives = declared_truth(design, factors), native_truths(design, factors)
    for method in FIVE:
        key = factors.model_dump() | {"method": method}
        low, high = lower[method], upper[method]
        width = mean(high - low)
        results.add("extension_width", width.value, width.se, **key)
        # ML-NMR has the native target and the limit of two-stage STC.
        like = "stc_2stage" if method == "mlnmr" else method
        limit = limits(design, factors)[like]
        for of, truth in {"declared": declared, "native": natives[like], "limit": limit}.items():
            held = rate(indicator((low <= truth) & (truth <= high), low))
            results.add(f"extension_coverage_{of}", held.value, held.se, **key)
            results.add(f"extension_calibration_{of}", calibration(held.value, held.n), **key)
