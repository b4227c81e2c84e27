"""What config/target_scoring.yaml may say. The YAML explains each key."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from itclab.settings import Settings

CELL = ["target_mean", "b_modification"]
ADJUSTED = ["maic", "stc", "stc_2stage"]
METHODS = ["bucher", *ADJUSTED]


class DataFactors(Settings):
    """One cell of the design. The target leaves the data's law alone, but gets its own draws."""

    target_mean: float
    b_modification: float


class AnalysisFactors(Settings):
    """Whether ML-NMR joins the original's four methods."""

    with_mlnmr: bool = False


class Design(Settings):
    """The two trials and the outcome model."""

    arm_size: Annotated[int, Field(ge=10)]
    ac_mean: float
    bc_mean: float
    covariate_sd: PositiveFloat
    intercept: float
    prognostic_effect: float
    a_effect: float
    a_modification: float
    b_effect: float


class Summary(Settings):
    """How methods are ranked."""

    tie_tolerance: PositiveFloat
