"""Time the cross-validated lasso beside scikit-learn's LARS path, on the same folds."""

import sys
import tracemalloc
from functools import partial
from itertools import product
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import lars_path

from benchmarks.timing import timed
from itclab.lasso.design import MODELS
from itclab.lasso.selection import PENALTIES, random_folds, select_modifiers

ROWS, COVARIATES, FOLDS = 2400, 10, 5
TRIALS = (3, 6, 12)
# A replicate analyses two data sets with each model.
FITS_A_REPLICATE = 2 * len(MODELS)


def simulate(batch: int, trials: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return data sets of the discovery study's size, with three modifiers."""
    treated, trial = np.arange(ROWS) % 2, np.arange(ROWS) * trials // ROWS
    x = rng.normal(rng.normal(0, 0.5, (batch, trials, COVARIATES))[:, trial])
    y = rng.normal(0.3 * x.sum(axis=2) + treated * (0.2 * x[..., :3].sum(axis=2) - 0.5))
    folds = np.stack([random_folds(ROWS, FOLDS, rng) for _ in x])
    return {"x": x, "y": y, "treated": treated, "trial": trial, "folds": folds}


def plain_path(free: np.ndarray, z: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return glmnet's lambdas, and all the coefficients at each, by scikit-learn."""
    weights = z.std(axis=0) * (free.shape[1] - 1 + z.shape[1]) / z.shape[1]
    both = np.column_stack([z, y])
    projection = np.linalg.solve(free.T @ free, free.T @ both)
    left = both - free @ projection
    knots, _, path = lars_path(left[:, :-1] / weights, left[:, -1], Gram="auto", method="lasso")
    grid = knots[0] * np.geomspace(1, 1e-4, 100)
    b = interpolate(grid, knots, path) / weights[:, None]
    b[np.abs(b) < 1e-14] = 0  # a column that leaves can keep a rounding error
    contrast = np.vstack([-b, np.ones(100)])
    r2 = 1 - (contrast * (left.T @ left @ contrast)).sum(axis=0) / (len(y) * y.var())
    ends = (i for i in range(4, 100) if r2[i] - r2[i - 1] < 1e-5 * r2[i] or r2[i] > 0.999)
    length = next(ends, 99) + 1
    return grid[:length], np.vstack([projection @ contrast, b])[:, :length]


def interpolate(at: np.ndarray, lambdas: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Return each row of the path at other lambdas."""
    return np.array([np.interp(-at, -lambdas, row) for row in path])


def plain_selection(data: dict[str, np.ndarray], model: str) -> np.ndarray:
    """Return the selected sets, data sets by penalties by covariates, one fit at a time."""
    treated, trials = data["treated"][:, None], pd.get_dummies(data["trial"]).to_numpy(float)
    effects = treated * trials if model == "within" else treated
    sets = []
    for x, y, folds in zip(data["x"], data["y"], data["folds"], strict=True):
        free, z = np.hstack([trials, effects, x]), treated * x
        candidates, path = plain_path(free, z, y)
        errors = []
        for fold in range(FOLDS):
            out = folds == fold
            fit = interpolate(candidates, *plain_path(free[~out], z[~out], y[~out]))
            errors.append(((y[out, None] - np.hstack([free[out], z[out]]) @ fit) ** 2).mean(axis=0))
        shares = np.bincount(folds) / len(y)
        cvm = shares @ errors
        cvsd = np.sqrt(shares @ (errors - cvm) ** 2 / (FOLDS - 1))
        best = cvm.argmin()
        sets.append(path[-z.shape[1] :, [best, np.argmax(cvm <= cvm[best] + cvsd[best])]].T != 0)
    return np.array(sets)


def measure(each: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return CPU milliseconds a data set, and the number of selected sets that differ."""
    rows = []
    for trials, model in product(TRIALS, MODELS):
        data = simulate(each, trials, rng)
        plain, plain_cpu = timed(partial(plain_selection, data, model))
        fit, cpu = timed(partial(select_modifiers, **data, model=model))
        ours = np.stack([fit.selected[penalty] for penalty in PENALTIES], axis=1)
        rows.append(
            {"trials": trials, "model": model, "plain_ms": 1000 * plain_cpu / each}
            | {"ms": 1000 * cpu / each, "ratio": plain_cpu / cpu}
            | {"different_sets": (ours != plain).any(axis=2).sum()}
        )
    return pd.DataFrame(rows)


def added_megabytes(batch: int, rng: np.random.Generator) -> float:
    """Return the peak memory that the widest model allocates beyond its data."""
    data = simulate(batch, max(TRIALS), rng)
    tracemalloc.start()
    select_modifiers(**data, model="within")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(
    each: Annotated[int, typer.Option(help="Data sets of each design.")] = 100,
    seed: Annotated[int | None, typer.Option(help="By default a new one.")] = None,
) -> None:
    """Print the times and their ratio, and fail if any selected set differs."""
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    rng = np.random.default_rng(seed)
    table = measure(each, rng)
    table.to_markdown(sys.stdout, floatfmt=".3g", index=False)
    plain, ours = FITS_A_REPLICATE * table[["plain_ms", "ms"]].mean()
    print(f"\n\nSeed {seed}: {plain / ours:.1f} times the baseline")
    print(f"A replicate's four fits take {ours:.2f} CPU ms, and {plain:.1f} with scikit-learn")
    print(f"A batch of 600 data sets adds {added_megabytes(600, rng):.0f} MB")
    if table["different_sets"].any():
        sys.exit("The selected sets differ")


if __name__ == "__main__":
    typer.run(main)
