"""Adjust for one more covariate at a time, to show which of them move an estimate."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from itclab.data.arms import Arm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjustment.adjusted_arms import (
    AdjustedArms,
    ArmsByRegression,
    ArmsByWeighting,
    own_arms,
)
from itclab.methods.adjustment.adjusted_trials import AdjustedTrials
from itclab.methods.adjustment.bootstrap import check_count
from itclab.methods.adjustment.pooled_arms import OwnTrials
from itclab.methods.adjustment.regression import Regression
from itclab.methods.anchored import Estimand, by_regression, by_weighting, population_of
from itclab.methods.matching import Match, Matching
from itclab.methods.trials import covariates_of
from itclab.numerics.resampling import effective_size

PAIR = ["treatment", "comparator"]
NUMBERS = ["estimate", "se", "lower", "upper"]
COLUMNS = [*PAIR, "direct", "step", "added", *NUMBERS, "n", "ess", "note"]
Adjusted = AdjustedTrials | AdjustedArms


def maic_ladder(
    network: Network,
    target: str | Population,
    link: str | None = None,
    level: float = 0.95,
    *,
    match: Match | None = None,
    own_trials: OwnTrials | None = None,
    treatment_effects: str | None = None,
    anchor: str | None = None,
    most_steps: int | None = None,
) -> pd.DataFrame:
    """Repeat MAIC from no adjustment, matching one more covariate at each step.

    Parameters
    ----------
    network, target, link, level, match, own_trials, treatment_effects, anchor
        As in `maic` or, if the network is not anchored, `unanchored_maic`. Covariates enter in the
        order of `match`, or else of the network.
    most_steps : int, optional
        If there are more covariates than this, the last step adds all that are left.

    Returns
    -------
    DataFrame
        For each ``treatment`` of ours, ``comparator`` and ``step`` from 0: what was ``added``, the
        ``estimate``, sandwich ``se``, ``lower`` and ``upper``, our patients ``n``, their effective
        sample size ``ess``, and a ``note``. ``direct`` marks a comparison within our own trials.

    References
    ----------
    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> ladder = maic_ladder(network, "CEDAR", treatment_effects="fixed")
    >>> rows = ladder.query("treatment == 'Drug A' and comparator == 'Drug C'")
    >>> rows.added.tolist(), rows.estimate.round(2).tolist()[-1]
    (['', 'age', 'severe'], 0.4)
    """
    matching = Matching.of(network, population_of(network, target), match)

    def adjusted(names: Sequence[str]) -> Adjusted:
        if network.anchored:
            return by_weighting(
                network, target, link, anchor, match=match, own_trials=own_trials, only=names
            )
        own = own_arms(network, study := _study(target), own_trials)
        return ArmsByWeighting(network, study, own, link, matching.only(names))

    def ess(arms: Sequence[Arm], names: Sequence[str]) -> float:
        return float(effective_size(matching.only(names).weights(covariates_of(arms))[0]))

    return _ladder(matching.covariates, adjusted, ess, treatment_effects, level, most_steps)


def stc_ladder(
    network: Network,
    target: str | Population,
    estimand: Estimand = "marginal",
    link: str | None = None,
    level: float = 0.95,
    *,
    modifiers: Sequence[str] | None = None,
    own_trials: OwnTrials | None = None,
    treatment_effects: str | None = None,
    anchor: str | None = None,
    most_steps: int | None = None,
) -> pd.DataFrame:
    """Repeat STC from no adjustment, with one more covariate in the regression at each step.

    Parameters
    ----------
    network, target, estimand, link, level, modifiers, own_trials, treatment_effects, anchor
        As in `stc` or, if the network is not anchored, `unanchored_stc`.
    most_steps : int, optional
        As in `maic_ladder`.

    Returns
    -------
    DataFrame
        The columns of `maic_ladder`. There are no weights, so ``ess`` is empty.

    References
    ----------
    Phillippo DM and others (2016). NICE DSU Technical Support Document 18: Methods for population-
    adjusted indirect comparisons in submissions to NICE.

    Examples
    --------
    >>> ladder = stc_ladder(network, "CEDAR", treatment_effects="fixed")
    >>> rows = ladder.query("treatment == 'Drug A' and comparator == 'Drug C'")
    >>> rows.estimate.round(2).tolist()[-1]
    0.49
    """
    regression = Regression.of(network, population_of(network, target), modifiers)
    if not network.anchored and estimand != "marginal":
        raise InputError(f"an unanchored comparison is marginal, not {estimand}")

    def adjusted(names: Sequence[str]) -> Adjusted:
        part = regression.only(names)
        if network.anchored:
            return by_regression(
                network, target, estimand, link, anchor, modifiers=part, own_trials=own_trials
            )
        own = own_arms(network, study := _study(target), own_trials)
        return ArmsByRegression(network, study, own, link, part)

    return _ladder(regression.covariates, adjusted, None, treatment_effects, level, most_steps)


def _ladder(
    names: Sequence[str],
    adjusted: Callable[[Sequence[str]], Adjusted],
    ess: Callable[[Sequence[Arm], Sequence[str]], float] | None,
    treatment_effects: str | None,
    level: float,
    most_steps: int | None,
) -> pd.DataFrame:
    if most_steps is not None:
        check_count("most_steps", most_steps, 1)
    ends, rows = [*range(len(names))[:most_steps], len(names)], []
    for step, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        fit, direct = adjusted(names[:end]), set()
        if isinstance(fit, AdjustedTrials):
            effects = fit.effects(treatment_effects, level)
            direct = {(r.treatment, r.comparator) for r in fit.routes if not r.published}
        else:
            effects = fit.effects(level)
        by_pair = effects.set_index(PAIR).to_dict("index")
        for pair, groups in fit.used().items():
            sizes = [ess(arms, names[:end]) for arms in groups] if ess else []
            rows.append(
                by_pair[pair]
                | dict(zip(PAIR, pair, strict=True))
                | {"direct": pair in direct, "step": step, "added": ", ".join(names[start:end])}
                | {"n": sum(arm.n for arms in groups for arm in arms), "ess": sum(sizes) or np.nan}
            )
    return pd.DataFrame(rows, columns=COLUMNS).sort_values([*PAIR, "step"], ignore_index=True)


def _study(target: str | Population) -> str:
    if not isinstance(target, str):
        raise InputError("an unanchored comparison needs the name of a study with aggregate data")
    return target
