"""How much more patients' counts vary than a Poisson distribution allows."""

from typing import TYPE_CHECKING

import numpy as np

from itclab.data.arms import AggregateArm, PatientArm
from itclab.numerics.glm import fit_glm

if TYPE_CHECKING:
    from itclab.data.network import Network

ENOUGH = 30  # patients, and events, for an arm to show its own dispersion
NEGLIGIBLE = 1e-5


def dispersions(network: Network) -> dict[tuple[str, str], float]:
    """Return, by study and treatment, the k with which a row's count has variance m + k m².

    Patients' k is the moment estimate about their arm's regression on the network's covariates,
    so ``network.unadjusted()`` gives the dispersion about the arm's rate. A published total
    cannot show its own: its patients are taken to be as dispersed as all of ours. Without
    individual data on a count, every k is zero.
    """
    found = {arm.label: 0.0 for arm in network.arms}
    own = network.patient_arms
    if not (network.kind.dispersed and own):
        return found
    moments = np.array([_excess(arm, network.covariate_units) for arm in own])
    pooled = _ratio(*moments.sum(axis=0))
    for arm, pair in zip(own, moments, strict=True):
        large = min(arm.n, arm.response @ arm.size) >= ENOUGH
        found[arm.label] = _ratio(*pair) if large else pooled
    exposure = np.concatenate([arm.size for arm in own])
    unevenness = np.mean(exposure**2) / exposure.mean() ** 2
    counted = network.agd is not None and "n" in network.agd
    for total in network.arms:
        if isinstance(total, AggregateArm):
            patients = total.n if counted else max(total.size[0] / exposure.mean(), 1)
            found[total.label] = pooled * unevenness / patients
    return found


def _excess(arm: PatientArm, units: np.ndarray) -> tuple[float, float]:
    """Return the squared residuals' sum less the Poisson variance, and the squared means' sum."""
    counts = arm.response * arm.size
    means, fitted = arm.size * counts.sum() / arm.size.sum(), 1
    x = ((arm.x - arm.mean) / units)[:, arm.sd > 0]
    if 0 < x.shape[1] < arm.n - 1 and counts.any():
        x = np.column_stack([np.ones(len(x)), x])
        with np.errstate(all="ignore"):
            fit = fit_glm(x, arm.response, "log", size=arm.size)
        if fit.converged:
            means, fitted = arm.size * np.exp(x @ fit.coefficients), x.shape[1]
    if arm.n <= fitted:
        return 0.0, 0.0
    squares = np.sum((counts - means) ** 2) * arm.n / (arm.n - fitted)
    return squares - means.sum(), means @ means


def _ratio(excess: float, squared_means: float) -> float:
    return float(excess / squared_means) if excess > NEGLIGIBLE * squared_means > 0 else 0.0
