"""NUTS on whitened coefficients, around each mode of the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import softmax

from itclab.mlnmr.engines.base import Engine, NutsSettings
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.diagnostics import Diagnostics
from itclab.mlnmr.sampling.laplace import Laplace
from itclab.mlnmr.sampling.peaks import regions
from itclab.mlnmr.sampling.whitening import Whitening
from itclab.mlnmr.settings import Sampler
from itclab.numerics.normalising import log_normalising_constant

STAYS = 0.5  # the least share of each chain that must lie in its own mode's region


@dataclass(frozen=True)
class Attempt:
    """The settings of one run. It makes `thin` transitions for each draw that it keeps."""

    warmup: int
    target_acceptance: float
    thin: int = 1
    max_depth: int = 10


class Run(NamedTuple):
    """The transitions after warm-up: whitened, as parameters, and with their diagnostics."""

    z: np.ndarray
    draws: np.ndarray
    steps: dict[str, np.ndarray]


def attempts(sampler: Sampler) -> list[Attempt]:
    """List the settings of ever more careful runs."""
    return [
        Attempt(sampler.warmup, sampler.target_acceptance),
        Attempt(max(sampler.warmup, 500), max(sampler.target_acceptance, 0.95)),
        Attempt(max(sampler.warmup, 1000), max(sampler.target_acceptance, 0.99), 2, 12),
    ]


def nuts_sample(
    design: Design,
    engine: Engine,
    whitenings: Sequence[tuple[Laplace, Whitening]],
    sampler: Sampler,
    attempt: Attempt,
    rng: np.random.Generator,
    n: int,
) -> tuple[np.ndarray, Diagnostics]:
    """Return n draws, as chains, and the diagnostics of every transition behind them."""
    runs = [
        _run(engine, whitening, sampler, attempt, int(rng.integers(2**31)), n)
        for _, whitening in whitenings
    ]
    draws = runs[0].draws if len(runs) == 1 else _joined(design, engine, whitenings, runs, rng)
    steps = {name: np.vstack([run.steps[name] for run in runs]) for name in runs[0].steps}
    return draws[:, :: attempt.thin], Diagnostics(
        "nuts",
        draws,
        candidates=steps["divergent__"].size,
        evaluations=int(steps["n_leapfrog__"].sum()),
        divergences=int(steps["divergent__"].sum()),
        depth_hits=int(np.sum(steps["treedepth__"] >= attempt.max_depth)),
        min_bfmi=float(array_stats.bfmi(steps["energy__"]).min()),
    )


def _run(
    engine: Engine, whitening: Whitening, sampler: Sampler, attempt: Attempt, seed: int, n: int
) -> Run:
    transitions = attempt.thin * -(-n // sampler.chains)
    care = attempt.target_acceptance, attempt.max_depth
    settings = NutsSettings(sampler.chains, sampler.cores, seed, attempt.warmup, transitions, *care)
    z, steps = whitening.of(engine).nuts(settings)
    return Run(z, whitening.transform(np.concatenate(z))[0].reshape(z.shape), steps)


def _joined(
    design: Design,
    engine: Engine,
    whitenings: Sequence[tuple[Laplace, Whitening]],
    runs: Sequence[Run],
    rng: np.random.Generator,
) -> np.ndarray:
    """Take draws from each run in proportion to the mass of its mode's region."""
    peaks, shape = [peak for peak, _ in whitenings], runs[0].draws.shape
    each = [regions(design, peaks, np.concatenate(run.draws)).reshape(shape[:2]) for run in runs]
    # A mode whose chains mostly leave it is no trap, so the one that they go to serves both.
    server = np.arange(len(runs))
    for i in reversed(range(len(runs))):
        visits = server[each[i]]
        if (visits == i).mean(axis=1).min() < STAYS:
            server[server == i] = np.bincount(visits[visits != i]).argmax()
    if len(served := np.unique(server).tolist()) == 1:
        return runs[served[0]].draws
    inside, log_masses = {i: server[each[i]] == i for i in served}, []
    for i in served:

        def log_density(z: np.ndarray, i: int = i) -> np.ndarray:
            draws, log_jacobian = whitenings[i][1].transform(z)
            own = server[regions(design, peaks, draws)] == i
            density = engine.density(draws) + log_jacobian
            return np.where(own, density + whitenings[i][1].log_volume, -np.inf)

        log_masses.append(log_normalising_constant(runs[i].z[inside[i]], log_density, rng))
    joined = np.empty(shape)
    for chain in range(len(joined)):
        source = rng.choice(served, shape[1], p=softmax(log_masses))
        for i in served:
            own = runs[i].draws[chain, inside[i][chain]]
            evenly = np.linspace(0, len(own) - 1, np.sum(source == i)).astype(int)
            joined[chain, source == i] = own[evenly]
    return joined
