"""Whether a method's standard errors, intervals and tests can be trusted.

The Monte Carlo errors follow Morris, White and Crowther (2019, Statistics in Medicine 38,
2074–2102), except that those which involve the empirical standard error come from the delta method.
They agree with the paper's when the estimates are normal, and stay right when they are not.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from itclab.errors import InputError, check_level
from itclab.performance.accuracy import bias, rmse
from itclab.performance.estimate import Estimate
from itclab.performance.means import mean
from itclab.performance.rates import indicator, rate


def empirical_se(estimates: ArrayLike) -> Estimate:
    """Estimate the standard deviation of the estimates over replicates."""
    spread = rmse(np.asarray(estimates, dtype=float) - bias(estimates).value)
    factor = float(np.sqrt(spread.n / (spread.n - 1))) if spread.n > 1 else np.nan
    return spread._replace(value=factor * spread.value, se=factor * spread.se)


def model_se(standard_errors: ArrayLike) -> Estimate:
    """Estimate the root mean square of the standard errors that a method reports."""
    return rmse(standard_errors)


def relative_error(estimates: ArrayLike, standard_errors: ArrayLike) -> Estimate:
    """Estimate the percentage by which the model SE exceeds the empirical SE."""
    estimates, standard_errors = _complete_pairs(estimates, standard_errors)
    return _percent_excess(standard_errors**2, _variance_terms(estimates), exponent=0.5)


def relative_precision(estimates: ArrayLike, reference: ArrayLike) -> Estimate:
    """Estimate the percentage by which a method's precision exceeds that of a reference method.

    Precision is one over the variance, on the replicates where both methods succeeded.
    """
    estimates, reference = _complete_pairs(estimates, reference)
    return _percent_excess(_variance_terms(reference), _variance_terms(estimates), exponent=1)


def standardised_bias(errors: ArrayLike) -> Estimate:
    """Estimate the bias as a multiple of the empirical SE."""
    errors = np.asarray(errors, dtype=float)
    centre, spread = bias(errors), empirical_se(errors).value
    if spread == 0:
        value = np.copysign(np.inf, centre.value) if centre.value else 0.0
        return centre._replace(value=float(value), se=0.0)
    ratio, scores = centre.value / spread, (errors - centre.value) / spread
    return mean(scores - ratio * scores**2 / 2)._replace(value=ratio)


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


def _complete_pairs(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    if np.shape(first) != np.shape(second):
        raise InputError("both must have one value for each replicate")
    pair = np.array([first, second], dtype=float)
    pair[:, np.isnan(pair).any(axis=0)] = np.nan
    return pair


def _variance_terms(values: np.ndarray) -> np.ndarray:
    """Give a term for each replicate, such that their mean is the sample variance."""
    centre = mean(values)
    return (values - centre.value) ** 2 * (centre.n / (centre.n - 1) if centre.n > 1 else np.nan)


def _percent_excess(above: np.ndarray, below: np.ndarray, exponent: float) -> Estimate:
    """Estimate 100((mean of `above` / mean of `below`)^exponent − 1)."""
    top, bottom = mean(above), mean(below)
    if not (top.value > 0 and bottom.value > 0):
        return bottom._replace(value=np.nan, se=np.nan)
    ratio = (top.value / bottom.value) ** exponent
    log_ratio = mean(above / top.value - below / bottom.value)
    return log_ratio._replace(value=100 * (ratio - 1), se=100 * ratio * exponent * log_ratio.se)
