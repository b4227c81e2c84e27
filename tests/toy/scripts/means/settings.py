from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from itclab.settings import Settings


class DataFactors(Settings):
    size: PositiveInt


class AnalysisFactors(Settings):
    estimator: Literal["mean", "median"] = "mean"


class Design(Settings):
    mean: float


class Summary(Settings):
    tolerance: PositiveFloat
