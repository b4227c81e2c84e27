"""Simulate an AC and a BC trial, and estimate B against A in the BC trial's population."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, roots_hermitenorm

from itclab.data.integration import Normal
from itclab.methods.effect import Effect, count_contrast
from itclab.methods.maic import weighted_contrast
from itclab.methods.stc import OutcomeModel
from itclab.study.replicate import Replicate
from itclab.template.settings import DataFactors, Design

NODES, WEIGHTS = roots_hermitenorm(40)


class Trial(NamedTuple):
    """Each patient's covariate, outcome and arm."""

    x: np.ndarray
    y: np.ndarray
    treated: np.ndarray


def risk(
    design: Design, factors: DataFactors, effect: float, x: np.ndarray, treated: np.ndarray | bool
) -> np.ndarray:
    """Give the risk of an event, in a trial of a treatment with this effect against C."""
    control = design.intercept + design.prognostic_effect * x
    return expit(control + treated * (effect + factors.modification * x))


def truth(design: Design, factors: DataFactors) -> float:
    """Give the marginal log odds ratio of B against A in the BC trial's population."""
    a, b = (
        np.average(risk(design, factors, effect, factors.shift + NODES, True), weights=WEIGHTS)
        for effect in (design.effect_a, design.effect_b)
    )
    return float(logit(b) - logit(a))


def generate(design: Design, factors: DataFactors, rng: np.random.Generator) -> dict[str, Trial]:
    """Draw one replicate's data, taking every random number from `rng`."""
    treated = np.repeat([True, False], factors.arm_size)

    def trial(effect: float, mean: float) -> Trial:
        x = rng.normal(mean, 1, treated.size)
        return Trial(x, rng.binomial(1, risk(design, factors, effect, x, treated)), treated)

    return {"AC": trial(design.effect_a, 0), "BC": trial(design.effect_b, factors.shift)}


def analyse(replicate: Replicate) -> list[dict[str, Any]]:
    """Give a row for each method. One method's failure spares the others."""
    ac, bc = replicate.data["AC"], replicate.data["BC"]
    # The BC trial reports only its counts, and its covariate's mean and SD.
    published = _unadjusted(bc)
    mean, sd = np.array([bc.x.mean()]), np.array([bc.x.std(ddof=1)])
    # The estimators take a batch of trials with any number of covariates: here, one of each.
    x, y = ac.x[None, :, None], ac.y[None].astype(float)
    a_against_c = {
        "Bucher": _unadjusted(ac),
        "MAIC": weighted_contrast(x, y, ac.treated, mean, sd),
        "STC": OutcomeModel.fit(x, y, ac.treated).marginal(Normal(mean, np.diag(sd))),
    }
    true = truth(replicate.design, replicate.factors)
    rows = []
    for method, effect in a_against_c.items():
        estimate, se = (value.item() for value in published.minus(effect))
        failure = None if np.isfinite(estimate + se) else f"{method} gave no estimate"
        rows.append(
            {"method": method, "estimate": estimate, "se": se, "truth": true, "failure": failure}
        )
    return rows


def _unadjusted(trial: Trial) -> Effect:
    treated, control = trial.y[trial.treated], trial.y[~trial.treated]
    return count_contrast(treated.sum(), treated.size, control.sum(), control.size)
