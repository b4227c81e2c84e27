"""The likelihood of trials with few events, whose own estimates are far from normal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import connected_components

from itclab.data.arms import FollowUp
from itclab.methods.effect import with_halves
from itclab.numerics.cox import RiskSets
from itclab.numerics.links import LINKS

FEW = 10  # events, or non-events, in an arm, below which its trial is sparse
LEAST_WEIGHT = 1e-9


@dataclass(frozen=True)
class Events:
    """One trial's events, by arm.

    Attributes
    ----------
    counts, sizes : arrays
        Each arm's events, and its patients or time at risk.
    ordering : (arms, arms) array of bool
        Whether the row's arm had an event that a patient of the column's arm escaped. If so, the
        likelihood falls as the row's arm sinks far below the column's.
    at_risk : (risk sets, arms) array, optional
        For survival, the patients at risk at each event, less Efron's share of its ties.
    repeats : array, optional
        The number of events that each risk set stands for.
    """

    link: str
    counts: np.ndarray
    sizes: np.ndarray
    ordering: np.ndarray
    at_risk: np.ndarray | None = None
    repeats: np.ndarray | None = None

    @classmethod
    def of(cls, link: str, counts: np.ndarray, sizes: np.ndarray) -> Self:
        """Describe a binary outcome or a count."""
        escaped = (counts < sizes) | LINKS[link].family.has_exposure
        return cls(link, counts, sizes, np.outer(counts > 0, escaped))

    @classmethod
    def of_times(cls, times: FollowUp, membership: np.ndarray) -> Self:
        """Summarise survival times. `membership` is (patients, arms), and marks each one's arm."""
        sets = RiskSets(times.time, times.status, times.entry)
        _, left = sets.efron(np.ones((1, len(membership))))
        at_risk = sets.over_rows(membership[sets.order].T, left).T
        totals = np.array([times.status, times.time - times.entry]) @ membership
        ordering = membership[sets.order[sets.events]].T @ at_risk > 0
        return cls("log", totals[0], totals[1], ordering, at_risk, np.ones(len(at_risk)))

    @property
    def fewest(self) -> float:
        """The least number of events, or of patients without one, in any arm."""
        rates = LINKS[self.link].family.has_exposure
        cells = self.counts if rates else [self.counts, self.sizes - self.counts]
        return float(np.min(cells))

    def with_halves(self, share: float) -> Self:
        """Add this share of the continuity correction to every arm."""
        counts, sizes = with_halves(self.counts, self.sizes, self.link, share)
        added = replace(self, counts=counts, sizes=sizes)
        if self.at_risk is None or self.repeats is None:
            return added
        # The added events have no times, so each arm is at risk of them as it was overall.
        repeats = np.append(self.repeats, np.sum(counts - self.counts))
        return replace(added, at_risk=np.vstack([self.at_risk, sizes]), repeats=repeats)


def separated(trials: Sequence[Events], x: Sequence[np.ndarray], held: np.ndarray) -> np.ndarray:
    """Say which trials' likelihoods rise without limit, as in Albert and Anderson (1984).

    Parameters
    ----------
    trials : sequence of Events
    x : sequence of (arms, columns) arrays
        Each trial's design.
    held : (rows, columns) array
        The design of contrasts that other trials keep finite.
    """
    orderings = [trial.ordering for trial in trials]
    found = np.array([not _linked(ordering) for ordering in orderings])
    one_way = [np.nonzero(o & ~o.T) for o in orderings]
    gaps = np.vstack([own[i] - own[j] for own, (i, j) in zip(x, one_way, strict=True)])
    if not len(gaps):
        return found
    both_ways = [np.nonzero(np.triu(o & o.T, 1)) for o in orderings]
    level = np.vstack([held, *(own[i] - own[j] for own, (i, j) in zip(x, both_ways, strict=True))])
    # Look for a direction that closes no gap, and opens as many as it can.
    n, columns = gaps.shape
    result = linprog(
        np.append(np.zeros(columns), -np.ones(n)),
        A_ub=sparse.hstack([sparse.coo_array(-gaps), sparse.eye_array(n)]),
        b_ub=np.zeros(n),
        A_eq=sparse.hstack([sparse.coo_array(level), sparse.coo_array((len(level), n))]),
        b_eq=np.zeros(len(level)),
        bounds=[(None, None)] * columns + [(0, 1)] * n,
    )
    owners = np.repeat(np.arange(len(x)), [len(i) for i, _ in one_way])
    found[owners[result.x[columns:] > 0.5]] = True
    return found


def _linked(ordering: np.ndarray) -> bool:
    """Say whether events compare all the arms. If not, the likelihood is flat in some contrast."""
    links = ordering | ordering.T | np.eye(len(ordering), dtype=bool)
    return bool(links.all() or connected_components(links)[0] == 1)


class Likelihood:
    """Several trials' events, arm after arm: binomial, Poisson, or Cox's partial likelihood."""

    def __init__(self, trials: Sequence[Events]) -> None:
        self.link, self.family = LINKS[trials[0].link], LINKS[trials[0].link].family
        self.counts, self.sizes = np.hstack([(trial.counts, trial.sizes) for trial in trials])
        self.trial = np.repeat(np.arange(len(trials)), [len(trial.counts) for trial in trials])
        self.at_risk = None
        if trials[0].at_risk is not None:
            self.at_risk = sparse.block_diag([sparse.coo_array(t.at_risk) for t in trials], "csr")
            self.repeats = np.concatenate([t.repeats for t in trials if t.repeats is not None])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Give each arm the sum of the values of its trial's arms."""
        return np.bincount(self.trial, values)[self.trial]

    def start(self) -> np.ndarray:
        """Return the linear predictors at which no treatment has an effect."""
        mean = self.totals(self.counts) / self.totals(self.sizes)
        return self.link.forward(mean)

    def score_and_weight(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each arm's score, and its information, at these linear predictors."""
        score, weight = self._glm(eta) if self.at_risk is None else self._cox(eta, self.at_risk)
        return score, np.maximum(weight, LEAST_WEIGHT)

    def _glm(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unit = self.family.score_and_information(self.link, self.counts / self.sizes, eta)
        score, weight = self.sizes * np.array(unit)
        # An intercept for each small trial inflates the effects. This is the part of Firth's
        # adjustment that comes from the intercepts; it vanishes for a rate.
        up, down = (self.link.slope(at, self.link.inverse(at)) for at in (eta + 1e-3, eta - 1e-3))
        bend = (up - down) / (1e-3 * (up + down) + 1e-300)
        share = weight / self.totals(weight)
        return score + share * (bend - self.totals(share * bend)) / 2, weight

    def _cox(self, eta: np.ndarray, at_risk: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        risk = np.exp(eta)
        total = at_risk @ risk
        expected = risk * (self.repeats / total @ at_risk)
        variance = expected - risk**2 * (self.repeats / total**2 @ at_risk**2)
        # Scale the arms' expected events so that they have the partial likelihood's information.
        poisson = expected * (1 - expected / self.totals(expected))
        return self.counts - expected, expected * self.totals(variance) / self.totals(poisson)
