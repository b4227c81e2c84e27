"""The correlation of the Gaussian copula that joins the covariates' margins."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtri, roots_legendre

from itclab.errors import InputError

LARGEST = 0.999


def pooled_correlation(studies: list[np.ndarray], binary: np.ndarray) -> np.ndarray:
    """Pool the studies' latent correlations on Fisher's z scale, with weights n − 3.

    A pair that varies in no study is taken to be uncorrelated.
    """
    total, weight = np.zeros((2, len(binary), len(binary)))
    for x in studies:
        ranks = pd.DataFrame(x).rank().to_numpy()
        with warnings.catch_warnings(action="ignore"):  # about columns that do not vary
            spearman = np.corrcoef(ranks, rowvar=False)
        for i, j in combinations(np.flatnonzero(np.ptp(x, axis=0) > 0), 2):
            first, second = (j, i) if binary[j] else (i, j)
            if binary[second]:
                latent = _tetrachoric(x[:, i], x[:, j])
            elif binary[first]:
                latent = _biserial(x[:, first], ndtri(ranks[:, second] / (len(x) + 1)))
            else:
                latent = 2 * np.sin(np.pi / 6 * spearman[i, j])
            total[i, j] += max(len(x) - 3, 0) * np.arctanh(np.clip(latent, -LARGEST, LARGEST))
            weight[i, j] += max(len(x) - 3, 0)
    upper = np.tanh(total / np.maximum(weight, 1))
    return _positive_definite(upper + upper.T + np.eye(len(binary)))


def checked_correlation(matrix: ArrayLike, size: int) -> np.ndarray:
    """Return a correlation matrix that a user gave, or say what is wrong with it."""
    try:
        correlation = np.array(matrix, dtype=float)
    except ValueError:
        correlation = np.empty(0)
    if correlation.shape != (size, size) or not np.isfinite(correlation).all():
        raise InputError(f"correlation needs {size} rows of {size} numbers, one for each covariate")
    if not (np.allclose(correlation, correlation.T) and np.allclose(correlation.diagonal(), 1)):
        raise InputError("correlation must be symmetric, with ones on its diagonal")
    if (np.linalg.eigvalsh(correlation) <= 0).any():
        raise InputError("correlation must be positive definite")
    return correlation


def _biserial(indicator: np.ndarray, scores: np.ndarray) -> float:
    p = indicator.mean()
    density = np.exp(-(ndtri(p) ** 2) / 2) / np.sqrt(2 * np.pi)
    return np.corrcoef(indicator, scores)[0, 1] * np.sqrt(p * (1 - p)) / density


def _tetrachoric(first: np.ndarray, second: np.ndarray) -> float:
    """Solve for the latent correlation that gives two indicators their covariance."""
    h, k = ndtri([first.mean(), second.mean()])
    covariance = np.mean(first * second) - first.mean() * second.mean()
    if np.bincount((2 * first + second).astype(int), minlength=4).min() == 0:
        # An empty cell would mean a correlation of ±1, however rare the two traits are.
        covariance -= np.sign(covariance) * min(abs(covariance), 0.5 / len(first))
    nodes, weights = roots_legendre(24)

    def excess(correlation: float) -> float:
        half = np.arcsin(correlation) / 2
        angle = half * (nodes + 1)
        density = np.exp(-(h**2 - 2 * h * k * np.sin(angle) + k**2) / (2 * np.cos(angle) ** 2))
        return half * (weights @ density) / (2 * np.pi) - covariance

    if excess(-LARGEST) * excess(LARGEST) > 0:
        return np.copysign(LARGEST, covariance)
    return brentq(excess, -LARGEST, LARGEST)


def _positive_definite(correlation: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(correlation)
    if (values > 1e-6).all():
        return correlation
    warnings.warn(
        "The covariates' pairwise correlations contradict each other, and were adjusted to "
        "make a positive definite matrix.",
        stacklevel=2,
    )
    repaired = vectors * np.maximum(values, 1e-3) @ vectors.T
    return repaired / np.sqrt(np.outer(repaired.diagonal(), repaired.diagonal()))
