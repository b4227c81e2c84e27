"""What MAIC's weights did: effective sample size, balance, and sensitivity to trimming."""

import numpy as np
import pandas as pd

from itclab.analysis.results import Results
from itclab.plots.weights import plot_balance, plot_weights
from itclab.report.cells import together
from itclab.report.document import Document
from itclab.report.sections import ladder
from itclab.report.wording import listed, number, percent, scale_of

WEIGHTING = ["target", "study", "treatment", "comparator"]
WHOSE = {"target": "Population", "trial": "Trial"}
MOST_PANELS = 12
# Below either of these, a few patients carry the estimate.
LOW_ESS, LOW_SHARE = 30, 0.25
QUANTILES = (
    "A median is matched by putting half of the weight at or below it, and a quartile likewise. "
    "Patients outside a matched range get no weight."
)


def add(page: Document, results: Results) -> None:
    """Add the diagnostics of each set of weights, and then the ladders."""
    if "maic_diagnostics" in results.tables:
        _weights(page, results)
    ladder.add(page, results)


def _weights(page: Document, results: Results) -> None:
    diagnostics, baseline, balance, weights, trimming = (
        _labelled(results.tables[f"maic_{name}"])
        for name in ("diagnostics", "baseline", "balance", "weights", "trimming")
    )
    page.heading("MAIC's weights")
    _sizes(page, baseline.drop_duplicates(WEIGHTING))
    drawn = diagnostics[WEIGHTING].head(MOST_PANELS)
    cut = f" Only {len(drawn)} of {len(diagnostics)} are drawn; tables/ has all."
    cut *= len(drawn) < len(diagnostics)
    page.figure(plot_weights(weights.merge(drawn)), f"The weights.{cut}")
    page.heading("Balance before and after", 2)
    page.figure(plot_balance(balance.merge(drawn)), f"Each covariate's imbalance.{cut}")
    _baseline(page, baseline)
    _trimming(page, results, trimming)


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    against = (" vs " + table.comparator).where(table.comparator != "", "")
    return table.assign(trial=table.study + ": " + table.treatment + against)


def _sizes(page: Document, table: pd.DataFrame) -> None:
    table = table.assign(n=table.analysed, share=table.ess / table.analysed)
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
    counts = {"start": "At the start", "excluded": "Lost to include", "incomplete": "Incomplete"}
    counts = {name: heading for name, heading in counts.items() if table[name].any()}
    counts = counts | {"n": "Analysed"} if len(counts) > 1 else {"n": "Patients"}
    counts |= {"weighted": "With any weight"} if (table.weighted < table.n).any() else {}
    page.table(
        table,
        "Effective sample sizes.",
        "tables/maic_diagnostics.csv",
        columns=WHOSE | counts | {"ess": "ESS", "share": "Share kept"},
        digits=dict.fromkeys([*counts.values(), "ESS"], 0) | {"Share kept": percent},
    )


def _baseline(page: Document, table: pd.DataFrame) -> None:
    def shown(values: pd.Series) -> pd.Series:
        shares = together(lambda share: f"{share:.1%}", values)
        return together(number, values).mask(table.summary == "share", shares).mask(values.isna())

    summary = table.summary.replace({"sd": "SD", "q1": "Q1", "q3": "Q3"})
    table = table.assign(
        what=table.covariate + ", " + table.level.where(table.level != "", summary),
        shown_published=shown(table.published).fillna("Not reported"),
        shown_before=shown(table.before),
        shown_after=shown(table.after),
        matched=table.matched.map({True: "Yes", False: "No"}),
    )
    whose = WHOSE if len(table.drop_duplicates(WEIGHTING)) > 1 else {}
    page.table(
        table,
        "Baseline characteristics: the target's, and ours before and after weighting.",
        "tables/maic_baseline.csv",
        columns=whose
        | {"what": "Characteristic", "shown_published": "Target"}
        | {"shown_before": "Before", "shown_after": "After", "matched": "Matched"},
    )
    if table.share_after.notna().any():
        page.notes([QUANTILES])


def _trimming(page: Document, results: Results, table: pd.DataFrame) -> None:
    page.heading("Sensitivity to trimming", 2)
    whole = table.groupby(WEIGHTING).estimate.transform("first")
    if (moves := (table.estimate - whole).abs()).notna().any():
        worst = table.worst_imbalance.max()
        left = "" if np.isnan(worst) else f", and leaves an imbalance of up to {worst:.2f} SDs"
        page.text(
            f"Capping the largest weights moves an estimate by at most {moves.max():.3f} on the",
            f"link scale{left}.",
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
