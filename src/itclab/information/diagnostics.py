"""Summaries of an information matrix and independent normal priors.

``information`` has shape (..., p, p). ``prior_sd`` and ``contrast`` have shape (..., p), and a
contrast holds the weights of a linear combination of the coefficients. Leading axes broadcast.
"""

import numpy as np

from itclab.errors import InputError

# Relative to the largest eigenvalue, so the coefficients should be on comparable scales.
RANK_TOLERANCE = 1.5e-8
RANGE_TOLERANCE = 1e-6


def posterior_covariance(information: np.ndarray, prior_sd: np.ndarray) -> np.ndarray:
    """Return the inverse of the sum of the information and the prior precision."""
    whitened = _against_prior(information, prior_sd)
    return rescaled(np.linalg.inv(whitened + np.eye(prior_sd.shape[-1])), prior_sd)


def contraction(information: np.ndarray, prior_sd: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Return the posterior SD over the prior SD, which is 1 where the data add nothing.

    Parameters
    ----------
    information : array (..., p, p)
        The Fisher information of the coefficients.
    prior_sd : array (..., p)
        The SDs of their independent normal priors.
    contrast : array (..., p)
        The weights of a linear combination of the coefficients.

    Returns
    -------
    array (...)
        From 0 to 1.

    Examples
    --------
    >>> float(contraction(np.array([[3.0]]), np.ones(1), np.ones(1)))  # 1 / √(3 + 1)
    0.5
    """
    covariance = posterior_covariance(information, prior_sd)
    return np.sqrt(variance_of(contrast, covariance) / _prior_variance(contrast, prior_sd))


def target_ratio(information: np.ndarray, prior_sd: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Return the likelihood's precision over the prior's, or 0 if the contrast is not identified.

    No prior enters the likelihood's precision, not even those of the other coefficients.

    Parameters
    ----------
    information : array (..., p, p)
        The Fisher information of the coefficients.
    prior_sd : array (..., p)
        The SDs of their independent normal priors.
    contrast : array (..., p)
        The weights of a linear combination of the coefficients.

    Returns
    -------
    array (...)
        Above 1 where the data outweigh the prior.

    Examples
    --------
    >>> round(float(target_ratio(np.array([[3.0]]), np.array([2.0]), np.ones(1))), 6)
    12.0
    """
    known = identified(information, contrast)
    variance = variance_of(contrast, np.linalg.pinv(information, RANK_TOLERANCE, hermitian=True))
    return _prior_variance(contrast, prior_sd) / np.where(known, variance, np.inf)


def effective_rank(information: np.ndarray, prior_sd: np.ndarray) -> np.ndarray:
    """Count the directions in which the likelihood is more precise than the prior.

    Parameters
    ----------
    information : array (..., p, p)
        The Fisher information of the coefficients.
    prior_sd : array (..., p)
        The SDs of their independent normal priors.

    Returns
    -------
    array (...)
        From 0 to p.

    Examples
    --------
    >>> int(effective_rank(np.diag([5.0, 0.2]), np.ones(2)))
    1
    """
    return (np.linalg.eigvalsh(_against_prior(information, prior_sd)) > 1).sum(axis=-1)


def identified(information: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Say whether the likelihood alone fixes a contrast: whether it is in the matrix's range.

    Parameters
    ----------
    information : array (..., p, p)
        The Fisher information of the coefficients.
    contrast : array (..., p)
        The weights of a linear combination of the coefficients.

    Returns
    -------
    array (...)
        True where it does.

    Examples
    --------
    >>> identified(np.ones((2, 2)), np.array([[1.0, 1.0], [1.0, -1.0]])).tolist()
    [True, False]
    """
    values, vectors = np.linalg.eigh(information)
    null = values <= RANK_TOLERANCE * values[..., -1:]
    unidentified = np.matvec(vectors, null * np.vecmat(contrast, vectors))
    return np.abs(unidentified).sum(axis=-1) <= RANGE_TOLERANCE * np.abs(contrast).sum(axis=-1)


def variance_of(contrast: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return the variance of a contrast of coefficients that have this covariance."""
    return np.vecdot(contrast, np.matvec(covariance, contrast))


def _prior_variance(contrast: np.ndarray, prior_sd: np.ndarray) -> np.ndarray:
    if not np.any(contrast, axis=-1).all():
        raise InputError("a contrast needs at least one weight that is not zero")
    return ((contrast * _checked(prior_sd)) ** 2).sum(axis=-1)


def _against_prior(information: np.ndarray, prior_sd: np.ndarray) -> np.ndarray:
    return rescaled(information, _checked(prior_sd))


def rescaled(matrix: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Multiply each row and each column by its scale."""
    return scale[..., :, None] * matrix * scale[..., None, :]


def _checked(prior_sd: np.ndarray) -> np.ndarray:
    if not (np.isfinite(prior_sd) & (prior_sd > 0)).all():
        raise InputError("every prior SD must be a finite number above 0")
    return prior_sd
