"""Marginal effects of one treatment after another, averaged over Sobol points."""

import numpy as np
from scipy.integrate import simpson
from scipy.special import expit
from scipy.stats import qmc

from itclab.data.population import Population
from itclab.mlnmr.fit import Fit

POINTS, TIMES = 128, 21


def plain_risks(fit: Fit, target: Population, study: str) -> np.ndarray:
    """Return each treatment's posterior mean risk."""
    return np.array([expit(eta).mean() for eta in _predictors(fit, target, study)])


def plain_rmst(fit: Fit, target: Population, study: str, horizon: float) -> np.ndarray:
    """Return each treatment's posterior mean RMST, by Simpson's rule."""
    basis, times = fit.design.bases[study], np.linspace(0, horizon, TIMES)
    arm = [arm.study for arm in fit.network.arms].index(study)
    weights = np.exp(fit.design.shapes[arm, : basis.size] @ fit.coefficients.T)
    cumulative = basis.integrals(times) @ weights
    curves = [
        [np.exp(-hazard * rates).mean() for hazard in cumulative]
        for rates in map(np.exp, _predictors(fit, target, study))
    ]
    return simpson(curves, x=times)


def _predictors(fit: Fit, target: Population, study: str) -> list[np.ndarray]:
    network, design = fit.network, fit.design
    mean, sd = target.means(network.covariates), target.sds(network.covariates)
    x = qmc.MultivariateNormalQMC(mean, network.correlation * np.outer(sd, sd), rng=0).random(
        POINTS
    )
    intercept = design.intercepts[network.studies.index(study)]
    return [(design.row(x) @ own + intercept) @ fit.coefficients.T for own in design.treatments]
