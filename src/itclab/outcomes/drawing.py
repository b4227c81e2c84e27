"""What turns simulated patients' linear predictors into their outcomes."""

from typing import NamedTuple

import numpy as np

from itclab.numerics.links import Link

Columns = dict[str, np.ndarray]  # of a table with a row for each patient


class Weibull(NamedTuple):
    """A baseline whose cumulative hazard is t^shape, or levels off if some patients are `cured`.

    It is then b (1 − exp(−t^shape / b)), with b = −log(cured). This is the promotion time model
    (Chen, Ibrahim and Sinha, 1999), which keeps hazards proportional.
    """

    shape: float = 1.0
    cured: float = 0.0

    def cumulative(self, time: float) -> float:
        """Return the cumulative hazard at a time, which may be infinite."""
        unbounded = np.float64(time) ** self.shape
        if not self.cured:
            return float(unbounded)
        return float(np.log(self.cured) * np.expm1(unbounded / np.log(self.cured)))

    def times(self, cumulative: np.ndarray) -> np.ndarray:
        """Return when these cumulative hazards are reached: at infinity, if they never are."""
        if self.cured:
            bound = -np.log(self.cured)
            with np.errstate(divide="ignore"):
                cumulative = -bound * np.log1p(-np.minimum(cumulative / bound, 1))
        return cumulative if self.shape == 1 else cumulative ** (1 / self.shape)


class Process(NamedTuple):
    """All that a simulated trial's outcomes depend on besides the predictor.

    Each kind of outcome reads only its own fields.

    Attributes
    ----------
    residual_sd : array
        For each patient.
    dispersion : float
        The variance of a gamma frailty whose mean is 1.
    exposure : pair of float
        The limits of a uniform time at risk.
    censoring, end : float
        The rate of exponential censoring, and the end of follow-up, which may be infinite.
    cuts : tuple of float
        Of an ordered outcome's levels.
    """

    link: Link
    residual_sd: np.ndarray
    dispersion: float
    exposure: tuple[float, float]
    hazard: Weibull
    censoring: float
    end: float
    cuts: tuple[float, ...] = ()
