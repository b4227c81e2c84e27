"""Whether a method's standard errors, intervals and tests can be trusted.

The Monte Carlo errors follow Morris, White and Crowther (2019, Statistics in Medicine 38,
2074–2102), except that the empirical standard error's does not assume normal estimates.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from itclab.errors import InputError, check_level
from itclab.performance.accuracy import bias, rmse
from itclab.performance.estimate import Estimate
from itclab.performance.rates import indicator, rate


def empirical_se(estimates: ArrayLike) -> Estimate:
    """Estimate the standard deviation of the estimates over replicates."""
    spread = rmse(np.asarray(estimates, dtype=float) - bias(estimates).value)
    factor = float(np.sqrt(spread.n / (spread.n - 1))) if spread.n > 1 else np.nan
    return spread._replace(value=factor * spread.value, se=factor * spread.se)


def model_se(standard_errors: ArrayLike) -> Estimate:
    """Estimate the root mean square of the standard errors that a method reports."""
    return rmse(standard_errors)


def coverage(errors: ArrayLike, standard_errors: ArrayLike, level: float = 0.95) -> Estimate:
    """Estimate how often the normal interval holds the truth, from estimates less the truth."""
    check_level(level)
    errors, standard_errors = (np.asarray(v, dtype=float) for v in (errors, standard_errors))
    if errors.shape != standard_errors.shape:
        raise InputError("there must be one standard error for each estimate")
    excess = np.abs(errors) - ndtri((1 + level) / 2) * standard_errors
    return rate(indicator(excess <= 0, excess))


def rejection_rate(
    estimates: ArrayLike, standard_errors: ArrayLike, alpha: float = 0.05
) -> Estimate:
    """Estimate how often the two-sided Wald test rejects a true value of zero."""
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, not {alpha}")
    retained = coverage(estimates, standard_errors, 1 - alpha)
    return retained._replace(value=1 - retained.value)
