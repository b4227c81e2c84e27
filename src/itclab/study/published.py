"""A study's file of published values. The Snakefile checks it, so pandas stays out."""

import csv
import math
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from itclab.errors import InputError, refuse
from itclab.settings import Settings
from itclab.validation import validate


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
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path}: should be saved as UTF-8") from None
    reader = csv.DictReader(lines)
    rows: list[Published] = []
    problems: list[str] = []
    for cells in reader:
        source = f"{path}, line {reader.line_num}"
        if None in cells:
            problems.append(f"{source}: there are more values than columns")
        elif row := validate(Published, {k: v for k, v in cells.items() if v}, source, problems):
            rows.append(row)
    keys = Counter(cells.get("key") for cells in csv.DictReader(lines))
    if not keys:
        problems.append(f"{path}: holds no values")
    refuse([f"{path}: {key} is listed twice" for key in keys if key and keys[key] > 1] + problems)
    return rows
