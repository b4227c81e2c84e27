"""The mean over replicates, of which most measures are a special case."""

import numpy as np
from numpy.typing import ArrayLike

from itclab.errors import InputError
from itclab.performance.estimate import Estimate


def mean(
    values: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    ddof: int = 1,
) -> Estimate:
    """Estimate a mean, optionally over a weighted mixture of design cells.

    If cell c has m replicates with variance v, and its share of the total weight is a, it adds
    a²·v/m to the squared standard error.

    Parameters
    ----------
    values : array_like
        One a replicate; NaN for a failure.
    strata : array_like, optional
        Each replicate's cell. The design fixes the cells' sizes, so that only the variation
        within cells is Monte Carlo error. By default there is one cell.
    weights : array_like, optional
        Each replicate's weight, on any scale. By default they are equal.
    ddof : int, default 1
        The variance of a cell has divisor m − ddof. The standard error is NaN if that is 0,
        or if there is only one replicate.
    """
    values = np.asarray(values, dtype=float)
    strata = np.zeros(values.shape) if strata is None else np.asarray(strata)
    weights = np.ones(values.shape) if weights is None else np.asarray(weights, dtype=float)
    if values.ndim != 1 or not values.shape == strata.shape == weights.shape:
        raise InputError("values, strata and weights must be vectors of one length")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("weights must be finite and not negative")

    failed = np.isnan(values)
    kept = ~failed & (weights > 0)
    counts = int(kept.sum()), int(failed.sum())
    if not kept.any():
        return Estimate(np.nan, np.nan, *counts)
    values, weights = values[kept], weights[kept]
    value = float(np.average(values, weights=weights))

    _, cell, size = np.unique(strata[kept], return_inverse=True, return_counts=True)
    if size.min() <= ddof or values.size == 1:
        return Estimate(value, np.nan, *counts)
    influence = weights * (values - value) / weights.sum()
    influence -= (np.bincount(cell, influence) / size)[cell]
    variance = np.bincount(cell, influence**2) @ (size / (size - ddof))
    return Estimate(value, float(np.sqrt(variance)), *counts)


def conditional_mean(
    values: ArrayLike,
    condition: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Estimate:
    """Estimate a mean over the replicates that meet a condition, such as passing a test.

    How many meet it in each cell is itself random. The standard error allows for that by the
    delta method for a ratio, which `mean` on the subset does not.

    Parameters
    ----------
    values, strata, weights : array_like
        As in `mean`, for all replicates.
    condition : array_like
        1 where it is met, 0 where it is not and NaN where a failure leaves it unknown.
    """
    values, condition = np.asarray(values, dtype=float), np.asarray(condition, dtype=float)
    if values.shape != condition.shape:
        raise InputError("values and condition must have one length")
    contribution = np.where(condition == 0, 0, condition * values)
    met = np.where(np.isnan(contribution), np.nan, condition)
    share = mean(met, strata=strata, weights=weights)
    counts = int((met == 1).sum()), share.failures
    if not share.value > 0:
        return Estimate(np.nan, np.nan, *counts)
    value = mean(contribution, weights=weights).value / share.value
    residual = mean(contribution - value * met, strata=strata, weights=weights)
    return Estimate(value, residual.se / share.value, *counts)
