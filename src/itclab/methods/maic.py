"""Matching-adjusted indirect comparison: weight a trial's patients to resemble a target.

`x` is (batch, patients, covariates), `y` is (batch, patients), and `treated` marks the patients
of the treated arm in every member of the batch.
"""

import numpy as np
from numpy.typing import ArrayLike

from itclab.data.arms import FollowUp
from itclab.methods.adjustment.pooled_arms import standardised
from itclab.methods.effect import Effect
from itclab.numerics.balance import balancing_weights
from itclab.numerics.cox import fit_cox
from itclab.numerics.cox_influence import CoxInfluence
from itclab.numerics.links import LINKS
from itclab.numerics.sandwich import robust_se

COX_PRIOR = 3  # the `prior` of `robust_se` for a hazard ratio, chosen by simulated coverage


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

    The standard error is `robust_se` of each patient's influence through both the weights and the
    outcome, corrected for leverage so that it is close to the change on leaving that patient out.

    Parameters
    ----------
    x, y : arrays (batch, patients, covariates) and (batch, patients)
    treated : array (patients,) of bool, or None
    mean, sd : arrays (covariates,)
        The target's. An SD of NaN is not matched.
    link : str
    exposure : array, optional
        With it, `y` is a rate.

    Returns
    -------
    Effect
        NaN where there are no weights, or an arm's mean is infinite on the link scale.

    References
    ----------
    Signorovitch JE and others (2010). Comparative effectiveness without head-to-head trials.
    Pharmacoeconomics 28, 935-945.

    Examples
    --------
    >>> trial = ipd.query("study == 'ASPEN'")
    >>> x, y = trial[["age"]].to_numpy(float)[None], trial.outcome.to_numpy(float)[None]
    >>> treated = (trial.treatment != "Placebo").to_numpy()
    >>> weighted_contrast(x, y, treated, mean=[62], sd=[8]).estimate.round(2)
    array([1.01])
    """
    z = imbalances(x, mean, sd)
    weights, converged = balancing_weights(z)
    effect = contrast_of_means(z, weights, y, treated, link, exposure)
    return Effect(*np.where(converged, effect, np.nan))


def contrast_of_means(
    z: np.ndarray,
    weights: np.ndarray,
    y: np.ndarray,
    treated: np.ndarray | None,
    link: str,
    exposure: np.ndarray | None = None,
    strata: np.ndarray | None = None,
) -> Effect:
    """Do the work of `weighted_contrast`, given imbalances and the weights that remove them.

    `strata` numbers each patient's trial. Each arm's mean is then an average of its means in the
    trials, which count by their shares of the weight in both arms together.
    """
    arms = np.array([np.ones(y.shape[-1])] if treated is None else [treated, ~treated], float)
    signs, family = np.array([1, -1])[: len(arms)], LINKS[link].family
    exposure = np.ones(y.shape[-1]) if exposure is None else exposure
    with np.errstate(all="ignore"):
        sizes = weights * exposure
        sizes = sizes if strata is None else standardised(sizes, arms, strata)
        outcomes, shares = _means(sizes, y, arms)
        eta = LINKS[link].forward(outcomes)
        estimate, slopes = eta @ signs, signs / LINKS[link].slope(eta, outcomes)
        gradient, cells, means, through_mixture = slopes @ arms * shares, arms, outcomes, 0.0
        if strata is not None:
            trials = np.eye(strata.max() + 1)[:, strata]
            cells = (arms[:, None] * trials).reshape(-1, len(strata))
            means, shares = _means(sizes, y, cells)
            departures = means.reshape(*outcomes.shape, -1) - outcomes[..., None]
            own = weights * exposure / np.vecdot(weights, exposure)[..., None]
            through_mixture = own * (np.vecmat(slopes, departures) @ trials)
        fitted = means @ cells
        influence = gradient * (y - fitted) / (1 - shares) + through_mixture
        expected = None
        if not family.free_scale:
            variance = family.variance(fitted) / exposure
            if family.overdispersible:
                variance = variance + _dispersion(y, exposure, arms) * fitted**2
            expected = gradient**2 * variance
        se = robust_se(through_weights(influence, z, weights), expected, family.sandwich_prior)
    usable = np.isfinite(estimate) & np.isfinite(se)
    return Effect(np.where(usable, estimate, np.nan), np.where(usable, se, np.nan))


def weighted_hazard_ratio(
    z: np.ndarray, weights: np.ndarray, times: FollowUp, treated: np.ndarray
) -> tuple[Effect, float]:
    """Return a weighted Cox regression's log hazard ratio, as a batch of one or of many.

    The standard error is that of `weighted_contrast`, from the score residuals. Beside the effect
    is the share of its variance that comes from any published patients.

    Parameters
    ----------
    z, weights : arrays (patients, moments) and (patients,)
        The `imbalances`, and the weights that remove them.
    times, treated
        Of those patients, and then of any published ones, who are not weighted.

    Notes
    -----
    `z`, `weights` and `times` may have a leading axis of members, as in `CoxInfluence`. The share
    is then of all their variances together.
    """
    n, shape = z.shape[-2], times.time.shape
    arm, everyone = np.broadcast_to(1.0 * treated[:, None], (*shape, 1)), np.ones(shape)
    everyone[..., :n] = n * weights
    fit = fit_cox(arm, *times[:3], everyone)
    estimate = np.where(fit.converged, fit.coefficients[..., 0], np.nan)
    if not fit.converged.any():
        return Effect(np.atleast_1d(estimate), np.atleast_1d(estimate)), 0.0
    cox = CoxInfluence(arm, *times[:3], estimate[..., None], fit.covariance, everyone)
    influence = cox.on_coefficients[..., 0] / (1 - cox.leverage)
    influence[..., :n] = through_weights(influence[..., :n], z, weights)
    expected = everyone * cox.leverage * fit.covariance[..., 0]
    se = robust_se(np.atleast_2d(influence), expected, COX_PRIOR)
    return Effect(np.atleast_1d(estimate), se), variance_share(influence, n)


def through_weights(influence: np.ndarray, z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Allow for the weights' being estimated, in each patient's influence.

    Parameters
    ----------
    influence : array (..., patients)
        On an estimate, were the weights known. It is 0 for a patient without weight.
    z, weights : arrays (..., patients, summaries) and (..., patients)
        The imbalances, and the weights that remove them, which sum to 1.
    """
    z = np.where(weights[..., None] > 0, z, 0)
    moments = z.mT * weights[..., None, :] @ z
    # The ridge lets a constant or repeated column through.
    moments += np.eye(z.shape[-1]) * (1e-12 * moments + 1e-300)
    solved = z @ np.linalg.inv(moments)
    # Chance imbalance in what is matched cannot reach the estimate, so project it out.
    residuals = influence - weights * np.matvec(solved, np.vecmat(influence, z))
    # That projection fits the heaviest patients most closely, and so hides their residuals.
    return residuals / (1 - weights * np.vecdot(solved, z))


def variance_share(influence: np.ndarray, start: int) -> float:
    """Return the share of the sandwich variance that is owed to the patients from `start` on."""
    with np.errstate(all="ignore"):
        return float(np.sum(influence[..., start:] ** 2) / np.sum(influence**2))


def _means(sizes: np.ndarray, y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's weighted mean, and each patient's share of their group."""
    totals = sizes @ groups.T
    return (sizes * y) @ groups.T / totals, sizes / (totals @ groups)


def _dispersion(y: np.ndarray, exposure: np.ndarray, arms: np.ndarray) -> np.ndarray:
    """Return the k of each patient's arm, unweighted, with which a count has variance m + k m²."""
    counts = y * exposure
    means = exposure * ((counts @ arms.T / (exposure @ arms.T)) @ arms)
    return np.maximum(((counts - means) ** 2 - means) @ arms.T / (means**2 @ arms.T), 0) @ arms
