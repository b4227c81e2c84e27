"""The paper's five figures. Bars and bands are 95% Monte Carlo intervals."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from itclab.plots.style import (
    DOUBLE_COLUMN,
    GREY,
    MARKERS,
    ONE_AND_A_HALF_COLUMNS,
    PALETTE,
    use_style,
)
from itclab.study.reader import Reader
from scripts.modifier_check.checks import STRATUM

Z = float(ndtri(0.975))
USUAL_POWER = 0.8
DISPLACEMENT = "Target displacement, $s$ (SDs of $x_1$)"
STRATEGIES = {"check": "Check, then relax", "common": "Always share", "relaxed": "Always relax"}


def figures(reader: Reader) -> dict[str, Figure]:
    """Draw every figure, by the name of its file."""
    use_style()
    drawers = contraction, power, gate, strategies, decision_curve
    return {draw.__name__: draw(reader) for draw in drawers}


def contraction(reader: Reader) -> Figure:
    """Draw the contraction of A's and C's interactions with x1 in each stratum."""
    figure, axes = plt.subplots()
    frame = reader.frame("contraction")
    a, c = (frame[frame.treatment == treatment] for treatment in "AC")
    rows = np.arange(len(a))
    axes.hlines(rows, c.value, a.value, color="#BBBBBB", linewidth=1)
    labels = "A (individual data)", "C (aggregate data only)"
    for points, label, style in zip((a, c), labels, _styles(2), strict=True):
        axes.errorbar(points.value, rows, xerr=Z * points.se, linestyle="", label=label, **style)
    axes.set_yticks(rows, [_stratum(levels, ", ") for levels in a[STRATUM].to_numpy()])
    axes.invert_yaxis()
    axes.set_xlim(np.fmin(0, frame.value.min() - 0.05), 1)
    axes.set_xlabel("Contraction, 1 − posterior SD / prior SD")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def power(reader: Reader) -> Figure:
    """Draw each alarm rule's rate on x1 against the drift, with a panel for each stratum."""
    lower, upper = (reader.frame(f"fire_rate_{end}") for end in ("lower", "upper"))
    frame = lower.assign(lower=lower.value, upper=upper.value).dropna(subset=STRATUM)
    frame = frame[(frame.drift > 0) & (frame.rule != "affirm")]
    keys = frame[["rule", "drift", *STRATUM]].to_dict("records")
    frame = frame.assign(value=[reader.value("fire_rate", **key) for key in keys])

    strata = frame.groupby(STRATUM)
    columns = min(4, len(strata))
    rows = -(-len(strata) // columns)
    figure, panels = plt.subplots(
        rows,
        columns,
        figsize=(DOUBLE_COLUMN, 0.8 + 1.9 * rows),
        sharex=True,
        sharey=True,
        squeeze=False,
    )
    for axes, (levels, stratum) in zip(panels.flat, strata, strict=False):
        rules = stratum.groupby("rule", sort=False)
        for (rule, line), style in zip(rules, _styles(len(rules)), strict=True):
            axes.plot(line.drift, line.value, label=_rule(rule), markersize=3, **style)
            _band(axes, line.drift, line.lower, line.upper, style["color"])
        axes.axhline(USUAL_POWER, color=GREY, linestyle=":", linewidth=0.8)
        axes.set_title(_stratum(levels, "\n"), fontsize=8)
        axes.set(ylim=(-0.03, 1.03), xlim=(0, 1.05 * frame.drift.max()))
    for axes in panels.flat[len(strata) :]:
        axes.set_axis_off()
    figure.supxlabel("Drift: A's interaction with $x_1$ less C's (log odds)")
    figure.supylabel("Probability that the rule fires on $x_1$")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def gate(reader: Reader) -> Figure:
    """Draw the pass rate, and the risk of material error after a pass, against the target."""
    figure, axes = plt.subplots()
    risk, oracle = _by_displacement(reader, "pass_risk"), _by_displacement(reader, "oracle_risk")
    passes = risk.assign(value=reader.value("pass_rate"), se=reader.se("pass_rate"))
    lines = {"Material error after a pass": risk, "The same, oracle": oracle, "Pass rate": passes}
    for (label, line), style in zip(lines.items(), _styles(3), strict=True):
        _line(axes, line.displacement, line, label=label, **style)
    limit = float(reader.table("settings").set_index("setting").value["claims.pass_risk"])
    axes.axhline(limit, color=GREY, linestyle="--", linewidth=0.8)
    axes.annotate(
        "Registered limit on the risk",
        (0, limit),
        (0, 3),
        textcoords="offset points",
        color=GREY,
        fontsize=8,
    )
    axes.set(xlabel=DISPLACEMENT, ylabel="Probability", ylim=(0, 1), xticks=risk.displacement)
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1.2)
    return figure


def strategies(reader: Reader) -> Figure:
    """Draw the RMSE of each strategy against the target."""
    figure, axes = plt.subplots()
    frame = reader.frame("rmse")
    for (strategy, label), style in zip(STRATEGIES.items(), _styles(3), strict=True):
        line = frame[frame.strategy == strategy].sort_values("displacement")
        _line(axes, line.displacement, line, label=label, **style)
    axes.set(xlabel=DISPLACEMENT, ylabel="RMSE of the risk difference", xticks=line.displacement)
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def decision_curve(reader: Reader) -> Figure:
    """Draw the net benefit of distrusting an analysis on each alarm, always and never."""
    figure, axes = plt.subplots(figsize=(ONE_AND_A_HALF_COLUMNS, 3.5))
    curves = dict(list(reader.frame("net_benefit").groupby("rule", sort=False)))
    always, never = curves.pop("all"), curves.pop("none")
    for (rule, line), style in zip(curves.items(), _styles(len(curves)), strict=True):
        _line(axes, line.threshold, line, label=_rule(rule), markersize=3, **style)
    _line(axes, always.threshold, always, label="Distrust all", color="black")
    axes.plot(never.threshold, never.value, label="Distrust none", color=GREY, linestyle="--")
    axes.set(xlabel="Threshold probability of material error, $t$", ylabel="Net benefit")
    figure.legend(loc="outside upper center", ncols=4, columnspacing=1.2)
    return figure


def _by_displacement(reader: Reader, name: str) -> pd.DataFrame:
    """Give the rows of a quantity whose only factor is the displacement."""
    frame = reader.frame(name)
    others = frame.drop(columns=["displacement", "value", "se"])
    return frame[others.isna().all(axis=1)].sort_values("displacement")


def _styles(count: int) -> list[dict[str, Any]]:
    pairs = zip(range(count), cycle(PALETTE), cycle(MARKERS))
    return [{"color": colour, "marker": marker} for _, colour, marker in pairs]


def _line(axes: Axes, x: pd.Series, estimates: pd.DataFrame, **style: Any) -> None:
    axes.plot(x, estimates.value, **style)
    half_width = Z * estimates.se
    _band(axes, x, estimates.value - half_width, estimates.value + half_width, style["color"])


def _band(axes: Axes, x: pd.Series, lower: pd.Series, upper: pd.Series, colour: str) -> None:
    axes.fill_between(x, lower, upper, color=colour, alpha=0.13, linewidth=0)


def _stratum(levels: Iterable[float], separator: str) -> str:
    studies, spread, heterogeneity = levels
    return f"{studies:g} studies{separator}spread {spread:g}, τ = {heterogeneity:g}"


def _rule(rule: str) -> str:
    return f"ΔDIC < −{rule.removeprefix('dic')}" if rule.startswith("dic") else rule.title()
