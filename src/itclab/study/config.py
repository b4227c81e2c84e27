"""What config/config.yaml and a study's YAML may say, whatever the study."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, FilePath

from itclab.errors import InputError
from itclab.resources import stan_folder
from itclab.settings import Settings
from itclab.validation import read_yaml, validate

RUN_FILE = Path("config/config.yaml")

Scale = Literal["quick", "published", "extended"]
Count = Annotated[int, Field(strict=True, gt=0)]
Size = Annotated[int, Field(strict=True, ge=0)]


class Run(Settings):
    """The top-level keys, which apply to every study."""

    scale: Scale
    seed: Annotated[int, Field(strict=True, ge=0)]
    replicates_per_job: Count | None = None
    engine: Literal["cmdstan", "embedded"] = "cmdstan"

    @contextmanager
    def using_engine(self) -> Iterator[None]:
        """Make this the engine, for a while, of every fit that names none of its own."""
        before = os.environ.get("ITCLAB_ENGINE", "")
        os.environ["ITCLAB_ENGINE"] = self.engine
        try:
            yield
        finally:
            os.environ["ITCLAB_ENGINE"] = before


class Counts(Settings):
    """A count at each scale."""

    quick: Count
    published: Count
    extended: Count

    def at(self, scale: Scale) -> int:
        """Give the count at one scale."""
        return getattr(self, scale)


class Sizes(Counts):
    """An arm's replicates at each scale. With none, the arm is left out at that scale."""

    quick: Size
    published: Size
    extended: Size


def _at_every_scale(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    if type(value) is not int or value < 1:
        raise ValueError(f"should be a whole number above 0, or one for each scale, not {value!r}")
    return dict.fromkeys(get_args(Scale), value)


def _as_levels(value: Any) -> list[Any]:
    if value == []:
        raise ValueError("should have at least one level")
    return value if isinstance(value, list) else [value]


def _command(value: str) -> str:
    if not shlex.split(value):
        raise ValueError("should be a command that prints a version")
    return value


ByScale = Annotated[Counts, BeforeValidator(_at_every_scale)]
Levels = Annotated[list[Any], BeforeValidator(_as_levels)]
Programs = dict[str, Annotated[str, AfterValidator(_command)]]


class ArmSize(Settings):
    """What every arm has, whatever its factors.

    No published value rests on an ``extension``, so its size has no bearing on replication.
    """

    stream: str | None = None
    extension: bool = False
    replicates: Annotated[Sizes, BeforeValidator(_at_every_scale)]


class Arm(ArmSize):
    """A factorial grid, of which every combination is run."""

    data: dict[str, Levels] = Field(default_factory=dict)
    analysis: dict[str, Levels] = Field(default_factory=dict)


class StudyFile(Settings):
    """A scripted study's YAML. Its settings.py checks the factors, the design and the summary."""

    arms: Annotated[dict[str, Arm], Field(min_length=1)]
    replicates_per_job: ByScale
    inputs: tuple[FilePath, ...] = ()
    programs: Programs = Field(default_factory=dict)
    design: dict[str, Any] = Field(default_factory=dict)
    summary: dict[str, Any] = Field(default_factory=dict)


def read_run(overrides: Mapping[str, Any]) -> Run:
    """Read config/config.yaml, and replace its keys with those given on the command line."""
    stan_folder()  # which refuses a repository that another version of itclab made
    problems: list[str] = []
    run = validate(Run, read_yaml(RUN_FILE, str(RUN_FILE)), str(RUN_FILE), problems)
    if run is not None:
        run = validate(Run, {**run.model_dump(), **overrides}, "--config", problems)
    if run is None:
        raise InputError(*problems)
    return run


def study_names() -> list[str]:
    """List the studies: every YAML file directly in config/, apart from config.yaml."""
    files = sorted(set(RUN_FILE.parent.glob("*.yaml")) - {RUN_FILE})
    return [file.stem for file in files]


def require_repository() -> None:
    """Refuse a working directory that is not the root of a study repository."""
    if not RUN_FILE.is_file():
        raise InputError(
            f"there is no {RUN_FILE} here: go to a study repository's root, "
            "or make one with `itclab init`"
        )
