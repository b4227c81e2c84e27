"""Whether each cell keeps a study's criteria, beyond Monte Carlo error."""

import numpy as np
import pandas as pd
from scipy import special, stats

from itclab.study.standard.criteria import Criteria

# The chance of a failure at the shortfall that is called detectable.
POWER = 0.8


def judge(cells: pd.DataFrame, criteria: Criteria) -> pd.DataFrame:
    """Test each cell's coverage and bias against their bounds, with Holm's adjustment.

    Parameters
    ----------
    cells : DataFrame
        ``answers``, ``coverage``, ``standardised_bias``, ``standardised_bias_se`` and
        ``reduced``, which marks a cell with fewer replicates than its published design.
    criteria : Criteria
        The bounds.

    Returns
    -------
    DataFrame
        Each cell's ``verdict``; the criteria that it ``misses``, significantly if it fails; the
        adjusted ``coverage_p`` and ``bias_p``; and the ``detectable_coverage`` and
        ``detectable_bias`` at which it would fail four times in five.

    References
    ----------
    Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal
    of Statistics 6, 65–70.
    """
    answers = cells.answers.where(cells.answers > 1).to_numpy(float)
    coverage, bias = cells.coverage.to_numpy(float), cells.standardised_bias.abs().to_numpy(float)
    covered = np.round(coverage * answers)
    bias_above, bias_below = _bias_tails(
        bias, cells.standardised_bias_se.to_numpy(float), answers, criteria.most_bias
    )
    p = _holm(np.array([stats.binom.cdf(covered, answers, criteria.least_coverage), bias_above]))
    significant = p <= criteria.alpha
    fails = significant.any(axis=0)
    outside = np.array([coverage < criteria.least_coverage, bias > criteria.most_bias])
    coverage_above = stats.binom.sf(covered - 1, answers, criteria.least_coverage)
    shown_within = np.maximum(coverage_above, bias_below) <= criteria.alpha
    conditions = {
        "fails": fails,
        "undecided": cells.reduced & ~shown_within & (cells.answers > 0),
        "too few answers": cells.answers < criteria.least_answers,
        "borderline": outside.any(axis=0),
    }
    level = criteria.alpha / max(int(np.isfinite(p).sum()), 1)
    return pd.DataFrame(
        {
            "verdict": np.select(list(conditions.values()), list(conditions), "passes"),
            "misses": [
                " and ".join(np.array(["coverage", "bias"])[each])
                for each in np.where(fails, significant, outside).T
            ],
            "coverage_p": p[0],
            "bias_p": p[1],
            **_detectable(answers, criteria, level),
        },
        index=cells.index,
    )


def _bias_tails(
    bias: np.ndarray, se: np.ndarray, answers: np.ndarray, bound: float
) -> tuple[np.ndarray, np.ndarray]:
    """Give the p-values for a standardised bias above its bound, and below it.

    The noncentral F is exact for normal estimates, and the delta method allows for skewed ones.
    Each p-value is the larger of the two.
    """
    exact = stats.ncf(1, answers - 1, answers * bound**2)
    statistic = answers * bias**2
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (bias - bound) / se
    return (
        np.maximum(exact.sf(statistic), special.ndtr(-z)),
        np.maximum(exact.cdf(statistic), special.ndtr(z)),
    )


def _holm(p: np.ndarray) -> np.ndarray:
    """Adjust p-values for their number. NaN is no test."""
    tests = np.isfinite(p).sum()
    order = np.argsort(p, axis=None)[:tests]
    adjusted = np.full(p.size, np.nan)
    adjusted[order] = np.maximum.accumulate(p.ravel()[order] * np.arange(tests, 0, -1))
    return np.minimum(adjusted, 1).reshape(p.shape)


def _detectable(answers: np.ndarray, criteria: Criteria, level: float) -> dict[str, np.ndarray]:
    """Find the true values at which a test at this level, Holm's strictest, has its power."""
    critical_count = stats.binom.ppf(level, answers, criteria.least_coverage) - 1
    critical_f = stats.ncf.isf(level, 1, answers - 1, answers * criteria.most_bias**2)
    noncentrality = special.ncfdtrinc(1, answers - 1, 1 - POWER, critical_f)
    return {
        "detectable_coverage": stats.beta.ppf(
            1 - POWER, critical_count + 1, answers - critical_count
        ),
        "detectable_bias": np.sqrt(noncentrality / answers),
    }
