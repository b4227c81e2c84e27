"""What config/modifier_pooling.yaml may say. The YAML explains each key."""

from typing import Literal

from pydantic import PositiveFloat, field_validator

from itclab.settings import Settings
from scripts.modifier_check.settings import DataFactors, Fitting, Probability

PRIMARY = "exchangeable"
RIVALS = ("common", "check", "relaxed")


class AnalysisFactors(Settings):
    """How a network is analysed."""

    treatment_effects: Literal["fixed", "random"]


class Design(Fitting):
    """Everything that the fits read."""

    prior_sd: PositiveFloat
    heterogeneity_prior_sd: PositiveFloat
    pooling: dict[str, PositiveFloat]
    dic_cut: PositiveFloat

    @field_validator("pooling")
    @classmethod
    def _name_the_primary(cls, pooling: dict[str, float]) -> dict[str, float]:
        if PRIMARY not in pooling or set(pooling) & set(RIVALS):
            raise ValueError(f"should include {PRIMARY}, and none of {', '.join(RIVALS)}")
        return pooling


class Summary(Settings):
    """Everything that only the summaries read."""

    least_coverage: Probability
    drift_weights: dict[float, PositiveFloat]


# The columns that tell one scenario from another.
FACTORS = [*AnalysisFactors.model_fields, *DataFactors.model_fields]
