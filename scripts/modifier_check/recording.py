"""What the analyses share: splitting the networks by factor, and recording an estimate."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itclab.performance.estimate import Estimate
from itclab.study.results import Results

NOT_ESTIMABLE = Estimate(np.nan, np.nan, 0, 0)


def groups(networks: pd.DataFrame, factors: list[str]) -> Iterator[tuple[dict, pd.DataFrame]]:
    """Yield the levels and the networks of each combination of the factors."""
    for levels, group in networks.groupby(factors):
        yield dict(zip(factors, levels, strict=True)), group


def mixture(networks: pd.DataFrame) -> dict[str, Any]:
    """Give the arguments that make a performance measure deployment-weighted."""
    return {"strata": networks.cell, "weights": networks.weight}


def statistic(function: Callable[[np.ndarray], Any], values: ArrayLike) -> Estimate:
    """Apply a function to the values that exist, leaving its error to the bootstrap."""
    values = np.asarray(values, dtype=float)
    kept = values[~np.isnan(values)]
    value = float(function(kept)) if kept.size else np.nan
    return Estimate(value, np.nan, kept.size, values.size - kept.size)


def scaled(estimate: Estimate, factor: float) -> Estimate:
    """Multiply an estimate by a constant."""
    return estimate._replace(value=estimate.value * factor, se=estimate.se * abs(factor))


def record(results: Results, name: str, estimate: Estimate, **factors: Any) -> None:
    """Add an estimate, and as ``left_out`` the number of networks that failed fits cost it."""
    results.add(name, estimate.value, estimate.se, **factors)
    if estimate.failures:
        results.add("left_out", estimate.failures, quantity=name, **factors)


def record_range(
    results: Results, name: str, estimates: Iterable[Estimate], **factors: Any
) -> None:
    """Add the least and the greatest of the estimates that exist."""
    estimates = list(estimates)
    known = [estimate for estimate in estimates if not np.isnan(estimate.value)]
    failures = sum(estimate.failures for estimate in estimates)
    for end, pick in {"min": min, "max": max}.items():
        extreme = pick(known or [NOT_ESTIMABLE], key=lambda estimate: estimate.value)
        record(results, name, extreme._replace(failures=failures), **factors, end=end)


def record_claim(results: Results, claim: str, margins: ArrayLike) -> None:
    """Add whether a claim is met, as it is when none of its margins is negative."""
    margins = np.asarray(margins, dtype=float)
    # Rounded, so that a rate exactly at its threshold reaches it.
    met = np.nan if np.isnan(margins).any() else (margins.round(12) >= 0).all()
    results.add("claim_met", met, claim=claim)
