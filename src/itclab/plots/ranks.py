"""Plots of the tables in `itclab.mlnmr.ranks`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from itclab.errors import InputError
from itclab.plots.style import GREY, PALETTE, labelled_rows, panels, plain

LABELS = {
    "sucra": "SUCRA",
    "prob_best": "Probability of being best",
    "mean_rank": "Mean rank (1 is best)",
    "median_rank": "Median rank (1 is best)",
}


def plot_hierarchy(summary: pd.DataFrame, metric: str = "sucra") -> Figure:
    """Plot a metric for each element, the best at the top and the unranked named below.

    Parameters
    ----------
    summary : DataFrame
        The ``summary`` of `ranks`.
    metric : {"sucra", "prob_best", "mean_rank", "median_rank"}, default "sucra"
        The column that is drawn.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    References
    ----------
    Salanti G, Ades AE, Ioannidis JPA (2011). Graphical methods and numerical summaries for
    presenting results from multiple-treatment meta-analysis: an overview and tutorial. Journal of
    Clinical Epidemiology 64, 163–171.

    Examples
    --------
    >>> figure = plot_hierarchy(ranks(fit, clinic, "higher").summary)
    >>> figure.axes[0].get_yticklabels()[-1].get_text()
    'Placebo'
    """
    label, is_rank = _label(metric), metric.endswith("rank")
    rows = summary.sort_values(metric, ascending=is_rank, kind="stable").reset_index(drop=True)
    figure, axes = labelled_rows(list(rows.element))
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
    axes.set_xlabel(label)
    axes.set_xlim((0.5, rows.ranked.sum() + 0.5) if is_rank else (0, 1))
    if is_rank:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def plot_rankogram(probabilities: pd.DataFrame, cumulative: bool = False) -> Figure:
    """Plot each element's probability of each rank, or of that rank or a better one.

    Parameters
    ----------
    probabilities : DataFrame
        The ``probabilities`` of `ranks`.
    cumulative : bool, default False
        Draw the probability of each rank or a better one.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    References
    ----------
    Salanti G, Ades AE, Ioannidis JPA (2011). Graphical methods and numerical summaries for
    presenting results from multiple-treatment meta-analysis: an overview and tutorial. Journal of
    Clinical Epidemiology 64, 163–171.

    Examples
    --------
    >>> figure = plot_rankogram(ranks(fit, clinic, "higher").probabilities)
    >>> len(figure.axes)  # a panel for each treatment
    4
    """
    groups = list(probabilities.groupby("element", sort=False))
    figure, axes = panels([name for name, _ in groups], 4, 1.3, share_y=True)
    heights = "cumulative" if cumulative else "probability"
    for panel, (_, rows) in zip(axes, groups, strict=True):
        panel.bar(rows["rank"], rows[heights], color=PALETTE[0], linewidth=0)
        panel.set(ylim=(0, 1), xlim=(0.4, len(groups) + 0.6))
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel("Rank (1 is best)")
    figure.supylabel("Cumulative probability" if cumulative else "Probability")
    return figure


def plot_rank_curve(curve: pd.DataFrame, metric: str = "sucra") -> Figure:
    """Plot a metric along a covariate, with a cross wherever an element is not ranked.

    A line also breaks where the ranked set changes, since ranks in two sets do not compare.

    Parameters
    ----------
    curve : DataFrame
        From `rank_curve`.
    metric : {"sucra", "prob_best", "mean_rank", "median_rank"}, default "sucra"
        The column that is drawn.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> figure = plot_rank_curve(rank_curve(fit, clinic, "higher", "age", [50, 60, 70]))
    >>> "age" in figure.get_supxlabel()
    True
    """
    label = _label(metric)
    values = curve.pivot(index="value", columns="element", values=metric).astype(float)
    stretches = values.isna().ne(values.isna().shift()).any(axis=1).cumsum()
    figure, axes = panels(list(values), 4, 1.4, share_y=True)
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


def _label(metric: str) -> str:
    if metric not in LABELS:
        raise InputError(f"metric must be one of {', '.join(LABELS)}, not {metric}")
    return LABELS[metric]
