"""How far each target lies outside the data."""

from collections.abc import Iterator

import pandas as pd

from itclab.analysis.page import Page
from itclab.analysis.results import Results
from itclab.analysis.wording import listed, number
from itclab.information.extrapolation import JOINTLY

CONSEQUENCES = {
    "individual data": "so any effect there is extrapolated",
    "trial means": "so no mixture of the trials resembles it",
}
COLUMNS = {
    "target": "Target",
    "against": "Against",
    "covariate": "Covariate",
    "own": "Target's mean",
    "range": "Data's range",
    "distance": "From the mean",
    "beyond": "Beyond the range",
    "inside": "Inside",
}


def add(page: Page, results: Results) -> None:
    """Add where each target's means lie, among the patients and among the trials."""
    if (table := results.tables.get("extrapolation")) is None:
        return
    page.heading("How far the targets lie from the data")
    page.bullets(list(_findings(page, table)))
    span = (table.low.map(number) + " to " + table.high.map(number)).where(table.low.notna())
    page.table(
        table.assign(own=table.target_mean.map(number), range=span),
        "Each target's means among the patients, and among the trials' means. Distances are in "
        "patient SDs. Jointly, the distance is Mahalanobis's and the range is the convex hull.",
        "tables/extrapolation.csv",
        columns=COLUMNS,
    )


def _findings(page: Page, table: pd.DataFrame) -> Iterator[str]:
    # Patients, where there are any, say more about effect modification than trials' means do.
    decisive = table.against.iloc[0]
    for (target, against), rows in table.groupby(["target", "against"], sort=False):
        joint, each = rows[rows.covariate == JOINTLY].iloc[0], rows[rows.covariate != JOINTLY]
        if joint.inside:
            distance = f"{joint.distance:.2f} SDs from their centre"
            yield f"Target {target} lies inside the {against}, {distance}."
            continue
        where = listed(each.covariate[~each.inside]) or "the covariates taken together"
        far = f"{joint.beyond:.2f} SDs" if joint.beyond >= 0.005 else "just"
        text = (
            f"Target {target} lies {far} outside the {against}, in {where}, "
            f"{CONSEQUENCES[against]}."
        )
        if against == decisive:
            page.warn(text)
        yield text
