"""A normal approximation, from Stan's own density, that makes the posterior easy for NUTS."""

from typing import Any

import numpy as np

from itclab.mlnmr.stan import StanData, gradients, maximum

STEP = 1e-5


def whitening(data: StanData) -> dict[str, Any]:
    """Return the data that stan/include/whitening_data.stan declares."""
    n, scale = data["n_coef"], data["prior_scale"]
    rough = {"n_free": n, "coef_centre": data["prior_location"], "rotation": np.diag(scale)}
    mode = maximum({**data, **rough})
    slopes = gradients({**data, **rough}, mode + STEP * np.eye(n + 1, n))
    curvature = (slopes[-1] - slopes[:-1]) / STEP
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    # In these units the prior's curvature is 1, and no direction is taken to be flatter.
    root = np.linalg.cholesky(vectors / np.maximum(values, 1) @ vectors.T)
    return rough | {
        "coef_centre": data["prior_location"] + scale * mode,
        "rotation": scale[:, None] * root,
    }
