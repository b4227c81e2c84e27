"""A user's headers and cells, turned into our column names, labels and numbers."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from itclab.data.export import FORMULA
from itclab.data.notes import noted
from itclab.errors import refuse

LABELS = ("study", "treatment", "comparator", "class", "id", "arm", "comparator_class")
ROWS_LISTED = 8
GUARDED = f"^'({'|'.join(map(re.escape, FORMULA))})"
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", ".")
YES_OR_NO = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}
ANY_LEVEL = "*"  # ends a wanted column that stands for all the headers that start like it
NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?"
DECIMAL = r"[+-]?[0-9]*[{}][0-9]+(e[+-]?[0-9]+)?"
THOUSANDS = r"[+-]?[1-9][0-9]?[0-9]?[{}][0-9][0-9][0-9]"

# Our names for the wanted columns or, in a mapping, ours and the user's.
Columns = Sequence[str] | Mapping[str, str]


def folded(header: object) -> str:
    """Return a header without its case and padding."""
    return " ".join(normalize("NFC", str(header)).split()).casefold()


def from_percentage(cell: Any) -> Any:
    """Turn text such as 49% into a proportion, and leave any other cell as it is."""
    if isinstance(cell, str) and (typed := cell.strip()).endswith("%"):
        with suppress(ValueError):
            return float(f"{typed[:-1].strip().replace(',', '.')}e-2")
    return cell


def spellings(columns: Columns) -> dict[str, tuple[str, str]]:
    """Return the headers that each of our columns may have: the user's name first, then ours."""
    theirs = columns if isinstance(columns, Mapping) else {}
    return {ours: (folded(theirs.get(ours, ours)), folded(ours)) for ours in columns}


def tidy_table(
    table: pd.DataFrame,
    name: str,
    columns: Columns = (),
    *,
    categories: Collection[str] = (),
    points_may_group: bool = False,
) -> pd.DataFrame:
    """Return the wanted columns under our names, with numbers where they hold numbers.

    Parameters
    ----------
    table : DataFrame
    name : str
        What messages call it. It is kept as ``attrs["file"]``, beside its ``headers``, those
        that are ``unread``, and the ``reading``: the choices that were made.
    columns : sequence or mapping
        Those that are absent are left for the table's check. By default, all are wanted.
    categories : collection of str
        Columns that hold levels. They are numbers if all their cells are, and otherwise text.
    points_may_group : bool
        The table comes from where 1.234 may mean 1234.
    """
    headers = [folded(header) for header in table.columns]
    sources, problems = _sources(headers, name, columns or list(filter(None, headers)))
    refuse(problems)
    tidy = table.iloc[:, list(sources.values())].set_axis(list(sources), axis=1)
    typed = [c for c in tidy if c not in LABELS and not pd.api.types.is_numeric_dtype(tidy[c])]
    for column in set(categories).intersection(typed):
        cells = _plain(tidy[column])
        if _numbers(cells, tidy[column]).dtype == object:
            tidy[column] = tidy[column].astype(object).mask(cells.isin(MISSING))
            typed.remove(column)
    if not points_may_group and all(isinstance(tidy[c].dtype, pd.StringDtype) for c in typed):
        with suppress(ValueError):  # unless every cell is a plain number
            tidy[typed], typed = tidy[typed].astype("float64[pyarrow]").astype(float), []
    text = {column: _plain(tidy[column]) for column in typed}
    doubts = _doubtful(text, points_may_group)
    refuse([line for doubt in doubts for line in _describe(name, tidy, *doubt)])
    for column, cells in text.items():
        tidy[column] = _numbers(cells, tidy[column])
    for column in tidy.filter(LABELS).select_dtypes(exclude="number"):
        # Take off the apostrophe that kept a label from being a formula.
        if tidy[column].astype("str").str.startswith("'").any():
            tidy[column] = tidy[column].replace(GUARDED, r"\1", regex=True)
    shown = [str(each).strip() for each in table.columns]
    unread = [each for i, each in enumerate(shown) if each and i not in sources.values()]
    tidy.attrs = {"file": name, "headers": shown, "unread": unread}
    tidy.attrs["reading"] = table.attrs.get("reading", [])
    for ours, position in sources.items():
        if headers[position] != folded(ours):
            noted(tidy, "column", f"{shown[position]} is read as {ours}")
    if any(cells.str.fullmatch(DECIMAL.format(",")).any() for cells in text.values()):
        noted(tidy, "format", "a comma is the decimal mark")
    return tidy


def _sources(headers: list[str], name: str, columns: Columns) -> tuple[dict[str, int], list[str]]:
    """Find the position of each wanted column."""
    sources: dict[str, int] = {}
    problems = []
    for ours, options in spellings(columns).items():
        if header := next((option for option in options if option in headers), None):
            position = headers.index(header)
            if headers.count(header) > 1:
                problems.append(f"{name} has more than one column called {header}; keep one")
            problems += [
                f"{name}: column {header} cannot be both {other} and {ours}"
                for other in sources
                if sources[other] == position
            ]
            sources[ours] = position
    for ours, options in spellings(columns).items():
        for start in (option[:-1] for option in options if ours.endswith(ANY_LEVEL)):
            for position, header in enumerate(headers):
                if header.startswith(start) and position not in sources.values():
                    if headers.count(header) > 1 and headers.index(header) == position:
                        problems.append(
                            f"{name} has more than one column called {header}; keep one"
                        )
                    sources[ours[:-1] + header.removeprefix(start)] = position
    return sources, problems


def _plain(cells: pd.Series) -> pd.Series:
    text = cells.astype("string[pyarrow]").fillna("").str.strip().str.lower()
    return text.str.replace("−", "-").replace({"true": "1", "false": "0"})


def _doubtful(
    text: Mapping[str, pd.Series], points_may_group: bool
) -> Iterator[tuple[str, np.ndarray, str]]:
    """Yield the cells whose decimal mark the rest of the table does not settle."""

    def matching(pattern: str, mark: str) -> dict[str, np.ndarray]:
        found = {c: x.str.fullmatch(pattern.format(mark)).to_numpy(bool) for c, x in text.items()}
        return {column: rows for column, rows in found.items() if rows.any()}

    marked = {",": matching(DECIMAL, ",")}
    if not (marked[","] or points_may_group):
        return
    marked["."], settled = matching(DECIMAL, "."), []
    for mark in ".,":
        grouped = matching(THOUSANDS, mark)
        if any((rows & ~grouped.get(c, np.False_)).any() for c, rows in marked[mark].items()):
            settled.append(mark)
    if not (settled or points_may_group):
        settled = ["."]
    reason = "which is ambiguous; use one decimal mark throughout, and no thousands separator"
    for mark in sorted(marked.keys() - settled[:1]):
        for column, rows in marked[mark].items():
            yield column, np.flatnonzero(rows), reason


def _describe(
    name: str, table: pd.DataFrame, column: str, rows: np.ndarray, reason: str
) -> Iterator[str]:
    for i in rows[:ROWS_LISTED]:
        yield f"{place(name, table, i)}: {column} is {table[column].iloc[i]}, {reason}"
    if len(rows) > ROWS_LISTED:
        yield f"{name}: {column} is ambiguous in {len(rows) - ROWS_LISTED:,} more rows"


def place(name: str, table: pd.DataFrame, i: int) -> str:
    """Name the file, row, study and treatment of a table's `i`th row."""
    labels = [f"{key} {table[key].iloc[i]}" for key in LABELS[:2] if key in table]
    labels = [label for label in labels if not label.endswith((" ", " nan", " <NA>"))]
    return f"{name}, row {table.index[i]}" + (f" ({', '.join(labels)})" if labels else "")


def _numbers(cells: pd.Series, typed: pd.Series) -> pd.Series:
    """Convert a column. What is neither a number nor missing stays as typed, to be quoted."""
    cells = cells.str.replace(",", ".")
    numeric = cells.str.fullmatch(NUMBER).to_numpy(bool)
    numbers = cells.where(numeric).str.removeprefix("+").astype("float64[pyarrow]").astype(float)
    understood = numeric | cells.isin(MISSING).to_numpy(bool)
    return numbers if understood.all() else numbers.astype(object).where(understood, typed)
