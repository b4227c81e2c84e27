"""How MAIC's and STC's estimates move as the covariates enter one at a time."""

import pandas as pd

from itclab.analysis.results import Results
from itclab.plots.ladder import WHOSE, plot_ladder, step_name
from itclab.report.document import Document
from itclab.report.wording import METHODS, intervals, scale_of, with_interval

MOST_PANELS = 4  # for each method


def add(page: Document, results: Results) -> None:
    """Add each method's ladders: of the indirect comparisons, if there are any."""
    tables, scale, ladders = results.tables, scale_of(results), {}
    for method in (method for method in METHODS if f"{method}_ladder" in tables):
        table = tables[f"{method}_ladder"].assign(method=METHODS[method])
        ladders[method] = table if table.direct.all() else table[~table.direct]
    if not ladders:
        return
    page.heading("Adjusting one covariate at a time")
    page.text(
        "Each step adjusts for one more covariate, and the last is the reported estimate.",
        "How far a covariate moves the estimate depends on those that came before it.",
    )
    every = pd.concat(ladders.values())
    comparisons = every[WHOSE].drop_duplicates()
    drawn = comparisons.groupby("method").head(MOST_PANELS)
    cut = f" Only {len(drawn)} of {len(comparisons)} are drawn; tables/ has all."
    heading = with_interval(results, scale.name)
    page.figure(
        plot_ladder(every.merge(drawn), heading, scale.ratio),
        "The estimate at each step." + cut * (len(drawn) < len(comparisons)),
    )
    for method, table in ladders.items():
        page.table(
            table.assign(
                comparison=table.treatment + " vs " + table.comparator,
                added=table.added.map(step_name),
                effect=intervals(table, scale.ratio),
            ),
            f"{METHODS[method]}, from no adjustment to the reported estimate.",
            f"tables/{method}_ladder.csv",
            columns={"target": "Population", "comparison": "Comparison", "added": "Step"}
            | {"effect": heading, "ess": "ESS"},
            digits={"ESS": 0},
        )
