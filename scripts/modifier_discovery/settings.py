"""The keys of config/modifier_discovery.yaml, which explains each."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from itclab.settings import Settings

# The first are the true modifiers, and the last is the one that can be confounded.
COVARIATES = 10


class DataFactors(Settings):
    """What shapes a replicate's trials."""

    trials: int = Field(ge=2)
    # At least one covariate besides the last must be null.
    modifiers: int = Field(ge=1, le=COVARIATES - 2)
    confounding: NonNegativeFloat


class AnalysisFactors(Settings):
    """None: every replicate is analysed by both models at both penalties."""


class Design(Settings):
    """What the fits read."""

    patients: PositiveInt
    spread: NonNegativeFloat
    tracking_slope: float
    tracking_sd: NonNegativeFloat
    prognostic_effect: float
    treatment_effect: float
    interaction: float
    residual_sd: PositiveFloat
    target_mean: float
    folds: int = Field(ge=3)


class Summary(Settings):
    """What a usable analysis achieves in every cell."""

    least_stability: float = Field(ge=0, le=1)
    most_false_modifiers: NonNegativeFloat
