"""A normal approximation, from Stan's own density, that makes the posterior easy for NUTS."""

from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr

from itclab.errors import FitError
from itclab.mlnmr.design import NORMAL_DF, Design
from itclab.mlnmr.stan import StanData, gradients, maximum
from itclab.mlnmr.terms import Scale

STEP = 1e-5


def whitening(design: Design, data: StanData) -> dict[str, Any]:
    """Return the data that stan/include/whitening_data.stan declares."""
    mode, precision = laplace(design, data)
    n_varying, unit = len(design.scale_of), design.prior_scale
    fixed, varying = np.split(np.arange(len(unit)), [len(unit) - n_varying])
    covariance = np.linalg.inv(precision[np.ix_(fixed, fixed)])
    response = -covariance @ precision[np.ix_(fixed, varying)]

    # What the data alone say of the varying coefficients, whatever the fixed ones are.
    marginal = precision[np.ix_(varying, varying)] + precision[np.ix_(varying, fixed)] @ response
    score = marginal @ mode[varying] / unit[varying]
    information, axes = np.zeros(n_varying), np.zeros((n_varying, n_varying))
    for scale in np.unique(design.scale_of):
        # Coefficients that share a prior SD can be rotated without changing their prior.
        own = design.scale_of == scale
        values, axes[np.ix_(own, own)] = np.linalg.eigh(marginal[np.ix_(own, own)])
        information[own] = np.maximum(values - 1, 0) / design.scales[scale].guess ** 2
    score = score @ axes

    rotation = block_diag(np.linalg.cholesky(covariance), axes / unit[varying, None])
    rotation[np.ix_(fixed, varying)] = response @ rotation[np.ix_(varying, varying)]
    centre = np.append(mode[fixed] - response @ mode[varying], np.zeros(n_varying))
    shapes = [
        _shape(scale, information[design.scale_of == i], score[design.scale_of == i])
        for i, scale in enumerate(design.scales)
    ]
    return {
        "n_free": len(unit) + len(shapes),
        "coef_centre": design.prior_location + unit * centre,
        "rotation": unit[:, None] * rotation,
        "varying_information": information,
        "varying_score": score,
        "scale_median": [median for median, _ in shapes],
        "scale_spread": [spread for _, spread in shapes],
    }


def laplace(design: Design, data: StanData) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients' mode and curvature, in prior SDs, with each scale at its guess."""
    n, n_varying, n_scale = len(design.names), len(design.scale_of), len(design.scales)
    rough = {
        **data,
        "n_free": n + n_scale,
        "coef_centre": design.prior_location,
        "rotation": np.diag(np.append(design.prior_scale[: n - n_varying], np.ones(n_varying))),
        "varying_information": np.zeros(n_varying),
        "varying_score": np.zeros(n_varying),
        "scale_median": [float(scale.guess) for scale in design.scales],
        "scale_spread": np.zeros(n_scale),
    }
    mode = maximum(rough)
    steps = np.pad(STEP * np.eye(n), ((0, 1), (0, n_scale)))
    slopes = gradients(rough, mode + steps)[:, :n]
    curvature = (slopes[-1] - slopes[:-1]) / STEP
    if not np.isfinite(curvature).all():
        raise FitError("the posterior mode was not found")
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    # In these units the prior's curvature is 1, and no direction is taken to be flatter.
    return mode[:n], vectors * np.maximum(values, 1) @ vectors.T


def _shape(scale: Scale, information: np.ndarray, score: np.ndarray) -> tuple[float, float]:
    """Return the median of a scale's approximate posterior, and its spread before the softplus."""
    sd = scale.guess * np.exp(np.linspace(-10, 8, 600) / np.sqrt(1 + scale.residual_df))
    df = scale.df or NORMAL_DF
    log_mass = np.log(sd) - (df + 1) / 2 * np.log1p((sd / scale.prior) ** 2 / df)
    log_mass -= scale.residual_df * (np.log(sd) + (scale.guess / sd) ** 2 / 2)
    inflation = 1 + information * sd[:, None] ** 2
    log_mass += np.sum((score * sd[:, None]) ** 2 / inflation - np.log(inflation), axis=1) / 2
    below = np.cumsum(np.exp(log_mass - log_mass.max()))
    lower, median, upper = np.interp(ndtr([-1.5, 0, 1.5]) * below[-1], below, sd)
    return float(median), float(
        np.ptp(np.log(np.expm1([lower / median, min(upper / median, 50)]))) / 3
    )
