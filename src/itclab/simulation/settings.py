"""What a study's ``simulate`` and ``estimand`` may say. Neither NumPy nor pandas is imported."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from itclab.settings import Settings, one_of
from itclab.simulation.catalogue import MARGIN_FACTS, OUTCOME_FACTS, SUMMARIES
from itclab.simulation.checks import Problem, estimand_problems, simulate_problems
from itclab.simulation.numbers import (
    NotNegative,
    Number,
    Positive,
    by_shape,
    one_or_each,
    read_number,
)

MOST_PATIENTS, MOST_COPIES, MOST_COVARIATES, MOST_LEVELS = 2_000_000, 1000, 100, 30
Each = float | dict[str, float] | list[float]  # for all covariates, or by name, or in order
Slopes = Annotated[Each, one_or_each(Number)]


class _Block(Settings):
    """Settings whose labels may be numbers, and which survive being written out and read back."""

    model_config = ConfigDict(
        coerce_numbers_to_str=True, validate_by_name=True, serialize_by_alias=True
    )


class BaselineHazard(_Block):
    """A Weibull's `shape`, and the share who never have the event at a predictor of 0."""

    shape: Positive = 1.0
    cured: Annotated[float, Field(ge=0, lt=1), BeforeValidator(read_number)] = 0.0


class Censoring(_Block):
    """The `rate` of exponential censoring, and the `end` of follow-up. A bare number is a rate."""

    rate: NotNegative = 0.0
    end: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_rate(cls, written: Any) -> Any:
        return {"rate": written} if isinstance(written, int | float | str) else written


class Treatment(_Block):
    """A treatment's `effect` at covariates of zero, its `modifiers`, and its ``class``."""

    effect: Number = 0.0
    modifiers: Slopes = 0.0
    class_: str | None = Field(None, alias="class", min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, written: Any) -> Any:
        return {} if written is None else written


class Trial(_Block):
    """One trial, or several alike.

    Attributes
    ----------
    data : {"ipd", "agd", "contrasts"}
        What the analyst holds of it.
    n : int
        Its patients, in all arms together.
    allocation : mapping of str to float
        Each arm's weight. A list of treatments gives equal arms.
    means, sds : float, list or mapping
        Of its population's covariates. A normal covariate's mean is 0 by default.
    copies : int
        The first keeps the trial's name, and the others add ``_2``, ``_3`` and so on.
    heterogeneity, censoring : optional
        In place of those of `Simulate`.
    intercept : float
        Added to that of `Simulate`.
    reports : tuple of str
        The summaries in its baseline table.
    omits : tuple of str
        The levels of an ordered outcome that its published arms do not report.
    """

    data: Literal["ipd", "agd", "contrasts"]
    n: Annotated[int, Field(ge=2, le=MOST_PATIENTS)]
    allocation: Annotated[dict[str, Positive], Field(min_length=1)]
    means: Slopes | None = None
    sds: Annotated[Each, one_or_each(NotNegative)] = 1.0
    copies: Annotated[int, Field(ge=0, le=MOST_COPIES)] = 1
    heterogeneity: NotNegative | None = None
    censoring: Censoring | None = None
    intercept: Number = 0.0
    reports: tuple[Annotated[str, one_of(SUMMARIES)], ...] = ("mean", "sd")
    omits: tuple[str, ...] = ()

    @field_validator("allocation", mode="before")
    @classmethod
    def _equal_arms(cls, written: Any) -> Any:
        if not isinstance(written, list | tuple):
            return written
        if len(arms := dict.fromkeys(map(str, written), 1)) < len(written):
            raise ValueError("a treatment is listed twice; give weights, such as {A: 2, C: 1}")
        return arms

    @property
    def sizes(self) -> dict[str, int]:
        """Each arm's patients. Those left over by rounding go to the largest remainders."""
        total = sum(self.allocation.values())
        exact = {arm: self.n * (weight / total) for arm, weight in self.allocation.items()}
        whole = {arm: int(size) for arm, size in exact.items()}
        by_remainder = sorted(exact, key=lambda arm: round(whole[arm] - exact[arm], 6))
        larger = by_remainder[: self.n - sum(whole.values())]
        return {arm: size + (arm in larger) for arm, size in whole.items()}

    def names(self, name: str) -> list[str]:
        """Name its copies."""
        return [f"{name}_{i}" if i > 1 else name for i in range(1, self.copies + 1)]


class Simulate(_Block):
    """How a scenario's trials are drawn. ``docs/simulate.md`` describes every key.

    A patient's linear predictor is `predictor_scale` times the sum of the intercepts, the
    prognostic terms, the treatment's effect and its modifiers' terms.

    Attributes
    ----------
    outcome : {"binary", "continuous", "count", "survival", "ordered"}
        The keys of the other outcomes are not used.
    link : str, optional
        By default, the outcome's usual one.
    residual_sd : float or mapping
        Of a continuous outcome: one number, or one for each treatment.
    dispersion : float
        The k with which a count of mean m has variance m + k m².
    exposure : float or pair of float
        A count's time at risk, or the limits between which it is uniform.
    hazard : BaselineHazard
        The ``shape`` of Weibull times, and the share who are ``cured``.
    censoring : Censoring
        Its exponential ``rate``, and the ``end`` of follow-up.
    levels : mapping of str to float
        The cut of each level of an ordered outcome. They rise from 0.
    covariates : mapping of str to str
        Each one's margin: normal, bernoulli, gamma, lognormal or beta.
    correlation : float or matrix
        Of their Gaussian copula.
    intercept : float
        The predictor at covariates of zero, without a treatment's effect.
    prognostic : float, list or mapping
        The covariates' slopes.
    predictor_scale : float
        Multiplies the whole predictor.
    heterogeneity : float
        The SD of each contrast between trials.
    treatments : mapping of str to Treatment
        Each one's ``effect``, ``modifiers`` and ``class``.
    trials : mapping of str to Trial
        Each one's ``data``, ``n``, ``allocation``, ``means`` and ``sds``, among other keys.
    """

    outcome: Annotated[str, one_of(OUTCOME_FACTS)]
    link: str | None = None
    residual_sd: Annotated[
        float | dict[str, float], by_shape(Positive, mapping=dict[str, Positive])
    ] = 1.0
    dispersion: NotNegative = 0.0
    exposure: Annotated[
        float | tuple[float, float], by_shape(Positive, listed=tuple[Positive, Positive])
    ] = 1.0
    hazard: BaselineHazard = BaselineHazard()
    censoring: Censoring = Censoring()
    levels: Annotated[dict[str, Number], Field(min_length=2, max_length=MOST_LEVELS)] = Field(
        default_factory=lambda: {"level_1": 0.0, "level_2": 1.0, "level_3": 2.0}
    )
    covariates: Annotated[
        dict[str, Annotated[str, one_of(MARGIN_FACTS)]], Field(max_length=MOST_COVARIATES)
    ] = Field(default_factory=dict)
    correlation: Annotated[
        float | list[list[float]], by_shape(Number, listed=list[list[Number]])
    ] = 0.0
    intercept: Number = 0.0
    prognostic: Slopes = 0.0
    predictor_scale: Number = 1.0
    heterogeneity: NotNegative = 0.0
    treatments: Annotated[dict[str, Treatment], Field(min_length=2)]
    trials: Annotated[dict[str, Trial], Field(min_length=1)]

    @property
    def studies(self) -> dict[str, Trial]:
        """Every copy of every trial, by the name that it has in the data."""
        return {copy: trial for name, trial in self.trials.items() for copy in trial.names(name)}

    @property
    def level_names(self) -> tuple[str, ...]:
        """The outcome's levels, if it is one that has some."""
        return tuple(self.levels) if OUTCOME_FACTS[self.outcome].graded else ()

    @property
    def anchored(self) -> bool:
        """Whether every trial has more than one arm."""
        return all(len(trial.allocation) > 1 for trial in self.trials.values() if trial.copies)

    @property
    def copula(self) -> list[list[float]]:
        """The correlation as a matrix."""
        if isinstance(self.correlation, list):
            return self.correlation
        places = range(len(self.covariates))
        return [[1.0 if i == j else self.correlation for j in places] for i in places]

    def each(self, values: Each | None) -> list[float]:
        """Return a setting's number for each covariate. One that is not named has 0."""
        if isinstance(values, dict):
            return [values.get(name, 0.0) for name in self.covariates]
        return values if isinstance(values, list) else [values or 0.0] * len(self.covariates)


class Estimand(_Block):
    """The effect that a study's estimators aim at, on the link scale.

    Attributes
    ----------
    treatment, comparator : str
        The effect is the treatment's less the comparator's.
    target : str, optional
        The trial in whose population it applies. It is needed if there are covariates.
    kind : {"marginal", "conditional"}
        Averaged over that population, or at its covariates' means. An ordered outcome's marginal
        effect is that on reaching its first level.
    """

    treatment: str
    comparator: str
    target: str | None = None
    kind: Literal["marginal", "conditional"] = "marginal"


def problems(simulate: Simulate, estimand: Estimand | None = None) -> Iterator[Problem]:
    """Yield each fault that lies between keys, as the path of a key and a message.

    A path is a tuple such as ``("simulate", "trials", "AC", "means")``.
    """
    yield from ((("simulate", *path), text) for path, text in simulate_problems(simulate))
    if estimand:
        found = estimand_problems(simulate, estimand)
        yield from ((("estimand", *path), text) for path, text in found)


def messages(simulate: Simulate, estimand: Estimand | None = None) -> list[str]:
    """Return the `problems` as sentences that start with their keys."""
    return [f"{'.'.join(path)}: {text}" for path, text in problems(simulate, estimand)]
