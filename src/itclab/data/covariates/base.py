"""What every kind of covariate provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

# What is reported of one covariate, such as {"mean": 61, "median": 60}. A gap has no key.
Given = Mapping[str, float]
Moments = tuple[np.ndarray, np.ndarray]  # the means and SDs of a covariate's columns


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

    def with_levels(self, levels: Sequence[str], reference: str) -> Covariate:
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


def not_a_proportion(column: str, share: float) -> str | None:
    """Say why a cell is no proportion. NaN is not checked."""
    if not (share < 0 or share > 1):
        return None
    hint = f"; this looks like a percentage, so write {share:g}%" if 1 < share <= 100 else ""
    return f"{column} is {share:g}, but a proportion is between 0 and 1{hint}"
