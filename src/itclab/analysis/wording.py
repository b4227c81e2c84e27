"""The report's names for methods, populations and measures, and its way of printing an effect."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from itclab.analysis.results import Results
from itclab.markdown import decimal, interval

METHODS = {
    "bucher": "Bucher",
    "bridge": "Bridge",
    "nma": "NMA",
    "maic": "MAIC",
    "stc": "STC",
    "mlnmr": "ML-NMR",
    "nma_by_arm": "NMA, baseline by arm",
    "mlnmr_by_arm": "ML-NMR, baseline by arm",
}
UNADJUSTED = "unadjusted"


class Scale(NamedTuple):
    """A measure's name, and whether it is shown as the exponential of its estimate."""

    name: str
    ratio: bool = False


SCALES = {
    "logit": Scale("Odds ratio", True),
    "probit": Scale("Probit difference"),
    "cloglog": Scale("Hazard ratio", True),
    "identity": Scale("Mean difference"),
    "log": Scale("Rate ratio", True),
    "risk_difference": Scale("Risk difference"),
    "log_risk_ratio": Scale("Risk ratio", True),
    "rate_difference": Scale("Rate difference"),
    "rmst_difference": Scale("Difference in restricted mean survival time"),
    "survival_difference": Scale("Difference in survival probability"),
}


def scale_of(results: Results, measure: str = "link") -> Scale:
    """Return how a measure is shown."""
    settings = results.problem.settings
    if measure == "rmst_difference":
        return Scale(timed(results, SCALES[measure].name))
    if measure != "link":
        return SCALES[measure]
    if settings.outcome == "survival":
        return Scale("Hazard ratio", True)
    return SCALES[settings.kind.link(settings.link).name]


def timed(results: Results, name: str = "Time") -> str:
    """Return a name such as "Time in months", if the unit is known."""
    unit = results.problem.time_unit
    return f"{name} in {unit}" if unit else name


def with_interval(results: Results, name: str) -> str:
    """Return a heading such as "Odds ratio (95% interval)"."""
    return f"{name} ({100 * results.problem.settings.level:g}% interval)"


def intervals(rows: pd.DataFrame, ratio: bool = False) -> pd.Series:
    """Print each row's ``estimate``, ``lower`` and ``upper``."""
    limits = rows[["estimate", "lower", "upper"]].to_numpy(float)
    with np.errstate(over="ignore"):
        shown = np.exp(limits) if ratio else limits
    return pd.Series([interval(*row) for row in shown], rows.index, dtype=str)


def number(value: float) -> str:
    """Print a value in any units, to three significant digits or the nearest whole number."""
    if np.isnan(value):
        return ""
    size = int(np.floor(np.log10(abs(value)))) if 1e-9 < abs(value) < np.inf else 2
    return decimal(value, max(0, 2 - size))


def p_value(value: float) -> str:
    """Print a p-value."""
    return "" if np.isnan(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def named(rows: pd.DataFrame) -> pd.DataFrame:
    """Give the methods their printed names, and rows without a ``target`` a ``population``."""
    population = rows.get("target", pd.Series("", rows.index)).replace("", UNADJUSTED)
    return rows.assign(method=rows.method.map(METHODS), population=population)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Join names as in a sentence, and count those beyond the first few."""
    words = list(dict.fromkeys(map(str, names)))
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(n: int, one: str, many: str = "") -> str:
    """Return "1 trial" or "2 trials"."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def sentence(text: str) -> str:
    """End a remark with a full stop."""
    return text.removesuffix(".") + "."
