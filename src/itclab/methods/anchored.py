"""Anchored indirect comparisons on a network: Bucher's, MAIC and STC.

Each returns a row for every ordered pair of treatments that it compares, on the link scale.
They share one model of heterogeneity, one rule for sparse trials and one choice of anchor, which
``docs/pooling.md`` describes.
"""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from itclab.data.arms import ContrastArm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.methods.adjust import gated, maic_effect, outcome_model, stc_effect
from itclab.methods.adjustment import routes
from itclab.methods.adjustment.adjusted_trials import AdjustedTrials
from itclab.methods.adjustment.marginal_hazard import beside
from itclab.methods.adjustment.pooled_arms import OwnTrials, is_pooled
from itclab.methods.adjustment.regression import Regression
from itclab.methods.adjustment.routes import Route
from itclab.methods.effect import MISSING, NOTHING, Effect
from itclab.methods.matching import Match, Matching
from itclab.methods.overlap import check_any_overlap, unmatched
from itclab.methods.pooling.comparison import effect_table
from itclab.methods.pooling.heterogeneity import NONE
from itclab.methods.pooling.legs import Evidence, Leg
from itclab.methods.trials import Pair
from itclab.numerics.links import LINKS

Estimand = Literal["marginal", "conditional"]
MIXED_ESTIMANDS = "conditional at the population's means, unlike a published effect"
OWN_FOLLOW_UP = (
    "our hazard ratio averages over our own follow-up, as the published one comes without its times"
)
NO_SDS = "conditional at the population's means, as it gives no SDs"


def bucher(
    network: Network,
    link: str | None = None,
    level: float = 0.95,
    *,
    treatment_effects: str | None = None,
    anchor: str | None = None,
) -> pd.DataFrame:
    """Compare treatments without adjustment: directly, or else through a common comparator.

    Parameters
    ----------
    network : Network
        The trials.
    link : str, optional
        By default, the outcome's usual one.
    level : float
        Of the intervals.
    treatment_effects : {"random", "fixed"}, optional
        By default, random if some comparison is informed twice. One tau serves the whole network,
        so a leg with a single trial has it too.
    anchor : str, optional
        The common comparator. By default, the most informative one for each pair.

    Returns
    -------
    DataFrame
        ``treatment``, ``comparator``, ``estimate``, ``se``, ``lower``, ``upper`` and ``note``.
        The standard error takes tau as known, and the interval does not. Where tau is estimated,
        ``prediction_lower`` and ``prediction_upper`` bound the true effect in a new trial.
        ``attrs`` has ``tau``, ``q``, ``df`` and ``i2``.

    References
    ----------
    Bucher HC, Guyatt GH, Griffith LE, Walter SD (1997). The results of direct and indirect
    treatment comparisons in meta-analysis of randomized controlled trials. J Clin Epidemiol 50,
    683-691.

    Examples
    --------
    >>> effects = bucher(network, treatment_effects="fixed")
    >>> row = effects.set_index(["treatment", "comparator"]).loc["Drug A", "Drug C"]
    >>> print(f"{row.estimate:.2f} ({row.lower:.2f} to {row.upper:.2f})")
    0.53 (0.06 to 1.00)
    """
    evidence = Evidence(network, network.kind.link(link).name, anchor)
    random = network.treatment_effects(treatment_effects) == "random"
    heterogeneity = evidence.heterogeneity({}) if random else NONE
    tau, rows = heterogeneity.tau, []
    informed = {key for key in evidence.trials if evidence.informs(*key)}
    for a, b in combinations(network.treatments, 2):
        # Trials without events are followed only if nothing else is, to say why the row is empty.
        for known in informed, evidence.trials:
            anchors = [c for c in network.treatments if (a, c) in known and (b, c) in known]
            if (a, b) in known:
                rows.append(evidence.direct(a, b, tau).row(a, b, "direct comparison"))
            elif not anchors:
                continue
            elif (via := evidence.anchor(a, b, anchors)) is None:
                rows.append(evidence.unanchored(a, b, anchors))
            else:
                leg = evidence.direct(a, via, tau).minus(evidence.direct(b, via, tau))
                rows.append(leg.row(a, b, f"through {via}"))
            break
    return effect_table(rows, level, heterogeneity)


def maic(
    network: Network,
    target: str | Population,
    link: str | None = None,
    level: float = 0.95,
    *,
    match: Match | None = None,
    own_trials: OwnTrials | None = None,
    resamples: int | None = None,
    seed: int | None = None,
    treatment_effects: str | None = None,
    anchor: str | None = None,
) -> pd.DataFrame:
    """Return marginal effects in an aggregate study's population, by weighting patients.

    The weights match what the population reports: means, SDs, shares, quantiles and ranges. The
    note names any covariate that is not reported, and any trial that no weights can match.

    Parameters
    ----------
    network : Network
        The trials.
    target : str or Population
        The aggregate study. Given any other population, only the trials with individual data can
        be adjusted to it.
    link, level, treatment_effects, anchor
        As in `bucher`. Tau is what is left once the trials with individual data are weighted.
    match : mapping, optional
        By covariate, the summaries to match and no others, such as ``{"age": ["mean", "sd"]}``.
        They are mean, sd, median, q1, q3, min and max, or else shares or some levels.
    own_trials : {"apart", "pooled"}, optional
        By default each trial with individual data is adjusted apart, and the effects are pooled.
        Pooled trials are adjusted as one, and their arms are compared within each trial.
    resamples, seed : int, optional
        Bootstrap the standard error, which is otherwise a sandwich.

    Returns
    -------
    DataFrame
        The columns of `bucher`.

    Raises
    ------
    InputError
        If no trial can be matched.

    References
    ----------
    Signorovitch JE and others (2010). Comparative effectiveness without head-to-head trials.
    Pharmacoeconomics 28, 935-945.

    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> effects = maic(network, "CEDAR", treatment_effects="fixed")
    >>> row = effects.set_index(["treatment", "comparator"]).loc["Drug A", "Drug C"]
    >>> print(f"{row.estimate:.2f} ({row.lower:.2f} to {row.upper:.2f})")
    0.40 (-0.39 to 1.19)
    """
    adjusted = by_weighting(
        network,
        target,
        link,
        anchor,
        match=match,
        own_trials=own_trials,
        resamples=resamples,
        seed=seed,
    )
    return adjusted.effects(treatment_effects, level)


def stc(
    network: Network,
    target: str | Population,
    estimand: Estimand | None = None,
    link: str | None = None,
    level: float = 0.95,
    *,
    modifiers: Sequence[str] | None = None,
    own_trials: OwnTrials | None = None,
    treatment_effects: str | None = None,
    anchor: str | None = None,
) -> pd.DataFrame:
    """Return effects in an aggregate study's population, from an outcome regression.

    Parameters
    ----------
    network, target, link, level, own_trials, treatment_effects, anchor
        As in `maic`.
    modifiers : sequence of str, optional
        The covariates that interact with treatment: by default, all. Every one is prognostic.
    estimand : {"marginal", "conditional"}, optional
        The default, marginal, averages the regression over the population by G-computation
        (Remiro-Azócar, Heath and Baio, 2022). Conditional takes it at the population's means.
        Unless the link is the identity, that is not the kind of effect that an aggregate study
        reports, and the note of each row that subtracts one says so. For survival in a
        population that gives no SDs, where nothing is subtracted, the default is conditional.

    Returns
    -------
    DataFrame
        The columns of `bucher`.

    References
    ----------
    Remiro-Azócar A, Heath A, Baio G (2022). Parametric G-computation for compatible indirect
    treatment comparisons with limited individual patient data. Res Synth Methods 13, 716-744.

    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> effects = stc(network, "CEDAR", treatment_effects="fixed")
    >>> row = effects.set_index(["treatment", "comparator"]).loc["Drug A", "Drug C"]
    >>> print(f"{row.estimate:.2f} ({row.lower:.2f} to {row.upper:.2f})")
    0.49 (-0.14 to 1.12)
    """
    no_sds = False
    if estimand is None and network.kind.timed and isinstance(target, Population):
        sds = network.described(target).sds(network.covariates)
        no_sds = bool((np.isnan(sds) & ~network.binary).any())
    estimand = estimand or ("conditional" if no_sds else "marginal")
    adjusted = by_regression(
        network, target, estimand, link, anchor, modifiers=modifiers, own_trials=own_trials
    )
    table = adjusted.effects(treatment_effects, level)
    return table.assign(note=table.note + f"; {NO_SDS}") if no_sds else table


def two_stage_stc(
    network: Network,
    study: str,
    target: Population,
    link: str | None = None,
    level: float = 0.95,
    *,
    modifiers: Sequence[str] | None = None,
    own_trials: OwnTrials | None = None,
    treatment_effects: str | None = None,
    anchor: str | None = None,
) -> pd.DataFrame:
    """Return marginal effects in any target, against the treatments of an aggregate study.

    These are assumed to share their effect modifiers with the treatment that has individual data,
    and the target to share its baseline with that treatment's largest trial, which alone is used
    unless the trials are pooled.

    Parameters
    ----------
    network, link, level, modifiers, own_trials, treatment_effects, anchor
        As in `stc`, whose tau is added to each of the two trials.
    study : str
        The aggregate study.
    target : Population

    Returns
    -------
    DataFrame
        The columns of `bucher`.

    References
    ----------
    Remiro-Azócar A, Heath A, Baio G (2022). Parametric G-computation for compatible indirect
    treatment comparisons with limited individual patient data. Res Synth Methods 13, 716-744.

    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> effects = two_stage_stc(network, "CEDAR", clinic, treatment_effects="fixed")
    >>> row = effects.set_index(["treatment", "comparator"]).loc["Drug A", "Drug C"]
    >>> print(f"{row.estimate:.2f} ({row.lower:.2f} to {row.upper:.2f})")
    0.50 (-0.14 to 1.14)
    """
    if network.kind.timed:
        raise InputError("two-stage STC is not available for survival")
    adjusted = by_regression(
        network, study, "marginal", link, anchor, modifiers=modifiers, own_trials=own_trials
    )
    evidence, heterogeneity = adjusted.evidence, adjusted.heterogeneity(treatment_effects)
    there, regression = network.population(study), Regression.of(network, target, modifiers)
    source, rule = network.rule(there), regression.rule()

    def leg(route: Route, pair: Pair, via: str) -> Leg:
        arms, terms, remark = regression.prepared(pair.arms, *[there] * bool(route.published))
        model, published = outcome_model(Pair(*arms), evidence.link, terms), Leg(NOTHING)
        effect = model.marginal(rule)
        if route.published:
            published = evidence.pool([route.published[via]], 0.0)
            if np.isnan(published.effect.se):
                return published
            effect = NOTHING.minus(model.two_stage(published.effect, source, rule))
        estimate, se = gated(pair, effect, evidence.link)
        trials = 1 + published.between
        se = np.sqrt(se**2 + trials * heterogeneity.tau**2)
        return Leg(Effect(estimate, se), trials, (remark, *published.remarks))

    rows = []
    for route in adjusted.routes:
        a, b = route.treatment, route.comparator
        if (via := adjusted.via(route)) is None:
            rows.append(evidence.unanchored(a, b, list(route.published)))
            continue
        pair = max(route.own[via], key=lambda pair: pair.n)
        path = f"from {pair.study}" + f", through {via}" * (via != b)
        try:
            rows.append(leg(route, pair, via).row(a, b, path))
        except FitError as error:
            rows.append(Leg(MISSING).row(a, b, str(error)))
    return effect_table(rows, level, heterogeneity)


def by_weighting(
    network: Network,
    target: str | Population,
    link: str | None,
    anchor: str | None,
    *,
    match: Match | None = None,
    own_trials: OwnTrials | None = None,
    resamples: int | None = None,
    seed: int | None = None,
    only: Collection[str] | None = None,
) -> AdjustedTrials:
    """Set up `maic`, so that both models can pool one set of bootstraps.

    With `only`, no other covariates are matched, and a lack of overlap gives empty rows.
    """
    name, population = network.kind.link(link).name, population_of(network, target)
    matching = Matching.of(network, population, match)
    matching = matching if only is None else matching.only(only)

    def adjust(pair: Pair, _: Pair | None) -> tuple[Effect, str]:
        if reasons := unmatched(pair.arms, matching):
            raise FitError("; ".join(reasons))
        return maic_effect(network, pair, matching, name, resamples=resamples, seed=seed)

    adjusted = AdjustedTrials(
        Evidence(network, name, anchor),
        target,
        adjust,
        caveat=_follow_up_caveat(network, target),
        pooled=is_pooled(own_trials, "apart"),
        matching=matching,
    )
    if only is None:
        groups = [pair.arms for pair in routes.own_trials(adjusted.routes)]
        check_any_overlap(network, groups, population, match)
    return adjusted


def by_regression(
    network: Network,
    target: str | Population,
    estimand: str,
    link: str | None,
    anchor: str | None,
    *,
    modifiers: Sequence[str] | Regression | None = None,
    own_trials: OwnTrials | None = None,
) -> AdjustedTrials:
    """Set up `stc`, so that both models can pool one set of regressions.

    In place of its `modifiers`, the whole regression may be given.
    """
    check_estimand(estimand)
    name, marginal = network.kind.link(link).name, estimand == "marginal"
    if not isinstance(regression := modifiers, Regression):
        regression = Regression.of(network, population_of(network, target), regression)
    there = network.arms_of(target) if isinstance(target, str) else []

    def adjust(pair: Pair, published: Pair | None) -> tuple[Effect, str]:
        arms = published.arms if published else beside(pair, there)
        return stc_effect(network, pair, regression, name, estimand, follow_up=arms)

    # A marginal hazard ratio is an average over time, so takes the published trial's follow-up.
    per_published_pair = marginal and network.kind.timed
    mixed = "" if LINKS[name].linear else MIXED_ESTIMANDS
    return AdjustedTrials(
        Evidence(network, name, anchor),
        target,
        adjust,
        per_published_pair,
        _follow_up_caveat(network, target) if marginal else mixed,
        pooled=is_pooled(own_trials, "apart"),
    )


def check_estimand(estimand: str) -> None:
    """Refuse an estimand that STC does not have."""
    if estimand not in ("marginal", "conditional"):
        raise InputError(f"estimand must be marginal or conditional, not {estimand}")


def population_of(network: Network, target: str | Population) -> Population:
    """Return a target's population, or that of the study that it names."""
    if not network.covariates:
        raise InputError("population adjustment needs covariates")
    return network.population(target) if isinstance(target, str) else target


def _follow_up_caveat(network: Network, target: str | Population) -> str:
    published = network.arms_of(target)[0] if isinstance(target, str) else None
    return OWN_FOLLOW_UP if network.kind.timed and isinstance(published, ContrastArm) else ""
