"""How much each edge of a bridge moves one contrast."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itclab.plots.style import DOUBLE_COLUMN, GREY, PALETTE, plain

COLOURS = {
    "Individual data, adjusted": PALETTE[0],
    "Individual data, unadjusted": PALETTE[4],
    "Aggregate data, unadjusted": GREY,
}


def plot_influence(table: pd.DataFrame, most: int = 40) -> Figure:
    """Draw a bar for each edge, the most influential first, and flag idle individual data.

    Parameters
    ----------
    table : DataFrame
        From `Bridge.influence`.
    most : int, default 40
        The edges to show, besides flagged ones. The figure says how many it leaves out.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> bridge = fit_bridge(Network("binary", agd=agd))
    >>> figure = plot_influence(bridge.influence("Drug C", "Placebo"))
    >>> len(figure.axes[0].get_yticks())  # CEDAR and ELM
    2
    """
    ordered = table.sort_values(
        "influence", key=lambda x: x.abs().round(10), ascending=False, kind="stable"
    )
    shown = ordered[(np.arange(len(ordered)) < most) | ordered.idle_ipd].reset_index(drop=True)
    kinds = np.select([shown.source == "adjusted", shown.ipd], [0, 1], 2)
    figure = Figure(figsize=(DOUBLE_COLUMN, 1.2 + 0.2 * len(shown)), layout="constrained")
    axes = figure.subplots()
    for kind, (label, colour) in enumerate(COLOURS.items()):
        if len(own := shown[kinds == kind]):
            axes.barh(own.index, own.influence, height=0.7, color=colour, label=label)
    if len(idle := shown[shown.idle_ipd]):
        label = "Individual data without influence"
        axes.plot(idle.influence, idle.index, "X", ms=7, c=PALETTE[1], label=label, clip_on=False)
    names = [
        plain(f"{row.study}: {row.treatment} vs {row.comparator}") for row in shown.itertuples()
    ]
    axes.set_yticks(shown.index, names)
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel="Influence: the weight of the edge's estimate")
    axes.axvline(0, color="black", linewidth=0.7)
    axes.grid(visible=False, axis="y")
    if hidden := len(table) - len(shown):
        axes.set_title(f"Edges with less influence, not shown: {hidden}", loc="right")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
