"""Tables for people who will open them in a spreadsheet."""

from pathlib import Path

import pandas as pd

# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first.
FORMULA = r"[=+\-@\t\r]"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index, and with no text that could be taken for a formula."""
    guarded = table.rename(columns=lambda name: _guarded(pd.Series([name]))[0])
    for name in guarded.select_dtypes(exclude=["number", "bool"]):
        guarded[name] = _guarded(guarded[name])
    guarded.to_csv(path, index=False)


def _guarded(cells: pd.Series) -> pd.Series:
    return cells.astype("string").str.replace(f"^({FORMULA})", r"'\1", regex=True)
