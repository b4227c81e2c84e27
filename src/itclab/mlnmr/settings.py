"""The choices that define an ML-NMR and its sampling."""

from collections.abc import Iterable
from itertools import pairwise
from math import log
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    TypeAdapter,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from itclab.data.integration import Integration
from itclab.numerics.links import LINKS
from itclab.outcomes import outcome_named
from itclab.settings import Settings, one_of

LinkName = Annotated[str, one_of(LINKS)]
FAMILIES = ("half_normal", "half_t", "lognormal", "normal", "uniform")
_SCALE: TypeAdapter[float] = TypeAdapter(Annotated[float, Field(gt=0, allow_inf_nan=False)])


class SdPrior(Settings):
    """The prior of an SD: one of five distributions, on the SD or on its square.

    Attributes
    ----------
    half_normal, half_t : float, optional
        The scale.
    df : float, optional
        The degrees of freedom of `half_t`, which needs them.
    lognormal : pair of float, optional
        The mean and SD of the logarithm.
    normal : pair of float, optional
        The mean and SD of a normal, which is cut at zero.
    uniform : pair of float, optional
        The lower and upper limits.
    of : {"sd", "variance"}
        What has that distribution.

    References
    ----------
    Turner RM, Davey J, Clarke MJ, Thompson SG, Higgins JPT (2012). Predicting the extent of
    heterogeneity in meta-analysis, using empirical data from the Cochrane Database of Systematic
    Reviews. International Journal of Epidemiology 41, 818–827.

    Examples
    --------
    >>> Priors(heterogeneity=SdPrior(lognormal=(-3.93, 1.51), of="variance")).heterogeneity.family
    'lognormal'
    """

    half_normal: PositiveFloat | None = None
    half_t: PositiveFloat | None = None
    df: PositiveFloat | None = None
    lognormal: tuple[Annotated[float, Field(ge=-50, le=50)], PositiveFloat] | None = None
    normal: tuple[NonNegativeFloat, PositiveFloat] | None = None
    uniform: tuple[NonNegativeFloat, PositiveFloat] | None = None
    of: Literal["sd", "variance"] = "sd"

    @model_validator(mode="after")
    def _check_family(self) -> Self:
        if sum(getattr(self, family) is not None for family in FAMILIES) != 1:
            raise ValueError(f"give exactly one of {', '.join(FAMILIES)}")
        if (self.df is None) != (self.half_t is None):
            raise ValueError("half_t and df go together, as in {half_t: 0.5, df: 4}")
        if self.uniform and self.uniform[0] >= self.uniform[1]:
            raise ValueError("uniform needs its lower limit first, and below the upper")
        return self

    @property
    def family(self) -> str:
        """The name of the distribution."""
        return next(family for family in FAMILIES if getattr(self, family) is not None)

    @property
    def power(self) -> int:
        """The power of the SD that has the distribution."""
        return 2 if self.of == "variance" else 1

    def times(self, factor: float) -> Self:
        """Return the prior of the SD multiplied by a factor."""
        given, by = getattr(self, self.family), float(factor) ** self.power
        if self.lognormal:
            given = given[0] + log(by), given[1]
        else:
            given = (given[0] * by, given[1] * by) if isinstance(given, tuple) else given * by
        return self.model_copy(update={self.family: given})


def _number_or_family(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    """Choose the form first, so that a fault is not reported once for each."""
    if isinstance(value, dict | SdPrior):
        return SdPrior.model_validate(value)
    return _SCALE.validate_python(value)


NumberOrFamily = Annotated[float | SdPrior, WrapValidator(_number_or_family)]


class Priors(Settings):
    """The SDs of normal priors, or half-normal ones for a parameter that is itself an SD.

    Attributes
    ----------
    intercept, treatment : float, optional
        For the study intercepts, and the treatment or component effects. By default 25, or 100
        for a continuous outcome.
    prognostic, interaction : float
        For the prognostic effects and the interactions.
    heterogeneity : float or SdPrior, optional
        For the SD of the random effects. By default that is half-t, with 4 degrees of freedom
        and scale 1.5, which falls to 0.5 as the usual trial's events fall from nine to one.
    class_sd : float or SdPrior
        For the SD of exchangeable treatment effects about their class's mean. By default that is
        half-t, with 4 degrees of freedom and scale 0.5.
    class_sds : {"shared", "separate"}
        Whether one such SD serves all classes, or each has its own.
    exchange, residual, smoothing : float
        For the SDs of exchangeable interactions about their class's mean, of a continuous
        outcome, and of the steps in a baseline hazard.
    baseline_shift : float
        For how far the baseline of a study that gives only contrasts lies from the one that it
        borrows, on the link scale.
    log_gap : float
        For the logarithm of each gap between an ordered outcome's cuts, about a log odds of 1.
    pseudo_events : float
        Jeffreys's prior, as events added to each arm of a trial that has few. Trials that make the
        same comparison share them. It is used only with ``intercept_at="study"``.
    interaction_df, heterogeneity_df : float, optional
        Make these priors Student's t.
    autoscale : bool
        Read the SDs per SD of each covariate and of a continuous outcome, so that no unit can
        change an effect.
    intercept_at : {"study", "first_arm", "centre", "zero"}
        What a study's intercept describes. ``study`` is the mean of its arms, with a prior centred
        on their pooled outcome. Every pair of treatments then has the same prior, and trials
        without events are left out.

        The others are conventional, and favour an arm unless they are vague: their effects have
        independent priors against the anchor. ``first_arm`` is the study's first arm, with a prior
        centred on that arm's outcome. ``centre`` and ``zero`` are the anchor at the network's mean
        covariates or at zero, with a prior centred on zero.
    """

    intercept: PositiveFloat | None = None
    treatment: PositiveFloat | None = None
    prognostic: PositiveFloat = 2.5
    interaction: PositiveFloat = 1.0
    heterogeneity: NumberOrFamily | None = None
    class_sd: NumberOrFamily = SdPrior(half_t=0.5, df=4)
    class_sds: Literal["shared", "separate"] = "shared"
    exchange: PositiveFloat = 0.5
    residual: PositiveFloat = 2.5
    smoothing: PositiveFloat = 1.0
    baseline_shift: PositiveFloat = 0.75
    log_gap: PositiveFloat = 1.5
    pseudo_events: NonNegativeFloat = 0.5
    interaction_df: PositiveFloat | None = None
    heterogeneity_df: PositiveFloat | None = None
    autoscale: bool = True
    intercept_at: Literal["study", "first_arm", "centre", "zero"] = "study"

    @model_validator(mode="after")
    def _check_df(self) -> Self:
        if self.heterogeneity_df and isinstance(self.heterogeneity, SdPrior):
            raise ValueError("heterogeneity_df is for a heterogeneity that is a bare number")
        return self

    def filled(self, outcome: str) -> Self:
        """Return these priors with the outcome's defaults in place of None."""
        wide = outcome_named(outcome).effect_prior
        usual = {"intercept": self.intercept or wide, "treatment": self.treatment or wide}
        if self.heterogeneity is None:
            usual |= {"heterogeneity": 1.5, "heterogeneity_df": self.heterogeneity_df or 4.0}
        return self.model_copy(update=usual)

    def sd(self, name: str) -> float:
        """Return one of the SDs of `filled` priors."""
        return float(getattr(self, name))

    def widened(self, names: Iterable[str], factor: float) -> Self:
        """Return `filled` priors in which these parameters are so many times as large."""
        given = {name: getattr(self, name) for name in names}
        return self.model_copy(
            update={
                name: prior.times(factor) if isinstance(prior, SdPrior) else prior * factor
                for name, prior in given.items()
            }
        )


class OutsideBaseline(Settings):
    """A treatment's outcome in a target, from outside the network: normal on the link scale."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    treatment: str
    mean: float
    sd: NonNegativeFloat = 0.0


class Hazard(Settings):
    """The baseline hazard of a survival model.

    Attributes
    ----------
    shape : {"mspline", "piecewise", "exponential"}
        A cubic spline (the default), a step function or a constant.
    functions : int, optional
        The number of cubic M-splines. Tied times may leave room for fewer. By default it grows
        with the number of events, and knots are added until the hazard can follow them.
    knots : {"study", "shared"}
        At quantiles of each study's event times, or of all studies' times, censored or not.
    cuts : tuple of float
        The times at which a piecewise hazard steps.
    per : {"study", "arm", "linked"}
        ``arm`` drops proportional hazards, and with them the hazard ratio. ``linked`` extends them
        to unanchored comparisons, whose studies otherwise each have their own shape.
    shrink_to : {"constant", "equal_weights"}
        What the spline's prior is centred on. Equal weights make a bathtub-shaped hazard.
    """

    shape: Literal["mspline", "piecewise", "exponential"] = "mspline"
    functions: Annotated[int, Field(ge=4, le=50)] | None = None
    knots: Literal["study", "shared"] = "study"
    cuts: tuple[PositiveFloat, ...] = ()
    per: Literal["study", "arm", "linked"] = "study"
    shrink_to: Literal["constant", "equal_weights"] = "constant"

    @model_validator(mode="after")
    def _check_cuts(self) -> Self:
        if self.cuts and self.shape != "piecewise":
            raise ValueError("cuts need shape: piecewise")
        if any(later <= earlier for earlier, later in pairwise(self.cuts)):
            raise ValueError("cuts must increase")
        return self


class Model(Settings):
    """An ML-NMR model.

    Attributes
    ----------
    link : str, optional
        By default the family's usual link.
    interactions : {"independent", "class", "exchangeable"}
        Whether each treatment or component has its own interactions, shares them with its class,
        or draws them from its class's distribution.
    free : tuple of str
        Covariates whose interactions stay independent although the others are shared.
    modifiers : tuple of str, optional
        The covariates that interact with treatment; by default all. Every covariate is prognostic.
        Here and in `free`, a categorical covariate's name covers all its levels.
    prognostic_effects : {"shared", "separate"}, optional
        With single-arm trials: whether all treatments have the same slopes, but for any named
        `modifiers`, or each has its own. By default shared, unless `interactions` go by class.
    moderators : tuple of str
        Those of the network's study-level moderators that change the effects.
    baseline_risk : str, optional
        The treatment whose true risk in each trial is a moderator.
    class_effects : {"common", "exchangeable"}, optional
        Whether the treatments of a class have one effect, or draw theirs from its distribution.
    unrelated : bool or str
        Give each direct comparison a mean effect of its own, and so drop consistency. A name makes
        that treatment the baseline of the trials that have it.
    split : pair of str, or several pairs, optional
        A treatment and a comparator whose direct evidence may differ from the indirect.
    treatment_effects : {"fixed", "random"}, optional
        By default random if some comparison is informed twice, by two trials or by a loop.
    two_parameter : bool
        Let an aggregate arm's binomial match the variance of its count as well as the mean.
    residual_sd : {"arm", "study", "common"}
        Which patients share the SD of a continuous outcome. Very small arms share their study's.
    overdispersion : bool
        Make counts negative binomial, as dispersed as the patients' are. Otherwise, Poisson.
    baseline : Hazard
        The baseline hazard of a survival outcome.
    priors : Priors
        The scales of the priors.
    integration : Integration
        How an aggregate arm's outcome is averaged over its covariates.
    """

    link: LinkName | None = None
    interactions: Literal["independent", "class", "exchangeable"] = "independent"
    free: tuple[str, ...] = ()
    moderators: tuple[str, ...] = ()
    baseline_risk: str | None = None
    class_effects: Literal["common", "exchangeable"] | None = None
    unrelated: bool | str = False
    split: tuple[str, str] | tuple[tuple[str, str], ...] | None = None
    modifiers: tuple[str, ...] | None = None
    prognostic_effects: Literal["shared", "separate"] | None = None
    treatment_effects: Literal["fixed", "random"] | None = None
    two_parameter: bool = False
    residual_sd: Literal["arm", "study", "common"] = "arm"
    overdispersion: bool = True
    baseline: Hazard = Hazard()
    priors: Priors = Priors()
    integration: Integration = Integration()


class Sampler(Settings):
    """How the posterior is sampled.

    Attributes
    ----------
    method : {"auto", "nuts"}
        ``auto`` tries importance sampling, and turns to NUTS if its diagnostics fail.
    draws : int, optional
        Posterior draws, over all chains. By default, as many as make the intervals stable.
    chains, warmup, target_acceptance
        For the first attempt with NUTS. Later attempts are more careful.
    engine : {"embedded", "cmdstan"}, optional
        What runs the Stan program. By default the embedded engine, which needs no compiler, unless
        the variable ITCLAB_ENGINE says otherwise, as it does in the workflow.
    cores : int
        Chains that may run at once.
    """

    method: Literal["auto", "nuts"] = "auto"
    engine: Literal["embedded", "cmdstan"] | None = None
    draws: Annotated[int, Field(ge=100, le=1_000_000)] | None = None
    chains: Annotated[int, Field(ge=2, le=64)] = 2
    warmup: Annotated[int, Field(ge=1, le=100_000)] = 150
    target_acceptance: Annotated[float, Field(gt=0, lt=1)] = 0.8
    cores: Annotated[int, Field(ge=1, le=256)] = 1
