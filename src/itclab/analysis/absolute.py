"""Absolute outcomes and numbers needed to treat, in the targets that have a baseline."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from itclab.analysis.bayesian import flagged
from itclab.analysis.gaps.pooling import ONE_ONLY
from itclab.analysis.methods import METHODS
from itclab.analysis.problem import Target
from itclab.analysis.regression import fit_in
from itclab.analysis.results import NUMBERS, Results, with_note
from itclab.analysis.settings import Analysis
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.mlnmr.absolute import absolute_outcomes, numbers_needed
from itclab.mlnmr.effects import marginal_effects
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.mixing import MixedFit
from itclab.mlnmr.settings import OutsideBaseline

RISK_DIFFERENCE = "risk_difference"
UNADJUSTED = "only the baseline is the target's: the effects are not adjusted to its covariates"
NEAREST = 1e-6  # to 0 or 1, of a risk that can have been meant


def outside_problems(settings: Analysis) -> Iterator[str]:
    """Find outside baselines that cannot be used."""
    for name, target in settings.targets.items():
        if not isinstance(baseline := target.baseline, OutsideBaseline):
            continue
        key = f"targets.{name}.baseline"
        if settings.kind.timed:
            yield f"{key}: survival needs a whole curve, which one number cannot give; name a study"
        elif not any(METHODS[method].bayesian for method in settings.methods):
            yield f"{key}: an outside baseline is for the methods nma and mlnmr"
        with suppress(InputError), np.errstate(over="ignore"):  # a wrong link has its own message
            link = settings.kind.link(settings.link)
            if (
                link.bounded
                and not NEAREST < (risk := link.inverse(np.array(baseline.mean))) < 1 - NEAREST
            ):
                yield (
                    f"{key}.mean: this is on the {link.name} scale, where {baseline.mean:g} is a "
                    f"risk of {risk:.0f}"
                )


def add_absolute(results: Results) -> None:
    """Add each Bayesian fit's outcomes in each target that has a baseline."""
    settings = results.problem.settings
    methods = [METHODS[method] for method in settings.methods]
    for name, target in results.problem.targets.items():
        for method in methods if target.outside else []:
            if method.adjusted and not method.bayesian:
                results.remark(method.name, name, "method", "the outside baseline is not used")
        served = results.fits and not settings.kind.timed
        if settings.targets.get(name) and settings.targets[name].baseline and not served:
            _remark_if_idle(results, name)
        # An ordered outcome has a probability for each level instead.
        for method_name, fit in results.fits.items() if served and not settings.levels else []:
            add_outcomes(results, method_name, fit, name, target)


def add_outcomes(results: Results, method: str, fit: Fit, name: str, target: Target) -> None:
    """Add one fit's outcomes and numbers needed to treat, if the target has a baseline."""
    if not (baseline := target.outside or target.baseline):
        return
    problem, labels = results.problem, {"method": method, "target": name}
    adjusted, level = METHODS[method].adjusted, problem.settings.level
    population = target.population if adjusted else None
    unadjusted = bool(problem.network.covariates) and not adjusted
    varies = bool(problem.imputations) and (adjusted or problem.patients_vary)
    notes = {
        UNADJUSTED: unadjusted,
        ONE_ONLY: varies and not isinstance(fit, MixedFit),
        _period(results.problem.network, target): True,
    }

    def noted(rows: pd.DataFrame) -> pd.DataFrame:
        return with_note(flagged(fit, rows), "; ".join(n for n in notes if n and notes[n]))

    with results.attempting(method, name, "absolute outcomes"):
        fit = fit_in(fit, target)
        outcomes = noted(absolute_outcomes(fit, population, baseline, level))
        outcomes = outcomes[["treatment", "quantity", *NUMBERS, "note"]]
        if problem.imputations:
            outcomes["imputations"] = len(fit.parts) if isinstance(fit, MixedFit) else 1
        results.add("absolute", outcomes, **labels)
        differences = None
        if adjusted:  # it has its marginal effects already
            chosen = "method == @method and target == @name and measure == @RISK_DIFFERENCE"
            differences = results.effects.query(chosen)
        for measure, own in fit.network.kind.measures.items() if not adjusted else []:
            if own.reported and own.title:
                rows = noted(marginal_effects(fit, None, baseline, measure, level=level))
                # Beside adjusted effects, these would pass for those of the target's patients.
                if target.outside or not unadjusted:
                    results.add("effects", rows, **labels, estimand="marginal", measure=measure)
                differences = rows if measure == RISK_DIFFERENCE else differences
        if differences is not None:
            results.add("nnt", numbers_needed(differences, problem.settings.better), **labels)


def _period(network: Network, target: Target) -> str:
    """Say over what time a baseline study's risks were seen, if the arms give their follow-up."""
    if not target.baseline or all(arm.duration == 1 for arm in network.arms):
        return ""
    arm = network.apart().arms_of(target.baseline)[0]
    return f"risks are over a follow_up of {arm.duration:g}, as in study {arm.study}"


def _remark_if_idle(results: Results, name: str) -> None:
    """Say so if a target names a baseline that none of the methods can use."""
    settings = results.problem.settings
    if not any(METHODS[method].adjusted for method in settings.methods):
        needed = "mlnmr" if settings.kind.timed else "a fit of nma or mlnmr"
        results.remark("", name, "method", f"its baseline is not used, as that needs {needed}")
