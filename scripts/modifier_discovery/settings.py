"""The keys of config/modifier_discovery.yaml, which explains each."""

from typing import Annotated, Literal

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
    """Both models at both cross-validated penalties, or every rule of stability selection."""

    selector: Literal["cross_validation", "subsampling"] = "cross_validation"


class Subsampling(Settings):
    """The rules of stability selection."""

    pairs: PositiveInt
    sizes: tuple[Annotated[int, Field(ge=1, lt=COVARIATES)], ...] = Field(min_length=1)
    thresholds: tuple[Annotated[float, Field(gt=0.5, le=1)], ...] = Field(min_length=1)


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
    subsampling: Subsampling


class Summary(Settings):
    """What a usable analysis achieves in every cell."""

    least_stability: float = Field(ge=0, le=1)
    most_false_modifiers: NonNegativeFloat
    primary_size: PositiveInt
    primary_threshold: float
    least_power: float = Field(ge=0, le=1)
