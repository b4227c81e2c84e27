"""Chained equations by predictive mean matching, on the arrays of one trial.

A gap takes the value of a donor: a patient whose predicted value is near. So every kind of
covariate keeps its range and its levels, and no fit can fail by separation. Both the regression and
the donors come from a bootstrap sample, which makes the imputations proper.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

DONORS = 5
SWEEPS = 10
RIDGE = 1.0  # in patients: enough to settle collinear predictors, and too little to bias a slope
FEWEST = 10  # known values, for an arm to have a regression of its own


def chained_donors(
    covariates: Sequence[np.ndarray],
    outcomes: np.ndarray,
    arms: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw one imputation of a trial.

    Parameters
    ----------
    covariates : sequence of arrays (patients, columns)
        Each covariate's columns, with NaN in a gap.
    outcomes : array (patients, columns)
    arms : array (patients,)
        Numbered from 0.
    rng : Generator

    Returns
    -------
    array (covariates, patients)
        The patient whose value each one takes: their own, unless they lack it.
    """
    gaps = np.array([np.isnan(x).any(axis=1) for x in covariates])
    donors = np.tile(np.arange(len(arms)), (len(covariates), 1))
    incomplete = np.flatnonzero(gaps.any(axis=1)).tolist()
    for j in incomplete:
        donors[j, gaps[j]] = rng.choice(np.flatnonzero(~gaps[j]), gaps[j].sum())
    complete = [outcomes, np.eye(arms.max() + 1)[arms]]
    for j in incomplete * (SWEEPS if len(incomplete) > 1 else 1):
        others = [x[donors[k]] for k, x in enumerate(covariates) if k != j]
        predictors = np.hstack([*others, *complete])
        for known, lacking in _groups(gaps[j], arms):
            sample = rng.choice(known, len(known))
            predicted = _predictions(predictors, covariates[j], sample)
            donors[j, lacking] = sample[_near(predicted[sample], predicted[lacking], rng)]
    return donors


def _groups(gaps: np.ndarray, arms: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the donors and recipients of each arm. One with few donors has the whole trial's."""
    for arm in np.unique(arms[gaps]):
        own = ~gaps & (arms == arm)
        known = own if own.sum() >= FEWEST else ~gaps
        yield np.flatnonzero(known), np.flatnonzero(gaps & (arms == arm))


def _predictions(predictors: np.ndarray, values: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Regress a covariate's columns in the sample, and predict everyone's, in a unit-free way."""
    x, y = predictors[sample], values[sample]
    varies = np.ptp(x, axis=0) > 0
    z = (predictors[:, varies] - x[:, varies].mean(axis=0)) / x[:, varies].std(axis=0)
    y = (y - y.mean(axis=0)) / (y.std() or 1)
    slopes = np.linalg.solve(z[sample].T @ z[sample] + RIDGE * np.eye(z.shape[1]), z[sample].T @ y)
    return np.round(z @ slopes, 9) + 0.0  # patients who are alike must tie exactly


def _near(donors: np.ndarray, recipients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw for each recipient one of the `DONORS` nearest, or of any who tie with the furthest."""
    order = np.lexsort(donors.T)
    starts = np.flatnonzero(np.r_[True, np.diff(donors[order], axis=0).any(axis=1)])
    sizes = np.diff(starts, append=len(donors))
    places = range(1, min(DONORS, len(starts)) + 1)
    nearest = KDTree(donors[order[starts]]).query(recipients, list(places))[1]
    ends, rows = sizes[nearest].cumsum(axis=1), np.arange(len(recipients))
    last = np.minimum((ends < DONORS).sum(axis=1), len(places) - 1)
    drawn = rng.integers(ends[rows, last])
    tie = nearest[rows, (ends <= drawn[:, None]).sum(axis=1)]
    return order[starts[tie] + rng.integers(sizes[tie])]
