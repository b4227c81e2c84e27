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
    information : array (..., p, p)
        The Fisher information of the coefficients.
    prior_sd : array (..., p)
        The SDs of their independent normal priors.
    contrast : array (..., p)
        The weights of a linear combination of the coefficients.
    coefficients : array
        The values that generate the data, less their prior means.
    departure : float or array, default 0.0
        How far the contrast in those values exceeds the truth, as under confounding.
    level : float, default 0.95
        The interval's probability.

    Returns
    -------
    Coverage
        The ``coverage``, the posterior mean's ``bias`` and ``sampling_sd``, and the
        ``posterior_sd``.

    Examples
    --------
    Under a vague prior, a bias of one standard error lowers the coverage of a 95% interval:

    >>> result = exact_coverage(np.eye(1), np.array([1e3]), np.ones(1), np.zeros(1), departure=1)
    >>> round(float(result.coverage), 2)
    0.83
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
