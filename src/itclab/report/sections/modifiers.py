"""What the data say about effect modification, and whether it is shared within a class."""

from itertools import compress

import pandas as pd

from itclab.analysis.results import Results
from itclab.mlnmr.model.terms import modifier_columns
from itclab.mlnmr.sharing import DIC_CUT
from itclab.report.document import Document
from itclab.report.wording import counted, intervals, listed

ROUTES = {
    "within trials": "identified within trials, by patients who were randomised together",
    "across trials": "identified only across trials, where any other difference "
    "between those trials can confound an interaction",
    "not identified": "not identified, so that only the prior speaks",
    "assumed zero": "assumed to be zero",
}
SHARING = {
    "covariate": "Covariate",
    "pair": "Pair",
    "route": "Identified",
    "shown": "Difference (95% interval)",
    "sd": "Posterior SD",
    "prob_within": "P(in margin)",
    "delta_dic": "ΔDIC",
    "finding": "Finding",
}


def add(page: Document, results: Results) -> None:
    """Add each interaction's route and contraction, and the shared effect modifier check."""
    tables = results.tables
    if not {"interactions", "sharing"} & set(tables):
        return
    page.heading("What the adjustment rests on")
    if "interactions" in tables:
        _interactions(page, results, tables["interactions"])
    if "sharing" in tables:
        _sharing(page, tables["sharing"])


def _interactions(page: Document, results: Results, table: pd.DataFrame) -> None:
    page.heading("Evidence for each interaction", 2)
    reference, shared = results.problem.reference, results.problem.settings.interactions == "class"
    rows = table[(table.treatment == reference) | (table.comparator == reference)]
    rows = rows.assign(treatment=rows.treatment.mask(rows.treatment == reference, rows.comparator))
    page.text(
        f"An interaction is the change, with a covariate, in an effect against {reference}.",
        "A class shares its interactions by assumption, so a treatment may owe its route to "
        "another of its class." * shared,
    )
    fit = results.fits["mlnmr"]
    modifying = modifier_columns(fit.network, fit.design.model)
    if others := list(compress(fit.network.covariates, ~modifying)):
        page.text(f"By assumption, no effect changes with {listed(others, 30)}.")
    rows, findings = rows[~rows.covariate.isin(others)], []
    for route, own in rows.groupby("route", sort=False):
        findings.append(
            f"{len(own)} of {counted(len(rows), 'interaction')}, for {listed(own.treatment)}: "
            f"{ROUTES[route]}."
        )
        if route in ("across trials", "not identified"):
            page.warn(f"ML-NMR: {findings[-1]}")
    page.bullets(findings)
    keys = ["covariate", "route", "contraction", "target_ratio"]
    alike = rows.round(6).groupby(keys, sort=False, dropna=False).treatment.agg(listed)
    page.table(
        alike.reset_index(),
        "What identifies each interaction. Contraction is the posterior SD over the prior SD: 1 if "
        "the data add nothing. The last column is the data's precision over the prior's.",
        "tables/interactions.csv",
        columns={"covariate": "Covariate", "treatment": "Treatments", "route": "Identified"}
        | {"contraction": "Contraction", "target_ratio": "Data to prior"},
    )
    page.text(
        "An interaction that is identified across trials can be precise and still be confounded.",
        lead="Contraction measures information, not bias.",
    )


def _sharing(page: Document, table: pd.DataFrame) -> None:
    page.heading("Are effect modifiers shared?", 2)
    table = table.assign(pair=table.treatment + " vs " + table.comparator, shown=intervals(table))
    lead, text = _conclusion(table)
    page.text(text, lead=lead)
    if (table.finding != "within margin").any():
        page.warn(f"Shared effect modifiers: {lead[0].lower()}{lead[1:]} {text}")
    blind = table.route == "not identified"
    page.bullets(
        f"{pair} cannot be checked for {listed(rows.covariate)}."
        for pair, rows in table[blind].groupby("pair", sort=False)
    )
    margin = f", as is the margin of {table.margin.iloc[0]:g}" * bool(table.margin.notna().any())
    page.table(
        table[~blind].sort_values("finding", kind="stable"),
        "Each covariate's interactions are freed in turn. A difference between two treatments of a "
        f"class is on the link scale, per SD of the covariate{margin}. An alarm is an "
        f"interval that excludes zero, or a fall in DIC of more than {DIC_CUT}. The reason for "
        "each finding is in tables/sharing.csv.",
        "tables/sharing.csv",
        columns=SHARING,
    )


def _conclusion(table: pd.DataFrame) -> tuple[str, str]:
    alarms, open_ = (table[table.finding == name] for name in ("alarm", "inconclusive"))
    if len(alarms):
        return "The check raises an alarm.", _alarm(alarms, len(table))
    margin = table.margin.iloc[0]
    if open_.empty:
        return "The data support sharing.", (
            f"Every difference is very probably within the margin of {margin:g}."
        )
    blind = open_.route == "not identified"
    text = (
        f"In {len(open_)} of {counted(len(table), 'comparison')} the check cannot rule out a "
        "difference that matters."
    )
    if blind.any():
        text += f" In {blind.sum()} the data do not identify the difference at all."
    if pd.isna(margin):
        text += " No margin was declared, so the check's power is unknown."
    elif not blind.all():
        text += (
            f" The posterior SD{' of the rest' * bool(blind.any())} is up to "
            f"{open_.sd[~blind].max():.2f}, against a margin of {margin:g}."
        )
    return "No alarm, but no reassurance.", text


def _alarm(alarms: pd.DataFrame, comparisons: int) -> str:
    # A change in DIC belongs to a covariate, and singles out no pair.
    clear = alarms[(alarms.lower > 0) | (alarms.upper < 0)]
    better = alarms.covariate[alarms.delta_dic < -DIC_CUT]
    sentences = []
    if len(better):
        sentences.append(f"Freeing {listed(better)} lowers DIC by more than {DIC_CUT}.")
    if len(clear):
        sentences.append(
            f"The interval excludes zero in {len(clear)} of {counted(comparisons, 'comparison')}, "
            "with no correction for their number: "
            f"{listed(clear.covariate + ' (' + clear.pair + ')', 4)}."
        )
    return " ".join([*sentences, "Results that share these interactions may be biased."])
