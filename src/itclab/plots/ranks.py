"""Plots of the tables in `itclab.mlnmr.ranks`."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from itclab.errors import InputError
from itclab.plots.style import DOUBLE_COLUMN, GREY, ONE_AND_A_HALF_COLUMNS, PALETTE, plain

LABELS = {
    "sucra": "SUCRA",
    "prob_best": "Probability of being best",
    "mean_rank": "Mean rank (1 is best)",
    "median_rank": "Median rank (1 is best)",
}


def plot_hierarchy(summary: pd.DataFrame, metric: str = "sucra") -> Figure:
    """Plot a metric for each element, the best at the top and the unranked named below."""
    label, is_rank = _label(metric), metric.endswith("rank")
    rows = summary.sort_values(metric, ascending=is_rank, kind="stable").reset_index(drop=True)
    figure = Figure(figsize=(ONE_AND_A_HALF_COLUMNS, 0.8 + 0.2 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.plot(rows[metric], rows.index, "o", color=PALETTE[0], clip_on=False)
    for row in rows.index[~rows.ranked]:
        axes.text(
            0.02,
            row,
            "not ranked",
            color=GREY,
            va="center",
            fontsize=8,
            transform=axes.get_yaxis_transform(),
        )
    axes.set_yticks(rows.index, [plain(name) for name in rows.element])
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlim((0.5, rows.ranked.sum() + 0.5) if is_rank else (0, 1))
    if is_rank:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def plot_rankogram(probabilities: pd.DataFrame, cumulative: bool = False) -> Figure:
    """Plot each element's probability of each rank, or of that rank or a better one."""
    groups = list(probabilities.groupby("element", sort=False))
    figure, axes = panels([name for name, _ in groups])
    heights = "cumulative" if cumulative else "probability"
    for panel, (_, rows) in zip(axes, groups, strict=True):
        panel.bar(rows["rank"], rows[heights], color=PALETTE[0], linewidth=0)
    axes[0].set(ylim=(0, 1), xlim=(0.4, len(groups) + 0.6))
    axes[0].xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel("Rank (1 is best)")
    figure.supylabel("Cumulative probability" if cumulative else "Probability")
    return figure


def plot_rank_curve(curve: pd.DataFrame, metric: str = "sucra") -> Figure:
    """Plot a metric along a covariate, with a cross wherever an element is not ranked.

    A line also breaks where the ranked set changes, since ranks in two sets do not compare.
    """
    label = _label(metric)
    values = curve.pivot(index="value", columns="element", values=metric).astype(float)
    stretches = values.isna().ne(values.isna().shift()).any(axis=1).cumsum()
    figure, axes = panels(list(values))
    for panel, (_, own) in zip(axes, values.items(), strict=True):
        for _, stretch in own.groupby(stretches):
            panel.plot(stretch, "o-", color=PALETTE[0], markersize=2, clip_on=False)
        missing = own.index[own.isna()]
        panel.plot(
            missing,
            np.full(len(missing), 0.06),
            "x",
            color=GREY,
            markersize=3,
            markeredgewidth=0.7,
            transform=panel.get_xaxis_transform(),
        )
    most = max(values.count(axis=1).max(), 2)
    axes[0].set_ylim((most + 0.5, 0.5) if metric.endswith("rank") else (0, 1))
    key = "  (× not ranked)" if values.isna().any(axis=None) else ""
    figure.supxlabel(f"Target's mean {plain(curve.covariate.iloc[0])}{key}")
    figure.supylabel(label)
    return figure


def panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Return a grid with a titled panel for each name, all on the same scales."""
    rows = -(-len(titles) // (4 if len(titles) <= 16 else 5))
    columns = -(-len(titles) // rows)
    size = min(DOUBLE_COLUMN, 0.6 + 2 * columns), 0.9 + 1.15 * rows
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for panel, title in zip(grid, titles, strict=False):
        panel.set_title(plain(textwrap.fill(str(title), 20)), fontsize=8)
    for spare in range(len(titles), len(grid)):
        grid[spare].remove()
        grid[spare - columns].tick_params(labelbottom=True)
    return figure, list(grid[: len(titles)])


def _label(metric: str) -> str:
    if metric not in LABELS:
        raise InputError(f"metric must be one of {', '.join(LABELS)}, not {metric}")
    return LABELS[metric]
