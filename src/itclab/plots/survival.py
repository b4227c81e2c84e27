"""Survival curves, from the tables of `itclab.mlnmr.bands` and of MAIC and STC."""

from itertools import count
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itclab.plots.style import (
    DASHES,
    DOUBLE_COLUMN,
    GREY,
    PALETTE,
    ROW,
    colour,
    key,
    legend,
    panels,
    plain,
)

MOST_TOGETHER = 4  # bands in one panel
MOST_COUNTS = 9  # columns of numbers at risk
SOURCES = {"unadjusted": ":", "adjusted": "-", "published": "--"}


def plot_kaplan_meier(observed: pd.DataFrame, time_label: str = "Time") -> Figure:
    """Draw each trial's Kaplan–Meier curves, from `observed_survival` or `gridded_survival`.

    Parameters
    ----------
    observed : DataFrame
        From `itclab.mlnmr.bands`.
    time_label : str, default "Time"
        The label of the time axis.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.bands import observed_survival
    >>> figure = plot_kaplan_meier(observed_survival(survival_fit.network), "Months")
    >>> len(figure.axes)  # FIR and HAZEL
    2
    """
    return _by_study(None, observed, time_label)


def plot_fitted_survival(
    fitted: pd.DataFrame, observed: pd.DataFrame | None = None, time_label: str = "Time"
) -> Figure:
    """Draw each arm's `fitted_survival`, with its Kaplan–Meier curve in the same panel.

    Parameters
    ----------
    fitted : DataFrame
        From `itclab.mlnmr.bands.fitted_survival`.
    observed : DataFrame, optional
        From `itclab.mlnmr.bands.observed_survival`. Without it, only the fit is drawn.
    time_label : str, default "Time"
        The label of the time axis.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.bands import fitted_survival
    >>> figure = plot_fitted_survival(fitted_survival(survival_fit), time_label="Months")
    >>> len(figure.axes)  # FIR and HAZEL
    2
    """
    figure = _by_study(fitted, observed, time_label)
    keys: dict[str, Artist] = {"Fitted median and band": key(GREY, linestyle="-", linewidth=1.5)}
    if observed is not None:
        keys["Kaplan–Meier"] = key(GREY, linestyle="-", linewidth=0.6)
    legend(figure, keys)
    return figure


def plot_target_survival(curves: pd.DataFrame, time_label: str = "Time") -> Figure:
    """Draw each treatment's `target_survival`.

    A few treatments share a panel. More have one each, with the others' medians behind in grey.

    Parameters
    ----------
    curves : DataFrame
        From `itclab.mlnmr.bands.target_survival`.
    time_label : str, default "Time"
        The label of the time axis.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> from itclab.mlnmr.bands import target_survival
    >>> figure = plot_target_survival(target_survival(survival_fit, clinic, "HAZEL"))
    >>> [text.get_text() for text in figure.legends[0].texts]
    ['Drug A', 'Drug B', 'Standard']
    """
    groups = {str(name): rows for name, rows in curves.groupby("treatment", sort=False)}
    shown = {name: rows for name, rows in groups.items() if rows.estimate.notna().any()}
    if len(groups) <= MOST_TOGETHER:
        figure, axes = panels([""], 1, 2.9)
        keys: dict[str, Artist] = {}
        for i, (name, rows) in enumerate(shown.items()):
            _band(axes[0], rows, colour(i), DASHES[i])
            keys[name] = key(colour(i), linestyle=DASHES[i])
        keys |= {f"{name}: not estimable": key(GREY) for name in groups if name not in shown}
        legend(figure, keys)
    else:
        figure, axes = panels(list(groups), 4, 1.6, share_y=True)
        medians = curves.pivot(index="time", columns="treatment", values="estimate")
        for ax, name in zip(axes, groups, strict=True):
            ax.plot(medians.index, medians.to_numpy(), color="#CCCCCC", linewidth=0.6)
            if name in shown:
                _band(ax, shown[name], PALETTE[0])
            else:
                ax.text(0.05, 0.07, "not estimable", transform=ax.transAxes, style="italic", size=8)
    return _finished(figure, axes, time_label)


def plot_adjusted_survival(
    curves: pd.DataFrame, time_label: str = "Time", adjusted: str = "adjusted"
) -> Figure:
    """Draw our arms' curves before and after adjustment, the published ones, and numbers at risk.

    Parameters
    ----------
    curves : DataFrame
        From `itclab.AdjustedComparison.curves`.
    time_label : str, default "Time"
        The label of the time axis.
    adjusted : str, default "adjusted"
        The word for an adjusted curve, such as "weighted".

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> curves = AdjustedComparison(survival_fit.network, "HAZEL").curves()
    >>> len(plot_adjusted_survival(curves, "Months", "weighted").legends[0].texts)
    6
    """
    groups = curves.groupby(["study", "treatment", "source", "adjusted_with"], sort=False)
    arms = list(dict.fromkeys(label[:2] for label, _ in groups))
    lines = sorted(groups, key=lambda group: arms.index(group[0][:2]))
    heights = 3.0, ROW * (len(lines) + 0.5)
    figure = Figure((DOUBLE_COLUMN, sum(heights) + 0.8), layout="constrained")
    ax, table = figure.subplots(2, height_ratios=heights, sharex=True)
    grid = sorted(curves.time[curves.at_risk.notna()].unique())
    ticks = grid[
        :: next(k for k in count(1) if len(grid) <= k * MOST_COUNTS and k not in (3, 7, 9))
    ]
    keys: dict[str, Artist] = {}
    for i, ((study, treatment, source, other), rows) in enumerate(lines):
        name = f"{treatment} ({study}), {adjusted if source == 'adjusted' else source}"
        if sum(label[:3] == (study, treatment, source) for label, _ in lines) > 1:
            name += f" with {other}"
        shade, known = colour(arms.index((study, treatment))), rows.dropna(subset="at_risk")
        look: dict[str, Any] = {"linestyle": SOURCES[source], "linewidth": 1.3}
        # Between a grid's times the curve is not known, and steps would lie above it.
        style = "steps-post" if len(known) < len(rows) else "default"
        ax.plot(rows.time, rows.estimate, color=shade, drawstyle=style, **look)
        if source == "adjusted":
            band = known.time, known.lower, known.upper, known.at_risk >= 1
            ax.fill_between(*band, color=shade, alpha=0.12, linewidth=0)
        keys[name] = key(shade, **look)
        for time, n in known.set_index("time").at_risk.reindex(ticks, fill_value=0).items():
            table.text(time, i, f"{n:,.0f}", ha="center", va="center", size=8, color=shade)
    end = max(curves.time.max(), 1e-9)
    ax.set(xlim=(-0.04 * end, 1.03 * end), ylim=(0, 1.02), xticks=ticks, ylabel="Survival")
    ax.set_xlabel(plain(time_label))
    ax.tick_params(labelbottom=True)
    table.set_yticks(range(len(keys)), map(plain, keys))
    table.set(ylim=(len(keys) - 0.5, -0.5), frame_on=False)
    table.set_title("Number at risk", loc="left", fontsize=8)
    table.tick_params(length=0, labelbottom=False)
    table.grid(False)
    legend(figure, keys)
    return figure


def _by_study(
    fitted: pd.DataFrame | None, observed: pd.DataFrame | None, time_label: str
) -> Figure:
    arms = pd.concat([fitted, observed])[["study", "treatment"]].drop_duplicates()
    treatments, studies = list(arms.treatment.unique()), list(arms.study.unique())
    figure, axes = panels(studies, 3, 2.2 if len(studies) > 1 else 2.9, share_y=True)
    for ax, study in zip(axes, studies, strict=True):
        own = list(arms.treatment[arms.study == study])
        # A treatment keeps its colour across the panels, while there are enough colours.
        order = treatments if len(treatments) <= len(PALETTE) else own
        shades = {treatment: colour(order.index(treatment)) for treatment in own}
        for treatment, shade in shades.items():
            if fitted is not None:
                _band(ax, _arm(fitted, study, treatment), shade)
            if observed is not None:
                steps = _arm(observed, study, treatment)
                width = 1.2 if fitted is None else 0.6
                # Between a grid's times the curve is not known, and steps would lie above it.
                look: dict[str, Any] = (
                    {"marker": "."} if "at_risk" in steps else {"drawstyle": "steps-post"}
                )
                ax.plot(steps.time, steps.survival, color=shade, linewidth=width, **look)
        handles = [key(shade, linestyle="-") for shade in shades.values()]
        box = ax.legend(handles, map(plain, own), loc="best", handlelength=1.2, labelspacing=0.3)
        box.set_in_layout(False)
    return _finished(figure, axes, time_label)


def _arm(table: pd.DataFrame, study: str, treatment: str) -> pd.DataFrame:
    return table[(table.study == study) & (table.treatment == treatment)]


def _band(ax: Axes, rows: pd.DataFrame, shade: str, dashes: str = "-") -> None:
    ax.fill_between(rows.time, rows.lower, rows.upper, color=shade, alpha=0.16, linewidth=0)
    ax.plot(rows.time, rows.estimate, color=shade, linewidth=1.5, linestyle=dashes)


def _finished(figure: Figure, axes: list[Axes], time_label: str) -> Figure:
    for ax in axes:
        ax.set(xlim=(0, None), ylim=(0, 1.02))
    figure.supxlabel(plain(time_label))
    figure.supylabel("Survival")
    return figure
