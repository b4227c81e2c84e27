"""Grambsch and Therneau's (1994) test that each study's hazard ratios stay constant."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from itclab.data.arms import EVENT, Arm, FollowUp
from itclab.data.kaplan_meier import INEXACT_TIMES, kaplan_meier
from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.numerics.cox import LEAST_INFORMATION, RiskSets, fit_cox


def check_proportional_hazards(network: Network, alpha: float = 0.05) -> pd.DataFrame:
    """Test, in each study, whether the treatments' log hazard ratios drift with time.

    This is the score test of adding treatment × g(t) to a Cox model of treatment alone, with
    Efron's ties, where g is the study's pooled Kaplan-Meier curve just before t.

    Parameters
    ----------
    network : Network
        With a survival outcome.
    alpha : float
        The chance that any study fails, if all hazards are proportional.

    Returns
    -------
    DataFrame
        ``study``, ``chi_square``, ``df``, ``p_value``, ``adjusted_p_value`` (Holm's, over the
        studies tested), ``fails`` (it is below `alpha`) and ``note`` (why there is no test).

    References
    ----------
    Grambsch PM, Therneau TM (1994). Proportional hazards tests and diagnostics based on weighted
    residuals. Biometrika 81, 515-526.

    Examples
    --------
    >>> trials = load("config/analyses/survival/analysis.yaml").network
    >>> check_proportional_hazards(trials)[["study", "p_value", "fails"]].round(2)
       study  p_value  fails
    0    FIR     0.18  False
    1  HAZEL     0.77  False
    """
    if not network.kind.timed:
        raise InputError(f"only a survival outcome has hazards; this one is {network.outcome}")
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, not {alpha}")
    rows: list[tuple[str, float, float, str]] = []
    for study in network.studies:
        arms = network.arms_of(study)
        try:
            rows.append((study, _chi_square(arms), len(arms) - 1, ""))
        except FitError as reason:
            rows.append((study, np.nan, np.nan, f"not tested: {reason}"))
    table = pd.DataFrame(rows, columns=["study", "chi_square", "df", "note"])
    table["p_value"] = chdtrc(table.df, table.chi_square)
    ranked = table.p_value.dropna().sort_values()
    table["adjusted_p_value"] = (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)
    table["fails"] = table.adjusted_p_value < alpha
    table["note"] = table.pop("note")
    return table.astype({"df": "Int64"})


def _chi_square(arms: list[Arm]) -> float:
    pooled, x = _patients(arms)
    fit = fit_cox(x, pooled.time, pooled.status, pooled.entry)
    if not fit.converged:
        raise FitError("a hazard ratio has no finite estimate")
    risk_sets = RiskSets(pooled.time, pooled.status, pooled.entry)
    x, time = x[risk_sets.order], pooled.time[risk_sets.order]
    risk = np.exp(x @ fit.coefficients)[None]
    _, left = risk_sets.efron(np.ones_like(risk))
    # Each arm's chance of supplying each event, whose covariance is then multinomial.
    shares = risk_sets.over_rows(x.T * risk, left) / risk_sets.over_rows(risk, left)

    curve = kaplan_meier(pooled)
    g = np.r_[1, curve.survival][np.searchsorted(curve.time, time[risk_sets.events])]
    g -= g.mean()
    score = (x[risk_sets.events].T - shares) @ g
    level, cross, slope = (np.diag(shares @ w) - shares * w @ shares.T for w in (g**0, g, g**2))
    information = slope - cross @ np.linalg.solve(level, cross)
    if np.linalg.eigvalsh(information)[0] <= LEAST_INFORMATION * np.trace(level):
        raise FitError("the arms are at risk together at too few times of events")
    return float(score @ np.linalg.solve(information, score))


def _patients(arms: list[Arm]) -> tuple[FollowUp, np.ndarray]:
    """Return a study's follow-up, and an indicator of each arm but the first."""
    followed = [arm.follow_up for arm in arms if arm.follow_up]
    if not followed:
        raise FitError("the study gives only contrasts")
    if len(arms) == 1:
        raise FitError("the study has only one arm")
    pooled = FollowUp(*map(np.concatenate, zip(*followed, strict=True)))
    if (pooled.status > EVENT).any():
        raise FitError(f"the test needs {INEXACT_TIMES}")
    for arm, follow_up in zip(arms, followed, strict=True):
        if not follow_up.status.any():
            raise FitError(f"{arm.treatment} has no events")
    return pooled, np.eye(len(arms))[:, 1:].repeat([len(each.time) for each in followed], axis=0)
