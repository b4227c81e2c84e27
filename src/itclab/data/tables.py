"""What each table must hold, and the check of its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from itclab.data.cells import ROWS_LISTED, place
from itclab.data.margins import MARGINS, Margin

if TYPE_CHECKING:
    from itclab.outcomes.base import Outcome


class Rule(NamedTuple):
    """What must hold of each cell in a column."""

    holds: Callable[[np.ndarray], np.ndarray]
    requirement: str


def _whole(x: np.ndarray) -> np.ndarray:
    return np.isfinite(x) & (x == x.round())


NUMBER = Rule(np.isfinite, "must be a number")
BINARY = Rule(lambda x: (x == 0) | (x == 1), "must be 0 or 1")
POSITIVE = Rule(lambda x: np.isfinite(x) & (x > 0), "must be a number above 0")
NOT_NEGATIVE = Rule(lambda x: np.isfinite(x) & (x >= 0), "must be a number, 0 or more")
STATUS = Rule(
    lambda x: np.isin(x, range(4)),
    "must be 0 (censored), 1 (event), 2 (left-censored) or 3 (interval-censored)",
)
ANYTHING = Rule(lambda x: np.ones(len(x), bool), "")
COUNT = Rule(lambda x: _whole(x) & (x >= 0), "must be a whole number, 0 or more")
SIZE = Rule(lambda x: _whole(x) & (x >= 1), "must be a whole number, 1 or more")
LABEL = Rule(lambda x: x != "", "must not be empty")


@dataclass(frozen=True)
class Layout:
    """What a table holds besides ``study``, ``treatment`` and an optional ``class``.

    Attributes
    ----------
    columns : dict
        The numeric columns.
    relations : dict
        What must hold between the cells of a row, and the test that finds where it does not.
    defaults : dict
        The values of columns that may be absent.
    labels : tuple of str
        Further columns of text.
    """

    columns: dict[str, Rule]
    relations: dict[str, Callable[[pd.DataFrame], pd.Series]] = field(default_factory=dict)
    defaults: dict[str, float] = field(default_factory=dict)
    labels: tuple[str, ...] = ()

    def plus(self, columns: dict[str, Rule]) -> "Layout":
        """Return the layout with more numeric columns."""
        return replace(self, columns=self.columns | columns)


def patient_table(
    table: pd.DataFrame,
    name: str,
    outcome: "Outcome",
    margins: Mapping[str, Margin],
    problems: list[str],
) -> pd.DataFrame:
    """Return the patients' labels and numbers, and add what is wrong to `problems`."""
    if outcome.timed and "events" in table and "status" not in table:
        problems.append(
            f"{table.attrs.get('file', name)}: event counts and person-time cannot stand in for "
            "survival data; give a row for each patient, reconstructed from the curves if need be"
        )
    covariates = {name: BINARY if MARGINS[m].binary else NUMBER for name, m in margins.items()}
    layout = outcome.patient_layout.plus(covariates)
    if "id" not in table:
        return checked_table(table, name, layout, problems)
    patients = checked_table(table, name, replace(layout, labels=("id",)), problems)
    # Reconstructed patients are numbered arm by arm.
    within = ["study"] if name == "ipd" else ["study", "treatment"]
    twice = np.flatnonzero(patients.duplicated([*within, "id"]) & patients.id.ne(""))
    rule = "this patient is listed twice: id must differ from every earlier one of the study"
    problems += described(table.attrs.get("file", name), patients, twice, rule, patients.id)
    return patients


def arm_table(
    table: pd.DataFrame,
    name: str,
    outcome: "Outcome",
    margins: Mapping[str, Margin],
    problems: list[str],
) -> pd.DataFrame:
    """Return the arms' labels and numbers, and add what is wrong to `problems`."""
    columns = dict.fromkeys(summary_columns(margins), NUMBER)
    columns |= {"n": SIZE} if "n" in table else {}
    arms = checked_table(table, name, outcome.arm_layout.plus(columns), problems)
    name = table.attrs.get("file", name)
    repeated = arms.duplicated(["study", "treatment"]).to_numpy()
    twice = "is listed twice"
    if outcome.timed:
        twice += ", or its summaries differ from row to row"
    problems += described(name, arms, np.flatnonzero(repeated), f"this arm {twice}")
    for i, arm in enumerate(arms.to_dict("records")):
        for covariate, margin in margins.items():
            mean, sd = arm[f"{covariate}_mean"], arm.get(f"{covariate}_sd", np.nan)
            if np.isfinite(mean) and (reason := MARGINS[margin].impossibility(covariate, mean, sd)):
                problems.append(f"{place(name, arms, i)}: {reason}")
    return arms


def summary_columns(margins: Mapping[str, Margin]) -> list[str]:
    """Return the columns that describe an arm's covariates."""
    columns = ([f"{name}_{s}" for s in MARGINS[m].summaries] for name, m in margins.items())
    # Each covariate's first summary comes before any second one: all the means, then the SDs.
    return [column for group in zip_longest(*columns) for column in group if column]


def checked_table(
    table: pd.DataFrame, name: str, layout: Layout, problems: list[str]
) -> pd.DataFrame:
    """Return a table's labels and numbers. Messages call it by ``attrs["file"]``, or `name`."""
    name = table.attrs.get("file", name)
    found = ", ".join(map(str, table.attrs.get("headers", table.columns)))
    table = table.assign(**{key: x for key, x in layout.defaults.items() if key not in table})
    text = ["study", "treatment", *layout.labels, *(["class"] if "class" in table else [])]
    labels = dict.fromkeys(text, LABEL)
    columns = labels | layout.columns
    if absent := [column for column in columns if column not in table]:
        problems.append(f"{name} has no column {', '.join(absent)}; its columns are {found}")
        return pd.DataFrame(columns=list(columns))
    clean = pd.DataFrame(
        {column: as_labels(table[column]).array for column in labels}
        | {column: as_numbers(table[column]) for column in layout.columns},
        table.index,
    )
    for column, rule in columns.items():
        if (rows := np.flatnonzero(~np.asarray(rule.holds(clean[column].values)))).size:
            problems += described(name, clean, rows, f"{column} {rule.requirement}", table[column])
    for requirement, broken in layout.relations.items():
        problems += described(name, clean, np.flatnonzero(broken(clean)), requirement)
    return clean


def as_numbers(column: pd.Series) -> np.ndarray:
    """Return cells as numbers, and NaN for those that are not."""
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def as_labels(column: pd.Series) -> pd.Series:
    """Return labels as text. Study 1 stays "1" where a missing value has made it 1.0."""
    codes, values = pd.factorize(column)
    text = [
        str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()
        for value in values
    ]
    text = [normalize("NFC", label) for label in text]  # é has two encodings that look alike
    return pd.Series(pd.array([*text, ""], dtype="str")[codes], index=column.index)


def described(
    name: str, table: pd.DataFrame, rows: np.ndarray, rule: str, typed: pd.Series | None = None
) -> list[str]:
    """Say that these rows break a rule, quoting their `typed` cells if those are given."""
    lines = []
    for i in rows[:ROWS_LISTED]:
        found = ""
        if typed is not None:
            cell = as_labels(typed.iloc[[i]]).iloc[0]
            found = f", but is {cell or 'missing'}"
        lines.append(f"{place(name, table, i)}: {rule}{found}")
    if len(rows) > ROWS_LISTED:
        lines.append(f"{name}: {rule} in {len(rows) - ROWS_LISTED:,} more rows")
    return lines
