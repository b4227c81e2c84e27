"""A table's cells, which keep their numbers apart from the way that they are printed."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pandas as pd

from itclab.markdown import EMPTY_CELL, cell_text

type Format = int | Callable[[float], str]  # decimal places, or a function that prints a number


@dataclass(frozen=True)
class Numbers:
    """Several numbers in one cell, such as an estimate and its interval.

    Attributes
    ----------
    values : tuple of float
    style : callable
        It takes the values, and prints them.
    mark : str
        The sign of a footnote.
    """

    values: tuple[float, ...]
    style: Callable[..., str]
    mark: str = ""

    def __str__(self) -> str:
        return self.style(*self.values) + self.mark


def together(style: Callable[..., str], *columns: pd.Series) -> pd.Series:
    """Join columns of numbers into one column of `Numbers`."""
    cells = [Numbers(tuple(map(float, row)), style) for row in zip(*columns, strict=True)]
    return pd.Series(cells, columns[0].index, dtype=object)


def is_numeric(value: Any) -> bool:
    """Say whether a cell holds numbers. A label such as "2" does not."""
    return isinstance(value, Numbers | Real) and not (pd.api.types.is_bool(value) or pd.isna(value))


def printed(value: Any, how: Format) -> str:
    """Return a cell as a reader sees it."""
    if isinstance(how, int):
        return cell_text(value, how)
    return EMPTY_CELL if pd.isna(value) else how(value)
