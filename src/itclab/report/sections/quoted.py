"""What a submission quotes from MAIC and STC: the legs, each arm's outcome, and the curves."""

import numpy as np
import pandas as pd

from itclab.analysis.results import Results
from itclab.plots.survival import plot_adjusted_survival
from itclab.report.cells import together
from itclab.report.comparisons import at_time
from itclab.report.document import Document
from itclab.report.wording import METHODS, intervals, scale_of, timed

MOST_TABLES = 6
MOST_FIGURES = 4
MOST_CURVES = 14
ACROSS = 3  # columns of numbers in one table
LEGS = {
    "ours": "Our trial",
    "published": "Published trial",
    "indirect": "Indirect",
    "unanchored": "Unanchored",
    "subtracted": "By subtraction",
}
QUANTITIES = {"risk": "Risk", "rate": "Rate", "mean": "Mean", "survival": "Survival"}


def add(page: Document, results: Results) -> None:
    """Add the comparisons leg by leg, the arms' outcomes, and the adjusted survival curves."""
    tables = results.tables
    if "legs" not in tables and "arm_outcomes" not in tables:
        return
    page.heading("Before and after adjustment")
    page.text(
        f"Estimates have {100 * results.problem.settings.level:g}% intervals. Those of MAIC allow",
        "for estimating its weights, and those of STC for estimating its regression.",
    )
    if "legs" in tables:
        _legs(page, results, tables["legs"])
    if "arm_outcomes" in tables:
        _arms(page, results, tables["arm_outcomes"])
    if "adjusted_survival" in tables:
        _curves(page, results, tables["adjusted_survival"])


def _legs(page: Document, results: Results, legs: pd.DataFrame) -> None:
    anchored = results.problem.network.anchored
    page.heading("The legs of each comparison" if anchored else "Naive and adjusted", 2)
    if not anchored:
        page.text(
            "The naive comparison takes the two studies' patients to be alike. The adjusted ones",
            "assume that every prognostic factor and effect modifier is among the covariates.",
        )
    elif ((legs.leg == "indirect") & (legs.measure != "link")).any():
        page.text(
            "An indirect effect is our leg less the published one, on the link scale. On the other",
            "scales it is that effect applied to the published comparator's outcome, so the legs",
            "need not add up there. Any rows by subtraction make them add up, which assumes that",
            "the effect is the same in both trials on that scale instead.",
            _survival_scales(results),
        )
    scales = {name: scale_of(results, name) for name in legs.measure.unique()}
    how = legs.method.map(METHODS) + np.where(legs.estimand == "conditional", ", conditional", "")
    legs = legs.assign(
        Leg=legs.leg.map(LEGS),
        Effect=legs.treatment + " vs " + legs.comparator,
        Trial=legs.study.where(legs.leg.isin(["ours", "published", "unanchored"]), ""),
        Adjustment=how.where(legs.adjusted, "None"),
        column=legs.measure.map(lambda name: scales[name].name) + at_time(results, legs.time),
        cell=intervals(legs).where(
            ~legs.measure.map(lambda name: scales[name].ratio), intervals(legs, ratio=True)
        ),
        order=legs.leg.map(list(LEGS).index),
    )
    groups = list(legs.groupby(["target", "comparison"], sort=False))
    for (target, comparison), rows in groups[:MOST_TABLES]:
        rows = rows.sort_values(["order", "adjusted"], kind="stable")
        caption = f"{comparison} in {target}, without and with adjustment."
        _spread(page, rows, ["Leg", "Effect", "Trial", "Adjustment"], caption, "tables/legs.csv")
    _rest(page, len(groups), MOST_TABLES, "comparisons", "tables/legs.csv")


def _survival_scales(results: Results) -> str:
    return (
        "Survival is carried over as a ratio of cumulative hazards at that time, and a restricted "
        "mean as a ratio of the constant hazards that would give it."
    ) * results.problem.network.kind.timed


def _arms(page: Document, results: Results, arms: pd.DataFrame) -> None:
    page.heading("Each arm's outcome", 2)
    names = QUANTITIES | {"median": timed(results, "Median"), "rmst": timed(results, "RMST")}
    medians = together(_median, arms.estimate, arms.lower, arms.upper)
    hidden = arms.estimate.isna() & ~arms.note.str.contains("not reached")
    partners = arms.groupby(["target", "study", "treatment", "source"]).adjusted_with
    partner = (", with " + arms.adjusted_with).where(partners.transform("nunique") > 1, "")
    arms = arms.assign(
        Trial=arms.study,
        Treatment=arms.treatment,
        Adjustment=(arms.method.map(METHODS) + partner).where(arms.source == "adjusted", "None"),
        column=arms.quantity.map(names) + at_time(results, arms.time),
        cell=intervals(arms).where((arms.quantity != "median") | hidden, medians),
    )
    groups = list(arms.groupby("target", sort=False))
    for target, rows in groups[:MOST_TABLES]:
        rows = rows.assign(
            published=rows.source == "published",
            order=rows.groupby(["study", "treatment"], sort=False).ngroup(),
        ).sort_values(["published", "order"], kind="stable")
        caption = f"Our arms as observed and as adjusted to {target}"
        caption += ", and then the published ones." if rows.published.any() else "."
        if (rows.quantity == "median").any() and not results.problem.settings.export.patients:
            caption += " Medians have two digits, so that none is a patient's exact time."
        _spread(
            page, rows, ["Trial", "Treatment", "Adjustment"], caption, "tables/arm_outcomes.csv"
        )
        noted = rows[(rows.note != "") & (rows.quantity != "median")]
        page.notes(dict.fromkeys(noted.treatment + " in " + noted.study + ": " + noted.note + "."))
    _rest(page, len(groups), MOST_TABLES, "populations", "tables/arm_outcomes.csv")


def _median(*numbers: float) -> str:
    shown = ["not reached" if np.isnan(value) else f"{value:.4g}" for value in numbers]
    return shown[0] if np.isnan(numbers).all() else "{} ({}, {})".format(*shown)


def _curves(page: Document, results: Results, curves: pd.DataFrame) -> None:
    page.heading("Adjusted survival curves", 2)
    groups = list(curves.groupby(["target", "method"], sort=False))
    for (target, method), rows in groups[:MOST_FIGURES]:
        word, what = "predicted", "Kaplan–Meier curves, and STC's Cox regression averaged over"
        counts = "A predicted curve has the numbers at risk of the arm that it was fitted to."
        if method == "maic":
            word, what = "weighted", "Kaplan–Meier curves, unadjusted and with MAIC's weights for"
            counts = "Weighted numbers at risk start from the arm's effective sample size."
        line = rows.groupby(["study", "treatment", "source", "adjusted_with"], sort=False).ngroup()
        if line.max() >= MOST_CURVES:
            rows = rows[(line < MOST_CURVES) | (rows.source == "published")]
            counts += " Some curves are left out; tables/adjusted_survival.csv has all."
        caption = f"{what} {target}. Bands belong to the {word} curves. {counts}"
        if not results.problem.settings.export.patients:
            caption += " Lines join the values at round times."
        page.figure(plot_adjusted_survival(rows, timed(results), word), caption)
    _rest(page, len(groups), MOST_FIGURES, "figures", "tables/adjusted_survival.csv")


def _spread(page: Document, rows: pd.DataFrame, labels: list[str], caption: str, file: str) -> None:
    """Lay out each row's ``cell`` under its ``column``. Methods share their unadjusted rows."""
    rows = rows.drop_duplicates([*labels, "column"])
    index = pd.MultiIndex.from_frame(rows[labels].drop_duplicates())
    grid = rows.pivot(index=labels, columns="column", values="cell").reindex(index)
    columns = list(rows.column.unique())
    for start in range(0, len(columns), ACROSS):
        part = grid[columns[start : start + ACROSS]].dropna(how="all").rename_axis(columns=None)
        page.table(part.reset_index(), "Continued." if start else caption, file)


def _rest(page: Document, n: int, most: int, what: str, file: str) -> None:
    if n > most:
        page.text(f"Only {most} of {n} {what} are shown; {file} has all.")
