"""A two-arm trial's replicates as stacked arrays, and what is published of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from itclab.data.arms import FollowUp
from itclab.data.dispersion import ENOUGH, NEGLIGIBLE
from itclab.methods.effect import Effect, arm_level
from itclab.numerics.cox import fit_cox
from itclab.numerics.links import LINKS
from itclab.simulation.generator import Trials


@dataclass(frozen=True)
class Stack:
    """One trial in several replicates. Every array but `treated` has a leading axis of these.

    Attributes
    ----------
    x : array (replicates, patients, covariates)
    total, size : arrays (replicates, patients)
        Each patient's outcome or status, and their exposure, their time or else 1.
    treated : array (patients,) of bool
        False on the common comparator.
    times : FollowUp or None
    """

    x: np.ndarray
    total: np.ndarray
    size: np.ndarray
    treated: np.ndarray
    times: FollowUp | None

    @classmethod
    def of(cls, replicates: Sequence[Trials], study: str, treatment: str) -> Self:
        """Stack a trial in which one arm has this treatment."""
        each = [trials.patients[study] for trials in replicates]
        treated = each[0]["treatment"] == list(replicates[0].simulate.treatments).index(treatment)
        # Patients lie side by side in memory, so that NumPy's inner loops run along them.
        x = np.array([own["x"].T for own in each]).mT
        keys = each[0].keys() - {"x", "treatment"}
        columns = {key: np.array([own[key] for own in each], float) for key in keys}
        if "time" in columns:
            time, status = columns["time"], columns["status"]
            zeros = np.broadcast_to(0.0, time.shape)
            return cls(x, status, time, treated, FollowUp(time, status, zeros, zeros))
        total = columns["outcome"]
        return cls(x, total, columns.get("exposure", np.ones_like(total)), treated, None)

    @property
    def arms(self) -> np.ndarray:
        """Patients by arms, the treated first, so that a product with it sums each arm."""
        return np.column_stack([self.treated, ~self.treated]).astype(float)

    def arm_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the baseline table's means and SDs, each as replicates by covariates by arms."""
        return _moments(self.x.mT, self.arms)

    def copula(self) -> np.ndarray:
        """Return each `itclab.data.copula.pooled_correlation`, provided that no values are tied."""
        n = self.x.shape[1]
        ranks = np.empty(self.x.mT.shape)
        np.put_along_axis(ranks, self.x.mT.argsort(), np.arange(n) - (n - 1) / 2, axis=-1)
        return 2 * np.sin(np.pi / 6 * (ranks @ ranks.mT) * 12 / (n**3 - n))

    def fewest(self, link: str, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Return the least weighted number of events, or of patients without one, in an arm."""
        least = np.full(len(self.total), np.inf)
        for limit in LINKS[link].family.limits:
            cells = (weights * np.abs(self.total - limit)) @ self.arms
            least = np.minimum(least, cells.min(axis=1))
        return least

    def contrast(self, link: str, lender: Self | None = None) -> Effect:
        """Return the unadjusted effect, as `itclab.methods.pooling.edges.Unadjusted` finds it.

        It is NaN where that takes special steps. A count that is published as totals takes its
        dispersion from the `lender`'s patients.
        """
        family, arms = LINKS[link].family, self.arms
        if self.times:
            fit = fit_cox(1.0 * self.treated[:, None], self.times.time, self.times.status)
            estimate = np.where(
                fit.converged & (self.fewest(link) > 0), fit.coefficients[:, 0], np.nan
            )
            return Effect(estimate, np.sqrt(fit.covariance[:, 0, 0]))
        if family.free_scale:
            levels, sds = _moments(self.total, arms)
            se = sds / np.sqrt(arms.sum(axis=0))
        else:
            counts, sizes = self.total @ arms, self.size @ arms
            inflation = 1 + counts * self._dispersion(lender) if family.has_exposure else 1
            empty = self.fewest(link)[:, None] == 0
            levels, se = arm_level(counts / inflation, sizes / inflation, link, empty)
            for limit in family.limits:  # such a trial is left out, and not corrected
                levels[(self.total == limit).all(axis=1)] = np.nan
        return Effect(levels[:, 0], se[:, 0]).minus(Effect(levels[:, 1], se[:, 1]))

    def _dispersion(self, lender: Self | None) -> np.ndarray:
        """Return the k with which each arm's total count has variance m + k m²."""
        arms, n = self.arms, self.arms.sum(axis=0)
        if lender:
            unevenness = np.mean(lender.size**2, axis=1) / lender.size.mean(axis=1) ** 2
            return lender._patients_k()[1] * unevenness[:, None] / n
        own, pooled = self._patients_k()
        large = np.minimum(n, self.total @ arms) >= ENOUGH
        return np.where(large, own, pooled) * (self.size**2 @ arms) / (self.size @ arms) ** 2

    def _patients_k(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `itclab.data.dispersion.dispersions` about each arm's rate: by arm, and pooled."""
        arms, n = self.arms, self.arms.sum(axis=0)
        means = self.size * ((self.total @ arms / (self.size @ arms)) @ arms.T)
        excess = (self.total - means) ** 2 @ arms * n / (n - 1) - means @ arms
        by_arm = np.array([excess, means**2 @ arms])
        own, pooled = (
            np.where((top > NEGLIGIBLE * bottom) & (bottom > 0), top / bottom, 0)
            for top, bottom in (by_arm, by_arm.sum(axis=2, keepdims=True))
        )
        return own, pooled


def _moments(values: np.ndarray, arms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each arm's mean and sample SD of values (..., patients)."""
    n = arms.sum(axis=0)
    means = values @ arms / n
    return means, np.sqrt((values - means @ arms.T) ** 2 @ arms / (n - 1))
