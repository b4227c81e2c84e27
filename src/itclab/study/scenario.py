"""One combination of a study's factors."""

from dataclasses import dataclass
from typing import Any

from itclab.settings import Settings

# The columns that the workflow gives every row, besides the factors.
OWN_COLUMNS = ("arm", "replicate", "failure")


@dataclass(frozen=True)
class Scenario:
    """The levels of the data and analysis factors, and the label of the data's stream."""

    factors: Settings
    analysis: Settings
    stream: str | None = None

    @property
    def levels(self) -> dict[str, Any]:
        """The level of every factor, as plain values."""
        return self.factors.model_dump(mode="json") | self.analysis.model_dump(mode="json")
