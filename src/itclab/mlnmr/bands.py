"""Tables of survival over time: observed, fitted to each arm, and predicted in a target.

A band has the posterior median (``estimate``) and an equal-tailed interval at each ``time``.
"""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import kolmogorov

from itclab.data.arms import EVENT
from itclab.data.kaplan_meier import kaplan_meier
from itclab.data.linking import unanchored_pairs
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError, check_level
from itclab.methods.adjustment.adjusted_arms import ASSUMPTION
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.curves import (
    fitted_curves,
    follow_up_end,
    restricted_means,
    survival_curves,
)
from itclab.numerics.rounding import regular_grid
from itclab.outcomes.hazards.excess_events import largest_excess

TIMES = 41
INTERVALS = 25  # the least number of intervals in a grid of round times
PATIENTS_AN_INTERVAL = 8  # at least, so that a step of a small arm's curve is not one patient


def observed_survival(network: Network) -> pd.DataFrame:
    """Return each arm's Kaplan–Meier ``survival``, allowing for delayed entry.

    A curve runs from time zero to the end of its arm's follow-up.

    Parameters
    ----------
    network : Network
        Of a survival outcome.

    Returns
    -------
    DataFrame
        ``study``, ``treatment``, ``time`` and ``survival``, with a row for each step.

    References
    ----------
    Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal of the
    American Statistical Association 53, 457–481.

    Examples
    --------
    >>> curves = observed_survival(survival_fit.network).groupby(["study", "treatment"])
    >>> curves.survival.first().tolist(), bool(curves.survival.is_monotonic_decreasing.all())
    ([1.0, 1.0, 1.0, 1.0], True)
    """
    tables = []
    for study in _studies_with_times(network):
        for arm in network.arms_of(study):
            assert arm.follow_up is not None
            try:
                steps = kaplan_meier(arm.follow_up)
            except InputError as error:
                raise InputError(f"study {study}: {error}") from None
            survival = np.r_[1, steps.survival]
            curve = {
                "time": np.r_[0, steps.time, arm.follow_up.time.max()],
                "survival": np.r_[survival, survival[-1]],
            }
            tables.append(pd.DataFrame({"study": study, "treatment": arm.treatment} | curve))
    return pd.concat(tables, ignore_index=True)


def gridded_survival(network: Network) -> pd.DataFrame:
    """Return `observed_survival` at round times only, with the number ``at_risk`` at each."""
    tables, curves = [], observed_survival(network).groupby(["study", "treatment"])
    for study in _studies_with_times(network):
        for arm in network.arms_of(study):
            assert arm.follow_up is not None
            steps, (time, _, entry, _) = curves.get_group(arm.label), arm.follow_up
            intervals = int(np.clip(len(time) // PATIENTS_AN_INTERVAL, 2, INTERVALS))
            grid = regular_grid(time.max(), intervals)
            entered = np.searchsorted(np.sort(entry), grid, "right")
            rows = steps.iloc[np.searchsorted(steps.time, grid, "right") - 1]
            at_risk = entered - np.searchsorted(np.sort(time), grid)
            tables.append(rows.assign(time=grid, at_risk=at_risk))
    return pd.concat(tables, ignore_index=True)


def fitted_survival(fit: Fit, level: float = 0.95, *, rounded: bool = False) -> pd.DataFrame:
    """Return the band of each ``study`` and ``treatment``, averaged over the arm's patients.

    Its times end at the study's last patient's, unless they are `rounded`.

    Parameters
    ----------
    fit : Fit
        Of a survival outcome.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.
    rounded : bool, default False
        Use round times, which reveal no patient's own.

    Returns
    -------
    DataFrame
        ``study``, ``treatment``, ``time``, the posterior median (``estimate``), ``lower`` and
        ``upper``.

    Examples
    --------
    >>> fitted_survival(survival_fit).query("time == 0").estimate.round(6).tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    tables = {}
    for study in _studies_with_times(fit.network):
        times = _times(fit, study, rounded)
        own = [arm.treatment for arm in fit.network.arms_of(study)]
        tables[study] = _bands(
            np.exp(fitted_curves(fit, study, times).log_survival), own, times, level
        )
    return pd.concat(tables, names=["study", None]).reset_index(0).reset_index(drop=True)


def hazard_fit(fit: Fit) -> pd.DataFrame:
    """Test whether each arm's events come when its fitted curve expects them.

    Returns
    -------
    DataFrame
        For each ``study`` and ``treatment`` whose times are exact or right-censored: the ``time``
        at which observed and expected events are furthest apart, Kolmogorov's ``statistic`` for
        that gap, its ``p_value``, and whether the fit ``fails`` at 5% over all the arms.
    """
    rows, fit = [], fit.thinned(100)
    for study in _studies_with_times(fit.network):
        breaks, arms = fit.design.bases[study].breaks, fit.network.arms_of(study)
        grid = np.interp(np.arange(0, len(breaks) - 0.9, 1 / 8), range(len(breaks)), breaks)
        grid = np.unique(np.minimum(grid, _times(fit, study)[-1]))
        hazards = -fitted_curves(fit, study, grid).log_survival.mean(axis=2)
        for arm, hazard in zip(arms, hazards, strict=True):
            if arm.follow_up and (arm.follow_up.status <= EVENT).all():
                gap = largest_excess(arm.follow_up, partial(np.interp, xp=grid, fp=hazard))
                rows.append((*arm.label, *gap))
    table = pd.DataFrame(rows, columns=["study", "treatment", "time", "statistic"])
    table["p_value"] = kolmogorov(table.statistic.to_numpy(float))
    return table.assign(fails=table.p_value * len(table) < 0.05)


def target_survival(
    fit: Fit,
    target: Population | None,
    baseline: str,
    level: float = 0.95,
    *,
    rounded: bool = False,
) -> pd.DataFrame:
    """Return each ``treatment``'s band in the target, on a study's baseline hazard.

    It is empty, and not ``estimable``, unless the treatment compares with one of that study's.
    Its times are those of `fitted_survival`.

    Parameters
    ----------
    fit : Fit
        Of a survival outcome.
    target : Population or None
        Where the effects are wanted. None only if the network has no covariates.
    baseline : str
        The study whose baseline hazard the target shares.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.
    rounded : bool, default False
        Use round times, which reveal no patient's own.

    Returns
    -------
    DataFrame
        ``treatment``, ``time``, the posterior median (``estimate``), ``lower``, ``upper`` and
        ``estimable``.

    Examples
    --------
    >>> last = target_survival(survival_fit, clinic, "HAZEL").groupby("treatment").last()
    >>> last.estimate.idxmin()
    'Standard'
    """
    times = _times(fit, baseline, rounded, alone=False)
    draws = np.exp(survival_curves(fit, target, baseline, times).log_survival)
    return _screened(
        fit, target, baseline, _bands(draws, list(fit.network.treatments), times, level)
    )


def target_restricted_means(
    fit: Fit, target: Population | None, baseline: str, times: ArrayLike, level: float = 0.95
) -> pd.DataFrame:
    """Return each ``treatment``'s RMST up to each ``time``, as `target_survival` its survival."""
    draws = restricted_means(fit, target, baseline, times)
    table = _bands(draws, list(fit.network.treatments), np.atleast_1d(times), level)
    return _screened(fit, target, baseline, table)


def _screened(
    fit: Fit, target: Population | None, baseline: str, table: pd.DataFrame
) -> pd.DataFrame:
    own = [arm.treatment for arm in fit.network.arms_of(baseline)]
    linked = fit.estimability.marginal(target, own).estimable.unstack()[own].any(axis=1)
    table["estimable"] = table.treatment.map(linked)
    table.loc[~table.estimable, ["estimate", "lower", "upper"]] = np.nan
    if (unanchored := unanchored_pairs(network := fit.network)).any():
        apart = dict(zip(network.treatments, unanchored[network.index(own[0])], strict=True))
        table["note"] = np.where(table.treatment.map(apart) & table.estimable, ASSUMPTION, "")
    return table


def _studies_with_times(network: Network) -> list[str]:
    if studies := [study for study in network.studies if network.arms_of(study)[0].follow_up]:
        return studies
    raise InputError("no study has survival times")


def _times(fit: Fit, study: str, rounded: bool = False, alone: bool = True) -> np.ndarray:
    end = follow_up_end(fit, study, alone)
    return regular_grid(end, INTERVALS) if rounded else np.linspace(0, end, TIMES)


def _bands(
    draws: np.ndarray, treatments: list[str], times: np.ndarray, level: float
) -> pd.DataFrame:
    check_level(level)
    limits = np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], axis=2)
    index = pd.MultiIndex.from_product([treatments, times], names=["treatment", "time"])
    return pd.DataFrame(
        limits.reshape(3, -1).T, index, ["estimate", "lower", "upper"]
    ).reset_index()
