"""Survival statuses in our coding, from the codings that trials use."""

import numpy as np
import pandas as pd

from itclab.data.cells import folded
from itclab.data.notes import Note
from itclab.data.tables import COUNT, as_labels, described

CENSORING_FLAGS = ("censored", "cnsr")
WHICH_2 = (
    "Say what 2 means: status_2: event (R's coding, in which 1 is censored), status_2: censored, "
    "or status_2: left_censored"
)


def with_status(
    table: pd.DataFrame, key: str, status_2: str | None, notes: list[Note], problems: list[str]
) -> pd.DataFrame:
    """Return the table with a ``status`` in which 0 is censored and 1 is an event."""
    name = table.attrs.get("file", key)
    if "status" in table and "study" in table:
        table = _twos(table, key, status_2, notes, problems)
    for column in [column for column in table if folded(column) in CENSORING_FLAGS]:
        flag = pd.to_numeric(table[column], errors="coerce").to_numpy(float, na_value=np.nan)
        valid = COUNT.holds(flag)
        rule = f"{column} must be 0 for an event, or a whole number above 0 if censored"
        problems += described(name, table, np.flatnonzero(~valid), rule, table[column])
        if "status" in table:
            status = _statuses(table)
            differ = np.flatnonzero(valid & np.isfinite(status) & ((status == 0) != (flag > 0)))
            rule = f"status and {column} disagree on who is censored; keep the right one"
            problems += described(name, table, differ, rule)
        else:
            table = table.assign(status=np.where(flag > 0, 0.0, 1.0))
        notes.append(Note(key, "coding", f"{column}: 0 is an event, and above 0 is censored"))
    return table


def _statuses(table: pd.DataFrame) -> np.ndarray:
    return pd.to_numeric(table.status, errors="coerce").to_numpy(float, na_value=np.nan)


def _twos(
    table: pd.DataFrame, key: str, meaning: str | None, notes: list[Note], problems: list[str]
) -> pd.DataFrame:
    """Settle a status of 2. Studies may differ in their coding, so each is judged alone."""
    status, name = _statuses(table), table.attrs.get("file", key)
    if not (twos := status == 2).any():
        return table
    studies = as_labels(table.study).to_numpy()
    other = np.isin(status, (0, 3))
    coded = np.isin(studies, list(set(studies[twos]) - set(studies[other]))) | ~other.any()
    where = f"study {', '.join(sorted(set(studies[coded])))}"
    if meaning is None and (status[coded] == 1).any():
        problems.append(f"{name} ({where}): the statuses are only 1 and 2. {WHICH_2}")
    elif meaning == "event":
        rule = "status_2: event needs statuses of only 1 and 2, and this study has others"
        problems += described(name, table, np.flatnonzero(twos & ~coded)[:1], rule)
        notes.append(Note(key, "coding", f"status in {where}: 1 is censored, and 2 is an event"))
        return table.assign(
            status=table.status.astype(object).where(np.isnan(status), status - coded)
        )
    elif meaning == "censored":
        notes.append(Note(key, "coding", "status: 1 is an event, and 2 is censored"))
        return table.assign(status=table.status.astype(object).mask(twos, 0))
    else:
        reading = "status 2 is left-censored: an event at some time before the one given"
        notes.append(Note(key, "coding", reading, warning=meaning is None))
    return table
