"""The basis functions of a baseline hazard."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline

from itclab.data.arms import EVENT, INTERVAL_CENSORED, LEFT_CENSORED, RIGHT_CENSORED, FollowUp
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.settings import Hazard

CLOSEST_KNOTS = 1e-3  # as a share of the follow-up


@dataclass(frozen=True)
class Basis:
    """B-splines, whose weights are the exponentials of a random walk.

    They are M-splines but for their heights. These sum to 1, so equal weights give a constant
    hazard, and the unit of time changes only the intercept.

    Attributes
    ----------
    breaks : array
        Zero, the interior knots and the end of follow-up.
    degree : {0, 3}
    bathtub : bool
        Give each function the same area instead, and the walk equal steps.
    """

    breaks: np.ndarray
    degree: int
    bathtub: bool = False

    @property
    def size(self) -> int:
        """The number of functions."""
        return len(self.breaks) - 1 + self.degree

    @property
    def walk(self) -> np.ndarray:
        """The map from independent steps to the log weights."""
        walk = np.tri(self.size, self.size - 1, -1)
        if self.degree == 0:
            return walk
        if not self.bathtub:
            knots = self._spline.t
            walk *= np.sqrt((knots[4:-1] - knots[1:-4]) / (3 * self.breaks[-1]))
        return walk - walk.mean(axis=0)

    def values(self, times: np.ndarray) -> np.ndarray:
        """Return the functions at these times. A step's interval is closed on the right."""
        return np.maximum(self._spline(np.nextafter(times, 0)), 0)

    def integrals(self, times: np.ndarray) -> np.ndarray:
        """Return the functions' integrals from zero."""
        return self._spline.antiderivative()(times)

    def rows(self, follow_up: FollowUp) -> tuple[np.ndarray, np.ndarray]:
        """Return the integrals over the time that each patient is known to have survived.

        Also return what the event happened in: the functions at its time, or their integrals
        over its interval.
        """
        time, status, entry, start = follow_up
        last_seen = np.select(
            [status == LEFT_CENSORED, status == INTERVAL_CENSORED], [entry, start], time
        )
        to_last_seen = self.integrals(last_seen)
        final = np.where(
            (status == EVENT)[:, None], self.values(time), self.integrals(time) - to_last_seen
        )
        return np.maximum(to_last_seen - self.integrals(entry), 0), np.maximum(final, 0)

    @cached_property
    def _spline(self) -> BSpline:
        knots = np.pad(self.breaks, self.degree, mode="edge")
        heights = 4 / (self.size * (knots[4:] - knots[:-4])) if self.bathtub else np.ones(self.size)
        return BSpline(knots, np.diag(heights), self.degree)


def bases(network: Network, hazard: Hazard) -> dict[str, Basis]:
    """Return the basis of each study that has survival times."""
    followed = {
        study: np.hstack([arm.follow_up[:2] for arm in arms if arm.follow_up])
        for study in network.studies
        if (arms := network.arms_of(study))[0].follow_up
    }
    if not followed:
        return {}
    pooled = np.concatenate([time for time, _ in followed.values()])
    if hazard.shape != "mspline":
        if hazard.cuts and hazard.cuts[-1] >= pooled.max():
            raise InputError(f"cuts must come before the largest time, which is {pooled.max():g}")
        return dict.fromkeys(followed, Basis(np.array([0, *hazard.cuts, pooled.max()]), 0))
    if hazard.knots == "shared":
        return dict.fromkeys(followed, _splines(pooled, pooled.max(), hazard))
    return {
        study: _splines(time[status != RIGHT_CENSORED], time.max(), hazard)
        for study, (time, status) in followed.items()
    }


def _splines(times: np.ndarray, end: float, hazard: Hazard) -> Basis:
    shares = np.linspace(0, 1, hazard.functions - 2)[1:-1]
    breaks = [0.0]
    for knot in np.quantile(times, shares) if len(times) else []:
        if min(knot - breaks[-1], end - knot) > CLOSEST_KNOTS * end:
            breaks.append(knot)
    return Basis(np.array([*breaks, end]), 3, hazard.shrink_to == "equal_weights")
