"""An adjusted estimate, as the covariates enter one at a time."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itclab.errors import InputError
from itclab.plots.forest import ratio_axis
from itclab.plots.style import GREY, PALETTE, ROW, panels, plain

WHOSE = ["method", "target", "treatment", "comparator"]


def plot_ladder(table: pd.DataFrame, label: str = "Effect", ratio: bool = False) -> Figure:
    """Draw each step's estimate and interval, in a panel for each comparison.

    Parameters
    ----------
    table : DataFrame
        From `itclab.methods.ladder.maic_ladder` or `stc_ladder`.
    label : str
        Of the axis.
    ratio : bool
        Whether to show the exponentials of the estimates.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.methods.ladder import maic_ladder
    >>> figure = plot_ladder(maic_ladder(network, "CEDAR"))
    >>> figure.axes[0].get_yticklabels()[0].get_text()
    'No adjustment (ESS 500)'
    """
    if table.empty:
        raise InputError("there is no ladder to draw")
    groups = [rows for _, rows in table.groupby([c for c in WHOSE if c in table], sort=False)]
    height = ROW * max(map(len, groups)) + 0.7
    figure, axes = panels([_title(rows.iloc[0]) for rows in groups], columns=2, height=height)
    for ax, rows in zip(axes, groups, strict=True):
        numbers = rows[["estimate", "lower", "upper"]].to_numpy(float).T
        estimate, lower, upper = np.exp(numbers) if ratio else numbers
        y, colours = np.arange(len(rows)), [PALETTE[0]] * (len(rows) - 1) + [PALETTE[1]]
        ax.axvline(int(ratio), color=GREY, linewidth=0.8)
        ax.hlines(y, lower, upper, color=PALETTE[0], linewidth=1)
        ax.scatter(estimate, y, 18, colours, zorder=3)
        if ratio:
            ratio_axis(ax)
        sizes = ("" if np.isnan(ess) else f" (ESS {ess:,.0f})" for ess in rows.ess)
        ax.set_yticks(y, [plain(step_name(a) + s) for a, s in zip(rows.added, sizes, strict=True)])
        ax.set_ylim(len(rows) - 0.5, -0.5)
        ax.grid(False, axis="y")
    figure.supxlabel(plain(label))
    return figure


def step_name(added: str) -> str:
    """Name a step by the covariates that it adds."""
    if not isinstance(added, str) or not added:
        return "No adjustment"
    return f"+ {added}" if added.count(", ") < 2 else "+ all the others"


def _title(row: pd.Series) -> str:
    method = f"{row.method}: " if "method" in row else ""
    where = f", in {row.target}" if "target" in row else ""
    return f"{method}{row.treatment} vs {row.comparator}{where}"
