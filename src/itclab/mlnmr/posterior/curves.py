"""Survival, hazard and restricted mean survival time, averaged over a population."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import roots_legendre

from itclab.data.arms import FollowUp, PatientArm
from itclab.data.integration import Points, Rule, thinned
from itclab.data.kaplan_meier import under_observation
from itclab.data.linking import arms_with_baseline, subnetwork_of
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.summaries import Against
from itclab.mlnmr.predict import predictors
from itclab.numerics.hazard_ratio import average_log_ratio
from itclab.numerics.rounding import floored

INTERVALS = 32  # of follow-up, over which a hazard ratio is averaged
NODES = 6  # in each piece of the time axis, for the area under a curve
# Pieces start at least at these shares of the horizon. The short ones catch a curve that plunges.
STARTS = np.array([0, 1 / 256, 1 / 32, 1 / 4, 1 / 2, 3 / 4])


class Curves(NamedTuple):
    """Draws of the marginal log survival and log hazard, as (curves, times, draws)."""

    log_survival: np.ndarray
    log_hazard: np.ndarray


def survival_curves(fit: Fit, target: Population | None, baseline: str, times: ArrayLike) -> Curves:
    """Return each treatment's curves in the target, on a study's baseline hazard.

    They start at time zero and have no random effect. No draw is withheld.
    """
    network, checked = fit.network, _checked(fit, baseline, times)
    rule, levels, slopes = predictors(fit, target, baseline)
    studies, part = (
        {arm.study for arm in arms_with_baseline(network, baseline)},
        subnetwork_of(network),
    )
    own = {arm.treatment: i for i, arm in enumerate(network.arms) if arm.study in studies}
    # A treatment without an arm here has the shape of one to which trials connect it.
    near = {part[treatment]: i for treatment, i in reversed(own.items())}
    arms = [own.get(t, near.get(part[t], min(own.values()))) for t in network.treatments]
    terms = zip(arms, levels, slopes, strict=True)
    curves = [_averaged(fit, arm, rule, level, slope, checked) for arm, level, slope in terms]
    return Curves(*np.swapaxes(curves, 0, 1))


def fitted_curves(fit: Fit, study: str, times: ArrayLike) -> Curves:
    """Return the curves of a study's own arms, in the order of `network.arms_of`."""
    return Curves(
        *np.swapaxes(list(_fitted(fit, study, _checked(fit, study, times, alone=True))), 0, 1)
    )


def restricted_means(
    fit: Fit, target: Population | None, baseline: str, times: ArrayLike
) -> np.ndarray:
    """Return draws of the RMST up to each time, as (treatments, times, draws)."""
    horizons = _checked(fit, baseline, times)
    breaks, last = fit.design.bases[baseline].breaks, horizons.max()
    edges = np.unique([*breaks[breaks < last], *horizons, *STARTS * last])
    nodes, weights = roots_legendre(NODES)
    half = np.diff(edges)[:, None] / 2
    grid = (edges[:-1, None] + half * (nodes + 1)).ravel()
    survival = np.exp(survival_curves(fit, target, baseline, grid).log_survival)
    return ((grid < horizons[:, None]) * (half * weights).ravel()) @ survival


def average_hazard_ratios(fit: Fit, target: Population | None, baseline: str) -> Against:
    """Return draws of the log hazard ratios that Cox regressions would find in the target.

    Each is for a trial of two treatments, with the baseline study's follow-up and allocation.
    """
    if baseline in fit.design.contrasts:
        ratios = published_log_ratios(fit, target, baseline)
        return lambda t, others: ratios[t] - ratios[others]
    _checked(fit, baseline, 0)
    followed: dict[str, list[FollowUp]] = {}
    for arm in arms_with_baseline(fit.network, baseline):
        assert arm.follow_up
        followed.setdefault(arm.treatment, []).append(arm.follow_up)
    arms = {treatment: FollowUp(*np.hstack(own)) for treatment, own in followed.items()}
    everyone = FollowUp(*np.hstack(list(arms.values())))
    shares = np.sin(np.linspace(0, np.pi / 2, INTERVALS)) ** 2  # closest where few are at risk
    times = np.minimum(everyone.time, follow_up_end(fit, baseline))
    grid = np.unique([0, *np.quantile(times, shares)])
    survival = np.exp(survival_curves(fit, target, baseline, grid).log_survival).mT
    own = [arms.get(treatment, everyone) for treatment in fit.network.treatments]
    sizes = [len(arm.time) / (len(arms) if arm is everyone else 1) for arm in own]
    observed = np.array([under_observation(arm, grid) for arm in own]) * np.c_[sizes]
    return lambda t, others: np.array(
        [average_log_ratio(survival[t], survival[c], observed[t], observed[c]) for c in others]
    )


def follow_up_end(fit: Fit, study: str, alone: bool = False) -> float:
    """Return the last time at which a study's baseline is seen.

    Unless it is wanted `alone`, so must be that of each sub-network to which it is linked.
    """
    network, ends = fit.network, dict[int, float]()
    part = subnetwork_of(network)
    for arm in network.arms_of(study) if alone else arms_with_baseline(network, study):
        if arm.follow_up:
            own = part[arm.treatment]
            ends[own] = max(ends.get(own, 0), arm.follow_up.time.max())
    if not ends:
        raise InputError(f"study {study} has no survival times")
    return float(min(*ends.values(), fit.design.bases[study].breaks[-1]))


def published_log_ratios(fit: Fit, target: Population | None, study: str) -> np.ndarray:
    """Return draws of each treatment's log hazard ratio against a contrast study's first arm.

    They are averaged as in the likelihood. Other pairs are compared through that arm: a published
    ratio does not show the shape of its treatment's curve, on which a direct average would depend.
    """
    design, network, seen = fit.design, fit.network, fit.design.lent_follow_up
    assert seen
    rule, levels, slopes = predictors(fit, target, study)
    shapes = design.shapes[design.lending_arm] @ fit.coefficients.T
    curves = [seen.survival(rule, *terms, shapes) for terms in zip(levels, slopes, strict=True)]
    arms = network.arms_of(study)
    control, allocation = (
        network.index(arms[0].treatment),
        {a.treatment: a.n / arms[0].n for a in arms},
    )
    each = zip(curves, network.treatments, strict=True)
    return np.array([seen.log_ratio(own, curves[control], allocation.get(t, 1)) for own, t in each])


def _fitted(fit: Fit, study: str, times: np.ndarray) -> Iterator[np.ndarray]:
    design = fit.design
    for i, arm in enumerate(fit.network.arms):
        if arm.study == study:
            rule = design.rules[i]
            if isinstance(arm, PatientArm):
                rule = thinned(Points(arm.x, np.full(int(arm.n), 1 / arm.n)))
            assert rule
            terms = design.arms[i] @ fit.coefficients.T
            yield _averaged(fit, i, rule, design.row(rule.mean) @ terms, terms[1:].T, times)


def _averaged(
    fit: Fit, arm: int, rule: Rule, level: np.ndarray, slopes: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Average over the rule, on this arm's baseline hazard."""
    basis = fit.design.bases[fit.network.arms[arm].study]
    return basis.averaged(times, rule, level, slopes, fit.design.shapes[arm] @ fit.coefficients.T)


def _checked(fit: Fit, study: str, times: ArrayLike, alone: bool = False) -> np.ndarray:
    checked, end = np.atleast_1d(np.asarray(times, float)), follow_up_end(fit, study, alone)
    if not (checked.size and ((checked >= 0) & (checked <= end)).all()):
        span = f"from 0 to {floored(end):g}"  # the end itself is a patient's time
        shorter = " and that of the studies linked to it" * (end < follow_up_end(fit, study, True))
        raise InputError(f"times must lie within study {study}'s follow-up{shorter}, {span}")
    return checked
