"""An estimated SD, from the prior that the settings give it."""

from dataclasses import replace

import numpy as np

from itclab.mlnmr.settings import SdPrior
from itclab.numerics.scale_priors import quantiles
from itclab.terms import Scale

FLAT = 1e12  # times a uniform prior's upper limit: a normal that is level up to there


def estimated_sd(
    name: str, key: str, prior: float | SdPrior, unit: float, df: float | None = None
) -> Scale:
    """Return an SD of effects, whose prior is read in this unit. A number is a half-t's scale."""
    if not isinstance(prior, SdPrior):
        return Scale(name, key, prior * unit, min(prior * unit, unit) / 4, df)
    prior = prior.times(unit)
    scale = Scale(name, key, 1.0, unit / 4, prior.df, power=prior.power)
    if prior.lognormal:
        location, width = (each / prior.power for each in prior.lognormal)
        scale = replace(scale, location=location, prior=width, power=0)
    elif prior.uniform:
        least, most = (each ** (1 / prior.power) for each in prior.uniform)
        scale = replace(scale, prior=FLAT * prior.uniform[1], limits=(least, most))
    elif prior.normal:
        scale = replace(scale, location=prior.normal[0], prior=prior.normal[1])
    else:
        scale = replace(scale, prior=prior.half_normal or prior.half_t or 0.0)
    return replace(scale, guess=float(np.clip(scale.guess, *quantiles(scale, [0.02, 0.5]))))
