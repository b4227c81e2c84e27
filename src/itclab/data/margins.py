"""The kinds of covariate. Each has a margin: the distribution that its summaries stand for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Annotated, ClassVar

import numpy as np
from scipy import special

from itclab.settings import one_of


class Covariate(ABC):
    """A kind of covariate. No other code asks which kind it has.

    Attributes
    ----------
    margin : str
        Its name under ``covariates``.
    summaries : tuple of str
        What a published arm reports of a covariate X, in columns such as ``X_mean``.
    binary : bool
        Whether a patient's value is 0 or 1, so that its mean says everything.
    gaussian : bool
        Whether it is normal, so that a linear predictor is normal too.
    """

    margin: ClassVar[str]
    summaries: ClassVar[tuple[str, ...]]
    binary: ClassVar[bool]
    gaussian: ClassVar[bool] = False

    @abstractmethod
    def moments(self, name: str, row: Mapping[str, float]) -> tuple[float, float]:
        """Return the mean and SD that a published arm's summaries imply."""

    @abstractmethod
    def quantiles(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        """Return quantiles of the margin that has this mean and SD."""

    def impossibility(self, name: str, mean: float, sd: float) -> str | None:
        """Say why the margin cannot have this mean and SD. An SD of NaN is not checked."""
        return f"{name}_sd is {sd:g}, but an SD cannot be negative" if sd < 0 else None


class Bernoulli(Covariate):
    """A trait that a patient has or lacks."""

    margin, summaries, binary = "bernoulli", ("mean",), True

    def moments(self, name: str, row: Mapping[str, float]) -> tuple[float, float]:
        """Return the proportion, and the SD that follows from it."""
        p = row[f"{name}_mean"]
        return p, np.sqrt(p * (1 - p))

    def quantiles(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        """Return 1 in the top share `mean` of the distribution, and otherwise 0."""
        return (probability > 1 - mean).astype(float)

    def impossibility(self, name: str, mean: float, sd: float) -> str | None:
        """Refuse a mean that is no proportion."""
        return _not_a_proportion(name, mean) or super().impossibility(name, mean, sd)


class Measurement(Covariate):
    """A continuous covariate, reported by its mean and SD."""

    summaries, binary = ("mean", "sd"), False

    def moments(self, name: str, row: Mapping[str, float]) -> tuple[float, float]:
        """Return the mean and SD as they are reported."""
        return row[f"{name}_mean"], row[f"{name}_sd"]

    def quantiles(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        """Return the quantiles, which all equal the mean if the SD is 0."""
        if sd == 0:
            return np.full_like(probability, mean)
        return self._inverse_cdf(probability, mean, sd)

    @abstractmethod
    def _inverse_cdf(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray: ...


class PositiveMeasurement(Measurement):
    """A measurement that is above 0, and skewed to the right."""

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

    margin = "beta"

    def impossibility(self, name: str, mean: float, sd: float) -> str | None:
        """Refuse a mean that is no proportion, or an SD that only 0s and 1s could reach."""
        if reason := _not_a_proportion(name, mean):
            return reason
        if sd > 0 and sd >= (limit := np.sqrt(mean * (1 - mean))):
            needed = f"a beta margin with this mean needs less than {limit:.3g}"
            return f"{name}_sd is {sd:g}, but {needed}"
        return super().impossibility(name, mean, sd)

    def _inverse_cdf(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        size = mean * (1 - mean) / sd**2 - 1
        return special.betaincinv(mean * size, (1 - mean) * size, probability)


def _not_a_proportion(name: str, mean: float) -> str | None:
    if 0 <= mean <= 1:
        return None
    hint = "; this looks like a percentage" if 1 < mean <= 100 else ""
    return f"{name}_mean is {mean:g}, but a proportion is between 0 and 1{hint}"


MARGINS: dict[str, Covariate] = {
    kind.margin: kind for kind in (Normal(), Bernoulli(), Gamma(), Lognormal(), Beta())
}
Margin = Annotated[str, one_of(MARGINS)]


def are_binary(margins: Iterable[Margin]) -> np.ndarray:
    """Mark the margins of covariates that are 0 or 1."""
    return np.array([MARGINS[margin].binary for margin in margins], dtype=bool)
