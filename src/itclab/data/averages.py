"""A population's mean outcome on the link scale, as a function of the linear predictor.

`level` is the predictor at the population's mean covariates. Both it and `slopes` have a leading
axis of draws or replicates.
"""

import warnings

import numpy as np
from scipy.optimize import newton

from itclab.data.integration import Rule
from itclab.numerics.links import Attenuation, Link

STEP = 1e-4  # on the link scale


def link_mean(link: Link, rule: Rule, level: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return the mean outcome on the link scale."""
    return link.forward(rule.mean_outcome(link, level, slopes))


def link_mean_gradient(link: Link, rule: Rule, level: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Return its derivatives in the level and in each slope, by central differences."""
    sd = np.sqrt(rule.covariance.diagonal())
    sizes = STEP / np.append(1, np.where(sd > 1e-12 * np.abs(rule.mean), sd, 1))
    differences = [
        link_mean(link, rule, level + step[0], slopes + step[1:])
        - link_mean(link, rule, level - step[0], slopes - step[1:])
        for step in np.diag(sizes)
    ]
    return np.transpose(differences) / (2 * sizes)


def solve_level(
    link: Link, rule: Rule, slopes: np.ndarray, wanted: np.ndarray, tolerance: float = 1e-11
) -> np.ndarray:
    """Return the level that gives the wanted link-scale mean outcome, or NaN if none is found."""

    def excess(level: np.ndarray) -> np.ndarray:
        return link_mean(link, rule, np.atleast_1d(level), slopes) - wanted

    # The mean is nearly linear in the level, so a few secant steps suffice.
    guess = Attenuation.of(link).level(wanted, np.vecdot(slopes @ rule.covariance, slopes))
    with warnings.catch_warnings(action="ignore"):  # about members that have already converged
        if not np.isfinite(guess).any():
            return guess
        level = newton(excess, guess, tol=tolerance, disp=False)
        return np.where(np.abs(excess(level)) < 10 * tolerance, level, np.nan)
