"""Draw until the limits of the treatment effects' intervals hardly depend on the seed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from itclab.mlnmr.engines.base import StanData
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.diagnostics import Diagnostics
from itclab.outcomes.arm_model import NORMAL, POINTS

Sample = tuple[np.ndarray, Diagnostics]

FIRST_DRAWS, MOST_DRAWS = 2000, 100_000
# The Monte Carlo error of a limit, in posterior SDs: the aim, and what will do for a slow model.
AIM, ENOUGH = 0.02, 0.07
BUDGET = 4e7  # evaluations times terms, within which a model is not slow
TAIL, BATCH = 0.025, 25


def until_stable(design: Design, data: StanData, sample: Callable[[int], Sample]) -> Sample:
    """Repeat a sampler with more draws, for as long as its checks pass and its limits need them."""
    n = FIRST_DRAWS
    while True:
        chains, diagnostics = sample(n)
        if diagnostics.status != "passed":
            return chains, diagnostics
        error = limit_error(design, chains)
        affordable = n * BUDGET / (diagnostics.evaluations * _terms(data))
        needed = n * (error / np.array([ENOUGH, AIM])) ** 2
        wanted = min(np.clip(affordable, *needed), 10 * n, MOST_DRAWS)
        # The error is itself estimated, so neither a small shortfall nor a vast one is trusted.
        if not wanted > 1.5 * n:
            return chains, replace(diagnostics, limit_error=error)
        n = int(np.ceil(wanted / 1000)) * 1000


def limit_error(design: Design, chains: np.ndarray) -> float:
    """Return the largest error of a 95% limit of any effect against the anchor, in its SDs.

    The share of draws beyond a limit has its error from batch means, which allow for copies and
    for autocorrelation. The spacing of the quantiles there turns that into the limit's error.
    """
    levels = design.treatments[:, 0]
    contrasts = levels - levels[design.network.index(design.network.anchor)]
    effects = contrasts[contrasts.any(axis=1)] @ np.concatenate(chains)[:, : levels.shape[1]].T
    n = effects.shape[1] // BATCH * BATCH
    errors = []
    for side in effects[:, :n], -effects[:, :n]:
        below, limit, above = np.quantile(side, TAIL * np.array([0.5, 1, 1.5]), axis=1)
        shares = (side <= limit[:, None]).reshape(len(side), -1, BATCH).mean(axis=2)
        errors.append(shares.std(axis=1) / np.sqrt(n / BATCH) * (above - below) / TAIL)
    return float(np.max(errors / effects.std(axis=1), initial=0))


def _terms(data: StanData) -> float:
    """Count roughly what one evaluation of the density has to compute."""
    _, _, integration, _, first, last, x_first, x_last = np.transpose(data["blocks"])
    points = np.select(
        [integration == POINTS, integration == NORMAL], [x_last - x_first + 1, data["n_nodes"]], 1
    )
    grids = 100 * data["n_products"]  # on which the trials' intercepts are proposed
    return np.sum((last - first + 1) * points + 10) + 5 * data["n_coef"] + grids
