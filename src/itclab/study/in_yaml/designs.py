"""Expand the arms into scenarios, and check the trials, estimand and methods of every one."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel

from itclab.errors import refuse
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.settings import Estimand, Simulate
from itclab.simulation.settings import problems as faults_between_keys
from itclab.study.in_yaml.config import MethodJobs, YamlArm, YamlFile
from itclab.study.in_yaml.factors import (
    Level,
    factor_faults,
    filled,
    label_faults,
    levels_of,
    merged,
    references,
)
from itclab.study.keys import level_text
from itclab.validation import Document, Fault, KeyPath, checked, unknown


class Method(NamedTuple):
    """An entry under ``methods``, with the levels filled in."""

    estimator: Estimator
    jobs: MethodJobs


class Combination(NamedTuple):
    """One combination of an arm's levels, by their labels, and the settings that they give."""

    arm: str
    levels: dict[str, Any]
    simulate: Simulate
    estimand: Estimand
    methods: dict[str, Method]


def expand(config: YamlFile, document: Document) -> list[Combination]:
    """Give every scenario of every arm, in the file's order, or refuse with all their faults."""
    problems = [document.problem(*fault) for fault in _name_faults(config)]
    combinations, scenarios = [], []
    # For each problem, the scenarios that have it. It is told once, however many they are.
    found: dict[str, list[tuple[str, dict[str, Any]]]] = {}
    for label, arm in config.arms.items():
        faults: list[Fault] = []
        written = _written(config, label, faults)
        faults += _factor_faults(label, arm, written)
        if faults:
            problems += [_problem(document, label, fault) for fault in faults]
            continue
        for levels in _grid(arm):
            labels = {name: level.label for name, level in levels.items()}
            scenarios.append(scenario := (label, labels))
            if combination := _combination(label, labels, filled(written, levels), faults := []):
                combinations.append(combination)
            for fault in dict.fromkeys(faults):
                found.setdefault(_problem(document, label, fault), []).append(scenario)
    problems += [_where(problem, own, scenarios) for problem, own in found.items()]
    refuse(list(dict.fromkeys(problems)))
    return combinations


def in_arm(document: Document, arm: str, keys: KeyPath) -> KeyPath:
    """Give the keys of a setting where it was written: in the arm, or else at the top level."""
    own = ("arms", arm, *keys)
    if keys[0] in ("simulate", "estimand") and document.depth(own) - 2 >= document.depth(keys):
        return own
    return keys


def _problem(document: Document, arm: str, fault: Fault) -> str:
    return document.problem(in_arm(document, arm, fault.keys), fault.text)


def _where(
    problem: str, own: list[tuple[str, dict[str, Any]]], every: list[tuple[str, dict[str, Any]]]
) -> str:
    """Add the arms and levels that single out the scenarios with a problem."""
    if len(own) == len(every):
        return problem
    arms = list(dict.fromkeys(arm for arm, _ in own))
    others = [levels for arm, levels in every if arm in arms]
    at = [
        f"{name}={level_text(level)}"
        for name, level in own[0][1].items()
        if all(levels.get(name) == level for _, levels in own)
        and any(levels.get(name) != level for levels in others)
    ]
    return f"{problem}, in arm {', '.join(arms)}" + (f" at {', '.join(at)}" if at else "")


def _name_faults(config: YamlFile) -> Iterator[Fault]:
    for key, names in (("arms", config.arms), ("methods", config.methods)):
        yield from (Fault((key, name), text) for name in names for text in label_faults(name))
    run = {name for arm in config.arms.values() for name in arm.methods or config.methods}
    for name in config.methods:
        if name not in run:
            yield Fault(("methods", name), "no arm lists this method")


def _written(config: YamlFile, label: str, faults: list[Fault]) -> dict[str, Any]:
    """Give an arm's trials, estimand and methods, before the levels are filled in."""
    arm, at = config.arms[label], ("arms", label)
    for position, name in enumerate(arm.methods or []):
        if name not in config.methods:
            text = f"{name}: {unknown('method', name, list(config.methods))}"
            faults.append(Fault((*at, "methods", position), text))
    return {
        "simulate": merged(config.simulate, arm.simulate, (*at, "simulate"), faults),
        "estimand": merged(config.estimand, arm.estimand, (*at, "estimand"), faults),
        "methods": {n: keys for n, keys in config.methods.items() if n in (arm.methods or [n])},
    }


def _factor_faults(label: str, arm: YamlArm, written: dict[str, Any]) -> Iterator[Fault]:
    used = list(references(written, ()))
    for keys, name in used:
        if name not in arm.data | arm.analysis:
            hint = unknown("factor", name, [*arm.data, *arm.analysis])
            yield Fault(keys, f"${name} in arm {label}: {hint}")
        elif keys[0] == "simulate" and name not in arm.data:
            yield Fault(keys, f"${name} shapes the data, so arm {label} must list it under data")
    for kind, factors in (("data", arm.data), ("analysis", arm.analysis)):
        for name, levels in factors.items():
            at = ("arms", label, kind, name)
            yield from (Fault(at, text) for text in factor_faults(name, levels_of(levels)))
            if kind == "analysis" and name in arm.data:
                yield Fault(at, "this factor is under data too")
            if name not in (each for _, each in used):
                yield Fault(
                    at,
                    f"nothing uses this factor: no whole value in this arm's simulate, estimand "
                    f"or methods is ${name}",
                )


def _grid(arm: YamlArm) -> Iterator[dict[str, Level]]:
    factors = {name: levels_of(levels) for name, levels in (arm.data | arm.analysis).items()}
    for levels in itertools.product(*factors.values()):
        yield dict(zip(factors, levels, strict=True))


def _combination(
    arm: str, levels: dict[str, Any], values: dict[str, Any], faults: list[Fault]
) -> Combination | None:
    def check(model: type[BaseModel], value: Any, *at: str) -> Any:
        return checked(model, value, faults, at)

    simulate = check(Simulate, values["simulate"], "simulate")
    estimand = check(Estimand, values["estimand"], "estimand")
    if simulate:
        faults += map(Fault._make, faults_between_keys(simulate, estimand))
    methods = {}
    for name, keys in values["methods"].items():
        for_jobs = {key: keys.pop(key) for key in MethodJobs.model_fields if key in keys}
        methods[name] = Method(
            check(Estimator, keys, "methods", name), check(MethodJobs, for_jobs, "methods", name)
        )
    return None if faults else Combination(arm, levels, simulate, estimand, methods)
