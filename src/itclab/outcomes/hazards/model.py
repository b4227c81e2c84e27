"""What every model of survival over time provides."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import logsumexp

from itclab.data.integration import Rule


class SurvivalModel(ABC):
    """A patient's survival, given the linear predictor and the arm's shapes.

    Predictors have draws on their last axis, and shapes are rows by draws.
    """

    @abstractmethod
    def log_survival(self, time: float, predictor: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Return the log probability of surviving to this time."""

    @abstractmethod
    def log_hazard(self, time: float, predictor: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Return the log hazard at this time."""

    def averaged(
        self,
        times: np.ndarray,
        rule: Rule,
        level: np.ndarray,
        slopes: np.ndarray,
        shapes: np.ndarray,
    ) -> np.ndarray:
        """Return a population's log survival and log hazard, as (2, times, draws).

        `level` is the predictor at its mean covariates, and `slopes` is draws by covariates.
        """
        shares, shifts = map(np.concatenate, zip(*rule.spread(slopes), strict=True))
        curves = []
        for time in times:
            alive = self.log_survival(time, level + shifts, shapes) + np.log(shares)[:, None]
            dying = logsumexp(alive + self.log_hazard(time, level + shifts, shapes), axis=0)
            curves.append([survival := logsumexp(alive, axis=0), dying - survival])
        return np.swapaxes(curves, 0, 1)
