"""An ordered outcome: its model, its cuts, and the chance of reaching each level."""

import pandas as pd

from itclab.analysis.results import Results
from itclab.data.arms import AggregateArm
from itclab.report.document import Document
from itclab.report.wording import counted, intervals, listed, named, with_interval


def describe(page: Document, results: Results) -> None:
    """Describe the model as it was fitted, for the section on methods."""
    network = results.problem.network
    if not (network.kind.levels and results.fits):
        return
    levels, link = network.kind.levels, network.kind.link(results.problem.settings.link)
    omitting = {
        arm.study
        for arm in network.apart().arms
        if isinstance(arm, AggregateArm) and network.kind.data_points(arm) < len(levels)
    }
    page.text(
        f"The outcome has the ordered levels {listed(levels, len(levels))}. On the {link.name}",
        "scale, the chance of reaching a level is a patient's predictor less that level's cut. The",
        "cuts are the same in every trial, and a treatment moves every level by the same amount.",
        f"Some levels are omitted by {counted(len(omitting), 'trial')}; each arm counts for the "
        "levels that it reports." * bool(omitting),
        "Averaged over covariates, an effect differs between levels, so ML-NMR gives a marginal "
        "effect for each." * ("mlnmr" in results.fits),
    )


def add(page: Document, results: Results) -> None:
    """Add the probabilities in each target, and the cuts."""
    tables, levels = results.tables, results.problem.network.kind.levels
    if not (levels and "parameters" in tables):
        return
    page.heading("Levels of response")
    if "level_probabilities" in tables:
        each = named(tables["level_probabilities"]).groupby(["population", "method"], sort=False)
        for (population, method), rows in each:
            _probabilities(page, results, rows, f"{method} in {population}")
    else:
        page.text("For the chance of reaching each level, declare a target that has a baseline.")
    cuts = named(tables["parameters"])
    cuts["level"] = cuts.parameter.map({f"cut[{level}]": level for level in levels})
    cuts = cuts.dropna(subset="level")
    page.table(
        cuts.assign(shown=intervals(cuts)),
        f"The cuts, on the link scale. That of {levels[0]} is 0.",
        columns={"method": "Model", "level": "Level", "shown": with_interval(results, "Cut")},
    )


def _probabilities(page: Document, results: Results, rows: pd.DataFrame, whose: str) -> None:
    grid = rows.assign(cell=intervals(rows)).pivot_table(
        "cell", "treatment", "level", aggfunc="first", sort=False
    )
    page.table(
        grid.rename_axis("Treatment"),
        f"{with_interval(results, 'Probability of reaching at least each level')}: {whose}.",
        "tables/level_probabilities.csv",
    )
    noted = rows[rows.note != ""].groupby("note", sort=False).treatment
    page.notes(f"{listed(treatments)}: {note}" for note, treatments in noted)
