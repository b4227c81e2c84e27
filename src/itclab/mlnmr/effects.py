"""Tables of relative effects in a target population."""

from collections.abc import Callable
from itertools import permutations

import numpy as np
import pandas as pd

from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.predict import Baseline, linear_predictors, mean_outcomes


def conditional_effects(
    fit: Fit, target: Population, reference: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Summarise effects on the link scale for a patient with the target's mean covariates.

    Returns
    -------
    DataFrame
        A row for each treatment against the reference, or for every ordered pair: the posterior
        mean (``estimate``), SD (``se``) and equal-tailed interval.
    """
    return _contrasts(fit, linear_predictors(fit, target), reference, level)


def marginal_effects(
    fit: Fit,
    target: Population,
    baseline: Baseline,
    measure: str = "risk_difference",
    reference: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Summarise contrasts of mean outcomes over the target, as `conditional_effects` does.

    `measure` is "risk_difference", "log_risk_ratio" or "link", which for a logit link is the
    marginal log odds ratio. `baseline` is that of `mean_outcomes`.
    """
    scales: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "risk_difference": np.asarray,
        "log_risk_ratio": np.log,
        "link": fit.design.link.forward,
    }
    if measure not in scales:
        raise InputError(f"measure must be one of {', '.join(scales)}, not {measure}")
    outcomes = mean_outcomes(fit, target, baseline).apply(scales[measure], raw=True)
    return _contrasts(fit, outcomes, reference, level)


def _contrasts(fit: Fit, draws: pd.DataFrame, reference: str | None, level: float) -> pd.DataFrame:
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, not {level}")
    if reference is not None:
        fit.network.index(reference)
    rows = []
    for treatment, comparator in permutations(draws.columns, 2):
        if reference in (None, comparator):
            effect = draws[treatment].to_numpy() - draws[comparator].to_numpy()
            limits = np.quantile(effect, [(1 - level) / 2, (1 + level) / 2])
            rows.append((treatment, comparator, effect.mean(), effect.std(ddof=1), *limits))
    columns = ["treatment", "comparator", "estimate", "se", "lower", "upper"]
    return pd.DataFrame(rows, columns=columns)
