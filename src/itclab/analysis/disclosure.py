"""Tables as they may be sent on: with no row for a patient, and no patient's exact value."""

from collections.abc import Callable

import pandas as pd

from itclab.information.extrapolation import PATIENTS
from itclab.methods.weighting import weight_histogram
from itclab.numerics.rounding import floored, inner_range, significant

FEWEST = 3  # patients, for their mean and its SE not to give their values away


def coarsened(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Return the table of this name without its patient-level detail, if it has any."""
    return COARSEN[name](table) if name in COARSEN else table


def _arms(table: pd.DataFrame) -> pd.DataFrame:
    few = (table.data == "individual") & (table.n < FEWEST)
    hidden = {name: table[name].mask(few) for name in ("mean", "se", "exposure") if name in table}
    return _rounded(table.assign(**hidden), "follow_up", by=floored)


def _balance(table: pd.DataFrame) -> pd.DataFrame:
    return table[~(table.n < FEWEST)]


def _baseline(table: pd.DataFrame) -> pd.DataFrame:
    table = table.copy()
    for when, patients in ("before", table.analysed), ("after", table.weighted):
        inner = table.summary.isin(["q1", "median", "q3"])
        table.loc[inner, when] = table[when][inner].map(lambda value: significant(value, 3))
        for _, ends in table[table.summary.isin(["min", "max"])].groupby("covariate"):
            table.loc[ends.index, when] = inner_range(*ends[when])
        table[when] = table[when].mask(patients < FEWEST)
    return table


def _dropped(table: pd.DataFrame) -> pd.DataFrame:
    kinds = table.groupby(["study", "treatment", "missing"])
    return kinds.size().reset_index(name="patients")


def _extrapolation(table: pd.DataFrame) -> pd.DataFrame:
    table, own = table.copy(), (table.against == PATIENTS) & table.low.notna()
    for row in table[own].itertuples():
        table.loc[row.Index, ["low", "high"]] = inner_range(row.low, row.high)
    # The exact range could be worked out again from these.
    return _rounded(table, "beyond", "share_below", "share_above", "share_beyond")


def _rounded(
    table: pd.DataFrame, *columns: str, by: Callable[[float], float] = significant
) -> pd.DataFrame:
    return table.assign(**{c: table[c].map(by, na_action="ignore") for c in columns if c in table})


COARSEN: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "arms": _arms,
    "balance": _balance,
    "dropped": _dropped,
    "extrapolation": _extrapolation,
    "hazard_fit": lambda table: _rounded(table, "time"),
    "maic_baseline": _baseline,
    "maic_diagnostics": lambda table: _rounded(table, "largest_share", "top_5_percent_share"),
    "maic_trimming": lambda table: _rounded(table, "cap"),
    "maic_weights": weight_histogram,
}
