"""A study without scripts, planned as scenarios and jobs for each method.

The Snakefile imports this, so it must stay free of NumPy and pandas.
"""

import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from itclab.errors import InputError, refuse
from itclab.simulation.settings import Estimand, Simulate
from itclab.study.base import Cell, FitCode, Study
from itclab.study.config import Run, Scale
from itclab.study.fingerprint import digest
from itclab.study.in_yaml.config import YamlFile
from itclab.study.in_yaml.designs import Combination, Method, expand
from itclab.study.in_yaml.method_code import FITS_MODULE, Recipe, method_code
from itclab.study.in_yaml.scenario import Levels, MethodScenario
from itclab.study.keys import level_text
from itclab.study.software import library_versions
from itclab.study.sources import method_sources
from itclab.validation import Document, validate

SHARED_MANUSCRIPT = Path(__file__).parents[1] / "standard" / "paper.qmd"
# Replicates in a job, so that its start, a few seconds, is a small part of its time.
FREQUENTIST_JOB, USERS_JOB, BAYESIAN_JOB = 20_000, 5_000, 200


class Design(NamedTuple):
    """A scenario that is run at this scale, and the names of its methods."""

    arm: str
    levels: dict[str, Any]
    simulate: Simulate
    estimand: Estimand
    methods: list[str]


@dataclass(frozen=True)
class YamlStudy(Study):
    """A study that is one YAML file. Each of its `scenarios` and `cells` is of one method."""

    in_yaml: ClassVar[bool] = True

    config: YamlFile
    scenarios: dict[str, MethodScenario]
    document: Document
    designs: list[Design]
    methods: dict[str, Method]  # by scenario

    def module(self, name: str) -> str:
        """Name the module of a stage, which all such studies share."""
        return FITS_MODULE if name == "replicate" else f"itclab.study.standard.{name}"

    @property
    def manuscript(self) -> Path:
        """Its own Quarto source if it has one, or else the shared one."""
        return own if (own := super().manuscript).is_file() else SHARED_MANUSCRIPT

    @cached_property
    def _codes(self) -> dict[Recipe, FitCode]:
        return {}

    @cached_property
    def _recipes(self) -> dict[str, Recipe]:
        return {key: Recipe.of(self.scenarios[key].method, m) for key, m in self.methods.items()}

    def fit_code(self, scenario: str) -> FitCode:
        """Give what the rows of a scenario's method depend on."""
        if (recipe := self._recipes[scenario]) not in self._codes:
            try:
                self._codes[recipe] = method_code(recipe, self.run)
            except InputError as error:
                problem = self.document.problem(("methods", recipe.name), str(error))
                raise InputError(problem) from None
        return self._codes[recipe]

    def labels(self) -> list[dict[str, Any]]:
        """Give each cell's arm, factors and method. A factor that its arm lacks is None."""
        factors = dict.fromkeys(name for design in self.designs for name in design.levels)
        return [
            {"arm": design.arm, **factors, **design.levels, "method": method}
            for design in self.designs
            for method in design.methods
        ]

    def cell_columns(self) -> list[dict[str, Any]]:
        """Add the true values, which the check has stored."""
        truths = json.loads(self.checked_file.read_bytes())
        keys = (self.truth_keys[cell.scenario] for cell in self.cells)
        return [own | {"truth": truths[key]} for own, key in zip(self.labels(), keys, strict=True)]

    @cached_property
    def truth_keys(self) -> dict[str, str]:
        """For each scenario, a digest of all that its true value depends on."""
        sources = method_sources(["itclab.simulation.truth"], [])
        code = digest(sources.digests(), library_versions(sources.libraries))
        return {
            key: digest(code, _settings_digest(each.simulate, each.estimand))
            for key, each in self.scenarios.items()
        }

    def rows(self, scenario: str, numbers: Iterable[int]) -> list[dict[str, Any]]:
        """Run the scenario's method."""
        fits = self.script("replicate")
        return fits.simulate(self.name, self.run.seed, self.scenarios[scenario], numbers)

    def summarised(self, rows: Any) -> Any:
        """Run the shared summary."""
        return self.script("summarise").summarise(rows, self)

    def job_size(self, scenario: str, scale: Scale) -> int:
        """Give the method's own size, or the study's, or one that suits its kind."""
        estimator, jobs = self.methods[scenario]
        if stated := jobs.replicates_per_job or self.config.replicates_per_job:
            return stated.at(scale)
        if self.scenarios[scenario].sampled:
            return BAYESIAN_JOB
        return FREQUENTIST_JOB if estimator.method else USERS_JOB

    def using_engine(self, scenario: str) -> AbstractContextManager[None]:
        """Give a scenario's fits the run's engine, or the embedded one if none was compiled."""
        engine = self.run.engine if self.fit_code(scenario).compiled else "embedded"
        return self.run.model_copy(update={"engine": engine}).using_engine()

    def most_replicates(self, scenario: str, wanted: int, scale: Scale) -> int:
        """Apply the method's cap."""
        return _capped(self.methods[scenario], wanted, scale)

    def job_name(self, fingerprint: str, name: str) -> str:
        """Put the method's fingerprint before the name."""
        return f"{fingerprint}/{name}"

    @property
    def job_folder(self) -> Path:
        """The folder that holds one for each method."""
        return self.folder / "jobs"

    @cached_property
    def checked_file(self) -> Path:
        """The file of its true values, which also shows that its methods have been checked."""
        return self.folder / "checked" / f"{digest(self.fingerprint, self.truth_keys)}.json"

    def described(self) -> dict[str, Any]:
        """Give the file as written, and its scenarios."""
        designs = [
            [arm, levels, simulate.model_dump(mode="json"), estimand.model_dump(mode="json"), names]
            for arm, levels, simulate, estimand, names in self.designs
        ]
        config = json.loads(json.dumps(self.document.values, default=str))
        return {"config": config, "designs": designs}


def is_in_yaml(values: Any) -> bool:
    """Say whether a study's YAML is of this kind, even if it misspells one of these keys."""
    return isinstance(values, dict) and bool(values.keys() & {"simulate", "estimand", "methods"})


def read_yaml_study(name: str, run: Run, document: Document) -> YamlStudy:
    """Check every scenario, and give a cell to each method that runs in it at this scale."""
    problems: list[str] = []
    if (config := validate(YamlFile, document.values, document, problems)) is None:
        raise InputError(*problems)
    combinations = expand(config, document)
    as_text = _of_mixed_types(combinations)
    scenarios, methods, cells, designs = {}, {}, [], []
    for each in combinations:
        arm, names = config.arms[each.arm], []
        factors = Levels.model_validate({factor: each.levels[factor] for factor in arm.data})
        data = (factors, arm.stream, each.simulate, each.estimand)
        data_digest = digest(sorted(factors), arm.stream, _settings_digest(*data[2:]))
        for label, method in each.methods.items():
            if count := _capped(method, arm.replicates.at(run.scale), run.scale):
                settings = method.estimator.model_dump(exclude={"replicates"})
                key = digest(data_digest, label, settings)
                sampled = Recipe.of(label, method).bayesian
                scenarios[key] = MethodScenario(*data, label, method.estimator, sampled)
                methods[key] = method
                cells.append(Cell(each.arm, key, count))
                names.append(label)
        if names:
            levels = {f: level_text(v) if f in as_text else v for f, v in each.levels.items()}
            designs.append(Design(each.arm, levels, each.simulate, each.estimand, names))
    nothing = document.problem(("arms",), f"no arm has any replicates at scale {run.scale}")
    refuse([] if cells else [nothing])
    return YamlStudy(name, run, config, scenarios, cells, document, designs, methods)


def _settings_digest(simulate: Simulate, estimand: Estimand) -> str:
    """Digest what decides a scenario's true value. The order of covariates and trials counts."""
    return digest(simulate.model_dump_json(), estimand.model_dump_json())


def _capped(method: Method, wanted: int, scale: Scale) -> int:
    return min(wanted, method.estimator.replicates.get(scale, wanted))


def _of_mixed_types(combinations: list[Combination]) -> set[str]:
    """Find the factors whose levels, such as 0.5 and "none", can share a column only as text."""
    kinds: dict[str, set[type]] = {}
    for each in combinations:
        for factor, level in each.levels.items():
            kinds.setdefault(factor, set()).add(float if type(level) is int else type(level))
    return {factor for factor, types in kinds.items() if len(types) > 1}
