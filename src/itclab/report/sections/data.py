"""The network, the data as read, and the balance of covariates between trials."""

from dataclasses import replace

import pandas as pd

from itclab.analysis.results import Results
from itclab.data.arms import PatientArm
from itclab.plots.network import plot_network
from itclab.report.cells import together
from itclab.report.document import Document
from itclab.report.wording import counted, listed, mean_and_sd, number, percent

MOST_DRAWN = 60  # treatments
ACROSS = 6  # covariates in one table
SOURCES = {
    "fitted": ("*", "Fitted to the quantiles that are reported."),
    "borrowed": ("†", "Not reported, and borrowed from the other trials."),
}
ARMS = {
    "study": "Study",
    "treatment": "Treatment",
    "class": "Class",
    "data": "Data",
    "n": "Patients",
    "events": "Events",
    "exposure": "Exposure",
    "follow_up": "Last time",
    "mean": "Mean",
    "se": "SE",
}


def outline(results: Results) -> str:
    """Say in a line what the network holds."""
    network = results.problem.network
    own = len({arm.study for arm in network.arms if isinstance(arm, PatientArm)})
    return (
        f"{network.outcome.capitalize()} outcome; {counted(len(network.treatments), 'treatment')} "
        f"in {counted(len(network.studies), 'trial')}, {own or 'none'} with individual data"
    )


def add(page: Document, results: Results) -> None:
    """Add the network, its arms, any patients left out, and the covariates."""
    network, tables = results.problem.network, results.tables
    page.heading("The data")
    if len(network.subnetworks) > 1:
        _pieces(page, results)
    if len(network.treatments) <= MOST_DRAWN:
        page.figure(plot_network(network), "The network. A line joins treatments in one trial.")
    else:
        page.text(f"A network of more than {MOST_DRAWN} treatments is not drawn.")
    _arms(page, results)
    if "excluded" in tables:
        _excluded(page, tables["excluded"])
    if "dropped" in tables:
        _dropped(page, tables["dropped"])
    if "balance" in tables:
        _balance(page, results, tables["balance"])


def _pieces(page: Document, results: Results) -> None:
    network = results.problem.network
    across = "No anchored method can compare across them. Check the treatments' spelling."
    if not network.anchored:
        across = "No randomised comparison joins them."
    elif network.components:
        across = "Comparisons across them assume that components add, which no data can test."
    elif results.problem.settings.class_effects:
        across = "Only class effects can compare across them, and no data can test that link."
    page.warn(text := f"The network is in {len(network.subnetworks)} pieces. {across}", grave=True)
    page.text(text)
    page.bullets(listed(piece) for piece in network.subnetworks)


def _arms(page: Document, results: Results) -> None:
    arms, unit = results.tables["arms"], results.problem.time_unit
    timed = {key: ARMS[key] + (f" ({unit})" if unit else "") for key in ("exposure", "follow_up")}
    levels = {level: f"At least {level}" for level in results.problem.network.kind.levels}
    page.table(
        arms[arms.data != "contrasts"],
        "The arms, as read.",
        "tables/arms.csv",
        columns=ARMS | timed | levels,
        digits={
            "Patients": 0,
            "Events": 0,
            "Mean": number,
            "SE": number,
            **dict.fromkeys(timed.values(), 1),
            **dict.fromkeys(levels.values(), 0),
        },
    )
    if "contrasts" in results.tables:
        page.table(
            results.tables["contrasts"],
            "The contrasts, as read, on the link scale.",
            "tables/contrasts.csv",
            columns={name: name.capitalize() for name in ("study", "treatment", "comparator")}
            | {"estimate": "Estimate", "se": "SE"},
            digits=3,
        )


def _excluded(page: Document, excluded: pd.DataFrame) -> None:
    page.heading("Entry criteria", 2)
    everyone = excluded.groupby(["study", "treatment"]).before.max().sum()
    page.text(
        f"The criteria under include left out {excluded.excluded.sum():,.0f} of our",
        f"{counted(round(everyone), 'patient')}. Every method uses only the others, even one that",
        "adjusts for nothing.",
    )
    page.table(
        excluded.sort_values(["study", "treatment"], kind="stable"),
        "Patients left out by each criterion in turn.",
        "tables/excluded.csv",
        columns={name: name.capitalize() for name in excluded} | {"criterion": "Kept if"},
        digits=0,
    )


def _dropped(page: Document, dropped: pd.DataFrame) -> None:
    page.heading("Patients left out", 2)
    dropped = dropped.assign(patients=dropped.get("patients", 1))  # or a row is a patient
    text = (
        f"Left out for lack of a covariate: {counted(dropped.patients.sum(), 'patient')} of "
        f"{listed(dropped.study)}. This can bias the results if they differ from the rest."
    )
    page.warn(text)
    page.text(text)
    counts = dropped.groupby(["study", "treatment"]).agg(
        n=("patients", "sum"), lack=("missing", listed)
    )
    page.table(
        counts.reset_index(),
        "Patients left out under missing: drop. With export: {patients: true}, tables/dropped.csv "
        "lists their rows.",
        "tables/dropped.csv",
        columns={"study": "Study", "treatment": "Treatment", "n": "Patients", "lack": "Missing"},
    )


def _balance(page: Document, results: Results, balance: pd.DataFrame) -> None:
    page.heading("Covariate balance", 2)
    network, trials = results.problem.network, balance[balance.kind == "study"]
    ranges = trials.groupby("covariate").standardised_difference.agg(lambda x: x.max() - x.min())
    if trials.population.nunique() > 1:
        page.text(
            f"The trials differ most in {ranges.idxmax()}, whose means span {ranges.max():.2f}",
            "patient SDs. In an anchored comparison, that matters if it modifies an effect.",
        )
    binary = balance.covariate.map(dict(zip(network.covariates, network.binary, strict=True)))
    cells = together(mean_and_sd, balance["mean"], balance.sd).mask(
        binary, together(percent, balance["mean"])
    )
    marks = balance.source.map({source: mark for source, (mark, _) in SOURCES.items()}).fillna("")
    cells[:] = [replace(cell, mark=mark) for cell, mark in zip(cells, marks, strict=True)]
    names = balance.population.mask(balance.kind == "target", "Target " + balance.population)
    rows = balance.assign(cell=cells, name=names).sort_values(
        "kind", ascending=False, kind="stable"
    )
    grid = rows.pivot_table("cell", "name", "covariate", aggfunc="first", sort=False)
    for start in range(0, grid.shape[1], ACROSS):
        page.table(
            grid.iloc[:, start : start + ACROSS].rename_axis("Population"),
            "Each covariate's mean (SD), or its share, in the targets and the trials.",
            "tables/balance.csv",
        )
    page.notes(" ".join(SOURCES[source]) for source in SOURCES if source in set(balance.source))
