"""A study's YAML expanded into scenarios and jobs.

The Snakefile imports this, so it must stay free of NumPy and pandas.
"""

import importlib
import itertools
import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from itclab.errors import InputError, refuse
from itclab.settings import Settings
from itclab.study.base import Cell, FitCode, Study
from itclab.study.config import (
    Arm,
    Run,
    Scale,
    StudyFile,
    read_run,
    require_repository,
    study_names,
)
from itclab.study.fingerprint import (
    STAN_MODULE,
    digest,
    stan_digest,
)
from itclab.study.in_yaml.plan import YamlStudy, is_in_yaml, read_yaml_study
from itclab.study.published import read_published
from itclab.study.scenario import OWN_COLUMNS, Scenario
from itclab.study.software import fit_software
from itclab.study.sources import Sources, files_named_in, fit_sources
from itclab.study.standard.keys import manuscript_problems
from itclab.validation import Document, read_document, validate

_SETTINGS_CLASSES = ("DataFactors", "AnalysisFactors", "Design", "Summary")


@dataclass(frozen=True)
class ScriptedStudy(Study):
    """A study whose own scripts generate, analyse and summarise its replicates."""

    in_yaml: ClassVar[bool] = False

    config: StudyFile
    scenarios: dict[str, Scenario]
    design: Settings
    summary: Settings

    def module(self, name: str) -> str:
        """Name one of its scripts, such as ``replicate``."""
        return f"scripts.{self.name}.{name}"

    @cached_property
    def sources(self) -> Sources:
        """The code and files that decide its rows."""
        levels = [scenario.levels for scenario in self.scenarios.values()]
        named = files_named_in([self.design.model_dump(mode="json"), levels])
        return fit_sources(self.name, [*self.config.inputs, *named])

    @cached_property
    def software(self) -> dict[str, Any]:
        """The versions of Python, and of the libraries and programs that its fits use."""
        sources = self.sources
        try:
            return fit_software(sources, self.config.programs, cmdstan=self.needs_stan)
        except InputError as error:
            raise InputError(f"config/{self.name}.yaml: {error}") from None

    @property
    def needs_stan(self) -> bool:
        """Whether its fits can reach the Stan program."""
        return STAN_MODULE in self.sources.code

    @cached_property
    def _code(self) -> FitCode:
        fingerprint = digest(
            self.run.seed,
            sorted(self.config.design.items()),
            *self.sources.digests(),
            self.software,
            self.needs_stan and (stan_digest(), self.run.engine),
        )
        compiled = self.needs_stan and self.run.engine == "cmdstan"
        importer = f"scripts/{self.name}/replicate.py"
        return FitCode(self.sources, self.software, fingerprint, compiled, importer)

    def fit_code(self, scenario: str) -> FitCode:
        """Give the one code of all its scenarios."""
        return self._code

    def labels(self) -> list[dict[str, Any]]:
        """Give each cell's arm and levels."""
        return [{"arm": cell.arm, **self.scenarios[cell.scenario].levels} for cell in self.cells]

    def rows(self, scenario: str, numbers: Iterable[int]) -> list[dict[str, Any]]:
        """Run its replicate.py."""
        from itclab.study.simulate import simulate

        script, levels = self.script("replicate"), self.scenarios[scenario]
        return simulate(script, self.name, self.run.seed, self.design, levels, numbers)

    def summarised(self, rows: Any) -> Any:
        """Run its summarise.py."""
        return self.script("summarise").summarise(rows, self.design, self.summary)

    def job_size(self, scenario: str, scale: Scale) -> int:
        """Give the size that its YAML states."""
        return self.config.replicates_per_job.at(scale)

    def job_name(self, fingerprint: str, name: str) -> str:
        """Leave the name as it is, since `job_folder` is that of its one fingerprint."""
        return name

    @cached_property
    def job_folder(self) -> Path:
        """Where the rows with its present fingerprint go."""
        return self.rows_folder(self.fingerprint)

    def described(self) -> dict[str, Any]:
        """Give its YAML, with the defaults of its settings."""
        checked = {"design": self.design, "summary": self.summary}
        config = self.config.model_dump(mode="json")
        return {"config": config | {k: each.model_dump(mode="json") for k, each in checked.items()}}


def read_studies(run: Run, unusable: dict[str, InputError] | None = None) -> dict[str, Study]:
    """Read every study. Those with problems go into `unusable`, or else are refused together."""
    studies: dict[str, Study] = {}
    errors = {} if unusable is None else unusable
    for name in study_names():
        try:
            study = read_study(name, run)
            for file in study.published:
                read_published(file)
            _ = study.fingerprint  # reads the code, and so finds its syntax errors
            if isinstance(study, YamlStudy):
                refuse(list(manuscript_problems(study)))
            studies[name] = study
        except InputError as error:
            errors[name] = error
    if unusable is None:
        refuse([problem for error in errors.values() for problem in error.problems])
    return studies


def open_study(name: str, **run: Any) -> Study:
    """Read a study outside the workflow, with keys such as ``scale`` as ``--config`` takes them."""
    require_repository()
    if name not in (names := study_names()):
        raise InputError(f"there is no study {name}; config/ has {', '.join(names) or 'none'}")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))  # for its scripts
    return read_study(name, read_run(run))


def read_study(name: str, run: Run) -> Study:
    """Check config/<name>.yaml and expand its arms."""
    source = f"config/{name}.yaml"
    if not name.isidentifier():
        raise InputError(f"{source}: a study's name holds only letters, digits and underscores")
    document = read_document(Path(source), source)
    read = read_yaml_study if is_in_yaml(document.values) else _read_scripted
    return read(name, run, document)


def _read_scripted(name: str, run: Run, source: Document) -> ScriptedStudy:
    """Check the YAML against scripts/<name>/settings.py."""
    problems: list[str] = []
    config = validate(StudyFile, source.values, source, problems)
    if config is None:
        raise InputError(*problems)
    settings = _import_settings(name, source.source)
    design = validate(settings.Design, config.design, source, problems, ["design"])
    summary = validate(settings.Summary, config.summary, source, problems, ["summary"])
    scenarios, cells = {}, []
    for label, arm in config.arms.items():
        for scenario in _expand(label, arm, settings, source, problems):
            identifier = digest(scenario.levels, scenario.stream)
            if replicates := arm.replicates.at(run.scale):
                scenarios[identifier] = scenario
                cells.append(Cell(label, identifier, replicates))
    if not (cells or problems):
        problems.append(source.problem((), f"no arm has any replicates at scale {run.scale}"))
    if problems or design is None or summary is None:
        raise InputError(*problems)
    return ScriptedStudy(name, run, config, scenarios, cells, design, summary)


def _import_settings(name: str, source: str) -> ModuleType:
    file = Path("scripts") / name / "settings.py"
    needed = [file, file.with_name("replicate.py")]
    refuse([f"{source}: this study needs {path}" for path in needed if not path.is_file()])
    try:
        settings = importlib.import_module(f"scripts.{name}.settings")
    except Exception as error:  # whatever it is, the other studies can still run
        raise InputError(f"{file} cannot be imported: {type(error).__name__}: {error}") from error
    refuse([f"{file}: {c} is not defined" for c in _SETTINGS_CLASSES if not hasattr(settings, c)])
    columns = [
        *OWN_COLUMNS,
        *settings.DataFactors.model_fields,
        *settings.AnalysisFactors.model_fields,
    ]
    refuse(
        [
            f"{file}: the factor {column} has the name of another column"
            for column in dict.fromkeys(columns)
            if columns.count(column) > 1
        ]
    )
    return settings


def _expand(
    label: str, arm: Arm, settings: ModuleType, source: Document, problems: list[str]
) -> list[Scenario]:
    data = _grid(settings.DataFactors, arm.data, source, problems, ["arms", label, "data"])
    analyses = _grid(
        settings.AnalysisFactors, arm.analysis, source, problems, ["arms", label, "analysis"]
    )
    return [Scenario(factors, analysis, arm.stream) for factors in data for analysis in analyses]


def _grid(
    model: type[Settings],
    factors: Mapping[str, list[Any]],
    source: Document,
    problems: list[str],
    at: list[str],
) -> list[Settings]:
    checked = (
        validate(model, dict(zip(factors, levels, strict=True)), source, problems, at)
        for levels in itertools.product(*factors.values())
    )
    grid = [combination for combination in checked if combination is not None]
    if len(grid) == math.prod(map(len, factors.values())):
        # Counted once checked, when 4 and "4" have become the same level.
        problems.extend(
            source.problem((*at, factor), "a level is listed twice")
            for factor, levels in factors.items()
            if len({each.model_dump_json(include={factor}) for each in grid}) < len(levels)
        )
    return grid
