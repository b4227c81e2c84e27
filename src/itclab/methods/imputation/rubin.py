"""Rubin's rules, for estimates whose intervals may be skewed or wider than normal ones."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from itclab.errors import InputError, check_level


def rubin(
    estimate: ArrayLike, lower: ArrayLike, upper: ArrayLike, se: ArrayLike, level: float = 0.95
) -> pd.DataFrame:
    """Pool the estimates of several imputations.

    If every interval is the normal one, these are Rubin's rules with his degrees of freedom.
    Otherwise each side of the intervals gives the variance within imputations for that side, which
    keeps their skew, and any width that they owe to an uncertain heterogeneity.

    Parameters
    ----------
    estimate, lower, upper, se : array (imputations, quantities)
        An imputation with no estimate of a quantity is left out of it. `se` may be all NaN.
    level : float, default 0.95
        That of the intervals.

    Returns
    -------
    DataFrame
        For each quantity: ``estimate``, ``se``, ``lower``, ``upper``, the ``imputations`` pooled,
        Rubin's ``df``, the fraction of ``missing_information``, and the ``monte_carlo_error`` that
        more imputations would take out of the estimate.

    References
    ----------
    Rubin DB (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.

    Examples
    --------
    >>> from itclab.methods.imputation.rubin import rubin
    >>> each, se = np.c_[[0.9, 1.0, 1.1]], np.c_[[0.2, 0.2, 0.2]]
    >>> rubin(each, each - 1.96 * se, each + 1.96 * se, se)[["estimate", "se", "df"]].round(2)
       estimate    se    df
    0       1.0  0.23  32.0
    """
    check_level(level)
    each, lower, upper, se = (np.asarray(x, float) for x in (estimate, lower, upper, se))
    if each.ndim != 2 or len(each) < 2:
        raise InputError("pooling needs a row of estimates from each of two or more imputations")
    used, z = np.isfinite(each), ndtri((1 + level) / 2)
    m = used.sum(axis=0)

    def mean(x: np.ndarray) -> np.ndarray:
        return np.sum(x, axis=0, where=used) / m

    with np.errstate(all="ignore"):  # a quantity may have no estimate, or no variance
        centre = mean(each)
        between = mean((each - centre) ** 2) * m / (m - 1)
        added, within = (1 + 1 / m) * between, mean(se**2)
        sides = np.array([mean((limit - each) ** 2) for limit in (lower, upper)]) / z**2
        share = np.nan_to_num(added / (added + np.where(np.isnan(within), sides.mean(0), within)))
        df = (m - 1) / share**2
        below, above = stdtrit(df, (1 + level) / 2) * np.sqrt(sides + added)
        columns = {"estimate": centre, "se": np.sqrt(within + added)}
        columns |= {"lower": centre - below, "upper": centre + above, "imputations": m, "df": df}
        columns["missing_information"] = share + (1 - share) * 2 / (df + 3)
        return pd.DataFrame(columns | {"monte_carlo_error": np.sqrt(between / m)})
