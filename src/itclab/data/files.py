"""The one reader of users' tables."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import batched, islice
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd
from pyarrow import ArrowInvalid
from pyarrow import csv as arrow_csv

from itclab.data.cells import ROWS_LISTED, Columns, folded, spellings, tidy_table
from itclab.data.limits import LIMITS, excess
from itclab.errors import InputError, refuse

SEPARATORS = ",;\t|"
TOP = 50  # rows, among which the header is sought
BATCH = 5000  # rows held as Python strings at a time

Row = tuple[int, list[str]]  # a line number and its cells


def read_table(path: Path | str, columns: Columns = (), *, name: str | None = None) -> pd.DataFrame:
    """Read a table from UTF-8 text or an ``.xlsx`` workbook.

    Parameters
    ----------
    path : path
    columns : sequence or mapping, optional
        The wanted columns, or a mapping from our name for each to the user's. They also tell the
        header from a title. By default all are read, under their headers in lower case.
    name : str, optional
        What messages call the file. By default, its name.

    Returns
    -------
    DataFrame
        Indexed by line number, with the name in ``attrs["file"]``. Study, treatment, comparator
        and class are text. Other cells are numbers, NaN if missing, or else as typed.
    """
    path = Path(path)
    name = name or path.name
    wanted = {header for options in spellings(columns).values() for header in options}
    try:
        refuse(list(excess(name, megabytes=path.stat().st_size // 10**6)))
        if path.suffix.lower() == ".xlsx":
            separator, table = "", _read_workbook(path, name, wanted)
        else:
            separator, table = _read_text(path, name, wanted)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror} ({path})") from None
    return tidy_table(table, name, columns, points_may_group=separator == ";")


def _read_text(path: Path, name: str, wanted: set[str]) -> tuple[str, pd.DataFrame]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f'{name} is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx')
    if (lines := text.count("\n")) > LIMITS["rows"] + TOP:
        refuse(list(excess(name, rows=lines - 1)))
    top = "\n".join(text.split("\n", TOP)[:TOP])
    headers = {}
    for separator in SEPARATORS:
        rows: list[Row] = []
        with suppress(InputError):  # quotes make no sense under the wrong separator
            rows.extend(_split(top, separator, name))
        headers[separator] = _header(rows, wanted)
    separator = max(headers, key=lambda each: headers[each][0])
    header_line = headers[separator][1]
    if (table := _regular(text, separator, header_line)) is None:
        return separator, _frame(_split(text, separator, name), header_line, name)
    refuse(list(excess(name, rows=len(table))))
    return separator, table


def _regular(text: str, separator: str, header_line: int) -> pd.DataFrame | None:
    """Read a table that has one full row on each line, ten times as fast as `_frame` can.

    Anything unusual gives None, since only `_frame` can say on which line it is.
    """
    body = text.split("\n", max(header_line - 1, 0))[-1].rstrip("\n")
    ends = f"{re.escape(separator)}\n"
    cells = f'(?:(?:"[^"\n]*+"|[^"{ends}]*+)[{ends}])*+'
    padded = f"{separator} " in body or "\n " in f"\n{body}"
    if not header_line or padded or ('"' in body and not re.fullmatch(cells, f"{body}\n")):
        return None
    names = [f"f{i}" for i in range(body.partition("\n")[0].count(separator) + 1)]
    try:
        table = arrow_csv.read_csv(
            io.BytesIO(f"{body}\n".encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, "string")),
        ).to_pandas()
    except ArrowInvalid:
        return None
    header, filled = table.iloc[0], table.f0.str.strip().ne("").all()
    if not (1 < len(table) == body.count("\n") + 1 and header.iloc[-1].strip() and filled):
        return None
    return table.set_axis(table.index + header_line).set_axis(list(header), axis=1).iloc[1:]


def _split(text: str, separator: str, name: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, row {line}: check its quotation marks ({error})") from None


def _read_workbook(path: Path, name: str, wanted: set[str]) -> pd.DataFrame:
    from openpyxl import load_workbook  # slow to import, and seldom needed

    def rows(title: str) -> Iterator[Row]:
        book[title].reset_dimensions()  # some programs record them wrongly
        width = 0
        for line, values in enumerate(book[title].values, 1):
            width = max(width, len(values))
            cells = ["" if value is None else str(value) for value in values]
            yield line, cells + [""] * (width - len(cells))

    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles, which are not read
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            titles = [sheet.title for sheet in book.worksheets]
            headers = {title: _header(list(islice(rows(title), TOP)), wanted) for title in titles}
            most = max(score[0] for score, _ in headers.values())
            best = [title for title in titles if headers[title][0][0] == most and headers[title][1]]
            if len(best) > 1:
                raise InputError(f"{name}: the sheets {', '.join(best)} fit equally; keep one")
            title = (best or titles)[0]
            return _frame(rows(title), headers[title][1], name)
    except (BadZipFile, KeyError, ParseError):
        raise InputError(f"{name} is not an .xlsx workbook, or is damaged or encrypted") from None


def _header(rows: list[Row], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """Return the score and line of the first row with the most wanted names, or else words."""

    def score(cells: list[str]) -> tuple[int, int]:
        words = sum(any(map(str.isalpha, cell)) for cell in cells)
        return len(wanted.intersection(map(folded, cells))), words

    scored = [(score(cells), line) for line, cells in rows if "".join(cells).strip()]
    return max(scored, key=lambda each: each[0], default=((0, 0), 0))


def _frame(rows: Iterator[Row], header_line: int, name: str) -> pd.DataFrame:
    """Return the rows below the header as text, without the empty ones."""
    header = next((cells for line, cells in rows if line >= header_line), [])
    while header and not header[-1].strip():
        header.pop()
    width, ragged = len(header), []
    pieces: list[pd.DataFrame] = []
    filled = (row for row in rows if "".join(row[1]).strip())
    for batch in batched(filled, BATCH):
        refuse(list(excess(name, rows=len(pieces) * BATCH + len(batch))))
        ragged += [
            f"{name}, row {line} (starting {cells[0][:40]}): the header has {width} cells and this "
            f"row {len(cells)}; look for a stray or missing separator, or a note among the data"
            for line, cells in batch
            if len(cells) < width or "".join(cells[width:]).strip()
        ]
        if not ragged:
            kept = [cells[:width] for _, cells in batch]
            pieces.append(pd.DataFrame(kept, [line for line, _ in batch], dtype="string[pyarrow]"))
    if len(ragged) > ROWS_LISTED:
        ragged[ROWS_LISTED:] = [f"{name}: {len(ragged) - ROWS_LISTED:,} more rows are uneven"]
    refuse(ragged)
    if not pieces:
        raise InputError(f"{name} needs a header with rows of data below it")
    return pd.concat(pieces).set_axis(header, axis=1)
