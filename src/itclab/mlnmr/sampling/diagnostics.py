"""Whether a posterior sample can be trusted."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from arviz_stats.base import array_stats

MAX_PARETO_K = 0.7
MAX_RHAT = 1.05
MAX_LIMIT_ERROR = 0.1
MIN_ESS = 100
MIN_BFMI = 0.3
TRANSITIONS_PER_FAULT = 5000  # a rarer divergence moves no printed limit


def pareto_limit(draws: int) -> float:
    """Return the largest Pareto k that so many draws can bear (Vehtari and others, 2024)."""
    return min(1 - 1 / np.log10(draws), MAX_PARETO_K)


@dataclass(frozen=True)
class Diagnostics:
    """Checks of one attempt at sampling. Those that its sampler lacks are NaN.

    Attributes
    ----------
    sampler : {"importance", "nuts"}
    draws : array (chains, draws, parameters)
        The parameters that are checked.
    attempts : int
        The number of attempts, this one included.
    weight_ess, pareto_k : float
        The effective size of the importance weights, once resampled, and the shape of their tail.
    candidates : int
        The number of draws that were weighed, or of NUTS transitions after warm-up.
    evaluations : int
        Of the density, with or without its gradient.
    divergences, depth_hits : int
        NUTS transitions that diverged, or that reached the largest tree depth.
    min_bfmi : float
        The least energy fraction of missing information over the chains.
    limit_error : float
        The largest Monte Carlo error of a treatment effect's 95% limit, in posterior SDs, if the
        number of draws was left to the sampler.
    """

    sampler: Literal["importance", "nuts"]
    draws: np.ndarray = field(repr=False)
    attempts: int = 1
    weight_ess: float = np.nan
    pareto_k: float = np.nan
    divergences: int = 0
    depth_hits: int = 0
    min_bfmi: float = np.nan
    candidates: int = 0
    evaluations: int = 0
    limit_error: float = np.nan

    def __repr__(self) -> str:
        return f"Diagnostics: {self.summary}"

    @property
    def summary(self) -> str:
        """The verdict, the sampler's main checks and any that failed, in a line."""
        if self.sampler == "importance":
            checks = f"importance sampling, Pareto k {self.pareto_k:.2f}"
        else:
            checks = f"NUTS, largest R-hat {self.max_rhat:.3f}, divergences {self.divergences}"
        verdict = f"{self.status} ({checks}, least ESS {self.min_ess:,.0f})"
        return "; ".join([verdict, *self.problems])

    @cached_property
    def max_rhat(self) -> float:
        """The largest rank-normalised R-hat. Importance draws form no chains, so have none."""
        if self.sampler == "importance":
            return np.nan
        return float(array_stats.rhat(self.draws, chain_axis=0, draw_axis=1).max())

    @cached_property
    def min_ess(self) -> float:
        """The least bulk ESS, or the weights' effective size if that is smaller."""
        bulk = array_stats.ess(self.draws, chain_axis=0, draw_axis=1).min()
        return float(np.fmin(bulk, self.weight_ess))

    @cached_property
    def min_tail_ess(self) -> float:
        """The least ESS of the 5% and 95% quantiles."""
        tails = array_stats.ess(self.draws, 0, 1, method="tail", prob=(0.05, 0.95))
        return float(np.fmin(tails.min(), self.weight_ess))

    @cached_property
    def problems(self) -> list[str]:
        """The checks that failed, in words."""
        if self.sampler == "importance":
            limit = pareto_limit(self.candidates or self.draws.shape[1])
            checks = {
                f"Pareto k is {self.pareto_k:.2f}": not self.pareto_k <= limit,
                f"the weights' ESS is {self.weight_ess:.0f}": self.weight_ess
                < self.draws.shape[1] / 5,
            }
        else:
            allowed = self.candidates // TRANSITIONS_PER_FAULT
            checks = {
                f"{self.divergences} transitions diverged": self.divergences > allowed,
                f"{self.depth_hits} transitions reached the largest tree depth": self.depth_hits
                > allowed,
                f"E-BFMI is {self.min_bfmi:.2f}": self.min_bfmi < MIN_BFMI,
                f"R-hat is {self.max_rhat:.3f}": self.max_rhat > MAX_RHAT,
                f"bulk ESS is {self.min_ess:.0f}": self.min_ess < MIN_ESS,
                f"tail ESS is {self.min_tail_ess:.0f}": self.min_tail_ess < MIN_ESS,
            }
        unstable = f"an interval's limit has a Monte Carlo error of {self.limit_error:.2f} SDs"
        checks[unstable] = self.limit_error > MAX_LIMIT_ERROR
        return [problem for problem, failed in checks.items() if failed]

    @property
    def status(self) -> Literal["passed", "failed", "unknown"]:
        """The verdict: unknown if nothing failed but a check could not be computed."""
        if self.problems:
            return "failed"
        unknown = (
            self.sampler == "nuts" and np.isnan([self.max_rhat, self.min_ess, self.min_bfmi]).any()
        )
        return "unknown" if unknown else "passed"
