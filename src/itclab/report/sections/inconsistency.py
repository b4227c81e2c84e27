"""Whether direct and indirect evidence agree."""

import numpy as np
import pandas as pd

from itclab.analysis.inconsistency import CLEAR, DIC_GAP, conflicts
from itclab.analysis.results import Results
from itclab.markdown import decimal
from itclab.plots.deviance import plot_deviance_comparison
from itclab.plots.nodesplit import plot_node_splits
from itclab.report.cells import together
from itclab.report.document import Document, Gravity
from itclab.report.wording import METHODS, counted, listed, named, p_value, scale_of

MOST_DRAWN = 20
POORLY_FITTED = 2  # the deviance that an arm must shed to be named
SIDES = ("direct", "indirect", "difference")


def add(page: Document, results: Results) -> None:
    """Warn of any conflict, and add each check that was made."""
    tables = results.tables
    if not tables.keys() & {"nodesplit", "ume", "design_by_treatment"}:
        return
    page.heading("Consistency")
    lines = []
    for conflict in conflicts(results):
        lines.append(text := f"{METHODS[conflict.method]}: {conflict.text}")
        page.warn(text, Gravity.CONFLICT if conflict.clear else Gravity.GRAVE)
    page.text(
        "The effects assume that direct and indirect evidence agree.",
        "These checks put that in doubt. Look for errors in the data of the trials concerned, and "
        "for differences in their patients or treatments, before relying on the effects."
        if lines
        else "No check shows a conflict beyond chance. They have little power, so this does not "
        "prove agreement.",
    )
    page.bullets(lines)
    if "nodesplit" in tables:
        page.heading("Node-splitting", 2)
        for method, rows in named(tables["nodesplit"]).groupby("method", sort=False):
            _splits(page, results, str(method), rows)
    if "ume" in tables:
        _unrelated(page, results)
    if "design_by_treatment" in tables:
        _designs(page, results, tables["design_by_treatment"])


def _splits(page: Document, results: Results, method: str, rows: pd.DataFrame) -> None:
    rows = rows.assign(comparison=rows.treatment + " vs " + rows.comparator)
    rows, done = rows.sort_values("p", kind="stable"), rows.computed.value_counts()
    low, tested = rows.comparison[rows.p < CLEAR], int(rows.p.count())
    page.text(
        f"{method} has {counted(len(rows), 'split')}.",
        f"p is below {CLEAR} for {listed(low, 5)}; chance alone would give about "
        f"{CLEAR * tested:.1f} such splits." * bool(len(low)),
        f"The model was sampled afresh for {done.get('sampled', 'none')} of them.",
        f"For {done.get('approximated')}, the posterior given τ was approximated as normal; name "
        "a pair under split to have it sampled." * ("approximated" in done),
        f"{done.get('')} could not be tested." * ("" in done),
        "With multi-arm trials, a split depends on which of its two treatments is freed from the "
        "other arms. That is the first named; the reverse was tested too, and has its own row "
        "where it shows more conflict." * bool(rows.p_reversed.notna().any()),
    )
    scale = scale_of(results)
    name = f"Log {scale.name[0].lower()}{scale.name[1:]}" if scale.ratio else scale.name
    where = ", at the direct trials' mean covariates" * (method == METHODS["mlnmr"])
    page.table(
        rows.assign(**{s: together(_with_sd, rows[s], rows[f"{s}_se"]) for s in SIDES}),
        f"{method}: {name.lower()} (posterior SD) from each kind of evidence{where}. The adjusted "
        "p allows for the number of splits and their overlap.",
        "tables/nodesplit.csv",
        columns={"comparison": "Comparison", "studies": "Direct trials"}
        | {side: side.capitalize() for side in SIDES}
        | {"p": "p", "p_adjusted": "Adjusted p", "computed": "Computed", "note": "Note"},
        digits={"p": p_value, "Adjusted p": p_value},
    )
    if tested:
        which = f", for the {MOST_DRAWN} splits with the smallest p" * (tested > MOST_DRAWN)
        level = results.problem.settings.level
        page.figure(
            plot_node_splits(rows.head(MOST_DRAWN), name, level),
            f"{method}: direct and indirect effects{which}, with {100 * level:g}% intervals from "
            "their means and SDs.",
        )


def _unrelated(page: Document, results: Results) -> None:
    page.heading("Unrelated mean effects", 2)
    fits, timed = named(results.tables["ume"]), results.problem.network.kind.timed
    page.text(
        "This model gives each direct comparison its own mean effect. A DIC that is lower by more",
        f"than {DIC_GAP}, or a much smaller τ, points to inconsistency.",
    )
    for method in fits.method[(fits.model == "unrelated") & (fits.status == "failed")]:
        page.warn(f"{method} with unrelated mean effects failed its checks of sampling.")
    page.table(
        fits.assign(tau=together(_with_sd, fits.tau, fits.tau_se)),
        "The fit with and without consistency.",
        columns={"method": "Method", "model": "Effects", "factors": "Extra parameters"}
        | {"mean_deviance": "Mean deviance", "penalty": "Penalty", "dic": "DIC"}
        | {"tau": "τ (SD)", "status": "Sampling"},
        digits=1,
    )
    for method, arms in named(results.tables["ume_deviance"]).groupby("method", sort=False):
        arms = arms.assign(gain=(arms.consistent - arms.unrelated) * arms.rows)
        if len(poor := arms[arms.gain > POORLY_FITTED].sort_values("gain", ascending=False)):
            page.text(f"In {method}, dropping consistency most helps to fit {listed(poor.study)}.")
        points = {
            model: arms.assign(deviance=arms[model])
            if timed
            else arms.assign(residual=np.sqrt(arms[model]))
            for model in ("consistent", "unrelated")
        }
        page.figure(
            plot_deviance_comparison(points),
            f"{method}: each arm's mean deviance under the two models"
            + ", per patient where it has patients' rows." * bool(arms.rows.max() > 1)
            + "." * bool(arms.rows.max() == 1),
        )


def _designs(page: Document, results: Results, tests: pd.DataFrame) -> None:
    page.heading("Design-by-treatment interaction", 2)
    page.text(
        "A design is the set of treatments that a trial compares. This tests whether the bridge's",
        f"designs disagree, and is judged under {results.treatment_effects} effects.",
        "No design is repeated, so heterogeneity cannot be told from inconsistency."
        * bool(tests.df_within.eq(0).all()),
    )
    page.table(
        tests,
        "Q between designs. τ is estimated within them, and the adjusted p allows for its error.",
        columns={"model": "Effects", "tau": "τ", "q": "Q", "df": "df", "p": "p"}
        | {"p_adjusted": "Adjusted p"},
        digits={"Q": 2, "p": p_value, "Adjusted p": p_value},
    )


def _with_sd(mean: float, sd: float) -> str:
    """Print both to two significant digits of the SD."""
    if not sd > 0:
        return ""
    digits = max(0, 1 - int(np.floor(np.log10(sd))))
    return f"{decimal(mean, digits)} ({decimal(sd, digits)})"
