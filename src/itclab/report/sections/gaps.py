"""Covariates that were imputed for patients, or borrowed for a paper, and what that costs."""

import pandas as pd

from itclab.analysis.gaps.borrowed import MOST_MOVED, unreported
from itclab.analysis.results import Results
from itclab.mlnmr.mixing import MixedFit
from itclab.report.comparisons import arranged
from itclab.report.document import Document
from itclab.report.wording import (
    METHODS,
    intervals,
    listed,
    percent,
    scale_of,
    sentence,
    with_interval,
)

WHOSE = {"comparison": "Comparison", "method": "Method", "population": "Population"}
WHOSE |= {"estimand": "Estimand"}
MUCH_MISSING = 0.5  # of an arm's values, or of an effect's information
NOTICEABLE = 0.25  # SEs, by which a borrowed SD must move an estimate to earn a warning


def add(page: Document, results: Results) -> None:
    """Add what was imputed and what was borrowed, if anything was."""
    tables = results.tables
    if results.problem.imputations or "borrowed" in tables:
        page.heading("Gaps in the data")
    if results.problem.imputations:
        _imputed(page, results, tables["imputed"])
        if "missing_information" in tables:
            _information(page, results, tables["missing_information"])
    if "borrowed" in tables:
        _borrowed(page, results, tables["borrowed"])


def _imputed(page: Document, results: Results, counts: pd.DataFrame) -> None:
    problem, counts = results.problem, counts.assign(share=counts.imputed / counts.patients)
    assumption = (
        "This assumes that they are missing at random, given the treatment, the outcome and the "
        "other covariates, which the data cannot test."
    )
    names, m = listed(counts.covariate), len(problem.imputations)
    page.warn(f"Missing values of {names} were imputed {m} times. {assumption}")
    page.heading("Imputed covariates", 2)
    page.text(
        f"Each missing value of {names} was imputed {m} times, with the value of a similar patient",
        "of the same trial (predictive mean matching, with chained equations in each arm).",
        assumption,
    )
    mixtures = [(n, len(fit.parts)) for n, fit in results.fits.items() if isinstance(fit, MixedFit)]
    single = [name for name, table in results.tables.items() if "imputation" in table]
    page.text(
        *(f"{METHODS[name]} mixes the draws of {n} imputations." for name, n in mixtures),
        f"The {'other ' * bool(mixtures)}estimates are pooled by Rubin's rules. Descriptions and",
        "diagnostics, such as effective sample sizes, are averages over the imputations.",
        "Imputed values decide which patients are included, so every method is pooled."
        if problem.patients_vary
        else "A method that uses no covariates is run once, on all patients.",
        "Checks come from one imputation only, as the column imputation marks in these tables: "
        f"{listed(single, 30)}." * bool(single),
    )
    page.table(
        counts.assign(within=counts.within.where(counts.imputed > 0, "")),
        "Imputed values. An arm with few known values takes donors from its whole trial.",
        "tables/imputed.csv",
        columns={"study": "Study", "treatment": "Treatment", "covariate": "Covariate"}
        | {"patients": "Patients", "imputed": "Imputed", "share": "Share", "within": "Donors from"},
        digits={"Patients": 0, "Imputed": 0, "Share": percent},
    )
    thin = counts[(counts.share > MUCH_MISSING) | ((counts.within != "arm") & (counts.imputed > 0))]
    if len(thin):
        arms = listed(thin.covariate + " in " + thin.study + " on " + thin.treatment, 4)
        page.warn(f"Few values are known of {arms}, so the results lean on the imputation model.")


def _information(page: Document, results: Results, table: pd.DataFrame) -> None:
    rows = arranged(results, table.query("measure == 'link'").assign(estimate=0.0))
    if len(most := rows[rows.missing_information > MUCH_MISSING]):
        page.warn(
            f"Over half the information on {listed(most.comparison, 4)} ({listed(most.method)}) is "
            "missing. Raise imputations, and read these estimates with care."
        )
    page.table(
        rows,
        "The share of the information on each effect that the gaps cost, and the Monte Carlo error "
        "on the link scale that more imputations would remove.",
        "tables/missing_information.csv",
        columns=WHOSE
        | {"imputations": "Imputations", "missing_information": "Missing information"}
        | {"monte_carlo_error": "Monte Carlo error"},
        digits={"Imputations": 0, "Missing information": percent},
    )


def _borrowed(page: Document, results: Results, table: pd.DataFrame) -> None:
    gaps, scale = results.problem.network.papers.borrowed, scale_of(results)
    rows = arranged(results, table.query("measure == 'link'"))
    what = sentence(unreported(gaps))
    what = f"{what[0].upper()}{what[1:]} For {listed(table.method.map(METHODS))}, what is not "
    what += "reported is borrowed from the other trials, and the intervals take it as known."
    changed = rows[rows.conclusion_changes]
    verdict = "Moving it by half an SD changes no conclusion."
    if len(changed):
        verdict = (
            f"Moving it by half an SD changes the conclusion for {listed(changed.comparison, 4)} "
            f"({listed(changed.method)})."
        )
    if rows.largest_move.isna().any():
        verdict += " Some effects could not be estimated once it was moved."
    if (rows.moved == "mean").any() or len(changed) or not (rows.largest_move < NOTICEABLE).all():
        page.warn(f"{what} {verdict}", grave=bool(len(changed)))
    page.heading("Covariates that a paper does not report", 2)
    many = len({gap.covariate for gap in gaps}) > MOST_MOVED
    page.text(
        what,
        verdict,
        f"The largest move is {rows.largest_move.max():.2f} standard errors."
        * bool(rows.largest_move.notna().any()),
        "The last covariates are moved together, so their effects may cancel." * many,
    )
    shown = {
        way: intervals(
            rows.filter(regex=f"_{way}$").rename(columns=lambda name: name.split("_")[0]),
            scale.ratio,
        )
        for way in ("down", "up")
    }
    page.table(
        rows.assign(
            **shown,
            whose=rows.method + " in " + rows.population + ", " + rows.estimand,
            shown=intervals(rows, scale.ratio),
            covariate=rows.covariate.mask(rows.moved == "sd", "SD of " + rows.covariate),
            mark=rows.conclusion_changes.map({True: "changes", False: "holds"}),
        ),
        f"{with_interval(results, scale.name)}, with what is borrowed moved by half an SD."
        + " A borrowed SD is divided and multiplied by 1.5." * bool((rows.moved == "sd").any())
        + " A conclusion is whether the interval shows a difference, and in which direction.",
        "tables/borrowed.csv",
        columns={"comparison": "Comparison", "whose": "Estimate", "covariate": "Moved"}
        | {"mark": "Conclusion", "down": "Down", "shown": "As borrowed", "up": "Up"},
    )
