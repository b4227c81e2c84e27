"""Choose effect modifiers by cross-validation, in a batch of data sets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from itclab.errors import refuse
from itclab.lasso.design import MODELS, Design
from itclab.lasso.problem import GRID, Problem

PENALTIES = ("min_cv", "one_se")
# Data sets solved together: enough to hide Python's overhead, few enough to need little memory.
CHUNK = 32


@dataclass(frozen=True)
class Selection:
    """Cross-validated lassos. Every array has the batch first, and every dict is by penalty.

    Attributes
    ----------
    lambdas, cvm, cvsd
        Candidate penalties, their cross-validated mean squared error and its standard error,
        (batch, 100). They are NaN after a path's early end.
    path
        The products' coefficients there, (batch, 100, covariates).
    aliased
        Which of the design's columns are aliased on all rows, and so left out.
    index
        The chosen candidate, from 0.
    selected
        Which covariates are selected as modifiers.
    coefficients, refit
        The lasso's coefficients of all the design's columns, and those of least squares with
        the selected products.
    """

    design: Design
    lambdas: np.ndarray
    cvm: np.ndarray
    cvsd: np.ndarray
    path: np.ndarray
    aliased: np.ndarray
    index: dict[str, np.ndarray]
    selected: dict[str, np.ndarray]
    coefficients: dict[str, np.ndarray]
    refit: dict[str, np.ndarray]

    def target_effect(self, penalty: str, means: ArrayLike) -> np.ndarray:
        """Return the refit's treatment effect at covariate means, or NaN if a column is aliased.

        The means broadcast to (batch, covariates). In ``within``, trials count equally.
        """
        refit = self.refit[penalty]
        modification = (refit[:, -self.design.covariates :] * np.asarray(means)).sum(axis=1)
        effect = self.design.effect_at_zero(refit) + modification
        return np.where(self.aliased.any(axis=1), np.nan, effect)


def random_folds(rows: int, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's fold, from 0, with sizes as equal as possible."""
    if not 2 <= n_folds <= rows:
        refuse([f"the number of folds must be from 2 to the {rows} rows, but is {n_folds}"])
    return rng.permutation(np.arange(rows) % n_folds)


def select_modifiers(
    x: np.ndarray,
    y: np.ndarray,
    treated: np.ndarray,
    trial: np.ndarray,
    folds: np.ndarray,
    model: str,
) -> Selection:
    """Select treatment-by-covariate products as R's ``cv.glmnet`` does at convergence.

    Parameters
    ----------
    x : array (batch, rows, covariates)
        The covariates of each data set.
    y : array (batch, rows)
        The outcomes.
    treated : array (rows,)
        Each row's arm, 0 or 1, in every data set.
    trial : array (rows,)
        Each row's trial, from 0, in every data set.
    folds : array (batch, rows)
        Each row's fold, from 0.
    model : {"pooled", "within"}
        ``pooled`` has one treatment effect, and ``within`` has one in each trial.

    Returns
    -------
    Selection
        The paths, their cross-validated errors and the selected modifiers.

    References
    ----------
    Tibshirani R (1996). Regression shrinkage and selection via the lasso. Journal of the Royal
    Statistical Society B 58, 267–288.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> x, treated = rng.normal(size=(1, 400, 3)), np.tile([0, 1], 200)
    >>> y, trial = 2 * treated * x[..., 0] + rng.normal(size=(1, 400)), np.repeat([0, 1], 200)
    >>> folds = random_folds(400, 5, rng)[None]
    >>> select_modifiers(x, y, treated, trial, folds, "within").selected["one_se"].tolist()
    [[True, False, False]]
    """
    problems = [] if model in MODELS else [f"model must be {' or '.join(MODELS)}, but is {model}"]
    refuse(problems + data_problems(x, y, treated, trial) + _fold_problems(folds, x.shape[:2]))
    design = Design(treated.astype(int), np.unique_inverse(trial)[1], x.shape[-1], model)
    chunks = (slice(start, start + CHUNK) for start in range(0, len(x), CHUNK))
    parts = [_cross_validate(design, x[chunk], y[chunk], folds[chunk]) for chunk in chunks]
    fields = {
        name: _joined([getattr(part, name) for part in parts])
        for name in vars(parts[0]).keys() - {"design"}
    }
    return Selection(design, **fields)


def _joined[Part: (np.ndarray, dict[str, np.ndarray])](parts: list[Part]) -> Part:
    if isinstance(parts[0], dict):
        return {penalty: np.concatenate([part[penalty] for part in parts]) for penalty in PENALTIES}
    return np.concatenate(parts)


def _cross_validate(design: Design, x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> Selection:
    batch, n_folds = len(x), int(folds.max()) + 1
    level = y.mean(axis=1, keepdims=True)  # a large mean would swamp the sums of squares
    held_out = design.cross_products(x, y - level, folds, n_folds)
    total = held_out.sum(axis=1)
    problem = Problem(total, design.covariates)
    path = problem.path()

    stacked = (batch * n_folds, *total.shape[1:])
    training = Problem((total[:, None] - held_out).reshape(stacked), design.covariates)
    fits = training.path().interpolate(path.lambdas.repeat(n_folds, axis=0))
    errors = training.mean_squared_error(fits, held_out.reshape(stacked))
    errors = errors.reshape(batch, n_folds, -1)
    shares = held_out[..., :1, 0] / y.shape[1]
    on_path = np.where(np.arange(len(GRID)) < path.length[:, None], 1, np.nan)
    cvm = (shares * errors).sum(axis=1) * on_path
    cvsd = np.sqrt((shares * (errors - cvm[:, None]) ** 2).sum(axis=1) / (n_folds - 1))

    member, best = np.arange(batch), np.nanargmin(cvm, axis=1)
    index = {"min_cv": best, "one_se": (cvm <= (cvm + cvsd)[member, best, None]).argmax(axis=1)}
    chosen = {penalty: path.coefficients[member, i] for penalty, i in index.items()}
    selected = {penalty: products != 0 for penalty, products in chosen.items()}
    shift = level * (np.arange(total.shape[-1] - 1) == 0)
    return Selection(
        design=design,
        lambdas=path.lambdas * on_path,
        cvm=cvm,
        cvsd=cvsd,
        path=path.coefficients * on_path[..., None],
        aliased=problem.aliased,
        index=index,
        selected=selected,
        coefficients={key: problem.complete(chosen[key]) + shift for key in PENALTIES},
        refit={key: problem.complete(problem.refit(selected[key])) + shift for key in PENALTIES},
    )


def data_problems(
    x: np.ndarray, y: np.ndarray, treated: np.ndarray, trial: np.ndarray
) -> list[str]:
    """List what is wrong with a batch of data sets, given as to `select_modifiers`."""
    if x.ndim != 3 or not x.size:
        return [f"x must be batch by rows by covariates, and not empty, but has shape {x.shape}"]
    if not (y.shape == x.shape[:2] and treated.shape == trial.shape == y.shape[1:]):
        return [f"y must have shape {x.shape[:2]}, and treated and trial {x.shape[1:2]}"]
    requirements = {
        "x and y must be finite": np.isfinite(x.sum() + y.sum()),
        "treated must hold 0 and 1, and nothing else": np.array_equal(np.unique(treated), [0, 1]),
    }
    return [requirement for requirement, met in requirements.items() if not met]


def _fold_problems(folds: np.ndarray, shape: tuple[int, ...]) -> list[str]:
    if folds.shape != shape or not folds.size:
        return [f"folds must have shape {shape}, and not be empty"]
    labels = np.arange(max(int(folds.max()) + 1, 2))
    valid = (
        folds.dtype.kind in "iu"
        and folds.min() == 0
        and all((folds == label).any(axis=1).all() for label in labels)
    )
    return [] if valid else ["every data set must use the same two or more folds, numbered from 0"]
