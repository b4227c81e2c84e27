"""The named quantities and tables that summarise a study."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from itclab.study.keys import quantity_key, sorted_key


class Quantity(NamedTuple):
    """A number or text, and its Monte Carlo standard error. NaN stands for not estimable."""

    value: float | str
    se: float


class Results:
    """What a study's ``summarise`` returns.

    Attributes
    ----------
    quantities : dict of str to Quantity
        By key, in the order added; written to ``quantities.csv``.
    tables : dict of str to DataFrame
        Written to ``tables/<name>.csv``.
    """

    def __init__(self) -> None:
        self.quantities: dict[str, Quantity] = {}
        self.tables: dict[str, pd.DataFrame] = {}
        self._taken: set[str] = set()

    def add(self, name: str, value: Any, se: Any = math.nan, **factors: Any) -> None:
        """Record a quantity under the key ``name[factor=level;...]``.

        Parameters
        ----------
        name : str
            The quantity's name.
        value : float or str
            NaN if this run cannot estimate it.
        se : float, optional
            Its Monte Carlo standard error.
        **factors
            The levels at which it holds, in the order that the key is to have.
        """
        key = quantity_key(name, factors)
        if (spelling := sorted_key(key)) in self._taken:
            raise ValueError(f"{key} was added twice")
        self._taken.add(spelling)
        self.quantities[key] = Quantity(
            value if isinstance(value, str) else _number(value), _number(se)
        )

    def add_bootstrapped(
        self,
        analysis: Callable[[Results, pd.DataFrame], object],
        rows: pd.DataFrame,
        strata: list[str],
        resamples: int = 100,
    ) -> None:
        """Run an analysis, and bootstrap each standard error that it leaves as NaN.

        Parameters
        ----------
        analysis : callable
            ``analysis(results, rows)`` adds quantities to the results that it is given.
        rows : DataFrame
            One row for each independent unit, usually a replicate.
        strata : list of str
            Columns whose combinations are resampled separately, each keeping its size.
        resamples : int
            The number of resamples, drawn from a fixed seed.

        Notes
        -----
        The error is the SD over the resamples in which the quantity is finite. It stays NaN if
        fewer than two are, or if no stratum has two rows, since nothing could then vary.
        """
        earlier = len(self.quantities)
        analysis(self, rows)
        draws: dict[str, list[float]] = {
            key: []
            for key, (value, se) in list(self.quantities.items())[earlier:]
            if _is_finite(value) and math.isnan(se)
        }
        for resample in _resample(rows, strata, resamples if draws else 0):
            again = Results()
            analysis(again, resample)
            for key, (value, _) in again.quantities.items():
                if key in draws and _is_finite(value):
                    draws[key].append(float(value))
        for key, values in draws.items():
            if len(values) > 1:
                se = float(np.std(np.subtract(values, values[0]), ddof=1))  # 0 for a constant
                self.quantities[key] = self.quantities[key]._replace(se=se)


def _resample(rows: pd.DataFrame, strata: list[str], resamples: int) -> Iterator[pd.DataFrame]:
    stratum = (
        rows.groupby(strata, dropna=False, observed=True).ngroup().to_numpy()
        if strata
        else np.zeros(len(rows), dtype=int)
    )
    sizes = np.bincount(stratum)
    if not (sizes > 1).any():
        return
    by_stratum = np.argsort(stratum, kind="stable")
    starts = np.cumsum(sizes) - sizes
    rng = np.random.default_rng(0)
    for _ in range(resamples):
        chosen = by_stratum[starts[stratum] + rng.integers(sizes[stratum])]
        yield rows.iloc[chosen].reset_index(drop=True)


def _number(value: Any) -> float:
    return math.nan if value is None or value is pd.NA else float(value)


def _is_finite(value: float | str) -> bool:
    return not isinstance(value, str) and math.isfinite(value)
