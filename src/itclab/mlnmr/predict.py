"""Outcomes of each treatment in a target population."""

import warnings

import numpy as np
import pandas as pd
from scipy.optimize import newton

from itclab.data.copula import checked_correlation
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.mlnmr.design import Design
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.integration import Points, Rule, integration_rule
from itclab.numerics.links import Attenuation, Link

# The study that lends its intercept, or a treatment and its known mean outcome in the target.
Baseline = str | tuple[str, float]


def linear_predictors(fit: Fit, target: Population) -> pd.DataFrame:
    """Return draws of each treatment's linear predictor at the target's means.

    They lack an intercept, so only their differences, the conditional effects, have a meaning.
    """
    network, design = fit.network, fit.design
    target.check(network.margins)
    at_means = design.row(target.means(network.covariates)) @ design.treatments
    return pd.DataFrame(fit.coefficients @ at_means.T, columns=network.treatments)


def mean_outcomes(fit: Fit, target: Population, baseline: Baseline) -> pd.DataFrame:
    """Return draws of each treatment's mean outcome over the target.

    Parameters
    ----------
    fit : Fit
    target : Population
    baseline : str or (str, float)
        The study whose intercept the target shares; or a treatment and its mean outcome in the
        target, from which the intercept is solved draw by draw.
    """
    network, design, link = fit.network, fit.design, fit.design.link
    rule = target_rule(design, target)
    levels = design.row(rule.mean) @ design.treatments @ fit.coefficients.T
    slopes = fit.coefficients @ design.treatments[:, 1:].mT
    if isinstance(baseline, str):
        study = network.studies.index(network.arms_of(baseline)[0].study)
        levels += fit.coefficients @ design.intercepts[study]
    else:
        known = network.index(baseline[0])
        levels += _solve_level(link, rule, slopes[known], baseline[1]) - levels[known]
    outcomes = [rule.mean_outcome(link, *terms) for terms in zip(levels, slopes, strict=True)]
    return pd.DataFrame(np.transpose(outcomes), columns=network.treatments)


def target_rule(design: Design, target: Population) -> Rule:
    """Return the rule that averages over a target."""
    network = design.network
    names = list(network.covariates)
    target.check(network.margins, need_sds=True)
    if target.rows is not None and target.weights is not None:
        return Points(target.rows[names].to_numpy(), target.weights)
    correlation = network.correlation
    if target.correlation is not None:
        correlation = checked_correlation(target.correlation, len(names))
    margins, settings = list(network.margins.values()), design.model.integration
    return integration_rule(margins, target.means(names), target.sds(names), correlation, settings)


def _solve_level(link: Link, rule: Rule, slopes: np.ndarray, outcome: float) -> np.ndarray:
    """Find each draw's predictor at the mean that gives this mean outcome."""
    with np.errstate(all="ignore"):
        wanted = link.forward(np.array(outcome))
    if not np.isfinite(wanted):
        raise InputError(f"a baseline outcome of {outcome} is impossible with a {link.name} link")

    def excess(level: np.ndarray) -> np.ndarray:
        return link.forward(rule.mean_outcome(link, level, slopes)) - wanted

    # On the link scale the mean is nearly linear in the level, so a few secant steps suffice.
    guess = Attenuation.of(link).level(wanted, np.vecdot(slopes @ rule.covariance, slopes))
    with warnings.catch_warnings(action="ignore"):  # about draws that have already converged
        level = newton(excess, guess, tol=1e-4, disp=False)
        if not np.abs(excess(level)).max() < 1e-4:
            raise FitError(f"no intercept gives the target a mean outcome of {outcome}")
    return level
