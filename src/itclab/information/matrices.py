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
    """Return the information per patient of an arm with individual data.

    Parameters
    ----------
    rows : array (..., points, p)
        The model's row at each covariate value.
    weights : array (..., points)
        The share of patients at each.
    coefficients : array (..., p)
        Where the information is evaluated.
    family : Family
        The outcome's distribution.
    link : Link
        The link function.

    Returns
    -------
    array (..., p, p)
        Multiply it by the arm's size.

    Examples
    --------
    >>> from itclab.numerics.links import LINKS
    >>> from itclab.numerics.families import BINOMIAL
    >>> rows, weights = np.array([[1.0, -1.0], [1.0, 1.0]]), np.array([0.5, 0.5])
    >>> individual_information(rows, weights, np.zeros(2), BINOMIAL, LINKS["logit"])
    array([[0.25, 0.  ],
           [0.  , 0.25]])
    """
    eta = np.matvec(rows, coefficients)
    _, precision = family.score_and_information(link, link.inverse(eta), eta)
    return rows.mT * (weights * precision)[..., None, :] @ rows


def aggregate_information(
    rows: np.ndarray, weights: np.ndarray, coefficients: np.ndarray, family: Family, link: Link
) -> np.ndarray:
    """Return the information per patient of an arm that reports only its mean outcome.

    Parameters
    ----------
    rows : array (..., points, p)
        The model's row at each covariate value.
    weights : array (..., points)
        The share of patients at each.
    coefficients : array (..., p)
        Where the information is evaluated.
    family : Family
        The outcome's distribution.
    link : Link
        The link function.

    Returns
    -------
    array (..., p, p)
        Of rank one. Multiply it by the arm's size.

    Examples
    --------
    One mean outcome says nothing of the slope:

    >>> from itclab.numerics.links import LINKS
    >>> from itclab.numerics.families import BINOMIAL
    >>> rows, weights = np.array([[1.0, -1.0], [1.0, 1.0]]), np.array([0.5, 0.5])
    >>> aggregate_information(rows, weights, np.zeros(2), BINOMIAL, LINKS["logit"])
    array([[0.25, 0.  ],
           [0.  , 0.  ]])
    """
    eta = np.matvec(rows, coefficients)
    means = link.inverse(eta)
    gradient = np.vecmat(weights * link.slope(eta, means), rows)
    variance = family.variance(np.vecdot(weights, means))
    return gradient[..., None] * gradient[..., None, :] / variance[..., None, None]
