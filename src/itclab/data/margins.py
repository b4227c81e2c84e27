"""The distributions that stand in for a covariate of which only a mean and SD are known."""

from typing import Literal

import numpy as np
from scipy import special

Margin = Literal["normal", "bernoulli", "gamma", "lognormal", "beta"]


def quantiles(margin: Margin, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
    """Return quantiles of the margin that has this mean and SD."""
    if margin == "bernoulli":
        return (probability > 1 - mean).astype(float)
    if sd == 0:
        return np.full_like(probability, mean)
    match margin:
        case "normal":
            return mean + sd * special.ndtri(probability)
        case "gamma":
            return special.gammaincinv((mean / sd) ** 2, probability) * sd**2 / mean
        case "lognormal":
            variance = np.log1p((sd / mean) ** 2)
            return mean * np.exp(np.sqrt(variance) * special.ndtri(probability) - variance / 2)
        case "beta":
            size = mean * (1 - mean) / sd**2 - 1
            return special.betaincinv(mean * size, (1 - mean) * size, probability)


def impossibility(name: str, margin: Margin, mean: float, sd: float) -> str | None:
    """Say why the margin cannot have this mean and SD. An SD of NaN is not checked."""
    if margin in ("bernoulli", "beta") and not 0 <= mean <= 1:
        hint = "; this looks like a percentage" if 1 < mean <= 100 else ""
        return f"{name}_mean is {mean:g}, but a proportion is between 0 and 1{hint}"
    if margin in ("gamma", "lognormal") and mean <= 0:
        return f"{name}_mean is {mean:g}, but a {margin} margin needs a positive mean"
    if sd < 0:
        return f"{name}_sd is {sd:g}, but an SD cannot be negative"
    if margin == "beta" and sd > 0 and sd >= (limit := np.sqrt(mean * (1 - mean))):
        return f"{name}_sd is {sd:g}, but a beta margin with this mean needs less than {limit:.3g}"
    return None
