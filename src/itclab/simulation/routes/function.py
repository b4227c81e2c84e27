"""An estimator that is a Python function of the user's."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from itclab.errors import FitError, InputError, ToolError
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.generator import Trials
from itclab.simulation.routes.general import target_in
from itclab.simulation.routes.rows import Row, completed, failed
from itclab.simulation.settings import Estimand

OFFERED = ("treatment", "comparator", "kind", "seed")  # to a function that has such parameters


def function_rows(
    estimator: Estimator, replicates: Sequence[Trials], estimand: Estimand, seeds: Sequence[int]
) -> list[Row]:
    """Call the function on each replicate. It declines by raising `FitError` or `InputError`."""
    function, whose = imported(str(estimator.function)), f"the function {estimator.function}"
    wanted, rows = _wanted(function), []
    for trials, seed in zip(replicates, seeds, strict=True):
        values = estimand.treatment, estimand.comparator, estimand.kind, seed
        facts = {key: value for key, value in zip(OFFERED, values, strict=True) if key in wanted}
        try:
            network = trials.network()
            described = estimand.target in network.described_studies
            target = target_in(network, str(estimand.target)) if described else None
            given = function(network, target, **facts, **estimator.options)
        except (InputError, FitError) as error:
            rows.append(failed("; ".join(str(error).splitlines()) or "the function declined"))
        else:
            rows.append(completed(_as_mapping(given, whose), whose, estimator.level))
    return rows


def function_problems(estimator: Estimator) -> Iterator[str]:
    """Import the function, and try its signature."""
    try:
        function = imported(str(estimator.function))
    except InputError as error:
        yield f"function: {error}"
        return
    for key in estimator.options.keys() & OFFERED:
        yield f"{key}: the study gives this to the function, so it cannot be an option"
    keywords = dict.fromkeys([*_wanted(function), *estimator.options])
    try:
        inspect.signature(function).bind("network", "target", **keywords)
    except TypeError as error:
        call = ", ".join(["network", "target", *(f"{key}=..." for key in keywords)])
        yield f"function: {estimator.function}({call}) cannot be called: {error}"


def imported(name: str) -> Callable[..., Any]:
    """Import ``module.function`` from the working directory, its ``scripts/``, or any package."""
    folders = [str(Path.cwd()), str(Path.cwd() / "scripts")]
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
    module, _, attribute = name.rpartition(".")
    try:
        function = getattr(import_module(module), attribute, None)
    except (ImportError, SyntaxError) as error:
        absent = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(
            f"{error.name}."
        )
        file = f"{module.replace('.', '/')}.py"
        raise InputError(
            f"there is no {file}, in the repository's root or in scripts/"
            if absent
            else f"{module} cannot be imported: {error}"
        ) from error
    if not callable(function):
        raise InputError(f"{module} has no function {attribute}")
    return function


def _wanted(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return [key for key in OFFERED if takes_all or key in parameters]


def _as_mapping(given: Any, whose: str) -> Mapping[str, Any]:
    if isinstance(given, pd.DataFrame) and len(given) == 1:
        return given.to_dict("records")[0]
    if isinstance(given, pd.Series):
        return given.to_dict()
    if hasattr(given, "_asdict"):
        return given._asdict()
    if isinstance(given, Mapping):
        return given
    what = f"{len(given)} rows" if isinstance(given, pd.DataFrame) else type(given).__name__
    raise ToolError(f"{whose} must return one row, such as a dict of estimate and se, not {what}")
