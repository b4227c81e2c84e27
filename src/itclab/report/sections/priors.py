"""Which priors matter to the effects."""

from itclab.analysis.results import PRIOR_MATTERS, Results
from itclab.report.comparisons import arranged
from itclab.report.document import Document, Gravity
from itclab.report.wording import listed

PRIORS = {
    "intercept": "the trials' baselines",
    "treatment": "the treatment effects",
    "prognostic": "the prognostic effects",
    "interaction": "the interactions",
    "heterogeneity": "the heterogeneity between trials",
    "exchange": "the spread of a class's interactions",
    "residual": "the outcome's SD",
    "baseline_shift": "the baseline that a published contrast borrows",
    "log_gap": "the gaps between the levels' cuts",
    "pseudo_events": "arms with few events",
    "smoothing": "the hazard's smoothness",
}


def add(page: Document, results: Results) -> None:
    """Add the priors that move an interval, and put them first among the warnings."""
    if not results.fits:
        return
    page.heading("Do the priors matter?")
    page.text(
        "The draws were reweighted to find what halving or doubling each prior's scale would do."
    )
    if (table := results.tables.get("prior_influence")) is None:
        page.text(
            f"No end of an interval would move by more than about {PRIOR_MATTERS} posterior SDs.",
            lead="Not much.",
        )
        return
    rows = arranged(results, table.assign(estimate=table.prior_shift))
    findings = [
        f"The prior on {PRIORS[prior]} matters to {listed(own.comparison, 4)} "
        f"({listed(own.method)}): halving or doubling its scale would move an interval's end by "
        f"about {own.prior_shift.max():.1f} posterior SDs. Its key under priors is {prior}."
        for prior, own in rows.groupby("prior")
    ]
    page.bullets(findings)
    page.text(
        "The data alone do not settle these intervals, so justify the prior or try others.",
        "Each affected estimate is listed in tables/prior_influence.csv.",
    )
    for finding in findings:
        page.warn(finding, Gravity.PRIOR)
