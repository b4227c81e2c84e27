"""Outcomes of each treatment in a target population."""

import numpy as np
import pandas as pd

from itclab.data.arms import ContrastArm
from itclab.data.averages import solve_level
from itclab.data.integration import Rule
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.summaries import normal_scores
from itclab.mlnmr.settings import OutsideBaseline

# The study whose intercept the target shares; or a treatment and its mean outcome there, either
# known or with a normal distribution on the link scale.
Baseline = str | tuple[str, float] | OutsideBaseline


def linear_predictors(fit: Fit, target: Population | None = None) -> pd.DataFrame:
    """Return draws of each treatment's linear predictor at the target's means.

    They lack an intercept, so only their differences, the conditional effects, have a meaning.
    No draw is withheld: `fit.estimability` says which differences the data identify.
    """
    return pd.DataFrame(
        _at_means(fit, fit.design.treatments, target), columns=fit.network.treatments
    )


def contrast_draws(fit: Fit, target: Population | None, pairs: pd.DataFrame) -> np.ndarray:
    """Return draws of each row's ``treatment`` less its ``comparator``, none withheld."""
    draws = linear_predictors(fit, target)
    return draws[pairs.treatment].to_numpy() - draws[pairs.comparator].to_numpy()


def component_draws(fit: Fit, target: Population | None = None) -> pd.DataFrame:
    """Return draws of the effect of adding each component, at the target's means."""
    draws = _at_means(fit, fit.design.components, target)
    return pd.DataFrame(draws, columns=fit.network.composition.columns)


def mean_outcomes(fit: Fit, target: Population | None, baseline: Baseline) -> pd.DataFrame:
    """Return draws of each treatment's mean outcome over the target: a risk, mean or rate.

    Parameters
    ----------
    fit : Fit
        From `fit_mlnmr`.
    target : Population
        None if the network has no covariates.
    baseline : str or (str, float) or OutsideBaseline
        The study whose intercept the target shares; or a treatment and its mean outcome in the
        target, from which the intercept is solved draw by draw. An `OutsideBaseline` gives that
        outcome a distribution on the link scale, which is drawn from the fit's seed.

    Returns
    -------
    DataFrame
        A row for each draw and a column for each treatment, whether or not it is estimable.
        For an ordered outcome it is the share who reach the first level.

    Examples
    --------
    >>> risks = mean_outcomes(fit, clinic, baseline=("Placebo", 0.25))
    >>> round(float(risks["Placebo"].mean()), 2)
    0.25
    """
    if fit.network.kind.timed:
        raise InputError("a survival outcome has curves, not a mean outcome")
    if isinstance(baseline, str):
        require_baseline(fit, baseline)
    return averaged_outcomes(fit, target, baseline)


def require_baseline(fit: Fit, study: str) -> None:
    """Refuse a study that shows no absolute outcome."""
    if isinstance(fit.network.arms_of(study)[0], ContrastArm):
        raise InputError(f"study {study} gives only contrasts, so has no baseline to lend")


def averaged_outcomes(
    fit: Fit, target: Population | None, baseline: Baseline, cut: np.ndarray | float = 0.0
) -> pd.DataFrame:
    """Return `mean_outcomes`, also on a borrowed baseline, which serves only for contrasts."""
    network, link = fit.network, fit.design.link
    rule, levels, slopes = predictors_on(fit, target, baseline)
    levels -= cut  # of an ordered outcome's level, in each draw
    outcomes = [rule.mean_outcome(link, *terms) for terms in zip(levels, slopes, strict=True)]
    return pd.DataFrame(np.transpose(outcomes), columns=network.treatments)


def baseline_treatments(fit: Fit, baseline: Baseline) -> list[str]:
    """Name the treatments whose outcomes a baseline shows."""
    network = fit.network
    if isinstance(baseline, str):
        return [arm.treatment for arm in network.arms_of(baseline)]
    known = baseline.treatment if isinstance(baseline, OutsideBaseline) else baseline[0]
    return [network.treatments[network.index(known)]]


def predictors_on(
    fit: Fit, target: Population | None, baseline: Baseline
) -> tuple[Rule, np.ndarray, np.ndarray]:
    """Return `predictors`, with the intercept that any kind of baseline gives the target."""
    if isinstance(baseline, str):
        return predictors(fit, target, baseline)
    network, link = fit.network, fit.design.link
    rule, levels, slopes = predictors(fit, target, None)
    known = network.index(*baseline_treatments(fit, baseline))
    if isinstance(baseline, OutsideBaseline):
        wanted = baseline.mean + baseline.sd * normal_scores(fit, "baseline")
        outcome = f"{baseline.mean:g} (SD {baseline.sd:g}) on the {link.name} scale"
    else:
        with np.errstate(all="ignore"):
            wanted, outcome = link.forward(np.array(baseline[1])), str(baseline[1])
    if not np.isfinite(wanted).all():
        raise InputError(f"a baseline of {outcome} is impossible with a {link.name} link")
    if network.covariates and not link.linear:
        wanted = solve_level(link, rule, slopes[known], wanted, 1e-4)
    levels += wanted - levels[known]
    if np.isnan(levels).any():
        raise FitError(f"no intercept gives the target a mean outcome of {outcome}")
    return rule, levels, slopes


def predictors(
    fit: Fit, target: Population | None, study: str | None
) -> tuple[Rule, np.ndarray, np.ndarray]:
    """Return the target's integration rule, and each treatment's draws of levels and slopes.

    A level is the linear predictor at the target's means. It includes the study's intercept, and
    no random effect.
    """
    network, design = fit.network, fit.design
    rule = network.rule(target or Population({}), design.model.integration)
    levels = design.row(rule.mean) @ design.treatments @ fit.coefficients.T
    if study is not None:
        if not design.lender:
            require_baseline(fit, study)
        levels += fit.coefficients @ design.intercepts[network.studies.index(study)]
    return rule, levels, fit.coefficients @ design.treatments[:, 1:].mT


def _at_means(fit: Fit, members: np.ndarray, target: Population | None) -> np.ndarray:
    target = fit.network.described(target or Population({}))
    return fit.coefficients @ (fit.design.row(target.means(fit.network.covariates)) @ members).T
