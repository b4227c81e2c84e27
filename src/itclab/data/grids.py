"""Tables that are grids of cells with a header somewhere near the top: text and workbooks."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.arrays import ArrowStringArray

from itclab.data.cells import NUMBER, ROWS_LISTED, folded
from itclab.data.limits import LIMITS, excess, table_excess
from itclab.data.notes import noted
from itclab.errors import InputError, refuse
from itclab.text import decoded
from itclab.validation import unknown

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
TOP = 50  # rows, among which the header is sought
BATCH = 5000  # rows held as Python strings at a time

Row = tuple[int, list[str]]  # a line number and its cells
Batch = tuple[np.ndarray, pa.ListArray]  # those of many rows


class Header(NamedTuple):
    """The likeliest header among some rows. Its `cells` are ours if the file holds bare points."""

    score: tuple[int, int] = (0, 0)
    line: int = 0
    cells: Sequence[str] = ()
    assumed: bool = False


class Sought(NamedTuple):
    """The headers that each wanted column may have, and the columns that a table cannot lack."""

    spellings: Mapping[str, tuple[str, str]]
    needed: Sequence[str]

    def header(self, rows: list[Row]) -> Header:
        """Return the first row with the most wanted names, or else words."""
        wanted = set(chain(*self.spellings.values()))
        filled = [row for row in rows if "".join(row[1]).strip()]
        if len(self.needed) == 2 and filled:
            # A digitiser exports two columns, with no header or with x and any other name.
            line, first = filled[0]
            headed = len(first) == 2 and folded(first[0]) == "x"
            if all(len(cells) == 2 and all(map(_numeric, cells)) for _, cells in filled[headed:]):
                return Header((2, 2), line - (not headed), self.needed, assumed=True)

        def scored(line: int, cells: list[str]) -> Header:
            words = sum(any(map(str.isalpha, cell)) for cell in cells)
            return Header((len(wanted.intersection(map(folded, cells))), words), line, cells)

        return max((scored(*row) for row in filled), key=lambda each: each.score, default=Header())

    def found(self, header: Header) -> int:
        """Count the needed columns that a header has."""
        names = set(map(folded, header.cells))
        return sum(not names.isdisjoint(self.spellings[ours]) for ours in self.needed)


def read_text(path: Path, name: str, sought: Sought) -> tuple[pd.DataFrame, str]:
    """Return the cells of delimited text, and its separator."""
    text, encoding = decoded(path.read_bytes(), name)
    if (lines := max(text.count("\n"), text.count("\r"))) > LIMITS["rows"] + TOP:
        refuse(list(excess(name, rows=lines - 1)))
    top = list(islice(io.StringIO(text, newline=None), TOP))
    refuse(list(excess(name, characters_in_a_line=max(map(len, top), default=0))))
    headers = {}
    for separator in SEPARATORS:
        rows: list[Row] = []
        with suppress(InputError):  # quotes make no sense under the wrong separator
            rows.extend(_split("".join(top), separator, name))
        headers[separator] = sought.header(rows)
    separator = max(headers, key=lambda each: headers[each].score)
    table = _frame(_text_batches(text, separator, name), headers[separator], name)
    return noted(
        table, "format", f"{encoding} text, separated by {SEPARATORS[separator]}"
    ), separator


def read_workbook(
    path: Path, name: str, sought: Sought, sheet: str | None, key: str | None
) -> pd.DataFrame:
    """Return the cells of the `sheet`, or of the one named `key`, or of the only one that fits."""
    from openpyxl import load_workbook  # slow to import, and seldom needed

    with ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
    refuse(list(excess(name, megabytes_unpacked=unpacked // 10**6)))
    with (
        warnings.catch_warnings(action="ignore"),  # about styles, which are not read
        closing(load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        refuse(list(excess(name, sheets=len(book.worksheets))))
        states = {each.title: each.sheet_state for each in book.worksheets}
        visible = [title for title in states if states[title] == "visible"]
        titles = [title for title in states if sheet and folded(title) == folded(sheet)][:1]
        if sheet and not titles:
            raise InputError(f"{name}, sheet {sheet}: {unknown('sheet', sheet, [*states])}")
        headers = {
            title: sought.header(list(islice(_rows(book[title], name), TOP)))
            for title in titles or visible
        }
        title, why = (titles[0], "as asked") if titles else _chosen(headers, sought, name, key)
        table = _frame(_batches(_rows(book[title], name)), headers[title], name)
    noted(table, "sheet", f"sheet {title}, {why}")
    if hidden := [each for each in states if each not in (*visible, title)]:
        noted(table, "sheet", f"hidden and not read: {', '.join(hidden)}")
    return table


def _chosen(
    headers: Mapping[str, Header], sought: Sought, name: str, key: str | None
) -> tuple[str, str]:
    """Return a visible sheet and the reason. An optional column never decides between two."""
    if named := [title for title in headers if folded(title).replace(" ", "_") == key]:
        return named[0], "which is named after the table"
    found = {title: sought.found(header) for title, header in headers.items() if header.cells}
    best = [title for title in found if found[title] == max(found.values())]
    if not best:
        raise InputError(f"{name} needs a header with rows of data below it, on a visible sheet")
    if len(best) > 1:
        advice = (
            f"say which, as in {key}: {{file: {name}, sheet: {best[0]}}}" if key else "keep one"
        )
        raise InputError(f"{name}: the sheets {', '.join(best)} fit equally; {advice}")
    return best[0], "the only visible one that fits"


def _numeric(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, folded(cell).replace(",", ".").replace("−", "-")))


def _split(text: str, separator: str, name: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, row {line}: check its quotation marks ({error})") from None


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record them wrongly
    width = 0
    for line, values in enumerate(sheet.values, 1):
        cells = ["" if value is None else str(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        width = max(width, len(cells))
        refuse(table_excess(name, max(line - TOP, 0), width))
        if cells:
            yield line, cells + [""] * (width - len(cells))


def _batches(rows: Iterator[Row]) -> Iterator[Batch]:
    for batch in batched(rows, BATCH, strict=False):
        lines, cells = zip(*batch, strict=True)
        yield np.array(lines), pa.array(cells, pa.list_(pa.large_string()))


def _text_batches(text: str, separator: str, name: str) -> Iterator[Batch]:
    if '"' in text:
        yield from _batches(_split(text, separator, name))
        return
    # Without quotation marks a line is a row, and Arrow splits those five times as fast.
    whole = pa.array([io.StringIO(text, newline=None).read() if "\r" in text else text])
    lines = pc.split_pattern(whole.cast(pa.large_string()), "\n").flatten()
    for start in range(0, len(lines), 10 * BATCH):
        cells = pc.split_pattern(lines.slice(start, 10 * BATCH), separator)
        yield start + 1 + np.arange(len(cells)), cells


def _frame(batches: Iterator[Batch], header: Header, name: str) -> pd.DataFrame:
    """Return the rows below the header as text, without the empty ones."""
    names = list(header.cells)
    while names and not names[-1].strip():
        names.pop()
    width, ragged, count = len(names), [], 0
    pieces: list[pd.DataFrame] = []
    refuse(table_excess(name, 0, width))
    for lines, cells in batches if names else ():
        kept = (lines > header.line) & _has_text(cells)
        lines, cells = lines[kept], cells.filter(kept)
        refuse(table_excess(name, count := count + len(lines), width))
        sizes = pc.list_value_length(cells).to_numpy()
        uneven = np.flatnonzero((sizes < width) | _has_text(pc.list_slice(cells, width)))
        ragged += [
            f"{name}, row {lines[i]} (starting {cells[i][0].as_py()[:40]}): the header has {width} "
            f"cells and this row {sizes[i]}; look for a stray or missing separator, or a note "
            "among the data"
            for i in uneven
        ]
        if len(lines) and not ragged:
            columns = (pc.utf8_ltrim(pc.list_element(cells, i), " ") for i in range(width))
            pieces.append(pd.DataFrame(dict(enumerate(map(ArrowStringArray, columns))), lines))
    if len(ragged) > ROWS_LISTED:
        ragged[ROWS_LISTED:] = [f"{name}: {len(ragged) - ROWS_LISTED:,} more rows are uneven"]
    refuse(ragged)
    if not pieces:
        raise InputError(f"{name} needs a header with rows of data below it")
    table = pd.concat(pieces).set_axis(names, axis=1)
    if header.assumed:
        noted(table, "header", f"its two columns were read as {' and '.join(names)}")
    elif header.line > 1:
        noted(table, "header", f"the header is row {header.line}; what is above it was skipped")
    return table


def _has_text(rows: pa.ListArray) -> np.ndarray:
    joined = pc.binary_join(rows, pa.scalar("", pa.large_string()))
    return pc.binary_length(pc.utf8_trim_whitespace(joined)).to_numpy() > 0
