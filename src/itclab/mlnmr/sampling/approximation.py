"""Fit a whitening to the posterior around a mode: its curvature, scales, ridges and skew."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag, null_space, solve_triangular
from scipy.special import ndtr

from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.laplace import Laplace, inverse_root, refined
from itclab.mlnmr.sampling.ridges import Ridges
from itclab.mlnmr.sampling.whitening import Whitening
from itclab.numerics.scale_priors import Limits, log_density
from itclab.terms import Scale

POOR_GUESS = 2  # a scale this many times its guess changes the curvature
PROBES = np.array([-6, -3, -1.5, 1.5, 3, 6])  # SDs from the mode, along each axis
MOST_SKEW = 0.85
PINNED = 1e8  # a precision that leaves no room to move


def whitening_at(design: Design, engine: Engine, peak: Laplace) -> Whitening:
    """Work it out at the peak's SDs, and again if one of them was far too small."""
    whitening = _normal(design, peak)
    medians, _ = whitening.limits.squeezed(whitening.scale_median)
    if (medians > POOR_GUESS * peak.sds).any():
        peak = refined(design, engine, peak._replace(sds=medians))
        whitening = _normal(design, peak)
    if ridges := Ridges.of(design, peak.root):
        whitening = _following(whitening, ridges, peak)
    return _skewed(whitening, engine, peak)


def whitening_given(design: Design, peak: Laplace, held: np.ndarray) -> Whitening:
    """Whiten what is left once some linear functions of the coefficients are known.

    The last fixed axes each move one of those functions by 1, and no other axis moves any.
    """
    n, across = len(peak.mode) - len(design.scale_of), held @ peak.root
    pinned = peak.root @ inverse_root(np.eye(len(peak.mode)) + PINNED * across.T @ across)
    whitening = _normal(design, peak._replace(root=pinned))
    rotation, free = whitening.rotation.copy(), _normal(design, peak)
    moves = free.rotation[:, :n] @ np.linalg.pinv(held @ free.rotation[:, :n])
    rotation[:, :n] = np.hstack([rotation[:, :n] @ null_space(held @ rotation[:, :n]), moves])
    whitening = replace(
        whitening, rotation=rotation, scale_median=free.scale_median, scale_spread=free.scale_spread
    )
    ridges = Ridges.of(design, moves)
    return _following(whitening, ridges, peak) if ridges else whitening


def _normal(design: Design, peak: Laplace) -> Whitening:
    mode, root, sds = peak
    n = len(mode) - len(design.scale_of)
    inverse = solve_triangular(root[n:, n:], np.eye(len(design.scale_of)))
    response = root[:n, n:] @ inverse

    # What the data alone say of the varying coefficients, whatever the fixed ones are.
    marginal = inverse.T @ inverse
    information, axes = np.zeros(len(marginal)), np.zeros_like(marginal)
    groups = [design.scale_of == i for i in range(len(sds))]
    for own, sd in zip(groups, sds, strict=True):
        # Coefficients that share a prior SD can be rotated without changing their prior.
        values, axes[np.ix_(own, own)] = np.linalg.eigh(marginal[np.ix_(own, own)])
        information[own] = np.maximum(values - sd**-2.0, 0)
    score = marginal @ mode[n:] @ axes
    # A likelihood that slopes but is flat at the mode would otherwise seem to rise without end,
    # and call for a vast SD.
    information = np.maximum(information, np.minimum(score**2, sds[design.scale_of] ** -2.0) / 4)

    # Intercepts come first in an upper triangle, so each has an axis to itself, with its own skew.
    rotation = block_diag(root[:n, :n], axes)
    rotation[:n, n:] = response @ axes
    centre = np.append(mode[:n] - response @ mode[n:], 0 * score)
    each = zip(design.scales, groups, strict=True)
    shapes = np.array([_shape(scale, information[own], score[own]) for scale, own in each])
    medians, spreads = shapes.reshape(-1, 2).T
    scales = medians, spreads, Limits.of(design.scales)
    return Whitening(centre, rotation, np.zeros(n), design.scale_of, information, score, *scales)


def _shape(scale: Scale, information: np.ndarray, score: np.ndarray) -> tuple[float, float]:
    """Return the median of a scale's approximate posterior, and its spread before the softplus."""
    limits, steps = Limits.of([scale]), np.linspace(-10, 8, 600) / np.sqrt(1 + scale.residual_df)
    free = limits.freed(np.array([scale.guess])) * np.exp(steps)
    sd, squeeze = limits.squeezed(free)
    log_mass = np.log(free) + squeeze + log_density(scale, sd)
    log_mass -= scale.residual_df * (np.log(sd) + (scale.guess / sd) ** 2 / 2)
    inflation = 1 + information * sd[:, None] ** 2
    log_mass += np.sum((score * sd[:, None]) ** 2 / inflation - np.log(inflation), axis=1) / 2
    lower, median, upper = _quantiles(free, log_mass, 1.5)
    return float(median), float(
        np.ptp(np.log(np.expm1([lower / median, min(upper / median, 50)]))) / 3
    )


def _following(whitening: Whitening, ridges: Ridges, peak: Laplace) -> Whitening:
    """Add the ridges' curvature alone, since the rotation already has their tangent at the mode."""
    steps = 1e-4 * peak.root.T
    here = ridges.shifts(peak.mode[None])[0]
    change = (ridges.shifts(peak.mode + steps) - ridges.shifts(peak.mode - steps)) / 2e-4
    tangent = solve_triangular(peak.root.T, change, lower=True).T
    return replace(
        whitening,
        coef_centre=whitening.coef_centre - here - tangent @ (whitening.coef_centre - peak.mode),
        rotation=whitening.rotation - tangent @ whitening.rotation,
        ridges=ridges,
    )


def _skewed(whitening: Whitening, engine: Engine, peak: Laplace) -> Whitening:
    """Match each fixed axis to the median and outer quantiles of the density along it."""
    n = len(whitening.skew)
    straight = 2 * peak.mode - whitening.bent(peak.mode[None])
    moves = PROBES[:, None] * whitening.rotation.T[:n, None]
    points = whitening.bent(np.vstack([straight, *(straight + moves)]))
    densities = engine.density(np.hstack([points, np.tile(peak.sds, (len(points), 1))]))
    falls = np.nan_to_num(densities[0] - densities[1:], nan=np.inf).reshape(n, -1)
    lower, median, upper = np.transpose([_axis_quantiles(fall) for fall in falls])
    stretch = np.clip((upper - lower) / 4, 0.5, 4)
    rotation = whitening.rotation.copy()
    rotation[:, :n] *= stretch
    return replace(
        whitening,
        coef_centre=whitening.coef_centre + whitening.rotation[:, :n] @ median,
        rotation=rotation,
        skew=np.clip(2 * (upper + lower - 2 * median) / (upper - lower), -MOST_SKEW, MOST_SKEW),
    )


def _axis_quantiles(falls: np.ndarray) -> np.ndarray:
    """Interpolate the root of the fall in log density, which is straight if that is normal."""
    # A fall of more than 50 leaves no mass, and its root would hide what comes before it.
    roots = np.insert(np.sqrt(2 * np.clip(falls, 0, 50)), len(PROBES) // 2, 0)
    knots = np.insert(PROBES, len(PROBES) // 2, 0)
    grid = np.linspace(-12, 12, 241)
    root = np.interp(grid, knots, roots) * np.maximum(np.abs(grid) / PROBES[-1], 1) ** 0.5
    return _quantiles(grid, -(root**2) / 2, 2)


def _quantiles(grid: np.ndarray, log_mass: np.ndarray, sds: float) -> np.ndarray:
    """Return the quantiles at which a normal is so many SDs below, at and above its mean."""
    mass = np.exp(log_mass - log_mass.max())
    return np.interp(ndtr([-sds, 0, sds]) * mass.sum(), mass.cumsum() - mass / 2, grid)
