"""What every kind of outcome provides. No other code asks which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd

from itclab.data.arms import Arm
from itclab.data.tables import Layout
from itclab.errors import InputError
from itclab.numerics.families import Family
from itclab.numerics.links import LINKS, Link
from itclab.outcomes.arm_model import ArmDraws, ArmModel, Block
from itclab.outcomes.drawing import Columns, Process
from itclab.terms import Scale, Term

if TYPE_CHECKING:
    from itclab.data.network import Network
    from itclab.mlnmr.settings import Model
    from itclab.outcomes.hazards.splines import Basis

Label = tuple[str, str]  # an arm's study and treatment


class Measure(NamedTuple):
    """A marginal effect: the difference between two treatments in some function of their outcome.

    Attributes
    ----------
    title : str
        Its name in a report; for a ratio, the name of its exponential.
    of : {"mean", "log_survival", "log_hazard", "rmst"}
        What the function takes.
    function : callable, optional
        By default, the link.
    ratio : bool
        Whether the difference is the logarithm of a ratio.
    reported : bool
        Whether an analysis gives it.
    """

    title: str = ""
    of: Literal["mean", "log_survival", "log_hazard", "rmst"] = "mean"
    function: Callable[[np.ndarray], np.ndarray] | None = None
    ratio: bool = False
    reported: bool = True


class Extras(NamedTuple):
    """An outcome's own parameters.

    Attributes
    ----------
    terms : sequence of Term
    residual_sds, dispersions : mapping
        By arm: an estimated SD, and the k with which a count has variance m + k m².
    bases : mapping
        By study, its model of survival.
    """

    terms: Sequence[Term] = ()
    residual_sds: Mapping[Label, Scale] = MappingProxyType({})
    dispersions: Mapping[Label, float] = MappingProxyType({})
    bases: Mapping[str, Basis] = MappingProxyType({})


class Replicates(NamedTuple):
    """Something measured in some rows of an arm, and its simulated values as rows by draws."""

    quantity: str
    observed: np.ndarray
    simulated: np.ndarray
    yes_or_no: bool = False


class Outcome(ABC):
    """A kind of outcome.

    Attributes
    ----------
    name : str
    code : int
        Its number in stan/include/codes.stan.
    patient_layout, arm_layout : Layout
        The columns of a table with a row for each patient, and of one with a row for each arm.
    family : Family
        The variance and deviance of its rows, with its links, the usual one first.
    measures : mapping of str to Measure
        The default comes first.
    timed : bool
        Whether each patient has a time to an event. A published arm then has a row for each.
    dispersed : bool
        Whether a published total's variance must be borrowed from the patients.
    options : tuple of str
        The settings of a `Model` that only this outcome reads.
    effect_prior : float
        The default prior SD of intercepts and effects, in its `unit`.
    levels : tuple of str
        The levels that a patient may reach, from the lowest, if it has several.
    """

    name: ClassVar[str]
    code: ClassVar[int]
    patient_layout: Layout
    arm_layout: Layout
    family: ClassVar[Family]
    measures: ClassVar[Mapping[str, Measure]]
    timed: ClassVar[bool] = False
    dispersed: ClassVar[bool] = False
    options: ClassVar[tuple[str, ...]] = ()
    effect_prior: ClassVar[float] = 25.0
    levels: tuple[str, ...] = ()

    @property
    def limits(self) -> tuple[float, ...]:
        """The responses at which the link is infinite."""
        return self.family.limits

    def with_levels(self, levels: Sequence[str]) -> Outcome:
        """Return the outcome with the levels that the user names, if it is one that has some."""
        if levels:
            raise InputError(f"a {self.name} outcome has no levels")
        return self

    def graded[A: Arm](self, arm: A, row: Mapping[str, float] | None = None) -> A:
        """Complete an arm of patients, or one that was read from a `row`, with any `levels`."""
        return arm

    def arm_problems(self, arms: Sequence[Arm]) -> Iterator[str]:
        """Say what a network's arms, taken together, fail to show."""
        return iter(())

    def at_limit(self, arm: Arm, limit: float) -> bool:
        """Say whether all of an arm's patients are at one of the `limits`."""
        return bool((arm.response == limit).all())

    def data_points(self, arm: Arm) -> int:
        """Return the number of observations with which an arm's deviance is compared."""
        return len(arm.size)

    def cuts(self, draws: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return draws of what each of the `levels` takes from the predictor."""
        return {}

    def require_one_response(self) -> None:
        """Refuse `levels`, on behalf of a method that sees only an arm's response."""
        if self.levels:
            raise InputError(
                f"only nma and mlnmr can analyse an {self.name} outcome. For another method, "
                "analyse one level as a binary outcome, in the trials that report it"
            )

    def link(self, name: str | None = None) -> Link:
        """Return the named link, or the usual one."""
        if name not in (None, *(links := self.family.links)):
            article = "an" if self.name[0] in "aeiou" else "a"
            raise InputError(
                f"{article} {self.name} outcome needs the link {' or '.join(links)}, not {name}"
            )
        return LINKS[name or links[0]]

    def unit(self, network: Network) -> float:
        """Return the size of an ordinary effect. A log ratio has no unit."""
        return 1.0

    def extras(self, network: Network, model: Model, unit: float) -> Extras:
        """Return the parameters that it needs besides the linear predictor."""
        return Extras()

    def fitted(self, model: ArmModel, draws: ArmDraws) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield a few rows at a time, and what `deviance` takes. Its axes start rows by draws."""
        return model.means(draws)

    def errors(self, model: ArmModel, rows: slice, mean: np.ndarray) -> np.ndarray:
        """Return how far these rows' outcomes exceed their `fitted` values, averaged over draws."""
        return model.arm.response[rows] - mean

    def deviance(self, model: ArmModel, rows: slice, mean: np.ndarray) -> np.ndarray:
        """Return these rows' residual deviance at each mean, for a residual SD of 1."""
        arm = model.arm
        return arm.size[rows, None] * self.family.deviance(arm.response[rows, None], mean)

    def read_arm(self, row: Mapping[str, float]) -> tuple[float, float]:
        """Return the response and size of a row of `arm_layout`."""
        raise NotImplementedError(f"a published {self.name} arm has a row for each patient")

    def publish(self, patients: Columns) -> dict[str, float]:
        """Reduce an arm's patients to a row of `arm_layout`, with ``n``."""
        raise NotImplementedError(f"a published {self.name} arm has a row for each patient")

    def describe(self, arm: Arm) -> dict[str, float]:
        """Summarise an arm's outcome, for a table of the data as they were read."""
        return {"events": round(arm.response @ arm.size)}

    @abstractmethod
    def draw(self, eta: np.ndarray, process: Process, rng: np.random.Generator) -> Columns:
        """Return the columns of `patient_layout` for new patients with these linear predictors."""

    @abstractmethod
    def blocks(self, model: ArmModel) -> Iterator[Block]:
        """Yield an arm's data, as its function in stan/outcomes/ takes them."""

    @abstractmethod
    def log_likelihoods(self, model: ArmModel, draws: ArmDraws) -> Iterator[np.ndarray]:
        """Yield the terms of the sum that Stan computes, as a few rows at a time by draws."""

    @abstractmethod
    def simulate(
        self, model: ArmModel, draws: ArmDraws, rng: np.random.Generator
    ) -> Iterator[Replicates]:
        """Yield new data for an arm under each draw."""
