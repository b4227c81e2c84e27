"""Covariates' summaries as a paper prints them: by arm or for the whole trial, and with gaps."""

from collections.abc import Mapping
from math import isnan

import numpy as np
import pandas as pd

from itclab.data.baseline.levels import known_level, no_such_level, share_headers
from itclab.data.cells import MISSING, place
from itclab.data.covariates.base import Covariate
from itclab.data.tables import as_labels, as_numbers, as_shares, described

WHOLE = ""  # the treatment of a row that describes all of a study's arms
NOT_REPORTED = (*MISSING, "nr", "n.r.", "not reported", "-", "–", "—")
Reported = dict[tuple[str, str], dict[str, float]]  # by study and treatment, then by column


def summary_columns(kinds: Mapping[str, Covariate]) -> list[str]:
    """Return the columns that may describe an arm's covariates."""
    return [f"{name}_{summary}" for name, kind in kinds.items() for summary in kind.summaries]


def summaries_in(
    table: pd.DataFrame, name: str, kinds: Mapping[str, Covariate], problems: list[str]
) -> dict[str, np.ndarray]:
    """Return the summaries that a table has columns for, NaN where they are not reported."""
    name, found = table.attrs.get("file", name), {}
    for covariate, kind in kinds.items():
        headers = {f"{covariate}_{summary}": summary for summary in kind.summaries}
        if kind.labelled:
            headers = dict(share_headers(covariate, kinds, table))
        for header in filter(table.__contains__, headers):
            summary = known_level(kind, headers[header])
            share = kind.labelled or summary in kind.shares
            values = (as_shares if share else as_numbers)(table[header])
            if (gaps := np.flatnonzero(~np.isfinite(values))).size:
                typed = as_labels(table[header].iloc[gaps]).str.lower()
                rule = f"{header} must be a number, or empty if it is not reported"
                rows = gaps[~typed.isin(NOT_REPORTED)]
                problems += described(name, table, rows, rule, table[header])
                values = np.where(np.isfinite(values), values, np.nan)
            if summary is None:
                rule = f"{header}: {no_such_level(covariate, kind, headers[header])}"
                problems += described(name, table, np.flatnonzero(values > 0), rule)
            else:
                found[f"{covariate}_{summary}"] = values
    return found


def gathered(
    tables: Mapping[str, pd.DataFrame], kinds: Mapping[str, Covariate], problems: list[str]
) -> Reported:
    """Check the rows of summaries in these tables, which are keyed by name, and join them."""
    reported: Reported = {}
    for name, table in tables.items():
        columns = [column for column in ("n", *summary_columns(kinds)) if column in table]
        labels = zip(table.study, table.treatment, strict=True)
        for i, (label, cells) in enumerate(zip(labels, table[columns].to_numpy(), strict=True)):
            row = {k: x for k, x in zip(columns, cells.tolist(), strict=True) if not isnan(x)}
            earlier = reported.setdefault(label, {})
            faults = [
                fault
                for covariate, kind in kinds.items()
                for fault in kind.problems(covariate, kind.given(covariate, row))
            ]
            faults += [
                f"{key} is {row[key]:g} here but {earlier[key]:g} in {next(iter(tables))}; keep one"
                for key in sorted(row.keys() & earlier.keys() - {"n"})
                if row[key] != earlier[key]
            ]
            problems += [f"{place(name, table, i)}: {fault}" for fault in faults]
            earlier |= row
    return reported
