"""Network meta-analysis and ML-NMR, as an analysis runs them: the fit and its effects."""

import numpy as np
import pandas as pd

from itclab.analysis.problem import Target
from itclab.analysis.results import Results
from itclab.data.population import Population
from itclab.errors import FitError, InputError
from itclab.mlnmr.bands import target_restricted_means, target_survival
from itclab.mlnmr.effects import component_effects, conditional_effects, marginal_effects
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.ranks import ranks
from itclab.mlnmr.settings import Model

MEASURES = {
    "binary": ("link", "risk_difference", "log_risk_ratio"),
    "continuous": ("link",),
    "count": ("link", "rate_difference"),
    "survival": ("rmst_difference", "survival_difference", "link"),
}


def fit_model(results: Results, method: str, model: Model) -> Fit:
    """Fit ``nma``, which ignores the covariates, or ``mlnmr``."""
    network, settings = results.problem.network, results.problem.settings
    if method.startswith("nma"):
        network, model = (
            network.unadjusted(),
            model.model_copy(update={"interactions": "independent"}),
        )
    results.fits[method] = fit = fit_mlnmr(network, model, settings.sampler, seed=settings.seed)
    return fit


def run_nma(results: Results) -> None:
    """Fit the network without covariates."""
    with results.estimating("nma", "", "marginal") as found:
        fit = fit_model(results, "nma", results.problem.settings.model)
        found.append(_conditional(results, "nma", "", None, fit))


def run_mlnmr(results: Results) -> None:
    """Fit the network meta-regression, and give its effects in every target."""
    targets = results.problem.targets
    try:
        fit = fit_model(results, "mlnmr", results.problem.settings.model)
    except (InputError, FitError) as error:
        for name in targets:
            with results.estimating("mlnmr", name, "conditional"):
                raise error
        return
    for name, target in targets.items():
        with results.estimating("mlnmr", name, "conditional") as found:
            found.append(_conditional(results, "mlnmr", name, target.population, fit))
        add_marginal(results, "mlnmr", name, target, "effects")


def add_marginal(results: Results, method: str, name: str, target: Target, table: str) -> None:
    """Add a fit's marginal effects in a target to a table, and for survival its curves."""
    fit, level = results.fits[method], results.problem.settings.level
    population, donor, outcome = target.population, target.baseline, fit.network.outcome
    times = _times(results, donor) if outcome == "survival" and donor else None
    for measure in MEASURES[outcome]:
        with results.estimating(method, name, "marginal", measure, table) as found:
            if not (donor or (measure == "link" and outcome in ("continuous", "count"))):
                raise InputError("this needs an absolute risk: give the target a baseline study")
            effects = marginal_effects(fit, population, donor, measure, level=level, times=times)
            found.append(_flagged(fit, effects))
    if times and donor:
        with results.attempting(method, name, "survival curves"):
            labels = {"method": method, "target": name}
            results.add("target_survival", target_survival(fit, population, donor, level), **labels)
            results.add(
                "rmst", target_restricted_means(fit, population, donor, times, level), **labels
            )


def _conditional(
    results: Results, method: str, name: str, population: Population | None, fit: Fit
) -> pd.DataFrame:
    """Return the effects at a population's means, and add the components' effects and ranks."""
    settings, labels = results.problem.settings, {"method": method, "target": name}
    if fit.network.components:
        with results.attempting(method, name, "component effects"):
            results.add("components", component_effects(fit, population, settings.level), **labels)
    if settings.better:
        with results.attempting(method, name, "ranks"):
            summary, probabilities = ranks(fit, population, settings.better)
            results.add("ranks", summary, **labels)
            results.add("rank_probabilities", probabilities, **labels)
    return _flagged(fit, conditional_effects(fit, population, level=settings.level))


def _flagged(fit: Fit, effects: pd.DataFrame) -> pd.DataFrame:
    if fit.diagnostics.status != "failed":
        return effects
    warning = f"unreliable: {', '.join(fit.diagnostics.problems)}"
    return effects.assign(note=(f"{warning}; " + effects.note).str.removesuffix("; "))


def _times(results: Results, donor: str) -> list[float]:
    """Return the declared times, or else about the last at which all the donor's arms are seen."""
    if times := results.problem.settings.times:
        return list(times)
    arms = results.problem.network.arms_of(donor)
    end = min((arm.follow_up.time.max() for arm in arms if arm.follow_up), default=1.0)
    digits = 1 - int(np.floor(np.log10(end)))
    return [min(round(np.floor(end * 10.0**digits) / 10.0**digits, digits), end)]
