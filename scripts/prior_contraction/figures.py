"""Coverage against contraction, in each arm."""

from typing import get_args

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itclab.plots.style import DOUBLE_COLUMN, GREY, MARKERS, PALETTE
from itclab.study.reader import Reader
from scripts.prior_contraction.settings import State

PANELS = {
    "correctly_specified": "Wide prior, no departure",
    "tight_prior": "Tight prior",
    "biased_route": "Wide prior, biased route",
}


def figures(reader: Reader) -> dict[str, Figure]:
    """Draw a figure for each arm."""
    arms = reader.table("scenarios").groupby("arm")
    return {f"coverage_{name}": _coverage(arm, reader.provenance["config"]) for name, arm in arms}


def _coverage(arm: pd.DataFrame, config: dict) -> Figure:
    figure, panels = plt.subplots(1, 3, figsize=(DOUBLE_COLUMN, 2.9), sharex=True, sharey=True)
    for axes, (cause, title) in zip(panels, PANELS.items(), strict=True):
        _limits(axes, config["design"]["level"], config["summary"])
        for state, colour, marker in zip(get_args(State), PALETTE, MARKERS, strict=False):
            if (arm.state == state).any():
                points = arm[(arm.cause == cause) & (arm.state == state)]
                label = state.replace("own_ipd", "own trial").capitalize()
                style = {"color": colour, "fillstyle": "none", "markeredgewidth": 0.8}
                axes.plot(points.contraction, points.coverage, marker, label=label, **style)
        axes.set(title=title, xscale="log", ylim=(-0.04, 1.04))
    panels[0].xaxis.set_major_formatter("{x:g}")
    panels[0].set_ylabel("Coverage")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.supxlabel("Contraction (posterior SD / prior SD)")
    return figure


def _limits(axes: Axes, level: float, summary: dict) -> None:
    band = summary["nominal_within"]
    axes.axhspan(level - band, level + band, color=GREY, alpha=0.25, linewidth=0)
    axes.axhline(summary["failing_below"], color=GREY, linestyle="--", linewidth=0.8)
    axes.axvline(summary["contraction_alarm"], color=GREY, linestyle=":", linewidth=0.8)
