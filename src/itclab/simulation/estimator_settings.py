"""What an entry under a study's ``methods`` may say. The Snakefile imports this, so no NumPy."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, field_validator, model_validator

from itclab.settings import Settings

SCALES = ("quick", "published", "extended")


class Estimator(Settings):
    """One of an analyst's methods, a function of the user's, or a command.

    Any other keys are its `options`. ``docs/estimators.md`` describes all three kinds.

    Attributes
    ----------
    method : str, optional
        Such as ``maic``. Its options are keys of an analyst's YAML.
    function : str, optional
        ``module.name``, imported from the repository's root or from ``scripts/``.
    command : tuple of str, optional
        A program and its arguments.
    replicates : dict of str to int
        By scale, the most replicates of a scenario that it is run on. One number caps every scale.

    Examples
    --------
    >>> from itclab.simulation.estimator_settings import Estimator
    >>> Estimator(method="stc", modifiers=["x1"]).options
    {'modifiers': ['x1']}
    """

    model_config = ConfigDict(extra="allow")

    method: str | None = None
    function: str | None = None
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    replicates: dict[Literal["quick", "published", "extended"], NonNegativeInt] = Field(
        default_factory=dict
    )

    @field_validator("command", mode="before")
    @classmethod
    def _words(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError("no shell is used, so give a list, such as [Rscript, estimate.R]")
        if isinstance(value, list | tuple):
            return [str(word) if type(word) in (int, float) else word for word in value]
        return value

    @field_validator("function")
    @classmethod
    def _dotted(cls, value: str | None) -> str | None:
        if value is not None and not (
            "." in value and all(map(str.isidentifier, value.split(".")))
        ):
            raise ValueError(f"should be module.name, such as my_estimator.estimate, not {value!r}")
        return value

    @field_validator("replicates", mode="before")
    @classmethod
    def _every_scale(cls, value: Any) -> Any:
        return dict.fromkeys(SCALES, value) if type(value) is int else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.method, self.function, self.command)) != 1:
            raise ValueError("give exactly one of method, function and command")
        return self

    @property
    def options(self) -> dict[str, Any]:
        """The other keys, which go to the method, function or command."""
        return dict(self.__pydantic_extra__ or {})

    @property
    def level(self) -> float:
        """The level of its intervals: the option ``level``, or else 0.95."""
        return float(self.options.get("level", 0.95))
