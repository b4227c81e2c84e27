"""The prior of an estimated SD: its density, its quantiles, and the interval that holds it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from itclab.terms import Scale

NORMAL_DF = 1e12  # a t distribution that rounding cannot tell from a normal
EDGE = 0.05  # in log SD: the band whose draws stand for the density at a limit


def log_density(scale: Scale, sd: np.ndarray) -> np.ndarray:
    """Return the log density of SDs within the limits, less a constant, as Stan has it."""
    df = scale.df or NORMAL_DF
    kernel = -(df + 1) / 2 * np.log1p(_standard(scale, sd) ** 2 / df)
    return kernel + (scale.power - 1) * np.log(sd)


def density(scale: Scale, sd: np.ndarray) -> np.ndarray:
    """Return the density of positive SDs, which integrates to 1."""
    # A narrow central interval has a known mass, which gives the constant for every family.
    lower, middle, upper = quantiles(scale, [0.4999, 0.5, 0.5001])
    relative = np.exp(log_density(scale, sd) - log_density(scale, middle))
    least, most = scale.limits or (0, np.inf)
    return np.where((least <= sd) & (sd <= most), relative * 0.0002 / (upper - lower), 0)


def quantiles(scale: Scale, probabilities: ArrayLike) -> np.ndarray:
    """Return the prior's quantiles of the SD."""
    p, df = np.asarray(probabilities), scale.df or NORMAL_DF
    if scale.limits:
        least, most = np.power(scale.limits, scale.power)
        return (least + p * (most - least)) ** (1 / scale.power)
    cut = stdtr(df, -scale.location / scale.prior) if scale.power else 0
    value = scale.location + scale.prior * stdtrit(df, cut + p * (1 - cut))
    return np.maximum(value, 0) ** (1 / scale.power) if scale.power else np.exp(value)


def stretch_score(scale: Scale, sd: np.ndarray) -> np.ndarray:
    """Return the log prior's derivative, less a constant, in the log of a factor on the SD."""
    if scale.limits:  # only its ends move
        least, most = scale.limits
        edge = min(EDGE, (1 - least / most) / 2)
        return ((sd > most * np.exp(-edge)) * 1.0 - (sd < least * np.exp(edge))) / edge
    df, standard = scale.df or NORMAL_DF, _standard(scale, sd)
    rate = scale.power * sd**scale.power if scale.power else 1
    return (df + 1) * (standard * (rate / scale.prior)) / (df + standard**2)


def _standard(scale: Scale, sd: np.ndarray) -> np.ndarray:
    return ((sd**scale.power if scale.power else np.log(sd)) - scale.location) / scale.prior


class Limits(NamedTuple):
    """The interval of each SD. One whose `width` is zero may be any positive number."""

    floor: np.ndarray
    width: np.ndarray

    @classmethod
    def of(cls, scales: Sequence[Scale]) -> Self:
        """Collect them."""
        least, most = np.reshape([scale.limits or (0.0, 0.0) for scale in scales], (-1, 2)).T
        return cls(least, most - least)

    def squeezed(self, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map positive numbers to SDs, as stan/include/whitening.stan does, with log Jacobians."""
        share = positive / np.where(self.width > 0, self.width, np.inf)
        return np.where(
            self.width > 0, self.floor - self.width * np.expm1(-share), positive
        ), -share

    def freed(self, sds: np.ndarray) -> np.ndarray:
        """Invert `squeezed`."""
        share = (sds - self.floor) / np.where(self.width > 0, self.width, np.inf)
        return np.where(self.width > 0, -self.width * np.log1p(-share), sds)
