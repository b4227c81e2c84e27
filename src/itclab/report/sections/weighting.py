"""What MAIC's weights did: effective sample size, balance, and sensitivity to trimming."""

import numpy as np
import pandas as pd

from itclab.analysis.results import Results
from itclab.plots.weights import plot_balance, plot_weights
from itclab.report.cells import together
from itclab.report.document import Document
from itclab.report.wording import listed, mean_and_sd, number, percent, scale_of

WEIGHTING = ["target", "study", "treatment", "comparator"]
WHOSE = {"target": "Population", "trial": "Trial"}
MOST_PANELS = 12
# Below either of these, a few patients carry the estimate.
LOW_ESS, LOW_SHARE = 30, 0.25


def add(page: Document, results: Results) -> None:
    """Add the diagnostics of each set of weights."""
    if "maic_diagnostics" not in results.tables:
        return
    diagnostics, balance, weights, trimming = (
        _labelled(results.tables[f"maic_{name}"])
        for name in ("diagnostics", "balance", "weights", "trimming")
    )
    page.heading("MAIC's weights")
    _sizes(page, diagnostics)
    drawn = diagnostics[WEIGHTING].head(MOST_PANELS)
    cut = f" Only {len(drawn)} of {len(diagnostics)} are drawn; tables/ has all."
    cut *= len(drawn) < len(diagnostics)
    page.figure(plot_weights(weights.merge(drawn)), f"The weights.{cut}")
    page.heading("Balance before and after", 2)
    page.figure(plot_balance(balance.merge(drawn)), f"Each covariate's imbalance.{cut}")
    _balance(page, balance)
    _trimming(page, results, trimming)


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    against = (" vs " + table.comparator).where(table.comparator != "", "")
    return table.assign(trial=table.study + ": " + table.treatment + against)


def _sizes(page: Document, table: pd.DataFrame) -> None:
    table = table.assign(share=table.ess / table.n)
    least = table.loc[table.share.idxmin()]
    text = (
        f"Weighting {least.study} to {least.target} leaves an effective sample size (ESS) of "
        f"{least.ess:,.0f} from {least.n:,.0f} patients"
    )
    page.text(text + (", the largest loss." if len(table) > 1 else "."))
    if len(low := table[(table.ess < LOW_ESS) | (table.share < LOW_SHARE)]):
        sizes = (
            f"{row.ess:,.0f} of {row.n:,.0f} patients ({row.study} to {row.target})"
            for row in low.sort_values("ess").itertuples()
        )
        page.warn(f"MAIC leaves a small effective sample size: {listed(sizes, 3)}.")
    page.table(
        table,
        "Effective sample sizes.",
        "tables/maic_diagnostics.csv",
        columns=WHOSE | {"n": "Patients", "ess": "ESS", "share": "Share kept"},
        digits={"Patients": 0, "ESS": 0, "Share kept": percent},
    )


def _balance(page: Document, table: pd.DataFrame) -> None:
    cells = {
        when: together(mean_and_sd, table[f"mean_{when}"], table[f"sd_{when}"])
        for when in ("before", "after", "target")
    }
    page.table(
        table.assign(**{f"shown_{when}": cell for when, cell in cells.items()}),
        "Each covariate's mean (SD), before and after weighting.",
        "tables/maic_balance.csv",
        columns=WHOSE
        | {"covariate": "Covariate"}
        | {f"shown_{when}": when.capitalize() for when in cells},
    )


def _trimming(page: Document, results: Results, table: pd.DataFrame) -> None:
    page.heading("Sensitivity to trimming", 2)
    whole = table.groupby(WEIGHTING).estimate.transform("first")
    if (moves := (table.estimate - whole).abs()).notna().any():
        page.text(
            f"Capping the largest weights moves an estimate by at most {moves.max():.3f} on the",
            f"link scale, and leaves an imbalance of up to {table.worst_imbalance.max():.2f} SDs.",
        )
    scale, anchored = scale_of(results), results.problem.network.anchored
    what = f"trial's own {scale.name.lower()}" if anchored else "arm's mean on the link scale"
    shown = np.exp(table.estimate) if scale.ratio and anchored else table.estimate
    caps = table.percentile.map(lambda p: "No cap" if p == 100 else f"Cap at {p:g}%")
    cells = together(lambda effect, ess: f"{number(effect)} ({ess:,.0f})", shown, table.ess)
    grid = table.assign(cell=cells, cap=caps).pivot_table(
        "cell", list(WHOSE), "cap", aggfunc="first", sort=False
    )
    page.table(
        grid.reset_index().rename(columns=WHOSE),
        f"The {what} (and the ESS), with the weights capped at each percentile.",
        "tables/maic_trimming.csv",
    )
