"""Operations on importance weights."""

import numpy as np


def effective_size(weights: np.ndarray) -> np.ndarray:
    """Return Kish's effective sample size along the last axis."""
    return weights.sum(axis=-1) ** 2 / np.vecdot(weights, weights)


def systematic_sample(expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return indices that occur, on average, as often as expected: never one more or less."""
    ends = np.cumsum(expected)
    marks = np.arange(round(ends[-1])) + rng.random()
    return np.minimum(np.searchsorted(ends, marks), len(expected) - 1)


def inclusion_probabilities(weights: np.ndarray, n: int) -> np.ndarray:
    """Return probabilities that sum to n, proportional to the weights until they reach 1."""
    descending = np.sort(weights)[::-1]
    remaining = np.cumsum(descending[::-1])[::-1][:n]
    factors = (n - np.arange(n)) / remaining
    first_uncapped = np.argmax(factors * descending[:n] <= 1)
    return np.minimum(factors[first_uncapped] * weights, 1)
