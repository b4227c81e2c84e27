"""The usual measures, for every combination of a study's factors and methods."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from itclab.errors import InputError, refuse
from itclab.methods.effect import Effect
from itclab.performance.accuracy import bias, rmse
from itclab.performance.estimate import Estimate
from itclab.performance.means import mean
from itclab.performance.rates import indicator, rate
from itclab.performance.uncertainty import (
    empirical_se,
    model_se,
    relative_error,
    relative_precision,
)


def performance_table(
    rows: pd.DataFrame,
    by: Sequence[str],
    truth: str | float = "truth",
    level: float = 0.95,
    method: str = "method",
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
    method : str, default "method"
        The one of `by` that names the methods. Relative precision is against the first method
        in each scenario, and pairs rows by their ``replicate``; without those it is NaN.

    Returns
    -------
    DataFrame
        The columns `by`, then ``measure``, ``value`` and ``se``. The measures are ``bias``,
        ``empirical_se``, ``model_se``, ``rmse``, ``coverage``, ``width``,
        ``bias_eliminated_coverage``, ``relative_error`` of the model SE and
        ``relative_precision`` (both in percent), ``power`` (how often the interval excludes 0),
        and the counts ``replicates``, which includes failures, and ``failures``. Groups come in
        the order in which the rows first name them.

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
    references: dict[tuple[object, ...], pd.DataFrame] = {}
    for levels, group in errors(rows, by, truth, level).groupby(list(by), sort=False, dropna=False):
        scenario = tuple(
            None if pd.isna(each) else each
            for name, each in zip(by, levels, strict=True)
            if name != method
        )
        reference = references.setdefault(scenario, group) if method in by else None
        measures = _measures(group, reference)
        table += [(*levels, name, each.value, each.se) for name, each in measures.items()]
        table.append((*levels, "replicates", len(group), np.nan))
        table.append((*levels, "failures", measures["bias"].failures, np.nan))
    return pd.DataFrame(table, columns=[*by, "measure", "value", "se"])


def _measures(group: pd.DataFrame, reference: pd.DataFrame | None) -> dict[str, Estimate]:
    error, se, lower, upper, zero = (
        group[name].to_numpy() for name in ("error", "se", "lower", "upper", "_zero")
    )
    mean_error = bias(error)

    def holds(value: float | np.ndarray) -> np.ndarray:
        return indicator((lower <= value) & (value <= upper), error)

    return {
        "bias": mean_error,
        "empirical_se": empirical_se(error),
        "model_se": model_se(se),
        "rmse": rmse(error),
        "coverage": rate(holds(0)),
        "width": mean(upper - lower),
        "bias_eliminated_coverage": rate(holds(mean_error.value)),
        "relative_error": relative_error(error, se),
        "relative_precision": relative_precision(error, _paired_errors(group, reference)),
        "power": rate(1 - holds(zero)),
    }


def _paired_errors(group: pd.DataFrame, reference: pd.DataFrame | None) -> np.ndarray:
    """Give the reference method's error in each of a group's replicates; NaN if unknown."""
    if reference is None or not all(
        each["_replicate"].is_unique and each["_replicate"].notna().all()
        for each in (group, reference)
    ):
        return np.full(len(group), np.nan)
    known = pd.Series(reference.error.to_numpy(), reference["_replicate"])
    return known.reindex(group["_replicate"]).to_numpy()


def errors(
    rows: pd.DataFrame, by: Sequence[str], truth: str | float = "truth", level: float = 0.95
) -> pd.DataFrame:
    """Give `by`, ``se``, and ``error``, ``lower`` and ``upper`` less the truth; NaN if failed.

    The arguments are those of `performance_table`, which also takes from here each row's
    ``_replicate`` and ``_zero``, the place of no effect on the scale of errors.
    """
    replicate = rows.get("replicate", np.nan)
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
    values = values.assign(_zero=-true, _replicate=replicate)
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
