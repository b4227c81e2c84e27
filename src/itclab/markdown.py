"""Numbers, text and tables as Markdown."""

import math
import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import pandas as pd

MINUS = "\N{MINUS SIGN}"
EMPTY_CELL = "\N{EN DASH}"

type Digits = int | Mapping[str, int]


def escape(text: object) -> str:
    """Keep text on one line and stop Pandoc from reading any of it as markup."""
    return re.sub(r"([\\`*_{}\[\]<>#|$@~^&])", r"\\\1", " ".join(str(text).split()))


def decimal(value: float, digits: int) -> str:
    """Round a number for print, with a true minus sign, no negative zero and grouped thousands."""
    text = f"{value:z,.{digits}f}".replace("inf", "\N{INFINITY}")
    return text.replace("-", MINUS)


def interval(estimate: float, lower: float, upper: float) -> str:
    """Print an estimate and its interval to two decimals, or as many as tell its ends apart."""
    if math.isnan(estimate):
        return "not estimable"
    width = upper - lower
    digits = min(max(1 - math.floor(math.log10(width)), 2), 8) if 0 < width < math.inf else 2
    shown = [f"{v:z.{digits}f}" if abs(v) < 1e5 else f"{v:.2g}" for v in (estimate, lower, upper)]
    return "{} ({}, {})".format(*shown).replace("-", MINUS)


def pipe_table(frame: pd.DataFrame, digits: Digits = 3) -> str:
    """Write a frame as a table, with numbers to the right and a named index as first columns."""
    frame = with_index_as_columns(frame)
    columns = []
    for name, column in frame.items():
        places = digits if isinstance(digits, int) else digits.get(str(name), 3)
        cells = [escape(cell_text(value, places)) for value in column]
        numeric = all(re.match(rf"[-{MINUS}{EMPTY_CELL}]?([\d∞]|$)", cell) for cell in cells)
        title = " ".join(map(str, name)) if isinstance(name, tuple) else name
        columns.append([escape(title), "--:" if numeric else ":--", *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn an index into columns, unless it only numbers the rows."""
    numbering = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    return frame.reset_index(drop=numbering)


def cell_text(value: Any, digits: int) -> str:
    """Print a table's cell as plain text."""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if value is None or value is pd.NA or (isinstance(value, Real) and math.isnan(value)):
        return EMPTY_CELL
    if isinstance(value, Real):
        return decimal(float(value), 0 if isinstance(value, Integral) else digits)
    return str(value)
