"""How often something happens: power, type I error, coverage."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from itclab.errors import InputError
from itclab.performance.estimate import Estimate
from itclab.performance.means import mean


def indicator(condition: ArrayLike, statistic: ArrayLike) -> np.ndarray:
    """Return a condition as 0 or 1, and NaN where the statistic behind it is missing.

    A comparison with NaN is false, so a failed replicate would otherwise count as a non-event.
    """
    return np.where(np.isnan(np.asarray(statistic, dtype=float)), np.nan, condition)


def as_events(events: ArrayLike) -> np.ndarray:
    """Return events as floats, refusing anything but 0, 1 and NaN."""
    events = np.asarray(events, dtype=float)
    if not np.all((events == 0) | (events == 1) | np.isnan(events)):
        raise InputError("events must be 0 or 1, or NaN for a failed replicate")
    return events


def rate(
    events: ArrayLike, *, strata: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Estimate:
    """Estimate a probability, with the binomial variance p(1 − p) in each cell.

    Parameters
    ----------
    events : array_like
        0 or 1 for each replicate; NaN for a failure.
    strata, weights : array_like, optional
        As in `means.mean`.
    """
    return mean(as_events(events), strata=strata, weights=weights, ddof=0)


def wilson_interval(events: ArrayLike, level: float = 0.95) -> tuple[float, float]:
    """Return the Wilson interval of an unweighted rate, which has width even at 0 and 1."""
    events = as_events(events)
    events = events[~np.isnan(events)]
    if not events.size:
        return np.nan, np.nan
    limits = binomtest(int(events.sum()), events.size).proportion_ci(level, method="wilson")
    return float(limits.low), float(limits.high)
