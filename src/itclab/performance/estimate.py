"""What every performance measure returns."""

from typing import NamedTuple

from scipy.special import ndtri


class Estimate(NamedTuple):
    """A measure and its Monte Carlo standard error, each NaN where the replicates are too few.

    Attributes
    ----------
    value, se : float
    n : int
        Replicates that the measure rests on.
    failures : int
        Replicates left out because they have no value.
    """

    value: float
    se: float
    n: int
    failures: int

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the two-sided normal interval. Rates have `rates.wilson_interval`."""
        half_width = float(ndtri((1 + level) / 2)) * self.se
        return self.value - half_width, self.value + half_width

    def upper_bound(self, level: float = 0.95) -> float:
        """Return the one-sided normal bound."""
        return self.value + float(ndtri(level)) * self.se
