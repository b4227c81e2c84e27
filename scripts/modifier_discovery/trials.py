"""Simulated trials, and the true effect in the target population."""

from typing import NamedTuple

import numpy as np

from itclab.errors import InputError
from scripts.modifier_discovery.settings import COVARIATES, DataFactors, Design


class Dataset(NamedTuple):
    """The patients of all trials, in the order of `allocation`.

    Attributes
    ----------
    x : ndarray, shape (patients, covariates)
    y : ndarray, shape (patients,)
    shift : float
        What the unobserved factor adds to the treatment effect, on average over the trials.
    """

    x: np.ndarray
    y: np.ndarray
    shift: float


def allocation(design: Design, factors: DataFactors) -> tuple[np.ndarray, np.ndarray]:
    """Give each patient's treatment, 0 or 1, and trial, from 0."""
    arm_size, left_over = divmod(design.patients, 2 * factors.trials)
    if left_over:
        raise InputError(
            f"{design.patients} patients do not divide equally among the arms of "
            f"{factors.trials} two-arm trials"
        )
    trial, treated = np.divmod(np.arange(design.patients) // arm_size, 2)
    return treated, trial


def draw_dataset(design: Design, factors: DataFactors, rng: np.random.Generator) -> Dataset:
    """Draw new trials and their patients."""
    treated, trial = allocation(design, factors)
    unobserved = rng.standard_normal(factors.trials)
    means = rng.normal(0, design.spread, (factors.trials, COVARIATES))
    if factors.confounding > 0:
        means[:, -1] = rng.normal(design.tracking_slope * unobserved, design.tracking_sd)
    x = means[trial] + rng.standard_normal((design.patients, COVARIATES))

    shifts = factors.confounding * unobserved
    modification = design.interaction * x[:, : factors.modifiers].sum(axis=1)
    effect = design.treatment_effect + modification + shifts[trial]
    y = rng.normal(design.prognostic_effect * x.sum(axis=1) + treated * effect, design.residual_sd)
    return Dataset(x, y, float(shifts.mean()))


def true_effect(design: Design, modifiers: int) -> float:
    """Give the effect at the target's covariate means, with the unobserved factor at zero."""
    return design.treatment_effect + modifiers * design.interaction * design.target_mean
