"""The keys of config/survival_bridge.yaml, which explains each."""

from typing import Literal, Self, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from itclab.mlnmr.settings import Priors
from itclab.settings import Settings

MODIFIER = "egfr_c"
INACTIVE = "Std"
# The modifier is (eGFR - EGFR_ORIGIN) / EGFR_UNIT.
EGFR_ORIGIN, EGFR_UNIT = 60, 10
# The fit from which effects, ranks and checks are reported.
PRIMARY = "mspline"
TWO_STAGE = ("stc", "maic")

FitName = Literal[
    "description",
    "stc",
    "maic",
    "oracle",
    "piecewise",
    "mspline",
    "mspline_random",
    "piecewise_corrected",
    "mspline_corrected",
    "default",
]
FITS = get_args(FitName)


class DataFactors(Settings):
    """None: every fit sees the same network."""


class AnalysisFactors(Settings):
    """Which analysis a scenario runs."""

    fit: FitName


class Effect(Settings):
    """A component's log hazard ratio where the modifier is zero, and its slope."""

    main: float
    slope: float


class Trial(Settings):
    """A two-arm trial."""

    arms: tuple[str, str]
    patients: int = Field(ge=10)
    mean: float
    intercept: float = 0
    late_share: float = Field(0, ge=0, le=1)
    ipd: bool = False


class Truth(Settings):
    """The mechanism of every trial."""

    rate: PositiveFloat
    shape: PositiveFloat
    prognostic_effect: float
    components: dict[str, Effect]
    modifier_sd: PositiveFloat
    dropout_rate: PositiveFloat
    follow_up: PositiveFloat
    late_entry: tuple[PositiveFloat, PositiveFloat]

    @model_validator(mode="after")
    def _check_entry(self) -> Self:
        if not self.late_entry[0] <= self.late_entry[1] < self.follow_up:
            raise ValueError("late_entry must be an interval that ends before follow_up")
        return self


class Design(Settings):
    """What the fits read."""

    data: Literal["paper", "simulated"]
    truth: Truth
    trials: dict[str, Trial]
    treatment: str
    comparator: str
    influence_comparator: str
    target: float
    second_target: float
    grid: tuple[float, ...] = Field(min_length=2)
    resamples: int = Field(ge=2)
    small_sample: bool
    interval: Literal["averaged", "normal"] = "averaged"
    cuts: tuple[PositiveFloat, ...]
    functions: int = Field(ge=4)
    priors: Priors
    treatment_effects: Literal["fixed", "random"]
    points: int = Field(ge=2)
    draws: int = Field(ge=100)
    oracle_arms: tuple[str, str]
    oracle_patients: PositiveInt

    @property
    def targets(self) -> list[float]:
        """The distinct mean modifiers of the two target populations."""
        return list(dict.fromkeys([self.target, self.second_target]))

    @model_validator(mode="after")
    def _check_treatments(self) -> Self:
        tried = {arm for trial in self.trials.values() for arm in trial.arms}
        named = {self.treatment, self.comparator, self.influence_comparator, *self.oracle_arms}
        if untried := named - tried:
            raise ValueError(f"no trial has an arm of {', '.join(sorted(untried))}")
        pieces = {piece.strip() for arm in tried for piece in arm.split("+")}
        if unknown := pieces - {INACTIVE, *self.truth.components}:
            raise ValueError(f"truth.components lacks {', '.join(sorted(unknown))}")
        return self


class Summary(Settings):
    """The cohort that shows the bias of the person-time shortcut."""

    shortcut_hazards: tuple[PositiveFloat, ...] = Field(min_length=2)
    shortcut_follow_up: PositiveFloat
