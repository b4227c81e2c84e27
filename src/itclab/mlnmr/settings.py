"""The choices that define an ML-NMR and its sampling."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from itclab.data.integration import Integration
from itclab.settings import Settings


class Priors(Settings):
    """The SDs of independent normal priors, or half-normal ones for a parameter that is an SD.

    Attributes
    ----------
    intercept, treatment, prognostic, interaction : float
        For the study intercepts, treatment or component effects, prognostic effects and
        interactions.
    heterogeneity, exchange, residual, smoothing : float
        For the SDs of the random effects, of exchangeable interactions about their class's mean,
        of a continuous outcome, and of the steps in a baseline hazard.
    interaction_df, heterogeneity_df : float, optional
        Make these priors Student's t.
    autoscale : bool
        Read the SDs per SD of each covariate and of a continuous outcome, so that no unit can
        change an effect.
    intercept_at : {"first_arm", "centre", "zero"}
        What a study's intercept describes. ``first_arm`` is its own first arm at that arm's mean
        covariates, with a prior centred on the crude outcome. The others are the anchor (or no
        component) at the network's mean covariates, or at zero. Their prior is centred on zero,
        and pulls on the treatment effects unless it is vague.
    """

    intercept: PositiveFloat = 2.5
    treatment: PositiveFloat = 2.5
    prognostic: PositiveFloat = 1.0
    interaction: PositiveFloat = 1.0
    heterogeneity: PositiveFloat = 1.0
    exchange: PositiveFloat = 0.5
    residual: PositiveFloat = 2.5
    smoothing: PositiveFloat = 1.0
    interaction_df: PositiveFloat | None = None
    heterogeneity_df: PositiveFloat | None = None
    autoscale: bool = True
    intercept_at: Literal["first_arm", "centre", "zero"] = "first_arm"


class Hazard(Settings):
    """The baseline hazard of a survival model.

    Attributes
    ----------
    shape : {"mspline", "piecewise", "exponential"}
    functions : int
        The number of cubic M-splines. Tied times may leave room for fewer.
    knots : {"study", "shared"}
        At quantiles of each study's event times, or of all studies' times, censored or not.
    cuts : tuple of float
        The times at which a piecewise hazard steps.
    per : {"study", "arm"}
        ``arm`` drops proportional hazards, and with them the hazard ratio.
    shrink_to : {"constant", "equal_weights"}
        What the spline's prior is centred on. Equal weights make a bathtub-shaped hazard.
    """

    shape: Literal["mspline", "piecewise", "exponential"] = "mspline"
    functions: Annotated[int, Field(ge=4, le=50)] = 6
    knots: Literal["study", "shared"] = "study"
    cuts: tuple[PositiveFloat, ...] = ()
    per: Literal["study", "arm"] = "study"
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
    treatment_effects : {"fixed", "random"}
    two_parameter : bool
        Let an aggregate arm's binomial match the variance of its count as well as the mean.
    residual_sd : {"study", "common"}
        Whether each study with individual data on a continuous outcome has its own.
    baseline : Hazard
    """

    link: Literal["logit", "probit", "cloglog", "identity", "log"] | None = None
    interactions: Literal["independent", "class", "exchangeable"] = "independent"
    free: tuple[str, ...] = ()
    treatment_effects: Literal["fixed", "random"] = "fixed"
    two_parameter: bool = False
    residual_sd: Literal["study", "common"] = "study"
    baseline: Hazard = Hazard()
    priors: Priors = Priors()
    integration: Integration = Integration()


class Sampler(Settings):
    """How the posterior is sampled.

    Attributes
    ----------
    method : {"auto", "nuts"}
        ``auto`` tries importance sampling, and turns to NUTS if its diagnostics fail.
    draws : int
        Posterior draws, over all chains.
    chains, warmup, target_acceptance
        For the first attempt with NUTS. Later attempts are more careful.
    cores : int
        Chains that may run at once.
    """

    method: Literal["auto", "nuts"] = "auto"
    draws: Annotated[int, Field(ge=100)] = 2000
    chains: Annotated[int, Field(ge=2)] = 2
    warmup: PositiveInt = 150
    target_acceptance: Annotated[float, Field(gt=0, lt=1)] = 0.8
    cores: PositiveInt = 1
