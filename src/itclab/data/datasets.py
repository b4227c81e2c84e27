"""Tables whose columns have names and types of their own: SAS, Stata and Parquet."""

from collections.abc import Collection
from math import ceil
from pathlib import Path

import pandas as pd
from pyarrow import parquet

from itclab.data.cells import folded
from itclab.data.limits import excess, table_excess
from itclab.data.notes import noted
from itclab.errors import refuse
from itclab.text import decoded

FORMATS = {".sas7bdat": "SAS", ".xpt": "SAS transport", ".dta": "Stata", ".parquet": "Parquet"}
TRANSPORT_ZERO = 16.0**-65  # what pandas makes of a 0 in IBM's floating point


def read_dataset(path: Path, name: str, labels: Collection[str]) -> pd.DataFrame:
    """Return a data set, with its rows numbered from 1. `labels` are the headers of text."""
    match suffix := path.suffix.lower():
        case ".sas7bdat":
            table = pd.read_sas(path, format="sas7bdat", encoding="infer")
        case ".xpt":
            table = _transport(path, name)
        case ".dta":
            table = _stata(path, labels)
        case _:
            table = _parquet(path, name)
    refuse(table_excess(name, *table.shape))
    table.index = pd.RangeIndex(1, len(table) + 1)
    return noted(table, "format", f"a {FORMATS[suffix]} file")


def _transport(path: Path, name: str) -> pd.DataFrame:
    with pd.read_sas(path, format="xport", encoding=None, iterator=True) as reader:
        # pandas takes blank cells near the end for padding, and would lose the last short rows.
        filled = len(path.read_bytes().rstrip(b" ")) - reader.record_start
        reader.nobs = max(reader.nobs, ceil(filled / reader.record_length))
        table = reader.read().replace(TRANSPORT_ZERO, 0.0)
    for column in table.select_dtypes(exclude="number"):  # the format records no encoding
        cells = table[column].unique()
        text, _ = decoded(b"\x1f".join(cells).replace(b"\0", b""), name)
        table[column] = table[column].map(dict(zip(cells, text.split("\x1f"), strict=True)))
    return table


def _stata(path: Path, labels: Collection[str]) -> pd.DataFrame:
    """Read a study or a treatment by its value label, and anything else by its number."""
    table = pd.read_stata(path, convert_categoricals=False, convert_dates=False)
    coded = [c for c in table.select_dtypes("number") if folded(c) in labels]
    for column, values in (pd.read_stata(path, columns=coded) if coded else {}).items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            table[column] = values.astype(object)
            noted(table, "coding", f"{column} was read by its value labels")
    return table


def _parquet(path: Path, name: str) -> pd.DataFrame:
    about = parquet.read_metadata(path)
    unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    refuse(table_excess(name, about.num_rows, about.num_columns))
    refuse(list(excess(name, megabytes_unpacked=unpacked // 10**6)))
    return parquet.read_table(path).to_pandas(ignore_metadata=True)
