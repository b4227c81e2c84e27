"""MAIC and STC without a common comparator, and the bias that would overturn them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.adjustment.adjusted_arms import ArmsByRegression, ArmsByWeighting, own_arms
from itclab.methods.adjustment.pooled_arms import OwnTrials
from itclab.methods.adjustment.regression import Regression
from itclab.methods.matching import Match, Matching
from itclab.methods.overlap import check_any_overlap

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
    match: Match | None = None,
    own_trials: OwnTrials | None = None,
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
    match : mapping, optional
        The summaries to match, as in `itclab.methods.anchored.maic`.
    own_trials : {"pooled", "apart"}, optional
        By default a treatment's patients are pooled over our trials. Apart, each trial is adjusted
        by itself, and the results are pooled by inverse variance.
    resamples, seed : int, optional
        Bootstrap the standard error, which is otherwise a sandwich.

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
    own, target = own_arms(network, study, own_trials), network.population(study)
    check_any_overlap(network, [[arm] for arm in own], target, match)
    matching = Matching.of(network, target, match)
    return ArmsByWeighting(network, study, own, link, matching, resamples, seed).effects(level)


def unanchored_stc(
    network: Network,
    study: str,
    link: str | None = None,
    level: float = 0.95,
    *,
    own_trials: OwnTrials | None = None,
    resamples: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Average each treatment's regression over an aggregate study, and compare it with its arms.

    Parameters
    ----------
    network, study, link, level, own_trials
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
    own = own_arms(network, study, own_trials)
    regression = Regression.of(network, network.population(study))
    return ArmsByRegression(network, study, own, link, regression).effects(level)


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
