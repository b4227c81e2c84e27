"""Direct against indirect evidence, from the table of `itclab.mlnmr.nodesplit.node_splits`."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from scipy.special import ndtri

from itclab.errors import InputError, check_level
from itclab.plots.style import GREY, MARKERS, PALETTE, key, labelled_rows, legend, plain


def plot_node_splits(
    splits: pd.DataFrame, label: str = "Effect on the link scale", level: float = 0.95
) -> Figure:
    """Draw each split's direct and indirect effects, with normal intervals and its p-value.

    Parameters
    ----------
    splits : DataFrame
        From `itclab.node_splits`.
    label : str, optional
        For the axis.
    level : float, default 0.95
        Of the intervals.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> row = {"treatment": "B", "comparator": "A", "direct": 1.4, "direct_se": 0.4, "p": 0.01}
    >>> figure = plot_node_splits(pd.DataFrame([row | {"indirect": 0.2, "indirect_se": 0.1}]))
    >>> figure.axes[0].get_yticklabels()[0].get_text()
    'B vs A'
    """
    check_level(level)
    if (splits := splits.dropna(subset="direct")).empty:
        raise InputError("no split has an estimate")
    figure, ax = labelled_rows(list(splits.treatment + " vs " + splits.comparator), 4.2, 0.3)
    rows, keys = np.arange(len(splits)), dict[str, Artist]()
    for i, side in enumerate(["direct", "indirect"]):
        reach = ndtri((1 + level) / 2) * splits[f"{side}_se"]
        heights = rows + 0.36 * (i - 0.5)
        ax.errorbar(splits[side], heights, xerr=reach, fmt=MARKERS[i], color=PALETTE[i], lw=1.1)
        keys[side.capitalize()] = key(PALETTE[i], MARKERS[i], "-")
    for row, p in zip(rows.tolist(), splits.p, strict=True):
        text = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize=8)
    ax.axvline(0, color=GREY, linewidth=0.7, zorder=1)
    ax.set_xlabel(plain(label))
    legend(figure, keys)
    return figure
