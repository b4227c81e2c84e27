"""How far estimates fall from the truth. An error is an estimate less its true value."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from itclab.performance.estimate import Estimate
from itclab.performance.means import mean


def bias(
    errors: ArrayLike, *, strata: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Estimate:
    """Estimate the mean error. `strata` and `weights` are as in `means.mean`."""
    return mean(errors, strata=strata, weights=weights)


def rmse(
    errors: ArrayLike, *, strata: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Estimate:
    """Estimate the root mean squared error, with a delta-method standard error."""
    squared = mean(np.asarray(errors, dtype=float) ** 2, strata=strata, weights=weights)
    root = float(np.sqrt(squared.value))
    return squared._replace(value=root, se=squared.se / (2 * root) if root else squared.se)


def paired_difference(
    errors: ArrayLike,
    comparator_errors: ArrayLike,
    loss: Callable[[np.ndarray], np.ndarray] = np.abs,
    *,
    strata: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Estimate:
    """Estimate one method's mean loss less another's, on the replicates where both succeeded.

    Parameters
    ----------
    errors, comparator_errors : array_like
        The two methods' errors on the same replicates, in the same order.
    loss : callable, default `numpy.abs`
        Applied to the errors; `numpy.square` compares mean squared errors.
    strata, weights : array_like, optional
        As in `means.mean`.
    """
    first, second = loss(np.array([errors, comparator_errors], dtype=float))
    return mean(first - second, strata=strata, weights=weights)


def rmse_difference(errors: ArrayLike, comparator_errors: ArrayLike) -> Estimate:
    """Estimate one method's RMSE less another's, on the replicates where both succeeded."""
    pair = np.array([errors, comparator_errors], dtype=float)
    pair[:, np.isnan(pair).any(axis=0)] = np.nan
    roots = np.array([rmse(each).value for each in pair])
    # The delta method: an RMSE r moves by 1/(2r) for each unit of mean squared error.
    first, second = pair**2 / np.where(roots == 0, 1, 2 * roots)[:, None]
    return mean(first - second)._replace(value=float(roots[0] - roots[1]))
