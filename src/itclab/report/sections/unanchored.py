"""What an unanchored comparison assumes, and how much bias would overturn it."""

from itclab.analysis.results import Results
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
        "Without a common comparator, randomisation protects nothing. MAIC and STC then assume "
        "that every prognostic factor and every effect modifier is among the covariates"
        + (f" ({listed(network.covariates, 30)})" if network.covariates else "")
        + ", and that the studies measure the outcome alike. The data cannot test this, and the "
        "intervals do not allow for its failure."
    )
    page.warn(f"This analysis is unanchored. {assumption}", grave=True)
    page.heading("Unanchored comparisons")
    page.text(assumption, lead="The assumption.")
    if "tipping" not in results.tables:
        return
    rows = arranged(results, results.tables["tipping"].assign(measure="link"))
    if (rows := rows.dropna(subset="estimate")).empty:
        return
    page.bullets(
        f"{row.comparison}, {row.method} in {row.population}: "
        + (
            f"a bias of {abs(row.bias_to_include_zero):.2f} on the link scale would leave an "
            "interval that allows no difference"
            if row.bias_to_include_zero
            else "the interval already allows no difference"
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
        | {"bias_to_include_zero": "Bias to include no effect", "e_value_interval": "E-value"}
        | {"bias_to_change_sign": "Bias to reverse", "e_value": "Its E-value"},
    )
    cut = f" Only {MOST_PANELS} of {len(rows)} are drawn." * (len(rows) > MOST_PANELS)
    page.figure(plot_tipping(rows.head(MOST_PANELS)), f"Each effect as a bias is taken out.{cut}")
