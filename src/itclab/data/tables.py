"""What each table must hold, and the check of its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from itclab.data.cells import ROWS_LISTED, YES_OR_NO, from_percentage, place
from itclab.data.covariates.base import Covariate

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
OPTIONAL_SIZE = Rule(lambda x: np.isnan(x) | SIZE.holds(x), SIZE.requirement)
OPTIONAL_COUNT = Rule(
    lambda x: np.isnan(x) | COUNT.holds(x), f"{COUNT.requirement}, or empty if it is not reported"
)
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
    optional : dict
        Numeric columns that a table of arms may have.
    whole_studies : bool
        Whether a row without a treatment stands for all of its study's arms.
    stand_ins : dict
        For a column, the one that a row may give in its place, and what turns the rows into it.
    """

    columns: dict[str, Rule]
    relations: dict[str, Callable[[pd.DataFrame], pd.Series]] = field(default_factory=dict)
    defaults: dict[str, float] = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    optional: dict[str, Rule] = field(default_factory=dict)
    whole_studies: bool = False
    stand_ins: dict[str, tuple[str, Callable[[pd.DataFrame], pd.Series]]] = field(
        default_factory=dict
    )

    def plus(self, columns: dict[str, Rule]) -> Layout:
        """Return the layout with more numeric columns."""
        return replace(self, columns=self.columns | columns)


def patient_table(
    table: pd.DataFrame,
    name: str,
    outcome: Outcome,
    kinds: Mapping[str, Covariate],
    problems: list[str],
) -> pd.DataFrame:
    """Return the patients' labels and numbers, and add what is wrong to `problems`."""
    if outcome.timed and "events" in table and "status" not in table:
        problems.append(
            f"{table.attrs.get('file', name)}: event counts and person-time cannot stand in for "
            "survival data; give a row for each patient, reconstructed from the curves if need be"
        )
    labelled = [key for key, kind in kinds.items() if kind.labelled]
    rules = {key: BINARY if kinds[key].binary else NUMBER for key in kinds if key not in labelled}
    layout = replace(outcome.patient_layout, labels=(*labelled, *{"id"} & set(table))).plus(rules)
    patients = checked_table(table, name, layout, problems)
    for key in labelled:
        x = kinds[key].encoded(patients[key])
        patients[list(kinds[key].columns(key))] = x
        unknown = np.flatnonzero(np.isnan(x).any(axis=1) & patients[key].ne(""))
        rule = f"{key} must be one of {', '.join(kinds[key].summaries)}"
        problems += described(table.attrs.get("file", name), patients, unknown, rule, patients[key])
    if "id" not in table:
        return patients
    # Reconstructed patients are numbered arm by arm.
    within = ["study"] if name == "ipd" else ["study", "treatment"]
    twice = np.flatnonzero(patients.duplicated([*within, "id"]) & patients.id.ne(""))
    rule = "this patient is listed twice: id must differ from every earlier one of the study"
    problems += described(table.attrs.get("file", name), patients, twice, rule, patients.id)
    return patients


def arm_table(
    table: pd.DataFrame, name: str, layout: Layout, problems: list[str], repeats: bool = False
) -> pd.DataFrame:
    """Return the arms' labels and numbers, and add what is wrong to `problems`.

    With `repeats`, the table is what is left of a row for each patient once copies are dropped.
    """
    if "n" in table and "n" not in layout.columns:
        layout = layout.plus({"n": SIZE if layout.columns else OPTIONAL_SIZE})
    layout = layout.plus({key: rule for key, rule in layout.optional.items() if key in table})
    arms = checked_table(table, name, layout, problems)
    repeated = np.flatnonzero(arms.duplicated(["study", "treatment"]))
    twice = "this arm is listed twice" + (
        ", or its summaries differ from row to row"
        if repeats
        else "; if the study has two arms of this treatment, tell them apart in a column arm"
    )
    problems += described(table.attrs.get("file", name), arms, repeated, twice)
    return arms


def checked_table(
    table: pd.DataFrame, name: str, layout: Layout, problems: list[str]
) -> pd.DataFrame:
    """Return a table's labels and numbers. Messages call it by ``attrs["file"]``, or `name`."""
    name = table.attrs.get("file", name)
    found = ", ".join(map(str, table.attrs.get("headers", table.columns)))
    table = table.assign(**{key: x for key, x in layout.defaults.items() if key not in table})
    for column, (other, convert) in layout.stand_ins.items():
        if other in table and layout.columns.keys() - {column} <= set(table):
            table = _stood_in(table, name, column, other, convert, problems)
    text = ["study", "treatment", *layout.labels, *(["class"] if "class" in table else [])]
    labels = dict.fromkeys(text, LABEL)
    if layout.whole_studies:
        table = table if "treatment" in table else table.assign(treatment="")
        labels |= dict.fromkeys(labels.keys() & {"treatment", "class"}, ANYTHING)
    columns = labels | layout.columns
    if absent := [column for column in columns if column not in table]:
        problems.append(f"{name} has no column {', '.join(absent)}; its columns are {found}")
        return pd.DataFrame(columns=list(columns))
    clean = pd.DataFrame(
        {column: as_labels(table[column]).array for column in labels}
        | {column: _values(table[column], rule) for column, rule in layout.columns.items()},
        table.index,
    )
    for column, rule in columns.items():
        if (rows := np.flatnonzero(~np.asarray(rule.holds(clean[column].values)))).size:
            problems += described(name, clean, rows, f"{column} {rule.requirement}", table[column])
    for requirement, broken in layout.relations.items():
        problems += described(name, clean, np.flatnonzero(broken(clean)), requirement)
    return clean


def _stood_in(
    table: pd.DataFrame,
    name: str,
    column: str,
    other: str,
    convert: Callable[[pd.DataFrame], pd.Series],
    problems: list[str],
) -> pd.DataFrame:
    """Fill the empty cells of a column from the one that may stand in for it."""
    own = table.get(column, pd.Series(np.nan, table.index)).astype(object)
    used = (own.isna() & table[other].notna()).to_numpy()
    wrong = used & ~POSITIVE.holds(as_numbers(table[other]))
    rule = f"{other} {POSITIVE.requirement}"
    problems += described(name, table, np.flatnonzero(wrong), rule, table[other])
    with np.errstate(all="ignore"):
        converted = convert(pd.DataFrame({key: as_numbers(table[key]) for key in table}))
    # A row that is at fault has been named, and must not be named again for this column.
    return table.assign(**{column: own.mask(used, converted.where(converted > 0, 1).to_numpy())})


def _values(column: pd.Series, rule: Rule) -> np.ndarray:
    if rule is BINARY and not pd.api.types.is_numeric_dtype(column):
        column = as_labels(column).str.lower().replace(YES_OR_NO)
    if rule is OPTIONAL_COUNT:  # a word must break the rule, and not pass for an empty cell
        numbers = as_numbers(column)
        return np.where(np.isnan(numbers) & as_labels(column).ne(""), np.inf, numbers)
    return as_numbers(column)


def as_shares(column: pd.Series) -> np.ndarray:
    """Return cells as `as_numbers` does, with percentages as proportions."""
    typed = not pd.api.types.is_numeric_dtype(column)
    return as_numbers(column.astype(object).map(from_percentage) if typed else column)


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
