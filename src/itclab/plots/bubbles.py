"""A meta-regression's lines, over the trials that inform them."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itclab.errors import InputError
from itclab.plots.style import GREY, PALETTE, panels, plain

SMALLEST, LARGEST = 6, 260  # areas of a bubble, in square points


def plot_bubbles(trials: pd.DataFrame, lines: pd.DataFrame, label: str = "Effect") -> Figure:
    """Draw each trial's effect against one moderator, with an area that grows with its precision.

    Parameters
    ----------
    trials : DataFrame
        One ``moderator``'s rows of `trial_effects`. Each pair of treatments has a panel.
    lines : DataFrame
        Its rows of `regression_lines`. It may be empty.
    label : str, default "Effect"
        The name of the effects' scale.

    Returns
    -------
    Figure
        Save it with ``savefig``.

    Examples
    --------
    >>> trials = pd.DataFrame({"value": [10, 50], "estimate": [0, -1.3], "se": [0.1, 0.3]})
    >>> trials = trials.assign(moderator="latitude", treatment="BCG", comparator="None")
    >>> len(plot_bubbles(trials, pd.DataFrame()).axes)
    1
    """
    if trials.moderator.nunique() != 1:
        raise InputError("a bubble plot needs the trials of one moderator")
    pairs = trials.groupby(["treatment", "comparator"], sort=False)
    titles = [f"{treatment} vs {comparator}" for (treatment, comparator), _ in pairs]
    figure, axes = panels(titles, columns=3, height=2 if pairs.ngroups > 1 else 3, share_y=True)
    levels = sorted({value for value in trials.value if isinstance(value, str)})
    for ax, (pair, own) in zip(axes, pairs, strict=True):
        ax.axhline(0, color=GREY, linewidth=0.8)
        areas = np.maximum(LARGEST * (trials.se.min() / own.se) ** 2, SMALLEST)
        ax.scatter(_places(own, levels), own.estimate, areas, "none", edgecolors="black", zorder=3)
        if levels:
            ax.set_xticks(range(len(levels)), [plain(level) for level in levels])
            ax.set_xlim(-0.5, len(levels) - 0.5)
        else:
            room = 0.07 * np.ptp(trials.value) or 1
            ax.set_xlim(trials.value.min() - room, trials.value.max() + room)
        if lines.empty:
            continue
        line = lines[(lines.treatment == pair[0]) & (lines.comparator == pair[1])]
        x = _places(line, levels)
        if levels or len(line) == 1:
            ax.vlines(x + 0.2 * bool(levels), line.lower, line.upper, color=PALETTE[0])
            ax.plot(x + 0.2 * bool(levels), line.estimate, "s", color=PALETTE[0])
        else:
            ax.fill_between(x, line.lower, line.upper, color=PALETTE[0], alpha=0.2, linewidth=0)
            ax.plot(x, line.estimate, color=PALETTE[0])
    figure.supxlabel(plain(trials.moderator.iloc[0]))
    figure.supylabel(plain(label))
    return figure


def _places(rows: pd.DataFrame, levels: list[str]) -> np.ndarray:
    return (rows.value.map(levels.index) if levels else rows.value).to_numpy(float)
