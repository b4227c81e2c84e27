"""Priors and class effects that none of an analysis's methods would heed."""

from collections.abc import Iterator

from itclab.analysis.methods import METHODS
from itclab.analysis.settings import Analysis
from itclab.mlnmr.settings import Priors, SdPrior


def unused_priors(settings: Analysis) -> Iterator[str]:
    """Name each such key, and what it is for."""
    priors = settings.priors
    if not any(METHODS[method].bayesian for method in settings.methods):
        if settings.class_effects:
            yield "class_effects: this key is for nma and mlnmr"
        if isinstance(priors.heterogeneity, SdPrior):
            yield "priors.heterogeneity: this key is for nma and mlnmr"
    for key in ("class_sd", "class_sds") if settings.class_effects != "exchangeable" else ():
        if getattr(priors, key) != Priors.model_fields[key].default:
            yield f"priors.{key}: this key is for class_effects: exchangeable"
