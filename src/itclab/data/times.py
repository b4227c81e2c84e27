"""Units of time."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator

from itclab.data.notes import Note
from itclab.settings import Settings

DAYS = {"hours": 1 / 24, "days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}
TIMES = ("time", "entry", "interval_start", "exposure")


def _plural(unit: Any) -> Any:
    return f"{unit.lower().removesuffix('s')}s" if isinstance(unit, str) else unit


Unit = Annotated[Literal["hours", "days", "weeks", "months", "years"], BeforeValidator(_plural)]


class TimeUnit(Settings):
    """The unit of each table's times, and the one to which they are converted."""

    ipd: Unit | None = None
    agd: Unit | None = None
    report: Unit


def converted(
    table: pd.DataFrame,
    key: str,
    covariates: Collection[str],
    units: TimeUnit,
    notes: list[Note],
    problems: list[str],
) -> pd.DataFrame:
    """Return a checked table with its times in the report's unit. Covariates keep their own."""
    own, columns = (
        getattr(units, key, None),
        [c for c in TIMES if c in table and c not in covariates],
    )
    if own is None and columns:
        problems.append(f"time_unit.{key}: this key is required, as {key} has times")
    if own is None or not columns:
        return table
    factor = DAYS[own] / DAYS[units.report]
    change = f", multiplied by {factor:.6g} to give {units.report}" * (own != units.report)
    notes.append(Note(key, "unit", f"{columns[0]} is in {own}{change}"))
    return table.assign(**{column: table[column] * factor for column in columns})
