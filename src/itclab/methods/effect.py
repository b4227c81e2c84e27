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


NOTHING = Effect(np.zeros(()), np.zeros(()))
MISSING = Effect(np.array(np.nan), np.array(np.nan))


def pooled(effects: Sequence[Effect]) -> Effect:
    """Average independent estimates of one effect, weighted by inverse variance."""
    estimates, se = np.array(effects).swapaxes(0, 1)
    precision = (se**-2).sum(axis=0)
    return Effect((estimates / se**2).sum(axis=0) / precision, precision**-0.5)


def arm_level(events: ArrayLike, size: ArrayLike, link: str, halves: ArrayLike = 0) -> Effect:
    """Return an arm's risk or rate on the link scale, after adding `halves` as `with_halves` does.

    `size` is a number of patients or, for the log link, a time at risk.
    """
    events, size = with_halves(events, size, link, halves)
    mean = events / size
    eta = LINKS[link].forward(mean)
    se = np.sqrt(LINKS[link].family.variance(mean) / size)
    return Effect(eta, se / LINKS[link].slope(eta, mean))


def with_halves(
    events: ArrayLike, size: ArrayLike, link: str, halves: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Add this many half events and, for a risk, as many half non-events.

    This is the only continuity correction. For one trial on the logit or log link, it gives
    Firth's (1993) penalised estimate.
    """
    half = np.asarray(halves) / 2
    return np.add(events, half), np.add(size, 2 * half * (not LINKS[link].family.has_exposure))


def count_contrast(
    events: ArrayLike,
    n: ArrayLike,
    control_events: ArrayLike,
    control_n: ArrayLike,
    link: str = "logit",
) -> Effect:
    """Contrast two arms' shares of events. If a cell is empty, all four gain half a patient.

    Parameters
    ----------
    events, n, control_events, control_n : array_like
        The events and patients of the treated arm, and of its control.
    link : {"logit", "probit", "cloglog"}

    Returns
    -------
    Effect

    Examples
    --------
    >>> effect = count_contrast(30, 100, 15, 100)
    >>> print(f"{effect.estimate:.2f} (SE {effect.se:.2f})")
    0.89 (SE 0.36)
    """
    r1, n1, r0, n0 = np.broadcast_arrays(events, n, control_events, control_n)
    empty = (r1 == 0) | (r1 == n1) | (r0 == 0) | (r0 == n0)
    return arm_level(r1, n1, link, empty).minus(arm_level(r0, n0, link, empty))
