"""Reading a table of patients."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.networks import fresh_tables
from benchmarks.rows import Row
from benchmarks.timing import warm
from itclab.data.files import read_table

FORMATS = {
    "csv": (10_000, pd.DataFrame.to_csv, pd.read_csv),
    "xlsx": (1000, pd.DataFrame.to_excel, pd.read_excel),
}


def reading(suffix: str, scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Read three labels and six numbers a row."""
    rows, write, read = FORMATS[suffix]
    table = fresh_tables("binary", rng, patients=rows * scale // 4, covariates=5)["ipd"]
    with tempfile.TemporaryDirectory() as folder:
        write(table, path := Path(folder, f"ipd.{suffix}"), index=False)
        row, ours = Row.of(f"Reading .{suffix}", f"{len(table):,} rows", lambda: read_table(path))
        theirs, cpu = warm(lambda: read(path))
    numbers = table.select_dtypes("number").columns
    row.beside("pandas", (theirs[numbers], cpu), ours[numbers], 1e-12)
    yield row
