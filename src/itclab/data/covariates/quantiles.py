"""A margin's mean and SD, from the median, quartiles or range that a paper gives."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

import numpy as np
from scipy.optimize import least_squares
from scipy.special import ndtri

QUANTILES = {"min": 0.0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1.0}
USUAL_SIZE = 200  # patients, among whom a range is taken to lie if their number is not given


def order_problems(name: str, given: Mapping[str, float]) -> Iterator[str]:
    """Find quantiles that are out of order, and a mean outside the range."""
    for order in QUANTILES, ("min", "mean", "max"):
        for low, high in pairwise(key for key in order if key in given):
            if given[low] > given[high] and (order is QUANTILES or "mean" in (low, high)):
                first, second = f"{name}_{low} is {given[low]:g}", f"{name}_{high}"
                yield f"{first}, above {second}, which is {given[high]:g}"


def fitted_moments(
    given: Mapping[str, float],
    n: float,
    quantile: Callable[[np.ndarray, float, float], np.ndarray],
    limits: tuple[float, float],
) -> tuple[float, float]:
    """Keep a mean or SD that is given, and choose the rest so that the margin has the quantiles.

    The least and greatest of n patients are set at Blom's (1958) positions, as by Wan and others
    (2014). Each quantile counts by its precision, so a range matters little beside quartiles.

    Parameters
    ----------
    given : mapping
        Any of ``mean``, ``sd`` and the `QUANTILES`. If they fix neither moment, both are NaN.
    n : float
        The number of patients, or NaN.
    quantile : callable
        The margin's, from probabilities, a mean and an SD.
    limits : pair of float
        Of the margin.
    """
    keys = [key for key in QUANTILES if key in given]
    mean, sd = given.get("mean", np.nan), given.get("sd", np.nan)
    free = np.array(["mean" not in given, "sd" not in given])
    if not keys or not free.any() or np.isnan([mean, sd])[~free].any():
        # Without an SD, a median is still the best guess at the mean.
        return given.get("mean", given.get("median", np.nan)), sd
    edge = 0.625 / ((n if n > 1 else USUAL_SIZE) + 0.25)
    p = np.clip([QUANTILES[key] for key in keys], edge, 1 - edge)
    values, z = np.array([given[key] for key in keys]), ndtri(p)
    precision = np.exp(-(z**2) / 2) / np.sqrt(p * (1 - p))

    # A normal margin is linear in its moments, and gives the others their start.
    start, lines = np.nan_to_num([mean, sd]), np.column_stack([np.ones(len(z)), z])
    wanted = (values - lines @ start) * precision
    start[free] = np.linalg.lstsq(lines[:, free] * precision[:, None], wanted)[0]
    if not start[1] > 1e-9 * np.abs(values).max():
        return float(start[0]), 0.0
    low, high = limits
    start[0] = np.clip(start[0], low + start[1] / 100, high - start[1] / 100) if free[0] else mean
    if free[1]:
        start[1] = min(start[1], 0.9 * np.sqrt((start[0] - low) * (high - start[0])))

    def moments(change: np.ndarray) -> np.ndarray:
        moved = start.copy()
        moved[free] += start[1] * change
        return moved

    def misses(change: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # moments that the margin cannot have are a vast miss
            missed = (quantile(p, *moments(change)) - values) * precision / start[1]
        return np.nan_to_num(missed, nan=1e3, posinf=1e3, neginf=-1e3)

    least = np.array([(low - start[0]) / start[1], -1])[free]
    best = moments(least_squares(misses, np.zeros(free.sum()), bounds=(least, np.inf)).x)
    return float(best[0]), float(best[1])
