"""How the effects change with features of whole trials."""

import pandas as pd

from itclab.analysis.results import Results
from itclab.mlnmr.estimability import CLASS_SLOPE
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.model.moderation import RISK
from itclab.plots.bubbles import plot_bubbles
from itclab.report.document import Document
from itclab.report.wording import intervals, listed, scale_of, with_interval

MOST_PANELS = 6
SHARING = {
    "independent": "Each treatment has its own slope.",
    "class": "The treatments of a class share one slope.",
    "exchangeable": "The treatments of a class draw their slopes from one distribution.",
}


def add(page: Document, results: Results) -> None:
    """Add the slopes of a meta-regression, and a bubble plot for each moderator."""
    if not ((fit := results.fits.get("nma")) and fit.design.moderators.names):
        return
    page.heading("Meta-regression")
    page.text(
        "A slope compares trials, which were not randomised to their values. It may reflect",
        "anything else in which they differ, and need not hold among patients.",
    )
    scale, tables = scale_of(results), results.tables
    name = f"log {scale.name.lower()}" if scale.ratio else scale.name.lower()
    if (slopes := tables.get("slopes")) is not None:
        _slopes(page, results, slopes, name)
    lines = tables.get("moderator_lines", pd.DataFrame(columns=["moderator"]))
    for moderator in fit.design.moderators.names if "moderator_trials" in tables else []:
        trials = tables["moderator_trials"]
        if (trials := trials[trials.moderator == moderator]).empty:
            continue
        sizes = trials.groupby(["treatment", "comparator"]).study.transform("size")
        trials = trials.loc[sizes.sort_values(ascending=False, kind="stable").index]
        panel = trials.groupby(["treatment", "comparator"], sort=False).ngroup()
        shown = trials[panel < MOST_PANELS].assign(moderator=_name(fit, moderator, "Observed"))
        caption = (
            f"Each trial's {name} against {_name(fit, moderator)}. A larger bubble is more "
            "precise. In blue is the whole network's fit with its interval, where the data "
            "identify it."
        )
        if len(fit.design.moderators.names) > 1:
            caption += " It holds the other moderators at their means."
        if moderator == RISK:
            caption += " Bubbles stand at the observed value, so chance alone tilts them downwards."
        if panel.max() >= MOST_PANELS:
            caption += f" These are the {MOST_PANELS} of {panel.max() + 1} pairs with most trials."
        figure = plot_bubbles(shown, lines[lines.moderator == moderator], name.capitalize())
        page.figure(figure, caption)


def describe(page: Document, results: Results) -> None:
    """Say what the effects depend on, and where they are given."""
    if not ((fit := results.fits.get("nma")) and (names := fit.design.moderators.names)):
        return
    model = fit.design.model
    page.text(
        f"In NMA the effects change with {listed(_name(fit, name) for name in names)}.",
        "That is the trial's true value, estimated with the rest, and not the one that it observed."
        * bool(model.baseline_risk),
        SHARING[model.interactions],
        "Effects are given at each target's values."
        if results.problem.targets
        else "There is no target, so effects are given at the trials' mean.",
    )


def _slopes(page: Document, results: Results, slopes: pd.DataFrame, name: str) -> None:
    fit = results.fits["nma"]
    rows = slopes.assign(shown=intervals(slopes))
    if fit.design.model.interactions == "class":
        rows["treatment"] = rows.treatment.map(fit.network.classes)
        rows = rows.drop_duplicates(["moderator", "treatment"]).replace({"note": {CLASS_SLOPE: ""}})
    caption = f"The change in the {name} against {results.problem.reference}, for each unit."
    for moderator, levels in fit.design.moderators.levels.items():
        caption += f" Each level of {moderator} is compared with {levels[0]}."
    if fit.design.model.baseline_risk:
        caption += f" A unit of baseline_risk is one on the {fit.design.link.name} scale."
    page.table(
        rows,
        caption,
        "tables/slopes.csv",
        columns={"moderator": "Moderator", "treatment": "Of"}
        | {"shown": with_interval(results, "Slope"), "note": "Note"},
    )


def _name(fit: Fit, moderator: str, start: str = "the") -> str:
    if moderator != RISK:
        return moderator
    what = "risk" if fit.design.link.bounded else "mean outcome"
    return f"{start} {what} under {fit.design.model.baseline_risk}"
