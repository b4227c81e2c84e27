"""Candidate draws from the surrogate posterior, with the density at which they were drawn."""

from typing import NamedTuple

import numpy as np

from itclab.mlnmr.surrogate import Surrogate
from itclab.numerics.mixture import Mixture, t_draws
from itclab.numerics.resampling import effective_size, inclusion_probabilities, systematic_sample

PILOT_DRAWS = 1000
ROUNDS = 4
COMPONENTS = 4
GOOD_EFFICIENCY = 0.5
LARGEST_POOL = 12  # in draws wanted
CHUNK = 1024  # draws at a time, which keeps the surrogate's arrays in the processor's cache
# The share of candidates kept whatever the surrogate thinks of them, in case it is wrong.
DISTRUST = 0.03


class Proposal(NamedTuple):
    """A plausible draw, the candidates, and their log densities up to a constant."""

    centre: np.ndarray
    candidates: np.ndarray
    log_density: np.ndarray


def propose(surrogate: Surrogate, n: int, rng: np.random.Generator) -> Proposal:
    """Return n distinct draws of the coefficients."""
    slopes, log_density = _propose_slopes(surrogate, n, rng)
    # Tails a little heavier than normal, since a likelihood's are too.
    z, log_standard = t_draws(surrogate.n_linear, n, 20 + 3 * surrogate.n_linear, rng)
    pieces = [
        surrogate.given(slopes[:, i : i + CHUNK]).transform(z[:, i : i + CHUNK])
        for i in range(0, n, CHUNK)
    ]
    linear = np.hstack([piece for piece, _ in pieces])
    log_jacobian = np.hstack([np.broadcast_to(log, piece.shape[1]) for piece, log in pieces])
    draws = np.vstack([linear, slopes]).T + surrogate.design.prior_location
    return Proposal(surrogate.mode, draws, log_density + log_standard - log_jacobian)


def _propose_slopes(
    surrogate: Surrogate, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a large pool, which is cheap to weigh, and keep those worth Stan's time."""
    if surrogate.n_linear == len(surrogate.mode):
        return np.empty((0, n)), np.zeros(n)
    mixture, efficiency = _adapt(surrogate, rng)
    pool = mixture.sample(round(n * min(1.5 / efficiency, LARGEST_POOL)), rng)
    log_density = mixture.log_density(pool)
    weights = _weights(surrogate, pool, log_density)
    inclusion = inclusion_probabilities(weights + DISTRUST * weights.mean(), n)
    kept = rng.permutation(systematic_sample(inclusion, rng))
    return _in_units(surrogate, pool[:, kept]), log_density[kept] + np.log(inclusion[kept])


def _adapt(surrogate: Surrogate, rng: np.random.Generator) -> tuple[Mixture, float]:
    """Refit a mixture to its own weighted draws until it is efficient. Units are prior SDs."""
    scale = surrogate.design.prior_scale[surrogate.n_linear :]
    df = 8.0 + 2 * len(scale)
    centre, laplace = surrogate.laplace[0] / scale, surrogate.laplace[1] / np.outer(scale, scale)
    middle, envelope = surrogate.envelope[0] / scale, surrogate.envelope[1] / np.outer(scale, scale)
    wider = 1 + 4 / np.sqrt(len(scale))
    guard = Mixture(
        np.array([0.5, 0.5]), np.array([centre, middle]), np.array([wider * laplace, envelope]), df
    )
    mixture = Mixture(np.ones(1), centre[None], laplace[None], df).blend(guard, 0.3)
    for round_ in range(1, ROUNDS + 1):
        pilot = mixture.sample(PILOT_DRAWS * round_, rng)
        weights = _weights(surrogate, pilot, mixture.log_density(pilot))
        efficiency = float(effective_size(weights)) / len(weights)
        if efficiency > GOOD_EFFICIENCY or round_ == ROUNDS:
            break
        # Truncation keeps one lucky draw from becoming a component.
        weights = np.minimum(weights, weights.mean() * np.sqrt(len(weights)))
        components = int(np.clip(effective_size(weights) / (6 * len(scale)), 1, COMPONENTS))
        useful = weights > 1e-3 * weights.mean()
        mixture = Mixture.fit(pilot[:, useful], weights[useful], components, df).blend(guard, 0.15)
    return mixture, efficiency


def _weights(surrogate: Surrogate, draws: np.ndarray, log_density: np.ndarray) -> np.ndarray:
    slopes = _in_units(surrogate, draws)
    pieces = [surrogate.given(slopes[:, i : i + CHUNK]) for i in range(0, len(log_density), CHUNK)]
    log_weights = np.concatenate([piece.log_marginal for piece in pieces]) - log_density
    return np.exp(log_weights - log_weights.max())


def _in_units(surrogate: Surrogate, draws: np.ndarray) -> np.ndarray:
    return draws * surrogate.design.prior_scale[surrogate.n_linear :, None]
