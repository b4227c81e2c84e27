"""The record of what was chosen, mapped, converted or defaulted while the tables were read."""

from typing import NamedTuple

import pandas as pd


class Note(NamedTuple):
    """One step of the reading. A `warning` is also shown where it cannot be missed."""

    table: str
    topic: str
    reading: str
    warning: bool = False


def noted(table: pd.DataFrame, topic: str, reading: str) -> pd.DataFrame:
    """Add to a table's own record, ``attrs["reading"]``, and return the table."""
    table.attrs["reading"] = [*table.attrs.get("reading", []), (topic, reading)]
    return table
