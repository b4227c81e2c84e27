"""Matching-adjusted indirect comparison: weight a trial's patients to resemble a target.

`x` is (batch, patients, covariates), `y` is (batch, patients), and `treated` marks the patients
of the treated arm in every member of the batch.
"""

import numpy as np
from numpy.typing import ArrayLike

from itclab.methods.effect import Effect
from itclab.numerics.balance import balancing_weights
from itclab.numerics.links import LINKS


def imbalances(x: np.ndarray, mean: ArrayLike, sd: ArrayLike) -> np.ndarray:
    """Return each patient's excess over the target's means and, where not NaN, its variances."""
    centred, sd = (x - mean).mT, np.atleast_1d(sd)
    given = ~np.isnan(sd)
    squares = centred[..., given, :] ** 2 - sd[given, None] ** 2
    # Patients lie side by side in memory, so that NumPy's inner loops run along them.
    return np.ascontiguousarray(np.concatenate([centred, squares], axis=-2)).mT


def maic_weights(x: np.ndarray, mean: ArrayLike, sd: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return weights that match the target over both arms together, and whether they exist."""
    return balancing_weights(imbalances(x, mean, sd))


def weighted_contrast(
    x: np.ndarray,
    y: np.ndarray,
    treated: np.ndarray | None,
    mean: ArrayLike,
    sd: ArrayLike,
    link: str = "logit",
    exposure: np.ndarray | None = None,
) -> Effect:
    """Return the marginal effect in the target; if `treated` is None, one arm's link-scale mean.

    Its standard error is the sandwich of the weights' and the outcome's estimating equations
    together, with each residual inflated for the patient's share of the arm's weight
    and, for a continuous outcome or a count, leverage on the weights.
    With `exposure`, `y` is a rate.
    """
    z = imbalances(x, mean, sd)
    weights, converged = balancing_weights(z)
    arms = np.array([np.ones(y.shape[-1])] if treated is None else [treated, ~treated], float)
    signs = np.array([1, -1])[: len(arms)]
    with np.errstate(all="ignore"):
        sizes = weights if exposure is None else weights * exposure
        totals = sizes @ arms.T
        outcomes = (sizes * y) @ arms.T / totals
        eta = LINKS[link].forward(outcomes)
        estimate = eta @ signs
        gains = signs / LINKS[link].slope(eta, outcomes)
        influence = (gains @ arms) * (y - outcomes @ arms) * sizes / (totals @ arms - sizes)
        # Chance imbalance in what is matched cannot reach the estimate, so project it out.
        moments = z.mT * weights[:, None] @ z
        # The ridge lets a constant or repeated column through.
        moments += np.eye(z.shape[2]) * (1e-12 * moments + 1e-300)
        explained = np.linalg.solve(moments, np.vecmat(influence, z)[..., None])[..., 0]
        influence -= weights * np.matvec(z, explained)
        if link in ("identity", "log"):
            # An unbounded outcome is most extreme where that projection fits most closely.
            influence /= 1 - weights * np.vecdot(z @ np.linalg.inv(moments), z)
    se = np.sqrt(np.vecdot(influence, influence))
    usable = converged & np.isfinite(estimate) & np.isfinite(se)
    return Effect(np.where(usable, estimate, np.nan), np.where(usable, se, np.nan))
