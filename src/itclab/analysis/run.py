"""Run every method of an analysis."""

from itclab.analysis.checks import check_adjustment, check_fits, check_hazards
from itclab.analysis.describe import describe
from itclab.analysis.methods import METHODS
from itclab.analysis.problem import Problem
from itclab.analysis.results import Progress, Results


def analyse(problem: Problem, progress: Progress = lambda step: None) -> Results:
    """Run the methods and their checks. One that does not apply says why, and the others go on.

    Parameters
    ----------
    problem : Problem
        From `load` or `prepare`.
    progress : callable, optional
        It is told of each step as it starts.

    Returns
    -------
    Results
        The ``effects`` of every method, the other ``tables`` by name, and the Bayesian ``fits``.

    Examples
    --------
    >>> problem = prepare({"outcome": "binary", "methods": ["bucher"]}, agd=agd)
    >>> results = analyse(problem, progress=print)
    Running bucher
    >>> results.effects[["method", "treatment", "comparator"]].to_numpy().tolist()
    [['bucher', 'Drug C', 'Placebo'], ['bucher', 'Placebo', 'Drug C']]
    """
    results = Results(problem)
    for name, table in (
        describe(problem) | {"dropped": problem.dropped, "excluded": problem.excluded}
    ).items():
        results.add(name, table)
    if problem.network.contrasts is not None:
        results.add("contrasts", problem.network.contrasts)
    for name in problem.settings.methods:
        METHODS[name].run(results, progress)
    if problem.network.kind.timed:
        check_hazards(results, progress)
    check_fits(results, progress)
    check_adjustment(results, progress)
    return results
