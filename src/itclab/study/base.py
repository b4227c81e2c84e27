"""What the rules ask of a planned study, whether it has scripts or is all in its YAML.

The Snakefile imports this, so it must stay free of NumPy and pandas.
"""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, get_args

from itclab.study.config import Run, Scale
from itclab.study.fingerprint import digest
from itclab.study.jobs import Block, pack
from itclab.study.sources import Sources

# While a job folder holds this file, its fits are forced, and take no rows from another scale.
AFRESH = ".afresh"


class Cell(NamedTuple):
    """A scenario, by its identifier, as one arm runs it. Arms may share a scenario."""

    arm: str
    scenario: str
    replicates: int


class FitCode(NamedTuple):
    """What decides some rows, apart from their scenario and number.

    Attributes
    ----------
    sources : Sources
    software : dict
        The versions of Python, the libraries and the programs.
    fingerprint : str
        A digest of these and the seed, which names the rows' folder.
    compiled : bool
        Whether the fits need the compiled Stan program.
    importer : str
        The file in which the user should state an import that could not be followed.
    """

    sources: Sources
    software: dict[str, Any]
    fingerprint: str
    compiled: bool
    importer: str


@dataclass(frozen=True)
class Study(ABC):
    """A checked study at one scale and seed. Paths are relative to the repository's root."""

    in_yaml: ClassVar[bool]

    name: str
    run: Run
    config: Any
    scenarios: dict[str, Any]
    cells: list[Cell]

    @abstractmethod
    def module(self, name: str) -> str:
        """Name the module of a stage: ``replicate``, ``summarise`` or ``figures``."""

    @abstractmethod
    def fit_code(self, scenario: str) -> FitCode:
        """Give what a scenario's rows depend on."""

    @abstractmethod
    def labels(self) -> list[dict[str, Any]]:
        """Give, for each cell, the columns that identify its rows: the arm and the factors."""

    def cell_columns(self) -> list[dict[str, Any]]:
        """Give, for each cell, all the columns that its rows share."""
        return self.labels()

    @abstractmethod
    def rows(self, scenario: str, numbers: Iterable[int]) -> list[dict[str, Any]]:
        """Generate and analyse some replicates of a scenario."""

    @abstractmethod
    def summarised(self, rows: Any) -> Any:
        """Give the `Results` of the frame of all its rows."""

    @abstractmethod
    def job_size(self, scenario: str, scale: Scale) -> int:
        """Give the most replicates that a job holds, unless the run says otherwise."""

    @abstractmethod
    def described(self) -> dict[str, Any]:
        """Give its settings for the provenance, as plain values."""

    @property
    def folder(self) -> Path:
        """Where its results go."""
        return self.folder_at(self.run.scale)

    def folder_at(self, scale: Scale) -> Path:
        """Give the folder of its results at some scale."""
        return Path("results") / scale / self.name

    @property
    def manuscript(self) -> Path:
        """Its Quarto source."""
        return Path("manuscripts") / f"{self.name}.qmd"

    @property
    def published(self) -> list[Path]:
        """Its file of published values, if it has one."""
        return list(Path("config/published").glob(f"{self.name}.csv"))

    def script(self, name: str) -> ModuleType:
        """Import the module of a stage."""
        return importlib.import_module(self.module(name))

    def using_engine(self, scenario: str) -> AbstractContextManager[None]:
        """Choose the engine, for a while, of a scenario's fits that name none of their own."""
        return self.run.using_engine()

    def most_replicates(self, scenario: str, wanted: int, scale: Scale) -> int:
        """Give how many of the wanted replicates a scenario is run on."""
        return wanted

    @cached_property
    def fingerprints(self) -> dict[str, FitCode]:
        """Each distinct code of its fits, by fingerprint."""
        return {code.fingerprint: code for code in map(self.fit_code, self.scenarios)}

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that its rows depend on, apart from their scenarios and numbers."""
        first, *others = sorted(self.fingerprints)
        return digest(first, others) if others else first

    @cached_property
    def replicates(self) -> dict[str, int]:
        """The replicates of each scenario: the most that any arm asks for."""
        return most_by_scenario(self.cells)

    @cached_property
    def jobs(self) -> dict[str, list[Block]]:
        """The blocks of each fit job, by its name."""
        jobs = {}
        for fingerprint, replicates in self.by_fingerprint(self.replicates).items():
            own = self.job_size(next(iter(replicates)), self.run.scale)
            for name, blocks in pack(replicates, self.run.replicates_per_job or own).items():
                jobs[self.job_name(fingerprint, name)] = blocks
        return jobs

    def by_fingerprint(self, replicates: Mapping[str, int]) -> dict[str, dict[str, int]]:
        """Split counts by scenario into the groups that may share a job."""
        groups: dict[str, dict[str, int]] = {}
        for scenario, count in replicates.items():
            groups.setdefault(self.fit_code(scenario).fingerprint, {})[scenario] = count
        return groups

    @abstractmethod
    def job_name(self, fingerprint: str, name: str) -> str:
        """Give the name, below `job_folder`, of what is called `name` under a fingerprint."""

    @property
    @abstractmethod
    def job_folder(self) -> Path:
        """The folder of its job files."""

    def job_file(self, name: str) -> Path:
        """Give the file of a job."""
        return self.job_folder / f"{name}.parquet"

    def rows_folder(self, fingerprint: str) -> Path:
        """Give the folder of the rows with this fingerprint."""
        return self.folder / "jobs" / fingerprint

    def scenario_folders(self, scenario: str) -> list[Path]:
        """Give the folder of a scenario's rows, and then its folders at the other scales."""
        fingerprint = self.fit_code(scenario).fingerprint
        forced = (self.rows_folder(fingerprint) / AFRESH).exists()
        scales = dict.fromkeys([self.run.scale, *(() if forced else get_args(Scale))])
        return [self.folder_at(scale) / "jobs" / fingerprint / scenario for scale in scales]


def most_by_scenario(cells: Iterable[Cell]) -> dict[str, int]:
    """Give each scenario the most replicates that any of these cells asks for."""
    replicates: dict[str, int] = {}
    for cell in cells:
        replicates[cell.scenario] = max(cell.replicates, replicates.get(cell.scenario, 0))
    return replicates
