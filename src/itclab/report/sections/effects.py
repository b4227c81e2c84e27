"""Every method's effects, each with the population and estimand that it refers to."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itclab.analysis.results import Results
from itclab.plots.forest import plot_forest, plot_methods
from itclab.report.comparisons import SERIES, arranged, side_by_side
from itclab.report.document import Document
from itclab.report.wording import METHODS, counted, listed, number, scale_of, with_interval

MOST_LINES = 80  # of a forest plot
MOST_FINDINGS = 12


def add(page: Document, results: Results) -> None:
    """Add the comparisons with the reference, the other comparisons, and the other measures."""
    page.heading("Treatment effects")
    if results.effects.estimate.isna().all():
        page.text("No method gave an estimate.")
        page.bullets(results.reasons)
        page.warn("No method gave an estimate; effects.csv has the reason for each comparison.")
        return
    effects, reference = arranged(results, results.effects), results.problem.reference
    link = effects[effects.measure == "link"]
    for indirect, rows in link.groupby("indirect"):
        what = "between the other treatments" if indirect else f"against {reference}"
        page.heading(what[0].upper() + what[1:], 2)
        if rows.comparison.nunique() <= MOST_FINDINGS:
            page.bullets(_findings(results, rows))
        else:
            page.text(_tally(rows))
        if not indirect or len(rows[SERIES].drop_duplicates()) > 1:
            _forest(page, results, rows, what)
        side_by_side(page, results, rows, what, "effects.csv")
    if len(others := effects[effects.measure != "link"]):
        page.heading("On other scales", 2)
    for _, rows in others.groupby("measure", sort=False):
        side_by_side(page, results, rows, "first treatment against second", "effects.csv")


def _findings(results: Results, effects: pd.DataFrame) -> Iterator[str]:
    scale = scale_of(results)
    name = scale.name.lower()
    for comparison, every in effects.groupby("comparison", sort=False):
        if (rows := every.dropna(subset="estimate")).empty:
            yield f"{comparison}: no method can estimate this."
            continue
        shown = np.exp(rows.estimate) if scale.ratio else rows.estimate
        low, high = number(shown.min()), number(shown.max())
        size = f"the {name} is {low}"
        if len(rows) > 1:
            size = f"{len(rows)} estimates of the {name} run from {low} to {high}"
        yield f"{comparison}: {size}; {_verdict(results, rows)}."


def _tally(effects: pd.DataFrame) -> str:
    rows = effects.dropna(subset="estimate")
    agreed = [
        side.groupby(rows.comparison).all().sum() for side in (rows.lower > 0, rows.upper < 0)
    ]
    return (
        f"Of {effects.comparison.nunique():,} pairs, {rows.comparison.nunique():,} can be "
        f"estimated. For {sum(agreed):,}, every interval shows a difference, with no correction "
        "for their number."
    )


def _verdict(results: Results, rows: pd.DataFrame) -> str:
    first, second = rows.treatment.iloc[0], rows.comparator.iloc[0]
    above, below = {
        "higher": (f"in favour of {first}", f"in favour of {second}"),
        "lower": (f"in favour of {second}", f"in favour of {first}"),
        None: (f"with {first} higher", f"with {first} lower"),
    }[results.problem.settings.better]
    clear = {above: (rows.lower > 0).sum(), below: (rows.upper < 0).sum()}
    every = "every interval" if len(rows) > 1 else "its interval"
    if not any(clear.values()):
        return "no interval shows a difference" if len(rows) > 1 else "no difference is shown"
    return listed(
        f"{every} shows a difference {side}"
        if n == len(rows)
        else f"{n} of {len(rows)} intervals {'shows' if n == 1 else 'show'} a difference {side}"
        for side, n in clear.items()
        if n
    )


def _forest(page: Document, results: Results, rows: pd.DataFrame, what: str) -> None:
    scale, sizes = scale_of(results), rows.groupby("comparison", sort=False).size()
    kept = sizes.index[sizes.cumsum() <= max(MOST_LINES, sizes.iloc[0])]
    rows, label = rows[rows.comparison.isin(kept)], with_interval(results, scale.name)
    if len(series := rows[SERIES].drop_duplicates()) == 1:
        figure = plot_forest(rows, ratio=scale.ratio, label=label)
        caption = f"Effects {what}: {', '.join(series.iloc[0])}."
    else:
        figure = plot_methods(rows, ratio=scale.ratio, label=label, methods=list(METHODS.values()))
        caption = (
            f"Effects {what}, by every method. Rows that differ in population or estimand "
            "answer different questions, and need not agree."
        )
    if len(kept) < len(sizes):
        caption += f" Only {len(kept)} of {counted(len(sizes), 'pair')} are drawn; see the tables."
    page.figure(figure, caption)
