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
    centred, sd = x - mean, np.atleast_1d(sd)
    given = ~np.isnan(sd)
    return np.concatenate([centred, centred[..., given] ** 2 - sd[given] ** 2], axis=-1)


def maic_weights(x: np.ndarray, mean: ArrayLike, sd: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return weights that match the target over both arms together, and whether they exist."""
    return balancing_weights(imbalances(x, mean, sd))


def weighted_contrast(
    x: np.ndarray,
    y: np.ndarray,
    treated: np.ndarray,
    mean: ArrayLike,
    sd: ArrayLike,
    link: str = "logit",
) -> Effect:
    """Return the marginal effect in the target.

    Its standard error is the sandwich of the weights' and the outcome's estimating equations
    together, with each residual inflated for the patient's share of the arm's weight.
    """
    z = imbalances(x, mean, sd)
    weights, converged = balancing_weights(z)
    influence, estimate = np.zeros_like(weights), np.zeros(len(weights))
    with np.errstate(all="ignore"):
        for arm, sign in [(treated, 1), (~treated, -1)]:
            shares = weights[:, arm] / weights[:, arm].sum(axis=1, keepdims=True)
            outcome = np.vecdot(shares, y[:, arm])
            eta = LINKS[link].forward(outcome)
            estimate += sign * eta
            gain = sign / LINKS[link].slope(eta, outcome)
            influence[:, arm] = (
                gain[:, None] * shares * (y[:, arm] - outcome[:, None]) / (1 - shares)
            )
        # Chance imbalance in what is matched cannot reach the estimate, so project it out.
        z /= np.maximum(np.abs(z).max(axis=1, keepdims=True), 1e-300)
        moments = np.nan_to_num(z.mT * weights[:, None] @ z)
        explained = np.matvec(np.linalg.pinv(moments, hermitian=True), np.vecmat(influence, z))
        influence -= weights * np.matvec(z, explained)
    se = np.sqrt(np.vecdot(influence, influence))
    usable = converged & np.isfinite(estimate) & np.isfinite(se)
    return Effect(np.where(usable, estimate, np.nan), np.where(usable, se, np.nan))
