"""The Kaplan-Meier curve, with late entry and weights."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itclab.data.arms import EVENT, FollowUp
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
