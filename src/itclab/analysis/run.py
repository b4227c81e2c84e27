"""Run every method of an analysis."""

from itclab.analysis.absolute import add_absolute
from itclab.analysis.checks import check_adjustment, check_fits, check_hazards
from itclab.analysis.describe import describe
from itclab.analysis.gaps import imputed
from itclab.analysis.gaps.borrowed import add_borrowed
from itclab.analysis.heterogeneity import add_heterogeneity
from itclab.analysis.inconsistency import check_consistency
from itclab.analysis.methods import METHODS
from itclab.analysis.methods.base import TERM_KEYS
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
    results = estimate(problem, progress)
    checked = imputed.first_imputation(results) if problem.imputations else results
    if problem.network.kind.timed:
        check_hazards(checked, progress)
    check_fits(checked, progress)
    check_consistency(checked, progress)
    check_adjustment(checked, progress)
    add_heterogeneity(results)
    if problem.imputations:
        imputed.add_checks(results, checked)
    add_borrowed(results, progress)
    return results


def estimate(problem: Problem, progress: Progress = lambda step: None) -> Results:
    """Describe the data and run the methods, as `analyse` does, but make none of its checks."""
    results = Results(problem)
    if problem.imputations:
        imputed.run_pooled(results, _describe)
    else:
        _describe(results)
    results.add("imputed", problem.imputed)
    for method in map(METHODS.__getitem__, problem.settings.methods):
        given = [key for key in TERM_KEYS if getattr(problem.settings, key)]
        if unused := [key for key in given if key not in method.terms]:
            results.remark(method.name, "", "method", f"it makes no use of {' or '.join(unused)}")
        if problem.imputations and (method.adjusted or problem.patients_vary):
            imputed.run_method(results, method, progress)
        else:
            method.run(results, progress)
    add_absolute(results)
    return results


def _describe(results: Results) -> None:
    problem = results.problem
    for name, table in (
        describe(problem) | {"dropped": problem.dropped, "excluded": problem.excluded}
    ).items():
        results.add(name, table)
    if problem.network.contrasts is not None:
        results.add("contrasts", problem.network.contrasts)
