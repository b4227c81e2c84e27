"""The binomial, Poisson and normal distributions, as a generalised linear model needs them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import entr

if TYPE_CHECKING:
    from itclab.numerics.links import Link


@dataclass(frozen=True, kw_only=True)
class Family:
    """The distribution of a response per unit of size: a risk, a rate or a mean.

    Attributes
    ----------
    links : tuple of str
        The canonical one first.
    variance, deviance : callable
        The variance function and the unit deviance.
    limits : tuple of float
        The responses at which its links are infinite.
    has_exposure : bool
        Whether a size is a time at risk, and not a number of patients.
    free_scale : bool
        Whether the variance is a parameter of its own, and not a function of the mean.
    overdispersible : bool
        Whether patients can vary more than the variance function says.
    leverage_power : float
        A robust variance divides each residual by this power of one less its leverage: 1/2 is
        HC2, and 1 is HC3, which suits a skewed response.
    sandwich_prior : float
        The `prior` of `itclab.numerics.sandwich.robust_se`, chosen by simulated coverage.
    """

    links: tuple[str, ...]
    variance: Callable[[np.ndarray], np.ndarray]
    deviance: Callable[[np.ndarray, np.ndarray], np.ndarray]
    limits: tuple[float, ...]
    has_exposure: bool
    free_scale: bool
    overdispersible: bool
    leverage_power: float
    sandwich_prior: float

    def score_and_information(
        self, link: Link, response: np.ndarray, eta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and Fisher information for the linear predictor, per unit of size."""
        mean = link.inverse(eta)
        slope = link.slope(eta, mean)
        if link.canonical:
            return response - mean, slope
        gain = slope / np.maximum(self.variance(mean), 1e-15)
        return gain * (response - mean), gain * slope


def _log(mean: np.ndarray) -> np.ndarray:
    # A mean that has underflowed must not turn a response of zero into NaN.
    return np.log(np.maximum(mean, 1e-300))


def _binomial_deviance(y: np.ndarray, risk: np.ndarray) -> np.ndarray:
    if np.all(y == np.round(y)):  # patients, who are many, need only one logarithm each
        return -2 * _log(np.abs(risk - (1 - y)))
    return -2 * (entr(y) + entr(1 - y) + y * _log(risk) + (1 - y) * _log(1 - risk))


def _poisson_deviance(y: np.ndarray, rate: np.ndarray) -> np.ndarray:
    return -2 * (entr(y) + y + y * _log(rate) - rate)


BINOMIAL = Family(
    links=("logit", "probit", "cloglog"),
    variance=lambda p: p * (1 - p),
    deviance=_binomial_deviance,
    limits=(0, 1),
    has_exposure=False,
    free_scale=False,
    overdispersible=False,
    leverage_power=0.5,
    sandwich_prior=3,
)
# Each level of an ordered outcome is reached or not.
CUMULATIVE = replace(BINOMIAL, links=("logit", "probit"))
POISSON = Family(
    links=("log",),
    variance=np.asarray,
    deviance=_poisson_deviance,
    limits=(0,),
    has_exposure=True,
    free_scale=False,
    overdispersible=True,
    leverage_power=1,
    sandwich_prior=30,
)
NORMAL = Family(
    links=("identity",),
    variance=np.ones_like,
    deviance=lambda y, mean: (y - mean) ** 2,
    limits=(),
    has_exposure=False,
    free_scale=True,
    overdispersible=True,
    leverage_power=0.5,
    sandwich_prior=0,
)
