"""The chosen model of heterogeneity, beside the other one."""

import pandas as pd
from scipy.special import chdtrc

from itclab.analysis.comparisons import arranged
from itclab.analysis.page import Page
from itclab.analysis.results import LABELS, OTHER_MODEL, Results
from itclab.analysis.wording import intervals, named, scale_of, with_interval

POOR_FIT = 0.01  # the chance of a residual deviance as large, if the model were right
MODELS = {
    "random": "Random effects let a treatment's effect differ between trials, and the intervals "
    "allow for that.",
    "fixed": "Fixed effects assume that a treatment has one effect in every trial, but for any "
    "covariates.",
}


def add(page: Page, results: Results) -> None:
    """Say which model was used and why, and set the other's effects and fit beside it."""
    chosen, tables, problem = results.treatment_effects, results.tables, results.problem
    if not problem.network.anchored:
        return
    page.heading("Fixed or random effects")
    reason = "The settings chose them."
    if not problem.settings.treatment_effects:
        reason = "They are used because some comparison is informed twice."
        if chosen == "fixed":
            reason = "No comparison is informed twice, so these trials cannot test that."
    page.text(MODELS[chosen], reason)
    if OTHER_MODEL in tables:
        _effects(page, results, tables[OTHER_MODEL])
    if "dic" in tables:
        _fit(page, results, pd.concat([tables["dic"], tables.get("other_model_dic")]))


def _effects(page: Page, results: Results, other: pd.DataFrame) -> None:
    scale, link = scale_of(results), results.effects.query("measure == 'link'")
    other = other.assign(other=intervals(other, scale.ratio))[[*LABELS, "other"]]
    rows = arranged(results, link.merge(other)).dropna(subset="estimate")
    rows = rows[~rows.indirect] if (~rows.indirect).any() else rows
    page.table(
        rows.assign(chosen=intervals(rows, scale.ratio)),
        f"{with_interval(results, scale.name)} under each model.",
        f"tables/{OTHER_MODEL}.csv",
        columns={"comparison": "Comparison", "method": "Method", "population": "Population"}
        | {"estimand": "Estimand", "chosen": f"{results.treatment_effects.capitalize()} (used)"}
        | {"other": results.other_model.capitalize()},
    )


def _fit(page: Page, results: Results, fits: pd.DataFrame) -> None:
    fits, network = named(fits), results.problem.network
    if results.other_fits:
        page.table(
            fits.sort_values("method", kind="stable"),
            "Each model's fit. A lower DIC is better.",
            columns={"method": "Method", "model": "Effects", "rows": "Data points"}
            | {"mean_deviance": "Mean deviance", "dic": "DIC"},
            digits=1,
        )
    # Only whole arms have a deviance of about one each.
    if network.ipd is None and network.outcome != "survival":
        used = fits[fits.model == results.treatment_effects]
        for fit in used[chdtrc(used.rows, used.mean_deviance) < POOR_FIT].itertuples():
            page.warn(
                f"{fit.method} with {fit.model} effects fits badly: its residual deviance is "
                f"{fit.mean_deviance:.0f} on {fit.rows} data points, "
                "so its intervals are too narrow.",
                grave=True,
            )
