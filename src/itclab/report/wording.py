"""The report's names for methods, populations and measures, and its way of printing an effect."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from itclab.analysis.results import Results
from itclab.markdown import decimal, interval
from itclab.report.cells import together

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


def scale_of(results: Results, measure: str = "link") -> Scale:
    """Return how a measure is shown."""
    settings = results.problem.settings
    own = settings.kind.measures[measure]
    if own.title:
        in_time = own.of == "rmst" and not own.ratio
        return Scale(timed(results, own.title) if in_time else own.title, own.ratio)
    link = settings.kind.link(settings.link)
    return Scale(link.title, bool(link.ratio))


def timed(results: Results, name: str = "Time") -> str:
    """Return a name such as "Time in months", if the unit is known."""
    unit = results.problem.time_unit
    return f"{name} in {unit}" if unit else name


def with_interval(results: Results, name: str) -> str:
    """Return a heading such as "Odds ratio (95% interval)"."""
    return f"{name} ({100 * results.problem.settings.level:g}% interval)"


def intervals(rows: pd.DataFrame, ratio: bool = False) -> pd.Series:
    """Put each row's ``estimate``, ``lower`` and ``upper`` in one cell."""
    limits = [rows[name].astype(float) for name in ("estimate", "lower", "upper")]
    with np.errstate(over="ignore"):
        return together(interval, *(map(np.exp, limits) if ratio else limits))


def number(value: float) -> str:
    """Print a value in any units, to three significant digits or the nearest whole number."""
    if np.isnan(value):
        return ""
    size = int(np.floor(np.log10(abs(value)))) if 1e-9 < abs(value) < np.inf else 2
    return decimal(value, max(0, 2 - size))


def mean_and_sd(mean: float, sd: float) -> str:
    """Print a mean, with its SD if it has one."""
    return number(mean) if np.isnan(sd) else f"{number(mean)} ({number(sd)})"


def percent(share: float) -> str:
    """Print a share."""
    return f"{share:.0%}"


def p_value(value: float) -> str:
    """Print a p-value."""
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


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
