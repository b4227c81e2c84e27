"""The integral of a density that is known only up to a constant."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from itclab.numerics.mixture import Mixture

MOST_DRAWS = 4000


def log_normalising_constant(
    draws: np.ndarray, log_density: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> float:
    """Estimate it from rows drawn from the density, by bridge sampling (Meng and Wong, 1996)."""
    # The reference is fitted to one half and compared with the other, which keeps it unbiased.
    fitted, own = np.array_split(draws[:: max(len(draws) // MOST_DRAWS, 1)], 2)
    reference = Mixture.fit(fitted.T, np.ones(len(fitted)), 1, 10 + 3 * draws.shape[1])
    both = np.vstack([own, reference.sample(len(own), rng).T])
    ratios = log_density(both) - reference.log_density(both.T)
    finite = ratios[np.isfinite(ratios)]
    # At the right constant, half of these rows are expected to have come from the density.
    return brentq(lambda c: expit(ratios - c).mean() - 0.5, finite.min() - 50, finite.max() + 50)
