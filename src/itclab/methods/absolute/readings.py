"""What is read from a survival curve: its height, its area and its median, with their errors."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itclab.methods.absolute.curves import SurvivalCurve
from itclab.methods.absolute.quantities import (
    ROUNDING,
    Estimate,
    Linearised,
    Quantity,
    StandardError,
)
from itclab.numerics.resampling import effective_size

PROBES = 12  # steps at which a band is first tried, since it need not fall steadily


@dataclass(frozen=True)
class Readings:
    """A curve, and the way from its patients' influence to a standard error."""

    curve: SurvivalCurve
    se: StandardError

    def level(self, quantity: Quantity) -> Linearised:
        """Return survival or its restricted mean."""
        curve, time = self.curve, quantity.time
        assert time is not None
        if quantity.of == "rmst":
            gradient = np.diff(np.minimum(curve.times, time), append=time) / time
        else:
            gradient = np.diff(1.0 * (curve.times > time), append=1)
        value = 1 - gradient @ (1 - curve.survival)
        if quantity.at_limit(value):
            return quantity.limiting(value, self._size(time)), None
        return quantity.linearised(value, curve.influence(gradient), self.se)

    def band(self, time: float, level: float) -> Estimate:
        """Return survival at a time, with limits from the log-log scale."""
        quantity = Quantity.survival(time)
        return quantity.estimate(self.level(quantity)[0], level)

    def median(self, level: float) -> Estimate:
        """Return the first times at which the curve and its band reach a half, or NaN if never.

        The limits are those of Brookmeyer and Crowley (1982).
        """
        times = self.curve.times[self.curve.times <= self.curve.end]
        before = int(np.sum(self.curve.at(times) > 0.5 + ROUNDING))
        lower = _first(times[: before + 1], lambda time: self.band(time, level).lower <= 0.5)
        upper = _first(times[before:], lambda time: self.band(time, level).upper <= 0.5)
        return Estimate(np.append(times, np.nan)[before], np.nan, lower, upper)

    def table(self, grid: np.ndarray, level: float, steps: bool) -> pd.DataFrame:
        """Return the band and the number at risk on a grid, and optionally the curve's own steps.

        Weights are scaled to add up to the arm's effective sample size.
        """
        curve = self.curve
        grid, unit = grid[grid <= curve.end], _patients(curve.weights) / curve.weights.sum()
        bands = np.array([self.band(time, level) if time else (1, 0, 1, 1) for time in grid])
        at_risk = [round(unit * curve.at_risk(time).sum(), 1) for time in grid]
        table = pd.DataFrame({"lower": bands[:, 2], "upper": bands[:, 3], "at_risk": at_risk}, grid)
        if steps:
            table = table.reindex(np.union1d(grid, np.minimum([*curve.times, np.inf], curve.end)))
        table.insert(0, "estimate", curve.at(table.index.to_numpy()))
        return table.reset_index(names="time")

    def _size(self, time: float) -> float:
        """Return Peto's effective number of patients, at a time or where the curve ends at 0."""
        curve = self.curve
        time = curve.times[curve.survival < ROUNDING].min(initial=time)
        return max(_patients(curve.at_risk(time)), 1) / float(curve.at(np.nextafter(time, 0)))


def _patients(weights: np.ndarray) -> float:
    return float(effective_size(weights)) if len(weights) else 0.0


def _first(times: np.ndarray, reached: Callable[[float], bool]) -> float:
    """Find the first time that meets a condition, by trying a few and bisecting between them."""
    start = 0
    for probe in np.unique(np.linspace(0, len(times) - 1, min(PROBES, len(times))).astype(int)):
        if reached(times[probe]):
            return float(times[bisect_left(times, True, start, probe, key=reached)])
        start = probe + 1
    return np.nan
