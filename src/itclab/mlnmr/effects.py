"""Tables of effects in a target population. What the data do not identify is left empty.

Each has the posterior mean (``estimate``), SD (``se``), equal-tailed interval and
``prob_above_zero``, and the columns of `Estimability`. An effect that is the logarithm of a ratio
also has ``ratio``, the exponential of its mean, and ``mean_ratio``, the mean of its exponential.
``prior_shift`` is about how many posterior SDs a 95% limit would move if the scale of the ``prior``
that matters most were doubled. With random effects, ``prediction_lower`` and ``prediction_upper``
bound the true link-scale effect in a new trial, except for a marginal effect that averaging over
covariates shrinks, such as an odds ratio. A target may be None if the network has no
covariates.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itclab.data.integration import inaccuracies
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.estimability import noted
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.curves import (
    average_hazard_ratios,
    restricted_means,
    survival_curves,
)
from itclab.mlnmr.posterior.cuts import by_level
from itclab.mlnmr.posterior.summaries import pairwise, screened, summarised
from itclab.mlnmr.predict import (
    Baseline,
    averaged_outcomes,
    baseline_treatments,
    component_draws,
    linear_predictors,
    require_baseline,
)


def conditional_effects(
    fit: Fit, target: Population | None = None, reference: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Summarise effects on the link scale for a patient with the target's mean covariates.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.
    target : Population, optional
        Where the effects are wanted. None only if the network has no covariates.
    reference : str, optional
        The comparator of every row. By default there is a row for every ordered pair.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.

    Returns
    -------
    DataFrame
        A row for each ``treatment`` and ``comparator``. The posterior mean (``estimate``), SD
        (``se``), ``lower``, ``upper`` and ``prob_above_zero``, with the columns of `Estimability`.
        The numbers are empty where the data do not identify the effect.

    References
    ----------
    Phillippo DM, Dias S, Ades AE, and others (2020). Multilevel network meta-regression for
    population-adjusted treatment comparisons. Journal of the Royal Statistical Society A 183,
    1189–1210.

    Examples
    --------
    >>> effects = conditional_effects(fit, clinic, reference="Placebo")
    >>> effects[["treatment", "comparator", "identified_by"]]
      treatment comparator identified_by
    0    Drug A    Placebo           ipd
    1    Drug B    Placebo           ipd
    2    Drug C    Placebo     aggregate
    >>> bool((effects.ratio > 1).all())  # odds ratios
    True
    """
    draws, screen = linear_predictors(fit, target).to_numpy().T, fit.estimability.treatments(target)
    return pairwise(fit, draws, screen, is_log_ratio(fit, "link"), reference, level, predict=True)


def component_effects(
    fit: Fit, target: Population | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Summarise the link-scale effect of adding each ``component``, at the target's means.

    Parameters
    ----------
    fit : Fit
        Of a network that has `Components`.
    target : Population, optional
        Where the effects are wanted. None only if the network has no covariates.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.

    Returns
    -------
    DataFrame
        A row for each ``component``. The posterior mean (``estimate``), SD (``se``), ``lower``,
        ``upper`` and ``prob_above_zero``, with the columns of `Estimability`. The numbers are empty
        where the data do not identify the effect.

    References
    ----------
    Rücker G, Petropoulou M, Schwarzer G (2020). Network meta-analysis of multicomponent
    interventions. Biometrical Journal 62, 808–821.

    Examples
    --------
    >>> arms = pd.DataFrame({"study": ["S1", "S1", "S2", "S2"], "events": [200, 400, 400, 310]})
    >>> arms = arms.assign(treatment=["Placebo", "A", "A", "A+B"], n=1000)
    >>> trials = Network("binary", agd=arms, components=Components(inactive="Placebo"))
    >>> effects = component_effects(fit_mlnmr(trials, seed=1))
    >>> effects[["component", "estimate"]].round(1)
      component  estimate
    0         A       1.0
    1         B      -0.4
    """
    screen = fit.estimability.components(target)
    draws = component_draws(fit, target).to_numpy().T
    return screened(summarised(fit, draws, is_log_ratio(fit, "link"), level), screen)


def marginal_effects(
    fit: Fit,
    target: Population | None,
    baseline: Baseline | None,
    measure: str | None = None,
    reference: str | None = None,
    level: float = 0.95,
    times: ArrayLike | None = None,
) -> pd.DataFrame:
    """Summarise contrasts of mean outcomes over the target.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.
    target : Population or None
        Where the effects are wanted. None only if the network has no covariates.
    baseline : str or (str, float) or OutsideBaseline or None
        What sets the target's absolute risk: the study whose intercept it shares, or a treatment
        and its mean outcome in the target, known or uncertain. For survival it must be a study. A
        mean difference or a rate ratio needs none. A study that gives only contrasts serves for
        ``link`` alone, with the baseline that it borrows.
    measure : str, optional
        One of the outcome's measures, by default the first. ``link`` contrasts mean outcomes on
        the link scale. For survival it is the log of the marginal hazard ratio that a Cox
        regression would find with the baseline study's follow-up.
    reference : str, optional
        The comparator of every row. By default there is a row for every ordered pair.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.
    times : array, optional
        For survival, which gives rows for each ``time``. ``link`` needs none; given some, it is
        the ratio of the marginal hazards at each.

    Returns
    -------
    DataFrame
        A row for each ``treatment`` and ``comparator``, and each ``time`` if there are any. The
        posterior mean (``estimate``), SD (``se``), ``lower``, ``upper`` and ``prob_above_zero``,
        with the columns of `Estimability`. The numbers are empty where the data do not identify the
        effect. An ordered outcome has rows for each ``level``.

    References
    ----------
    Phillippo DM, Dias S, Ades AE, and others (2020). Multilevel network meta-regression for
    population-adjusted treatment comparisons. Journal of the Royal Statistical Society A 183,
    1189–1210.

    Examples
    --------
    >>> effects = marginal_effects(fit, clinic, "CEDAR", "risk_difference", reference="Placebo")
    >>> effects.estimate.between(0.05, 0.4).tolist()
    [True, True, True]

    Restricted mean survival times up to two horizons, in a published trial's population:

    >>> hazel = survival_fit.network.population("HAZEL")
    >>> rmst = marginal_effects(survival_fit, hazel, "HAZEL", "rmst_difference", times=[12, 24])
    >>> rmst.groupby("time").size().to_dict()
    {12.0: 6, 24.0: 6}
    """
    network = fit.network
    measure = measure or next(iter(network.kind.measures))
    if measure not in network.kind.measures:
        raise InputError(
            f"measure must be one of {', '.join(network.kind.measures)}, not {measure}"
        )
    survival, ratio = network.kind.timed, is_log_ratio(fit, measure)
    if (times is None) == survival and (not survival or measure != "link"):
        raise InputError("a survival outcome needs times, and no other outcome has them")
    if target and fit.design.model.integration.rule == "sobol" and not fit.design.link.linear:
        rules = network.rule(target, fit.design.model.integration), network.rule(target)
        if missed := "; ".join(inaccuracies(*rules, network.covariates, network.binary)):
            raise InputError(f"in the target, the Sobol points miss {missed}; use more points")
    screen = marginal_screen(fit, target, baseline, measure)
    if not survival:
        additive = measure == "link" and not (network.covariates and needs_baseline(fit, measure))

        def table(cut: np.ndarray | float, own: pd.DataFrame) -> pd.DataFrame:
            draws = marginal_outcomes(fit, target, baseline, measure, cut)
            return pairwise(fit, draws, own, ratio, reference, level, predict=additive)

        return by_level(fit, target, screen, table)
    if times is None:
        against = average_hazard_ratios(fit, target, str(baseline))
        return pairwise(fit, against, screen, ratio, reference, level)
    horizons = np.atleast_1d(np.asarray(times, float))
    by_time = _survival_draws(fit, target, str(baseline), measure, horizons).swapaxes(0, 1)
    tables = [pairwise(fit, draws, screen, ratio, reference, level) for draws in by_time]
    return (
        pd.concat(tables, keys=horizons, names=["time", None]).reset_index(0).reset_index(drop=True)
    )


def marginal_screen(
    fit: Fit, target: Population | None, baseline: Baseline | None, measure: str
) -> pd.DataFrame:
    """Say which contrasts of a marginal measure are estimable, and refuse an unusable baseline."""
    donors = None
    if isinstance(baseline, str) or (baseline is not None and not fit.network.kind.timed):
        donors = baseline_treatments(fit, baseline)
    if fit.design.link.linear:
        return fit.estimability.treatments(target)
    if not needs_baseline(fit, measure):
        return fit.estimability.marginal(target, None)
    if donors is None:
        raise InputError(f"{measure} needs a baseline: the study that lends the target its risk")
    screen = fit.estimability.marginal(target, donors)
    if isinstance(baseline, str) and baseline in fit.design.contrasts:
        if measure != "link":
            require_baseline(fit, baseline)
        text = fit.estimability.borrowing
        silent = screen.estimable & ~screen.note.str.contains(text, regex=False)
        screen["note"] = noted(screen.note.to_numpy(), silent.to_numpy(), text)
    return screen


def marginal_outcomes(
    fit: Fit,
    target: Population | None,
    baseline: Baseline | None,
    measure: str,
    cut: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Return each treatment's mean outcome on the measure's scale, so that effects subtract."""
    if fit.design.link.linear:
        return linear_predictors(fit, target).to_numpy().T
    if baseline is None or not needs_baseline(fit, measure):
        baseline = fit.network.anchor, 1.0  # the intercept cancels from a ratio of rates
    function = fit.network.kind.measures[measure].function or fit.design.link.forward
    return function(averaged_outcomes(fit, target, baseline, cut).to_numpy().T)


def needs_baseline(fit: Fit, measure: str) -> bool:
    """Say whether a marginal measure depends on the target's absolute risk."""
    return measure != "link" or fit.design.link.bounded or fit.network.kind.timed


def is_log_ratio(fit: Fit, measure: str) -> bool:
    """Say whether a measure's exponential is a ratio of odds, risks, rates or hazards."""
    on_link = measure == "link" and bool(fit.design.link.ratio)
    return on_link or fit.network.kind.measures[measure].ratio


def _survival_draws(
    fit: Fit, target: Population | None, baseline: str, measure: str, times: np.ndarray
) -> np.ndarray:
    if (times <= 0).any():
        raise InputError("times must be above 0")
    _, of, function, *_ = fit.network.kind.measures[measure]
    assert function
    if of == "rmst":
        return function(restricted_means(fit, target, baseline, times))
    return function(getattr(survival_curves(fit, target, baseline, times), of))
