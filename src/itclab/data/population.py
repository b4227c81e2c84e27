"""A population in which effects are wanted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itclab.data.margins import MARGINS, Margin
from itclab.errors import InputError, refuse


@dataclass(frozen=True)
class Population:
    """A population's covariates, as summaries or, through `from_rows`, as people.

    Parameters
    ----------
    summaries : mapping
        ``X_mean`` for each covariate X, and ``X_sd`` where it is known.
    correlation : matrix, optional
        Of the Gaussian copula, in the order of the network's covariates. By default, the
        network's own.
    rows : DataFrame, optional
        The members' covariates. Leave it to `from_rows`, which checks them.
    weights : array, optional
        The members' shares, which sum to 1. Leave it to `from_rows` too.

    Examples
    --------
    >>> Population({"age_mean": 60, "age_sd": 8, "severe_mean": 0.5})
    Population(age_mean=60, age_sd=8, severe_mean=0.5)
    """

    summaries: Mapping[str, float]
    correlation: ArrayLike | None = None
    rows: pd.DataFrame | None = None
    weights: np.ndarray | None = None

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
            A row for each member, and a numeric column for each covariate.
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
        return cls(summaries, rows=x, weights=shares)

    def means(self, covariates: Iterable[str]) -> np.ndarray:
        """Return the covariates' means, NaN where not given."""
        return self._numbers(f"{name}_mean" for name in covariates)

    def sds(self, covariates: Iterable[str]) -> np.ndarray:
        """Return the covariates' SDs, NaN where not given."""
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

    def check(self, margins: Mapping[str, Margin], need_sds: bool = False) -> None:
        """Refuse a population that lacks a covariate, or that its margin cannot describe."""
        problems = []
        for name, mean, sd in zip(margins, self.means(margins), self.sds(margins), strict=True):
            kind = MARGINS[margins[name]]
            if not np.isfinite(mean):
                problems.append(f"the target needs a number for {name}_mean")
            elif np.isinf(sd) or (need_sds and not kind.binary and np.isnan(sd)):
                problems.append(f"the target needs a number for {name}_sd")
            elif self.rows is not None:
                if kind.binary and not self.rows[name].isin([0, 1]).all():
                    problems.append(f"{name} is binary, so the target's rows must hold 0 or 1")
            elif reason := kind.impossibility(name, mean, sd):
                problems.append(f"the target's {reason}")
        refuse(problems)

    def _numbers(self, keys: Iterable[str]) -> np.ndarray:
        numbers = []
        for key in keys:
            try:
                numbers.append(np.float64(self.summaries.get(key, np.nan)))
            except (TypeError, ValueError):
                raise InputError(f"the target needs a number for {key}") from None
        return np.array(numbers)
