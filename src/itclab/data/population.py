"""A population in which effects are wanted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itclab.data.covariates.base import Covariate, Moments
from itclab.data.margins import Margin, kind_of
from itclab.errors import InputError, refuse


@dataclass(frozen=True)
class Population:
    """A population's covariates, as summaries or, through `from_rows`, as people.

    Parameters
    ----------
    summaries : mapping
        What is known of each covariate X: ``X_mean`` and ``X_sd``; any of ``X_median``, ``X_q1``,
        ``X_q3``, ``X_min`` and ``X_max``; or, for categories, shares such as ``X_low``.
    correlation : matrix, optional
        Of the Gaussian copula, in the order of the network's covariates. By default, the
        network's own.
    rows : DataFrame, optional
        The members' covariates. Leave it to `from_rows`, which checks them.
    weights : array, optional
        The members' shares, which sum to 1. Leave it to `from_rows` too.
    implied : mapping, optional
        The ``_mean`` and ``_sd`` of each of a regression's columns, as fitted to the summaries or
        borrowed for them. Leave it to `Network.described`. MAIC matches the summaries alone.

    Examples
    --------
    >>> Population({"age_mean": 60, "age_sd": 8, "severe_mean": 0.5})
    Population(age_mean=60, age_sd=8, severe_mean=0.5)
    """

    summaries: Mapping[str, float]
    correlation: ArrayLike | None = None
    rows: pd.DataFrame | None = None
    weights: np.ndarray | None = None
    implied: Mapping[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        # The summaries of one or two people would give their values away.
        few = self.rows is not None and len(self.rows) < 3
        parts = [
            f"{key}={value:g}" if isinstance(value, Real) else f"{key}={value!r}"
            for key, value in self.summaries.items()
            if not few
        ]
        if self.correlation is not None:
            parts.append("with its own correlation")
        if self.rows is not None:
            parts.append(f"rows={len(self.rows)}")
        return f"Population({', '.join(parts)})"

    @classmethod
    def from_rows(cls, rows: pd.DataFrame, weights: ArrayLike | None = None) -> Self:
        """Describe a population by its members' covariates, with optional weights.

        Parameters
        ----------
        rows : DataFrame
            A row for each member, and a column for each covariate.
        weights : array_like, optional
            One for each row, on any scale. By default they are equal.

        Returns
        -------
        Population
            Marginal effects in it are averaged over these rows.

        Examples
        --------
        >>> Population.from_rows(pd.DataFrame({"age": [50, 60, 70]}), weights=[1, 6, 1])
        Population(age_mean=60, age_sd=5, rows=3)
        """
        x = rows.apply(pd.to_numeric, errors="coerce").astype(float)
        labels = [name for name in x if x[name].isna().all() and rows[name].notna().all()]
        x = x.drop(columns=labels)
        if unusable := [name for name in x if not np.isfinite(x[name]).all()]:
            raise InputError(f"the target's rows need a number in every cell of {unusable}")
        shares = np.ones(len(x)) if weights is None else np.asarray(weights, dtype=float)
        if shares.shape != (len(x),) or not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
            raise InputError("the target needs a weight for each row: none negative, not all zero")
        shares = shares / shares.sum()
        means = shares @ x.to_numpy()
        sds = np.sqrt(shares @ (x.to_numpy() - means) ** 2)
        summaries = {f"{name}_mean": mean for name, mean in zip(x, means, strict=True)}
        summaries |= {f"{name}_sd": sd for name, sd in zip(x, sds, strict=True)}
        return cls(summaries, rows=x.assign(**rows[labels].to_dict("series")), weights=shares)

    def means(self, covariates: Iterable[str]) -> np.ndarray:
        """Return the covariates' means, as given or implied, or else NaN."""
        return self._numbers(f"{name}_mean" for name in covariates)

    def sds(self, covariates: Iterable[str]) -> np.ndarray:
        """Return the covariates' SDs, as given or implied, or else NaN."""
        return self._numbers(f"{name}_sd" for name in covariates)

    def along(self, covariates: Sequence[str], varied: str, values: ArrayLike) -> dict[float, Self]:
        """Return a population for each value of one covariate's mean, keeping the other means."""
        if varied not in covariates:
            raise InputError(f"{varied} is not one of the covariates {covariates}")
        if not (grid := np.unique(np.asarray(values, float))).size:
            raise InputError(f"give some values of {varied}")
        means = dict(
            zip([f"{name}_mean" for name in covariates], self.means(covariates), strict=True)
        )
        return {value: type(self)(means | {f"{varied}_mean": value}) for value in grid}

    def check(self, margins: Mapping[str, Margin | Covariate], need_sds: bool = False) -> None:
        """Refuse a population that lacks a covariate, or that its margin cannot describe."""
        problems = []
        for name, kind in zip(margins, map(kind_of, margins.values()), strict=True):
            keys = [f"{name}_{summary}" for summary in kind.summaries]
            numbers = dict(zip(keys, self._numbers(keys).tolist(), strict=True))
            given, columns = kind.given(name, numbers), kind.columns(name)
            unknown = [key for key in keys if np.isinf(numbers[key])]
            if np.isnan(self.means(columns)).any():
                unknown += [f"{name}_{key}" for key in kind.lacking(given) if key != "sd"]
            if need_sds and not kind.binary and np.isnan(self.sds(columns)).any():
                unknown.append(f"{name}_sd")
            if unknown:
                problems.append(f"the target needs a number for {unknown[0]}")
            elif self.rows is None:
                problems += [f"the target's {reason}" for reason in kind.problems(name, given)]
            elif kind.binary and not self.rows[list(columns)].isin([0, 1]).all(axis=None):
                problems.append(f"{name} is binary, so the target's rows must hold 0 or 1")
        refuse(problems)

    def with_moments(self, columns: Sequence[str], moments: Moments) -> Self:
        """Return the population with these `implied` means and SDs."""
        implied = {
            f"{column}_{moment}": float(value)
            for moment, values in zip(("mean", "sd"), moments, strict=True)
            for column, value in zip(columns, values, strict=True)
        }
        return replace(self, implied={**self.implied, **implied})

    def _numbers(self, keys: Iterable[str]) -> np.ndarray:
        numbers = []
        for key in keys:
            try:
                numbers.append(np.float64(self.implied.get(key, self.summaries.get(key, np.nan))))
            except TypeError, ValueError:
                raise InputError(f"the target needs a number for {key}") from None
        return np.array(numbers)
