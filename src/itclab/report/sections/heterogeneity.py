"""The chosen model of heterogeneity, beside the other one."""

import pandas as pd
from scipy.special import chdtrc

from itclab.analysis.results import LABELS, OTHER_MODEL, PREDICTION, Results
from itclab.report.cells import together
from itclab.report.comparisons import arranged
from itclab.report.document import Document
from itclab.report.wording import intervals, listed, named, percent, scale_of, with_interval

POOR_FIT = 0.01  # the chance of a residual deviance as large, if the model were right
MODELS = {
    "random": "Random effects let a treatment's effect differ between trials, and the intervals "
    "allow for that.",
    "fixed": "Fixed effects assume that a treatment has one effect in every trial, apart from what "
    "the covariates explain.",
}


def add(page: Document, results: Results) -> None:
    """Say which model was used and why, and set the other's effects and fit beside it."""
    chosen, tables, problem = results.treatment_effects, results.tables, results.problem
    if not problem.network.anchored:
        return
    page.heading("Fixed or random effects")
    reason = "The settings chose them."
    if not problem.settings.treatment_effects:
        reason = "They are the default here, since trials or a loop of them repeat a comparison."
        if chosen == "fixed":
            reason = (
                "No trial or loop of trials repeats a comparison, so the data cannot test that."
            )
    page.text(MODELS[chosen], reason)
    if OTHER_MODEL in tables:
        _effects(page, results, tables[OTHER_MODEL])
    if "pooled_heterogeneity" in tables:
        page.table(
            named(tables["pooled_heterogeneity"]),
            "The SD of an effect between trials, τ, on the link scale. With random effects, every "
            "leg of a comparison carries it, and intervals also allow for its uncertainty, which "
            "few degrees of freedom make large. I² is the share of the trials' variation that is "
            "beyond chance.",
            "tables/pooled_heterogeneity.csv",
            columns={"method": "Method", "population": "Population", "estimand": "Estimand"}
            | {"tau": "τ", "i2": "I²", "q": "Q", "df": "df"},
            digits={"I²": percent, "Q": 2},
        )
    if "posterior_heterogeneity" in tables:
        _spread(page, results, named(tables["posterior_heterogeneity"]))
    if "dic" in tables:
        _fit(page, results, pd.concat([tables["dic"], tables.get("other_model_dic")]))
    _predictions(page, results)


def _predictions(page: Document, results: Results) -> None:
    if (effects := results.effects.dropna(subset=PREDICTION)).empty:
        return
    rows, scale = arranged(results, effects), scale_of(results)
    rows = rows[~rows.indirect] if (~rows.indirect).any() else rows
    new = rows.assign(lower=rows.prediction_lower, upper=rows.prediction_upper)
    page.heading("The effect in a new trial", 2)
    doubtful = listed(rows.comparison[_clear(rows) & ~_clear(new)], 4)
    page.text(
        "The usual interval is for the mean effect over trials. A prediction interval is for the",
        "true effect in one new trial like them, so it adds the spread between trials.",
        f"For {doubtful}, some method shows a difference on average, but a new trial's effect "
        "could lie on either side." * bool(doubtful),
    )
    page.table(
        rows.assign(mean=intervals(rows, scale.ratio), new=intervals(new, scale.ratio)),
        f"{with_interval(results, scale.name)}, on average and in a new trial.",
        "effects.csv",
        columns={"comparison": "Comparison", "method": "Method", "population": "Population"}
        | {"estimand": "Estimand", "mean": "Mean effect", "new": "In a new trial"},
    )


def _effects(page: Document, results: Results, other: pd.DataFrame) -> None:
    scale, link = scale_of(results), results.effects.query("measure == 'link'")
    other = other.dropna(subset="estimate")
    other = other.assign(other=intervals(other, scale.ratio), other_clear=_clear(other))
    rows = arranged(results, link.merge(other[[*LABELS, "other", "other_clear"]]))
    if (rows := rows.dropna(subset="estimate")).empty:
        return
    if len(changed := rows[_clear(rows) != rows.other_clear]):
        page.text(
            f"For {listed(changed.comparison, 4)} ({listed(changed.method)}), only one of the two",
            "models gives an interval that shows a difference.",
            lead="The choice matters.",
        )
    else:
        page.text("The two models agree on which intervals show a difference.")
    rows = rows[~rows.indirect] if (~rows.indirect).any() else rows
    page.table(
        rows.assign(chosen=intervals(rows, scale.ratio)),
        f"{with_interval(results, scale.name)} under each model.",
        f"tables/{OTHER_MODEL}.csv",
        columns={"comparison": "Comparison", "method": "Method", "population": "Population"}
        | {"estimand": "Estimand", "chosen": f"{results.treatment_effects.capitalize()} (used)"}
        | {"other": results.other_model.capitalize()},
    )


def _clear(effects: pd.DataFrame) -> pd.Series:
    return (effects.lower > 0) | (effects.upper < 0)


def _spread(page: Document, results: Results, taus: pd.DataFrame) -> None:
    tau = taus.assign(estimate=taus.tau, lower=taus.tau_lower, upper=taus.tau_upper)
    shares = together("{:.0%} ({:.0%}, {:.0%})".format, taus.i2, taus.i2_lower, taus.i2_upper)
    page.table(
        taus.assign(shown=intervals(tau), share=shares.where(taus.i2.notna())),
        "The posterior of τ, the SD of treatment effects between trials, on the link scale, under "
        "random effects. I² is its share of the variance of a typical trial's estimate.",
        columns={"method": "Model", "shown": with_interval(results, "τ")}
        | {"share": with_interval(results, "I²")},
    )


def _fit(page: Document, results: Results, fits: pd.DataFrame) -> None:
    fits, network = named(fits), results.problem.network
    if results.other_fits:
        page.table(
            fits.sort_values("method", kind="stable"),
            "Each model's fit. A lower DIC is better, and a gap of less than 5 means little.",
            columns={"method": "Method", "model": "Effects", "rows": "Data points"}
            | {"mean_deviance": "Mean deviance", "dic": "DIC"},
            digits=1,
        )
    # Only whole arms have a deviance of about one each.
    if network.ipd is None and not network.kind.timed:
        used = fits[fits.model == results.treatment_effects]
        for fit in used[chdtrc(used.rows, used.mean_deviance) < POOR_FIT].itertuples():
            page.warn(
                f"{fit.method} with {fit.model} effects fits badly: its residual deviance is "
                f"{fit.mean_deviance:.0f} on {fit.rows} data points, "
                "so its intervals are too narrow.",
                grave=True,
            )
