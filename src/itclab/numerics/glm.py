"""Generalised linear models, many at a time."""

from dataclasses import dataclass

import numpy as np

from itclab.numerics.families import FAMILIES
from itclab.numerics.links import LINKS

MAX_ITERATIONS = 50
TOLERANCE = 1e-8


@dataclass(frozen=True)
class GlmFit:
    """Maximum-likelihood coefficients and their inverse information, with the batch axes."""

    coefficients: np.ndarray
    covariance: np.ndarray
    converged: np.ndarray


def fit_glm(x: np.ndarray, y: np.ndarray, family: str, link: str | None = None) -> GlmFit:
    """Fit by Fisher scoring. `x` is (..., rows, columns) and holds its own intercept.

    Each member of a batch stops on its own criterion, so its result does not depend on the
    others. One that is separated or aliased is marked as not converged.
    """
    model = FAMILIES[family]
    link_function = LINKS[link or model.links[0]]
    batch, (n_rows, n_columns) = x.shape[:-2], x.shape[-2:]
    x, y = x.reshape(-1, n_rows, n_columns), np.reshape(y, (-1, n_rows)).astype(float)
    coefficients = np.zeros((len(x), n_columns))
    covariance = np.full((len(x), n_columns, n_columns), np.nan)
    converged = np.zeros(len(x), dtype=bool)
    active = np.arange(len(x))
    for _ in range(MAX_ITERATIONS):
        rows = x[active]
        eta = np.matvec(rows, coefficients[active])
        score, weight = model.score_and_information(link_function, y[active], eta)
        information = rows.mT * weight[:, None] @ rows
        regular = np.linalg.cond(information) < 1e14
        active, rows, score = active[regular], rows[regular], score[regular]
        covariance[active] = np.linalg.inv(information[regular])
        step = np.matvec(covariance[active], np.vecmat(score, rows))
        coefficients[active] += step
        converged[active] = np.abs(np.matvec(rows, step)).max(axis=1) < TOLERANCE
        active = active[~converged[active]]
        if not len(active):
            break
    return GlmFit(
        coefficients.reshape(*batch, n_columns),
        covariance.reshape(*batch, n_columns, n_columns),
        converged.reshape(batch),
    )
