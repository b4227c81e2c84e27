"""Adaptive importance sampling in a few dimensions (Cappé and others, 2008)."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from itclab.numerics.mixture import Mixture
from itclab.numerics.resampling import effective_size

PILOT_DRAWS = 1000
ROUNDS = 4
COMPONENTS = 4
GOOD_EFFICIENCY = 0.5

Moments = tuple[np.ndarray, np.ndarray]


def adapted_mixture(
    log_target: Callable[[np.ndarray], np.ndarray],
    peak: Moments,
    envelope: Moments,
    rng: np.random.Generator,
) -> tuple[Mixture, float]:
    """Refit a mixture to its own weighted draws until it is efficient, and say how efficient.

    Parameters
    ----------
    log_target : callable
        Of draws laid out as dimensions by draws.
    peak, envelope : (mean, covariance)
        Normal distributions that fit one mode, and that cover all of them. The mixture always
        keeps some of both, so that it cannot lose a tail.
    """
    size = len(peak[0])
    df, wider = 8.0 + 2 * size, 1 + 4 / np.sqrt(size)
    locations, scales = np.array([peak[0], envelope[0]]), np.array([wider * peak[1], envelope[1]])
    guard = Mixture(np.array([0.5, 0.5]), locations, scales, df)
    mixture = Mixture(np.ones(1), peak[0][None], peak[1][None], df).blend(guard, 0.3)
    for round_ in range(1, ROUNDS + 1):
        pilot = mixture.sample(PILOT_DRAWS * round_, rng)
        weights = softmax(log_target(pilot) - mixture.log_density(pilot))
        efficiency = float(effective_size(weights)) / len(weights)
        if efficiency > GOOD_EFFICIENCY or round_ == ROUNDS:
            break
        # Truncation keeps one lucky draw from becoming a component.
        weights = np.minimum(weights, weights.mean() * np.sqrt(len(weights)))
        components = int(np.clip(effective_size(weights) / (6 * size), 1, COMPONENTS))
        useful = weights > 1e-3 * weights.mean()
        mixture = Mixture.fit(pilot[:, useful], weights[useful], components, df).blend(guard, 0.15)
    return mixture, efficiency
