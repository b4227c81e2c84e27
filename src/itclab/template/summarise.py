"""From the rows to each method's performance, and the protocol's verdict on it."""

import pandas as pd

from itclab.performance.table import performance_table
from itclab.study.results import Results
from itclab.template.settings import FACTORS, Design, Summary

BY = [*FACTORS, "method"]


def summarise(rows: pd.DataFrame, design: Design, summary: Summary) -> Results:
    """Name every measure, as in ``bias[arm=main;...;method=MAIC]``, and count the successes."""
    results = Results()
    table = performance_table(rows, BY, "truth", summary.level)
    for row in table.to_dict("records"):
        results.add(row["measure"], row["value"], row["se"], **{name: row[name] for name in BY})
    results.tables["performance"] = table
    results.tables["verdicts"] = verdicts(table, summary)
    return results


def verdicts(table: pd.DataFrame, summary: Summary) -> pd.DataFrame:
    """Count the scenarios in which each method succeeds or fails beyond Monte Carlo error."""
    bias, coverage = (table[table.measure == name].set_index(BY) for name in ("bias", "coverage"))
    counts = table.pivot(index=BY, columns="measure", values="value").reindex(bias.index)
    allowed = summary.failure_tolerance
    excess = pd.DataFrame(
        {
            "bias": bias.value.abs() - summary.bias_tolerance,
            "coverage": (coverage.value - summary.level).abs() - summary.coverage_tolerance,
            # The other two describe only the replicates that gave an estimate.
            "failures": counts.failures / counts.replicates - allowed,
        }
    )
    # A coverage of 0 or 1 has an estimated error of 0, so allow at least that of nominal coverage.
    nominal = (summary.level * (1 - summary.level) / (counts.replicates - counts.failures)) ** 0.5
    doubt = 1.96 * pd.DataFrame({"bias": bias.se, "coverage": coverage.se.clip(lower=nominal)})
    doubt["failures"] = 1.96 * (allowed * (1 - allowed) / counts.replicates) ** 0.5
    succeeds, fails = (excess < -doubt).all(axis=1), (excess > doubt).any(axis=1)
    verdict = pd.DataFrame({"succeeds": succeeds, "fails": fails, "undecided": ~succeeds & ~fails})
    return verdict.groupby("method", sort=False, dropna=False).sum()
