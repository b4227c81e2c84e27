"""The pooled contrasts' heterogeneity, and the effects of components."""

import pandas as pd

from itclab.analysis.results import Results
from itclab.report.document import Document
from itclab.report.wording import intervals, listed, named, p_value, scale_of, with_interval

ALPHA = 0.05
TESTS = {
    "additive": "Fit of the additive model",
    "standard": "Heterogeneity and inconsistency",
    "difference": "Additivity",
}


def add(page: Document, results: Results) -> None:
    """Add each bridge's statistics, and each method's component effects."""
    tables = results.tables
    if "bridge_statistics" in tables:
        page.heading("Heterogeneity" + " and additivity" * bool(results.problem.network.components))
        _statistics(page, results, named(tables["bridge_statistics"]))
    if "bridge_slopes" in tables:
        _slopes(page, results, tables["bridge_slopes"])
    if "components" in tables:
        page.heading("Component effects")
        page.text("A component is assumed to have one effect, whatever it is added to.")
        rows, scale = named(tables["components"]), scale_of(results)
        page.table(
            rows.assign(shown=intervals(rows, scale.ratio)).sort_values("component", kind="stable"),
            "The effect of adding each component.",
            "tables/components.csv",
            columns={"component": "Component", "method": "Method", "population": "Population"}
            | {"shown": with_interval(results, scale.name), "note": "Note"},
        )


def _slopes(page: Document, results: Results, slopes: pd.DataFrame) -> None:
    scale, problem = scale_of(results), results.problem
    shared = problem.settings.interactions != "independent"
    page.heading("Moderators in the bridge", 2)
    page.text(
        f"The bridge regresses the trials' effects on {listed(problem.network.moderators)}, with",
        "one set of slopes for each class." if shared else "slopes of its own for each treatment.",
        "Its τ, I² and Q are what that leaves unexplained. A slope compares trials, which were",
        "not randomised to their moderators, so it need not hold for patients.",
    )
    change = f"Factor on the {scale.name.lower()}" if scale.ratio else "Change in the effect"
    page.table(
        slopes.assign(shown=intervals(slopes, scale.ratio)),
        f"How each effect against {problem.reference} changes with one more unit of a moderator, "
        "or from one category to another.",
        "tables/bridge_slopes.csv",
        columns={"moderator": "Moderator", "treatment": "Treatment"}
        | {"shown": with_interval(results, change), "p_value": "p", "note": "Note"},
        digits={"p": p_value},
    )


def _statistics(page: Document, results: Results, fits: pd.DataFrame) -> None:
    components = bool(results.problem.network.components)
    # Without components the additive model is the standard one.
    tests = TESTS if components else {"additive": TESTS["standard"]}
    rows, findings = [], []
    for fit in fits.to_dict("records"):
        who = f"{fit['method']}, {fit['population']}"
        findings.append(f"{who}: {_heterogeneity(fit)}{_additivity(fit) * components}")
        if components and fit["p_difference"] < ALPHA:
            page.warn(f"{who}:{_additivity(fit)}")
        rows += [
            (who, name, fit[f"q_{key}"], int(fit[f"df_{key}"]), fit[f"p_{key}"])
            for key, name in tests.items()
            if pd.notna(fit[f"df_{key}"])
        ]
    page.bullets(findings)
    page.table(
        pd.DataFrame(rows, columns=["Fit", "Test", "Q", "df", "p"]),
        "Cochran's Q. The contrasts that were pooled are in tables/bridge_edges.csv.",
        digits={"Q": 2, "p": p_value},
    )


def _heterogeneity(fit: dict) -> str:
    if not fit["df_additive"]:
        return "no degrees of freedom are left, so heterogeneity cannot be measured."
    verdict = "disagree by more" if fit["p_additive"] < ALPHA else "are not shown to differ by more"
    return (
        f"the trials {verdict} than chance (I² {fit['i2']:.0%}); the fit uses τ = {fit['tau']:.3f}."
    )


def _additivity(fit: dict) -> str:
    if pd.isna(fit["p_difference"]):
        return " These data cannot test that the components add."
    verdict = "reject" if fit["p_difference"] < ALPHA else "do not reject"
    return f" The data {verdict} additivity."
