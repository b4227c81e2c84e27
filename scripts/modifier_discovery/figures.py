"""The paper's figures. Bars are 95% Monte Carlo intervals."""

from itertools import product
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from itclab.lasso.design import MODELS
from itclab.lasso.selection import PENALTIES
from itclab.plots.style import DOUBLE_COLUMN, GREY, MARKERS, PALETTE
from itclab.study.reader import Reader

Z = float(ndtri(0.975))
LABELS = {"pooled": "Pooled", "within": "Within-trial", "min_cv": "minimum CV", "one_se": "one SE"}
STYLES: dict[tuple[str, str], dict[str, Any]] = {
    analysis: {"color": PALETTE[i], "marker": MARKERS[i]}
    for i, analysis in enumerate(product(MODELS, PENALTIES))
}


def figures(reader: Reader) -> dict[str, Figure]:
    """Draw every figure, by the name of its file."""
    return {
        "x10": against_trials(reader.frame("x10_selected"), "Probability of selecting $x_{10}$"),
        "bias": against_trials(reader.frame("target_bias"), "Bias of the target effect"),
        "trade_off": trade_off(reader),
    }


def against_trials(cells: pd.DataFrame, label: str) -> Figure:
    """Draw a measure against the number of trials, in a panel for each number of modifiers."""
    figure, panels = _panels(cells)
    for axes, panel in panels:
        axes.axhline(0, color=GREY, linewidth=0.6)
        for (model, penalty, confounding), line in panel.groupby(
            ["model", "penalty", "confounding"]
        ):
            axes.errorbar(
                line.trials,
                line.value,
                yerr=Z * line.se,
                elinewidth=0.7,
                linestyle="-" if confounding else "--",
                markerfacecolor=None if confounding else "white",
                **STYLES[model, penalty],
            )
        axes.set(xlabel="Trials, $K$", xticks=panel.trials.unique())
    panels[0][0].set_ylabel(label)
    _legend(figure, "-", "--")
    return figure


def trade_off(reader: Reader) -> Figure:
    """Draw each cell's stability against its power, and the stability that is asked for."""
    cells = reader.frame("stability").assign(power=reader.frame("power").value)
    figure, panels = _panels(cells)
    limit = reader.provenance["config"]["summary"]["least_stability"]
    for axes, panel in panels:
        axes.axhline(limit, color=GREY, linestyle=":", linewidth=0.9)
        for (model, penalty, confounding), points in panel.groupby(
            ["model", "penalty", "confounding"]
        ):
            fill = None if confounding else "none"
            style = STYLES[model, penalty]
            axes.plot(points.power, points.value, linestyle="", markerfacecolor=fill, **style)
        axes.set(xlabel="Power", xlim=(-0.03, 1.03), ylim=(0, 1.03))
    panels[0][0].set_ylabel("Stability")
    _legend(figure, "", "")
    return figure


def _panels(cells: pd.DataFrame) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    groups = cells.groupby("modifiers")
    figure, grid = plt.subplots(
        1, len(groups), figsize=(DOUBLE_COLUMN, 3.3), sharey=True, squeeze=False
    )
    panels = []
    for axes, (modifiers, panel) in zip(grid.flat, groups, strict=True):
        axes.set_title(f"{modifiers} true modifier{'' if modifiers == 1 else 's'}")
        panels.append((axes, panel))
    return figure, panels


def _legend(figure: Figure, confounded: str, unconfounded: str) -> None:
    """Name the analyses by colour, and confounding by these line styles and the marker's fill."""
    entries: dict[str, dict[str, Any]] = {
        f"{LABELS[model]}, {LABELS[penalty]}": {"linestyle": "", **style}
        for (model, penalty), style in STYLES.items()
    }
    grey = {"color": GREY, "marker": "o"}
    entries["Confounding"] = {"linestyle": confounded, **grey}
    entries["No confounding"] = {"linestyle": unconfounded, "markerfacecolor": "white", **grey}
    handles = [Line2D([], [], label=label, **style) for label, style in entries.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=3, handlelength=3)
