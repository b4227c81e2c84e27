"""One performance measure across a simulation study's scenarios, laid out to suit its design."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from itclab.errors import InputError, refuse
from itclab.plots import style
from itclab.plots.simulation import by_method, level_text, method_colour, plot_nested_loop

Layout = Literal["lines", "loops", "rows"]

_MOST_PANELS = 6
# In inches, for the layout of rows: the least and most from point to point, and a page's room.
_STEPS, _PAGE = (0.062, 0.085), 8.6
_MOST_ROWS = 60
_Z = 1.96


def plot_measure(
    table: pd.DataFrame,
    factors: Sequence[str],
    method: str = "method",
    label: str = "",
    reference: float | None = None,
    *,
    bounds: Sequence[float] = (),
    log: bool = False,
    layout: Layout | None = None,
    panels: str | None = None,
    methods: Sequence[object] = (),
) -> Figure:
    """Draw a measure for each method in every scenario, with 95% Monte Carlo intervals.

    Parameters
    ----------
    table : DataFrame
        A row for each scenario and method, with ``value`` and optionally ``se``: what
        ``Reader.frame`` gives, or one measure's rows of `performance_table`.
    factors : sequence of str
        The columns that make a scenario. One is empty in an arm that lacks it.
    method : str, default "method"
        The column whose levels get a colour each.
    label : str, default ""
        The measure's name.
    reference : float, optional
        Its ideal value, drawn as a solid line.
    bounds : sequence of float, optional
        Limits of what is acceptable, drawn as dashed lines.
    log : bool, default False
        Whether the measure's axis is logarithmic.
    layout : {"lines", "loops", "rows"}, optional
        Lines along one factor, with a panel for each combination of the others; a nested-loop
        plot; or scenarios down the side. By default a small factorial design gets lines and a
        large one loops, and a design whose arms differ gets rows.
    panels : str, optional
        For rows, a factor whose levels get a panel each.
    methods : sequence, optional
        The order that gives methods their colours, so that several figures can share them.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    References
    ----------
    Rücker G, Schwarzer G (2014). Presenting simulation results in a nested loop plot. BMC
    Medical Research Methodology 14, 129.

    Examples
    --------
    >>> table = pd.DataFrame({"n": [50, 200], "method": "A", "value": [0.2, 0.1], "se": 0.02})
    >>> plot_measure(table, ["n"], label="Bias", reference=0).axes[0].get_xlabel()
    'n'
    """
    factors = list(dict.fromkeys([*factors, *([panels] if panels else [])]))
    refuse([f"the table has no column {c}" for c in [*factors, method, "value"] if c not in table])
    if table.empty or table.duplicated([*factors, method]).any():
        raise InputError(f"there must be one row for each {method} and combination of {factors}")
    if layout not in (None, "lines", "loops", "rows"):
        raise InputError(f"layout must be lines, loops or rows, not {layout!r}")
    table = table.reindex(columns=[*factors, method, "value", "se"]).reset_index(drop=True)
    table = table.astype({"value": float, "se": float}).replace([np.inf, -np.inf], np.nan)
    for name in factors:
        numeric = pd.api.types.is_numeric_dtype(table[name])
        order = None if numeric else list(table[name].dropna().unique())
        table[name] = pd.Categorical(table[name], order)
    varied = [name for name in factors if table[name].nunique(dropna=False) > 1]
    layout = layout or ("rows" if panels else choose_layout(table[varied]))
    if layout == "loops":
        figure = plot_nested_loop(table, factors, method, label, methods=methods)
        axes = figure.axes[:1]
    else:
        series = by_method(table, method, methods)
        if layout == "lines" and varied:
            figure, axes = _lines(table, varied, series, label)
        else:
            layout = "rows"
            figure, axes = _rows(table, [f for f in varied if f != panels], panels, series, label)
        keys = {level_text(name): style.key(**_look(i)) for i, name, _ in series}
        if layout == "rows" and table.value.isna().any():
            keys["None (in the margin)"] = style.key(style.GREY, "x")
        style.legend(figure, {**keys})
    if layout == "rows" and not log:  # a logarithmic measure may be in each panel's own units
        for ax in axes[1:]:
            ax.sharex(axes[0])
        axes[0].autoscale(axis="x")
    for ax in axes:
        _mark_scale(ax, layout == "rows", reference, bounds, log and (table.value > 0).any())
    return figure


def choose_layout(levels: pd.DataFrame) -> Layout:
    """Choose the layout that suits a design, given as a column for each factor that varies."""
    if levels.columns.empty:
        return "rows"
    counts = list(levels.nunique())
    scenarios = len(levels.drop_duplicates())
    if levels.isna().any(axis=None) or scenarios < math.prod(counts):
        return "rows" if scenarios <= _MOST_ROWS else "loops"
    if scenarios / max(counts) > _MOST_PANELS:
        return "loops"
    return "lines" if max(counts) <= 12 else "rows"


def _look(i: int) -> dict[str, Any]:
    """Give a method its colour and its marker."""
    return {"color": method_colour(i), "marker": style.MARKERS[i % len(style.MARKERS)]}


def _names(table: pd.DataFrame, factors: list[str], joint: str = ", ") -> pd.Series:
    """Describe each row by its levels. An arm's name speaks for itself."""
    names = [
        joint.join(
            level_text(level) if name == "arm" else f"{name} = {level_text(level)}"
            for name, level in zip(factors, levels, strict=True)
            if not pd.isna(level)
        )
        for levels in table[factors].astype(object).to_numpy()
    ]
    return pd.Series(names, table.index)


def _lines(
    table: pd.DataFrame, varied: list[str], series: list[tuple], label: str
) -> tuple[Figure, list[Axes]]:
    across = max(varied, key=lambda name: table[name].nunique())
    others = [name for name in varied if name != across]
    panel = _names(table.sort_values(others), others)
    titles = list(panel.unique())
    figure, axes = style.panels(titles, 3, 2.1, share_y=True)
    levels = table[across].cat.categories
    joined = "-" if pd.api.types.is_numeric_dtype(levels) else ""
    ticks = [style.plain(textwrap.fill(level_text(level), 12)) for level in levels]
    for ax, title in zip(axes, titles, strict=True):
        for place, (i, _, own) in enumerate(series):
            own = own[panel[own.index] == title].sort_values(across)
            x = own[across].cat.codes + (place - (len(series) - 1) / 2) * 0.3 / len(series)
            ax.errorbar(x, own.value, _Z * own.se, linestyle=joined, linewidth=0.9, **_look(i))
        ax.set_xticks(range(len(levels)), ticks)
        ax.set(xlim=(-0.4, len(levels) - 0.6), xlabel=style.plain(across))
        ax.grid(False, axis="x")
    figure.supylabel(style.plain(label))
    return figure, axes


def _rows(
    table: pd.DataFrame, down: list[str], panels: str | None, series: list[tuple], label: str
) -> tuple[Figure, list[Axes]]:
    row = _names(table, down)
    titles = _names(table, [panels] if panels else [])
    present = {
        name: [i for i, _, own in series if (row[own.index] == name).any()] for name in row.unique()
    }
    labels = [textwrap.fill(name, 30) for name in present]
    # Each row is as high as its own methods, or its label, need.
    heights = np.array(
        [
            max(len(own) + 1, 2.4 * (text.count("\n") + 1))
            for own, text in zip(present.values(), labels, strict=True)
        ]
    )
    centres = dict(zip(present, np.cumsum(heights) - heights / 2, strict=True))
    shown = list(titles.unique())
    step = np.clip(_PAGE / heights.sum(), *_STEPS)
    figure = Figure(
        (style.DOUBLE_COLUMN, max(step * heights.sum(), 1.2) + 0.8), layout="constrained"
    )
    axes = list(figure.subplots(1, len(shown), sharey=True, squeeze=False).flat)
    for ax, title in zip(axes, shown, strict=True):
        for centre, height in list(zip(centres.values(), heights, strict=True))[::2]:
            ax.axhspan(centre - height / 2, centre + height / 2, color="#F3F3F3", lw=0, zorder=0)
        for i, _, own in series:
            own = own[titles[own.index] == title]
            y = np.array(
                [
                    centres[r] + present[r].index(i) - (len(present[r]) - 1) / 2
                    for r in row[own.index]
                ]
            )
            ax.errorbar(own.value, y, xerr=_Z * own.se, ls="", lw=0.8, markersize=2.8, **_look(i))
            absent = y[own.value.isna().to_numpy()]
            if not absent.size:
                continue
            edge = ax.get_yaxis_transform()
            ax.scatter(
                [-0.02] * len(absent),
                absent,
                s=10,
                c=method_colour(i),
                marker="x",
                transform=edge,
                clip_on=False,
            )
        ax.set_title(style.plain(title.replace(" = ", ":\n")), loc="left", fontsize=8, y=1, pad=4)
        ax.locator_params(axis="x", nbins=4 if len(shown) < 4 else 3)
        ax.tick_params(axis="y", length=0)
        ax.grid(False, axis="y")
        ax.spines["left"].set_visible(False)
    axes[0].set_yticks(list(centres.values()), [style.plain(text) for text in labels])
    axes[0].set_ylim(heights.sum(), 0)
    figure.supxlabel(style.plain(label))
    return figure, axes


def _mark_scale(
    ax: Axes, sideways: bool, reference: float | None, bounds: Sequence[float], log: bool
) -> None:
    line, axis = (ax.axvline, ax.xaxis) if sideways else (ax.axhline, ax.yaxis)
    if reference is not None:
        line(reference, color=style.GREY, linewidth=0.7, zorder=1)
    for bound in bounds:
        line(bound, color=style.GREY, linewidth=0.7, linestyle="--", zorder=1)
    low, high = axis.get_data_interval()
    # Within one factor of four, a linear axis reads as well and has more ticks.
    if log and high > 0 and high > 4 * max(low, axis.get_minpos()):
        ax.set(**{"xscale" if sideways else "yscale": "log"})
        narrow = high < 30 * axis.get_minpos()
        axis.set_major_locator(LogLocator(subs=(1, 3) if narrow else (1,), numticks=5))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
