"""Simulate the two trials, and estimate B against A by four methods, or five in the extension."""

import math
from collections.abc import Sequence
from itertools import batched
from typing import Any

import numpy as np

from itclab.data.integration import Normal
from itclab.methods.effect import Effect, count_contrast
from itclab.methods.maic import weighted_contrast
from itclab.methods.stc import OutcomeModel
from itclab.numerics.links import LINKS
from itclab.study.replicate import Replicate
from scripts.target_scoring.settings import DataFactors, Design
from scripts.target_scoring.trials import Trials
from scripts.target_scoring.truth import lines, risk

# Replicates fitted together. More would not fit in the processor's cache.
BLOCK = 100


def generate(design: Design, factors: DataFactors, rng: np.random.Generator) -> Trials:
    """Draw one pair of trials."""
    a, b, c = lines(design, factors)
    n = design.arm_size
    x = rng.normal(design.ac_mean, design.covariate_sd, 2 * n)
    log_odds = np.concatenate([a.intercept + a.slope * x[:n], c.intercept + c.slope * x[n:]])
    y = rng.random(2 * n) < LINKS["logit"].inverse(log_odds)
    # A count drawn at the marginal risk has the same law as one from simulated patients.
    b_events, c_events = (rng.binomial(n, risk(design, line, design.bc_mean)) for line in (b, c))
    return Trials(x, y, b_events, c_events)


def estimate(design: Design, factors: DataFactors, trials: Sequence[Trials]) -> dict[str, Effect]:
    """Give each method's estimates of B against A, for all the replicates at once."""
    x, y, b_events, c_events = (np.array(part, dtype=float) for part in zip(*trials, strict=True))
    x, n = x[..., None], design.arm_size
    on_a = np.arange(2 * n) < n
    bc_mean, sd = np.array([design.bc_mean]), np.array([design.covariate_sd])
    bc_population = Normal(bc_mean, np.diag(sd))
    target = Normal(np.array([factors.target_mean]), np.diag(sd))

    bc = count_contrast(b_events, n, c_events, n)
    model = OutcomeModel.fit(x, y, on_a)
    return {
        "bucher": bc.minus(count_contrast(y[:, :n].sum(axis=1), n, y[:, n:].sum(axis=1), n)),
        "maic": bc.minus(weighted_contrast(x, y, on_a, bc_mean, sd)),
        "stc": bc.minus(model.marginal(bc_population)),
        "stc_2stage": model.two_stage(bc, bc_population, target),
    }


def analyse_batch(replicates: Sequence[Replicate]) -> list[list[dict[str, Any]]]:
    """Give each replicate a row for each method. One method's failure spares the others."""
    analysed = [
        rows for block in batched(replicates, BLOCK, strict=False) for rows in _analyse_block(block)
    ]
    if replicates[0].analysis.with_mlnmr:
        # Imported here, so that the other arm's jobs do not wait for the sampler's libraries.
        from scripts.target_scoring.mlnmr import mlnmr_row

        for each, rows in zip(replicates, analysed, strict=True):
            rows.append(mlnmr_row(each.design, each.factors, each.data, each.seed("mlnmr")))
    return analysed


def _analyse_block(replicates: Sequence[Replicate]) -> list[list[dict[str, Any]]]:
    first = replicates[0]
    effects = estimate(first.design, first.factors, [each.data for each in replicates])
    by_method = [
        [_row(method, *pair) for pair in zip(e.estimate.tolist(), e.se.tolist(), strict=True)]
        for method, e in effects.items()
    ]
    return [list(rows) for rows in zip(*by_method, strict=True)]


def _row(method: str, value: float, se: float) -> dict[str, Any]:
    failure = f"{method} gave no estimate" if math.isnan(value) else None
    return {"method": method, "estimate": value, "se": se, "failure": failure}
