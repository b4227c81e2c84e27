"""Link functions, and their means over a normal linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from itclab.numerics.families import BINOMIAL, NORMAL, POISSON, Family
from itclab.numerics.quadrature import gauss_rule

Curve = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Link:
    """A link, its inverse, and the inverse's slope given the predictor and the mean.

    A binary link's inverse is the distribution function of a latent variable. Where that is
    a scale mixture of normals, `mixture` gives the weights and variances.

    Attributes
    ----------
    ratio : {"odds", "hazard", "rate"} or None
        What a difference on this scale is the log ratio of.
    log_odds : float
        For a risk's link, about the log odds that one of its units is worth; otherwise 0.
    code : int
        For a risk's link, its number in the Stan program; otherwise 0.
    family : Family
        The distribution whose mean it transforms.
    """

    name: str
    forward: Curve
    inverse: Curve
    slope: Callable[[np.ndarray, np.ndarray], np.ndarray]
    mixture: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None
    ratio: str | None = None
    log_odds: float = 0.0
    code: int = 0
    family: Family = field(kw_only=True, repr=False)

    @property
    def canonical(self) -> bool:
        """Whether the inverse's slope is the family's variance function."""
        return self.name == self.family.links[0]

    @property
    def title(self) -> str:
        """The name of an effect on this scale; for a log ratio, the name of its exponential."""
        if self.ratio:
            return f"{self.ratio.capitalize()} ratio"
        return "Mean difference" if self.linear else f"{self.name.capitalize()} difference"

    @property
    def bounded(self) -> bool:
        """Whether the mean is a risk, between 0 and 1."""
        return self.log_odds > 0

    @property
    def over_time(self) -> bool:
        """Whether a risk is that of a hazard, so that the log of a follow-up adds to it."""
        return self.ratio == "hazard"

    @property
    def linear(self) -> bool:
        """Whether the predictor is the mean itself, so that averaging changes no effect."""
        return not (self.bounded or self.ratio)

    @property
    def multiplicative(self) -> bool:
        """Whether the mean is the predictor's exponential, so that ratios need no baseline."""
        return not (self.bounded or self.linear)

    def normal_mean(self, mean: ArrayLike, sd: ArrayLike) -> np.ndarray:
        """Average the inverse link over a normal linear predictor."""
        mean, sd = np.asarray(mean)[..., None], np.asarray(sd)[..., None]
        if self.mixture:
            weights, variances = self.mixture()
            return special.ndtr(mean / np.sqrt(variances + sd**2)) @ weights
        nodes, weights = normal_nodes(40)
        return self.inverse(mean + sd * nodes) @ weights


@dataclass(frozen=True)
class Attenuation:
    """How averaging over covariates shrinks a linear predictor towards even odds.

    On the link scale, the mean outcome is near ``pivot + factor * (level - pivot)``, where the
    predictor has mean ``level``. For a probit link and normal covariates this is exact.
    """

    pivot: float
    rate: float

    @classmethod
    def of(cls, link: Link) -> Attenuation:
        """Match the link, at even odds, to a probit."""
        half = np.array(0.5)
        pivot = link.forward(half)
        return cls(float(pivot), 2 * np.pi * float(link.slope(pivot, half)) ** 2)

    def factor(self, variance: np.ndarray) -> np.ndarray:
        """Return the shrinkage for a predictor of this variance."""
        return 1 / np.sqrt(1 + self.rate * variance)

    def level(self, outcome: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Return the predictor's mean that gives about this link-scale mean outcome."""
        return self.pivot + (outcome - self.pivot) / self.factor(variance)


@cache
def normal_nodes(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the Gauss-Hermite nodes and weights of the standard normal distribution."""
    nodes, weights = special.roots_hermitenorm(n)
    return nodes, weights / weights.sum()


@cache
def _logistic_mixture() -> tuple[np.ndarray, np.ndarray]:
    """Write the logistic distribution as a mixture of eight normals.

    It is exactly a normal whose SD is twice a Kolmogorov variable, so a Gauss rule for the
    logarithm of that variable gives the weights and variances.
    """
    edges = np.linspace(-2.0, 2.0, 20_001)
    mass = -np.diff(special.kolmogorov(np.exp(edges)))
    log_sd = (edges[1:] + edges[:-1]) / 2
    nodes, weights = gauss_rule(log_sd, mass / mass.sum(), 8)
    return weights, 4 * np.exp(2 * nodes)


def _expit(eta: np.ndarray) -> np.ndarray:
    # NumPy's vectorised exp makes this three times as fast as SciPy's expit.
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-eta))


LINKS = {
    link.name: link
    for link in [
        Link(
            "logit",
            special.logit,
            _expit,
            lambda _, p: p * (1 - p),
            _logistic_mixture,
            "odds",
            1.0,
            1,
            family=BINOMIAL,
        ),
        Link(
            "probit",
            special.ndtri,
            special.ndtr,
            lambda eta, _: np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi),
            lambda: (np.ones(1), np.ones(1)),
            log_odds=1.7,
            code=2,
            family=BINOMIAL,
        ),
        Link(
            "cloglog",
            lambda p: np.log(-np.log1p(-p)),
            lambda eta: -np.expm1(-np.exp(eta)),
            lambda eta, _: np.exp(eta - np.exp(eta)),
            ratio="hazard",
            log_odds=1.0,
            code=3,
            family=BINOMIAL,
        ),
        Link("log", np.log, np.exp, lambda _, rate: rate, ratio="rate", family=POISSON),
        Link("identity", np.asarray, np.asarray, lambda eta, _: np.ones_like(eta), family=NORMAL),
    ]
}
