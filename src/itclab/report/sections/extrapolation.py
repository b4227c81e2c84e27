"""How far each target lies outside the data."""

from collections.abc import Iterator

import pandas as pd

from itclab.analysis.results import Results
from itclab.information.extrapolation import JOINTLY
from itclab.report.cells import together
from itclab.report.document import Document
from itclab.report.wording import listed, number, percent

LEAST_SHARE = 0.01  # that is worth a mention
CONSEQUENCES = {
    "individual data": "so any effect there is extrapolated",
    "trial means": "so no mixture of the trials resembles it",
}
COLUMNS = {
    "target": "Target",
    "against": "Against",
    "covariate": "Covariate",
    "target_mean": "Target's mean",
    "range": "Data's range",
    "distance": "From the mean",
    "beyond": "Beyond the range",
    "share_beyond": "People beyond it",
    "inside": "Inside",
}


def add(page: Document, results: Results) -> None:
    """Add where each target lies, among the patients and among the trials."""
    if (table := results.tables.get("extrapolation")) is None:
        return
    page.heading("How far the targets lie from the data")
    page.bullets(list(_findings(page, table)))
    span = together(lambda low, high: f"{number(low)} to {number(high)}", table.low, table.high)
    exact = results.problem.settings.export.patients
    page.table(
        table.assign(range=span.where(table.low.notna())),
        "Each target's means among the patients, and among the trials' means. Distances are in "
        "patient SDs. Jointly, the distance is Mahalanobis's and the range is the convex hull. "
        "The share of its people beyond the patients' range follows from its means, SDs and "
        "margins; jointly, it counts those beyond in any covariate."
        + " The patients' range is rounded inwards."
        * (not exact),
        "tables/extrapolation.csv",
        columns=COLUMNS,
        digits={
            "Target's mean": number,
            "From the mean": 2,
            "Beyond the range": 2,
            "People beyond it": percent,
        },
    )


def _findings(page: Document, table: pd.DataFrame) -> Iterator[str]:
    # Patients, where there are any, say more about effect modification than trials' means do.
    decisive = table.against.iloc[0]
    for (target, against), rows in table.groupby(["target", "against"], sort=False):
        joint, each = rows[rows.covariate == JOINTLY].iloc[0], rows[rows.covariate != JOINTLY]
        people = _people_beyond(joint, each)
        if rows.inside.all():
            distance = f"{joint.distance:.2f} SDs from their centre"
            yield f"Target {target} lies inside the {against}, {distance}.{people}"
            continue
        where = listed(each.covariate[~each.inside]) or "the covariates taken together"
        far = f"{joint.beyond:.2f} SDs" if joint.beyond >= 0.005 else "just"
        text = (
            f"Target {target} lies {far} outside the {against}, in {where}, "
            f"{CONSEQUENCES[against]}.{people}"
            if joint.beyond
            else f"Target {target} lies partly outside the {against}, in {where}, so effects "
            f"there are partly extrapolated.{people}"
        )
        if against == decisive:
            page.warn(text)
        yield text


def _people_beyond(joint: pd.Series, each: pd.DataFrame) -> str:
    """Return a sentence on the target's people whom no patient resembles, if there are any."""
    if not joint.share_beyond >= LEAST_SHARE:
        return ""
    sides = [
        f"{share:.0%} have {row.covariate} {side} (about {limit:g})"
        for row in each.itertuples()
        for share, side, limit in (
            (row.share_below, "below the lowest", row.low),
            (row.share_above, "above the highest", row.high),
        )
        if share >= LEAST_SHARE
    ]
    detail = f": {listed(sides)}" if sides else ""
    return f" Of its people, {joint.share_beyond:.0%} are beyond the patients' range{detail}."
