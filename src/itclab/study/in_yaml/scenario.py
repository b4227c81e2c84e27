"""One method in one scenario: the unit by which a YAML study stores its rows."""

from dataclasses import dataclass

from pydantic import ConfigDict

from itclab.settings import Settings
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.settings import Estimand, Simulate


class Levels(Settings):
    """The labels of the data factors, whatever they are called."""

    model_config = ConfigDict(extra="allow")


NO_LEVELS = Levels()


@dataclass(frozen=True)
class MethodScenario:
    """All the settings that decide a method's rows. ``sampled`` says that it is Bayesian."""

    factors: Levels
    stream: str | None
    simulate: Simulate
    estimand: Estimand
    method: str
    estimator: Estimator
    sampled: bool
