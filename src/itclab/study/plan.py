"""A study's YAML expanded into scenarios and jobs.

The Snakefile imports this, so it must stay free of NumPy and pandas.
"""

import importlib
import itertools
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from itclab.errors import InputError, refuse
from itclab.settings import Settings
from itclab.study.config import Arm, Run, StudyFile, read_run, require_repository, study_names
from itclab.study.fingerprint import (
    STAN_MODULE,
    code_digests,
    digest,
    file_digests,
    stan_digest,
)
from itclab.study.jobs import Block, pack
from itclab.study.published import read_published
from itclab.study.scenario import OWN_COLUMNS, Scenario
from itclab.study.software import fit_software
from itclab.study.sources import Sources, files_named_in, fit_sources
from itclab.validation import read_yaml, validate

_SETTINGS_CLASSES = ("DataFactors", "AnalysisFactors", "Design", "Summary")


class Cell(NamedTuple):
    """A scenario, by its identifier, as one arm runs it. Arms may share a scenario."""

    arm: str
    scenario: str
    replicates: int


@dataclass(frozen=True)
class Study:
    """A checked study at one scale and seed. Paths are relative to the repository's root."""

    name: str
    run: Run
    config: StudyFile
    design: Settings
    summary: Settings
    scenarios: dict[str, Scenario]
    cells: list[Cell]

    @property
    def folder(self) -> Path:
        """Where its results go."""
        return Path("results") / self.run.scale / self.name

    @property
    def manuscript(self) -> Path:
        """Its Quarto source."""
        return Path("manuscripts") / f"{self.name}.qmd"

    @property
    def published(self) -> list[Path]:
        """Its file of published values, if it has one."""
        return list(Path("config/published").glob(f"{self.name}.csv"))

    def script(self, name: str) -> ModuleType:
        """Import one of its scripts, such as ``replicate``."""
        return importlib.import_module(f"scripts.{self.name}.{name}")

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
            return fit_software(sources, self.config.programs)
        except InputError as error:
            raise InputError(f"config/{self.name}.yaml: {error}") from None

    @property
    def needs_stan(self) -> bool:
        """Whether its fits can reach the Stan program."""
        return STAN_MODULE in self.sources.code

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that a row depends on, apart from its scenario and number."""
        code, files, _ = self.sources
        return digest(
            self.run.seed,
            sorted(self.config.design.items()),
            [*code, *map(str, files)],
            code_digests(code.values()),
            file_digests(files),
            self.software,
            self.needs_stan and (stan_digest(), self.run.engine),
        )

    @cached_property
    def replicates(self) -> dict[str, int]:
        """The replicates of each scenario: the most that any arm asks for."""
        replicates: dict[str, int] = {}
        for cell in self.cells:
            replicates[cell.scenario] = max(cell.replicates, replicates.get(cell.scenario, 0))
        return replicates

    @cached_property
    def jobs(self) -> dict[str, list[Block]]:
        """The blocks of each fit job, by its name."""
        size = self.run.replicates_per_job or self.config.replicates_per_job.at(self.run.scale)
        return pack(self.replicates, size)

    @cached_property
    def job_folder(self) -> Path:
        """Where the rows with its present fingerprint go."""
        return self.folder / "jobs" / self.fingerprint

    def job_file(self, name: str) -> Path:
        """Give the file of a job or a block."""
        return self.job_folder / f"{name}.parquet"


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
    """Check config/<name>.yaml against scripts/<name>/settings.py, and expand its arms."""
    source = f"config/{name}.yaml"
    if not name.isidentifier():
        raise InputError(f"{source}: a study's name holds only letters, digits and underscores")
    problems: list[str] = []
    config = validate(StudyFile, read_yaml(Path(source), source), source, problems)
    if config is None:
        raise InputError(*problems)
    settings = _import_settings(name, source)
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
        problems.append(f"{source}: no arm has any replicates at scale {run.scale}")
    if problems or design is None or summary is None:
        raise InputError(*problems)
    return Study(name, run, config, design, summary, scenarios, cells)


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
    label: str, arm: Arm, settings: ModuleType, source: str, problems: list[str]
) -> list[Scenario]:
    data = _grid(settings.DataFactors, arm.data, source, problems, ["arms", label, "data"])
    analyses = _grid(
        settings.AnalysisFactors, arm.analysis, source, problems, ["arms", label, "analysis"]
    )
    return [Scenario(factors, analysis, arm.stream) for factors in data for analysis in analyses]


def _grid(
    model: type[Settings],
    factors: Mapping[str, list[Any]],
    source: str,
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
            f"{source}: {'.'.join([*at, factor])}: a level is listed twice"
            for factor, levels in factors.items()
            if len({each.model_dump_json(include={factor}) for each in grid}) < len(levels)
        )
    return grid
