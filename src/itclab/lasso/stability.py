"""Stability selection of within-trial interactions, by complementary pairs of halves.

The method is that of Meinshausen and Bühlmann (2010), with the pairs of Shah and Samworth (2013).
"""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from itclab.errors import refuse
from itclab.lasso.design import Design
from itclab.lasso.problem import Problem
from itclab.lasso.selection import data_problems

LEFT_OUT = 2


def random_halves(strata: np.ndarray, pairs: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's half, 0 or 1, in each split, (pairs, rows).

    Every stratum is halved exactly. If its size is odd, each split marks one row `LEFT_OUT`.
    """
    halves = np.empty((pairs, len(strata)), dtype=np.int8)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        half, odd = divmod(len(rows), 2)
        labels = np.repeat([0, 1, LEFT_OUT], [half, half, odd])
        halves[:, rows] = rng.permuted(np.tile(labels, (pairs, 1)), axis=1)
    return halves


def selection_frequencies(
    x: np.ndarray,
    y: np.ndarray,
    treated: np.ndarray,
    trial: np.ndarray,
    rngs: Sequence[np.random.Generator],
    *,
    sizes: Sequence[int],
    pairs: int,
) -> np.ndarray:
    """Return how often each product is among the first to enter the lasso path of half the data.

    Each trial has its own treatment effect, and is halved within its arms. A product that is
    aliased in a half cannot enter there.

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
    rngs : sequence of Generator
        A generator for each data set's splits.
    sizes : sequence of int
        How many of the first to enter are counted. All sizes use the same halves.
    pairs : int
        The number of splits into two halves.

    Returns
    -------
    numpy.ndarray
        Shares of the halves, (batch, sizes, covariates).

    References
    ----------
    Meinshausen N, Bühlmann P (2010). Stability selection. Journal of the Royal Statistical Society
    B 72, 417–473.

    Shah RD, Samworth RJ (2013). Variable selection with error control: another look at stability
    selection. Journal of the Royal Statistical Society B 75, 55–80.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> x, treated = rng.normal(size=(1, 400, 3)), np.tile([0, 1], 200)
    >>> y, trial = 2 * treated * x[..., 0] + rng.normal(size=(1, 400)), np.repeat([0, 1], 200)
    >>> selection_frequencies(x, y, treated, trial, [rng], sizes=[1], pairs=10).tolist()
    [[[1.0, 0.0, 0.0]]]
    """
    refuse(data_problems(x, y, treated, trial))
    design = Design(treated.astype(int), np.unique_inverse(trial)[1], x.shape[-1], "within")
    strata = 2 * design.trial + design.treated
    refuse(_problems(design, np.bincount(strata, minlength=2 * design.trials), sizes, pairs))
    frequencies = []
    for own_x, own_y, rng in zip(x, y, rngs, strict=True):
        halves = random_halves(strata, pairs, rng)
        ranks = _problem(design, own_x, own_y, halves).entry_ranks(max(sizes))
        frequencies.append([(ranks <= size).mean(axis=0) for size in sizes])
    return np.array(frequencies)


def _problem(design: Design, x: np.ndarray, y: np.ndarray, halves: np.ndarray) -> Problem:
    """Return the lassos of all the halves of one data set."""
    y = y - y.mean()  # a large mean would swamp the sums of squares
    x, y = (np.broadcast_to(each, (len(halves), *each.shape)) for each in (x, y))
    products = design.cross_products(x, y, halves, int(halves.max()) + 1)
    return Problem(products[:, :LEFT_OUT].reshape(-1, *products.shape[2:]), design.covariates)


def _problems(design: Design, arms: np.ndarray, sizes: Sequence[int], pairs: int) -> list[str]:
    rows, coefficients = (arms // 2).sum(), 2 * (design.trials + design.covariates)
    requirements = {
        f"pairs must be a whole number above 0, but is {pairs!r}": (
            isinstance(pairs, Integral) and pairs > 0
        ),
        f"size must be a whole number above 0 and below the number of covariates, "
        f"{design.covariates}, but is {', '.join(map(repr, sizes)) or 'absent'}": (
            len(sizes) and all(isinstance(q, Integral) and 0 < q < design.covariates for q in sizes)
        ),
        "every arm needs two or more patients, to be halved": arms.min() >= 2,
        f"{coefficients} coefficients cannot be fitted to a half of {rows} rows": (
            rows > coefficients
        ),
    }
    return [requirement for requirement, met in requirements.items() if not met]
