"""Every node-split at once, from the curvature of Stan's density at the consistent fit.

Given tau, the posterior is taken to be normal, so freeing one inconsistency factor is a rank-one
update. Each split then weighs the values of tau afresh. With a normal likelihood of known
variance, as for published contrasts, nothing is approximate but the grid over tau.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtr, softmax

from itclab.errors import FitError
from itclab.mlnmr.engines.choice import engine_named
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.inconsistency import ROLE
from itclab.mlnmr.model.stan_data import stan_data

NODES = 60
STEP = 1e-3  # in posterior SDs
TAIL = 0.02  # of the draws


def approximate_splits(fit: Fit, design: Design, indirect: np.ndarray) -> np.ndarray:
    """Return by split the mean and SD of the direct effect, the indirect and their gap, and p.

    `design` is the fit's with every split's factor, and `indirect` has a row for each split that
    turns its coefficients into the effect without that factor.
    """
    engine, draws = engine_named(fit.engine)(stan_data(design)), fit.draws
    free, n = design.columns(ROLE), len(design.names)
    point, sds = np.zeros(n + len(design.scales)), np.zeros(n)
    point[:n][~free], sds[~free] = fit.coefficients.mean(axis=0), fit.coefficients.std(axis=0)
    point[n:] = [draws[scale.name].median() for scale in design.scales]
    sds[free] = sds[~free].min()
    steps = np.eye(n, len(point)) * STEP * sds[:, None]
    slopes = engine.gradients(np.vstack([point, point - steps, point + steps]))[1][:, :n]
    curvature = (slopes[1 : n + 1] - slopes[n + 1 :]) / (2 * STEP * sds[:, None])
    curvature = (curvature + curvature.T) / 2

    points, extra = point[None], np.zeros((1, n))
    if (random := design.columns("random_effect")).any():
        own = design.scale_of[random[n - len(design.scale_of) :]][0]
        # The grid is finest near zero, where tau falls if a split explains the heterogeneity.
        roots = (np.arange(NODES) + 0.5) / NODES
        points = np.tile(point, (NODES, 1))
        points[:, n + own] = taus = 1.5 * draws[design.scales[own].name].max() * roots**2
        extra = np.outer(taus**-2.0 - point[n + own] ** -2.0, random)
        log_mass = engine.density(points) + np.log(roots)
    else:
        log_mass = np.zeros(1)
    rows = indirect[:, ~free]
    try:
        given = [
            _freed(curvature + np.diag(e), slopes[0] - e * point[:n], free, rows) for e in extra
        ]
    except ValueError, np.linalg.LinAlgError:
        raise FitError("the posterior is too far from normal to approximate the splits") from None
    log_evidence, means, variances = (np.array(part) for part in zip(*given, strict=True))
    chances = softmax(log_mass[:, None] + log_evidence, axis=0)[:, None]
    means[:, :2] += indirect @ point[:n]
    mean = np.sum(chances * means, axis=0)
    sd = np.sqrt(np.sum(chances * (variances + (means - mean) ** 2), axis=0))
    z = means[:, 2] / np.sqrt(variances[:, 2])
    tails = [np.sum(chances[:, 0] * ndtr(side * z), axis=0) for side in (-1, 1)]
    return np.column_stack([*np.stack([mean, sd], axis=1).reshape(6, -1), 2 * np.minimum(*tails)])


def _freed(
    precision: np.ndarray, score: np.ndarray, free: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Free each factor alone. Return the log evidence, and the three moves and their variances."""
    root, across = cho_factor(precision[np.ix_(~free, ~free)]), precision[np.ix_(~free, free)]
    move, response = cho_solve(root, score[~free]), cho_solve(root, across)
    information = precision.diagonal()[free] - np.vecdot(across, response, axis=0)
    if not (information > 0).all():
        raise np.linalg.LinAlgError
    gap = (score[free] - move @ across) / information
    log_evidence = (score[~free] @ move + information * gap**2 - np.log(information)) / 2
    pull = np.vecdot(rows, response.T)
    loadings = np.array([1 - pull, -pull, np.ones(len(gap))])
    effects = np.array([[1], [1], [0]])
    means = effects * (rows @ move) + loadings * gap
    variances = effects * np.vecdot(rows, cho_solve(root, rows.T).T) + loadings**2 / information
    return log_evidence - np.log(root[0].diagonal()).sum(), means, variances


def sampled_split(fit: Fit, indirect: np.ndarray) -> list[float]:
    """Return the same numbers from the draws of a model with one split."""
    gap, rest = fit.coefficients @ fit.design.columns(ROLE), fit.coefficients @ indirect
    moments = [moment(draws) for draws in (rest + gap, rest, gap) for moment in (np.mean, np.std)]
    return [*map(float, moments), two_sided(gap)]


def two_sided(draws: np.ndarray) -> float:
    """Return twice the chance of the rarer sign.

    Too few draws lie far out to be counted, so there the tail is taken to be exponential. That
    errs on the large side for a normal posterior.
    """
    draws = draws * (1 if np.median(draws) > 0 else -1)
    if (edge := np.quantile(draws, TAIL)) <= 0:
        return float(2 * np.mean(draws <= 0))
    return float(2 * TAIL * np.exp(-edge / np.mean(edge - draws[draws <= edge])))
