"""How far a target population lies from the data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from itclab.data.arms import pooled_moments
from itclab.data.integration import Integration, Points
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError

JOINTLY = "all, jointly"
COLUMNS = [
    *("against", "covariate", "target_mean", "mean", "low", "high"),
    *("distance", "beyond", "inside", "share_further"),
]
ROUNDING = 1e-6  # in SDs
LEAST_VARIANCE = 1e-12  # replaces zero, so that any step in such a direction is `INFINITE`
INFINITE = 1e4  # a larger distance, in SDs, is reported as infinite
PATIENTS = "individual data"
MOST_BEYOND = 0.1  # the share of a target that may lie outside the range, beyond chance


def extrapolation(network: Network, target: Population) -> pd.DataFrame:
    """Place the target among the patients, and its means among the trials' means.

    Parameters
    ----------
    network : Network
        It must have covariates.
    target : Population
        The population to be placed.

    Returns
    -------
    DataFrame
        A row ``against`` "individual data" (if any, all pooled) and "trial means", for each
        ``covariate`` and for "all, jointly".

        ``target_mean``, ``mean``, ``low``, ``high``
            The target's mean, and the data's mean and range.
        ``distance``
            From the data's mean to the target's, in patients' SDs; jointly, Mahalanobis's. It is
            infinite if the patients do not vary in that direction.
        ``beyond``
            The means' distance from the range or, jointly, from the convex hull.
        ``share_below``, ``share_above``, ``share_beyond``
            The shares of the target's people below the patients' range, above it, and either;
            jointly, in any covariate. They follow its margins and copula, or its rows. They are
            empty against trials' means, and for a covariate whose SD is not given.
        ``inside``
            Whether ``beyond`` is zero, and ``share_beyond`` is at most 10% more than a sample
            of this size leaves out of its own population.
        ``share_further``
            The share of patients, or trials, at least as far from the data's mean as the target.

    Examples
    --------
    >>> table = extrapolation(network, Population({"age_mean": 95, "severe_mean": 0.5}))
    >>> table.query("against == 'individual data'").set_index("covariate").inside.to_dict()
    {'age': False, 'severe': True, 'all, jointly': False}
    """
    if not network.covariates:
        raise InputError("the network has no covariates, so no target lies outside it")
    target = network.described(target)
    point, rows = target.means(network.covariates), []
    for against, points, centre, covariance in _references(network):
        scaled = (np.vstack([points, point]) - centre) / network.covariate_units
        for j, name in enumerate(network.covariates):
            summary = point[j], centre[j], points[:, j].min(), points[:, j].max()
            distance, *rest = _place(scaled[:, [j]], covariance[np.ix_([j], [j])])
            rows.append((against, name, *summary, np.copysign(distance, scaled[-1, j]), *rest))
        rows.append((against, JOINTLY, *[np.nan] * 4, *_place(scaled, covariance)))
    table = pd.DataFrame(rows, columns=COLUMNS)
    table[["share_below", "share_above", "share_beyond"]] = np.nan
    if (own := table.against == PATIENTS).any():
        low, high = table.loc[own, ["low", "high"]].to_numpy()[:-1].T
        shares = _shares_outside(network, target, low, high)
        table.loc[own, ["share_below", "share_above", "share_beyond"]] = shares
        # A new patient falls outside the range of n others with probability 2 / (n + 1).
        n = sum(arm.n for arm in network.patient_arms)
        chance = 2 / (n + 1) * np.append(~network.binary, np.sum(~network.binary))
        table.loc[own, "inside"] &= ~(shares[:, 2] > MOST_BEYOND + chance)
    return table


def _shares_outside(
    network: Network, target: Population, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Return the shares below, above and outside a range: a row a covariate, and one for any."""
    names, slack = np.array(network.covariates), ROUNDING * network.covariate_units
    unknown = np.isnan(target.sds(names)) & ~network.binary
    # The integration rule needs every SD. These stand in, and their covariates are not counted.
    whole = target.with_moments(names[unknown], (target.means(names[unknown]), slack[unknown]))
    people = network.rule(whole, Integration(rule="sobol", points=4096))
    assert isinstance(people, Points)
    below, above = people.x < low - slack, people.x > high + slack
    sides = np.array([below, above, below | above]) & ~unknown
    shares = people.weights @ np.concatenate([sides, sides.any(axis=2, keepdims=True)], axis=2)
    return np.where(np.append(unknown, unknown.all()), np.nan, shares).T


def _references(network: Network) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each set of points, its centre, and a covariance in `Network.covariate_units`."""
    if patients := [arm.x for arm in network.patient_arms]:
        x = np.vstack(patients)
        covariance = np.cov(x / network.covariate_units, rowvar=False, bias=True)
        yield PATIENTS, x, x.mean(axis=0), np.atleast_2d(covariance)
    trials = list(map(network.arms_of, network.described_studies))
    if not trials:
        raise InputError("every study gives only contrasts, so their populations are unknown")
    means = np.array([pooled_moments(arms)[0] for arms in trials])
    centre, _ = pooled_moments([arm for arms in trials for arm in arms])
    yield "trial means", means, centre, network.column_correlation


def _place(centred: np.ndarray, covariance: np.ndarray) -> tuple[float, float, bool, float]:
    """Return ``distance``, ``beyond``, ``inside`` and ``share_further`` for the last row."""
    values, vectors = np.linalg.eigh(covariance)
    white = centred @ vectors / np.sqrt(np.maximum(values, LEAST_VARIANCE))
    distances = np.linalg.norm(white, axis=1)
    share = np.mean(distances[:-1] >= distances[-1] - ROUNDING)
    if distances[-1] > INFINITE:
        return np.inf, np.inf, False, share
    # Rescaled to sum to 1, these shares give the point of the hull that is nearest the target.
    offsets = (white[:-1] - white[-1]).T
    equations = np.vstack([np.ones(len(white) - 1), offsets])
    shares, _ = nnls(equations, np.eye(len(equations))[0], maxiter=100 * len(equations))
    gap = float(np.linalg.norm(offsets @ shares) / shares.sum())
    return distances[-1], gap * (gap >= ROUNDING), gap < ROUNDING, share
