"""Survival curves, restricted means, and whether hazards are proportional."""

import pandas as pd

from itclab.analysis.results import Results
from itclab.plots.survival import plot_fitted_survival, plot_kaplan_meier, plot_target_survival
from itclab.report.comparisons import arranged, side_by_side
from itclab.report.document import Document
from itclab.report.wording import METHODS, intervals, listed, named, p_value, timed, with_interval

MOST_PANELS = 12
MOST_TARGETS = 4


def add(page: Document, results: Results) -> None:
    """Add the curves in the trials and the targets, and the check of proportional hazards."""
    tables = results.tables
    if not results.problem.network.kind.timed:
        return
    page.heading("Survival")
    if "observed_survival" in tables:
        page.heading("In the trials", 2)
        _trials(page, results, next((m for m in ("mlnmr", "nma") if m in results.fits), None))
    if "mlnmr" in set(tables.get("rmst", {}).get("method", [])):
        page.heading("In the targets", 2)
        _targets(page, results, "mlnmr")
    if "proportional_hazards" in tables:
        _hazards(page, tables["proportional_hazards"])
    for method in (method for method in results.fits if method.endswith("_by_arm")):
        _by_arm(page, results, method)


def _trials(page: Document, results: Results, method: str | None) -> None:
    observed, fitted = results.tables["observed_survival"], results.tables.get("fitted_survival")
    observed, cut = _first(observed, "study", "tables/observed_survival.csv")
    if "at_risk" in observed:
        cut += " Dots are at round times; tables/observed_survival.csv has the numbers at risk."
    if method is None or fitted is None or method not in set(fitted.method):
        page.figure(plot_kaplan_meier(observed, timed(results)), f"Kaplan–Meier curves.{cut}")
        return
    fitted = fitted[(fitted.method == method) & fitted.study.isin(observed.study)]
    caption = f"Each arm's Kaplan–Meier curve, and its fit by {METHODS[method]}.{cut}"
    page.figure(plot_fitted_survival(fitted, observed, timed(results)), caption)
    if (tests := results.tables.get("hazard_fit")) is None:
        return
    failed = tests[(tests.method == method) & tests.fails]
    if failed.empty:
        page.text("In every arm that could be tested, events come when the fitted curve expects.")
        return
    text = (
        f"{METHODS[method]}'s curve departs from the data by more than chance in "
        f"{listed(failed.study + ' (' + failed.treatment + ')', 4)}; see tables/hazard_fit.csv."
    )
    page.text(text)
    page.warn(text)


def _targets(page: Document, results: Results, method: str) -> None:
    curves, means = (results.tables[name] for name in ("target_survival", "rmst"))
    curves, means = curves[curves.method == method], named(means[means.method == method])
    for name in curves.target.unique()[:MOST_TARGETS]:
        rows, cut = _first(curves[curves.target == name], "treatment", "tables/target_survival.csv")
        donor = results.problem.targets[name].baseline
        caption = f"Survival in {name} by {METHODS[method]}, on the baseline of {donor}.{cut}"
        page.figure(plot_target_survival(rows, timed(results)), caption)
    page.table(
        means.assign(shown=intervals(means)),
        "Restricted mean survival time (RMST): the area under each curve up to that time."
        + " Curves carried from one study to another rest on the unanchored assumption."
        * ("note" in means),
        "tables/rmst.csv",
        columns={"population": "Population", "treatment": "Treatment", "time": "Up to time"}
        | {"shown": with_interval(results, timed(results, "RMST"))},
        digits={"Up to time": "{:g}".format},
    )


def _hazards(page: Document, tests: pd.DataFrame) -> None:
    page.heading("Proportional hazards", 2)
    if tests.fails.any():
        page.text(
            f"Hazards are not proportional in {listed(tests.study[tests.fails])}.",
            "A hazard ratio there is only an average, which depends on the length of follow-up.",
        )
    elif tests.p_value.notna().any():
        page.text(
            "No trial that could be tested shows a hazard ratio that drifts with time.",
            "With few events the test has little power, so read the curves too.",
        )
    else:
        page.text("No trial could be tested.")
    tests = tests.sort_values("p_value", kind="stable")
    page.table(
        tests,
        "Grambsch and Therneau's test in each trial, with Holm's adjustment for their number.",
        "tables/proportional_hazards.csv",
        columns={"study": "Study", "chi_square": "χ²", "df": "df", "p_value": "p"}
        | {"adjusted_p_value": "Adjusted p", "fails": "Fails", "note": "Note"},
        digits={"χ²": 2, "df": 0, "p": p_value, "Adjusted p": p_value},
    )


def _by_arm(page: Document, results: Results, method: str) -> None:
    page.heading("With a baseline for each arm", 2)
    page.text(
        "The model was refitted without assuming proportional hazards. It then has no hazard",
        "ratio, and compares only the arms of the trial that lends a target its baseline.",
    )
    tables = results.tables
    if "observed_survival" in tables:
        _trials(page, results, method)
    if method in set(tables.get("rmst", {}).get("method", [])):
        _targets(page, results, method)
    if "by_arm_effects" in tables and tables["by_arm_effects"].get("estimate") is not None:
        effects = arranged(results, tables["by_arm_effects"]).dropna(subset="estimate")
        for _, rows in effects.groupby("measure", sort=False):
            side_by_side(page, results, rows, "with a baseline by arm", "tables/by_arm_effects.csv")


def _first(curves: pd.DataFrame, column: str, file: str) -> tuple[pd.DataFrame, str]:
    """Keep as many curves as a figure can show, and say so if that is not all."""
    names = curves[column].unique()
    cut = f" Only {MOST_PANELS} of {len(names)} are drawn; {file} has all."
    return curves[curves[column].isin(names[:MOST_PANELS])], cut * (len(names) > MOST_PANELS)
