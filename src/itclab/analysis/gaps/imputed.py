"""Run the methods on every imputation, and the costly checks on the first."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from itclab.analysis import bayesian, checks
from itclab.analysis.gaps.pooling import (
    INFORMATION,
    labelled_as_first,
    pool_results,
    pooled_table,
)
from itclab.analysis.methods.base import Method, silent
from itclab.analysis.problem import Problem
from itclab.analysis.results import LABELS, Progress, Results, with_note
from itclab.errors import FitError, InputError
from itclab.mlnmr.effects import conditional_effects
from itclab.mlnmr.fit import Fit
from itclab.mlnmr.mixing import MixedFit, mixed

MOST_FITS = 10  # imputations to which a Bayesian model is fitted, unless their number is chosen
LEAST_DRAWS = 500  # from each, with fewer of which a sampler's checks fail by chance


def run_pooled(results: Results, step: Callable[[Results], None]) -> None:
    """Take a step on each imputation, and add its pooled tables."""
    each = [Results(problem) for problem in results.problem.imputations]
    for own in each:
        step(own)
    pool_results(results, each)


def run_method(results: Results, method: Method, progress: Progress) -> None:
    """Add a method's results over the imputations."""
    problems = results.problem.imputations
    if not method.bayesian:
        progress(f"Running {method.name} on {len(problems)} imputations")
        run_pooled(results, partial(method.run, progress=silent))
        return
    method.run(first := Results(problems[0]), progress)
    results.fits |= first.fits
    results.other_fits |= first.other_fits
    problems = problems[: results.problem.settings.imputations or MOST_FITS]
    # The first fit has found how many draws the intervals need.
    draws = max((len(fit.coefficients) for fit in first.fits.values()), default=0) // len(problems)
    others = [_refit(problem, i, draws) for i, problem in enumerate(problems) if i]
    progress(f"Fitting {method.name} to {len(others)} more imputations")
    if method.adjusted and first.fits:
        try:
            fits = [
                bayesian.fit_model(own, method.name, own.problem.settings.model) for own in others
            ]
            _add_mixed(results, method.name, first, mixed([first.fits[method.name], *fits]))
        except InputError, FitError:
            pass  # the effects can still be pooled, and any failure is then counted
        else:
            return
    for own in others:
        method.run(own, silent)
    pool_results(results, [first, *others])
    if first.fits:
        text = "its effects are pooled by Rubin's rules; its draws and parameters are those of "
        results.remark(method.name, "", "method", text + "the first imputation only")


def first_imputation(results: Results) -> Results:
    """Return empty results that hold the first imputation's data and fits, to be checked."""
    fits = {
        n: fit.parts[0] if isinstance(fit, MixedFit) else fit for n, fit in results.fits.items()
    }
    return Results(results.problem.imputations[0], fits, results.other_fits)


def add_checks(results: Results, checked: Results) -> None:
    """Add the first imputation's checks, labelled as such. A mixture's sampler has its own."""
    mixtures = {name: fit for name, fit in results.fits.items() if isinstance(fit, MixedFit)}
    results.fits |= checked.fits | mixtures
    for name, parts in checked.recorded.items():
        for rows in parts:
            fit = mixtures.get(rows.method.iloc[0]) if "method" in rows else None
            if fit and name == "parameters":
                table = checks.parameter_table(fit, results.problem)
                results.add(name, table, method=rows.method.iloc[0])
            elif fit and name == "sampler":
                own = {key: getattr(fit.diagnostics, key) for key in checks.SAMPLER}
                problems = "; ".join(fit.diagnostics.problems)
                results.adopt(name, rows.assign(**own, draws=len(fit.draws), problems=problems))
            else:
                results.adopt(name, rows if name == "remarks" else labelled_as_first(rows))


def _refit(problem: Problem, number: int, draws: int) -> Results:
    """Give an imputation its share of the draws, and a random stream of its own."""
    settings = problem.settings
    sampler = settings.sampler.model_copy(update={"draws": max(draws, LEAST_DRAWS)})
    seed = int(np.random.SeedSequence([settings.seed, number]).generate_state(1)[0])
    settings = settings.model_copy(update={"sampler": sampler, "seed": seed})
    return Results(replace(problem, settings=settings))


def _add_mixed(results: Results, method: str, first: Results, fit: MixedFit) -> None:
    """Carry the mixture to each target. What that does not give is the first imputation's."""
    carried = Results(first.problem, {method: fit})
    for name in first.problem.targets:
        bayesian.add_target(carried, method, name)
    note = f"draws mixed over {len(fit.parts)} imputations"
    for name, parts in (carried.recorded | first.recorded).items():
        if name == "remarks":
            results.adopt(
                name, pd.concat([*parts, *carried.recorded.get(name, [])]).drop_duplicates()
            )
        else:
            for rows in carried.recorded.get(name) or map(labelled_as_first, parts):
                results.adopt(
                    name, with_note(rows, note) if name in ("effects", "tipping") else rows
                )
    results.fits[method] = fit
    results.adopt("missing_information", _information(results, method, fit.parts))


def _information(results: Results, method: str, fits: Sequence[Fit]) -> pd.DataFrame:
    """Return the fraction of missing information of the effects on the link scale."""
    problem, tables = results.problem, []
    for each, fit in zip(problem.imputations, fits, strict=False):
        own, few = Results(each), fit.thinned(LEAST_DRAWS)
        for name, target in each.targets.items():
            with own.estimating(method, name, "conditional") as found:
                found.append(conditional_effects(few, target.population))
            bayesian.add_marginal(own, few, method, name, "effects", ["link"])
        tables.append(own.effects)
    pooled = pooled_table(tables, problem.settings.level).dropna(subset="estimate")
    shown = results.effects.dropna(subset="estimate")[LABELS]
    return pooled[[*LABELS, *INFORMATION]].merge(shown)
