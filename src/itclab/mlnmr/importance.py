"""Importance sampling: Python proposes the draws, and Stan's density weighs them."""

import numpy as np
from arviz_stats.base import array_stats

from itclab.errors import FitError
from itclab.mlnmr.design import Design
from itclab.mlnmr.diagnostics import Diagnostics
from itclab.mlnmr.proposal import Proposal
from itclab.mlnmr.stan import StanData, total_densities
from itclab.numerics.resampling import effective_size, systematic_sample


def importance_sample(
    design: Design, data: StanData, proposal: Proposal, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, Diagnostics]:
    """Return n equally weighted draws, as one chain, and their diagnostics."""
    centre, candidates, log_proposal = proposal
    log_likelihood, log_prior = total_densities(data, np.vstack([centre, candidates]))
    log_ratios = (log_likelihood + log_prior)[1:] - log_proposal
    if not np.isfinite(log_ratios).any():
        raise FitError("no candidate draw has a finite density")
    # An impossible draw has no weight. ArviZ needs finite values, and negates what it is given.
    log_ratios = np.fmax(log_ratios - np.nanmax(log_ratios), -700)
    try:
        log_weights, pareto_k = array_stats.psislw(-log_ratios)
    except ValueError as error:
        raise FitError(f"the weights have no tail to smooth: {error}") from None
    weights = np.exp(log_weights)
    if not np.isfinite(weights).all():
        raise FitError("no candidate draw has any posterior weight")
    # Copies stay side by side, so that ESS computed from the draws sees them for what they are.
    chosen = systematic_sample(n * weights / weights.sum(), rng)
    draws = candidates[None, chosen]
    weight_ess = min(effective_size(weights), effective_size(np.bincount(chosen)))
    return draws, Diagnostics(
        "importance",
        draws[..., np.sum(design.roles == "intercept") :],
        weight_ess=float(weight_ess),
        pareto_k=float(pareto_k),
    )
