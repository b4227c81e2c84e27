"""The cases by name. Each is imported only in its own process, so that no other's memory counts."""

from pkgutil import resolve_name
from typing import NamedTuple
from zlib import crc32

import numpy as np

from benchmarks.rows import Row
from itclab.study.cost import cpu_seconds


class Case(NamedTuple):
    """A function in `benchmarks.cases`, its first arguments, and the multiples of a usual size."""

    function: str
    arguments: tuple[str, ...] = ()
    scales: tuple[int, ...] = (1, 10)


CASES = {
    "startup": Case("commands:startup", scales=(1,)),
    "compile": Case("commands:compilation", scales=(1,)),
    "dag": Case("commands:dag"),
    "analysis": Case("commands:analysis"),
    "study": Case("commands:study", scales=(1,)),
    "modifier_check": Case("mlnmr:modifier_check"),
    **{
        f"{outcome}_{effects}": Case("mlnmr:family", (outcome, effects))
        for outcome in ("binary", "continuous", "count", "survival")
        for effects in ("fixed", "random")
    },
    "covariates": Case("mlnmr:many_covariates"),
    "studies": Case("mlnmr:many_studies"),
    "myeloma": Case("mlnmr:myeloma", scales=(1,)),
    "marginal": Case("posterior:marginal"),
    "rmst": Case("posterior:rmst"),
    "loo": Case("posterior:loo"),
    "maic_binary": Case("maic:bootstrap", ("binary",)),
    "maic_survival": Case("maic:bootstrap", ("survival",)),
    "cox": Case("cox:regression"),
    "bridge": Case("bridge:additive"),
    "lasso": Case("lasso:selection"),
    "target_scoring": Case("target_scoring:estimators"),
    "study_in_yaml": Case("study_in_yaml:binary"),
    "csv": Case("files:reading", ("csv",)),
    "xlsx": Case("files:reading", ("xlsx",)),
}
OPTIONAL = ("myeloma",)


def run_case(name: str, scale: int, seed: int) -> tuple[list[Row], float]:
    """Return a case's rows and its whole cost. Its inputs do not depend on which others run."""
    case, rng = CASES[name], np.random.default_rng([seed, crc32(name.encode())])
    function = resolve_name(f"benchmarks.cases.{case.function}")
    return list(function(*case.arguments, scale, rng)), cpu_seconds()
