"""Tables for people who will open them in a spreadsheet."""

from pathlib import Path

import pandas as pd

# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first.
FORMULA = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index, and with no text that could be taken for a formula."""
    guarded = table.rename(columns=_guarded)
    for name in guarded.select_dtypes(exclude=["number", "bool"]):
        guarded[name] = guarded[name].map(_guarded)
    guarded.to_csv(path, index=False)


def _guarded[Cell](cell: Cell) -> Cell | str:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA) else cell
