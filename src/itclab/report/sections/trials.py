"""The trials of each direct comparison, and how far they agree."""

import pandas as pd

from itclab.analysis.results import Results
from itclab.plots.forest import plot_trials
from itclab.report.document import Document
from itclab.report.wording import intervals, listed, p_value, percent, scale_of, with_interval

ALPHA = 0.05
MOST_TRIALS = 50  # that are drawn of one comparison
MOST_LINES = 52  # of one figure
MOST_FIGURES = 4


def add(page: Document, results: Results) -> None:
    """Add each comparison's own meta-analysis, and forest plots of its trials."""
    tables, scale = results.tables, scale_of(results)
    if "direct_comparisons" not in tables:
        return
    pooled = tables["direct_comparisons"].sort_values("trials", ascending=False, kind="stable")
    pooled = pooled.assign(comparison=pooled.treatment + " vs " + pooled.comparator)
    differing = listed(pooled.comparison[pooled.p_value < ALPHA], 4)
    page.heading("The trials of each comparison")
    page.text(
        "Here each pair of treatments is taken alone, from the trials that compare it directly,",
        "without adjustment. A pair with several trials has its own τ, and is pooled with",
        f"{results.treatment_effects} effects.",
        f"The trials of {differing} disagree by more than chance." * bool(differing),
        "With few trials, τ and I² are very uncertain, and a random-effects interval can be wider "
        "than any one trial's." * bool(pooled.trials.between(2, 4).any()),
    )
    page.table(
        pooled.assign(shown=intervals(pooled, scale.ratio)),
        "The direct comparisons. p is that of Cochran's Q.",
        "tables/direct_comparisons.csv",
        columns={"comparison": "Comparison", "trials": "Trials"}
        | {"shown": with_interval(results, scale.name), "tau": "τ", "i2": "I²", "p_value": "p"},
        digits={"τ": 2, "I²": percent, "p": p_value},
    )
    _forests(page, results, tables["direct_trials"], pooled.dropna(subset="estimate"))


def _forests(page: Document, results: Results, trials: pd.DataFrame, pooled: pd.DataFrame) -> None:
    """Fill a few figures, starting with the comparisons that have most trials."""
    pair, scale = ["treatment", "comparator"], scale_of(results)
    heaviest = trials.sort_values("weight", ascending=False).groupby(pair).head(MOST_TRIALS)
    sizes, room = heaviest.groupby(pair).size(), 0
    figures: list[list[int]] = []
    for i, row in enumerate(pooled[[*pair, "trials"]].itertuples(index=False, name=None)):
        if (lines := sizes[row[:2]] + 1 + (row[2] > 1)) > room:
            figures.append([])
            room = MOST_LINES
        figures[-1].append(i)
        room -= lines
    drawn = [pooled.iloc[rows] for rows in figures[:MOST_FIGURES]]
    label = with_interval(results, scale.name)
    for number, rows in enumerate(drawn):
        caption = "Each trial's own estimate, with a square that grows with its weight."
        caption += " A diamond is the pooled effect." * bool((rows.trials > 1).any())
        if rows.prediction_lower.notna().any():
            caption += " The line through it is the prediction interval for a new trial."
        figure = plot_trials(heaviest.sort_index(), rows, ratio=scale.ratio, label=label)
        page.figure(figure, "The trials, continued." if number else caption)
    if 0 < (shown := sum(len(heaviest.merge(rows[pair])) for rows in drawn)) < len(trials):
        page.text(
            f"Of {len(trials):,} trials' contrasts, {shown:,} are drawn: the weightiest, in the",
            "comparisons that have most. tables/direct_trials.csv has all.",
        )
