"""Effects and their intervals."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from itclab.errors import InputError
from itclab.markdown import interval
from itclab.plots.style import GREY, MARKERS, colour, key, labelled_rows, legend, plain, reach

LIMITS = ["estimate", "lower", "upper"]
PREDICTION = ["prediction_lower", "prediction_upper"]


def plot_forest(
    effects: pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    ratio: bool = False,
    label: str | None = None,
    by: str = "method",
) -> Figure:
    """Draw relative or component effects. An empty row is labelled as not estimable.

    Parameters
    ----------
    effects : DataFrame, or a mapping of names to them
        ``treatment`` and ``comparator``, or ``component``; and ``estimate``, ``lower`` and
        ``upper`` on the link scale. Rows that are ``ecological`` get an open marker.
    ratio : bool, default False
        Show their exponentials, on a logarithmic axis.
    label : str, optional
        The measure's name, such as "Hazard ratio".
    by : str, default "method"
        The column, if the table has it, whose values are set side by side.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> figure = plot_forest(conditional_effects(fit, clinic, "Placebo"), ratio=True)
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['Drug A', 'Drug B', 'Drug C']
    """
    if not isinstance(effects, pd.DataFrame):
        effects = pd.concat([table.assign(**{by: name}) for name, table in effects.items()])
    if effects.empty:
        raise InputError("there are no effects to plot")
    effects = effects.reset_index(drop=True)
    names, against = contrast_names(effects)
    row, labels = pd.factorize(names)
    series, methods = pd.factorize(effects.get(by, pd.Series("", effects.index)).fillna(""))
    if (twice := pd.MultiIndex.from_arrays([row, series]).duplicated()).any():
        raise InputError(
            f"{names[twice].iloc[0]} has several rows: choose one target, measure and time, "
            "or name the column that tells them apart in `by`"
        )
    figure, ax = labelled_rows(list(labels), 4.8, 0.08 + 0.14 * len(methods))
    table = effects[LIMITS].astype(float).transform(np.exp if ratio else np.positive)
    table["y"] = row + (series - (len(methods) - 1) / 2) / (len(methods) + 0.6)
    table["open"] = effects.get("ecological", pd.Series(False, effects.index)).eq(True)
    keys: dict[str, Artist] = {}
    for i, method in enumerate(methods):
        marker = MARKERS[(i + i // len(MARKERS)) % len(MARKERS)]
        _intervals(ax, table[series == i], colour(i), marker)
        _numbers(ax, table[series == i], colour(i) if len(methods) > 1 else "#262626")
        if len(methods) > 1:
            keys[str(method)] = key(colour(i), marker, "-")
    if (table["open"] & table.estimate.notna()).any():
        keys["Rests on comparing trials"] = key(GREY, "o", markerfacecolor="white")
    for stripe in range(0, len(labels), 2):
        ax.axhspan(stripe - 0.5, stripe + 0.5, color="#F6F6F6", linewidth=0, zorder=0)
    ax.axvline(float(ratio), color=GREY, linewidth=0.7, zorder=1)
    if ratio:
        ratio_axis(ax)
    ax.set_xlabel(plain(f"{label or ('Ratio' if ratio else 'Effect')}{against}"))
    legend(figure, keys)
    return figure


def plot_methods(
    effects: pd.DataFrame,
    *,
    ratio: bool = False,
    label: str = "Effect",
    methods: Sequence[str] = (),
) -> Figure:
    """Draw many estimates of each comparison, on rows that say whose they are.

    Parameters
    ----------
    effects : DataFrame
        The text columns ``comparison``, ``method``, ``population`` and ``estimand``, and
        ``estimate``, ``lower`` and ``upper`` on the link scale.
    ratio : bool, default False
        Show their exponentials, on a logarithmic axis.
    label : str, default "Effect"
        The measure's name.
    methods : sequence of str, optional
        The order in which methods take their colours, to keep these alike in several figures.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> effects = conditional_effects(fit, clinic, "Placebo").head(1)
    >>> labels = {"method": "ML-NMR", "population": "clinic", "estimand": "conditional"}
    >>> figure = plot_methods(effects.assign(comparison="A vs Placebo", **labels), ratio=True)
    >>> figure.axes[0].get_xscale()
    'log'
    """
    effects = effects.reset_index(drop=True)
    group, comparisons = pd.factorize(effects.comparison)
    table = effects[LIMITS].astype(float).transform(np.exp if ratio else np.positive)
    table["y"] = pd.Series(group).rank(method="first") + group
    table["open"] = False
    rows, columns = len(table) + len(comparisons), ["method", "population", "estimand"]
    lefts = np.cumsum([0.15, *(reach([name, *effects[name]]) + 0.2 for name in columns)])
    figure, ax, write = _ruled(rows, lefts[-1], label)
    for i, comparison in enumerate(comparisons):
        write(0.05, table.y[group == i].min() - 1, comparison, weight="bold", zorder=4)
    for left, name in zip(lefts, columns, strict=False):
        write(left, -1.2, name.capitalize(), color=GREY)
        for y, text in zip(table.y, effects[name], strict=True):
            write(left, y, text)
    for i, method in enumerate(dict.fromkeys([*methods, *effects.method])):
        _intervals(ax, table[effects.method == method], colour(i), MARKERS[i % len(MARKERS)])
    _numbers(ax, table, "#262626")
    ax.axvline(float(ratio), color=GREY, linewidth=0.7, zorder=1)
    if ratio:
        ratio_axis(ax)
    return figure


def plot_trials(
    trials: pd.DataFrame, pooled: pd.DataFrame, *, ratio: bool = False, label: str = "Effect"
) -> Figure:
    """Draw each comparison's trials, above their pooled effect and its prediction interval.

    Parameters
    ----------
    trials, pooled : DataFrame
        The tables of `direct_comparisons`. The comparisons in `pooled` are drawn, in its order.
    ratio : bool, default False
        Show their exponentials, on a logarithmic axis.
    label : str, default "Effect"
        The measure's name.

    Returns
    -------
    Figure
        A square grows with its trial's weight. A diamond spans the pooled interval, and the thin
        line through it the prediction interval.

    Examples
    --------
    >>> from itclab.methods.pooling.direct import direct_comparisons
    >>> plot_trials(*direct_comparisons(network), ratio=True).axes[0].get_xscale()
    'log'
    """
    if pooled.empty:
        raise InputError("there are no effects to plot")
    lines: list[dict[Any, Any]] = []
    for mean in pooled.to_dict("records"):
        pair = mean["treatment"], mean["comparator"]
        own = trials[(trials.treatment == pair[0]) & (trials.comparator == pair[1])]
        lines.append({"kind": "title", "study": " vs ".join(pair)})
        lines += own.assign(kind="trial").to_dict("records")
        if mean["trials"] > 1:
            name = f"Pooled (τ {mean['tau']:.2g}, I² {mean['i2']:.0%})"
            lines.append(mean | {"kind": "pooled", "study": name})
    table = pd.DataFrame(lines).reindex(columns=["kind", "study", "weight", *LIMITS, *PREDICTION])
    with np.errstate(over="ignore"):
        shown = (
            table[[*LIMITS, *PREDICTION]].astype(float).transform(np.exp if ratio else np.positive)
        )
    table = table.assign(**shown, y=table.index)
    titles, own, means = (table[table.kind == kind] for kind in ("title", "trial", "pooled"))
    left = max(reach([*own.study, *means.study]) + 0.35, 1.15 * reach(titles.study) + 0.15)
    figure, ax, write = _ruled(len(table), left, label)
    for y, name in zip(table.y, table.study, strict=True):
        title = y in titles.index
        write(0.05 if title else 0.2, y, name, weight="bold" if title else "normal")
    ax.hlines(own.y, own.lower, own.upper, GREY, linewidth=0.9)
    areas = 4 + 70 * own.weight.astype(float).fillna(0)
    ax.scatter(own.estimate, own.y, areas, GREY, marker="s", linewidths=0, zorder=3)
    ax.hlines(means.y, means.prediction_lower, means.prediction_upper, colour(0), linewidth=0.9)
    for estimate, lower, upper, y in means[[*LIMITS, "y"]].to_numpy():
        corners = [lower, estimate, upper, estimate], [y, y - 0.35, y, y + 0.35]
        ax.fill(*corners, color=colour(0), linewidth=0, zorder=3)
    _numbers(ax, own, "#262626")
    _numbers(ax, means, colour(0))
    ax.axvline(float(ratio), color=GREY, linewidth=0.7, zorder=1)
    if ratio:
        ratio_axis(ax)
    return figure


def _ruled(rows: int, left: float, label: str) -> tuple[Figure, Axes, Callable[..., None]]:
    """Return a panel with so many inches to its left, and a function that writes there."""
    # Margins in inches, since a layout engine would be slow to measure hundreds of labels.
    width, height = left + 4.6, 0.17 * rows + 0.75
    figure = Figure((width, height))
    figure.set_layout_engine("none")
    ax = figure.add_axes((left / width, 0.5 / height, 3 / width, 1 - 0.75 / height))
    ax.set(ylim=(rows - 0.5, -0.5), yticks=[], xlabel=plain(label))
    ax.spines["left"].set_visible(False)

    def write(inches: float, y: float, text: str, **look: Any) -> None:
        place = (inches - left) / 3, y, plain(text)
        ax.text(*place, transform=ax.get_yaxis_transform(), va="center", size=8, **look)

    return figure, ax, write


def contrast_names(effects: pd.DataFrame) -> tuple[pd.Series, str]:
    """Return each row's name, and the words that complete them all, such as " against A"."""
    if "component" in effects:
        return effects.component.astype(str), " of adding the component"
    treatment, comparator = effects.treatment.astype(str), effects.comparator.astype(str)
    if comparator.nunique() == 1:
        return treatment, f" against {comparator.iloc[0]}"
    return treatment + " vs " + comparator, ""


def _intervals(ax: Axes, rows: pd.DataFrame, shade: str, marker: str) -> None:
    rows = rows[rows.estimate.notna()]
    ax.hlines(rows.y, rows.lower, rows.upper, shade, linewidth=1.2)
    faces = ["white" if is_open else shade for is_open in rows["open"]]
    ax.scatter(rows.estimate, rows.y, 18, marker=marker, fc=faces, ec=shade, zorder=3)


def _numbers(ax: Axes, rows: pd.DataFrame, shade: str) -> None:
    """Print each row to the right of the panel."""
    for estimate, lower, upper, y in rows[[*LIMITS, "y"]].to_numpy():
        missing = np.isnan(estimate)
        ax.annotate(
            interval(estimate, lower, upper),
            (1, y),
            (7, 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
            fontsize=7.5,
            color=shade,
            style="italic" if missing else "normal",
        )


def ratio_axis(ax: Axes) -> None:
    """Make the horizontal axis logarithmic, with round ticks however narrow it is."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    if high < 3 * low:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        steps = (1, 2, 3, 5, 7) if high < 15 * low else (1, 2, 5) if high < 500 * low else (1,)
        ax.xaxis.set_major_locator(LogLocator(subs=steps))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:g}")
