"""One arm as its outcome sees it: its place in a model, its draws and its blocks for Stan."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from itclab.data.arms import Arm, PatientArm
from itclab.data.integration import Normal, Points, Rule
from itclab.numerics.links import Link

if TYPE_CHECKING:
    from itclab.mlnmr.settings import Model
    from itclab.outcomes.base import Outcome
    from itclab.outcomes.hazards.splines import Basis

PATIENTS, POINTS, NORMAL = 1, 2, 3  # as in stan/include/predictors.stan
CELLS = 2**15  # rows times draws at once, which stay in the processor's cache


class Covariates(NamedTuple):
    """How a block is integrated, and its centred covariates with their weights."""

    integration: int
    x: np.ndarray
    weights: np.ndarray


class Block(NamedTuple):
    """Rows of one arm. stan/include/model_data.stan says what the fields mean to each outcome."""

    covariates: Covariates
    total: np.ndarray
    size: np.ndarray
    detail: int = 0
    constant: float = 0.0  # of the log-likelihood, which Stan need not recompute
    hazards: np.ndarray | None = None


class ArmDraws(NamedTuple):
    """An arm's intercept and slopes, and its shapes, as rows by draws; and its residual SD."""

    terms: np.ndarray
    shapes: np.ndarray
    sd: np.ndarray | float = 1.0


@dataclass(frozen=True)
class ArmModel:
    """An arm and the parts of a model that bear on it.

    Attributes
    ----------
    rule : Rule or None
        Averages over its covariates, unless it has its patients'.
    centre : array
        The covariates at which its intercept applies.
    scale : int or None
        The position of its residual SD among the model's scales.
    """

    arm: Arm
    outcome: Outcome
    link: Link
    rule: Rule | None
    centre: np.ndarray
    settings: Model
    scale: int | None = None
    dispersion: float = 0.0
    hazard: Basis | None = None

    @property
    def covariates(self) -> Covariates:
        """Its patients' covariates or its rule, as a block holds them."""
        match self.rule, self.arm:
            case Points() as rule, _:
                return Covariates(POINTS, rule.x - self.centre, rule.weights)
            case Normal() as rule, _:
                x = np.vstack([rule.mean - self.centre, rule.root.T])
                return Covariates(NORMAL, x, np.zeros(len(x)))
        return Covariates(PATIENTS, self._patients - self.centre, np.zeros(len(self.arm.size)))

    def patient_predictors(self, draws: ArmDraws) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield a few patients at a time, with their predictors as rows by draws."""
        x = predictor_rows(self._patients - self.centre)
        return ((rows, x[rows] @ draws.terms) for rows in self.pieces(draws))

    def point_predictors(self, draws: ArmDraws) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights of the rule's points, and their predictors as rows by draws."""
        assert self.rule
        shares, shifts = map(np.concatenate, zip(*self.rule.spread(draws.terms[1:].T), strict=True))
        return shares, self._level(draws) + shifts

    def means(self, draws: ArmDraws) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield a few rows of data at a time, with their mean outcomes as rows by draws."""
        if self.rule:
            mean = self.rule.mean_outcome(self.link, self._level(draws), draws.terms[1:].T)
            yield slice(None), mean[None]
        else:
            yield from (
                (rows, self.link.inverse(eta)) for rows, eta in self.patient_predictors(draws)
            )

    def pieces(self, draws: ArmDraws) -> Iterator[slice]:
        """Split the rows of data, so that no array of rows by draws is large."""
        step = max(CELLS // draws.terms.shape[1], 1)
        return (slice(start, start + step) for start in range(0, len(self.arm.size), step))

    @property
    def _patients(self) -> np.ndarray:
        assert isinstance(self.arm, PatientArm)
        return self.arm.x

    def _level(self, draws: ArmDraws) -> np.ndarray:
        assert self.rule
        return predictor_rows(self.rule.mean - self.centre) @ draws.terms


def predictor_rows(centred: np.ndarray) -> np.ndarray:
    """Return what multiplies an intercept and slopes, at these centred covariates."""
    return np.concatenate([np.ones((*centred.shape[:-1], 1)), centred], axis=-1)
