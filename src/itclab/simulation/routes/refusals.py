"""What can be found wrong with a study's use of an analyst's method, without fitting it."""

from collections.abc import Iterator

from itclab.analysis.methods import METHODS
from itclab.analysis.methods.adjusted import NO_CONDITIONAL, Adjustment
from itclab.analysis.methods.base import Method
from itclab.analysis.plan import destinations
from itclab.analysis.problem import Problem
from itclab.analysis.refusals import setting_problems
from itclab.analysis.settings import METHOD_NAMES, TABLES, Analysis
from itclab.data.margins import MARGINS
from itclab.errors import FitError, InputError
from itclab.methods.adjustment.routes import routes
from itclab.methods.matching import match_problems
from itclab.methods.pooling.legs import anchor_problem
from itclab.mlnmr.model.design import option_problems
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.generator import generate
from itclab.simulation.routes.general import analysis_keys, problem_of
from itclab.simulation.routes.rows import NO_OVERLAP
from itclab.simulation.settings import Estimand, Simulate
from itclab.validation import unknown, validate

_READING = ("columns", "same_units", "missing", "imputations", "missing_codes", "real_values")
_REPORTING = ("title", "times", "reference", "better", "margin", "export", "inconsistency", "split")
NOT_OPTIONS = (
    dict.fromkeys([*TABLES, "outcome", "levels"], "simulate gives the data")
    | dict.fromkeys([*_READING, "status_2", "time_unit", "given_twice"], "no files are read")
    | dict.fromkeys(_REPORTING, "no report is written")
    | {"targets": "estimand gives the target", "seed": "each replicate has its own seed"}
    | {"methods": "an entry has one method"}
)
TRIES = 5  # replicates, among which to find one whose trials all have events


def checked_settings(
    estimator: Estimator, simulate: Simulate, estimand: Estimand, problems: list[str]
) -> Analysis | None:
    """Return the analyst's settings, or add to `problems` what is wrong whatever the data."""
    if (name := str(estimator.method)) not in METHODS:
        problems.append(f"method: {name} is an {unknown('method', name, METHOD_NAMES)}")
        return None
    barred = [key for key in estimator.options if key in NOT_OPTIONS]
    faults = [f"{key}: this key has no use in a study, where {NOT_OPTIONS[key]}" for key in barred]
    kept = {key: value for key, value in estimator.options.items() if key not in barred}
    keys = analysis_keys(Estimator(method=name, **kept), simulate, estimand)
    if settings := validate(Analysis, keys, "", faults):
        if METHODS[name].adjusted and not settings.covariates:
            faults.append(f"method: {name} adjusts for covariates, and there are none")
        else:
            faults += setting_problems(settings)
        for own in (own for own in settings.covariates if own not in simulate.covariates):
            faults.append(f"covariates.{own}: {unknown('covariate', own, [*simulate.covariates])}")
        for own in (own for own in settings.moderators if own not in simulate.covariates):
            faults.append(f"moderators.{own}: {unknown('covariate', own, [*simulate.covariates])}")
        kinds = {own: MARGINS[margin] for own, margin in settings.covariates.items()}
        known = {own: keys for own, keys in (settings.match or {}).items() if own in kinds}
        faults += match_problems(kinds, known)
        if settings.anchored and not simulate.anchored:
            faults.append("anchored: a trial has only one arm, so this cannot be true")
    problems += faults
    return None if faults else settings


def design_problems(
    estimator: Estimator, settings: Analysis, simulate: Simulate, estimand: Estimand
) -> Iterator[str]:
    """Find what this design's networks can never supply, from the layout of one of them."""
    method = METHODS[settings.methods[0]]
    target = simulate.trials[str(estimand.target)] if method.adjusted else None
    if target and target.data != "ipd" and not target.reports:
        yield f"method: the target, {estimand.target}, reports nothing of its covariates"
        return
    try:
        if not (problem := _specimen(estimator, settings, simulate)):
            return
    except InputError as error:
        for fault in error.problems:
            yield f"method: every replicate would be refused: {fault.removeprefix('settings: ')}"
        return
    network = problem.network
    if method.bayesian and method.adjusted:
        yield from (f"interactions: {each}" for each in option_problems(network, settings.model))
    if settings.anchor is not None and (why := anchor_problem(network, settings.anchor)):
        yield f"anchor is {settings.anchor}: {why}"
    try:
        _check_reach(method, problem, estimand)
    except InputError as error:
        pair = f"{estimand.treatment} against {estimand.comparator}"
        yield f"method: {method.name} cannot estimate {pair} in this design: {error}"


def _specimen(estimator: Estimator, settings: Analysis, simulate: Simulate) -> Problem | None:
    """Return a replicate's problem. A refusal is bad luck, unless every replicate has that one."""
    refusals = []
    for seed in range(TRIES):
        try:
            problem = problem_of(estimator, settings, generate(simulate, seed))
        except FitError:
            continue
        except InputError as error:
            refusals += [] if NO_OVERLAP.search(str(error)) else [error.problems]
        else:
            if not problem.network.eventless:
                return problem
    if len(refusals) == TRIES and len(set(refusals)) == 1:
        raise InputError(*refusals[0])
    return None


def _check_reach(method: Method, problem: Problem, estimand: Estimand) -> None:
    network, pair = problem.network, {estimand.treatment, estimand.comparator}
    if isinstance(method, Adjustment):
        kind = method.kind_given(problem, estimand.kind)
    if network.components or (method.bayesian and not network.anchored):
        return
    if not isinstance(method, Adjustment):
        if not any(pair <= set(piece) for piece in network.subnetworks):
            raise InputError("no chain of trials joins them")
        return
    place = destinations(problem)[0]
    if not network.anchored:
        if not place.study:
            raise InputError("without an anchor, it needs our patients and a published target")
        return
    ways = routes(network, place.study or place.population)
    if not (ways := [way for way in ways if {way.treatment, way.comparator} == pair]):
        raise InputError(
            f"in the population of {estimand.target}, it compares only a treatment that has "
            "individual data, with that trial's treatments or its own comparators"
        )
    linear = network.kind.link(problem.settings.link).linear
    if kind != method.estimand(problem) and ways[0].published and not linear:
        raise InputError(NO_CONDITIONAL)
