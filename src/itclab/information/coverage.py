"""How often a normal posterior's interval covers, over repeated data from one design."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from itclab.errors import check_level
from itclab.information.diagnostics import posterior_covariance, variance_of


class Coverage(NamedTuple):
    """An interval's coverage, its centre's bias and sampling SD, and the posterior SD."""

    coverage: np.ndarray
    bias: np.ndarray
    sampling_sd: np.ndarray
    posterior_sd: np.ndarray


def exact_coverage(
    information: np.ndarray,
    prior_sd: np.ndarray,
    contrast: np.ndarray,
    coefficients: np.ndarray,
    departure: float | np.ndarray = 0.0,
    level: float = 0.95,
) -> Coverage:
    """Return the coverage of a contrast's central credible interval.

    It is exact for a normal linear model of known variance, and asymptotic for any other.

    Parameters
    ----------
    information, prior_sd, contrast : arrays
        As in `itclab.information.diagnostics`.
    coefficients : array
        The values that generate the data, less their prior means.
    departure : float or array
        How far the contrast in those values exceeds the truth, as under confounding.
    level : float
        The interval's probability.
    """
    check_level(level)
    covariance = posterior_covariance(information, prior_sd)
    gain = np.matvec(covariance, contrast)
    bias = departure - np.vecdot(gain, coefficients / prior_sd**2)
    posterior_sd = np.sqrt(np.vecdot(contrast, gain))
    sampling_sd = np.sqrt(np.maximum(variance_of(gain, information), 0))
    # Coverage is even in the bias, and this sign keeps small values in the accurate lower tail.
    coverage = chance_within(ndtri((1 + level) / 2) * posterior_sd, np.abs(bias), sampling_sd)
    return Coverage(coverage, bias, sampling_sd, posterior_sd)


def chance_within(limit: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """Return the chance that a normal variable, whose SD may be 0, lies within ±limit."""
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = ndtr((limit - mean) / sd) - ndtr((-limit - mean) / sd)
    return np.where(sd > 0, chance, np.abs(mean) <= limit)
