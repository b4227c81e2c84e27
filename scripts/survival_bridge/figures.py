"""The paper's figures, from the tables that the fits stored."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from itclab.plots.deviance import plot_deviance_comparison
from itclab.plots.estimability import plot_estimability
from itclab.plots.forest import plot_forest
from itclab.plots.influence import plot_influence
from itclab.plots.mcmc import plot_rhat, plot_trace
from itclab.plots.network import plot_network
from itclab.plots.priors import plot_prior_posterior
from itclab.plots.ranks import plot_hierarchy, plot_rank_curve, plot_rankogram
from itclab.plots.style import GREY, PALETTE, key, legend, panels
from itclab.plots.survival import plot_fitted_survival, plot_kaplan_meier
from itclab.study.reader import Reader
from scripts.survival_bridge.settings import EGFR_ORIGIN, EGFR_UNIT, MODIFIER, PRIMARY
from scripts.survival_bridge.trials import TABLES, network_of

LABELS = {
    "piecewise": "Piecewise",
    "piecewise_corrected": "Piecewise, corrected",
    "mspline": "M-spline",
    "mspline_corrected": "M-spline, corrected",
    "mspline_random": "M-spline, random effects",
    "default": "Default",
}
MEASURE, TIME = "Hazard ratio", "Months"


def figures(reader: Reader) -> dict[str, Figure]:
    """Draw every figure, by name."""
    design = reader.provenance["config"]["design"]

    def primary(name: str) -> pd.DataFrame:
        return reader.table(f"{PRIMARY}_{name}")

    def forest(table: str, fits: dict[str, str]) -> Figure:
        tables = {
            label: _at_target(reader.table(f"{fit}_{table}"), design) for fit, label in fits.items()
        }
        return plot_forest(tables, ratio=True, label=MEASURE)

    network = network_of({name: reader.table(f"description_{name}") for name in TABLES})
    observed, draws, priors = (
        reader.table("description_kaplan_meier"),
        primary("draws"),
        primary("priors"),
    )
    beside = {fit: LABELS[fit] for fit in (PRIMARY, "mspline_corrected", "default")}
    deviances = {LABELS[fit]: reader.table(f"{fit}_pointwise") for fit in ("piecewise", PRIMARY)}
    return {
        "kaplan_meier": plot_kaplan_meier(observed, TIME),
        "network": plot_network(network),
        "two_stage": forest("effects", {"stc": "STC (conditional)", "maic": "MAIC (marginal)"}),
        "influence": plot_influence(reader.table("stc_influence")),
        "priors": plot_prior_posterior(priors, draws, list(priors.parameter)),
        "interaction_priors": plot_prior_posterior(priors, draws, ["interaction"]),
        "trace": plot_trace(draws),
        "rhat": plot_rhat(primary("convergence")),
        "fitted_survival": plot_fitted_survival(primary("survival"), observed, TIME),
        "estimability": plot_estimability(primary("estimability")),
        "treatments": forest("effects", beside),
        "components": forest("components", beside),
        "curves": _curves(primary("curves")),
        "hierarchy": plot_hierarchy(primary("hierarchy")),
        "rankogram": plot_rankogram(primary("rankogram")),
        "rank_curve": plot_rank_curve(primary("rank_curve")),
        "deviance": plot_deviance_comparison(deviances),
    }


def _at_target(table: pd.DataFrame, design: dict) -> pd.DataFrame:
    """Keep the rows of the target and the comparator, where the table has others."""
    for column, level in (MODIFIER, design["target"]), ("comparator", design["comparator"]):
        if column in table:
            table = table[table[column] == level]
    return table


def _curves(curves: pd.DataFrame) -> Figure:
    """Draw the hazard ratios that are identified along the modifier, against the truth."""
    shown = curves[curves.groupby("treatment").estimable.transform("sum") > 1]
    by_contrast = shown.groupby(shown.treatment + " against " + shown.comparator)
    figure, axes = panels(list(by_contrast.groups), columns=2, height=2.6, share_y=True)
    for ax, (_, own) in zip(axes, by_contrast, strict=True):
        egfr = EGFR_ORIGIN + EGFR_UNIT * own[MODIFIER]
        ax.axhline(1, color=GREY, linewidth=0.7)
        ax.fill_between(
            egfr, np.exp(own.lower), np.exp(own.upper), color=PALETTE[0], alpha=0.2, lw=0
        )
        ax.plot(egfr, np.exp(own.estimate), color=PALETTE[0])
        ax.plot(egfr, np.exp(own.truth), color=PALETTE[1], linestyle="--")
        ax.set_yscale("log")
        ax.yaxis.set(major_locator=LogLocator(subs=(1, 1.5, 2, 3, 5, 7)), major_formatter="{x:g}")
        ax.minorticks_off()
    figure.supxlabel("Mean eGFR of the target (mL/min/1.73 m²)")
    figure.supylabel(MEASURE)
    legend(
        figure,
        {"Posterior": key(PALETTE[0], linestyle="-"), "Truth": key(PALETTE[1], linestyle="--")},
    )
    return figure
