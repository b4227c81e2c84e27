"""The results of MAIC and STC that a submission quotes, beside their effects."""

from typing import Any

import numpy as np
import pandas as pd

from itclab.analysis.disclosure import FEWEST
from itclab.analysis.plan import Destination
from itclab.analysis.problem import Problem
from itclab.analysis.results import Results
from itclab.methods.absolute.comparison import AdjustedComparison
from itclab.methods.adjustment.adjusted_trials import AdjustedTrials
from itclab.mlnmr.bands import INTERVALS, PATIENTS_AN_INTERVAL
from itclab.numerics.rounding import floored, regular_grid, significant


def add_quoted(
    results: Results, method: str, place: Destination, trials: AdjustedTrials | None = None
) -> None:
    """Add one method's legs, arms' outcomes, curves and other measures in one population.

    `trials` are those that gave its anchored effects, which then need not be fitted again.
    """
    if not place.weighted:
        return
    problem, labels = results.problem, {"method": method, "target": place.name}
    network, exact = problem.network, problem.settings.export.patients
    with results.attempting(method, place.name, "legs and arms' outcomes"):
        options = _options(problem, method, place)
        comparison = AdjustedComparison(network, place.study or place.population, method, **options)
        if trials:
            comparison.reuse(trials)
        estimand = options.get("estimand", "marginal")
        # Components are pooled over the whole network, so a comparison has no two legs.
        if not (network.components and network.anchored):
            results.add("legs", comparison.legs(), **labels, estimand=estimand)
            results.add("effects", comparison.effects(), **labels, estimand=estimand)
            for topic, remark in comparison.remarks:
                results.remark(method, place.name, topic, remark)
        if estimand != "marginal":
            return
        outcomes = comparison.outcomes()
        shown = outcomes if exact else _coarsened(outcomes, problem)
        results.add("arm_outcomes", shown, **labels)
        if network.kind.timed:
            curves = comparison.curves(_grid(problem, place), exact)
            results.add("adjusted_survival", curves, **labels)


def _options(problem: Problem, method: str, place: Destination) -> dict[str, Any]:
    settings, target = problem.settings, problem.targets.get(place.name)
    keys = ["link", "level", "times", "treatment_effects", "anchor", "own_trials"]
    keys += ["match", "resamples", "seed"] if method == "maic" else ["modifiers"]
    options = {key: getattr(settings, key) for key in keys}
    if method == "stc" and problem.network.anchored:
        options["estimand"] = settings.stc.estimand
    if problem.network.components and problem.network.anchored:
        options["own_trials"] = None
    return options | {"baseline": target.baseline if target else None}


def _grid(problem: Problem, place: Destination) -> list[float]:
    """Return round times, no finer for any of our arms than those of ``observed_survival``."""
    ours = [arm for group in place.weighted for arm in group]
    arms = [*ours, *(problem.network.arms_of(place.study) if place.study else ())]
    ends = [(arm.follow_up.time.max(), arm.n) for arm in arms if arm.follow_up]
    step = max(
        regular_grid(end, int(np.clip(n // PATIENTS_AN_INTERVAL, 2, INTERVALS)))[1]
        for end, n in ends
    )
    return [significant(step * i, 12) for i in range(int(max(ends)[0] / step + 1e-9) + 1)]


def _coarsened(outcomes: pd.DataFrame, problem: Problem) -> pd.DataFrame:
    """Round medians, which are patients' own times, and their limits outwards. Hide tiny arms."""
    table, median = outcomes.copy(), outcomes.quantity == "median"
    for column, rounded in {"estimate": significant, "lower": floored, "upper": _raised}.items():
        table.loc[median, column] = table.loc[median, column].map(rounded, na_action="ignore")
    few = [arm.label for arm in problem.network.patient_arms if arm.n < FEWEST]
    hidden = pd.MultiIndex.from_frame(table[["study", "treatment"]]).isin(few)
    table.loc[hidden, ["estimate", "se", "lower", "upper"]] = np.nan
    table.loc[hidden, "note"] = "the arm has too few patients to be shown"
    return table


def _raised(value: float) -> float:
    """Round a positive value up to two significant digits."""
    unit = 10 ** (np.floor(np.log10(value)) - 1)
    return significant(np.ceil(value / unit - 1e-9) * unit, 12)
