"""The rule by which a study replicates. Nothing else uses the published values."""

import math
from collections.abc import Mapping

import pandas as pd

from itclab.study.published import Published
from itclab.study.results import Quantity

# In SEs of one run. The difference of two independent runs has √2 times that error.
TOLERANCE = 3 * math.sqrt(2)
OUTER_LIMIT = 5 * math.sqrt(2)
PERCENT_TO_MATCH = 95


def compare(published: list[Published], quantities: Mapping[str, Quantity]) -> pd.DataFrame:
    """Set published against reproduced values.

    Returns
    -------
    DataFrame
        A row for each published value. Its ``verdict`` is ``match``, ``miss`` (beyond
        ``tolerance``), ``far`` (a Monte Carlo row beyond the outer limit), ``empty``, ``absent``
        or ``context``. ``replicates``, the same in every row, is the verdict on the study: only
        a Monte Carlo ``miss`` is forgiven, in up to 5% of those rows.
    """
    table = pd.DataFrame(
        {
            "key": row.key,
            "kind": row.kind,
            "published": row.value,
            "published_se": row.se,
            "reproduced": quantities[row.key].value if row.key in quantities else math.nan,
            "reproduced_se": quantities[row.key].se if row.key in quantities else math.nan,
            "tolerance": row.allowance(TOLERANCE),
            "verdict": _verdict(row, quantities.get(row.key)),
        }
        for row in published
    )
    exact, simulated = (table.verdict[table.kind == kind] for kind in ("exact", "monte_carlo"))
    return table.assign(
        replicates=(exact == "match").all()
        and simulated.isin(["match", "miss"]).all()
        and 100 * (simulated == "match").sum() >= PERCENT_TO_MATCH * len(simulated)
    )


def _verdict(row: Published, reproduced: Quantity | None) -> str:
    if row.kind == "context":
        return "context"
    if reproduced is None:
        return "absent"
    if isinstance(reproduced.value, str):
        raise ValueError(f"{row.key} is published as a number, but was added as text")
    if math.isnan(reproduced.value):
        return "empty"
    published = float(row.value)
    # A value that lies exactly on a limit must not fall outside it through binary rounding.
    distance = abs(reproduced.value - published) - 1e-12 * abs(published)
    if distance <= row.allowance(TOLERANCE):
        return "match"
    return "far" if row.kind == "monte_carlo" and distance > row.allowance(OUTER_LIMIT) else "miss"
