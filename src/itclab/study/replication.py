"""The rule by which a study replicates. Nothing else reads the published values."""

import math
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Literal, Self

import pandas as pd
from pydantic import model_validator

from itclab.errors import refuse
from itclab.settings import Settings
from itclab.study.results import Quantity
from itclab.validation import validate

# In SEs of one run. The difference of two independent runs has √2 times that error.
TOLERANCE = 3 * math.sqrt(2)
OUTER_LIMIT = 5 * math.sqrt(2)
PERCENT_TO_MATCH = 95


class Published(Settings):
    """A row of ``config/published/<study>.csv``, with its value as printed."""

    key: str
    value: str
    se: float | None = None
    kind: Literal["exact", "monte_carlo", "context"]

    @model_validator(mode="after")
    def _is_comparable(self) -> Self:
        if self.kind != "context" and not (
            self.se is not None and self.se >= 0 and math.isfinite(float(self.value))
        ):
            raise ValueError("a row that is compared needs a number and an se of 0 or more")
        return self

    def allowance(self, standard_errors: float) -> float:
        """Give the largest difference that is within so many SEs; for an exact row, its ``se``."""
        if self.kind == "context" or self.se is None:
            return math.nan
        if self.kind == "exact":
            return self.se
        last_digit = 10.0 ** int(Decimal(self.value).as_tuple().exponent)
        return standard_errors * self.se + last_digit / 2


def read_published(path: Path) -> list[Published]:
    """Read and check a file of published values."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    problems = [f"{path}: {key} is listed twice" for key in table.key[table.key.duplicated()]]
    rows = [
        validate(Published, {k: v for k, v in row.items() if v}, f"{path}, line {line}", problems)
        for line, row in enumerate(table.to_dict("records"), start=2)
    ]
    refuse(problems)
    return [row for row in rows if row]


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
