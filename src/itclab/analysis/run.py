"""Run every method of an analysis."""

from itclab.analysis.bayesian import run_mlnmr, run_nma
from itclab.analysis.checks import check_adjustment, check_fits, check_hazards
from itclab.analysis.describe import describe
from itclab.analysis.frequentist import run_adjusted, run_bridge, run_bucher
from itclab.analysis.plan import destinations
from itclab.analysis.problem import Problem
from itclab.analysis.results import Progress, Results

POOLED = {"bucher": run_bucher, "bridge": run_bridge}
BAYESIAN = {"nma": run_nma, "mlnmr": run_mlnmr}


def analyse(problem: Problem, progress: Progress = lambda step: None) -> Results:
    """Run the methods and their checks. One that does not apply says why, and the others go on.

    Parameters
    ----------
    problem : Problem
        From `load` or `prepare`.
    progress : callable, optional
        It is told of each step as it starts.

    Examples
    --------
    >>> analyse(load("analysis.yaml")).effects
    """
    results = Results(problem)
    for name, table in (describe(problem) | {"dropped": problem.dropped}).items():
        results.add(name, table)
    if problem.network.contrasts is not None:
        results.add("contrasts", problem.network.contrasts)
    for method in problem.settings.methods:
        if method == "maic" or method == "stc":
            for place in destinations(problem):
                progress(f"Running {method} in {place.name}")
                run_adjusted(results, method, place)
        elif method in BAYESIAN:
            progress(f"Running {method}")
            BAYESIAN[method](results, progress)
        else:
            progress(f"Running {method}")
            POOLED[method](results)
    if problem.network.kind.timed:
        check_hazards(results, progress)
    check_fits(results, progress)
    check_adjustment(results, progress)
    return results
