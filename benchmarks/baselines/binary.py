"""Binary ML-NMR of the modifier check's networks, with none of the library's code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, roots_hermitenorm
from scipy.stats import qmc

from benchmarks.baselines.compile import baseline_program

COVARIATES = ["x1", "x2"]
POINTS = 64
NODES = 60


def plain_fit(ipd: pd.DataFrame, agd: pd.DataFrame, free: Sequence[str], seed: int) -> np.ndarray:
    """Sample with Stan's defaults, 2 chains of 500 + 500, over 64 Sobol points.

    Returns chains by draws by the treatment and regression coefficients.
    """
    scores = ndtri(qmc.Sobol(2, rng=seed).random(POINTS)) @ _root(ipd).T
    x = _design(ipd, agd, free, scores)
    data = _outcomes(ipd, agd, x) | {"points": POINTS, "X": x}
    return _sample("binary", data, ipd, agd, seed=seed, iter_warmup=500, iter_sampling=500)


def reference_fit(
    ipd: pd.DataFrame, agd: pd.DataFrame, free: Sequence[str], seed: int, draws: int
) -> np.ndarray:
    """Sample at length, with exact integration. Returns what `plain_fit` does."""
    # The rows at the mean and at one SD along each axis give the predictor's mean and variance.
    root = _root(ipd).T
    x = _design(ipd, agd, free, np.vstack([np.zeros(2), root, -root]))
    arms = x[len(ipd) :].reshape(len(agd), 5, -1)
    node, weight = roots_hermitenorm(NODES)
    data = _outcomes(ipd, agd, x) | {
        "X": x[: len(ipd)],
        "X_mean": arms[:, 0],
        "Q": 2,
        "X_spread": arms[:, 1:3] - arms[:, :1],
        "nodes": NODES,
        "node": node,
        "weight": weight / weight.sum(),
    }
    settings = {"iter_warmup": 500, "iter_sampling": draws // 2, "adapt_delta": 0.9}
    return _sample("binary_exact", data, ipd, agd, seed=seed, **settings)


def _root(ipd: pd.DataFrame) -> np.ndarray:
    return np.linalg.cholesky(2 * np.sin(np.pi / 6 * ipd[COVARIATES].corr("spearman").to_numpy()))


def _design(
    ipd: pd.DataFrame, agd: pd.DataFrame, free: Sequence[str], scores: np.ndarray
) -> np.ndarray:
    points = agd.loc[agd.index.repeat(len(scores))].copy()
    for name, z in zip(COVARIATES, np.tile(scores, (len(agd), 1)).T, strict=True):
        points[name] = points[f"{name}_mean"] + points[f"{name}_sd"] * z
    rows = pd.concat([ipd.assign(n=1), points.assign(n=points["n"] / len(scores))])
    x = (rows[COVARIATES] - np.average(rows[COVARIATES], axis=0, weights=rows["n"])).to_numpy()
    active = pd.get_dummies(rows["treatment"], dtype=float)[["A", "C"]].to_numpy()
    interactions = [
        (active if name in free else active.sum(axis=1, keepdims=True)) * x[:, [i]]
        for i, name in enumerate(COVARIATES)
    ]
    return np.hstack([pd.get_dummies(rows["study"], dtype=float), active, x, *interactions])


def _outcomes(ipd: pd.DataFrame, agd: pd.DataFrame, x: np.ndarray) -> dict[str, Any]:
    vague = np.arange(x.shape[1]) < _count_studies(ipd, agd) + 2
    return {
        "P": x.shape[1],
        "N": len(ipd),
        "arms": len(agd),
        "y": ipd["outcome"].to_numpy(),
        "r": agd["events"].to_numpy(),
        "n": agd["n"].to_numpy(),
        "prior_sd": np.where(vague, 10.0, 2.5),
    }


def _sample(
    name: str, data: dict[str, Any], ipd: pd.DataFrame, agd: pd.DataFrame, **settings: Any
) -> np.ndarray:
    run = baseline_program(name).sample(
        data, chains=2, parallel_chains=1, show_progress=False, **settings
    )
    effects = run.stan_variable("theta")[:, _count_studies(ipd, agd) :]
    return effects.reshape(2, -1, effects.shape[1])


def _count_studies(ipd: pd.DataFrame, agd: pd.DataFrame) -> int:
    return ipd["study"].nunique() + agd["study"].nunique()
