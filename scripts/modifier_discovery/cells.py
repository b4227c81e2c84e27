"""What the replication and its extension share: a cell's measures, and the bar for usability."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from itclab.performance.estimate import Estimate
from itclab.performance.means import mean
from itclab.performance.rates import rate
from scripts.modifier_discovery.settings import Summary

CELL = ["confounding", "modifiers", "trials"]
SET_SCORES = ["power", "false_modifiers", "false_rate", "x10_selected", "stability", "both_empty"]


def groups(frame: pd.DataFrame, by: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield the levels and the rows of each combination of these columns."""
    for levels, group in frame.groupby(by, sort=False):
        yield dict(zip(by, levels, strict=True)), group


def selection_measures(scores: pd.DataFrame) -> dict[str, Estimate]:
    """Average the scores of one cell's selected sets."""
    binary = ("x10_selected", "both_empty")
    return {name: (rate if name in binary else mean)(scores[name]) for name in SET_SCORES}


def extreme(cells: pd.DataFrame, end: str) -> tuple[float, float]:
    """Give the lowest or highest mean with that cell's error, or NaN if any cell has no mean."""
    values = cells.value.to_numpy()
    at = values.argmin() if end == "min" else values.argmax()  # both stop at a NaN
    return values[at], cells.se.iloc[at]


def worst_cells(cells: pd.DataFrame) -> tuple[tuple[float, float], tuple[float, float]]:
    """Give the lowest stability and the most false modifiers, each with its error."""
    return (
        extreme(cells[cells.measure == "stability"], "min"),
        extreme(cells[cells.measure == "false_modifiers"], "max"),
    )


def usable(stability: float, false_modifiers: float, summary: Summary) -> float:
    """Give 1 if the worst cells meet the bar, 0 if they do not, and NaN if either is unknown."""
    margin = np.minimum(
        stability - summary.least_stability, summary.most_false_modifiers - false_modifiers
    )
    return math.nan if math.isnan(margin) else float(margin >= 0)
