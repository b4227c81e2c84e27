"""What config/modifier_check.yaml may say. The YAML explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from itclab.settings import Settings

Probability = Annotated[float, Field(gt=0, lt=1)]
ArmSize = Annotated[int, Field(ge=10)]


class DataFactors(Settings):
    """One cell of the design: what shapes a simulated network."""

    drift: NonNegativeFloat
    studies: Annotated[int, Field(ge=2)]
    spread: NonNegativeFloat
    heterogeneity: NonNegativeFloat
    individual_studies: PositiveInt = 1

    @model_validator(mode="after")
    def _leave_an_aggregate_study(self) -> Self:
        if self.individual_studies >= self.studies:
            raise ValueError("studies must exceed individual_studies")
        return self


class AnalysisFactors(Settings):
    """How a network is analysed."""

    prior_sd: PositiveFloat
    integration: Literal["accurate", "sobol64", "sobol64_repeat", "sobol256"] = "accurate"
    models: Literal["all", "x1"] = "all"


class Mechanism(Settings):
    """The true model and the trial sizes, which all cells share."""

    individual_arm_size: ArmSize
    aggregate_arm_size: ArmSize
    intercept_mean: float
    intercept_sd: NonNegativeFloat
    treatment_effect: float
    prognostic_effect: float
    interaction: float
    correlation: Annotated[float, Field(gt=-1, lt=1)]
    target_placebo_risk: Probability


class Fitting(Mechanism):
    """The true model, and how a network is fitted and read."""

    primary_displacement: PositiveFloat
    credible_level: Probability
    vague_prior_sd: PositiveFloat
    draws: PositiveInt


class Design(Fitting):
    """Everything that the fits read."""

    displacements: tuple[float, ...]
    material_error: Probability
    treatment_effects: Literal["fixed", "random"]

    @model_validator(mode="after")
    def _include_the_targets_compared(self) -> Self:
        if not {0, self.primary_displacement} <= set(self.displacements):
            raise ValueError("displacements must include 0 and primary_displacement")
        if len(set(self.displacements)) < len(self.displacements):
            raise ValueError("displacements must not repeat")
        return self


class DeploymentWeights(Settings):
    """How common each level of each factor is taken to be in practice."""

    drift: dict[float, PositiveFloat]
    studies: dict[int, PositiveFloat]
    spread: dict[float, PositiveFloat]
    heterogeneity: dict[float, PositiveFloat]


class Claims(Settings):
    """The thresholds that the original study registered for its claims."""

    pass_risk: Probability
    risk_rise: Probability
    contraction_gap: Probability
    type1_gap: Probability
    disagreement: Probability


class Summary(Settings):
    """Everything that only the summaries read."""

    dic_cuts: tuple[PositiveFloat, ...]
    primary_dic_cut: PositiveFloat
    posterior_probability: Probability
    deployment_weights: DeploymentWeights
    decision_thresholds: Annotated[tuple[Probability, ...], Field(min_length=1)]
    claims: Claims

    @model_validator(mode="after")
    def _include_the_primary_cut(self) -> Self:
        if self.primary_dic_cut not in self.dic_cuts:
            raise ValueError("dic_cuts must include primary_dic_cut")
        return self
