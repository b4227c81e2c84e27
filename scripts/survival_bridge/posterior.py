"""The tables that are kept from an ML-NMR fit."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.mlnmr.bands import fitted_survival
from itclab.mlnmr.criteria import dic, pointwise
from itclab.mlnmr.effects import component_effects, conditional_effects
from itclab.mlnmr.estimability_map import estimability_map
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.parameters import chain_draws, convergence, prior_table
from itclab.mlnmr.ranks import rank_curve, ranks
from itclab.mlnmr.sensitivity import prior_sensitivity
from scripts.survival_bridge.models import models, sampler
from scripts.survival_bridge.settings import MODIFIER, PRIMARY, Design
from scripts.survival_bridge.trials import Tables, at, true_effect


def posterior_tables(network: Network, name: str, design: Design, seed: int) -> Tables:
    """Fit the model of this name, and tabulate its effects, fit and convergence."""
    model = models(design)[name]
    fit = fit_mlnmr(network, model, sampler(design, name), seed=seed)
    mean_deviance, penalty, criterion = dic(fit)
    tables = {
        "effects": _along(design.targets, lambda target: conditional_effects(fit, target)),
        # The original prints the components where the modifier is zero.
        "components": _along({0, *design.targets}, lambda target: component_effects(fit, target)),
        "pointwise": pointwise(fit),
        "criteria": pd.DataFrame(
            [{"dic": criterion, "mean_deviance": mean_deviance, "pv": penalty}]
        ),
        "diagnostics": _diagnostics(fit),
    }
    if model.treatment_effects == "random":
        tables["tau"] = _heterogeneity(fit)
    return tables | _primary_tables(fit, design) if name == PRIMARY else tables


def _primary_tables(fit: Fit, design: Design) -> Tables:
    target, comparator, grid = at(design.target), design.comparator, design.grid
    curves = _along(grid, lambda each: conditional_effects(fit, each, comparator))
    curves["truth"] = [
        float(true_effect(design.truth, treatment, x) - true_effect(design.truth, comparator, x))
        for treatment, x in zip(curves.treatment, curves[MODIFIER], strict=True)
    ]
    return {
        "curves": curves,
        "draws": chain_draws(fit),
        "priors": prior_table(fit),
        "convergence": convergence(fit),
        "survival": fitted_survival(fit),
        "estimability": estimability_map(fit.estimability, MODIFIER, grid, reference=comparator),
        "hierarchy": ranks(fit, target, "lower", reference=comparator).summary,
        "rankogram": ranks(fit, target, "lower", "components").probabilities,
        "rank_curve": rank_curve(fit, target, "lower", MODIFIER, grid, "components"),
        "sensitivity": prior_sensitivity(fit, target, comparator, sampler=sampler(design, PRIMARY)),
    }


def _along(values: Iterable[float], table: Callable[[Population], pd.DataFrame]) -> pd.DataFrame:
    tables = [table(at(x)).assign(**{MODIFIER: x}) for x in sorted(values)]
    return pd.concat(tables, ignore_index=True)


def _diagnostics(fit: Fit) -> pd.DataFrame:
    checks = fit.diagnostics
    row = {
        "draws": len(fit.coefficients),
        "sampler": checks.sampler,
        "attempts": checks.attempts,
        "divergences": checks.divergences,
        "max_treedepth": checks.depth_hits,
        "max_rhat": checks.max_rhat,
        "min_ess": checks.min_ess,
        "status": checks.status,
    }
    return pd.DataFrame([row])


def _heterogeneity(fit: Fit) -> pd.DataFrame:
    tau = fit.draws["tau"].to_numpy()
    statistics = {
        "mean": tau.mean(),
        "median": np.median(tau),
        "sd": tau.std(ddof=1),
        "mad": median_abs_deviation(tau, scale="normal"),
        "q5": np.quantile(tau, 0.05),
        "q95": np.quantile(tau, 0.95),
        **convergence(fit).set_index("parameter").loc["tau", ["rhat", "ess_bulk", "ess_tail"]],
    }
    return pd.DataFrame(statistics.items(), columns=["statistic", "value"])
