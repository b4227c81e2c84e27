"""An ordered outcome's probabilities in an analysis's targets."""

from itclab.analysis.regression import fit_in
from itclab.analysis.results import Results, with_note
from itclab.errors import InputError
from itclab.mlnmr.levels import level_probabilities


def add_levels(results: Results, method: str, name: str) -> None:
    """Add each level's probability in a target, if the outcome has levels and the method a fit."""
    fit, target = results.fits.get(method), results.problem.targets[name]
    if not (fit and fit.network.kind.levels):
        return
    with results.attempting(method, name, "level probabilities"):
        if not (baseline := target.outside or target.baseline):
            raise InputError("this needs an absolute risk: give the target a baseline")
        level = results.problem.settings.level
        population = target.population if fit.network.covariates else None
        rows = level_probabilities(fit_in(fit, target), population, baseline, level)
        if fit.diagnostics.status == "failed":
            rows = with_note(rows, f"unreliable: {', '.join(fit.diagnostics.problems)}")
        results.add("level_probabilities", rows, method=method, target=name)
