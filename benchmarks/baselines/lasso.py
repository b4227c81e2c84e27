"""The cross-validated lasso, by scikit-learn's LARS path."""

import numpy as np
import pandas as pd
from sklearn.linear_model import lars_path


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
        for fold in range(folds.max() + 1):
            out = folds == fold
            fit = interpolate(candidates, *plain_path(free[~out], z[~out], y[~out]))
            errors.append(((y[out, None] - np.hstack([free[out], z[out]]) @ fit) ** 2).mean(axis=0))
        shares = np.bincount(folds) / len(y)
        cvm = shares @ errors
        cvsd = np.sqrt(shares @ (errors - cvm) ** 2 / folds.max())
        best = cvm.argmin()
        sets.append(path[-z.shape[1] :, [best, np.argmax(cvm <= cvm[best] + cvsd[best])]].T != 0)
    return np.array(sets)
