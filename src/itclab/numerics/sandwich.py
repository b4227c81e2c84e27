"""Standard errors from each patient's influence on an estimate, fit for small samples."""

import numpy as np
from scipy.special import ndtri, stdtrit

LEAST_FREEDOM, MOST_FREEDOM = 2, 1e9


def robust_se(
    influence: np.ndarray, expected: np.ndarray | None = None, prior: float = 0
) -> np.ndarray:
    """Return the sandwich standard error, widened so that a normal 95% interval is Student's.

    The degrees of freedom are Satterthwaite's (1946), from the spread of the squared influences,
    so they are few when a few patients decide the estimate.

    Parameters
    ----------
    influence : array (..., patients)
        Already corrected for leverage.
    expected : array (..., patients), optional
        Each squared influence's mean under a simple model. When the heaviest patients happen to
        have no events, the estimate is off and the sandwich is small too. So a sandwich below
        the model's variance is drawn towards it.
    prior : float
        The model's weight in that average, against the number of patients who share its
        variance. It fades in a large sample.
    """
    squares = influence**2
    variance = squares.sum(axis=-1)
    with np.errstate(all="ignore"):
        unevenness = 1 / _sharing(squares) - 1 / squares.shape[-1]
        freedom = np.fmax(2 / np.maximum(unevenness, 2 / MOST_FREEDOM), LEAST_FREEDOM)
        if expected is not None:
            shortfall = np.maximum(expected.sum(axis=-1) - variance, 0)
            variance = variance + shortfall * prior / (prior + _sharing(expected))
    return np.sqrt(variance) * stdtrit(freedom, 0.975) / ndtri(0.975)


def _sharing(squares: np.ndarray) -> np.ndarray:
    """Return the number of equal terms that would be as concentrated as these."""
    shares = squares / squares.sum(axis=-1, keepdims=True)
    return 1 / np.vecdot(shares, shares)
