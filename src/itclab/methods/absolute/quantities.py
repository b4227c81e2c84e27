"""What is measured in an arm, and the scale on which its error is close to normal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy.special import exprel, ndtri

from itclab.methods.effect import Effect
from itclab.numerics.families import BINOMIAL
from itclab.numerics.links import LINKS, Curve, Link
from itclab.outcomes.base import Measure, Outcome

ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)  # around a confidence ellipse
STEP = 1e-5  # standard errors, for the delta method
ROUNDING = 1e-12  # within which a risk, or a share of time survived, is at its limit


class Estimate(NamedTuple):
    """An estimate with its standard error and confidence limits."""

    estimate: float = np.nan
    se: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


class Influence(NamedTuple):
    """The arguments of `robust_se`: each patient's influence, and the mean of its square."""

    observed: np.ndarray
    expected: np.ndarray


class Level(NamedTuple):
    """An arm's outcome.

    Attributes
    ----------
    value : float
        As a share of its quantity's `unit`.
    eta : Effect
        On the quantity's link scale.
    size : float
        Given only if `value` is at a limit, where `eta` needs a continuity correction: the
        effective number of patients, or time at risk.
    """

    value: float
    eta: Effect
    size: float = np.nan

    @property
    def corrected(self) -> bool:
        """Whether `eta` has a continuity correction."""
        return not np.isnan(self.size)


StandardError = Callable[[Influence], float]
Linearised = tuple[Level, Influence | None]  # the influence is on the link scale; none at a limit


def _share_survived(eta: np.ndarray) -> np.ndarray:
    """Return the share of a period that is survived under a constant hazard, of total exp(eta)."""
    return exprel(-np.exp(eta))


def _constant_hazard(share: np.ndarray) -> np.ndarray:
    """Invert `_share_survived` by Newton's method, from the log odds of the time that is lost."""
    eta = np.log((1 - share) / share)
    for _ in range(8):
        eta = eta + (share - _share_survived(eta)) / _slope(eta, _share_survived(eta))
    return eta


def _slope(eta: np.ndarray, share: np.ndarray) -> np.ndarray:
    return np.exp(-np.exp(eta)) - share


# Both are the logarithm of a cumulative hazard, so a hazard ratio is a shift on either.
LOG_LOG = Link(
    "log-log",
    lambda survival: np.log(-np.log(survival)),
    lambda eta: np.exp(-np.exp(eta)),
    lambda eta, survival: -np.exp(eta) * survival,
    family=BINOMIAL,
)
CONSTANT_HAZARD = Link(
    "constant-hazard", _constant_hazard, _share_survived, _slope, family=BINOMIAL
)


@dataclass(frozen=True)
class Quantity:
    """A risk, a rate or a mean; or survival, or its restricted mean, at a time.

    Attributes
    ----------
    of : str
        As in `Measure`, whose function takes the `argument` of a value.
    unit : float
        What the link takes a share of: for a restricted mean, its time.
    """

    name: str
    link: Link
    time: float | None = None
    of: str = "mean"
    unit: float = 1.0
    argument: Curve = field(default=np.asarray, compare=False)

    @classmethod
    def mean(cls, link: str) -> Self:
        """Return the outcome of an arm that has no times."""
        own = LINKS[link]
        return cls("risk" if own.bounded else "mean" if own.linear else "rate", own)

    @classmethod
    def survival(cls, time: float) -> Self:
        """Return the chance of surviving beyond a time."""
        return cls("survival", LOG_LOG, time, "log_survival", argument=np.log)

    @classmethod
    def rmst(cls, time: float) -> Self:
        """Return the restricted mean survival time."""
        return cls("rmst", CONSTANT_HAZARD, time, "rmst", time)

    @property
    def title(self) -> str:
        """Its name in a sentence."""
        return self.name.upper() if self.of == "rmst" else self.name

    def measures(self, kind: Outcome) -> Iterator[tuple[str, Measure]]:
        """Yield the reported measures that compare this quantity, besides the link's own."""
        for name, measure in kind.measures.items():
            if measure.reported and measure.function and measure.of == self.of:
                yield name, measure

    def at_limit(self, value: float) -> bool:
        """Say whether the link is infinite at this value."""
        return any(abs(value - limit) < ROUNDING for limit in self.link.family.limits)

    def level(self, value: float, se: float) -> Level:
        """Carry a value within the limits, and its standard error, to the link scale."""
        eta = self.link.forward(np.asarray(value))
        return Level(value, Effect(eta, se / np.abs(self.link.slope(eta, np.asarray(value)))))

    def linearised(self, value: float, influence: Influence, se: StandardError) -> Linearised:
        """Carry a value within the limits, and the patients' influence on it, to the link scale."""
        eta, gain = self.level(value, 1).eta
        influence = Influence(influence.observed * gain, influence.expected * gain**2)
        return Level(value, Effect(eta, np.asarray(se(influence)))), influence

    def limiting(self, value: float, size: float) -> Level:
        """Describe an arm with no events, or nothing but events. Each cell gains a half."""
        family, value = self.link.family, float(round(value))
        total = size + (not family.has_exposure)
        mean = np.asarray((value * size + 0.5) / total)
        return Level(
            value, self.level(float(mean), np.sqrt(family.variance(mean) / total)).eta, size
        )

    def estimate(self, own: Level, level: float) -> Estimate:
        """Return an arm's outcome. At a limit, the interval is the binomial's or the Poisson's."""
        if own.corrected:
            reach = -np.log((1 - level) / 2) / own.size
            reach = reach if self.link.family.has_exposure else -np.expm1(-reach)
            se, limits = np.nan, [own.value, abs(own.value - reach)]
        else:
            se = abs(float(own.eta.se * self.link.slope(own.eta.estimate, np.asarray(own.value))))
            with np.errstate(over="ignore"):
                limits = list(self.link.inverse(np.array(own.eta.interval(level))))
        return Estimate(*(self.unit * x for x in (own.value, se, min(limits), max(limits))))

    def between(
        self, measure: Measure, first: Level, second: Level, contrast: Effect, level: float
    ) -> Estimate:
        """Compare two arms, whose `contrast` on the link scale allows for their covariance."""
        effect = Estimate(*map(float, (*contrast, *contrast.interval(level))))
        found = self.carried(measure, second, effect, covariance(first, second, contrast), level)
        with np.errstate(all="ignore"):
            plain = float(
                np.subtract(*self._function(measure)(np.array([first.value, second.value])))
            )
        if not np.isfinite(plain):
            return found
        return Estimate(plain, found.se, min(found.lower, plain), max(found.upper, plain))

    def carried(
        self, measure: Measure, base: Level, effect: Estimate, covariance: float, level: float
    ) -> Estimate:
        """Apply a link-scale effect to a comparator's outcome, and measure the change.

        The limits are the least and the greatest change within the confidence ellipse of the two.
        So they are possible values, and exclude no effect exactly when those of `effect` do.
        """
        function, z = self._function(measure), ndtri((1 + level) / 2)

        def changes(se: float, radius: float) -> np.ndarray:
            spread = se * base.eta.se
            correlation = np.clip(covariance / spread, -1, 1) if spread > 0 else 0
            errors = radius * np.array(
                [se * np.cos(ANGLES), np.cos(ANGLES - np.arccos(correlation))]
            )
            eta = base.eta.estimate + base.eta.se * errors[1]
            with np.errstate(all="ignore"):
                moved = self.link.inverse(eta + effect.estimate + errors[0])
                return function(moved) - function(self.link.inverse(eta))

        # The effect's interval may be wider than its standard error says, for want of knowing tau.
        limits = changes((effect.upper - effect.lower) / (2 * z), z)
        se = np.ptp(changes(effect.se, STEP)) / (2 * STEP)
        return Estimate(changes(0, 0)[0], se, limits.min(), limits.max())

    def _function(self, measure: Measure) -> Callable[[np.ndarray], np.ndarray]:
        function = measure.function or self.link.forward
        return lambda value: function(self.argument(self.unit * value))


def covariance(first: Level, second: Level, contrast: Effect) -> float:
    """Return the covariance of a contrast, first less second, with the second arm's level."""
    return float(first.eta.se**2 - second.eta.se**2 - contrast.se**2) / 2
