"""What an unanchored comparison assumes, and how much bias would overturn it."""

from collections.abc import Iterator

from itclab.analysis.results import Results
from itclab.data.linking import linked_studies, single_arms
from itclab.mlnmr.fit import Fit
from itclab.plots.tipping import plot_tipping
from itclab.report.comparisons import arranged
from itclab.report.document import Document
from itclab.report.wording import intervals, listed, scale_of, with_interval

MOST_PANELS = 9


def add(page: Document, results: Results) -> None:
    """Add the assumption, and the tipping points."""
    network = results.problem.network
    if network.anchored:
        return
    assumption = (
        "Without a common comparator, randomisation protects nothing. The adjusted methods then "
        "assume that every prognostic factor and every effect modifier is among the covariates"
        + (f" ({listed(network.kinds, 30)})" if network.covariates else "")
        + ", and that the studies measure the outcome alike. The data cannot test this, and the "
        "intervals do not allow for its failure."
    )
    page.warn(f"This analysis is unanchored. {assumption}", grave=True)
    page.heading("Unanchored comparisons")
    page.text(assumption, lead="The assumption.")
    if (fit := results.fits.get("mlnmr")) and (linked := linked_studies(fit.network)):
        page.text(*_model(fit, linked), lead="ML-NMR.")
    if "tipping" not in results.tables:
        return
    rows = arranged(results, results.tables["tipping"].assign(measure="link"))
    if (rows := rows.dropna(subset="estimate")).empty:
        return
    conditional = rows.estimand == "conditional"
    rows = rows.assign(method=rows.method.mask(conditional, rows.method + " (conditional)"))
    page.bullets(
        f"{row.comparison}, {row.method} in {row.population}: "
        + (
            f"a bias of {abs(row.bias_to_include_zero):.2f} on the link scale would leave an "
            "interval that includes zero"
            if row.bias_to_include_zero
            else "the interval already includes zero"
        )
        + f"; a bias of {abs(row.bias_to_change_sign):.2f} would reverse the effect."
        for row in rows.itertuples()
    )
    scale = scale_of(results)
    page.table(
        rows.assign(shown=intervals(rows, scale.ratio)),
        "Tipping points. A bias is the estimate less the truth, on the link scale."
        + " An E-value is the risk ratio by which an unmeasured factor would have to be tied to "
        "both the study and the outcome to cause that bias." * bool(rows.e_value.notna().any()),
        "tables/tipping.csv",
        columns={"comparison": "Comparison", "method": "Method", "population": "Population"}
        | {"shown": with_interval(results, scale.name)}
        | {"bias_to_include_zero": "Bias to include zero", "e_value_interval": "E-value"}
        | {"bias_to_change_sign": "Bias to reverse", "e_value": "Its E-value"},
    )
    cut = f" Only {MOST_PANELS} of {len(rows)} are drawn." * (len(rows) > MOST_PANELS)
    page.figure(plot_tipping(rows.head(MOST_PANELS)), f"Each effect as a bias is taken out.{cut}")


def _model(fit: Fit, linked: list[str]) -> Iterator[str]:
    """Say what ML-NMR assumes in place of a common comparator."""
    network, model = fit.network, fit.design.model
    yield (
        f"{listed(linked, 30)} share one intercept, so their patients are taken to differ only in "
        "the covariates and the treatment."
    )
    if len(single_arms(network)) < len(network.studies):
        yield "This links only treatments that no randomised trials connect."
    if model.prognostic_effects == "shared":
        but = f", apart from {listed(model.modifiers)}" if model.modifiers else ""
        yield f"The covariates are taken to act alike under every treatment{but}."
    else:
        yield (
            "Treatments may differ in their slopes. A published arm does not show its own, so "
            "unless a class lends them, its effect is known only in its own trial's population."
        )
    if network.kind.timed and model.baseline.per == "linked":
        yield "Their hazards are taken to be proportional, given the covariates."
    elif network.kind.timed:
        yield (
            "Their hazards need not be proportional, so a hazard ratio is an average over the "
            "follow-up that they have in common."
        )
