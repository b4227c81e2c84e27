"""A first guess at the posterior, by weighted least squares on each arm's crude outcome."""

import numpy as np

from itclab.data.arms import Arm, ContrastArm, PatientArm
from itclab.mlnmr.model.design import Design


def arm_information(design: Design) -> np.ndarray:
    """Return roughly the precision of each arm's mean outcome on the link scale."""
    return np.array([_information(design, arm) for arm in design.network.arms])


def crude_posterior(design: Design, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients' mean and precision, given the precision of their prior."""
    arms, weights = design.network.arms, arm_information(design)
    levels = np.vecmat(design.row(design.means), design.arms)
    if len(arms_with := design.products.arms):  # at the observed risks, the model is linear
        risks = design.moderators.trials[:, -1] - design.moderators.centre[-1]
        levels[arms_with] += design.products.slopes * risks[design.study_of[arms_with], None]
    outcomes = np.array([design.crude_outcome([arm]) for arm in arms]) - design.offsets
    precision = prior + levels.T * weights @ levels
    for i, arm in enumerate(arms):
        if isinstance(arm, PatientArm) and design.network.covariates:
            slopes, centred = design.arms[i, 1:], arm.x - arm.mean
            precision += slopes.T @ (weights[i] / arm.n * centred.T @ centred) @ slopes
        if arm.study in design.bases:
            hazard = design.shapes[i, : design.bases[arm.study].size]
            precision += weights[i] / len(hazard) * hazard.T @ hazard
    score = levels.T @ (weights * (outcomes - levels @ design.prior_location))
    return design.prior_location + np.linalg.solve(precision, score), precision


def _information(design: Design, arm: Arm) -> float:
    size = arm.size.sum()
    if isinstance(arm, ContrastArm):
        return size
    if sigma := design.residual_sds.get(arm.label):
        return size / sigma.guess**2
    outcome = np.array(design.crude_outcome([arm]))
    information = size * design.family.score_and_information(design.link, outcome, outcome)[1]
    return information / (1 + design.dispersions.get(arm.label, 0) * information / len(arm.size))
