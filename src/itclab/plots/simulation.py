"""Two views of a whole simulation study: the zip plot and the nested-loop plot."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itclab.errors import InputError, refuse
from itclab.performance.rates import wilson_interval
from itclab.performance.table import errors
from itclab.plots import style

# A panel has no room to show more intervals than this apart.
_MOST_INTERVALS = 1000
# A study may have more methods than the palette has colours. The others are Paul Tol's.
_METHOD_COLOURS = (*style.PALETTE, "#882255", "#999933", "#332288", "#44AA99", "#888888")


def plot_zip(
    rows: pd.DataFrame,
    by: Sequence[str],
    truth: str | float = "truth",
    level: float = 0.95,
    columns: int = 3,
) -> Figure:
    """Stack each group's intervals, with those that miss the truth by most at the top.

    See Morris, White and Crowther (2019, Statistics in Medicine 38, 2074–2102). The rank is that
    of the midpoint's error over the width, which suits posterior intervals as well as normal ones.

    Parameters
    ----------
    rows : DataFrame
        The replicates, as for `performance_table`.
    by : sequence of str
        The columns that make a group, which gets a panel.
    truth : str or float, default "truth"
        The column of true values, or the one true value.
    level : float, default 0.95
        Of the normal interval that a row gets if it has no limits of its own.
    columns : int, default 3
        The most panels in a row.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> rows = pd.DataFrame({"method": list("AABB"), "estimate": [-1, 3, 0, 1], "se": 1.0})
    >>> figure = plot_zip(rows, by=["method"], truth=0.0)
    >>> len(figure.axes)
    2
    """
    scored = errors(rows, by, truth, level)
    for name in by:  # numbers ascend, and labels, such as methods, keep the user's order
        if not pd.api.types.is_numeric_dtype(scored[name]):
            scored[name] = pd.Categorical(scored[name], list(scored[name].dropna().unique()))
    groups = list(scored.groupby(list(by), dropna=False, observed=True))
    titles = [
        "\n".join(f"{name} = {level_text(each)}" for name, each in zip(by, levels, strict=True))
        for levels, _ in groups
    ]
    longest = [max(title.splitlines(), key=len) for title in titles]
    figure, axes = style.panels(longest, columns, 1.4 + 0.14 * len(by), share_y=True)
    for ax, title, (_, group) in zip(axes, titles, groups, strict=True):
        _zip(ax, group.dropna(subset="error"), level)
        failed = group.error.isna().sum()
        title += f" ({failed:,} failed)" if failed else ""
        ax.set_title(style.plain(title), loc="left", fontsize=8, y=1, pad=4)
    reach = max(abs(limit) for ax in axes for limit in ax.get_xlim())
    for ax in axes:
        ax.set(xlim=(-reach, reach), ylim=(0, 100), yticks=[0, 50, 100 * level])
    figure.supxlabel("Interval less the true value")
    figure.supylabel("Centile of the standardised error")
    keys = {
        "Covers": style.key(style.colour(5), linestyle="-"),
        "Misses": style.key(style.colour(1), linestyle="-"),
        "Nominal": style.key("black", linestyle="--", linewidth=0.7),
        "Coverage, 95% CI": style.key(style.LIGHT_GREY, linestyle="-", linewidth=6),
    }
    style.legend(figure, {**keys})
    return figure


def plot_nested_loop(
    table: pd.DataFrame,
    factors: Sequence[str],
    method: str = "method",
    label: str = "",
    reference: float | None = None,
    methods: Sequence[object] = (),
) -> Figure:
    """Draw one measure in every scenario, above steps that show the factors' levels.

    See Rücker and Schwarzer (2014, BMC Medical Research Methodology 14, 129).

    Parameters
    ----------
    table : DataFrame
        A row for each scenario and method, with ``value`` and, for a band of 1.96 Monte Carlo
        errors, ``se``: what ``Reader.frame`` gives.
    factors : sequence of str
        The loops, outermost first. One with a single level is not drawn.
    method : str, default "method"
        The column whose levels get a line each.
    label : str, default ""
        The measure's name.
    reference : float, optional
        Its ideal value.
    methods : sequence, optional
        The order that gives methods their colours, so that several figures can share them.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> table = pd.DataFrame({"n": [50, 200], "method": "A", "value": [0.2, 0.1]})
    >>> figure = plot_nested_loop(table, ["n"], label="Bias", reference=0)
    >>> figure.axes[0].get_ylabel()
    'Bias'
    """
    factors = list(factors)
    refuse([f"the table has no column {c}" for c in [*factors, method, "value"] if c not in table])
    if table.empty or not factors or table.duplicated([*factors, method]).any():
        raise InputError(f"there must be one row for each {method} and combination of {factors}")
    scenarios = table[factors].drop_duplicates().sort_values(factors)
    loops = [name for name in factors if scenarios[name].nunique(dropna=False) > 1]
    heights = [2.6, 0.1 + (0.4 if len(loops) < 4 else 0.3) * len(loops)]
    figure = Figure((style.DOUBLE_COLUMN, sum(heights) + 0.4), layout="constrained")
    ax, below = figure.subplots(2, sharex=True, height_ratios=heights)
    edges = np.arange(len(scenarios) + 1)
    keys = {}
    for i, name, own in by_method(table, method, methods):
        own = scenarios.merge(own, how="left").reindex(columns=["value", "se"])
        value, se = own.to_numpy(float).T.repeat(2, axis=1)
        x, colour = edges.repeat(2)[1:-1], method_colour(i)
        ax.fill_between(x, value - 1.96 * se, value + 1.96 * se, color=colour, alpha=0.15, lw=0)
        dashes = style.DASHES[i % len(style.DASHES)]
        # Dashes cannot be told apart on steps that are shorter than they are.
        look = {"linestyle": dashes} if len(scenarios) <= 60 else {}
        (keys[level_text(name)],) = ax.plot(x, value, color=colour, linewidth=1, **look)
    if reference is not None:
        ax.axhline(reference, color=style.GREY, linewidth=0.7, zorder=1)
    ax.set(ylabel=style.plain(label), xlim=(0, len(scenarios)), xticks=[])
    _loops(below, scenarios[loops])
    style.legend(figure, keys)
    return figure


def method_colour(i: int) -> str:
    """Return the colour of a study's i-th method."""
    return _METHOD_COLOURS[i % len(_METHOD_COLOURS)]


def by_method(
    table: pd.DataFrame, method: str, methods: Sequence[object]
) -> list[tuple[int, object, pd.DataFrame]]:
    """Give each method's place among `methods` and then the table's, its name and its rows."""
    groups = dict(iter(table.groupby(method, sort=False, dropna=False, observed=True)))
    order = dict.fromkeys([*methods, *groups])
    return [(i, name, groups[name]) for i, name in enumerate(order) if name in groups]


def _zip(ax: Axes, group: pd.DataFrame, level: float) -> None:
    ax.axvline(0, color="black", linewidth=0.7, zorder=3)
    ax.axhline(100 * level, color="black", linestyle="--", linewidth=0.7, zorder=3)
    ax.grid(False)
    if group.empty:
        return
    distance = ((group.lower + group.upper).abs() / (group.upper - group.lower)).fillna(0)
    lower, upper = group[["lower", "upper"]].to_numpy()[np.argsort(distance.to_numpy())].T
    covers = (lower <= 0) & (upper >= 0)
    ax.axhspan(*100 * np.array(wilson_interval(covers)), color=style.LIGHT_GREY, lw=0, zorder=0)
    count = min(len(group), _MOST_INTERVALS)
    centiles = (np.arange(count) + 0.5) / count
    shown = (centiles * len(group)).astype(int)
    colours = [style.colour(5 if each else 1) for each in covers[shown]]
    width = float(np.clip(80 / count, 0.2, 1.5))
    ax.hlines(100 * centiles, lower[shown], upper[shown], colors=colours, linewidth=width)


def _loops(ax: Axes, scenarios: pd.DataFrame) -> None:
    for row, (name, column) in enumerate(scenarios.items()):
        codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
        steps = 0.4 * codes / codes.max() - row - 1
        ax.stairs(steps, baseline=None, color=style.GREY, linewidth=0.8)
        text = style.plain(f"{name}: {', '.join(map(level_text, levels))}")
        ax.text(0, -row - 0.52, text, fontsize=8, va="bottom")
    ax.set_ylim(-scenarios.shape[1] - 0.1, 0)
    ax.set_axis_off()


def level_text(level: object) -> str:
    """Write a factor's level for a label."""
    return f"{level:g}" if isinstance(level, float) else str(level)
