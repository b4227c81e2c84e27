"""Covariates that papers report by shares: a trait, or one of several levels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from itclab.data.covariates.base import Covariate, Given, Moments, not_a_proportion

ROUNDING = 0.0051  # of a share that is printed as a whole percentage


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
        return not_a_proportion(f"{name}_mean", mean) or super().impossibility(name, mean, sd)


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
        faults = [not_a_proportion(f"{name}_{level}", share) for level, share in given.items()]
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


def _of_shares(shares: np.ndarray) -> Moments:
    return shares, np.sqrt(shares * (1 - shares))
