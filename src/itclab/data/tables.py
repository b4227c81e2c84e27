"""What each table must hold, and the check of its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pandera.pandas as pa

from itclab.data.margins import Margin, impossibility

ROWS_LISTED = 8


def _rule(test: Callable[[pd.Series], pd.Series], requirement: str) -> pa.Column:
    check = pa.Check(lambda x: np.isfinite(x) & test(x), error=requirement, ignore_na=False)
    return pa.Column(float, check, nullable=True)


NUMBER = _rule(lambda x: x.notna(), "must be a number")
BINARY = _rule(lambda x: (x == 0) | (x == 1), "must be 0 or 1")
COUNT = _rule(lambda x: (x >= 0) & (x == x.round()), "must be a whole number, 0 or more")
SIZE = _rule(lambda x: (x >= 1) & (x == x.round()), "must be a whole number, 1 or more")
LABEL = pa.Column(checks=pa.Check(lambda x: x != "", error="must not be empty"))


@dataclass(frozen=True)
class Layout:
    """A table's numeric columns, and what must hold between the cells of a row."""

    columns: dict[str, pa.Column]
    relations: dict[str, Callable[[pd.DataFrame], pd.Series]] = field(default_factory=dict)


PATIENT_OUTCOMES = {"binary": Layout({"outcome": BINARY})}
ARM_OUTCOMES = {
    "binary": Layout(
        {"events": COUNT, "n": SIZE}, {"events cannot exceed n": lambda arm: arm.events > arm.n}
    )
}


def patient_table(
    table: pd.DataFrame, outcome: str, margins: Mapping[str, Margin], problems: list[str]
) -> pd.DataFrame:
    """Return the individual data's labels and numbers, and add what is wrong to `problems`."""
    layout = PATIENT_OUTCOMES[outcome]
    covariates = {name: BINARY if m == "bernoulli" else NUMBER for name, m in margins.items()}
    return checked_table(
        table, "ipd", Layout(layout.columns | covariates, layout.relations), problems
    )


def arm_table(
    table: pd.DataFrame, outcome: str, margins: Mapping[str, Margin], problems: list[str]
) -> pd.DataFrame:
    """Return the aggregate data's labels and numbers, and add what is wrong to `problems`."""
    layout = ARM_OUTCOMES[outcome]
    summaries = {f"{name}_mean": NUMBER for name in margins}
    summaries |= {f"{name}_sd": NUMBER for name in margins if margins[name] != "bernoulli"}
    arms = checked_table(
        table, "agd", Layout(layout.columns | summaries, layout.relations), problems
    )
    repeated = arms.duplicated(["study", "treatment"]).to_numpy()
    problems += [
        f"{_place('agd', arms, i)}: this arm is listed twice" for i in repeated.nonzero()[0]
    ]
    for i, arm in enumerate(arms.to_dict("records")):
        for name, margin in margins.items():
            mean, sd = arm[f"{name}_mean"], arm.get(f"{name}_sd", np.nan)
            if np.isfinite(mean) and (reason := impossibility(name, margin, mean, sd)):
                problems.append(f"{_place('agd', arms, i)}: {reason}")
    return arms


def checked_table(
    table: pd.DataFrame, name: str, layout: Layout, problems: list[str]
) -> pd.DataFrame:
    labels = dict.fromkeys(["study", "treatment", *(["class"] if "class" in table else [])], LABEL)
    columns = labels | layout.columns
    if absent := [column for column in columns if column not in table]:
        found = ", ".join(map(str, table.columns))
        problems.append(f"{name} has no column {', '.join(absent)}; its columns are {found}")
        return pd.DataFrame(columns=list(columns))
    clean = pd.DataFrame(
        {column: _labels(table[column]) for column in labels}
        | {column: pd.to_numeric(table[column], errors="coerce") for column in layout.columns}
    ).astype(dict.fromkeys(layout.columns, float))
    try:
        pa.DataFrameSchema(columns).validate(clean.reset_index(drop=True), lazy=True, inplace=True)
    except pa.errors.SchemaErrors as error:
        for (column, rule), cases in error.failure_cases.groupby(["column", "check"], sort=False):
            rows = np.sort(cases["index"].to_numpy(dtype=int))
            problems += _describe(name, clean, rows, f"{column} {rule}", table[column])
    for requirement, broken in layout.relations.items():
        problems += _describe(name, clean, np.flatnonzero(broken(clean)), requirement)
    return clean


def _labels(column: pd.Series) -> pd.Series:
    """Return labels as text. Study 1 stays "1" where a missing value has made it 1.0."""
    codes, values = pd.factorize(column)
    text = [
        str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()
        for value in values
    ]
    return pd.Series(pd.array([*text, ""], dtype="str")[codes], index=column.index)


def _describe(
    name: str, table: pd.DataFrame, rows: np.ndarray, rule: str, typed: pd.Series | None = None
) -> list[str]:
    lines = []
    for i in rows[:ROWS_LISTED]:
        found = ""
        if typed is not None:
            found = ", but is missing" if pd.isna(typed.iloc[i]) else f", but is {typed.iloc[i]}"
        lines.append(f"{_place(name, table, i)}: {rule}{found}")
    if len(rows) > ROWS_LISTED:
        lines.append(f"{name}: {rule} in {len(rows) - ROWS_LISTED:,} more rows")
    return lines


def _place(name: str, table: pd.DataFrame, i: int) -> str:
    study, treatment = table["study"].iloc[i], table["treatment"].iloc[i]
    return f"{name}, row {table.index[i]} (study {study}, treatment {treatment})"
