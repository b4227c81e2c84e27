"""The table of effects that Bucher's comparison, MAIC and STC return."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from itclab.methods.effect import Effect
from itclab.methods.pooling.heterogeneity import NONE, Heterogeneity

COLUMNS = ["treatment", "comparator", "estimate", "se", "lower", "upper", "note"]


class Row(NamedTuple):
    """One comparison. `between` is what each unit of tau² adds to its variance."""

    treatment: str
    comparator: str
    effect: Effect
    note: str
    between: float = 0.0


def effect_table(
    rows: Sequence[Row | tuple[str, str, Effect, str]],
    level: float,
    heterogeneity: Heterogeneity = NONE,
) -> pd.DataFrame:
    """Return each pair's effect and note, in both directions.

    With random effects it has prediction limits too. ``attrs`` has `Heterogeneity.statistics`.
    """
    ahead = [Row(*row) for row in rows]
    numbers = np.array([[*map(np.squeeze, row.effect), row.between] for row in ahead], dtype=float)
    estimate, se, between = numbers.reshape(-1, 3).T
    lower, upper = heterogeneity.interval(Effect(estimate, se), between, level)
    predicted = heterogeneity.prediction(Effect(estimate, se), between, level)
    both_ways = []
    for i, (a, b, _, note, _) in enumerate(ahead):
        limits = [limit[i] for limit in predicted.values()]
        reverse = [-limit for limit in reversed(limits)]
        both_ways.append((a, b, estimate[i], se[i], lower[i], upper[i], note, *limits))
        both_ways.append((b, a, 0 - estimate[i], se[i], -upper[i], -lower[i], note, *reverse))
    table = pd.DataFrame(sorted(both_ways, key=lambda row: row[:2]), columns=[*COLUMNS, *predicted])
    table.attrs |= heterogeneity.statistics
    return table
