"""What config/prior_contraction.yaml may say."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from itclab.settings import Settings

Probability = Annotated[float, Field(gt=0, lt=1)]
State = Literal["own_ipd", "additivity", "ecological", "curvature", "absent"]
AGGREGATE_STATES = ("ecological", "curvature")


class DataFactors(Settings):
    """The network, and how its data depart from the model."""

    link: Literal["identity", "logit"]
    state: State
    n: PositiveInt
    spread: NonNegativeFloat = 0.0
    sd_ratio: PositiveFloat = 1.0
    discordance: NonNegativeFloat = 0.0
    synergy: NonNegativeFloat = 0.0
    simulated: bool = False

    @model_validator(mode="after")
    def _departure_has_a_route(self) -> Self:
        if self.discordance and self.state not in AGGREGATE_STATES:
            raise ValueError(f"discordance needs aggregate data, which {self.state} lacks")
        if self.synergy and self.state != "additivity":
            raise ValueError(f"synergy needs a combination arm, which {self.state} lacks")
        return self

    @model_validator(mode="after")
    def _only_the_logit_is_simulated(self) -> Self:
        if self.simulated and self.link != "logit":
            raise ValueError("simulated needs the logit link; the identity link is exact")
        return self


class AnalysisFactors(Settings):
    """The prior on the interactions."""

    prior_sd: PositiveFloat


class Design(Settings):
    """The true values, and what every scenario shares."""

    baseline_risk: Probability
    main_effect: float
    prognostic: float
    interaction: float
    vague_sd: PositiveFloat
    treatment_effects: Literal["fixed", "random"]
    background_means: tuple[float, float, float]
    target_mean: float
    nodes: Annotated[int, Field(ge=2)]
    level: Probability
    draws: Annotated[int, Field(ge=100)]


class Summary(Settings):
    """The limits that sort scenarios and raise alarms."""

    failing_below: Probability
    nominal_within: Probability
    contraction_alarm: Probability
    target_ratio_alarm: PositiveFloat
    tight_prior: PositiveFloat
    close_contraction: PositiveFloat
    coverage_tolerance: Probability
    bias_tolerance: PositiveFloat
    posterior_sd_tolerance: PositiveFloat
