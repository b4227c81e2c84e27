"""MAIC and STC without a common comparator, and the bias that would overturn them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from itclab.data.arms import Arm, FollowUp, PatientArm, pooled_moments
from itclab.data.dispersion import dispersions
from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.methods.adjust import gated, maic_effect
from itclab.methods.adjustment import gates
from itclab.methods.adjustment.marginal_hazard import unanchored_ratio
from itclab.methods.effect import MISSING, Effect, with_halves
from itclab.methods.maic import weighted_contrast
from itclab.methods.overlap import check_overlap, matched_moments, unmatched
from itclab.methods.pooling.comparison import effect_table
from itclab.methods.pooling.edges import BORROWED
from itclab.methods.stc import OutcomeModel
from itclab.methods.trials import Pair, covariates_of
from itclab.numerics.links import LINKS

ASSUMPTION = (
    "unanchored: assumes that every prognostic factor and effect modifier is adjusted for, "
    "which the data cannot check"
)
RARE = 0.15  # below this risk, odds and hazard ratios are close to risk ratios
# Log risk ratios from link-scale effects, for a common outcome (VanderWeele and Ding, 2017).
RISK_RATIOS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "rate": lambda effect: effect,
    "odds": lambda effect: effect / 2,
    "hazard": lambda effect: np.log(
        (1 - 0.5 ** np.exp(effect / 2)) / (1 - 0.5 ** np.exp(-effect / 2))
    ),
}


def unanchored_maic(
    network: Network,
    study: str,
    link: str | None = None,
    level: float = 0.95,
    *,
    resamples: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Weight each treatment's patients to an aggregate study, and compare them with its arms.

    Parameters
    ----------
    network : Network
        With ``anchored=False``.
    study : str
        The aggregate study, whose population the effects refer to.
    link : str, optional
        By default, the outcome's usual one.
    level : float
        Of the intervals.
    resamples, seed : int, optional
        For survival, bootstrap both sides. Otherwise the standard error is a sandwich.

    Returns
    -------
    DataFrame
        The columns of `itclab.methods.anchored.maic`, and ``estimand``, which is marginal.

    References
    ----------
    Signorovitch JE and others (2010). Comparative effectiveness without head-to-head trials.
    Pharmacoeconomics 28, 935-945.

    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> ours = ipd.query("treatment == 'Drug A'")
    >>> theirs = agd.query("study == 'CEDAR' and treatment == 'Drug C'")
    >>> arms = Network("binary", ipd=ours, agd=theirs, covariates=network.margins, anchored=False)
    >>> effects = unanchored_maic(arms, "CEDAR")
    >>> row = effects.set_index(["treatment", "comparator"]).loc["Drug A", "Drug C"]
    >>> print(f"{row.estimate:.2f} ({row.lower:.2f} to {row.upper:.2f})")
    0.12 (-0.33 to 0.57)
    """
    name, own = network.kind.link(link).name, own_arms(network, study)
    target = network.population(study)
    reasons = {arm.treatment: unmatched(network, [arm], target) for arm in own}
    if all(reasons.values()):
        check_overlap(network, [[arm] for arm in own], target)
    mean, sd = matched_moments(network, target)

    def compare(pair: Pair) -> tuple[Effect, str]:
        gates.require(pair.treated.study, "; ".join(reasons[pair.treated.treatment]))
        if pair.follow_up:
            return maic_effect(network, pair, target, name, resamples=resamples, seed=seed)
        x = covariates_of([pair.treated])
        y, exposure = _outcomes(pair.treated, name)
        adjusted = weighted_contrast(x[None], y, None, mean, sd, name, exposure)
        if np.isnan(adjusted.estimate):
            gates.require(pair.study, gates.NO_WEIGHTS)
        return _against_published(network, pair, adjusted, name)

    return _comparisons(network, study, own, compare, name, level)


def unanchored_stc(
    network: Network,
    study: str,
    link: str | None = None,
    level: float = 0.95,
    *,
    resamples: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Average each treatment's regression over an aggregate study, and compare it with its arms.

    Parameters
    ----------
    network, study, link, level
        As in `unanchored_maic`.
    resamples, seed : int, optional
        They have no effect: the standard error is a sandwich for every outcome.

    Returns
    -------
    DataFrame
        The columns of `unanchored_maic`.

    References
    ----------
    Remiro-Azócar A, Heath A, Baio G (2022). Parametric G-computation for compatible indirect
    treatment comparisons with limited individual patient data. Res Synth Methods 13, 716-744.

    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> ours = ipd.query("treatment == 'Drug A'")
    >>> theirs = agd.query("study == 'CEDAR' and treatment == 'Drug C'")
    >>> arms = Network("binary", ipd=ours, agd=theirs, covariates=network.margins, anchored=False)
    >>> effects = unanchored_stc(arms, "CEDAR")
    >>> row = effects.set_index(["treatment", "comparator"]).loc["Drug A", "Drug C"]
    >>> print(f"{row.estimate:.2f} ({row.lower:.2f} to {row.upper:.2f})")
    0.17 (-0.22 to 0.56)
    """
    name, own = network.kind.link(link).name, own_arms(network, study)
    rule = network.rule(network.population(study))

    def compare(pair: Pair) -> tuple[Effect, str]:
        if pair.follow_up:
            effect, remark = unanchored_ratio(pair, rule)
            return gated(pair, effect, name), remark
        y, exposure = _outcomes(pair.treated, name)
        x = covariates_of([pair.treated])[None]
        model = OutcomeModel.fit(x, y, None, name, exposure=exposure)
        return _against_published(network, pair, model.absolute(rule), name)

    return _comparisons(network, study, own, compare, name, level)


def own_arms(network: Network, study: str) -> list[Arm]:
    """Return an arm of all the patients on each treatment that an aggregate study lacks."""
    published = network.arms_of(study)
    if network.anchored:
        raise InputError("an unanchored comparison must be chosen: set anchored to false")
    if not network.covariates:
        raise InputError("population adjustment needs covariates")
    if network.has_patients(study):
        raise InputError(f"study {study} has individual data; name a study with aggregate data")
    groups: dict[str, list[PatientArm]] = {}
    for arm in network.patient_arms:
        if all(arm.treatment != other.treatment for other in published):
            groups.setdefault(arm.treatment, []).append(arm)
    if not groups:
        raise InputError(f"study {study} already has every treatment that has individual data")
    return [_merged(groups[treatment]) for treatment in sorted(groups)]


def tipping_points(effects: pd.DataFrame, ratio: str | None = None) -> pd.DataFrame:
    """Return the bias, on the link scale, that would overturn each effect.

    Parameters
    ----------
    effects : DataFrame
        With ``estimate``, ``lower`` and ``upper``.
    ratio : {"odds", "rate", "hazard"}, optional
        What the effects are the log ratio of. By default, what `unanchored_maic` or
        `unanchored_stc` recorded in ``effects.attrs``: for a rare outcome, ``rate``, since any
        of these is then close to a risk ratio. Other effects have no E-value.

    Returns
    -------
    DataFrame
        `effects`, with ``bias_to_include_zero``, which is 0 if the interval already does, and
        ``bias_to_change_sign``. A bias is the estimate less the truth. ``e_value_interval`` and
        ``e_value`` are the risk ratios by which an unmeasured factor would have to be tied to
        both the study and the outcome to cause them.

    References
    ----------
    VanderWeele TJ, Ding P (2017). Sensitivity analysis in observational research: introducing the
    E-value. Ann Intern Med 167, 268-274.

    Examples
    --------
    >>> doubled = pd.DataFrame(np.log([[2, 1.25, 3.2]]), columns=["estimate", "lower", "upper"])
    >>> tipping_points(doubled, "rate")[["e_value", "e_value_interval"]].round(2)
       e_value  e_value_interval
    0     3.41              1.81
    """
    if (ratio := ratio or effects.attrs.get("ratio")) not in (None, *RISK_RATIOS):
        raise InputError(f"ratio must be one of {', '.join(RISK_RATIOS)}, not {ratio}")
    nearest = effects.lower.clip(lower=0) + effects.upper.clip(upper=0)

    def e_value(bias: pd.Series) -> pd.Series | float:
        risk_ratio = np.exp(RISK_RATIOS[ratio](bias.abs())) if ratio else np.nan
        return risk_ratio + np.sqrt(risk_ratio * (risk_ratio - 1))

    return effects.assign(
        bias_to_include_zero=nearest,
        bias_to_change_sign=effects.estimate,
        e_value_interval=e_value(nearest),
        e_value=e_value(effects.estimate),
    )


def _merged(arms: list[PatientArm]) -> PatientArm:
    """Join arms of one treatment. Given the covariates, their studies are assumed not to differ."""
    times = [arm.follow_up for arm in arms if arm.follow_up]
    mean, sd = pooled_moments(arms)
    return replace(
        arms[0],
        study=", ".join(arm.study for arm in arms),
        response=np.concatenate([arm.response for arm in arms]),
        size=np.concatenate([arm.size for arm in arms]),
        n=sum(arm.n for arm in arms),
        mean=mean,
        sd=sd,
        x=covariates_of(arms),
        follow_up=FollowUp(*np.hstack(times)) if times else None,
    )


def _outcomes(arm: Arm, link: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the patients' outcomes, as a batch of one, and any exposures."""
    if _at_limit(arm, link):
        gates.require(arm.study, gates.NO_EVENTS)
    return arm.response[None], arm.size if LINKS[link].family.has_exposure else None


def _at_limit(arm: Arm, link: str) -> bool:
    return any((arm.response == limit).all() for limit in LINKS[link].family.limits)


def _against_published(
    network: Network, pair: Pair, adjusted: Effect, link: str
) -> tuple[Effect, str]:
    """Subtract the published arm's link-scale mean, and say if that needed a correction."""
    arm, family = pair.control, LINKS[link].family
    mean, size, remark = arm.response, arm.size, ""
    if _at_limit(arm, link):
        events, size = with_halves(arm.response * arm.size, arm.size, link, 1)
        mean = events / size
        remark = f"study {arm.study}: the arm has an empty cell, so each of its cells gains a half"
    eta = LINKS[link].forward(mean)
    _, information = family.score_and_information(LINKS[link], mean, eta)
    variance = 1 / (size * information)[0]
    if dispersion := dispersions(network.unadjusted())[arm.study, arm.treatment]:
        variance += dispersion
        remark = "; ".join(filter(None, [remark, f"study {arm.study}: {BORROWED}"]))
    return gated(pair, adjusted, link).minus(Effect(eta[0], np.sqrt(variance))), remark


def _comparisons(
    network: Network,
    study: str,
    own: list[Arm],
    compare: Callable[[Pair], tuple[Effect, str]],
    link: str,
    level: float,
) -> pd.DataFrame:
    rows = []
    for pair in (Pair(arm, published) for arm in own for published in network.arms_of(study)):
        try:
            effect, remark = compare(pair)
        except FitError as error:
            effect, remark = MISSING, str(error)
        note = "; ".join(filter(None, [f"from {pair.study}", ASSUMPTION, remark]))
        rows.append((pair.treated.treatment, pair.control.treatment, effect, note))
    table = effect_table(rows, level).assign(estimand="marginal")
    ratio = "hazard" if network.kind.timed else LINKS[link].ratio
    risks = [arm.response @ arm.size / arm.n for arm in [*own, *network.arms_of(study)]]
    table.attrs["ratio"] = "rate" if ratio and max(risks) < RARE else ratio
    return table
