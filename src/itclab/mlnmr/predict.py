"""Outcomes of each treatment in a target population."""

import numpy as np
import pandas as pd

from itclab.data.averages import solve_level
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.mlnmr.fit import Fit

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
    rule = network.rule(target, design.model.integration)
    levels = design.row(rule.mean) @ design.treatments @ fit.coefficients.T
    slopes = fit.coefficients @ design.treatments[:, 1:].mT
    if isinstance(baseline, str):
        study = network.studies.index(network.arms_of(baseline)[0].study)
        levels += fit.coefficients @ design.intercepts[study]
    else:
        known = network.index(baseline[0])
        with np.errstate(all="ignore"):
            wanted = link.forward(np.array(baseline[1]))
        if not np.isfinite(wanted):
            raise InputError(f"a baseline of {baseline[1]} is impossible with a {link.name} link")
        levels += solve_level(link, rule, slopes[known], wanted, 1e-4) - levels[known]
        if np.isnan(levels).any():
            raise FitError(f"no intercept gives the target a mean outcome of {baseline[1]}")
    outcomes = [rule.mean_outcome(link, *terms) for terms in zip(levels, slopes, strict=True)]
    return pd.DataFrame(np.transpose(outcomes), columns=network.treatments)
