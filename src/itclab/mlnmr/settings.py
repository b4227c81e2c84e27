"""The choices that define an ML-NMR and its sampling."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from itclab.data.integration import Integration
from itclab.settings import Settings


class Priors(Settings):
    """The SDs of independent normal priors.

    Attributes
    ----------
    intercept, treatment, prognostic, interaction : float
        For the study intercepts, treatment effects, prognostic effects and interactions.
    autoscale : bool
        Read the last two per SD of the covariate, so that its unit cannot change an effect.
    intercept_at : {"first_arm", "centre"}
        What a study's intercept describes. ``first_arm`` is its own first arm at that arm's mean
        covariates, with a prior centred on the crude outcome. ``centre`` is the anchor treatment
        at the network's mean covariates, with a prior centred on zero, which pulls on the
        treatment effects unless it is vague.
    """

    intercept: PositiveFloat = 2.5
    treatment: PositiveFloat = 2.5
    prognostic: PositiveFloat = 1.0
    interaction: PositiveFloat = 1.0
    autoscale: bool = True
    intercept_at: Literal["first_arm", "centre"] = "first_arm"


class Model(Settings):
    """An ML-NMR model.

    Attributes
    ----------
    link : str, optional
        By default the family's usual link.
    interactions : {"independent", "class"}
        Whether each treatment has its own interactions, or shares them with its class.
    free : tuple of str
        Covariates whose interactions stay independent although the others are shared.
    two_parameter : bool
        Let an aggregate arm's binomial match the variance of its count as well as the mean.
    """

    link: Literal["logit", "probit", "cloglog"] | None = None
    interactions: Literal["independent", "class"] = "independent"
    free: tuple[str, ...] = ()
    two_parameter: bool = False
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
