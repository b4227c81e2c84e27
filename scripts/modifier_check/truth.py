"""The estimand under the true model, and the violation that makes it material."""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from itclab.errors import InputError
from itclab.numerics.links import LINKS
from scripts.modifier_check.networks import PLACEBO, covariance, true_slopes
from scripts.modifier_check.settings import Design, Mechanism

# On the log odds scale, far beyond any plausible intercept or drift.
SEARCH_LIMIT = 10


def true_risk_difference(design: Mechanism, drift: float, displacement: float) -> float:
    """Return the marginal risk under C less that under A, where x1 has mean `displacement`."""

    def risk(intercept: float, treatment: str) -> float:
        slopes = true_slopes(design, drift, treatment)
        sd = np.sqrt(slopes @ covariance(design) @ slopes)
        return float(LINKS["logit"].normal_mean(intercept + slopes[0] * displacement, sd))

    guess = logit(design.target_placebo_risk) - design.prognostic_effect * displacement
    intercept = brentq(
        lambda value: risk(value, PLACEBO) - design.target_placebo_risk,
        guess - SEARCH_LIMIT,
        guess + SEARCH_LIMIT,
    )
    active = intercept + design.treatment_effect
    return risk(active, "C") - risk(active, "A")


@cache
def material_drift(design: Design) -> float:
    """Return ε, the drift that makes the risk difference just material at the primary target."""

    def excess(drift: float) -> float:
        difference = true_risk_difference(design, drift, design.primary_displacement)
        return abs(difference) - design.material_error

    if excess(SEARCH_LIMIT) < 0:
        raise InputError("design.material_error is more than any drift causes at the target")
    return brentq(excess, 0, SEARCH_LIMIT)
