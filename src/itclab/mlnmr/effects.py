"""Tables of effects in a target population. What the data do not identify is left empty.

Each has the posterior mean (``estimate``), SD (``se``), equal-tailed interval and
``prob_above_zero``, and the columns of `Estimability`. An effect that is the logarithm of a ratio
also has ``ratio``, the exponential of its mean, and ``mean_ratio``, the mean of its exponential.
A target may be None if the network has no covariates.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itclab.data.integration import inaccuracies
from itclab.data.population import Population
from itclab.errors import InputError, check_level
from itclab.mlnmr.curves import Curves, restricted_means, survival_curves
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.predict import Baseline, component_draws, linear_predictors, mean_outcomes
from itclab.numerics.links import Curve

# The marginal measures of each outcome.
MEASURES = {
    "binary": ("risk_difference", "log_risk_ratio", "link"),
    "continuous": ("link",),
    "count": ("rate_difference", "link"),
    "survival": (
        *("rmst_difference", "log_rmst_ratio", "survival_difference", "log_survival_ratio"),
        *("risk_difference", "log_risk_ratio", "link"),
    ),
}
OF_CURVES: dict[str, Callable[[Curves], np.ndarray]] = {
    "survival_difference": lambda curves: np.exp(curves.log_survival),
    "log_survival_ratio": lambda curves: curves.log_survival,
    "risk_difference": lambda curves: -np.expm1(curves.log_survival),
    "log_risk_ratio": lambda curves: np.log(-np.expm1(curves.log_survival)),
    "link": lambda curves: curves.log_hazard,
}


def conditional_effects(
    fit: Fit, target: Population | None = None, reference: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Summarise effects on the link scale for a patient with the target's mean covariates.

    Returns
    -------
    DataFrame
        A row for each ``treatment`` against the reference, or for every ordered pair.
    """
    draws, screen = linear_predictors(fit, target).to_numpy().T, fit.estimability.treatments(target)
    return _contrasts(fit, draws, screen, "link", reference, level)


def component_effects(
    fit: Fit, target: Population | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Summarise the link-scale effect of adding each ``component``, at the target's means."""
    screen = fit.estimability.components(target)
    draws = component_draws(fit, target).to_numpy().T
    return _screened(_summaries(draws, level, is_log_ratio(fit, "link")), screen)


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
    baseline : str or (str, float) or None
        As in `mean_outcomes`; for survival, a study. A mean difference or a rate ratio needs none.
    measure : str, optional
        One of the outcome's `MEASURES`, by default the first. ``link`` contrasts mean outcomes on
        the link scale; for survival it is the log of the marginal hazard ratio at each time.
    times : array, optional
        For survival, which gives rows for each ``time``.
    """
    network = fit.network
    measure = measure or MEASURES[network.outcome][0]
    if measure not in MEASURES[network.outcome]:
        raise InputError(
            f"measure must be one of {', '.join(MEASURES[network.outcome])}, not {measure}"
        )
    if (times is None) == (network.outcome == "survival"):
        raise InputError("a survival outcome needs times, and no other outcome has them")
    if isinstance(baseline, str):
        donors = [arm.treatment for arm in network.arms_of(baseline)]
    elif baseline is not None:
        donors = [network.treatments[network.index(baseline[0])]]
    if target and fit.design.model.integration.rule == "sobol" and network.outcome != "continuous":
        rules = network.rule(target, fit.design.model.integration), network.rule(target)
        if missed := "; ".join(inaccuracies(*rules, network.covariates, network.binary)):
            raise InputError(f"in the target, the Sobol points miss {missed}; use more points")
    if network.outcome == "continuous":
        return conditional_effects(fit, target, reference, level)
    if (network.outcome, measure) == ("count", "link"):
        # The intercept cancels from a ratio of rates.
        rates = mean_outcomes(fit, target, (network.anchor, 1.0)).to_numpy().T
        return _contrasts(
            fit, np.log(rates), fit.estimability.marginal(target, None), measure, reference, level
        )
    if baseline is None or (times is not None and not isinstance(baseline, str)):
        raise InputError(f"{measure} needs a baseline: the study that lends the target its risk")
    screen = fit.estimability.marginal(target, donors)
    if times is None:
        scales: dict[str, Curve] = {"link": fit.design.link.forward, "log_risk_ratio": np.log}
        draws = scales.get(measure, np.asarray)(mean_outcomes(fit, target, baseline).to_numpy().T)
        return _contrasts(fit, draws, screen, measure, reference, level)
    horizons = np.atleast_1d(np.asarray(times, float))
    by_time = _survival_draws(fit, target, str(baseline), measure, horizons).swapaxes(0, 1)
    tables = [_contrasts(fit, draws, screen, measure, reference, level) for draws in by_time]
    return (
        pd.concat(tables, keys=horizons, names=["time", None]).reset_index(0).reset_index(drop=True)
    )


def is_log_ratio(fit: Fit, measure: str) -> bool:
    """Say whether a measure's exponential is a ratio of odds, risks, rates or hazards."""
    on_log_link = fit.design.link.name in ("logit", "cloglog", "log")
    return measure.startswith("log_") or (measure == "link" and on_log_link)


def _survival_draws(
    fit: Fit, target: Population | None, baseline: str, measure: str, times: np.ndarray
) -> np.ndarray:
    if (times <= 0).any():
        raise InputError("times must be above 0")
    if measure in OF_CURVES:
        return OF_CURVES[measure](survival_curves(fit, target, baseline, times))
    means = restricted_means(fit, target, baseline, times)
    return np.log(means) if measure == "log_rmst_ratio" else means


def _contrasts(
    fit: Fit,
    draws: np.ndarray,
    screen: pd.DataFrame,
    measure: str,
    reference: str | None,
    level: float,
) -> pd.DataFrame:
    """Summarise differences between the rows of draws, one treatment's at a time."""
    everyone = np.arange(len(draws))
    comparators = everyone if reference is None else np.array([fit.network.index(reference)])
    others = [comparators[comparators != t] for t in everyone]
    ratio = is_log_ratio(fit, measure)
    summaries = pd.concat([_summaries(draws[t] - draws[others[t]], level, ratio) for t in everyone])
    return _screened(
        summaries, screen.iloc[np.hstack([t * len(draws) + others[t] for t in everyone])]
    )


def _summaries(draws: np.ndarray, level: float, ratio: bool) -> pd.DataFrame:
    check_level(level)
    lower, upper = np.quantile(np.sort(draws), [(1 - level) / 2, (1 + level) / 2], axis=1)
    columns = {"estimate": draws.mean(axis=1), "se": draws.std(axis=1, ddof=1)}
    columns |= {"lower": lower, "upper": upper, "prob_above_zero": (draws > 0).mean(axis=1)}
    if ratio:
        with np.errstate(over="ignore"):  # in draws from a vague prior, which are then withheld
            columns |= {
                "ratio": np.exp(columns["estimate"]),
                "mean_ratio": np.exp(draws).mean(axis=1),
            }
    return pd.DataFrame(columns)


def _screened(summaries: pd.DataFrame, screen: pd.DataFrame) -> pd.DataFrame:
    shown = summaries.set_axis(screen.index).where(screen.estimable, axis=0)
    return pd.concat([shown, screen], axis=1).reset_index()
