"""Importance sampling: Python proposes the draws, and Stan's density weighs them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from itclab.errors import FitError
from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.diagnostics import Diagnostics
from itclab.numerics.resampling import effective_size, systematic_sample

WANTED_ESS = 0.6  # of the weights, for each draw
VAST = 250_000  # candidates, which one stray weight is no reason to exceed


class Proposal(NamedTuple):
    """Candidate draws, and their log densities up to a constant."""

    candidates: np.ndarray
    log_density: np.ndarray


class ImportanceSampler:
    """Keeps every candidate that it has weighed, so that a larger sample builds on a smaller.

    Parameters
    ----------
    propose : callable
        Gives so many candidates. Their densities lack the same constant at every call.
    most_candidates : int
        For each draw, where uneven weights call for more than one.
    """

    def __init__(
        self,
        design: Design,
        engine: Engine,
        propose: Callable[[int], Proposal],
        most_candidates: int,
        rng: np.random.Generator,
    ) -> None:
        self.design, self.engine, self.propose, self.rng = design, engine, propose, rng
        self.most_candidates = most_candidates
        self.candidates = np.empty((0, len(design.names) + len(design.scales)))
        self.log_ratios, self.efficiency = np.empty(0), 1.0

    def __call__(self, n: int) -> tuple[np.ndarray, Diagnostics]:
        """Return n equally weighted draws, as one chain, and their diagnostics."""
        self._extend(n)
        if self.most_candidates > 1:
            self._extend(n)  # now that the efficiency is known
        weights, pareto_k = self._weights()
        # Copies stay side by side, so that ESS computed from the draws sees them for what they are.
        chosen = systematic_sample(n * weights / weights.sum(), self.rng)
        draws = self.candidates[None, chosen]
        return draws, Diagnostics(
            "importance",
            np.delete(draws, np.flatnonzero(self.design.columns("intercept")), axis=2),
            weight_ess=float(min(effective_size(weights), effective_size(np.bincount(chosen)))),
            pareto_k=pareto_k,
            candidates=len(weights),
            evaluations=len(weights),
        )

    def _extend(self, n: int) -> None:
        if (wanted := self._wanted(n, self.efficiency)) > max(VAST, n):
            weights, _ = self._weights()
            wanted = min(wanted, self._wanted(n, float(effective_size(weights)) / len(weights)))
        if (more := wanted - len(self.log_ratios)) > n / 10:
            with np.errstate(all="ignore"):  # a candidate far in a tail gets no weight
                candidates, log_proposal = self.propose(more)
            log_ratios = self.engine.density(candidates) - log_proposal
            self.candidates = np.vstack([self.candidates, candidates])
            self.log_ratios = np.append(self.log_ratios, log_ratios)
            self.efficiency = float(effective_size(np.exp(self._relative()))) / wanted

    def _wanted(self, n: int, efficiency: float) -> int:
        return round(n * np.clip(WANTED_ESS / efficiency, 1, self.most_candidates))

    def _relative(self) -> np.ndarray:
        if not np.isfinite(self.log_ratios).any():
            raise FitError("no candidate draw has a finite density")
        # An impossible draw has no weight, but ArviZ needs finite values.
        return np.fmax(self.log_ratios - np.nanmax(self.log_ratios), -700)

    def _weights(self) -> tuple[np.ndarray, float]:
        try:
            log_weights, pareto_k = array_stats.psislw(-self._relative())  # ArviZ negates them
        except ValueError as error:
            raise FitError(f"the weights have no tail to smooth: {error}") from None
        if not np.isfinite(weights := np.exp(log_weights)).all():
            raise FitError("no candidate draw has any posterior weight")
        return weights, float(pareto_k)
