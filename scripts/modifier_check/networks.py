"""Simulated networks of placebo-controlled trials of two treatments, A and C, of one class."""

from itertools import cycle, islice

import numpy as np
import pandas as pd
from scipy.special import expit

from scripts.modifier_check.settings import DataFactors, Mechanism

PLACEBO = "PBO"
COVARIATES = ("x1", "x2")


def covariance(design: Mechanism) -> np.ndarray:
    """Return the covariance of the covariates within any population."""
    return np.array([[1, design.correlation], [design.correlation, 1]])


def true_slopes(design: Mechanism, drift: float, treatment: str) -> np.ndarray:
    """Return the log odds ratios of x1 and x2 under a treatment; on x1, A's less C's is `drift`."""
    prognostic = np.full(len(COVARIATES), design.prognostic_effect)
    if treatment == PLACEBO:
        return prognostic
    share = {"A": 0.5, "C": -0.5}[treatment]
    return prognostic + design.interaction + np.array([share * drift, 0])


def simulate_network(
    design: Mechanism, factors: DataFactors, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate one network, patient by patient.

    The active arms of the individual-data studies are A, C, A, ... and those of the aggregate
    studies C, A, C, ...

    Returns
    -------
    ipd : DataFrame
        One row a patient of the individual-data studies.
    agd : DataFrame
        One row an arm of the other studies, with the arm's own sample means and SDs.
    """
    ipd, agd = [], []
    for number, active in enumerate(islice(cycle("AC"), factors.individual_studies), 1):
        arms = _simulate_trial(design, factors, active, design.individual_arm_size, rng)
        for treatment, (x, outcome) in arms.items():
            columns = {"outcome": outcome, **dict(zip(COVARIATES, x.T, strict=True))}
            ipd.append(pd.DataFrame(_labels(f"IPD{number:02}", treatment) | columns))
    aggregate_studies = factors.studies - factors.individual_studies
    for number, active in enumerate(islice(cycle("CA"), aggregate_studies), 1):
        arms = _simulate_trial(design, factors, active, design.aggregate_arm_size, rng)
        for treatment, (x, outcome) in arms.items():
            agd.append(_labels(f"AgD{number:02}", treatment) | _report(x, outcome))
    return pd.concat(ipd, ignore_index=True), pd.DataFrame(agd)


def _simulate_trial(
    design: Mechanism, factors: DataFactors, active: str, size: int, rng: np.random.Generator
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return the covariates and outcomes of each arm."""
    intercept = rng.normal(design.intercept_mean, design.intercept_sd)
    centre = rng.normal(0, factors.spread, len(COVARIATES))
    effects = {PLACEBO: 0.0, active: rng.normal(design.treatment_effect, factors.heterogeneity)}
    arms = {}
    for treatment, effect in effects.items():
        # Cholesky factors are unique, so the data do not depend on the linear algebra library.
        x = rng.multivariate_normal(centre, covariance(design), size, method="cholesky")
        risk = expit(intercept + effect + x @ true_slopes(design, factors.drift, treatment))
        arms[treatment] = x, rng.binomial(1, risk)
    return arms


def _labels(study: str, treatment: str) -> dict[str, object]:
    treatment_class = "ref" if treatment == PLACEBO else "active"
    return {"study": study, "treatment": treatment, "class": treatment_class}


def _report(x: np.ndarray, outcome: np.ndarray) -> dict[str, object]:
    """Reduce an arm to what a publication prints."""
    report: dict[str, object] = {"events": outcome.sum(), "n": len(outcome)}
    for name, values in zip(COVARIATES, x.T, strict=True):
        report |= {f"{name}_mean": values.mean(), f"{name}_sd": values.std(ddof=1)}
    return report
