"""The ML-NMR models: the original's three, two of them corrected, and the library's default."""

from functools import partial

from itclab.data.integration import Integration
from itclab.mlnmr.settings import Hazard, Model, Sampler
from scripts.survival_bridge.settings import PRIMARY, Design


def models(design: Design) -> dict[str, Model]:
    """Give every model by name. A corrected one keeps the original's basis functions."""
    steps = Hazard(shape="piecewise", cuts=design.cuts)
    spline = Hazard(functions=design.functions, knots="shared")
    bathtub = spline.model_copy(update={"shrink_to": "equal_weights"})
    usual = partial(Model, treatment_effects=design.treatment_effects)
    points = Integration(rule="sobol", points=design.points)
    original = partial(usual, priors=design.priors, integration=points)
    return {
        "piecewise": original(baseline=steps),
        "mspline": original(baseline=bathtub),
        "mspline_random": original(baseline=bathtub, treatment_effects="random"),
        "piecewise_corrected": usual(baseline=steps),
        "mspline_corrected": usual(baseline=spline),
        "default": Model(),
    }


def sampler(design: Design, name: str) -> Sampler:
    """Give a model's sampler."""
    if name == PRIMARY:  # the paper shows its chains
        return Sampler(draws=design.draws, method="nuts")
    if models(design)[name].treatment_effects == "random":
        # As in the original. Uneven importance weights would blur its small difference in elpd.
        return Sampler(draws=design.draws, method="nuts", target_acceptance=0.95)
    return Sampler(draws=design.draws)
