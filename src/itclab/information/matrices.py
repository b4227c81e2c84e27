"""Fisher information of one patient, whose covariates are either seen or averaged over.

``rows`` has shape (..., points, coefficients) and holds the model's row at each covariate value.
``weights`` has shape (..., points) and sums to 1. A continuous outcome has residual variance 1.
"""

import numpy as np

from itclab.numerics.families import Family
from itclab.numerics.links import Link


def individual_information(
    rows: np.ndarray, weights: np.ndarray, coefficients: np.ndarray, family: Family, link: Link
) -> np.ndarray:
    """Return the information a patient in an arm with individual data."""
    eta = np.matvec(rows, coefficients)
    _, precision = family.score_and_information(link, link.inverse(eta), eta)
    return rows.mT * (weights * precision)[..., None, :] @ rows


def aggregate_information(
    rows: np.ndarray, weights: np.ndarray, coefficients: np.ndarray, family: Family, link: Link
) -> np.ndarray:
    """Return the information a patient in an arm that reports only its mean outcome."""
    eta = np.matvec(rows, coefficients)
    means = link.inverse(eta)
    gradient = np.vecmat(weights * link.slope(eta, means), rows)
    variance = family.variance(np.vecdot(weights, means))
    return gradient[..., None] * gradient[..., None, :] / variance[..., None, None]
