"""The basis functions of a baseline hazard."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.interpolate import BSpline

from itclab.data.arms import EVENT, INTERVAL_CENSORED, LEFT_CENSORED, RIGHT_CENSORED, FollowUp
from itclab.data.integration import Rule
from itclab.data.linking import arms_with_baseline
from itclab.errors import InputError
from itclab.outcomes.hazards.compression import compressed
from itclab.outcomes.hazards.excess_events import largest_excess
from itclab.outcomes.hazards.model import SurvivalModel

if TYPE_CHECKING:
    from itclab.data.network import Network
    from itclab.mlnmr.settings import Hazard

CLOSEST_KNOTS = 1e-3  # as a share of the follow-up
QUANTILES = 12  # the most knots that the default starts with
MOST_FUNCTIONS = 40
FOLLOWS = 0.5  # an excess of events that chance alone seldom passes, once a spline is fitted


@dataclass(frozen=True)
class Basis(SurvivalModel):
    """Proportional hazards on B-splines, whose weights are the exponentials of a random walk.

    They are M-splines but for their heights. These sum to 1, so equal weights give a constant
    hazard, and the unit of time changes only the intercept.

    Attributes
    ----------
    breaks : array
        Zero, the interior knots and the end of follow-up.
    degree : {0, 3}
    bathtub : bool
        Give each function the same area instead.
    steps_by_time : bool
        Make a step's variance grow with the time that it spans. Knots that follow the data crowd
        where the hazard changes, so their steps are equal.
    """

    breaks: np.ndarray
    degree: int
    bathtub: bool = False
    steps_by_time: bool = False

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
        if self.steps_by_time:
            knots = self._spline.t
            walk *= np.sqrt((knots[4:-1] - knots[1:-4]) / (3 * self.breaks[-1]))
        return walk - walk.mean(axis=0)

    def values(self, times: np.ndarray) -> np.ndarray:
        """Return the functions at these times. A step's interval is closed on the right."""
        return np.maximum(self._spline(np.nextafter(times, 0)), 0)

    def integrals(self, times: np.ndarray) -> np.ndarray:
        """Return the functions' integrals from zero."""
        return self._spline.antiderivative()(times)

    def log_survival(self, time: float, predictor: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Return the log survival. The shapes are the functions' log weights."""
        return -np.exp(predictor) * (self.integrals(np.array(time)) @ np.exp(shapes[: self.size]))

    def log_hazard(self, time: float, predictor: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Return the log hazard."""
        return predictor + np.log(self.values(np.array(time)) @ np.exp(shapes[: self.size]))

    def averaged(
        self,
        times: np.ndarray,
        rule: Rule,
        level: np.ndarray,
        slopes: np.ndarray,
        shapes: np.ndarray,
    ) -> np.ndarray:
        """Return the marginal curves, several times as fast as a general model can."""
        weights = np.exp(level + shapes[: self.size])
        cumulative = self.integrals(times) @ weights
        # Survival is taken relative to that at the lowest rate, so the average cannot underflow.
        lowest = np.exp(np.min([shifts.min(axis=0) for _, shifts in rule.spread(slopes)], axis=0))
        survival, density = np.zeros((2, *cumulative.shape))
        for shares, shifts in rule.spread(slopes):
            rates = np.exp(shifts)
            excess = lowest - rates
            for j, hazard in enumerate(cumulative):
                alive = np.exp(excess * hazard)
                survival[j] += shares @ alive
                alive *= rates
                density[j] += shares @ alive
        hazard = self.values(times) @ weights * density / survival
        return np.array([np.log(survival) - lowest * cumulative, np.log(hazard)])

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
    """Return the basis of each study that has survival times. Linked studies have the same one."""
    followed = {
        study: FollowUp(*np.hstack([arm.follow_up for arm in arms if arm.follow_up]))
        for study in network.studies
        if (arms := arms_with_baseline(network, study))[0].follow_up
    }
    if not followed:
        return {}
    everyone = FollowUp(*np.hstack([arm.follow_up for arm in network.arms if arm.follow_up]))
    if hazard.shape != "mspline":
        end = everyone.time.max()
        if hazard.cuts and hazard.cuts[-1] >= end:
            raise InputError(f"cuts must come before the largest time, which is {end:g}")
        return dict.fromkeys(followed, Basis(np.array([0, *hazard.cuts, end]), 0))
    if hazard.knots == "shared":
        return dict.fromkeys(followed, _splines(everyone, everyone.time, hazard))
    return {
        study: _splines(own, own.time[own.status != RIGHT_CENSORED], hazard)
        for study, own in followed.items()
    }


def _splines(follow_up: FollowUp, times: np.ndarray, hazard: Hazard) -> Basis:
    """Put knots at quantiles of these times and, unless their number is given, where needed."""
    count = hazard.functions - 4 if hazard.functions else min(int(np.cbrt(len(times))), QUANTILES)
    knots = np.quantile(times, np.linspace(0, 1, count + 2)[1:-1]) if len(times) else np.empty(0)
    end = follow_up.time.max()
    if not hazard.functions and len(knots):
        # A hazard that falls to a plateau does so after most events, where quantiles put no knot.
        pieces = int(np.clip(np.ceil(np.log2(end / knots[-1])), 1, 5))
        knots = np.append(knots, np.geomspace(knots[-1], end, pieces + 1)[1:-1])
    bathtub = hazard.shrink_to == "equal_weights"
    basis = Basis(_spaced(knots, end), 3, bathtub, bool(hazard.functions) and not bathtub)
    exact = (follow_up.status <= EVENT).all() and len(knots)
    return _following(basis, follow_up) if exact and not hazard.functions else basis


def _following(basis: Basis, follow_up: FollowUp) -> Basis:
    """Halve the intervals around the worst misfit, until the basis can follow the events."""
    while basis.size < MOST_FUNCTIONS:
        time, excess = largest_excess(follow_up, _best_hazard(basis, follow_up))
        breaks, worst = basis.breaks, np.searchsorted(basis.breaks, time) - 1
        middles = ((breaks[1:] + breaks[:-1]) / 2)[max(worst - 1, 0) : worst + 2]
        finer = _spaced(np.append(breaks[1:-1], middles), breaks[-1])
        if excess < FOLLOWS or len(finer) <= len(breaks):
            break
        basis = replace(basis, breaks=finer)
    return basis


def _best_hazard(basis: Basis, follow_up: FollowUp) -> Callable[[np.ndarray], np.ndarray]:
    """Return the cumulative hazard of greatest likelihood, found by the EM algorithm."""
    rows, patients = compressed(follow_up._replace(entry=0 * follow_up.entry), basis.breaks)
    exposure = patients @ basis.integrals(rows.time) - basis.integrals(follow_up.entry).sum(axis=0)
    values, events = basis.values(rows.time), patients * (rows.status == EVENT)
    weights = np.ones(basis.size)
    for _ in range(100):
        weights *= events / (values @ weights + 1e-300) @ values / np.maximum(exposure, 1e-300)
    return lambda times: basis.integrals(times) @ weights


def _spaced(knots: np.ndarray, end: float) -> np.ndarray:
    """Return zero, the knots that keep clear of each other, and the end."""
    breaks = [0.0]
    for knot in np.sort(knots):
        if min(knot - breaks[-1], end - knot) > CLOSEST_KNOTS * end:
            breaks.append(knot)
    return np.array([*breaks, end])
