"""What the study's YAML may say. The Snakefile imports this, so keep NumPy out."""

from pydantic import Field, PositiveFloat, PositiveInt

from itclab.settings import Settings


class DataFactors(Settings):
    """The factors that shape the data. Give a new one a default, and old scenarios keep theirs."""

    modification: float
    shift: float
    arm_size: PositiveInt


class AnalysisFactors(Settings):
    """The factors that shape only the analysis, such as a prior: their levels share data."""


class Design(Settings):
    """What the fits read."""

    intercept: float
    prognostic_effect: float
    effect_a: float
    effect_b: float


class Summary(Settings):
    """What only the summaries read."""

    level: float = Field(gt=0, lt=1)
    bias_tolerance: PositiveFloat
    coverage_tolerance: PositiveFloat
    failure_tolerance: float = Field(default=0.05, gt=0, lt=1)


# The columns that tell one scenario from another.
FACTORS = ["arm", *DataFactors.model_fields, *AnalysisFactors.model_fields]
