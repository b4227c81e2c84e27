"""The usual measures, for every combination of a study's factors and methods."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from itclab.errors import InputError, refuse
from itclab.methods.effect import Effect
from itclab.performance.accuracy import bias, rmse
from itclab.performance.means import mean
from itclab.performance.rates import indicator, rate
from itclab.performance.uncertainty import empirical_se, model_se


def performance_table(
    rows: pd.DataFrame, by: Sequence[str], truth: str | float = "truth", level: float = 0.95
) -> pd.DataFrame:
    """Estimate each measure, with its Monte Carlo error, in each group of replicates.

    Parameters
    ----------
    rows : DataFrame
        Independent within a group. They hold ``estimate``, and ``se`` or ``lower`` and ``upper``
        or all three. A row without a finite estimate and interval is a failure.
    by : sequence of str
        The columns that make a group. A failure that lacks one, such as the method, counts
        against each of its levels in that scenario.
    truth : str or float, default "truth"
        The column of true values, or the one true value.
    level : float, default 0.95
        Of the normal interval that a row gets if it has no limits of its own.

    Returns
    -------
    DataFrame
        The columns `by`, then ``measure``, ``value`` and ``se``. The measures are ``bias``,
        ``empirical_se``, ``model_se``, ``rmse``, ``coverage`` and ``width``, and the counts
        ``replicates``, which includes failures, and ``failures``.

    References
    ----------
    Morris TP, White IR, Crowther MJ (2019). Using simulation studies to evaluate statistical
    methods. Statistics in Medicine 38, 2074–2102.

    Examples
    --------
    >>> rows = pd.DataFrame({"method": "A", "estimate": [-1.0, 0.0, 1.0, 4.0], "se": 1.0})
    >>> table = performance_table(rows, by=["method"], truth=0.0).set_index("measure")
    >>> table.value[["bias", "coverage"]].to_dict()
    {'bias': 1.0, 'coverage': 0.75}
    """
    table = []
    for levels, group in errors(rows, by, truth, level).groupby(list(by), sort=False, dropna=False):
        covered = indicator((group.lower <= 0) & (group.upper >= 0), group.error)
        measures = {
            "bias": bias(group.error),
            "empirical_se": empirical_se(group.error),
            "model_se": model_se(group.se),
            "rmse": rmse(group.error),
            "coverage": rate(covered),
            "width": mean(group.upper - group.lower),
        }
        table += [(*levels, name, each.value, each.se) for name, each in measures.items()]
        table.append((*levels, "replicates", len(group), np.nan))
        table.append((*levels, "failures", measures["bias"].failures, np.nan))
    return pd.DataFrame(table, columns=[*by, "measure", "value", "se"])


def errors(
    rows: pd.DataFrame, by: Sequence[str], truth: str | float = "truth", level: float = 0.95
) -> pd.DataFrame:
    """Give `by`, ``se``, and ``error``, ``lower`` and ``upper`` less the truth; NaN if failed.

    The arguments are those of `performance_table`.
    """
    failed = rows["failure"].notna() if "failure" in rows else pd.Series(False, rows.index)
    interval = ["lower", "upper"] if "lower" in rows or "upper" in rows else ["se"]
    needed = [*by, "estimate", *interval, *([truth] if isinstance(truth, str) else [])]
    if not by or rows.empty:
        raise InputError("there must be some rows, and at least one column to group them by")
    if not failed.all():  # a column that no row sets is absent
        refuse([f"the rows have no column {name}" for name in needed if name not in rows])
    rows = rows.reindex(columns=list(dict.fromkeys([*needed, "se", "lower", "upper"])))
    values = rows[["estimate", "se", "lower", "upper"]].astype(float)
    normal = Effect(values.estimate.to_numpy(), values.se.to_numpy()).interval(level)
    own = values.lower.notna() | values.upper.notna()
    values["lower"], values["upper"] = np.where(own, [values.lower, values.upper], normal)
    usable = np.isfinite(values.drop(columns="se")).all(axis=1) & ~failed
    true = rows[truth].astype(float) if isinstance(truth, str) else float(truth)
    if (usable & ~np.isfinite(true)).any():
        raise InputError("every estimate needs a finite true value")
    if (usable & (values.lower > values.upper)).any():
        raise InputError("an interval's lower limit is above its upper limit")
    for name in ("estimate", "lower", "upper"):
        values[name] -= true
    values = values.where(usable, axis=0).rename(columns={"estimate": "error"})
    return _share_failures(pd.concat([rows[list(by)], values], axis=1), list(by))


def _share_failures(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Copy a failure of a whole replicate, which names no method, to every method."""
    groups = rows.loc[rows.error.notna() | rows[by].notna().all(axis=1), by].drop_duplicates()
    vague = rows.error.isna() & rows[by].isna().any(axis=1)
    parts = [rows[~vague]]
    for _, same in rows[vague].groupby(by, sort=False, dropna=False):
        known = same[by].iloc[0].dropna()
        matches = groups[(groups[known.index] == known).all(axis=1)]
        if matches.empty:  # the whole scenario failed, so the other scenarios name the methods
            matches = groups.assign(**known).drop_duplicates()
        parts.append(same if matches.empty else same.drop(columns=by).merge(matches, how="cross"))
    return pd.concat(parts, ignore_index=True)
