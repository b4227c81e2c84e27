"""The probability of reaching each level of an ordered outcome, in a target population."""

import numpy as np
import pandas as pd

from itclab.data.population import Population
from itclab.errors import InputError
from itclab.mlnmr.effects import marginal_screen
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.posterior.cuts import by_level
from itclab.mlnmr.posterior.summaries import screened, summarised
from itclab.mlnmr.predict import Baseline, averaged_outcomes

COLUMNS = ["treatment", "level", "estimate", "se", "lower", "upper", "note"]


def level_probabilities(
    fit: Fit, target: Population | None, baseline: Baseline, level: float = 0.95
) -> pd.DataFrame:
    """Summarise the share of a target who would reach at least each level, on each treatment.

    Parameters
    ----------
    fit : Fit
        Of an ordered outcome.
    target : Population or None
        Over which the probabilities are averaged. None only if the network has no covariates.
    baseline : str or (str, float)
        As for `mean_outcomes`. A treatment's known outcome is the share who reach the first level.
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.

    Returns
    -------
    DataFrame
        By ``treatment`` and ``level``: the posterior mean (``estimate``), SD (``se``), ``lower``
        and ``upper``. They are empty where the data do not identify them, and ``note`` says why.

    References
    ----------
    Dias S, Sutton AJ, Ades AE, Welton NJ (2013). Evidence synthesis for decision making 2: a
    generalized linear modeling framework for pairwise and network meta-analysis of randomized
    controlled trials. Medical Decision Making 33, 607–617.

    Examples
    --------
    >>> arms = pd.DataFrame({"study": "S", "treatment": ["Placebo", "A"], "n": 1000})
    >>> arms = arms.assign(some=[500, 800], full=[200, 500])
    >>> ordered = fit_mlnmr(Network("ordered", agd=arms, levels=["some", "full"]), seed=1)
    >>> level_probabilities(ordered, None, "S").round(1).iloc[:, :3]
      treatment level  estimate
    0         A  some       0.8
    1         A  full       0.5
    2   Placebo  some       0.5
    3   Placebo  full       0.2
    """
    if not fit.network.kind.levels:
        raise InputError(f"a {fit.network.outcome} outcome has no levels")

    def table(cut: np.ndarray | float, pairs: pd.DataFrame) -> pd.DataFrame:
        draws = averaged_outcomes(fit, target, baseline, cut).to_numpy().T
        # A treatment against itself is estimable if the data join it to the baseline.
        own = pairs.loc[[(name, name) for name in fit.network.treatments]].droplevel(1)
        return screened(summarised(fit, draws, False, level), own)

    screen = marginal_screen(fit, target, baseline, "risk_difference")
    rows = by_level(fit, target, screen, table)[COLUMNS]
    return rows.sort_values("treatment", kind="stable", ignore_index=True)
