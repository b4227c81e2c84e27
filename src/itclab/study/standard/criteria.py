"""What a study asks of every method. The Snakefile imports this, so NumPy stays out."""

from typing import Annotated

from pydantic import Field

from itclab.settings import Settings

Probability = Annotated[float, Field(gt=0, lt=1)]


class Criteria(Settings):
    """The bounds that a method must keep in each scenario.

    Attributes
    ----------
    least_coverage : float, default 0.92
        The coverage below which a cell fails.
    most_bias : float, default 0.25
        The absolute bias, in empirical SEs, above which a cell fails.
    alpha : float, default 0.05
        The most that the chance of any false failure may be, over all the cells.
    least_answers : int, default 100
        A cell with fewer estimates can fail, but cannot pass.
    """

    least_coverage: Probability = 0.92
    most_bias: Annotated[float, Field(gt=0)] = 0.25
    alpha: Probability = 0.05
    least_answers: Annotated[int, Field(strict=True, ge=2)] = 100
