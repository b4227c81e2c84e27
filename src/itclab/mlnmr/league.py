"""Every treatment against every other, in one square table."""

import numpy as np
import pandas as pd

from itclab.errors import InputError

PAIR, NUMBERS = ["treatment", "comparator"], ["estimate", "lower", "upper"]


def league_table(effects: pd.DataFrame, ratio: bool | None = None, digits: int = 2) -> pd.DataFrame:
    """Lay out effects as text: row against column, and blank where not estimable.

    Parameters
    ----------
    effects : DataFrame
        One row for every ordered pair, from any method.
    ratio : bool, optional
        Show exponentials, so that opposite cells are reciprocal. By default, if the effects have
        a ``ratio`` column.
    digits : int, default 2
        Decimal places.

    Returns
    -------
    DataFrame
        Square, by ``treatment`` and ``comparator``. Each cell reads "estimate (lower, upper)".

    Examples
    --------
    >>> effects = pd.DataFrame({"treatment": ["A", "B"], "comparator": ["B", "A"]})
    >>> effects = effects.assign(estimate=[0.7, -0.7], lower=[0.1, -1.3], upper=[1.3, -0.1])
    >>> league_table(effects, ratio=True).loc["A", "B"]
    '2.01 (1.11, 3.67)'
    >>> league_table(conditional_effects(fit, clinic)).shape
    (4, 4)
    """
    if missing := [name for name in (*PAIR, *NUMBERS) if name not in effects]:
        raise InputError(f"a league table needs the columns {', '.join(missing)}")
    if effects.duplicated(PAIR).any():
        raise InputError("a league table needs one row a pair: choose one method, target and time")
    names = list(dict.fromkeys([*effects.treatment, *effects.comparator]))
    if (effects.treatment != effects.comparator).sum() < max(len(names) * (len(names) - 1), 1):
        raise InputError("a league table needs every ordered pair: give the effects no reference")
    numbers = effects.set_index(PAIR)[NUMBERS].astype(float)
    if "ratio" in effects if ratio is None else ratio:
        numbers = np.exp(numbers)
    cells = [
        "" if np.isnan(row[0]) else "{} ({}, {})".format(*(f"{x:z.{digits}f}" for x in row))
        for row in numbers.to_numpy()
    ]
    return pd.Series(cells, numbers.index).unstack().loc[names, names].fillna("")
