"""What an analysis's YAML may say."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from itclab.data.cells import from_percentage
from itclab.data.components import Components
from itclab.data.declared import Declared, Names
from itclab.data.eligibility import Criterion
from itclab.data.integration import Integration
from itclab.data.margins import Margin
from itclab.mlnmr.settings import Hazard, LinkName, Model, OutsideBaseline, Priors, Sampler
from itclab.outcomes import OUTCOMES
from itclab.outcomes.base import Outcome
from itclab.settings import Settings, one_of

# The keys of `itclab.analysis.methods.METHODS`, which cannot be imported here: it needs these
# settings. A test holds the two together.
METHOD_NAMES = ("bucher", "maic", "stc", "mlnmr", "nma", "bridge")
MethodName = Annotated[str, one_of(METHOD_NAMES)]
TABLES = ("ipd", "agd", "agd_covariates", "contrasts")


def _study_or_outside(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    """Choose the form first, so that a fault is not reported once for each."""
    return OutsideBaseline.model_validate(value) if isinstance(value, dict) else handler(value)


class DeclaredTarget(Settings):
    """A `study`, or summaries and moderators' values. `baseline` lends it an absolute risk."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)
    __pydantic_extra__: dict[
        str,
        Annotated[float | str, Field(union_mode="left_to_right"), BeforeValidator(from_percentage)],
    ]

    study: str | None = None
    baseline: Annotated[str | OutsideBaseline | None, WrapValidator(_study_or_outside)] = None
    baseline_risk: Annotated[float | None, BeforeValidator(from_percentage)] = None

    @property
    def given(self) -> dict[str, Any]:
        """What is known of the covariates and the moderators."""
        return dict(self.__pydantic_extra__)


class Stc(Settings):
    """The kind of effect that STC gives: by G-computation, or at the population's means."""

    estimand: Literal["marginal", "conditional"] = "marginal"


class Export(Settings):
    """What the output folder may hold. People send it on, so by default no row is a patient."""

    patients: bool = False


class TableFile(Settings):
    """A table's file and, if it is a workbook, optionally its sheet."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    file: Path
    sheet: str | None = None


class Analysis(Declared):
    """The settings of an analysis. ``docs/reference.md`` explains each key."""

    title: str = "Indirect treatment comparison"
    outcome: Annotated[str, one_of(OUTCOMES)]
    link: LinkName | None = None
    levels: Names = ()

    ipd: TableFile | None = None
    agd: TableFile | None = None
    agd_covariates: TableFile | None = None
    contrasts: TableFile | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    same_units: Names = ()
    missing: Literal["refuse", "drop", "impute"] = "refuse"
    imputations: Annotated[int, Field(ge=2, le=200)] | None = None
    include: dict[str, Criterion] = Field(default_factory=dict)
    covariates: dict[str, Margin] = Field(default_factory=dict)
    correlation: list[list[float]] | None = None
    components: Components | None = None

    methods: Annotated[tuple[MethodName, ...], Field(min_length=1)]
    targets: dict[str, DeclaredTarget] = Field(default_factory=dict)
    anchored: bool = True
    anchor: str | None = None
    match: dict[str, Names] | None = None
    modifiers: Names | None = None
    own_trials: Literal["apart", "pooled"] | None = None
    prognostic_effects: Literal["shared", "separate"] | None = None
    stc: Stc = Stc()
    allow_unadjusted_edges: bool = False
    interactions: Literal["independent", "class", "exchangeable"] = "independent"
    moderators: Names = ()
    baseline_risk: str | None = None
    class_effects: Literal["common", "exchangeable"] | None = None
    inconsistency: tuple[Literal["ume", "nodesplit"], ...] | None = None
    split: Annotated[tuple[tuple[str, str], ...], Field(min_length=1)] | None = None
    treatment_effects: Literal["fixed", "random"] | None = None
    residual_sd: Literal["arm", "study", "common"] = "arm"
    overdispersion: bool = True
    baseline: Hazard = Hazard()
    priors: Priors = Priors()
    integration: Integration = Integration()
    sampler: Sampler = Sampler()
    resamples: Annotated[int, Field(ge=20, le=100_000)] | None = None
    seed: NonNegativeInt = 1

    times: tuple[PositiveFloat, ...] = ()
    reference: str | None = None
    better: Literal["higher", "lower"] | None = None
    margin: PositiveFloat | None = None
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    export: Export = Export()

    @field_validator(*TABLES, mode="before")
    @classmethod
    def _file_alone(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | PathLike) else value

    @field_validator("baseline", mode="before")
    @classmethod
    def _shape_alone(cls, value: Any) -> Any:
        return {"shape": value} if isinstance(value, str) else value

    @field_validator("methods", "times", "inconsistency", mode="before")
    @classmethod
    def _one_alone(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("methods", "times")
    @classmethod
    def _once_each(cls, values: tuple) -> tuple:
        return tuple(dict.fromkeys(values))

    @property
    def kind(self) -> Outcome:
        """What the readers and methods need to know of the outcome."""
        return OUTCOMES[self.outcome].with_levels(self.levels)

    def summaries(self, target: DeclaredTarget) -> dict[str, float]:
        """Return what a target says of the covariates."""
        return {key: value for key, value in target.given.items() if key not in self.moderators}

    @property
    def check_sampler(self) -> Sampler:
        """The sampler for refits that only check the main fit, and need no stable limits."""
        return self.sampler.model_copy(update={"draws": self.sampler.draws or 2000})

    @property
    def model(self) -> Model:
        """The Bayesian model that these settings describe."""
        return Model(
            link=self.link,
            interactions=self.interactions,
            modifiers=self.modifiers,
            class_effects=self.class_effects,
            prognostic_effects=self.prognostic_effects,
            treatment_effects=self.treatment_effects,
            residual_sd=self.residual_sd,
            overdispersion=self.overdispersion,
            baseline=self.baseline,
            priors=self.priors,
            integration=self.integration,
        )
