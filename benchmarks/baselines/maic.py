"""MAIC's weights, as they are usually found."""

import numpy as np
from scipy.optimize import minimize


def plain_weights(moments: np.ndarray) -> np.ndarray:
    """Return weights that give each column a mean of zero, by BFGS."""

    def mean_weight(tilt: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(moments @ tilt)
        return weights.mean(), weights @ moments / len(weights)

    start = np.zeros(moments.shape[1])
    return np.exp(moments @ minimize(mean_weight, start, jac=True, method="BFGS", tol=1e-7).x)
