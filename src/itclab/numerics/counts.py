"""The negative binomial distribution with mean m and variance m + k m². At k = 0 it is Poisson."""

import numpy as np
from scipy.special import gammaln, xlogy


def count_constants(events: np.ndarray, k: float) -> np.ndarray:
    """Return the part of each log probability that does not depend on the mean."""
    ways = gammaln(events + 1 / k) - gammaln(1 / k) + events * np.log(k) if k else 0
    return ways - gammaln(events + 1)


def count_kernel(events: np.ndarray, mean: np.ndarray, k: float) -> np.ndarray:
    """Return the rest of it."""
    return xlogy(events, mean) - ((events + 1 / k) * np.log1p(k * mean) if k else mean)
