"""The one hazard ratio that a Cox regression would find between two survival curves."""

import numpy as np
from scipy.special import exprel

MAX_ITERATIONS = 50
TOLERANCE = 1e-10
LEAST_SURVIVAL = 1e-300


def average_log_ratio(
    survival: np.ndarray,
    control_survival: np.ndarray,
    observed: np.ndarray,
    control_observed: np.ndarray,
) -> np.ndarray:
    """Return the log hazard ratio that a Cox regression on treatment alone would estimate.

    It is the root of the expected Cox score (Struthers and Kalbfleisch, 1986). Where hazards are
    not proportional it is an average over time, and so depends on the follow-up. Where they are,
    it is exact on any grid.

    Parameters
    ----------
    survival, control_survival : arrays (..., times)
        On one grid that starts at time 0.
    observed, control_observed : arrays (..., times - 1)
        Each arm's share of the patients, times its chance of being under observation in each
        interval, which `itclab.data.kaplan_meier.under_observation` gives.

    Returns
    -------
    array (...)
        NaN if an arm expects no events while both are observed.
    """
    at_risk, hazard = _intervals(survival, observed)
    control_at_risk, control_hazard = _intervals(control_survival, control_observed)
    both = (at_risk > 0) & (control_at_risk > 0)
    events, control_events = both * at_risk * hazard, both * control_at_risk * control_hazard
    everyone, wanted = events + control_events, events.sum(axis=-1)
    with np.errstate(all="ignore"):
        odds = np.where(both, control_at_risk / at_risk, 1)
        # The Mantel-Haenszel ratio is close, so Newton's method needs few steps.
        share = 1 / (1 + odds)
        estimate = np.log(np.vecdot(events, 1 - share) / np.vecdot(control_events, share))
        for _ in range(MAX_ITERATIONS):
            share = 1 / (1 + odds * np.exp(-estimate)[..., None])
            step = (wanted - np.vecdot(everyone, share)) / np.vecdot(everyone, share * (1 - share))
            estimate = estimate + np.clip(step, -1, 1)
            if not (np.abs(step) > TOLERANCE).any():
                break
    return np.where(np.abs(step) <= TOLERANCE, estimate, np.nan)


def _intervals(survival: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each interval's mean share at risk and its cumulative hazard, taken as even."""
    hazard = -np.diff(np.log(np.maximum(survival, LEAST_SURVIVAL)))
    return observed * survival[..., :-1] * exprel(-hazard), hazard
