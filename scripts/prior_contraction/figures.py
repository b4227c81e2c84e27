"""Coverage against contraction, in each arm, and sampled posteriors against the approximation."""

from typing import get_args

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from itclab.plots.style import DOUBLE_COLUMN, GREY, LIGHT_GREY, MARKERS, PALETTE, key, legend
from itclab.study.reader import Reader
from scripts.prior_contraction.settings import State

PANELS = {
    "correctly_specified": "Wide prior, no departure",
    "tight_prior": "Tight prior",
    "biased_route": "Wide prior, biased route",
}
MEASURES = {"coverage": "Coverage", "bias": "Bias", "posterior_sd": "Posterior SD"}
# The colour and marker of each verdict.
LOOKS = {"holds": (PALETTE[0], "o"), "unresolved": (GREY, "^"), "departs": (PALETTE[1], "s")}


def figures(reader: Reader) -> dict[str, Figure]:
    """Draw a figure for each arm, and one for the extension."""
    arms = reader.table("scenarios").groupby("arm")
    drawn = {f"coverage_{name}": _coverage(arm, reader.provenance["config"]) for name, arm in arms}
    return drawn | {"agreement": _agreement(reader.table("agreement"))}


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


def _agreement(table: pd.DataFrame) -> Figure:
    figure, panels = plt.subplots(1, 3, figsize=(DOUBLE_COLUMN, 3.6), sharey=True)
    for axes, (measure, title) in zip(panels, MEASURES.items(), strict=True):
        axes.use_sticky_edges = False
        rows = table[table.measure == measure].reset_index()
        least = rows.approximate - rows.tolerance
        axes.barh(rows.index, 2 * rows.tolerance, 0.7, least, color=LIGHT_GREY, linewidth=0)
        axes.vlines(rows.approximate, rows.index - 0.35, rows.index + 0.35, "black", linewidth=0.8)
        for verdict, (colour, marker) in LOOKS.items():
            points = rows[rows.verdict == verdict]
            axes.hlines(points.index, points.lower, points.upper, colour)
            axes.plot(points.simulated, points.index, marker, color=colour, markersize=3.5)
        axes.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(rows.index, rows.scenario)
        axes.grid(False, axis="y")
    panels[-1].set_xscale("log")
    panels[-1].xaxis.set_major_formatter("{x:g}")
    keys = {"Approximate": key("black", "|", markersize=9), "Tolerance": Patch(color=LIGHT_GREY)}
    legend(figure, keys | {name.capitalize(): key(*look, "-") for name, look in LOOKS.items()})
    return figure
