"""Numbers such as 999 that stand for a missing value."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from itclab.data.cells import place
from itclab.data.notes import Note

_LONG = [int(digit * n) for digit in "789" for n in range(3, 10)]
_LONG += [10**n - less for n in range(3, 7) for less in (2, 3, 0.1, 0.01)]
_SHORT = [77, 88, 98, 99, 99.9, 99.99]
CODES = np.array([*_LONG, *_SHORT, *(-code for code in (*_LONG, *_SHORT, 1, 7, 8, 9))])
FEW = 10  # values, too few for their range to say what is far
# Sizes are often such numbers, and a status has its own rule.
NEVER_CODED = ("n", "comparator_n", "events", "status")


def blanked(
    table: pd.DataFrame, key: str, codes: Mapping[str, Sequence[float]], notes: list[Note]
) -> pd.DataFrame:
    """Return the table with its declared codes as missing values."""
    for column in sorted(codes.keys() & set(table)):
        coded = _rounded(pd.to_numeric(table[column], errors="coerce")).isin(codes[column])
        if coded.any():
            table = table.assign(**{column: table[column].mask(coded)})
            listed = ", ".join(f"{code:.10g}" for code in codes[column])
            notes.append(
                Note(key, "missing", f"{column}: {listed} is missing ({coded.sum():,} rows)")
            )
    return table


def code_problems(
    table: pd.DataFrame,
    key: str,
    name: str,
    real: Mapping[str, Sequence[float]],
    notes: list[Note],
) -> Iterator[str]:
    """Find likely codes in a checked table, apart from the values that are declared `real`."""
    for column in table.columns[table.dtypes == "float64"].drop(list(NEVER_CODED), "ignore"):
        values = table[column].to_numpy().round(3)
        for code in _far_codes(values):
            rows, shown = np.flatnonzero(values == code), f"{code:.10g}"
            if code in real.get(column, ()):
                notes.append(
                    Note(key, "missing", f"{column}: {shown} is a real value, as declared")
                )
                continue
            others = f", as in {len(rows) - 1:,} more rows" * (len(rows) > 1)
            yield (
                f"{place(name, table, int(rows[0]))}: {column} is {shown}{others}, which is far "
                "from the other values and looks like a code for a missing one. Say which it is: "
                f"missing_codes: {{{column}: [{shown}]}} or real_values: {{{column}: [{shown}]}}"
            )


def _rounded(values: pd.Series) -> pd.Series:
    """Stata keeps 999.9 in single precision, as 999.90002."""
    values = values.astype(float)
    return values.mask(values.round(3).isin(CODES), values.round(3))


def _far_codes(values: np.ndarray) -> Iterator[float]:
    if not (suspect := np.isin(values, CODES)).any():
        return
    if not len(rest := values[~suspect & np.isfinite(values)]):
        return
    low, high = rest.min(), rest.max()
    for code, count in zip(*np.unique(values[suspect], return_counts=True), strict=True):
        gap = max(code - high, low - code)
        if len(rest) < FEW or low == high:
            far = (abs(code) >= 99 and abs(code) > 5 * np.abs(rest).max()) or code <= -99 < 0 < low
        elif code <= -9 and low >= 0:
            far = True
        else:
            # A lone 99 is as likely to be the tail of a skewed measure as a code.
            lone = count == 1 and 0 < code < 100
            far = gap > (high - low) * (2 if lone else 1 if abs(code) < 100 else 0.5)
        if far:
            yield code
