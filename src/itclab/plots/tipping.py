"""How an unanchored effect changes as an unmeasured bias is taken out of it."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itclab.errors import InputError
from itclab.methods.unanchored import tipping_points
from itclab.plots.style import GREY, PALETTE, key, legend, panels


def plot_tipping(effects: pd.DataFrame) -> Figure:
    """Draw each effect and its interval against the bias assumed, and mark where they tip.

    Parameters
    ----------
    effects : DataFrame
        Unanchored effects, or their `tipping_points`. A pair that is given both ways is drawn once.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> effects = pd.DataFrame({"treatment": ["A", "B"], "comparator": "C", "estimate": [0.8, 0.5]})
    >>> figure = plot_tipping(effects.assign(lower=[0.2, -0.1], upper=[1.4, 1.1]))
    >>> len(figure.axes)  # a panel for each pair
    2
    """
    shown: dict[tuple[str, frozenset[str]], dict] = {}
    for row in tipping_points(effects).dropna(subset="estimate").to_dict("records"):
        source = ", ".join(str(row[name]) for name in ("method", "target") if row.get(name))
        shown.setdefault((source, frozenset([row["treatment"], row["comparator"]])), row)
    if not shown:
        raise InputError("there is no estimate whose tipping point could be drawn")
    titles = [
        f"{row['treatment']} vs {row['comparator']}" + (f" ({source})" if source else "")
        for (source, _), row in shown.items()
    ]
    figure, axes = panels(titles, columns=3, height=2)
    for ax, row in zip(axes, shown.values(), strict=True):
        ends, room = (0, row["lower"], row["upper"]), (row["upper"] - row["lower"]) / 4
        bias = np.array([min(ends) - room, max(ends) + room])
        ax.fill_between(bias, row["lower"] - bias, row["upper"] - bias, color=PALETTE[0], alpha=0.2)
        ax.plot(bias, row["estimate"] - bias, color=PALETTE[0])
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
        ax.plot(row["bias_to_include_zero"], 0, "s", color=PALETTE[1], markersize=6)
        ax.plot(row["bias_to_change_sign"], 0, "o", color="black", markersize=5)
        ax.set_xlim(*bias)
    figure.supxlabel("Unmeasured bias, on the link scale")
    figure.supylabel("Effect without that bias")
    keys = {"Interval includes zero": key(PALETTE[1], "s"), "Sign changes": key("black", "o")}
    legend(figure, {**keys})
    return figure
