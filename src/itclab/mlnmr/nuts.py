"""NUTS on whitened coefficients, repeated with more care while its diagnostics fail."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from itclab.mlnmr.diagnostics import Diagnostics
from itclab.mlnmr.settings import Sampler
from itclab.mlnmr.stan import StanData, program, workspace


@dataclass(frozen=True)
class Attempt:
    """The settings of one run."""

    warmup: int
    target_acceptance: float
    metric: str
    thin: int = 1
    max_depth: int = 10


def nuts_samples(
    data: StanData, sampler: Sampler, rng: np.random.Generator, attempts_made: int
) -> Iterator[tuple[np.ndarray, Diagnostics]]:
    """Yield the draws and diagnostics of ever more careful runs, on data set to sample."""
    attempts = [
        Attempt(sampler.warmup, sampler.target_acceptance, "diag_e"),
        Attempt(max(sampler.warmup, 500), max(sampler.target_acceptance, 0.95), "diag_e"),
        Attempt(max(sampler.warmup, 1000), max(sampler.target_acceptance, 0.99), "diag_e", 2, 12),
    ]
    for number, attempt in enumerate(attempts, attempts_made + 1):
        yield _run(data, sampler, attempt, int(rng.integers(2**31)), number)


def _run(
    data: StanData, sampler: Sampler, attempt: Attempt, seed: int, number: int
) -> tuple[np.ndarray, Diagnostics]:
    with workspace(data) as path:
        run = program().sample(
            path,
            chains=sampler.chains,
            parallel_chains=sampler.cores,
            seed=seed,
            inits=1.0,
            iter_warmup=attempt.warmup,
            iter_sampling=attempt.thin * -(-sampler.draws // sampler.chains),
            thin=attempt.thin,
            metric=attempt.metric,
            adapt_delta=attempt.target_acceptance,
            max_treedepth=attempt.max_depth,
            # Whitened coefficients need little time to reach the posterior.
            adapt_init_phase=max(attempt.warmup // 10, 1),
            adapt_metric_window=max(attempt.warmup // 5, 1),
            adapt_step_size=max(attempt.warmup // 4, 1),
            sig_figs=10,
            output_dir=path.parent,
            show_progress=False,
        )
        draws = run.stan_variable("draw").reshape(sampler.chains, -1, data["n_free"])
        steps = run.method_variables()
    return draws, Diagnostics(
        "nuts",
        draws,
        attempts=number,
        divergences=int(steps["divergent__"].sum()),
        depth_hits=int(np.sum(steps["treedepth__"] >= attempt.max_depth)),
        min_bfmi=float(array_stats.bfmi(steps["energy__"].T).min()),
    )
