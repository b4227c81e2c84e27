"""A normal approximation, from Stan's own density, that makes the posterior nearly standard."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_expit, ndtr

from itclab.errors import FitError
from itclab.mlnmr.design import NORMAL_DF, Design
from itclab.mlnmr.stan import StanData, gradients, maximum
from itclab.mlnmr.terms import Scale

STEP = 1e-5
POOR_GUESS = 2  # a scale this many times its guess changes the curvature


@dataclass(frozen=True)
class Whitening:
    """The map of stan/include/whitening.stan, from standard values to coefficients and scales."""

    coef_centre: np.ndarray
    rotation: np.ndarray
    scale_of: np.ndarray
    varying_information: np.ndarray
    varying_score: np.ndarray
    scale_median: np.ndarray
    scale_spread: np.ndarray

    @classmethod
    def of(cls, design: Design, data: StanData) -> Self:
        """Work it out at the scales' guesses, and again if one of them was far too small."""
        guesses = np.array([scale.guess for scale in design.scales], dtype=float)
        first = cls._at(design, data, guesses)
        if (first.scale_median > POOR_GUESS * guesses).any():
            return cls._at(design, data, first.scale_median)
        return first

    @property
    def size(self) -> int:
        """The number of parameters."""
        return len(self.coef_centre) + len(self.scale_median)

    def sampling(self, data: StanData) -> dict[str, Any]:
        """Return the model's data, set to sample."""
        return {**data, **vars(self), "scale_of": self.scale_of + 1, "n_free": self.size}

    def transform(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map each row of z to a draw. Also return the log Jacobians, up to a constant."""
        n = len(self.coef_centre)
        fixed, varying, standard = np.split(z, [n - len(self.scale_of), n], axis=1)
        unbounded = np.log(np.e - 1) + self.scale_spread * standard
        # Stan refuses a scale that has underflowed to zero. Such a draw has no weight anyway.
        sds = self.scale_median * np.logaddexp(0, np.maximum(unbounded, -100))
        variance = 1 / (self.varying_information + sds[:, self.scale_of] ** -2.0)
        varying = variance * self.varying_score + np.sqrt(variance) * varying
        coefficients = self.coef_centre + np.hstack([fixed, varying]) @ self.rotation.T
        log_jacobian = log_expit(unbounded).sum(axis=1) + np.log(variance).sum(axis=1) / 2
        return np.hstack([coefficients, sds]), log_jacobian

    @classmethod
    def _at(cls, design: Design, data: StanData, sds: np.ndarray) -> Self:
        mode, precision = laplace(design, data, sds)
        n, own_sd = len(mode) - len(design.scale_of), sds[design.scale_of]
        covariance = np.linalg.inv(precision[:n, :n])
        response = -covariance @ precision[:n, n:]

        # What the data alone say of the varying coefficients, whatever the fixed ones are.
        marginal = precision[n:, n:] + precision[n:, :n] @ response
        information, axes = np.zeros(len(marginal)), np.zeros_like(marginal)
        groups = [design.scale_of == i for i in range(len(sds))]
        for own, sd in zip(groups, sds, strict=True):
            # Coefficients that share a prior SD can be rotated without changing their prior.
            values, axes[np.ix_(own, own)] = np.linalg.eigh(marginal[np.ix_(own, own)])
            information[own] = np.maximum(values - 1, 0) / sd**2
        score = marginal @ mode[n:] / own_sd @ axes

        unit = design.prior_scale[:n]
        rotation = block_diag(unit[:, None] * np.linalg.cholesky(covariance), axes)
        rotation[:n, n:] = unit[:, None] * response / own_sd @ axes
        centre = design.prior_location.copy()
        centre[:n] += unit * (mode[:n] - response @ mode[n:])
        each = zip(design.scales, groups, strict=True)
        shapes = np.array([_shape(scale, information[own], score[own]) for scale, own in each])
        return cls(centre, rotation, design.scale_of, information, score, *shapes.reshape(-1, 2).T)


def laplace(design: Design, data: StanData, sds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients' mode and curvature, in prior SDs, given the scales."""
    n, nothing = len(design.names), np.zeros(len(design.scale_of))
    unit = np.diag(np.append(design.prior_scale[: n - len(nothing)], nothing + 1))
    by_prior = Whitening(
        design.prior_location, unit, design.scale_of, nothing, nothing, sds, 0 * sds
    )
    mode = maximum(by_prior.sampling(data))
    steps = np.pad(STEP * np.eye(n), ((0, 1), (0, len(sds))))
    slopes = gradients(by_prior.sampling(data), mode + steps)[:, :n]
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
