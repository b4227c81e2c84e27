"""The kinds of covariate. Each has a margin: the distribution that its summaries stand for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from itclab.data.baseline.quantiles import QUANTILES, fitted_moments, order_problems
from itclab.settings import one_of

# What is reported of one covariate, such as {"mean": 61, "median": 60}. A gap has no key.
Given = Mapping[str, float]
Moments = tuple[np.ndarray, np.ndarray]  # the means and SDs of a covariate's columns
ROUNDING = 0.0051  # of a share that is printed as a whole percentage


class Covariate(ABC):
    """A kind of covariate. No other code asks which kind it has.

    Attributes
    ----------
    margin : str
        Its name under ``covariates``.
    summaries : tuple of str
        What a paper may report of a covariate X, in columns such as ``X_mean``.
    shares : tuple of str
        Those of the summaries that may be given as percentages.
    binary : bool
        Whether each of a patient's columns is 0 or 1, so that its mean says everything.
    gaussian : bool
        Whether it is normal, so that a linear predictor is normal too.
    labelled : bool
        Whether a patient's value is a label, so that the data decide its summaries and columns.
    """

    margin: ClassVar[str]
    binary: ClassVar[bool]
    gaussian: ClassVar[bool] = False
    labelled: ClassVar[bool] = False

    @property
    @abstractmethod
    def summaries(self) -> tuple[str, ...]:
        """See the class."""

    @property
    def shares(self) -> tuple[str, ...]:
        """See the class."""
        return self.summaries if self.binary else ()

    def with_levels(self, levels: Sequence[str], reference: str) -> "Covariate":
        """Return the covariate with the labels that the data have, if it is `labelled`."""
        return self

    def columns(self, name: str) -> tuple[str, ...]:
        """Name the columns through which it enters a regression."""
        return (name,)

    def encoded(self, values: pd.Series) -> np.ndarray:
        """Turn patients' values into its columns."""
        return values.to_numpy(float)[:, None]

    def score(self, x: np.ndarray) -> np.ndarray:
        """Turn its columns into the one number whose ranks the copula joins."""
        return x[:, 0]

    def given(self, name: str, summaries: Mapping[str, float]) -> dict[str, float]:
        """Pick what is reported of it out of a row or a population's summaries."""
        found = {key: summaries.get(f"{name}_{key}", np.nan) for key in self.summaries}
        return {key: value for key, value in found.items() if not np.isnan(value)}

    def problems(self, name: str, given: Given) -> Iterator[str]:
        """Say why no patients could have these summaries."""
        if reason := self.impossibility(name, given.get("mean", np.nan), given.get("sd", np.nan)):
            yield reason

    def impossibility(self, name: str, mean: float, sd: float) -> str | None:
        """Say why the margin cannot have this mean and SD. NaN is not checked."""
        return f"{name}_sd is {sd:g}, but an SD cannot be negative" if sd < 0 else None

    @abstractmethod
    def lacking(self, given: Given) -> tuple[str, ...]:
        """Name what must be borrowed for these summaries to fix its margin."""

    @abstractmethod
    def moments(self, given: Given, n: float, lent: Moments) -> Moments:
        """Return the moments that the summaries of n patients imply, with `lent` for any gap."""

    @abstractmethod
    def quantiles(self, probability: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """Return its columns at these quantiles of the margin that has these moments."""

    def matchable(self, given: Given) -> tuple[str, ...]:
        """Name the summaries that weights can match, none of which follows from the others."""
        return tuple(given)

    def excess(self, summary: str, x: np.ndarray, given: Given) -> np.ndarray:
        """Return the patients' values whose weighted mean is 0 once a summary is matched.

        `x` is (..., patients, its columns).
        """
        return x[..., 0] - given[summary]

    def observed(self, summary: str, x: np.ndarray, weights: np.ndarray) -> float:
        """Return a summary of patients whose weights sum to 1."""
        return float(weights @ x[:, 0])


class Bernoulli(Covariate):
    """A trait that a patient has or lacks."""

    margin, summaries, binary = "bernoulli", ("mean",), True

    def lacking(self, given: Given) -> tuple[str, ...]:
        """Name the proportion, unless it is given."""
        return () if "mean" in given else ("mean",)

    def moments(self, given: Given, n: float, lent: Moments) -> Moments:
        """Return the proportion, and the SD that follows from it."""
        return _of_shares(np.array([given.get("mean", lent[0][0])]))

    def quantiles(self, probability: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """Return 1 in the top share `mean` of the distribution, and otherwise 0."""
        return (probability[:, None] > 1 - mean).astype(float)

    def impossibility(self, name: str, mean: float, sd: float) -> str | None:
        """Refuse a mean that is no proportion."""
        return _not_a_proportion(f"{name}_mean", mean) or super().impossibility(name, mean, sd)


@dataclass(frozen=True)
class Categorical(Covariate):
    """One of several levels. Each but the `reference` has a column that marks its patients."""

    margin, binary, labelled = "categorical", True, True
    levels: tuple[str, ...] = ()
    reference: str = ""

    @property
    def summaries(self) -> tuple[str, ...]:
        """Each level's share."""
        return self.levels

    @property
    def _marked(self) -> np.ndarray:
        return np.array([level != self.reference for level in self.levels], bool)

    def with_levels(self, levels: Sequence[str], reference: str) -> Self:
        """Return the covariate with these levels, in the order in which the copula takes them."""
        return type(self)(tuple(levels), reference)

    def columns(self, name: str) -> tuple[str, ...]:
        """Name a column after each level but the reference."""
        return tuple(f"{name}_{level}" for level in self.levels if level != self.reference)

    def encoded(self, values: pd.Series) -> np.ndarray:
        """Mark each patient's level. One that is not known leaves NaN."""
        codes = pd.Index(self.levels).get_indexer(values)
        return np.where(
            codes[:, None] < 0, np.nan, np.eye(len(self.levels))[codes][:, self._marked]
        )

    def score(self, x: np.ndarray) -> np.ndarray:
        """Return each patient's place among the levels."""
        return self._every_level(x) @ np.arange(len(self.levels))

    def problems(self, name: str, given: Given) -> Iterator[str]:
        """Refuse shares that are no proportions, or do not add up to within their rounding."""
        faults = [_not_a_proportion(f"{name}_{level}", share) for level, share in given.items()]
        total, room = sum(given.values()), ROUNDING * len(given)
        if any(faults):
            yield from filter(None, faults)
        elif total > 1 + room or (len(given) == len(self.levels) > 0 and total < 1 - room):
            cells = ", ".join(f"{name}_{level} ({given[level]:.1%})" for level in given)
            yield f"the shares {cells} add up to {total:.1%}, not to 100%"

    def lacking(self, given: Given) -> tuple[str, ...]:
        """Name the levels whose shares do not follow from the others."""
        return tuple(level for level in self.levels if level not in self._implied(given))

    def moments(self, given: Given, n: float, lent: Moments) -> Moments:
        """Return the shares. What the paper leaves over is divided as the lent ones are."""
        shares = np.array([self._implied(given).get(level, np.nan) for level in self.levels])
        if (gaps := np.isnan(shares)).any():
            usual = np.maximum(self._every_level(lent[0])[gaps], 1e-9)
            shares[gaps] = (1 - shares[~gaps].sum()) * usual / usual.sum()
        return _of_shares(shares[self._marked])

    def quantiles(self, probability: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """Lay the levels' shares end to end, and mark the one in which each probability falls."""
        ends = self._every_level(mean).cumsum()[:-1]
        return np.eye(len(self.levels))[np.searchsorted(ends, probability)][:, self._marked]

    def matchable(self, given: Given) -> tuple[str, ...]:
        """Name the levels whose shares are known, less the largest if all are."""
        shares = self._implied(given)
        follows = max(shares, key=shares.__getitem__) if not self.lacking(given) else None
        return tuple(level for level in shares if level != follows)

    def excess(self, summary: str, x: np.ndarray, given: Given) -> np.ndarray:
        """Return whether each patient has a level, less its share."""
        return self._every_level(x)[..., self.levels.index(summary)] - self._implied(given)[summary]

    def observed(self, summary: str, x: np.ndarray, weights: np.ndarray) -> float:
        """Return a level's share of the weight."""
        return float(weights @ self._every_level(x)[:, self.levels.index(summary)])

    def _every_level(self, x: np.ndarray) -> np.ndarray:
        return np.insert(x, self.levels.index(self.reference), 1 - x.sum(axis=-1), axis=-1)

    def _implied(self, given: Given) -> dict[str, float]:
        """Add the shares that follow from those given, and take out their rounding."""
        total, gaps = sum(given.values()), len(self.levels) - len(given)
        if total >= 1 - 1e-9 or not gaps or (gaps > 1 and total >= 1 - ROUNDING * len(given)):
            return {level: given.get(level, 0) / total for level in self.levels}
        if gaps == 1:
            return {level: given.get(level, 1 - total) for level in self.levels}
        return dict(given)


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
        if reason := _not_a_proportion(f"{name}_mean", mean):
            return reason
        if sd > 0 and sd >= (limit := np.sqrt(mean * (1 - mean))):
            needed = f"a beta margin with this mean needs less than {limit:.3g}"
            return f"{name}_sd is {sd:g}, but {needed}"
        return super().impossibility(name, mean, sd)

    def _inverse_cdf(self, probability: np.ndarray, mean: float, sd: float) -> np.ndarray:
        size = mean * (1 - mean) / sd**2 - 1
        return special.betaincinv(mean * size, (1 - mean) * size, probability)


def _of_shares(shares: np.ndarray) -> Moments:
    return shares, np.sqrt(shares * (1 - shares))


def _not_a_proportion(column: str, share: float) -> str | None:
    if not (share < 0 or share > 1):
        return None
    hint = f"; this looks like a percentage, so write {share:g}%" if 1 < share <= 100 else ""
    return f"{column} is {share:g}, but a proportion is between 0 and 1{hint}"


MARGINS: dict[str, Covariate] = {
    kind.margin: kind
    for kind in (Normal(), Bernoulli(), Gamma(), Lognormal(), Beta(), Categorical())
}
Margin = Annotated[str, one_of(MARGINS)]


def kind_of(margin: Margin | Covariate) -> Covariate:
    """Return the kind of covariate that a margin names."""
    return margin if isinstance(margin, Covariate) else MARGINS[margin]


def widths(kinds: Iterable[Covariate]) -> list[int]:
    """Count each covariate's columns."""
    return [len(kind.columns("")) for kind in kinds]


def are_binary(kinds: Sequence[Covariate]) -> np.ndarray:
    """Mark those of the covariates' columns that are 0 or 1."""
    return np.repeat([kind.binary for kind in kinds], widths(kinds)).astype(bool)


def places(kinds: Sequence[Covariate]) -> list[slice]:
    """Return where each covariate's columns lie among them all."""
    ends = np.cumsum([0, *widths(kinds)]).tolist()
    return list(map(slice, ends, ends[1:]))
