"""The figure of the change in ranking."""

import numpy as np
from matplotlib.figure import Figure

from itclab.plots.style import DOUBLE_COLUMN, MARKERS, PALETTE
from itclab.study.reader import Reader

LABELS = {"bucher": "Bucher", "maic": "MAIC", "stc": "STC", "stc_2stage": "Two-stage STC"}
COLOURS = dict(zip(LABELS, (PALETTE[1], PALETTE[0], *PALETTE[2:4]), strict=True))
SCORES = {"rmse_native": "Native\ntarget", "rmse_declared": "Declared\ntarget"}


def figures(reader: Reader) -> dict[str, Figure]:
    """Give the figures by name."""
    return {"ranking": ranking(reader)}


def ranking(reader: Reader) -> Figure:
    """Join each method's two RMSEs, so that a change of rank is a crossing of lines."""
    cells = reader.frame("declared_truth")
    means, modifications = sorted(set(cells.target_mean)), sorted(set(cells.b_modification))
    figure = Figure(figsize=(DOUBLE_COLUMN, 0.6 + 2.2 * len(modifications)))
    grid = figure.subplots(len(modifications), len(means), sharex=True, sharey=True, squeeze=False)
    for m, g in zip(cells.target_mean, cells.b_modification, strict=True):
        axes = grid[modifications.index(g), means.index(m)]
        for i, (method, label) in enumerate(LABELS.items()):
            key = {"target_mean": m, "b_modification": g, "method": method}
            axes.errorbar(
                np.arange(2) + 0.05 * (i - 1.5),  # apart, so that tied methods both show
                [reader.value(score, **key) for score in SCORES],
                [reader.se(score, **key) for score in SCORES],
                color=COLOURS[method],
                marker=MARKERS[i],
                linewidth=2 if method == "bucher" else 1,
                elinewidth=0.7,
                label=label,
            )
        axes.set(title=f"Target mean {m:g}, B's modification {g:g}", xlim=(-0.3, 1.3))
        axes.title.set_fontsize(8)
        axes.set_xticks(range(2), SCORES.values())
        axes.grid(axis="x", visible=False)
    figure.supylabel("RMSE of the log odds ratio (lower is better)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(LABELS))
    return figure
