"""The study's figures."""

import pandas as pd
from matplotlib.figure import Figure

from itclab.plots import style
from itclab.plots.simulation import plot_nested_loop, plot_zip
from itclab.study.reader import Reader
from scripts.modifier_pooling.settings import FACTORS, PRIMARY, RIVALS

MEASURES = {"bias": "Bias", "rmse": "RMSE", "width": "Interval width", "coverage": "Coverage"}
SHOWN = [*RIVALS, PRIMARY]


def figures(reader: Reader) -> dict[str, Figure]:
    """Give each figure by the name under which the manuscript shows it."""
    level = reader.provenance["config"]["design"]["credible_level"]
    rows = pd.read_parquet(reader.folder / "replicates.parquet")
    hardest = rows[rows.drift == rows.drift.max()].query("treatment_effects == 'fixed'")
    cells = keyed(reader, "rmse", *FACTORS).query("treatment_effects == 'fixed'")
    loops = ["drift", "individual_studies", "studies", "spread", "heterogeneity"]
    return {
        "performance": _by_drift(reader, level),
        "cells": plot_nested_loop(
            cells[cells.strategy.isin(SHOWN)].drop(columns="se"), loops, "strategy", "RMSE"
        ),
        "zip": plot_zip(hardest[hardest.strategy.isin(SHOWN)], ["strategy"], "truth", level, 4),
    }


def keyed(reader: Reader, name: str, *factors: str) -> pd.DataFrame:
    """Give the rows of a measure whose keys have a strategy and just these factors."""
    rows = reader.frame(name)
    levels = rows.columns.drop(["strategy", "value", "se"])
    return rows[(rows[levels].notna() == levels.isin(factors)).all(axis=1)]


def _by_drift(reader: Reader, level: float) -> Figure:
    designs = keyed(reader, "bias", "individual_studies", "drift").individual_studies.unique()
    figure = Figure((style.DOUBLE_COLUMN, 0.6 + 1.9 * len(designs)), layout="constrained")
    grid = figure.subplots(len(designs), len(MEASURES), sharex=True, sharey="col", squeeze=False)
    for column, (name, title) in zip(grid.T, MEASURES.items(), strict=True):
        rows = keyed(reader, name, "individual_studies", "drift")
        for ax, studies in zip(column, designs, strict=True):
            for strategy, colour, marker in zip(SHOWN, style.PALETTE, style.MARKERS, strict=False):
                own = rows[(rows.individual_studies == studies) & (rows.strategy == strategy)]
                ax.errorbar(
                    own.drift, own.value, 1.96 * own.se, color=colour, marker=marker, label=strategy
                )
            if name in ("bias", "coverage"):
                ax.axhline(level if name == "coverage" else 0, color=style.GREY, linewidth=0.7)
            ax.set_xticks(rows.drift.unique())
        column[0].set_title(title, loc="left")
        column[-1].set_xlabel("Drift")
    for ax, studies in zip(grid[:, 0], designs, strict=True):
        ax.set_ylabel(f"Trials with\nindividual data: {studies:g}")
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(SHOWN)
    )
    return figure
