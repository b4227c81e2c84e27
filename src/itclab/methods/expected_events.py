"""A marginal hazard ratio between one arm's Cox regression and another arm's survival times."""

import numpy as np

from itclab.data.arms import EVENT, FollowUp
from itclab.data.integration import Rule
from itclab.methods import gates
from itclab.methods.trials import Pair, covariates_of
from itclab.numerics.cox import RiskSets, fit_cox
from itclab.numerics.links import LINKS

GRID = 64  # baseline levels at which the target is averaged; the result is smooth between them


def standardised_ratios(
    pair: Pair, target: Rule, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log of expected over observed events, and any failure, for each row of counts.

    The treated arm's regression, averaged over the target, gives a marginal survival curve. Under
    that curve the control's patients would expect so many events, up to the end of the treated
    arm's follow-up. With proportional marginal hazards, the ratio estimates the hazard ratio.
    """
    own, other = pair.treated.follow_up, pair.control.follow_up
    assert own and other
    x = covariates_of([pair.treated]) - target.mean
    weights, other_weights = np.split(counts.astype(float), [len(x)], axis=1)
    observed = other_weights @ ((other.status == EVENT) & (other.time <= own.time.max()))
    fit = fit_cox(x, own.time, own.status, own.entry, weights)
    expected = np.zeros(len(counts))
    if fit.converged.any():
        slopes = fit.coefficients[fit.converged]
        times, baselines = _baselines(own, weights[fit.converged], np.exp(slopes @ x.T))
        exits, entries = np.searchsorted(times, [other.time, other.entry], "right")
        for i, baseline, own_slopes in zip(
            np.flatnonzero(fit.converged), baselines, slopes, strict=True
        ):
            # The target describes patients as they enter, so each one's curve starts there.
            since_zero = np.append(0, baseline)
            accrued = since_zero[exits] - since_zero[entries]
            expected[i] = other_weights[i] @ _marginal(accrued, own_slopes, target)
    with np.errstate(all="ignore"):
        estimates = np.log(expected / observed)
    failed = [
        (observed == 0) | (weights @ own.status == 0),
        ~fit.converged,
        ~np.isfinite(estimates),
    ]
    reasons = [gates.NO_EVENTS, gates.NO_REGRESSION, gates.UNSTABLE]
    return estimates, np.select(failed, reasons, gates.PASSED)


def _baselines(
    patients: FollowUp, weights: np.ndarray, risks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the event times, and Breslow's cumulative hazard at each, with Efron's ties."""
    sets = RiskSets(patients.time, patients.status, patients.entry)
    mass, left = sets.efron(weights[:, sets.order])
    totals = sets.over_rows((weights * risks)[:, sets.order], left)
    steps = mass / np.where(mass > 0, totals, 1)
    return patients.time[sets.order][sets.events][::-1], steps[:, ::-1].cumsum(axis=1)


def _marginal(baseline: np.ndarray, slopes: np.ndarray, target: Rule) -> np.ndarray:
    """Return minus the log of the target's mean survival, at each cumulative baseline hazard."""
    link, begun = LINKS["cloglog"], baseline > 0
    if not begun.any():
        return baseline
    levels = np.log(baseline[begun])
    grid = np.linspace(levels.min(), levels.max(), GRID)
    with np.errstate(all="ignore"):
        curve = link.forward(target.mean_outcome(link, grid, np.tile(slopes, (GRID, 1))))
    hazard = np.zeros(len(baseline))
    hazard[begun] = np.exp(np.interp(levels, grid, curve))
    return hazard
