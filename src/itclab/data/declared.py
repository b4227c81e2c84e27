"""What a user says about the tables, where they could be read in two ways."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from itclab.data.times import TimeUnit
from itclab.settings import Settings


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _everywhere(value: Any) -> Any:
    return dict.fromkeys(TimeUnit.model_fields, value) if isinstance(value, str) else value


Numbers = Annotated[tuple[float, ...], BeforeValidator(_listed)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Declared(Settings):
    """Answers to the questions that a refusal asks. Each is also a key of an analysis's YAML.

    Attributes
    ----------
    status_2 : {"event", "censored", "left_censored"}, optional
        What a status of 2 means. With ``event``, which is R's coding, 1 is censored.
    time_unit : str or mapping, optional
        One unit, or that of ``ipd``, of ``agd`` and of the ``report``, to which they are converted.
    missing_codes, real_values : mapping of str to numbers
        By column, the values that stand for a missing one, and those that only look as if they do.
    distinct_labels : sequence of str
        Labels that look alike and are different.
    given_twice : {"arms", "contrasts", "both"}, optional
        The source of a study that has both arms and contrasts. With ``both``, the bridge pools
        its contrasts and the other methods use its arms.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    status_2: Literal["event", "censored", "left_censored"] | None = None
    time_unit: Annotated[TimeUnit | None, BeforeValidator(_everywhere)] = None
    missing_codes: dict[str, Numbers] = Field(default_factory=dict)
    real_values: dict[str, Numbers] = Field(default_factory=dict)
    distinct_labels: Names = ()
    given_twice: Literal["arms", "contrasts", "both"] | None = None
