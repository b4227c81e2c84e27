"""Component STC and MAIC: adjust each trial that has individual data, then fit the bridge."""

from collections.abc import Mapping, Sequence

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import FitError, InputError, refuse
from itclab.methods.adjust import Maic, maic_contrast, stc_contrast
from itclab.methods.bridge import Bridge, preset_tau
from itclab.methods.edges import study_edges
from itclab.methods.trials import Pair
from itclab.numerics.families import link_of


class MaicBridge(Bridge):
    """A bridge that keeps, in `weighting`, each weighted study's weights and diagnostics."""

    weighting: Mapping[str, Maic]


def component_stc(
    network: Network,
    target: Population,
    allow_unadjusted_edges: bool = False,
    *,
    treatment_effects: str = "random",
    tau: float | None = None,
    link: str | None = None,
    modifiers: Sequence[str] | None = None,
) -> Bridge:
    """Pool conditional effects at the target's means, from a regression in each trial.

    Parameters
    ----------
    allow_unadjusted_edges : bool
        Pool aggregate studies as they are, in their own populations, with a warning in the result.
    treatment_effects, tau, link
        As in `fit_bridge`.
    modifiers : sequence of str, optional
        The covariates that interact with treatment: by default, all.

    Raises
    ------
    FitError
        If a gate fails.
    """
    tau, link = preset_tau(treatment_effects, tau), link_of(network.outcome, link).name
    trials = _individual_trials(network, target)
    warnings = _gate(_objections(network, trials), allow_unadjusted_edges)
    effects = {pair.study: stc_contrast(network, pair, target, link, modifiers) for pair in trials}
    return Bridge(network, study_edges(network, link, effects), tau, warnings)


def component_maic(
    network: Network,
    target: Population,
    allow_unadjusted_edges: bool = False,
    *,
    treatment_effects: str = "random",
    tau: float | None = None,
    link: str | None = None,
    resamples: int = 500,
    seed: int,
) -> MaicBridge:
    """Pool marginal effects in the target, from weighting each trial's patients.

    Parameters
    ----------
    allow_unadjusted_edges : bool
        As in `component_stc`. It is also needed off the identity link, where marginal effects do
        not add over components.
    resamples : int
        For each trial's bootstrap standard error.
    """
    tau, link = preset_tau(treatment_effects, tau), link_of(network.outcome, link).name
    trials = _individual_trials(network, target)
    objections = _objections(network, trials)
    if link != "identity":
        objections.append(
            f"MAIC's marginal effects ({_studies([pair.study for pair in trials])}) do not add "
            f"over components on the {link} link"
        )
    warnings = _gate(objections, allow_unadjusted_edges)
    weighting = {
        pair.study: maic_contrast(network, pair, target, link, resamples=resamples, seed=seed)
        for pair in trials
    }
    effects = {study: maic.effect for study, maic in weighting.items()}
    bridge = MaicBridge(network, study_edges(network, link, effects), tau, warnings)
    bridge.weighting = weighting
    return bridge


def _individual_trials(network: Network, target: Population) -> list[Pair]:
    """Return each trial with individual data, its second arm against its first."""
    if network.ipd is None or not network.covariates:
        raise InputError("component STC and MAIC need individual data and covariates")
    target.check(network.margins)
    trials, problems = [], []
    for arms in map(network.arms_of, network.studies):
        if arms[0].x is None:
            continue
        if len(arms) != 2:
            problems.append(
                f"study {arms[0].study}: component STC and MAIC need individual data with exactly "
                f"two arms, not {len(arms)}; use ML-NMR"
            )
        else:
            trials.append(Pair(arms[1], arms[0]))
    refuse(problems)
    return trials


def _objections(network: Network, trials: Sequence[Pair]) -> list[str]:
    adjusted, objections = {pair.study for pair in trials}, []
    if unadjusted := sorted(set(network.studies) - adjusted):
        objections.append(f"edges without individual data ({_studies(unadjusted)}) stay unadjusted")
    # A misspelt study would enter twice: adjusted under one name, as published under the other.
    if network.contrasts is not None and (added := sorted(adjusted - {*network.contrasts.study})):
        objections.append(
            f"individual data ({_studies(added)}) replace no row of the contrasts, so add new edges"
        )
    return objections


def _gate(objections: list[str], waived: bool) -> list[str]:
    if objections and not waived:
        raise FitError(f"{'; '.join(objections)}; set allow_unadjusted_edges to accept this")
    return objections


def _studies(names: Sequence[str]) -> str:
    return f"{'study' if len(names) == 1 else 'studies'} {', '.join(names)}"
