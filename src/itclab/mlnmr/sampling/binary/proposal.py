"""Candidate draws from the surrogate posterior, with the density at which they were drawn."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import softmax

from itclab.mlnmr.sampling.binary.surrogate import Surrogate
from itclab.mlnmr.sampling.importance import Proposal
from itclab.numerics.adaptation import adapted_mixture
from itclab.numerics.mixture import Mixture, t_draws
from itclab.numerics.resampling import inclusion_probabilities, systematic_sample

LARGEST_POOL = 12  # in draws wanted
CHUNK = 1024  # draws at a time, which keeps the surrogate's arrays in the processor's cache
# The share of candidates kept whatever the surrogate thinks of them, in case it is wrong.
DISTRUST = 0.03


def proposer(surrogate: Surrogate, rng: np.random.Generator) -> Callable[[int], Proposal]:
    """Return a function that proposes n distinct draws of the coefficients."""
    adapted = _adapt(surrogate, rng) if surrogate.n_linear < len(surrogate.mode) else None
    return lambda n: _propose(surrogate, adapted, n, rng)


def _propose(
    surrogate: Surrogate, adapted: tuple[Mixture, float] | None, n: int, rng: np.random.Generator
) -> Proposal:
    slopes, log_density = np.empty((0, n)), np.zeros(n)
    if adapted:
        slopes, log_density = _propose_slopes(surrogate, *adapted, n, rng)
    # Tails a little heavier than normal, since a likelihood's are too.
    z, log_standard = t_draws(surrogate.n_linear, n, 20 + 3 * surrogate.n_linear, rng)
    pieces = [
        surrogate.given(slopes[:, i : i + CHUNK]).transform(z[:, i : i + CHUNK])
        for i in range(0, n, CHUNK)
    ]
    linear = np.hstack([piece for piece, _ in pieces])
    log_jacobian = np.hstack([np.broadcast_to(log, piece.shape[1]) for piece, log in pieces])
    draws = np.vstack([linear, slopes]).T + surrogate.design.prior_location
    return Proposal(draws, log_density + log_standard - log_jacobian)


def _propose_slopes(
    surrogate: Surrogate, mixture: Mixture, efficiency: float, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a large pool, which is cheap to weigh, and keep those worth Stan's time."""
    pool = mixture.sample(round(n * min(1.5 / efficiency, LARGEST_POOL)), rng)
    log_density = mixture.log_density(pool)
    weights = softmax(_log_marginal(surrogate, pool) - log_density)
    inclusion = inclusion_probabilities(weights + DISTRUST * weights.mean(), n)
    kept = rng.permutation(systematic_sample(inclusion, rng))
    kept_share = inclusion[kept] / inclusion.mean()
    return _in_units(surrogate, pool[:, kept]), log_density[kept] + np.log(kept_share)


def _adapt(surrogate: Surrogate, rng: np.random.Generator) -> tuple[Mixture, float]:
    """Fit a mixture to the slopes, in units of their prior SDs."""
    scale = surrogate.design.prior_scale[surrogate.n_linear :]
    normals = [
        (mean / scale, covariance / np.outer(scale, scale))
        for mean, covariance in (surrogate.laplace, surrogate.envelope)
    ]
    return adapted_mixture(partial(_log_marginal, surrogate), normals[0], normals[1], rng)


def _log_marginal(surrogate: Surrogate, draws: np.ndarray) -> np.ndarray:
    slopes = _in_units(surrogate, draws)
    pieces = [surrogate.given(slopes[:, i : i + CHUNK]) for i in range(0, draws.shape[1], CHUNK)]
    return np.concatenate([piece.log_marginal for piece in pieces])


def _in_units(surrogate: Surrogate, draws: np.ndarray) -> np.ndarray:
    return draws * surrogate.design.prior_scale[surrogate.n_linear :, None]
