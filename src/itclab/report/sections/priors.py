"""The priors on the SDs of effects, and which priors matter to the effects."""

import numpy as np

from itclab.analysis.results import PRIOR_MATTERS, Results
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.settings import SdPrior
from itclab.numerics.scale_priors import quantiles
from itclab.report.comparisons import arranged
from itclab.report.document import Document, Gravity
from itclab.report.wording import listed, number

PRIORS = {
    "intercept": "the trials' baselines",
    "treatment": "the treatment effects",
    "prognostic": "the prognostic effects",
    "interaction": "the interactions",
    "heterogeneity": "the heterogeneity between trials",
    "class_sd": "the spread of a class's effects",
    "exchange": "the spread of a class's interactions",
    "residual": "the outcome's SD",
    "baseline_shift": "the baseline that a trial borrows",
    "log_gap": "the gaps between the levels' cuts",
    "pseudo_events": "arms with few events",
    "smoothing": "the hazard's smoothness",
}
SDS = {"heterogeneity": "τ", "class_sd": "the SD within a class"}
FAMILIES = {
    "half_normal": "half-normal with scale {0:.3g}",
    "half_t": "half-t with scale {0:.3g} and {df:g} degrees of freedom",
    "lognormal": "log-normal, its logarithm having mean {0:.3g} and SD {1:.3g}",
    "normal": "normal with mean {0:.3g} and SD {1:.3g}, cut at zero",
    "uniform": "uniform from {0:.3g} to {1:.3g}",
}


def add(page: Document, results: Results) -> None:
    """Add the priors that move an interval, and put them first among the warnings."""
    if not results.fits:
        return
    stated: dict[str, str] = {}
    page.heading("Do the priors matter?")
    for fit in [*results.fits.values(), *results.other_fits.values()]:
        stated |= {key: _stated(fit, key) for key in SDS if not stated.get(key)}
    if results.problem.settings.priors.heterogeneity and not stated["heterogeneity"]:
        page.warn("The prior on τ was not used, since no model has random effects.")
    if any(stated.values()):
        page.text(*stated.values())
    page.text(
        "The draws were reweighted to find what halving or doubling each prior's scale would do."
    )
    if (table := results.tables.get("prior_influence")) is None:
        page.text(
            f"No end of an interval would move by more than about {PRIOR_MATTERS} posterior SDs.",
            lead="Not much.",
        )
        return
    rows = arranged(results, table.assign(estimate=table.prior_shift))
    findings = [
        f"The prior on {PRIORS[prior]} matters to {listed(own.comparison, 4)} "
        f"({listed(own.method)}): halving or doubling its scale would move an interval's end by "
        f"about {own.prior_shift.max():.1f} posterior SDs. Its key under priors is {prior}."
        for prior, own in rows.groupby("prior")
    ]
    page.bullets(findings)
    page.text(
        "The data alone do not settle these intervals, so justify the prior or try others.",
        "Each affected estimate is listed in tables/prior_influence.csv.",
    )
    for finding in findings:
        page.warn(finding, Gravity.PRIOR)


def _stated(fit: Fit, key: str) -> str:
    """Describe the prior on one of the `SDS`, if the fit has it, and the values that it expects."""
    if not (scale := next((s for s in fit.design.scales if s.key == key), None)):
        return ""
    priors = fit.design.model.priors
    if not isinstance(prior := getattr(priors, key), SdPrior):
        prior = SdPrior(half_t=prior, df=scale.df) if scale.df else SdPrior(half_normal=prior)
    given = np.atleast_1d(getattr(prior, prior.family))
    family = FAMILIES[prior.family].format(*given, df=prior.df)
    unit = fit.network.kind.unit(fit.network) if priors.autoscale else 1
    units = f", in units of the outcome's SD, taken as {number(unit)}" * (unit != 1)
    lower, median, upper = map(number, quantiles(scale, [0.025, 0.5, 0.975]))
    return (
        f"The prior on {'the square of ' * (prior.of == 'variance')}{SDS[key]} is {family}{units}. "
        f"On the link scale it gives {SDS[key]} a median of {median}, and a 95% chance of lying "
        f"between {lower} and {upper}."
    )
