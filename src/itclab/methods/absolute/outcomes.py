"""Arms' outcomes as observed, as weighted by MAIC, and as predicted by STC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from itclab.data.arms import EVENT, Arm, PatientArm
from itclab.data.dispersion import dispersions
from itclab.data.network import Network
from itclab.methods.absolute.curves import CoxSteps, KaplanMeier, Standardised
from itclab.methods.absolute.quantities import Influence, Level, Linearised, Quantity, StandardError
from itclab.methods.absolute.readings import Readings
from itclab.methods.adjust import gated
from itclab.methods.adjustment import gates
from itclab.methods.adjustment.pooled_arms import restricted, standardised, strata_of, studies_of
from itclab.methods.adjustment.regression import Regression
from itclab.methods.effect import MISSING, Effect
from itclab.methods.maic import COX_PRIOR, through_weights
from itclab.methods.matching import Matching
from itclab.methods.overlap import unmatched
from itclab.methods.stc import OutcomeModel, design_matrix
from itclab.methods.trials import covariates_of, follow_up_of
from itclab.numerics.cox import fit_cox
from itclab.numerics.sandwich import robust_se

UNKNOWN = Level(np.nan, MISSING)


@dataclass(frozen=True)
class Outcomes:
    """One arm, or a treated arm and its control that share their weights or their regression.

    Attributes
    ----------
    levels : dict
        By quantity, each arm's outcome: `UNKNOWN` at a time beyond its follow-up.
    contrasts : dict
        By quantity, the first arm less the last on the link scale, allowing for their covariance.
    readings : sequence of Readings
        Each arm's survival curve, if it has one.
    """

    arms: Sequence[Arm]
    levels: dict[Quantity, list[Level]]
    contrasts: dict[Quantity, Effect]
    readings: Sequence[Readings] = ()

    def beside(self, control: Self) -> Self:
        """Join this arm to an independent one."""
        levels = {q: [*own, *control.levels[q]] for q, own in self.levels.items()}
        contrasts = {q: first.eta.minus(last.eta) for q, (first, last) in levels.items()}
        return type(self)([*self.arms, *control.arms], levels, contrasts)


def observed(network: Network, arm: Arm, quantities: Sequence[Quantity]) -> Outcomes:
    """Return an arm's outcome without adjustment. Survival has Greenwood's standard error."""
    if follow_up := follow_up_of([arm]):
        curve = KaplanMeier(follow_up, np.ones(len(arm.size)), np.ones(len(arm.size), bool))
        return _read([arm], [Readings(curve, lambda each: each.expected.sum() ** 0.5)], quantities)
    (quantity,), size = quantities, arm.size.sum()
    family, mean = quantity.link.family, float(arm.response @ arm.size / size)
    variance = float(family.variance(np.asarray(mean))) / size
    if family.free_scale and isinstance(arm, PatientArm):
        variance *= arm.response.var(ddof=1) if arm.n > 1 else np.nan
    elif network.kind.dispersed:
        known = dispersions(network.unadjusted())
        k = np.mean([known[study, arm.treatment] for study in studies_of(arm)])
        variance += k * mean**2 * (arm.size @ arm.size) / size**2
    if quantity.at_limit(mean):
        return Outcomes([arm], {quantity: [quantity.limiting(mean, size)]}, {})
    return Outcomes([arm], {quantity: [quantity.level(mean, np.sqrt(variance))]}, {})


def weighted(arms: Sequence[Arm], matching: Matching, quantities: Sequence[Quantity]) -> Outcomes:
    """Weight some arms together, and allow for the weights' being estimated.

    Raises
    ------
    FitError
        If no weights exist, or an arm has none of them.
    """
    gates.require(arms[0].study, "; ".join(unmatched(arms, matching)))
    weights = matching.weights(covariates_of(arms))[0]
    arms, weights = restricted(arms, weights > 0), weights[weights > 0]
    for arm in arms:
        gates.require(arm.study, "" if arm.n else f"no patient on {arm.treatment} has any weight")
    z, members, strata = matching.imbalances(covariates_of(arms)), _members(arms), strata_of(arms)
    follow_up, family = follow_up_of(arms), quantities[0].link.family
    exposure = np.ones(len(z)) if follow_up else np.concatenate([arm.size for arm in arms])
    sizes = weights * exposure

    def se(influence: Influence) -> float:
        own = influence.observed
        if strata is not None:
            # Each trial's arm is rescaled to that trial's total, which is itself an estimate.
            cells = strata * len(arms) + members.argmax(axis=0)
            own = own - _shared_out(own, sizes, cells) + _shared_out(own, sizes, strata)
        prior = COX_PRIOR if follow_up else family.sandwich_prior
        expected = None if family.free_scale else influence.expected
        return float(robust_se(through_weights(own, z, weights), expected, prior))

    used = sizes if strata is None else standardised(sizes, 1.0 * members, strata)
    if follow_up:
        readings = [Readings(KaplanMeier(follow_up, used, rows), se) for rows in members]
        return _read(arms, readings, quantities)
    (quantity,) = quantities
    means = [_mean(quantity, arm, used, rows, se) for arm, rows in zip(arms, members, strict=True)]
    return _joined(arms, {quantity: means}, se)


def predicted(
    arms: Sequence[Arm], regression: Regression, quantities: Sequence[Quantity]
) -> Outcomes:
    """Fit one regression to some arms, and average its predictions over the target.

    Raises
    ------
    FitError
        If the regression has no finite estimate.
    """
    (arms, terms, _), rule = regression.prepared(arms), regression.rule()
    x, treated = covariates_of(arms)[None], _members(arms)[0] if len(arms) > 1 else None
    for arm in arms:
        if any((arm.response == limit).all() for limit in regression.network.kind.limits):
            gates.require(arm.study, gates.NO_EVENTS)
    if times := follow_up_of(arms):
        design, lines = design_matrix(x - rule.mean, treated, terms)
        columns, fit = design[0, :, 1:], (np.empty(0), np.empty((0, 0)))
        if columns.size:
            found = fit_cox(columns, *times[:3])
            gates.require(arms[0].study, gates.PASSED if found.converged else gates.NO_REGRESSION)
            fit = found.coefficients, found.covariance
        cox, events = CoxSteps(columns, *times[:3], *fit), times.time[times.status == EVENT]
        curves = [
            Standardised(cox, fit[0], np.unique(events), line[:, 1:], rule, times.take(rows))
            for line, rows in zip(lines[::-1], _members(arms), strict=False)
        ]
        readings = [Readings(own, lambda each: float(robust_se(each.observed))) for own in curves]
        return _read(arms, readings, quantities)
    (quantity,), y = quantities, np.concatenate([arm.response for arm in arms])[None]
    link, size = quantity.link, np.concatenate([arm.size for arm in arms])
    exposure = size if link.family.has_exposure else None
    model = OutcomeModel.fit(x, y, treated, link.name, terms, exposure)
    models = [model, replace(model, arms=model.arms[::-1])][: len(arms)]
    etas = [gated(arms[0], each.absolute(rule), link.name) for each in models]
    levels = [Level(float(link.inverse(eta.estimate)), eta) for eta in etas]
    contrast = Effect(*(part[0] for part in model.marginal(rule)))
    return Outcomes(arms, {quantity: levels}, {quantity: contrast})


def _members(arms: Sequence[Arm]) -> np.ndarray:
    """Mark each arm's patients in a row."""
    return np.repeat(np.eye(len(arms), dtype=bool), [len(arm.size) for arm in arms], axis=1)


def _shared_out(influence: np.ndarray, sizes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Divide each group's total influence among its patients, by their sizes."""
    return sizes * np.bincount(groups, influence)[groups] / np.bincount(groups, sizes)[groups]


def _mean(
    quantity: Quantity, arm: Arm, sizes: np.ndarray, rows: np.ndarray, se: StandardError
) -> Linearised:
    """Return an arm's weighted mean, given everyone's weights times their sizes."""
    family, shares = quantity.link.family, sizes[rows] / sizes[rows].sum()
    mean = float(shares @ arm.response)
    if quantity.at_limit(mean):
        return quantity.limiting(mean, 1 / np.sum(shares**2 / arm.size)), None
    variance = family.variance(np.asarray(mean)) / arm.size
    if family.has_exposure:
        counts = arm.response * arm.size
        fitted = arm.size * counts.sum() / arm.size.sum()
        variance += max(np.sum((counts - fitted) ** 2 - fitted) / (fitted @ fitted), 0) * mean**2
    influence = np.zeros((2, len(rows)))
    with np.errstate(invalid="ignore"):  # a lone patient has no standard error
        influence[:, rows] = shares * (arm.response - mean) / (1 - shares), shares**2 * variance
    return quantity.linearised(mean, Influence(*influence), se)


def _read(
    arms: Sequence[Arm], readings: Sequence[Readings], quantities: Sequence[Quantity]
) -> Outcomes:
    found = {
        q: [own.level(q) if (q.time or 0) <= own.curve.end else (UNKNOWN, None) for own in readings]
        for q in quantities
    }
    return replace(_joined(arms, found, readings[0].se), readings=readings)


def _joined(
    arms: Sequence[Arm], found: dict[Quantity, list[Linearised]], se: StandardError
) -> Outcomes:
    """Collect the arms' levels, and find each contrast's standard error from their influences."""
    contrasts = {}
    for quantity, ((first, on_first), *others) in found.items():
        for last, on_last in others:
            contrasts[quantity] = first.eta.minus(last.eta)
            if on_first and on_last:
                observed, expected = on_first.observed - on_last.observed, on_first.expected
                joint = se(Influence(observed, expected + on_last.expected))
                contrasts[quantity] = contrasts[quantity]._replace(se=np.asarray(joint))
    return Outcomes(arms, {q: [level for level, _ in own] for q, own in found.items()}, contrasts)
