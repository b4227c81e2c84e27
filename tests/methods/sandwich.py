"""Plain versions of the robust standard error, to check the library's against."""

import numpy as np
from scipy import stats


def widened(influence):
    """Return the root sum of squares, scaled to Student's t on Satterthwaite's freedom."""
    squares = np.asarray(influence) ** 2
    freedom = 2 * squares.sum() ** 2 / (len(squares) * squares.var())
    return np.sqrt(squares.sum()) * stats.t.ppf(0.975, freedom) / stats.norm.ppf(0.975)


def robust_se(fit, gradient, power=0.5):
    """Return the HC2 (or, with a power of 1, HC3) error of a statsmodels GLM's function."""
    scores = fit.model.score_obs(np.asarray(fit.params), scale=fit.scale)
    influence = scores @ np.asarray(fit.cov_params()) @ gradient
    return widened(influence / (1 - fit.get_hat_matrix_diag()) ** power)
