"""The populations to which MAIC and STC adjust the individual data."""

from contextlib import suppress
from typing import NamedTuple

from itclab.analysis.problem import Problem
from itclab.data.arms import Arm
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjustment.adjusted_arms import own_arms
from itclab.methods.adjustment.routes import own_trials, routes
from itclab.methods.matching import Matching, match_problems
from itclab.methods.overlap import check_overlap, unmatched


class Destination(NamedTuple):
    """A population, by its key under ``targets`` if it is `declared`, or else its study's name.

    Attributes
    ----------
    study : str or None
        The aggregate study whose population it is. Only there can its treatments be compared.
    weighted : list of tuple of Arm
        The groups of arms that share a set of MAIC weights. Pooled trials' arms are merged.
    """

    name: str
    population: Population
    declared: bool
    study: str | None
    weighted: list[tuple[Arm, ...]]


def destinations(problem: Problem) -> list[Destination]:
    """List the declared targets, then the largest study of each treatment that they leave out."""
    network = problem.network
    found = [
        _destination(problem, name, target.population, True, target.study)
        for name, target in problem.targets.items()
    ]
    if network.components and network.anchored:
        return found
    covered = {arm.treatment for arm in network.patient_arms}
    covered |= {arm.treatment for d in found if d.study for arm in network.arms_of(d.study)}
    studies = map(network.arms_of, network.described_studies)
    for arms in sorted(studies, key=lambda arms: -sum(arm.n for arm in arms)):
        study, treatments = arms[0].study, {arm.treatment for arm in arms}
        if not treatments <= covered:
            name = f"study {study}" if study in problem.targets else study
            place = _destination(problem, name, network.population(study), False, study)
            if place.study:
                found.append(place)
                covered |= treatments
    return found


def maic_problems(problem: Problem) -> list[str]:
    """Say why no weights exist, if no trial can be matched to any of the populations."""
    network, match, problems = problem.network, problem.settings.match, []
    if faults := list(match_problems(network, match or {})):
        return faults
    for place in (place for place in destinations(problem) if place.weighted):
        matching = Matching.of(network, place.population, match)
        if not all(unmatched(arms, matching) for arms in place.weighted):
            return []
        try:
            check_overlap(network, place.weighted, place.population, match)
        except InputError as error:
            problems += [f"target {place.name}: {obstacle}" for obstacle in error.problems]
    return problems


def _destination(
    problem: Problem, name: str, population: Population, declared: bool, study: str | None
) -> Destination:
    network = problem.network
    if study and network.has_patients(study):
        study = None
    if not network.anchored:
        with suppress(InputError):  # that there is nobody to adjust to it
            if study:
                each = own_arms(network, study, problem.settings.own_trials)
                return Destination(name, population, declared, study, [(arm,) for arm in each])
        return Destination(name, population, declared, None, [])
    pooled = problem.settings.own_trials == "pooled" and not network.components
    for place in [study, None] if study and not network.components else [None]:
        with suppress(InputError):  # that no route leads there
            trials = own_trials(routes(network, place or population, pooled))
            return Destination(
                name, population, declared, place, [(p.treated, p.control) for p in trials]
            )
    return Destination(name, population, declared, None, [])
