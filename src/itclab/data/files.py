"""The one reader of users' tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from itclab.data.cells import LABELS, Columns, spellings, tidy_table
from itclab.data.datasets import FORMATS, read_dataset
from itclab.data.grids import Sought, read_text, read_workbook
from itclab.data.limits import excess
from itclab.errors import InputError, refuse

WORKBOOKS = (".xlsx", ".xlsm")
OPTIONAL = (*LABELS, "total_events")


def read_table(
    path: Path | str,
    columns: Columns = (),
    *,
    name: str | None = None,
    sheet: str | None = None,
    key: str | None = None,
    needed: Sequence[str] | None = None,
    categories: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a table from text, a workbook, or a SAS, Stata or Parquet file.

    Parameters
    ----------
    path : path
        Its suffix gives the format. Any that is not known stands for text.
    columns : sequence or mapping, optional
        The wanted columns, or a mapping from our name for each to the user's. They also tell the
        header from a title. By default all are read, under their headers in lower case.
    name : str, optional
        What messages call the file. By default, its name.
    sheet : str, optional
        Of a workbook. By default, the visible one that is named `key`, or the only one that fits.
    key : str, optional
        The table's key in an analysis's YAML, such as ``ipd``.
    needed : sequence of str, optional
        The columns that a sheet must have to fit. By default, those that are wanted and are not
        labels. If there are two, they are what a digitiser's two unnamed columns hold.
    categories : sequence of str, optional
        Columns that hold levels, which may be text.

    Returns
    -------
    DataFrame
        Indexed by line number, with the name in ``attrs["file"]`` and every choice that was made
        in ``attrs["reading"]``. Study, treatment, comparator, class and id are labels. Other cells
        are numbers, NaN if missing, or else as typed.
    """
    path = Path(path)
    name, suffix, separator = name or path.name, path.suffix.lower(), ""
    sought = Sought(spellings(columns), needed or [c for c in columns if c not in OPTIONAL])
    if sheet and suffix not in WORKBOOKS:
        raise InputError(f"{name} is not an .xlsx workbook, so it has no sheet {sheet}")
    if suffix in (".xls", ".ods", ".sav", ".rds", ".rdata"):
        raise InputError(f"{name}: {suffix} files are not read; save it as .xlsx or .csv")
    try:
        refuse(list(excess(name, megabytes=path.stat().st_size // 10**6)))
        if suffix in WORKBOOKS:
            with _parsing(name, "an .xlsx workbook"):
                table = read_workbook(path, name, sought, sheet, key)
        elif suffix in FORMATS:
            named = (*LABELS, *categories)
            labels = {header for ours in named for header in sought.spellings.get(ours, [ours])}
            with _parsing(name, f"a {FORMATS[suffix]} file of a version that is read"):
                table = read_dataset(path, name, labels)
        else:
            table, separator = read_text(path, name, sought)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror} ({path})") from None
    return tidy_table(
        table, name, columns, categories=categories, points_may_group=separator == ";"
    )


@contextmanager
def _parsing(name: str, kind: str) -> Iterator[None]:
    """Refuse a damaged file, for which the libraries raise errors of every type."""
    try:
        yield
    except InputError, PermissionError:
        raise
    except Exception as error:
        raise InputError(f"{name} is not {kind}, or is damaged or encrypted") from error
