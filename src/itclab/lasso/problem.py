"""The lasso that is left once the unpenalised columns are eliminated, on glmnet's grid."""

from dataclasses import dataclass

import numpy as np

from itclab.lasso.design import aliased_columns
from itclab.lasso.path import entry_ranks, isolate, lasso_path, solve_subset

# glmnet's defaults: the grid as shares of its first lambda, and the rule that ends a path early.
GRID = np.geomspace(1, 1e-4, 100)
FEWEST_POINTS = 5
LEAST_GAIN = 1e-5
MOST_EXPLAINED = 0.999


@dataclass(frozen=True)
class Path:
    """Solutions on each member's own grid.

    Attributes
    ----------
    lambdas
        Falling penalties, (batch, points).
    coefficients
        Of the penalised columns, on their original scale, (batch, points, penalised).
    length
        The number of points up to the early end, (batch,).
    """

    lambdas: np.ndarray
    coefficients: np.ndarray
    length: np.ndarray

    def interpolate(self, lambdas: np.ndarray) -> np.ndarray:
        """Return coefficients linear in lambda between points, and constant beyond the ends."""
        member, last = np.arange(len(lambdas))[:, None], self.length[:, None] - 1
        lambdas = np.clip(lambdas, self.lambdas[member, last], self.lambdas[:, :1])
        left = np.minimum(np.searchsorted(-GRID, -lambdas / self.lambdas[:, :1], "right"), last) - 1
        high, low = self.lambdas[member, left], self.lambdas[member, left + 1]
        before, after = self.coefficients[member, left], self.coefficients[member, left + 1]
        return before + ((high - lambdas) / (high - low))[..., None] * (after - before)


class Problem:
    """Least squares with a penalty on the last columns, for a batch of sets of rows.

    A column that is aliased in a set of rows gets a coefficient of 0 there.

    Parameters
    ----------
    cross_products
        (batch, columns, columns), of the intercept, the other unpenalised columns, the
        penalised columns and the outcome.
    penalised
        The number of penalised columns.

    Attributes
    ----------
    aliased
        Which columns are aliased, (batch, columns - 1).
    gram, xy
        Mean cross-products of the penalised columns and outcome, after the elimination.
    weights
        What multiplies lambda in each column's penalty.
    """

    def __init__(self, cross_products: np.ndarray, penalised: int) -> None:
        moments = cross_products / cross_products[:, :1, :1]
        free = moments.shape[-1] - penalised - 1
        self.aliased = aliased_columns(moments[:, :-1, :-1])
        usable = ~self.aliased[:, free:]
        side, corner = moments[:, :free, free:], moments[:, free:, free:]
        self._projection = solve_subset(moments[:, :free, :free], side, ~self.aliased[:, :free])
        residual = corner - side.mT @ self._projection
        self.gram = isolate(residual[:, :-1, :-1], usable)
        self.xy = residual[:, :-1, -1] * usable
        variances = np.diagonal(corner, axis1=1, axis2=2) - side[:, 0] ** 2
        self._variance, self._unexplained = variances[:, -1:], residual[:, -1:, -1]
        # glmnet standardises the raw columns, and makes penalty factors sum to their number.
        factor = (free - 1 + penalised) / penalised
        self.weights = factor * np.sqrt(np.where(usable, variances[:, :-1], 1))

    def path(self) -> Path:
        """Return the solutions from the least lambda that selects nothing."""
        gram, xy = self._standardised()
        # The floor leaves a grid when there is nothing to explain.
        lambdas = np.abs(xy).max(axis=1, keepdims=True).clip(min=1e-150) * GRID
        scaled = lasso_path(gram, xy, lambdas)
        gain = np.vecdot(scaled, 2 * xy[:, None] - scaled @ gram)
        explained = self._variance - self._unexplained + gain
        ends = np.diff(gain, prepend=0) < LEAST_GAIN * explained
        ends |= explained > MOST_EXPLAINED * self._variance
        ends[:, : FEWEST_POINTS - 1], ends[:, -1] = False, True
        return Path(lambdas, scaled / self.weights[:, None], ends.argmax(axis=1) + 1)

    def entry_ranks(self, most: int) -> np.ndarray:
        """Return the order in which the first `most` columns enter, and infinity for the rest."""
        return entry_ranks(*self._standardised(), most)

    def refit(self, selected: np.ndarray) -> np.ndarray:
        """Return the penalised columns' least-squares coefficients, using those selected."""
        return solve_subset(self.gram, self.xy[..., None], selected)[..., 0]

    def complete(self, coefficients: np.ndarray) -> np.ndarray:
        """Return all coefficients, given the penalised columns' (batch, penalised)."""
        free = self._projection[..., -1] - np.matvec(self._projection[..., :-1], coefficients)
        return np.concatenate([free, coefficients], axis=1)

    def mean_squared_error(self, coefficients: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Return the error of (batch, points, penalised) on rows with these cross-products."""
        batch, _, width = self._projection.shape
        identity = np.broadcast_to(np.eye(width), (batch, width, width))
        to_residuals = np.concatenate([-self._projection, identity], axis=1)
        moments = to_residuals.mT @ held_out @ to_residuals / held_out[:, :1, :1]
        change = coefficients @ moments[:, :-1, :-1] - 2 * moments[:, -1:, :-1]
        return moments[:, -1:, -1] + np.vecdot(coefficients, change)

    def _standardised(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `gram` and `xy` on the scale where every column has the same penalty."""
        weights = self.weights[:, None]
        return self.gram / (weights * weights.mT), self.xy / self.weights
