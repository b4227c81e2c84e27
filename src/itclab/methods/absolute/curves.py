"""Survival curves, with each patient's influence on any weighted sum of their steps.

That influence is found by running sums, so no array has both patients and times as its axes.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse
from scipy.interpolate import CubicSpline

from itclab.data.arms import EVENT, FollowUp
from itclab.data.integration import Rule
from itclab.data.kaplan_meier import kaplan_meier
from itclab.methods.absolute.quantities import Influence
from itclab.numerics.cox_influence import MOST_LEVERAGE, CoxInfluence

NODES = 128  # log cumulative hazards, at which a regression is averaged over a target
STEP = 1e-5  # of a log hazard, for derivatives


class SurvivalCurve(ABC):
    """One arm's curve, which is 1 before the first of its `times`.

    Attributes
    ----------
    times, survival : arrays (steps,)
    follow_up, weights
        Of the arm's patients.
    """

    times: np.ndarray
    survival: np.ndarray
    follow_up: FollowUp
    weights: np.ndarray

    @property
    def end(self) -> float:
        """The last time at which a patient is followed."""
        return float(self.follow_up.time[self.weights > 0].max())

    def at(self, times: np.ndarray) -> np.ndarray:
        """Return the chance of surviving beyond these times."""
        return np.append(1, self.survival)[np.searchsorted(self.times, times, "right")]

    def at_risk(self, time: float) -> np.ndarray:
        """Return the weights of the patients who have entered by a time, and not left before it."""
        return self.weights[(self.follow_up.entry <= time) & (time <= self.follow_up.time)]

    @abstractmethod
    def influence(self, gradient: np.ndarray) -> Influence:
        """Return the influence on ``gradient @ survival`` of all who are analysed with the arm."""


class KaplanMeier(SurvivalCurve):
    """The Kaplan-Meier curve of some `rows` of a trial's patients, with weights and late entry."""

    def __init__(self, follow_up: FollowUp, weights: np.ndarray, rows: np.ndarray) -> None:
        self._rows = rows & (weights > 0)
        self.follow_up, self.weights = follow_up.take(self._rows), weights[self._rows]
        steps = kaplan_meier(self.follow_up, self.weights)
        self.times, at_risk, events, self.survival = steps.to_numpy()[steps.events > 0].T
        self._hazards = events / at_risk
        self._survivors = np.where(events < at_risk, at_risk - events, np.inf)
        self._span = np.searchsorted(
            self.times, [self.follow_up.entry, self.follow_up.time], "right"
        )

    def influence(self, gradient: np.ndarray) -> Influence:
        """Return the weighted martingale residuals, and the terms of Greenwood's variance."""
        per_event = -np.cumsum((gradient * self.survival)[::-1])[::-1] / self._survivors
        own = np.append(0, per_event)[self._span[1]] * (self.follow_up.status == EVENT)
        residuals = own - self._while_at_risk(per_event * self._hazards)
        variances = self._while_at_risk(per_event**2 * self._hazards * (1 - self._hazards))
        information = self.weights * variances
        leverage = np.minimum(information / (information.sum() or 1), MOST_LEVERAGE)
        everyone = np.zeros((2, len(self._rows)))
        everyone[:, self._rows] = self.weights * [residuals / (1 - leverage), information]
        return Influence(*everyone)

    def _while_at_risk(self, values: np.ndarray) -> np.ndarray:
        on_entry, on_exit = np.cumulative_sum(values, include_initial=True)[self._span]
        return on_exit - on_entry


class CoxSteps(CoxInfluence):
    """A Cox regression whose baseline hazard can be taken at every event time."""

    def _within(self, grid: np.ndarray) -> sparse.csr_array:
        events = np.arange(len(self._times))
        places = np.searchsorted(grid, self._times) - 1, events
        return sparse.csr_array((np.ones(len(events)), places), (len(grid) - 1, len(events)))


class Standardised(SurvivalCurve):
    """A Cox regression's curves on one treatment, averaged over a target from time zero.

    Parameters
    ----------
    fit : CoxSteps
        With covariates centred on the target's means.
    coefficients, times : arrays
        Its coefficients, and its distinct event times.
    terms : array (1 + covariates, coefficients)
        Turns the coefficients into the arm's level and slopes.
    target : Rule
    follow_up : FollowUp
        The arm's own.
    """

    def __init__(
        self,
        fit: CoxSteps,
        coefficients: np.ndarray,
        times: np.ndarray,
        terms: np.ndarray,
        target: Rule,
        follow_up: FollowUp,
    ) -> None:
        self.times, self.follow_up, self.weights = times, follow_up, np.ones(len(follow_up.time))
        self._fit, self._terms, self._grid = fit, terms, np.append(0, times)
        baseline, line = fit.baseline(self._grid).cumsum(), terms @ coefficients
        eta, sd = np.log(baseline) + line[0], np.sqrt(target.covariance.diagonal())
        steps = STEP / np.where(sd > 0, sd, 1)
        # Survival depends on time only through eta, smoothly, so a few averages serve all times.
        nodes = np.linspace(eta[0] - 0.1, eta[-1] + 0.1, NODES)
        risks = np.zeros((len(line), NODES))
        for weights, shifts in target.spread(np.vstack([line[1:], line[1:] + np.diag(steps)])):
            risks -= np.tensordot(weights, np.expm1(-np.exp(shifts[..., None] + nodes)), 1)
        spline = CubicSpline(nodes, risks, axis=1)
        risk, by_level = spline(eta), -spline(eta, 1)[0]
        self.survival = np.minimum.accumulate(np.clip(1 - risk[0], 0, 1))
        self._by_term = np.vstack([by_level, (risk[0] - risk[1:]) / steps[:, None]])
        self._by_baseline = by_level / baseline

    def influence(self, gradient: np.ndarray) -> Influence:
        """Return the influence through the coefficients and the baseline hazard."""
        by_step = np.cumsum((gradient * self._by_baseline)[::-1])[::-1]
        influence = self._fit.on(self._grid, self._by_term @ gradient @ self._terms, by_step)
        return Influence(influence / np.sqrt(1 - self._fit.leverage), influence**2)
