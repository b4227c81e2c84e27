"""MAIC with 1,000 bootstrap resamples, matching four means and SDs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import logit

from benchmarks.baselines.maic import plain_weights
from benchmarks.networks import fresh_network
from benchmarks.peers.external import external
from benchmarks.rows import Row
from benchmarks.timing import warm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.methods.adjust import maic_contrast
from itclab.methods.trials import Pair

RESAMPLES = 1000
# Two independent bootstraps' SEs differ by 1/√RESAMPLES of their size; allow five times that.
SE_TOLERANCE = 5 / np.sqrt(RESAMPLES)


def bootstrap(outcome: str, scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Time one trial's weighted contrast."""
    data = fresh_network(outcome, rng, studies=3, patients=500 * scale, covariates=4)
    network, trial = Network(**data), data["ipd"]
    x = trial[list(network.covariates)]
    means = x.mean() + 0.2
    target = Population({**means.add_suffix("_mean"), **{f"{name}_sd": 0.9 for name in x}})
    pair = Pair(*sorted(network.arms_of("S0"), key=lambda arm: arm.treatment))
    row, fit = Row.of(
        f"MAIC bootstrap, {outcome}",
        f"{len(trial):,} patients",
        lambda: maic_contrast(network, pair, target, resamples=RESAMPLES, seed=0),
    )
    z, treated = np.hstack([x - means, (x - means) ** 2 - 0.9**2]), trial.treatment == "A"
    if outcome == "binary":
        name = "a SciPy loop"
        run = warm(lambda: _plain(z, trial.outcome.to_numpy(), treated.to_numpy(), rng))
    else:
        name, columns = "R survival", trial[["time", "status"]].assign(treated=treated * 1)
        run = external("maic.R", columns.join(pd.DataFrame(z, trial.index).add_prefix("z")))
    if run:
        (estimate, se), cpu = run
        np.testing.assert_allclose(fit.effect.se, se, rtol=SE_TOLERANCE)
        run = estimate, cpu
    row.beside(name, run, fit.effect.estimate, 1e-4)
    yield row


def _plain(
    z: np.ndarray, y: np.ndarray, treated: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    arms = np.array([np.flatnonzero(treated), np.flatnonzero(~treated)])

    def estimate(rows: np.ndarray) -> float:
        weights = plain_weights(z[rows.ravel()]).reshape(rows.shape)
        return logit(np.average(y[rows], axis=1, weights=weights)) @ [1, -1]

    resamples = (np.array([rng.choice(arm, len(arm)) for arm in arms]) for _ in range(RESAMPLES))
    return np.array([estimate(arms), np.std(list(map(estimate, resamples)), ddof=1)])
