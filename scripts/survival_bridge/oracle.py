"""Two calculations that need no network: a very large trial, and the person-time shortcut."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from itclab.errors import FitError
from itclab.numerics.cox import fit_cox
from scripts.survival_bridge.settings import MODIFIER, Design, Trial
from scripts.survival_bridge.trials import draw_trial


def oracle(design: Design, rng: np.random.Generator) -> pd.DataFrame:
    """Estimate the conditional and the marginal log hazard ratio from a trial in the target."""
    trial = Trial(arms=design.oracle_arms, patients=design.oracle_patients, mean=design.target)
    patients = draw_trial(design.truth, trial, rng)
    treated = (patients.treatment == trial.arms[1]).to_numpy(float)
    centred = patients[MODIFIER].to_numpy() - design.target
    models = {"conditional": [treated, centred, treated * centred], "marginal": [treated]}
    rows = []
    for estimand, columns in models.items():
        fit = fit_cox(
            np.column_stack(columns), patients.time.to_numpy(), patients.status.to_numpy()
        )
        if not fit.converged:
            raise FitError(f"the oracle's {estimand} Cox model did not converge")
        rows.append((estimand, fit.coefficients[0], fit.covariance[0, 0] ** 0.5))
    return pd.DataFrame(rows, columns=["estimand", "estimate", "se"])


def shortcut(hazards: Sequence[float], follow_up: float) -> dict[str, float]:
    """Compare the expected events per patient in equal groups with person-time × mean hazard."""
    rates = np.array(hazards)
    risks = -np.expm1(-rates * follow_up)
    exact, approximation = risks.mean(), (risks / rates).mean() * rates.mean()
    return {
        "exact": exact,
        "approximation": approximation,
        "inflation": approximation / exact,
        "bias_percent": 100 * (approximation / exact - 1),
    }
