"""The outcome model, and the marginal log odds ratios that the methods aim at."""

from functools import cache
from typing import NamedTuple

from scipy.optimize import brentq
from scipy.special import logit

from itclab.numerics.links import LINKS
from scripts.target_scoring.settings import DataFactors, Design


class Line(NamedTuple):
    """A treatment's log odds as a function of the covariate."""

    intercept: float
    slope: float


def lines(design: Design, factors: DataFactors) -> tuple[Line, Line, Line]:
    """Give the lines of A, B and C."""
    c = Line(design.intercept, design.prognostic_effect)
    a = Line(c.intercept + design.a_effect, c.slope + design.a_modification)
    b = Line(c.intercept + design.b_effect, c.slope + factors.b_modification)
    return a, b, c


@cache
def risk(design: Design, line: Line, mean: float) -> float:
    """Give the marginal risk in the population with this covariate mean."""
    level, spread = line.intercept + line.slope * mean, abs(line.slope) * design.covariate_sd
    return float(LINKS["logit"].normal_mean(level, spread))


def contrast(design: Design, line: Line, comparator: Line, mean: float) -> float:
    """Give the marginal log odds ratio in the population with this covariate mean."""
    return float(logit(risk(design, line, mean)) - logit(risk(design, comparator, mean)))


def declared_truth(design: Design, factors: DataFactors) -> float:
    """Give B against A in the declared target."""
    a, b, _ = lines(design, factors)
    return contrast(design, b, a, factors.target_mean)


def native_truths(design: Design, factors: DataFactors) -> dict[str, float]:
    """Give what each method aims at. Two-stage STC is credited with the declared target."""
    a, b, c = lines(design, factors)
    in_bc = contrast(design, b, a, design.bc_mean)
    mixed = contrast(design, b, c, design.bc_mean) - contrast(design, a, c, design.ac_mean)
    declared = declared_truth(design, factors)
    return {"bucher": mixed, "maic": in_bc, "stc": in_bc, "stc_2stage": declared}


def limits(design: Design, factors: DataFactors) -> dict[str, float]:
    """Give what each method converges to as the trials grow."""
    a, b, _ = lines(design, factors)

    def excess(intercept: float) -> float:
        return risk(design, Line(intercept, a.slope), design.bc_mean) - risk(
            design, b, design.bc_mean
        )

    # Two-stage STC takes B to have A's slope, and B's true risk in the BC population.
    assumed_b = Line(brentq(excess, -50, 50), a.slope)
    two_stage = contrast(design, assumed_b, a, factors.target_mean)
    return native_truths(design, factors) | {"stc_2stage": two_stage}
