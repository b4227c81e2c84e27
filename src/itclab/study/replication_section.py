"""The text and tables of a paper's replication section."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import pandas as pd

from itclab.markdown import EMPTY_CELL, MINUS, decimal, pipe_table
from itclab.study.keys import split_key

_RULE = (
    "A study replicates when, at the published scale, every exact value agrees to its stated "
    "precision, at least 95% of the Monte Carlo values lie within $3\\sqrt{2}$ standard errors "
    "of the published ones, and none lies beyond $5\\sqrt{2}$; both limits allow for rounding."
)
_OUTCOMES = {"miss": "outside tolerance", "far": "beyond outer limit", "empty": "not estimable"}


def replication_section(
    comparison: pd.DataFrame, provenance: Mapping[str, Any], most_misses: int | None = None
) -> str:
    """Write the verdict, a table with a row for each name, and one of every value that misses.

    Parameters
    ----------
    comparison : DataFrame
        ``tables/replication.csv``, read as text.
    provenance : mapping
        The run's ``scale``, ``seed`` and ``arms``.
    most_misses : int, optional
        Of more misses than this, only those furthest out are listed.
    """
    rows = comparison[~comparison.verdict.isin(["context", "absent"])]
    parts = [_RULE, f"{_verdict(comparison, provenance)} {_counts(comparison)}"]
    if len(rows):
        parts += [
            pipe_table(_by_name(rows)),
            ": Published against reproduced values. For each quantity, the number that match and "
            "the value that is furthest out for its tolerance. {#tbl-replication}",
        ]
    if len(misses := rows[rows.verdict != "match"]):
        caption = "Every published value that this run does not match."
        if most_misses is not None and len(misses) > most_misses:
            caption = (
                f"Of the {len(misses):,} published values that this run does not match, the "
                f"{most_misses} furthest out. `tables/replication.csv` has them all."
            )
            misses = misses.loc[_excess(misses).nlargest(most_misses).index]
        parts += [
            pipe_table(pd.DataFrame(map(_miss, misses.itertuples()))),
            f": {caption} {{#tbl-replication-misses}}",
        ]
    return "\n\n".join(parts)


def _verdict(comparison: pd.DataFrame, provenance: Mapping[str, Any]) -> str:
    met = (comparison.replicates == "True").all()
    scale, seed = provenance["scale"], provenance["seed"]
    arms = [arm for arm in provenance["arms"].values() if not arm.get("extension")]
    if arms and all(arm["replicates"] == arm["published_replicates"] for arm in arms):
        return f"**With seed {seed}, the study {'replicates' if met else 'does not replicate'}.**"
    return (
        f"**This run, at the `{scale}` scale with seed {seed}, gives no verdict**; its values "
        f"{'would meet' if met else 'would not meet'} the rule."
    )


def _counts(comparison: pd.DataFrame) -> str:
    shares = [
        f"{(verdicts == 'match').sum()} of {len(verdicts)} {label} values"
        for kind, label in [("exact", "exact"), ("monte_carlo", "Monte Carlo")]
        if len(verdicts := comparison.verdict[comparison.kind == kind])
    ]
    others = [
        f"{label}: {count}"
        for verdict, label in [
            ("far", "beyond the outer limit"),
            ("empty", "not estimable"),
            ("absent", "not part of this run"),
            ("context", "printed for context and not compared"),
        ]
        if (count := (comparison.verdict == verdict).sum())
    ]
    matches = f"It matches {' and '.join(shares)}" if shares else "No value can be compared"
    return f"{matches} ({'; '.join(others)})." if others else f"{matches}."


def _excess(rows: pd.DataFrame) -> pd.Series:
    """Give each difference as a multiple of its tolerance."""
    distance = (pd.to_numeric(rows.reproduced) - pd.to_numeric(rows.published)).abs()
    return (distance / pd.to_numeric(rows.tolerance)).mask(distance == 0, 0).fillna(-1)


def _by_name(rows: pd.DataFrame) -> pd.DataFrame:
    excess = _excess(rows)
    return pd.DataFrame(
        {
            "Quantity": str(name).replace("_", " "),
            "Matched": f"{(group.verdict == 'match').sum()} of {len(group)}",
            **_values(group.loc[excess[group.index].idxmax()]),
        }
        for name, group in rows.groupby(rows.key.str.partition("[")[0], sort=False)
    )


def _miss(row: Any) -> dict[str, str]:
    name, levels = split_key(row.key)
    where = ", ".join(f"{factor}\N{NO-BREAK SPACE}{level}" for factor, level in levels.items())
    quantity = f"{name} ({where})" if where else name
    return {
        "Quantity": quantity.replace("_", " "),
        **_values(row),
        "Outcome": _OUTCOMES[row.verdict],
    }


def _values(row: Any) -> dict[str, str]:
    return {
        "Published": row.published.replace("-", MINUS),
        "Reproduced": _like(row.published, float(row.reproduced or math.nan)),
        "Tolerance": _like(row.published, float(row.tolerance)),
    }


def _like(published: str, value: float) -> str:
    """Print a value as the published one was, with one digit more unless it is whole."""
    if math.isnan(value):
        return EMPTY_CELL
    _, digits, exponent = Decimal(published).as_tuple()
    if "e" in published.lower():
        return f"{value:.{len(digits)}e}".replace("-", MINUS)
    whole = exponent == 0 and value.is_integer()
    return decimal(value, 0 if whole else 1 - int(exponent)).replace(",", "")
