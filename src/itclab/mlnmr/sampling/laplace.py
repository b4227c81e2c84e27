"""A mode of Stan's density given the estimated SDs, and the normal approximation there."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from itclab.errors import FitError
from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.crude import crude_posterior
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.whitening import Whitening
from itclab.numerics.scale_priors import Limits

STEP = 1e-5  # in posterior SDs
ROUNDS = 5
ARRIVED = 1e-3  # the log density that another Newton step would gain
MOST_STRETCH = 1e3  # of a curvature beyond what was expected, after which it is measured again


class Laplace(NamedTuple):
    """The coefficients' mode, an upper triangular root of their covariance, and the given SDs."""

    mode: np.ndarray
    root: np.ndarray
    sds: np.ndarray

    def distance(self, coefficients: np.ndarray) -> np.ndarray:
        """Return how many SDs from the mode each row lies."""
        return np.linalg.norm(solve_triangular(self.root, (coefficients - self.mode).T), axis=0)


def laplace(design: Design, engine: Engine, sds: np.ndarray | None = None) -> Laplace:
    """Climb from the crude fit, by default with the estimated SDs at their guesses."""
    sds = np.array([scale.guess for scale in design.scales], float) if sds is None else sds
    start, precision = crude_posterior(design, _prior_precision(design, sds))
    return refined(design, engine, Laplace(start, inverse_root(precision), sds))


def climbed(design: Design, engine: Engine, guess: Laplace) -> np.ndarray:
    """Return the nearest mode. Steps are in the guess's SDs, so a vague prior does no harm."""
    z = _frame(design, guess).of(engine).mode()
    return guess.mode + guess.root @ z[: len(guess.mode)]


def refined(design: Design, engine: Engine, guess: Laplace) -> Laplace:
    """Climb and measure the curvature, until both have settled."""
    n, prior = len(guess.mode), _prior_precision(design, guess.sds)
    steps = np.pad(STEP * np.eye(n), ((0, 1), (0, len(guess.sds))))
    for _ in range(ROUNDS):
        guess = guess._replace(mode=climbed(design, engine, guess))
        slopes = _frame(design, guess).of(engine).gradients(steps)[1][:, :n]
        curvature = (slopes[-1] - slopes[:-1]) / STEP
        if not np.isfinite(curvature).all():
            raise FitError("the posterior mode was not found")
        # No direction is taken to be flatter than the prior.
        floor = guess.root.T @ prior @ guess.root
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2 - floor)
        root = inverse_root(floor + vectors * np.maximum(values, 0) @ vectors.T)
        guess = guess._replace(root=guess.root @ root)
        if np.sum((slopes[-1] @ root) ** 2) / 2 < ARRIVED and values.max() < MOST_STRETCH:
            break
    return guess


def _prior_precision(design: Design, sds: np.ndarray) -> np.ndarray:
    precision = design.prior_precision.copy()
    varying = np.arange(len(precision) - len(design.scale_of), len(precision))
    precision[varying, varying] = sds[design.scale_of] ** -2.0
    return precision


def inverse_root(precision: np.ndarray) -> np.ndarray:
    """Return the upper triangular root of the inverse."""
    return solve_triangular(np.linalg.cholesky(precision), np.eye(len(precision)), lower=True).T


def _frame(design: Design, guess: Laplace) -> Whitening:
    """Return the linear map that makes the guess standard normal, and holds the SDs still."""
    nothing, n_fixed = np.zeros(len(design.scale_of)), len(guess.mode) - len(design.scale_of)
    rotation = guess.root / np.append(np.ones(n_fixed), guess.sds[design.scale_of])
    scales = (limits := Limits.of(design.scales)).freed(guess.sds), 0 * guess.sds, limits
    return Whitening(
        guess.mode, rotation, np.zeros(n_fixed), design.scale_of, nothing, nothing, *scales
    )
