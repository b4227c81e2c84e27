"""The exponential families behind binary, count and continuous outcomes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from itclab.errors import InputError
from itclab.numerics.links import LINKS, Curve, Link


@dataclass(frozen=True)
class Family:
    """The variance function and unit deviance of a family, for a response per unit of size."""

    links: tuple[str, ...]  # the usual one first
    variance: Curve
    deviance: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def score_and_information(
        self, link: Link, response: np.ndarray, eta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and Fisher information for the linear predictor, per unit of size."""
        mean = link.inverse(eta)
        slope = link.slope(eta, mean)
        if link.name in ("logit", "log", "identity"):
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


FAMILIES = {
    "binary": Family(("logit", "probit", "cloglog"), lambda p: p * (1 - p), _binomial_deviance),
    "count": Family(("log",), np.asarray, _poisson_deviance),
    "continuous": Family(("identity",), np.ones_like, lambda y, mean: (y - mean) ** 2),
}
# Under a constant hazard, events in a time at risk have the likelihood of a count.
FAMILIES["survival"] = FAMILIES["count"]


def family_of(link: str) -> str:
    """Return the name of the family that has this link."""
    return next(name for name, family in FAMILIES.items() if link in family.links)


def link_of(outcome: str, name: str | None = None) -> Link:
    """Return the named link, or the outcome's usual one."""
    links = FAMILIES[outcome].links
    if name not in (None, *links):
        raise InputError(f"a {outcome} outcome needs the link {' or '.join(links)}, not {name}")
    return LINKS[name or links[0]]
