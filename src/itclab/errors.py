"""The three ways in which an analysis stops on purpose."""


class InputError(ValueError):
    """Data or settings that cannot be analysed, with every problem that was found.

    Attributes
    ----------
    problems : tuple of str
        A sentence for each.
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class FitError(RuntimeError):
    """A method that found no answer on valid data. A simulation records it as a result."""


class OverlapError(InputError, FitError):
    """A target that no weights can match: a refusal to an analyst, a failed fit in a simulation."""


class ToolError(RuntimeError):
    """CmdStan or Quarto is missing or has crashed, which says nothing about the data."""


def refuse(problems: list[str]) -> None:
    """Raise one error that lists the problems, if there are any."""
    if problems:
        raise InputError(*problems)


def check_level(level: float) -> None:
    """Refuse an interval's level that is not between 0 and 1."""
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, not {level}")
