"""How well a score or an alarm picks out the replicates in which an event happens."""

import numpy as np
from numpy.typing import ArrayLike

from itclab.errors import InputError
from itclab.performance.estimate import Estimate
from itclab.performance.means import mean
from itclab.performance.rates import as_events


def auroc(scores: ArrayLike, events: ArrayLike) -> Estimate:
    """Estimate the chance that an event scores higher than a non-event, ties counting half.

    The standard error is that of Hanley and McNeil (1982, Radiology 143, 29–36), for independent
    replicates. Without both events and non-events the area is NaN.
    """
    scores, events = np.asarray(scores, dtype=float), as_events(events)
    if scores.shape != events.shape:
        raise InputError("scores and events must have one length")
    scored = ~np.isnan(scores)
    cases, controls = scores[scored & (events == 1)], np.sort(scores[scored & (events == 0)])
    n1, n0 = cases.size, controls.size
    counts = n1 + n0, scores.size - n1 - n0
    if not n1 or not n0:
        return Estimate(np.nan, np.nan, *counts)

    below, not_above = controls.searchsorted(cases, "left"), controls.searchsorted(cases, "right")
    area = float((below + not_above).mean() / (2 * n0))
    # Their Q1 − area² and Q2 − area², factorised so that rounding cannot make them negative.
    shared = (n1 - 1) * (1 - area) / (2 - area) + (n0 - 1) * area / (1 + area)
    variance = area * (1 - area) * (1 + shared) / (n1 * n0)
    return Estimate(area, float(np.sqrt(variance)), *counts)


def net_benefit(
    alarms: ArrayLike,
    events: ArrayLike,
    threshold: float,
    *,
    strata: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Estimate:
    """Estimate P(alarm, event) − P(alarm, no event)·threshold/(1 − threshold).

    See Vickers and Elkin (2006, Medical Decision Making 26, 565–574).

    Parameters
    ----------
    alarms, events : array_like
        0 or 1 for each replicate; NaN for a failure.
    threshold : float
        The probability of the event at which acting on an alarm breaks even.
    strata, weights : array_like, optional
        As in `means.mean`.
    """
    if not 0 <= threshold < 1:
        raise InputError(f"threshold must be at least 0 and below 1, not {threshold}")
    events = as_events(events)
    benefit = as_events(alarms) * (events - (1 - events) * threshold / (1 - threshold))
    return mean(benefit, strata=strata, weights=weights)
