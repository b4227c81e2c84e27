"""Component STC and MAIC: adjust each trial that has individual data, then fit the bridge."""

from collections.abc import Mapping, Sequence

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError, refuse
from itclab.methods.adjust import Maic, stc_effect, weigh
from itclab.methods.adjustment.regression import Regression
from itclab.methods.anchored import Estimand, check_estimand
from itclab.methods.bridge import Bridge, preset_tau
from itclab.methods.matching import Match, Matching
from itclab.methods.overlap import check_any_overlap, unmatched
from itclab.methods.pooling.edges import study_edges
from itclab.methods.trials import Pair, named
from itclab.numerics.links import LINKS

NOT_ADDITIVE = "marginal effects ({}) do not add over components on the {} link"
MIXED = "conditional effects are pooled with the unadjusted trials' marginal ones"


class MaicBridge(Bridge):
    """A bridge that keeps, in `weighting`, each weighted study's weights and diagnostics."""

    weighting: Mapping[str, Maic]


def component_stc(
    network: Network,
    target: Population,
    allow_unadjusted_edges: bool = False,
    *,
    treatment_effects: str | None = None,
    tau: float | None = None,
    link: str | None = None,
    modifiers: Sequence[str] | None = None,
    estimand: Estimand = "conditional",
) -> Bridge:
    """Pool effects in the target, from a regression in each trial.

    Parameters
    ----------
    network : Network
        Each trial with individual data must have two arms.
    target : Population
    allow_unadjusted_edges : bool
        Pool aggregate studies as they are, in their own populations, with a warning in the result.
    treatment_effects, tau, link
        As in `fit_bridge`.
    modifiers : sequence of str, optional
        The covariates that interact with treatment: by default, all.
    estimand : {"conditional", "marginal"}
        Conditional effects, at the target's means, add over components. Off the identity link,
        only marginal ones are of the same kind as unadjusted edges, and they need the opt-in.

    Returns
    -------
    Bridge

    Raises
    ------
    FitError
        If a gate fails.

    References
    ----------
    Rücker G, Petropoulou M, Schwarzer G (2020). Network meta-analysis of multicomponent
    interventions. Biom J 62, 808-821.

    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> from itclab.data.components import Components
    >>> parts = Components(inactive="Placebo")
    >>> trials = Network("binary", ipd=ipd, covariates=network.margins, components=parts)
    >>> bridge = component_stc(trials, clinic)
    >>> bridge.component_effects()[["component", "estimate", "se"]].round(2)
      component  estimate    se
    0    Drug A      1.50  0.37
    1    Drug B      0.63  0.30
    """
    check_estimand(estimand)
    tau, link = preset_tau(network, treatment_effects, tau), network.kind.link(link).name
    network, marginal = network.informative(), estimand == "marginal"
    trials = _individual_trials(network, target)
    warnings = _gate(_objections(network, trials, link, "STC" * marginal), allow_unadjusted_edges)
    regression = Regression.of(network, target, modifiers)
    fits = {pair.study: stc_effect(network, pair, regression, link, estimand) for pair in trials}
    effects = {study: effect for study, (effect, _) in fits.items()}
    warnings += [f"study {study}: {remark}" for study, (_, remark) in fits.items() if remark]
    warnings += [MIXED] if not marginal and mixes_estimands(network, link) else []
    return Bridge(network, link, study_edges(network, link, effects), tau, warnings)


def component_maic(
    network: Network,
    target: Population,
    allow_unadjusted_edges: bool = False,
    *,
    treatment_effects: str | None = None,
    tau: float | None = None,
    link: str | None = None,
    match: Match | None = None,
    resamples: int | None = None,
    seed: int | None = None,
    small_sample: bool = True,
) -> MaicBridge:
    """Pool marginal effects in the target, from weighting each trial's patients.

    A trial that no weights can match is left out, with a warning in the result.

    Parameters
    ----------
    network : Network
        Each trial with individual data must have two arms.
    target : Population
    allow_unadjusted_edges : bool
        As in `component_stc`. It is also needed off the identity link, where marginal effects do
        not add over components.
    treatment_effects, tau, link
        As in `fit_bridge`.
    match : mapping, optional
        The summaries to match, as in `itclab.methods.anchored.maic`.
    resamples, seed, small_sample
        As in `maic_contrast`: each trial's standard error is a sandwich unless these are given.

    Returns
    -------
    MaicBridge

    References
    ----------
    Rücker G, Petropoulou M, Schwarzer G (2020). Network meta-analysis of multicomponent
    interventions. Biom J 62, 808-821.

    Signorovitch JE and others (2010). Comparative effectiveness without head-to-head trials.
    Pharmacoeconomics 28, 935-945.

    Examples
    --------
    >>> from itclab.data.components import Components
    >>> parts = Components(inactive="Placebo")
    >>> trials = Network("binary", ipd=ipd, covariates=network.margins, components=parts)
    >>> bridge = component_maic(trials, clinic, allow_unadjusted_edges=True)
    >>> bridge.component_effects()[["component", "estimate", "se"]].round(2)
      component  estimate    se
    0    Drug A      1.33  0.42
    1    Drug B      0.63  0.29
    """
    tau, link = preset_tau(network, treatment_effects, tau), network.kind.link(link).name
    network = network.informative()
    trials = _individual_trials(network, target)
    warnings = _gate(_objections(network, trials, link, "MAIC"), allow_unadjusted_edges)
    check_any_overlap(network, [pair.arms for pair in trials], target, match)
    matching = Matching.of(network, target, match)
    warnings += matching.remarks
    reasons = {p.study: why for p in trials if (why := unmatched(p.arms, matching))}
    left_out = [f"study {study} is left out: {'; '.join(why)}" for study, why in reasons.items()]
    weighting = {
        pair.study: weigh(network, pair.arms, matching, link, resamples, seed, small_sample)
        for pair in trials
        if pair.study not in reasons
    }
    effects = {study: maic.effect for study, maic in weighting.items()}
    edges = study_edges(network, link, effects, without=reasons)
    bridge = MaicBridge(network, link, edges, tau, warnings, left_out)
    bridge.weighting = weighting
    return bridge


def mixes_estimands(network: Network, link: str) -> bool:
    """Say whether conditional effects would be pooled with marginal ones that differ from them."""
    return not LINKS[link].linear and not all(map(network.has_patients, network.studies))


def _individual_trials(network: Network, target: Population) -> list[Pair]:
    """Return each trial with individual data, its second arm against its first."""
    if network.ipd is None or not network.covariates:
        raise InputError("component STC and MAIC need individual data and covariates")
    target = network.described(target)
    trials, problems = [], []
    for arms in map(network.arms_of, filter(network.has_patients, network.studies)):
        if len(arms) != 2:
            problems.append(
                f"study {arms[0].study}: component STC and MAIC need individual data with exactly "
                f"two arms, not {len(arms)}; use ML-NMR"
            )
        else:
            trials.append(Pair(arms[1], arms[0]))
    refuse(problems)
    return trials


def _objections(network: Network, trials: Sequence[Pair], link: str, marginal: str) -> list[str]:
    """List what needs the opt-in. `marginal` names the method, if its effects are marginal."""
    adjusted, objections = {pair.study for pair in trials}, []
    if unadjusted := sorted(set(network.studies) - adjusted):
        objections.append(f"edges without individual data ({named(unadjusted)}) stay unadjusted")
    # A misspelt study would enter twice: adjusted under one name, as published under the other.
    if network.contrasts is not None and (added := sorted(adjusted - {*network.contrasts.study})):
        objections.append(
            f"individual data ({named(added)}) replace no row of the contrasts, so add new edges"
        )
    if marginal and not LINKS[link].linear:
        objections.append(f"{marginal}'s {NOT_ADDITIVE.format(named(sorted(adjusted)), link)}")
    return objections


def _gate(objections: list[str], waived: bool) -> list[str]:
    if objections and not waived:
        raise FitError(f"{'; '.join(objections)}; set allow_unadjusted_edges to accept this")
    return objections
