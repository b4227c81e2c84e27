"""The figures of the change in ranking, and of the extension's coverage."""

import numpy as np
from matplotlib.figure import Figure

from itclab.plots.style import DOUBLE_COLUMN, GREY, MARKERS, PALETTE
from itclab.study.reader import Reader
from scripts.target_scoring.extension import NOMINAL

LABELS = {"bucher": "Bucher", "maic": "MAIC", "stc": "STC", "stc_2stage": "Two-stage STC"}
FIVE_LABELS = LABELS | {"mlnmr": "ML-NMR"}
COLOURS = dict(zip(FIVE_LABELS, (PALETTE[1], PALETTE[0], *PALETTE[2:4], PALETTE[6]), strict=True))
SCORES = {"rmse_native": "Native\ntarget", "rmse_declared": "Declared\ntarget"}


def figures(reader: Reader) -> dict[str, Figure]:
    """Give the figures by name."""
    return {"ranking": ranking(reader), "coverage": coverage(reader)}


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


def coverage(reader: Reader) -> Figure:
    """Follow the five methods' coverage of each target as the declared one moves."""
    targets = ("native", "declared")
    modifications = sorted(set(reader.frame("extension_coverage_native").b_modification))
    figure = Figure(figsize=(DOUBLE_COLUMN, 0.6 + 2 * len(modifications)))
    grid = figure.subplots(len(modifications), 2, sharex=True, sharey=True, squeeze=False)
    for column, target in enumerate(targets):
        rates = reader.frame(f"extension_coverage_{target}").sort_values("target_mean")
        for axes, g in zip(grid[:, column], modifications, strict=True):
            axes.axhline(100 * NOMINAL, color=GREY, linestyle="--", linewidth=0.7)
            for i, (method, label) in enumerate(FIVE_LABELS.items()):
                own = rates[(rates.method == method) & (rates.b_modification == g)]
                axes.errorbar(
                    own.target_mean + 0.025 * (i - 2),
                    100 * own.value,
                    100 * own.se,
                    color=COLOURS[method],
                    marker=MARKERS[i],
                    linewidth=1,
                    elinewidth=0.7,
                    label=label,
                )
            axes.set_title(f"{target.capitalize()} target, B's modification {g:g}", fontsize=8)
            axes.set_xticks(rates.target_mean.unique())
    figure.supxlabel("Covariate mean of the declared target")
    figure.supylabel("Coverage of 95% intervals (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(COLOURS))
    return figure
