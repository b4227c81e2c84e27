"""The four estimators for one replicate, written plainly with statsmodels and SciPy."""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit, roots_hermitenorm
from statsmodels.discrete.discrete_model import Logit

from scripts.target_scoring.replicate import Trials
from scripts.target_scoring.settings import DataFactors, Design

NODES, WEIGHTS = roots_hermitenorm(40)
WEIGHTS /= WEIGHTS.sum()


def plain_estimates(design: Design, factors: DataFactors, trials: Trials) -> dict[str, float]:
    """Give each method's estimate of B against A, without standard errors."""
    x, y, n, sd = trials.x, trials.y.astype(float), design.arm_size, design.covariate_sd
    on_a = np.arange(2 * n) < n
    bc = logit(trials.b_events / n) - logit(trials.c_events / n)

    def ac(weights: np.ndarray) -> float:
        a, c = (np.average(y[arm], weights=weights[arm]) for arm in (on_a, ~on_a))
        return logit(a) - logit(c)

    def log_odds(intercept: float, slope: float, mean: float = design.bc_mean) -> float:
        return logit(expit(intercept + slope * (mean + sd * NODES)) @ WEIGHTS)

    moments = np.column_stack([x - design.bc_mean, x**2 - design.bc_mean**2 - sd**2])

    def mean_weight(tilt: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(moments @ tilt)
        return weights.mean(), weights @ moments / len(weights)

    tilt = minimize(mean_weight, np.zeros(2), jac=True, method="BFGS", tol=1e-7).x
    columns = np.column_stack([on_a, on_a * x, ~on_a, ~on_a * x])
    a, a_slope, c, c_slope = Logit(y, columns).fit(disp=False).params
    b_log_odds = log_odds(c, c_slope) + bc
    b = brentq(lambda intercept: log_odds(intercept, a_slope) - b_log_odds, -10, 10, xtol=1e-8)
    target = factors.target_mean
    return {
        "bucher": bc - ac(np.ones(2 * n)),
        "maic": bc - ac(np.exp(moments @ tilt)),
        "stc": b_log_odds - log_odds(a, a_slope),
        "stc_2stage": log_odds(b, a_slope, target) - log_odds(a, a_slope, target),
    }
