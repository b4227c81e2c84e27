"""Continuous covariates. Each has a margin: the distribution that its summaries stand for."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy import special

from itclab.data.covariates.base import Covariate, Given, Moments, not_a_proportion
from itclab.data.covariates.quantiles import QUANTILES, fitted_moments, order_problems


class Measurement(Covariate):
    """A continuous covariate, reported by its mean and SD, or by quantiles."""

    summaries, binary = ("mean", "sd", *QUANTILES), False
    limits: ClassVar[tuple[float, float]] = -np.inf, np.inf

    def problems(self, name: str, given: Given) -> Iterator[str]:
        """Refuse impossible moments, and quantiles that are out of order or out of range."""
        yield from super().problems(name, given)
        yield from order_problems(name, given)
        low, high = self.limits
        for key in QUANTILES.keys() & given.keys():
            inside = low < given[key] < high if key == "median" else low <= given[key] <= high
            if not inside:
                yield f"{name}_{key} is {given[key]:g}, which a {self.margin} margin cannot have"

    def lacking(self, given: Given) -> tuple[str, ...]:
        """Name the mean if nothing locates it, and the SD if nothing shows its spread."""
        places = given.keys() - {"sd"}
        # Skewness alone parts a mean from a median, and says little of the spread.
        spread = "sd" in given or (len(places) > 1 and places != {"mean", "median"})
        return ("mean",) * (not places) + ("sd",) * (not spread)

    def moments(self, given: Given, n: float, lent: Moments) -> Moments:
        """Return the mean and SD as reported, or else as the margin best fits the quantiles."""
        known = dict(zip(("mean", "sd"), np.ravel(lent), strict=True))
        known = {key: known[key] for key in self.lacking(given)} | dict(given)
        mean, sd = fitted_moments(known, n, self._inverse_cdf, self.limits)
        return np.array([mean]), np.array([sd])

    def quantiles(self, probability: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """Return the quantiles, which all equal the mean if the SD is 0."""
        if sd[0] == 0:
            return np.full((len(probability), 1), mean[0])
        return self._inverse_cdf(probability, mean[0], sd[0])[:, None]

    def matchable(self, given: Given) -> tuple[str, ...]:
        """Name all that is given but for an SD without the mean that it is about."""
        return tuple(key for key in given if key != "sd" or "mean" in given)

    def excess(self, summary: str, x: np.ndarray, given: Given) -> np.ndarray:
        """Return the excess of a moment, or of the share at or below a quantile."""
        values = x[..., 0]
        if summary == "mean":
            return values - given["mean"]
        if summary == "sd":
            return (values - given["mean"]) ** 2 - given["sd"] ** 2
        below = values < given["min"] if summary == "min" else values <= given[summary]
        return below - QUANTILES[summary]

    def observed(self, summary: str, x: np.ndarray, weights: np.ndarray) -> float:
        """Return a weighted moment or quantile. A quantile is some patient's own value."""
        values, mean = x[:, 0], weights @ x[:, 0]
        if summary in ("mean", "sd"):
            return float(mean if summary == "mean" else np.sqrt(weights @ (values - mean) ** 2))
        # Weights are found to within rounding, which must not move a quantile to the next patient.
        share = np.clip(QUANTILES[summary] - 1e-7, 1e-7, 1)
        return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

    @abstractmethod
    def _inverse_cdf(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray: ...


class PositiveMeasurement(Measurement):
    """A measurement that is above 0, and skewed to the right."""

    limits = 0, np.inf

    def impossibility(self, name: str, mean: float, sd: float) -> str | None:
        """Refuse a mean that is not positive."""
        if mean <= 0:
            return f"{name}_mean is {mean:g}, but a {self.margin} margin needs a positive mean"
        return super().impossibility(name, mean, sd)


class Normal(Measurement):
    """A symmetric measurement without limits."""

    margin, gaussian = "normal", True

    def _inverse_cdf(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        return mean + sd * special.ndtri(probability)


class Gamma(PositiveMeasurement):
    """A gamma distribution, with shape (mean / SD)²."""

    margin = "gamma"

    def _inverse_cdf(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        return special.gammaincinv((mean / sd) ** 2, probability) * sd**2 / mean


class Lognormal(PositiveMeasurement):
    """A measurement whose logarithm is normal. Its summaries are on the original scale."""

    margin = "lognormal"

    def _inverse_cdf(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        variance = np.log1p((sd / mean) ** 2)
        return mean * np.exp(np.sqrt(variance) * special.ndtri(probability) - variance / 2)


class Beta(Measurement):
    """A measurement between 0 and 1."""

    margin, limits, shares = "beta", (0, 1), ("mean", "sd", *QUANTILES)

    def impossibility(self, name: str, mean: float, sd: float) -> str | None:
        """Refuse a mean that is no proportion, or an SD that only 0s and 1s could reach."""
        if reason := not_a_proportion(f"{name}_mean", mean):
            return reason
        if sd > 0 and sd >= (limit := np.sqrt(mean * (1 - mean))):
            needed = f"a beta margin with this mean needs less than {limit:.3g}"
            return f"{name}_sd is {sd:g}, but {needed}"
        return super().impossibility(name, mean, sd)

    def _inverse_cdf(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        size = mean * (1 - mean) / sd**2 - 1
        return special.betaincinv(mean * size, (1 - mean) * size, probability)
