"""The four estimators for one replicate, written plainly with statsmodels and SciPy."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, roots_hermitenorm
from scipy.stats import norm, t
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import WLS
from statsmodels.tools.numdiff import approx_fprime

from benchmarks.baselines.maic import plain_weights
from scripts.target_scoring.replicate import Trials
from scripts.target_scoring.settings import DataFactors, Design

NODES, WEIGHTS = roots_hermitenorm(40)
WEIGHTS /= WEIGHTS.sum()


def plain_estimates(
    design: Design, factors: DataFactors, trials: Trials, *, with_se: bool
) -> np.ndarray:
    """Give Bucher's, MAIC's and both STCs' estimates, then if asked a row of standard errors."""
    x, y, n = trials.x, trials.y.astype(float), design.arm_size
    on_a = np.arange(2 * n) < n
    bc_risks = np.array([trials.b_events, trials.c_events]) / n
    bc = logit(bc_risks[0]) - logit(bc_risks[1])

    second_moment = design.bc_mean**2 + design.covariate_sd**2
    moments = np.column_stack([x - design.bc_mean, x**2 - second_moment])
    weights = plain_weights(moments)
    crude = y.reshape(2, n).mean(axis=1)
    weighted = np.average(y.reshape(2, n), axis=1, weights=weights.reshape(2, n))
    fit = Logit(y, np.column_stack([on_a, on_a * x, ~on_a, ~on_a * x])).fit(disp=False)
    inputs = np.append(fit.params, bc)
    estimates = [bc - logit(a) + logit(c) for a, c in (crude, weighted)]
    estimates += _stcs(inputs, design, factors)
    if not with_se:
        return np.array([estimates])

    bc_variance, ac_variance = (np.sum(1 / (n * p * (1 - p))) for p in (bc_risks, crude))
    jacobian = approx_fprime(inputs, lambda at: np.array(_stcs(at, design, factors)), 1e-6)
    scores = (
        fit.model.score_obs(fit.params) / np.sqrt(1 - fit.get_influence().hat_matrix_diag)[:, None]
    )
    influences = jacobian[:, :4] @ fit.cov_params() @ scores.T
    variances = [
        bc_variance + ac_variance,
        bc_variance + _maic_variance(y, weights, moments, weighted),
        *(jacobian[:, 4] ** 2 * bc_variance + [u @ u * _widening(u) for u in influences]),
    ]
    return np.array([estimates, np.sqrt(variances)])


def _maic_variance(
    y: np.ndarray, weights: np.ndarray, moments: np.ndarray, risks: np.ndarray
) -> float:
    """Give the sandwich variance: that of the influences, less what the moments explain."""
    by_arm, p = weights.reshape(2, -1), risks[:, None]
    shares = by_arm / by_arm.sum(axis=1, keepdims=True)
    influence = [[1], [-1]] * shares / (1 - shares) * (y.reshape(2, -1) - p) / (p * (1 - p))
    fit = WLS(influence.ravel() / weights, moments, weights).fit()
    leverage = weights * np.sum(moments @ fit.normalized_cov_params * moments, axis=1)
    corrected = weights * fit.resid / (1 - leverage)
    sandwich, binomial = corrected @ corrected, shares**2 / (p * (1 - p))
    sharing = binomial.sum() ** 2 / np.sum(binomial**2)
    shortfall = max(binomial.sum() - sandwich, 0) * 3 / (3 + sharing)
    return (sandwich + shortfall) * _widening(corrected)


def _widening(influence: np.ndarray) -> float:
    """Give the factor on a variance that makes a normal interval Student's."""
    squares = influence**2
    freedom = 2 * len(squares) * squares.mean() ** 2 / squares.var()
    return (t.ppf(0.975, freedom) / norm.ppf(0.975)) ** 2


def _stcs(inputs: np.ndarray, design: Design, factors: DataFactors) -> list[float]:
    def log_odds(intercept: float, slope: float, mean: float = design.bc_mean) -> float:
        return logit(expit(intercept + slope * (mean + design.covariate_sd * NODES)) @ WEIGHTS)

    a, a_slope, c, c_slope, bc = inputs
    b_log_odds, target = log_odds(c, c_slope) + bc, factors.target_mean
    b = brentq(lambda intercept: log_odds(intercept, a_slope) - b_log_odds, -10, 10)
    return [
        b_log_odds - log_odds(a, a_slope),
        log_odds(b, a_slope, target) - log_odds(a, a_slope, target),
    ]
