"""Whole tables as a replicate's rows, for a study whose analyses give tables of many shapes."""

from collections.abc import Mapping
from io import StringIO

import pandas as pd

from itclab.markdown import with_index_as_columns


def as_rows(tables: Mapping[str, pd.DataFrame]) -> list[dict[str, str]]:
    """Give a row for each table, with its name in ``table`` and its content in ``csv``."""
    return [
        {"table": name, "csv": with_index_as_columns(table).to_csv(index=False)}
        for name, table in tables.items()
    ]


def as_tables(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Give back the tables that some rows carry, by name. Only empty cells are missing."""
    if rows.table.duplicated().any():
        raise ValueError("these rows carry a table twice: choose one scenario and replicate")
    return {
        name: pd.read_csv(StringIO(text), keep_default_na=False, na_values=[""])
        for name, text in zip(rows.table, rows.csv, strict=True)
    }
