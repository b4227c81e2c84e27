"""What the YAML of a study without scripts may say."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, FilePath

from itclab.settings import Settings
from itclab.study.config import ArmSize, ByScale, Programs
from itclab.study.standard.criteria import Criteria

type Keys = dict[str, Any]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class YamlArm(ArmSize):
    """A factorial grid, with any changes to the study's trials, estimand and methods.

    A factor is one level, a list of levels, or a mapping from the levels' names to their values.
    """

    description: str | None = None
    data: Keys = Field(default_factory=dict)
    analysis: Keys = Field(default_factory=dict)
    simulate: Keys = Field(default_factory=dict)
    estimand: Keys = Field(default_factory=dict)
    methods: Annotated[list[str], Field(min_length=1), BeforeValidator(_as_list)] | None = None


class YamlFile(Settings):
    """The whole file. ``simulate``, ``estimand`` and ``methods`` still hold their ``$name``s."""

    title: str | None = None
    aims: str | None = None
    source: str | None = None
    notes: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    criteria: Criteria | None = None
    arms: Annotated[dict[str, YamlArm], Field(min_length=1)]
    replicates_per_job: ByScale | None = None
    simulate: Keys
    estimand: Keys
    methods: Annotated[dict[str, Keys], Field(min_length=1)]


class MethodJobs(Settings):
    """The keys of a method that are for the workflow, and which its estimator never sees."""

    replicates_per_job: ByScale | None = None
    inputs: tuple[FilePath, ...] = ()
    programs: Programs = Field(default_factory=dict)
