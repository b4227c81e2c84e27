"""The cross-validated lasso, on data sets like the discovery study's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.baselines.lasso import plain_selection
from benchmarks.peers.external import external
from benchmarks.rows import Row
from benchmarks.timing import warm
from itclab.lasso.selection import PENALTIES, random_folds, select_modifiers

SETS, TRIALS, COVARIATES, FOLDS = 8, 6, 10, 5


def selection(scale: int, rng: np.random.Generator) -> Iterator[Row]:
    """Compare the selected sets with scikit-learn's, and the least error with glmnet's."""
    data = _simulate(2400 * scale, rng)
    size = f"{SETS} sets of {2400 * scale:,} rows"
    row, fit = Row.of("Lasso", size, lambda: select_modifiers(**data, model="within"))
    ours = np.stack([fit.selected[penalty] for penalty in PENALTIES], axis=1)
    row.beside("scikit-learn", warm(lambda: plain_selection(data, "within")), ours, 0)
    # At its default tolerance glmnet can select another set.
    row.beside("R glmnet", external("lasso.R", _table(data)), np.nanmin(fit.cvm, axis=1), 2e-3)
    yield row


def _simulate(rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    treated, trial = np.arange(rows) % 2, np.arange(rows) * TRIALS // rows
    x = rng.normal(rng.normal(0, 0.5, (SETS, TRIALS, COVARIATES))[:, trial])
    y = rng.normal(0.3 * x.sum(axis=2) + treated * (0.2 * x[..., :3].sum(axis=2) - 0.5))
    folds = np.stack([random_folds(rows, FOLDS, rng) for _ in x])
    return {"x": x.round(4), "y": y.round(4), "treated": treated, "trial": trial, "folds": folds}


def _table(data: dict[str, np.ndarray]) -> pd.DataFrame:
    shared = {name: data[name] for name in ("treated", "trial")}
    return pd.concat(
        pd.DataFrame(x).add_prefix("x").assign(set=i, y=y, fold=folds, **shared)
        for i, (x, y, folds) in enumerate(zip(data["x"], data["y"], data["folds"], strict=True))
    )
