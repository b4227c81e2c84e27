"""An estimate with its standard error, and the arithmetic of independent ones."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from itclab.errors import check_level
from itclab.numerics.links import LINKS


class Effect(NamedTuple):
    """Link-scale estimates and their standard errors: NaN where a fit failed."""

    estimate: np.ndarray
    se: np.ndarray

    def minus(self, other: Self) -> Self:
        """Compare two independent effects against a common comparator, as Bucher did."""
        return type(self)(self.estimate - other.estimate, np.hypot(self.se, other.se))

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """Return the normal confidence limits."""
        check_level(level)
        half_width = ndtri((1 + level) / 2) * self.se
        return self.estimate - half_width, self.estimate + half_width


def pooled(effects: Sequence[Effect]) -> Effect:
    """Average independent estimates of one effect, weighted by inverse variance."""
    estimates, se = np.array(effects).swapaxes(0, 1)
    precision = (se**-2).sum(axis=0)
    return Effect((estimates / se**2).sum(axis=0) / precision, precision**-0.5)


def count_contrast(
    events: ArrayLike,
    n: ArrayLike,
    control_events: ArrayLike,
    control_n: ArrayLike,
    link: str = "logit",
) -> Effect:
    """Contrast two arms' shares of events. If a cell is empty, all four gain half a patient."""
    r1, n1, r0, n0 = np.broadcast_arrays(events, n, control_events, control_n)
    half = 0.5 * ((r1 == 0) | (r1 == n1) | (r0 == 0) | (r0 == n0))

    def arm(r: np.ndarray, size: np.ndarray) -> Effect:
        risk = (r + half) / (size + 2 * half)
        eta = LINKS[link].forward(risk)
        se = np.sqrt(risk * (1 - risk) / (size + 2 * half))
        return Effect(eta, se / LINKS[link].slope(eta, risk))

    return arm(r1, n1).minus(arm(r0, n0))


def rate_contrast(events: np.ndarray, exposure: np.ndarray) -> Effect:
    """Return the log ratio of two rates, the treated arm's first."""
    log_rates = np.log(events / exposure)
    return Effect(log_rates[0] - log_rates[1], np.sqrt(np.sum(1 / events)))
