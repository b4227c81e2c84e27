"""Generalised linear models, many at a time."""

from dataclasses import dataclass

import numpy as np

from itclab.numerics.links import LINKS
from itclab.numerics.memory import reuse_memory

MAX_ITERATIONS = 50
TOLERANCE = 1e-6  # of the last change in a linear predictor; the next would be its square


@dataclass(frozen=True)
class GlmFit:
    """Maximum-likelihood coefficients and their inverse information, with the batch axes."""

    coefficients: np.ndarray
    covariance: np.ndarray
    converged: np.ndarray


def fit_glm(x: np.ndarray, y: np.ndarray, link: str, size: np.ndarray | None = None) -> GlmFit:
    """Fit the link's family by Fisher scoring.

    `x` is (..., rows, columns) and holds its own intercept.
    With `size`, such as a count's exposure, `y` is the outcome per unit of it. A continuous
    outcome's covariance is for a residual variance of 1.

    Each member of a batch stops on its own criterion, so its result does not depend on the
    others. One that is separated or aliased is marked as not converged.
    """
    reuse_memory()
    link_function, family = LINKS[link], LINKS[link].family
    batch, (n_rows, n_columns) = x.shape[:-2], x.shape[-2:]
    # Columns first, so that NumPy's inner loops run along the rows.
    columns = np.ascontiguousarray(x.reshape(-1, n_rows, n_columns).mT)
    y = np.reshape(y, (-1, n_rows)).astype(float)
    coefficients = np.zeros((len(y), n_columns))
    covariance = np.full((len(y), n_columns, n_columns), np.nan)
    converged = np.zeros(len(y), dtype=bool)
    active, eta = np.arange(len(y)), np.zeros_like(y)
    sizes = None if size is None else np.broadcast_to(size, (*batch, n_rows)).reshape(y.shape)
    # A continuous outcome's predictor has the outcome's units.
    unit = np.abs(y).max(axis=1) + 1e-300 if link_function.linear else np.ones(len(y))
    for iteration in range(MAX_ITERATIONS):
        if iteration == 0 and link_function.multiplicative:
            score, weight = _first_rates(y, sizes)
        else:
            score, weight = family.score_and_information(link_function, y, eta)
        if sizes is not None:
            score, weight = score * sizes[active], weight * sizes[active]
        covariance[active] = inverse(columns * weight[:, None] @ columns.mT)
        step = np.matvec(covariance[active], np.matvec(columns, score))
        coefficients[active] += step
        change = np.vecmat(step, columns)
        eta += change
        largest = np.abs(change).max(axis=1) / unit[active]
        converged[active] = largest < TOLERANCE
        going = largest >= TOLERANCE  # false for NaN too
        if not going.any():
            break
        if not going.all():
            active, columns, y, eta = active[going], columns[going], y[going], eta[going]
    return GlmFit(
        coefficients.reshape(*batch, n_columns),
        covariance.reshape(*batch, n_columns, n_columns),
        converged.reshape(batch),
    )


def _first_rates(y: np.ndarray, sizes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Aim the first step from near the observed rates; from a rate of 1 it can overshoot far."""
    overall = np.average(y, axis=1, weights=sizes, keepdims=True)
    rate = (y + np.where(overall > 0, overall, 1)) / 2
    return rate * np.log(rate) + y - rate, rate


def inverse(information: np.ndarray) -> np.ndarray:
    """Invert a batch of information matrices, giving NaN for those that are singular."""
    size = np.sqrt(np.maximum(np.linalg.diagonal(information), 1e-300))
    units = size[:, :, None] * size[:, None]
    correlation = np.nan_to_num(information / units, posinf=0, neginf=0)
    singular = np.linalg.slogdet(correlation).sign <= 0
    correlation[singular] = np.eye(size.shape[1])
    inflation = np.linalg.inv(correlation)
    inflation[singular | (np.abs(np.linalg.diagonal(inflation)).max(axis=1) > 1e12)] = np.nan
    return inflation / units
