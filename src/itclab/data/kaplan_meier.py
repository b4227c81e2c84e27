"""The Kaplan-Meier curve, with late entry and weights, and its reverse."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itclab.data.arms import EVENT, INTERVAL_CENSORED, RIGHT_CENSORED, FollowUp
from itclab.errors import InputError

INEXACT_TIMES = (
    "status 0 or 1: a left- or interval-censored time (2 or 3) has no place in risk sets"
)


def kaplan_meier(follow_up: FollowUp, weights: ArrayLike | None = None) -> pd.DataFrame:
    """Estimate survival, counting a patient as at risk after entry and up to their time.

    Returns
    -------
    DataFrame
        ``time``, ``at_risk``, ``events`` and ``survival``, at each time of an event or censoring.
        Survival is 1 before the first.
    """
    time, status, entry, _ = follow_up
    if (status > EVENT).any():
        raise InputError(f"a Kaplan-Meier curve needs {INEXACT_TIMES}")
    w = np.ones(len(time)) if weights is None else np.asarray(weights, dtype=float)
    if w.shape != time.shape or not ((w >= 0).all() and 0 < w.sum() < np.inf):
        raise InputError("each patient needs a weight: none negative, not all zero")
    times, last = np.unique(time, return_inverse=True)
    first = np.searchsorted(times, entry, "right")
    leaving, entering = (np.bincount(at, w, len(times) + 1) for at in (last + 1, first))
    at_risk = (leaving - entering)[::-1].cumsum()[-2::-1]
    events = np.bincount(last, w * (status == EVENT))
    at_risk = np.maximum(at_risk, events)  # against rounding
    survival = np.cumprod(1 - events / np.where(events > 0, at_risk, 1))
    return pd.DataFrame({"time": times, "at_risk": at_risk, "events": events, "survival": survival})


def under_observation(follow_up: FollowUp, grid: np.ndarray) -> np.ndarray:
    """Return the chance that a survivor has entered and is not censored, in each interval.

    This is the reverse Kaplan-Meier curve, found as the share at risk over the survival curve, and
    is zero after the last time. A late entrant also stands for those who died before entry, so
    with late entry it can pass 1.

    Parameters
    ----------
    follow_up : FollowUp
        One arm's. A left- or interval-censored event is placed midway through its interval.
    grid : array (times,)
        Increasing.

    Returns
    -------
    array (times - 1,)
        The average over each interval of the grid.
    """
    time, status, entry, start = follow_up
    earliest = np.where(status == INTERVAL_CENSORED, start, entry)
    time = np.where(status > EVENT, (earliest + time) / 2, time)
    knots = np.unique(np.append(entry, time))
    at_risk = np.searchsorted(np.sort(entry), knots) - np.searchsorted(np.sort(time), knots)
    events = np.bincount(np.searchsorted(knots, time), status != RIGHT_CENSORED, len(knots))
    # If all who are at risk die before others enter, the curve carries on from where it was.
    survival = np.cumprod(1 - np.where(events < at_risk, events, 0) / np.maximum(at_risk, 1))
    chance = at_risk[1:] / (len(time) * survival[:-1])
    integral = np.cumulative_sum(chance * np.diff(knots), include_initial=True)
    return np.diff(np.interp(grid, knots, integral)) / np.diff(grid)
