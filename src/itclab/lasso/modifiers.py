"""Look for effect modifiers in a data frame of patients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from itclab.data.tables import NUMBER, Layout, checked_table
from itclab.errors import refuse
from itclab.lasso.design import Design, aliased_columns
from itclab.lasso.selection import PENALTIES, Selection, random_folds, select_modifiers
from itclab.lasso.stability import selection_frequencies

LABELS = ["study", "treatment"]
RESERVED = {*LABELS, "outcome", "class"}


@dataclass(frozen=True)
class Modifiers:
    """What the lasso found.

    Attributes
    ----------
    selection
        For each `penalty` and `covariate`: whether it is `selected`, and the change in the
        treatment effect for one unit of it, by the `lasso` and by the least-squares `refit`.
    curve
        For each candidate `lambda`: `cvm`, `cvsd`, `n_selected`, and whether it is `min_cv`
        and `one_se`.
    """

    selection: pd.DataFrame
    curve: pd.DataFrame


def find_modifiers(
    ipd: pd.DataFrame,
    covariates: Sequence[str],
    *,
    control: str | float | None = None,
    seed: int,
    model: str = "within",
    n_folds: int = 5,
    centre: bool = True,
) -> Modifiers:
    """Select the covariates that modify a treatment's effect on a continuous outcome.

    Parameters
    ----------
    ipd : DataFrame
        A row for each patient, with ``study``, ``treatment``, ``outcome`` and the covariates.
    covariates : sequence of str
        The names of numeric columns.
    control : str or float
        Which of the two treatments is the control. It must be given.
    seed : int
        Decides the folds. The order of rows and of covariates does not.
    model : {"within", "pooled"}, default "within"
        ``within`` gives each trial its own treatment effect, so that differences between trials
        cannot pass for modification. ``pooled`` has one effect.
    n_folds : int, default 5
        The number of folds.
    centre : bool, default True
        Centre the covariates first. Otherwise, as in glmnet, the further a covariate's mean is
        from 0, the more its product is penalised.

    Returns
    -------
    Modifiers
        The ``selection`` at each of two penalties, and the cross-validation ``curve``.

    Raises
    ------
    InputError
        If the data cannot be analysed. No row or covariate is ever dropped.

    References
    ----------
    Tibshirani R (1996). Regression shrinkage and selection via the lasso. Journal of the Royal
    Statistical Society B 58, 267–288.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> rows = pd.DataFrame(rng.normal(size=(400, 3)), columns=["x1", "x2", "x3"])
    >>> rows = rows.assign(study=np.repeat(["S1", "S2"], 200), treatment=np.tile([0, 1], 200))
    >>> rows["outcome"] = 2 * rows.treatment * rows.x1 + rng.normal(size=400)
    >>> found = find_modifiers(rows, ["x1", "x2", "x3"], control=0, seed=1)
    >>> found.selection.query("selected and penalty == 'one_se'").covariate.tolist()
    ['x1']
    """
    data = _patients(ipd, covariates, control, centre)
    folds = random_folds(len(data.trial), n_folds, np.random.default_rng(seed))
    fit = select_modifiers(data.x, data.y, data.treated, data.trial, folds[None], model)

    terms = fit.design.terms(data.studies, data.names)
    if (training := len(folds) - np.bincount(folds).max()) <= len(terms):
        refuse([f"{len(terms)} coefficients cannot be fitted to a training set of {training} rows"])
    _refuse_aliased(terms, fit.aliased[0])
    return Modifiers(_selection(fit, data.names, covariates), _curve(fit))


def find_stable_modifiers(
    ipd: pd.DataFrame,
    covariates: Sequence[str],
    *,
    control: str | float | None = None,
    seed: int,
    size: int | None = None,
    threshold: float = 0.9,
    pairs: int = 50,
) -> pd.DataFrame:
    """Select the modifiers that the within-trial lasso finds first in most halves of the data.

    Parameters
    ----------
    ipd : DataFrame
        A row for each patient, with ``study``, ``treatment``, ``outcome`` and the covariates.
    covariates : sequence of str
        The names of numeric columns.
    control : str or float
        Which of the two treatments is the control. It must be given.
    seed : int
        Decides the halves. The order of rows and of covariates does not.
    size : int, optional
        Each half votes for this many covariates, the first to enter its path. It should exceed
        the number of modifiers expected. By default it is √(0.8 p), rounded, for p covariates.
    threshold : float, default 0.9
        The share of the halves' votes that selects a covariate, above 0.5.
    pairs : int, default 50
        The number of splits into two halves, within each study and arm.

    Returns
    -------
    pandas.DataFrame
        Each `covariate`, its `frequency` among the halves, and whether it is `selected`.

    Raises
    ------
    InputError
        If the data cannot be analysed.

    References
    ----------
    Meinshausen N, Bühlmann P (2010). Stability selection. Journal of the Royal Statistical Society
    B 72, 417–473.

    Shah RD, Samworth RJ (2013). Variable selection with error control: another look at stability
    selection. Journal of the Royal Statistical Society B 75, 55–80.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> rows = pd.DataFrame(rng.normal(size=(400, 3)), columns=["x1", "x2", "x3"])
    >>> rows = rows.assign(study=np.repeat(["S1", "S2"], 200), treatment=np.tile([0, 1], 200))
    >>> rows["outcome"] = 2 * rows.treatment * rows.x1 + rng.normal(size=400)
    >>> found = find_stable_modifiers(rows, ["x1", "x2", "x3"], control=0, seed=1, size=1)
    >>> found.query("selected").covariate.tolist()
    ['x1']
    """
    if not (isinstance(threshold, Real) and 0.5 < threshold <= 1):
        refuse([f"threshold must be above 0.5 and at most 1, but is {threshold!r}"])
    x, y, treated, trial, studies, names = _patients(ipd, covariates, control, centre=True)
    lone = np.flatnonzero(np.bincount(2 * trial + treated) == 1) // 2
    refuse([f"study {studies[i]} has an arm of one patient" for i in np.unique(lone)])
    sizes = [round(math.sqrt(0.8 * len(names))) if size is None else size]
    rngs = [np.random.default_rng(seed)]
    shares = selection_frequencies(x, y, treated, trial, rngs, sizes=sizes, pairs=pairs)

    design = Design(treated, trial, len(names), "within")
    products = design.cross_products(x, y, np.zeros(y.shape, dtype=int), 1)
    _refuse_aliased(design.terms(studies, names), aliased_columns(products[0, 0, :-1, :-1]))
    table = pd.DataFrame({"frequency": shares[0, 0], "selected": shares[0, 0] >= threshold}, names)
    return table.loc[list(covariates)].reset_index(names="covariate")


class _Patients(NamedTuple):
    """A batch of one data set, in an order that does not depend on the user's."""

    x: np.ndarray
    y: np.ndarray
    treated: np.ndarray
    trial: np.ndarray
    studies: list[str]
    names: list[str]


def _patients(
    ipd: pd.DataFrame, covariates: Sequence[str], control: str | float | None, centre: bool
) -> _Patients:
    refuse(_name_problems(ipd, covariates))
    names = sorted(covariates)
    numbers, problems = ["outcome", *names], list[str]()
    layout = Layout(dict.fromkeys(numbers, NUMBER))
    table = checked_table(ipd.drop(columns="class", errors="ignore"), "ipd", layout, problems)
    refuse(problems)
    table = table.reset_index(drop=True)  # an index named as a column would be ambiguous
    if isinstance(control, float) and control.is_integer():
        control = int(control)  # as in the table's labels
    refuse(_trial_problems(table, numbers, control))

    table = table.sort_values([*LABELS, *numbers])
    trial, studies = pd.factorize(table["study"])
    treated = (table["treatment"] != str(control)).to_numpy(dtype=int)
    x, y = table[names].to_numpy(), table["outcome"].to_numpy()
    x = x - x.mean(axis=0) if centre else x
    return _Patients(x[None], y[None], treated, trial, list(studies), names)


def _refuse_aliased(terms: list[str], aliased: np.ndarray) -> None:
    cause = "is aliased: study, treatment and the other covariates determine it"
    refuse([f"{term} {cause}" for term in np.array(terms)[aliased]])


def _name_problems(ipd: pd.DataFrame, covariates: Sequence[str]) -> list[str]:
    if isinstance(covariates, str) or not len(covariates):
        return ["covariates must be a list of one or more column names"]
    if not all(isinstance(name, str) for name in covariates):
        return [f"the names of covariates must be text, but are {list(covariates)}"]
    names = pd.Index(covariates)
    repeated = ipd.columns[ipd.columns.duplicated()].intersection([*RESERVED, *names])
    return [
        *(f"{name} cannot be the name of a covariate" for name in names if name in RESERVED),
        *(f"covariate {name} is listed twice" for name in names[names.duplicated()]),
        *(f"ipd has more than one column {name}" for name in repeated),
    ]


def _trial_problems(
    table: pd.DataFrame, numbers: list[str], control: str | float | None
) -> list[str]:
    treatments = sorted(table["treatment"].unique())
    found = ", ".join(treatments) or "none"
    problems = []
    if len(treatments) != 2:
        problems.append(f"the lasso compares exactly two treatments, but ipd has {found}")
    if control is None or str(control) not in treatments:
        given = "none was named" if control is None else f"is {control}"
        problems.append(f"control must be one of the treatments ({found}), but {given}")
    arms = table.groupby("study")["treatment"].nunique()
    problems += [f"study {study} has only one arm" for study in arms.index[arms < 2]]
    return problems + [f"{name} is constant" for name in numbers if table[name].nunique() == 1]


def _selection(fit: Selection, names: list[str], order: Sequence[str]) -> pd.DataFrame:
    tables = {
        penalty: pd.DataFrame(
            {
                "selected": fit.selected[penalty][0],
                "lasso": fit.coefficients[penalty][0, -len(names) :],
                "refit": fit.refit[penalty][0, -len(names) :],
            },
            index=names,
        ).loc[list(order)]
        for penalty in PENALTIES
    }
    return pd.concat(tables, names=["penalty", "covariate"]).reset_index()


def _curve(fit: Selection) -> pd.DataFrame:
    points = np.arange(fit.lambdas.shape[1])
    return pd.DataFrame(
        {"lambda": fit.lambdas[0], "cvm": fit.cvm[0], "cvsd": fit.cvsd[0]}
        | {"n_selected": np.count_nonzero(fit.path[0], axis=1)}
        | {penalty: points == fit.index[penalty][0] for penalty in PENALTIES}
    ).dropna()
