"""Leave-one-out densities by Pareto-smoothed importance sampling, many rows at a time.

The method is that of Vehtari and others (2024), with Zhang and Stephens's (2009) fit to the tail.
The answers are ArviZ's, which smooths one row at a time.
"""

import numpy as np

# The shape is shrunk as if so many more draws had shown this one.
PRIOR_DRAWS, PRIOR_SHAPE = 10, 0.5


def psis_loo(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's log predictive density when left out, and its Pareto k.

    `log_likelihood` is rows by draws. Where ties leave no tail to fit, k is NaN and the row's
    importance ratios are used as they are.
    """
    n = log_likelihood.shape[1]
    n_tail = int(min(3 * np.sqrt(n), n / 5))
    worst = log_likelihood.min(axis=1, keepdims=True)
    log_ratios = np.sort(worst - log_likelihood, axis=1)
    ratios = np.exp(log_ratios)
    cutoff, raw = ratios[:, -n_tail - 1, None], log_ratios[:, -n_tail:]
    with np.errstate(all="ignore"):
        shape, scale = _fit_tail(ratios[:, -n_tail:] - cutoff)
        log_survival = np.log1p(-(np.arange(n_tail) + 0.5) / n_tail)
        smoothed = np.log(cutoff + scale * np.expm1(-shape * log_survival) / shape)
    tail = np.where(np.isfinite(shape), np.minimum(smoothed, 0), raw)
    # A raw ratio times its likelihood is the same in every draw, so only the tail needs summing.
    weighted = np.logaddexp(np.log(n - n_tail), np.logaddexp.reduce(tail - raw, axis=1))
    total = ratios[:, :-n_tail].sum(axis=1) + np.exp(tail).sum(axis=1)
    return worst[:, 0] + weighted - np.log(total), shape[:, 0]


def _fit_tail(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a generalised Pareto distribution to each sorted row. Return shape and scale columns."""
    n = excess.shape[1]
    size, quartile = 30 + int(np.sqrt(n)), excess[:, int(n / 4 - 0.5), None]
    # Candidates for shape / scale, averaged by their profile likelihood.
    grid = (np.sqrt(size / (np.arange(size) + 0.5)) - 1) / (3 * quartile) - 1 / excess[:, -1:]
    terms = grid[:, :, None] * excess[:, None]
    shapes = np.log1p(terms, out=terms).mean(axis=2)
    profile = n * (np.log(grid / shapes) - shapes)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    ratio = np.average(grid, axis=1, weights=weights, keepdims=True)
    shape = np.log1p(ratio * excess).mean(axis=1, keepdims=True)
    shrunk = (n * shape + PRIOR_DRAWS * PRIOR_SHAPE) / (n + PRIOR_DRAWS)
    shrunk[np.isnan(shrunk)] = np.inf
    return np.where(quartile > excess[:, :1], shrunk, np.nan), shape / ratio
