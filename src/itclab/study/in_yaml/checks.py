"""What comes before a YAML study's first fit, and needs NumPy: checks, and the true values."""

import json
from collections.abc import Iterator
from typing import get_args

from itclab.atomic import atomic
from itclab.errors import FitError, InputError, refuse
from itclab.simulation.estimators import problems
from itclab.simulation.truth import true_value
from itclab.study.config import Scale
from itclab.study.fingerprint import digest
from itclab.study.in_yaml.designs import in_arm
from itclab.study.in_yaml.plan import YamlStudy
from itclab.validation import leading_keys


def check(study: YamlStudy) -> None:
    """Refuse methods that cannot run on their trials, and then store the true values."""
    refuse(list(_method_problems(study)))
    truths = _truths(study)
    with atomic(study.checked_file) as path:
        path.write_text(json.dumps(truths), encoding="utf-8")


def _method_problems(study: YamlStudy) -> Iterator[str]:
    seen, arms = set(), dict[str, list[str]]()
    for cell in study.cells:
        each = study.scenarios[cell.scenario]
        # Once for each method and arm, and again where a factor changes more than a number.
        shape = _without_numbers(each.simulate.model_dump(mode="json"))
        if (key := digest(cell.arm, each.method, each.estimator, each.estimand, shape)) in seen:
            continue
        seen.add(key)
        for text in problems(each.estimator, each.simulate, each.estimand):
            fault = leading_keys(("methods", each.method), text)
            arms.setdefault(study.document.problem(*fault), []).append(cell.arm)
    for problem, own in arms.items():
        several = len(study.config.arms) > 1
        yield problem + f", in arm {', '.join(dict.fromkeys(own))}" * several


def _without_numbers(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_numbers(item) for key, item in value.items()}
    return value if isinstance(value, str) else value is None


def _truths(study: YamlStudy) -> dict[str, float]:
    """Give the true values by name, computing those that no run at any scale has stored."""
    keys, known = study.truth_keys, dict[str, float]()
    for scale in get_args(Scale):
        for file in (study.folder_at(scale) / study.checked_file.parent.name).glob("*.json"):
            known |= json.loads(file.read_bytes())
    for cell, label in zip(study.cells, study.labels(), strict=True):
        each = study.scenarios[cell.scenario]
        if (key := keys[cell.scenario]) not in known:
            try:
                known[key] = float(true_value(each.simulate, each.estimand))
            except (InputError, FitError) as error:
                at = in_arm(study.document, cell.arm, ("estimand",))
                where = {name: v for name, v in label.items() if name != "method" and v is not None}
                raise InputError(f"{study.document.problem(at, str(error))}, at {where}") from None
    return {key: known[key] for key in keys.values()}
