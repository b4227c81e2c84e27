"""Candidate draws for any model: a t distribution fitted to the whitened posterior's gradients.

Whitening centres on the mode. In many dimensions, the slight skew of each moves the bulk of the
posterior well away from there. Regressing gradients on position finds it, as variational
inference does, and unlike a weighted pilot sample never rests on a few lucky draws.
"""

import numpy as np

from itclab.errors import FitError
from itclab.mlnmr.proposal import Proposal
from itclab.mlnmr.stan import StanData, gradients
from itclab.mlnmr.whitening import Whitening
from itclab.numerics.mixture import t_draws

ROUNDS = 3
SETTLED = 0.3  # the squared length of a move, in SDs, after which another round gains little
ASTRAY = 4  # the mean square of a move, in SDs, that only a few wild gradients can cause
SCALE_DF = 3  # a scale's posterior has a long tail where few studies inform it


def propose(whitening: Whitening, data: StanData, n: int, rng: np.random.Generator) -> Proposal:
    """Return n draws of the coefficients and scales."""
    mean, root = _fitted_normal(whitening, data, rng)
    n_coef = len(whitening.coef_centre)
    coefficients, log_density = t_draws(n_coef, n, 20 + 3 * n_coef, rng)
    scales, log_scales = t_draws(len(whitening.scale_median), n, SCALE_DF, rng)
    z = mean + np.vstack([coefficients, scales]).T @ root.T
    draws, log_jacobian = whitening.transform(z)
    centre, _ = whitening.transform(mean[None])
    return Proposal(centre[0], draws, log_density + log_scales - log_jacobian)


def _fitted_normal(
    whitening: Whitening, data: StanData, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    size, sampling = whitening.size, whitening.sampling(data)
    mean, root = np.zeros(size), np.eye(size)
    for _ in range(ROUNDS):
        # Opposite pairs with exactly unit covariance make the regression two averages.
        half = np.linalg.qr(rng.standard_normal((size + 50, size))).Q * np.sqrt(size + 50)
        z = np.vstack([half, -half])
        slopes = gradients(sampling, mean + z @ root.T) @ root
        if not np.isfinite(slopes).all():
            raise FitError("the posterior has no usable normal approximation")
        curvature = -z.T @ slopes / len(z)
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        covariance = vectors / np.clip(values, 0.5, 10) @ vectors.T
        move = covariance @ slopes.mean(axis=0)
        if move @ move > ASTRAY * size:
            raise FitError("the posterior is too steep for a normal approximation")
        mean = mean + root @ move
        # An upper triangle keeps the scales, which come last, to their own heavy tails.
        root = np.linalg.cholesky((root @ covariance @ root.T)[::-1, ::-1])[::-1, ::-1]
        if move @ move < SETTLED:
            break
    return mean, root
