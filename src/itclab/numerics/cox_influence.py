"""Each row's influence on a fitted Cox regression and on its baseline hazard."""

import numpy as np

from itclab.numerics.cox import MemberRiskSets, RiskSets

MOST_LEVERAGE = 0.9  # a row bears on many risk sets, so its leverage is not bounded by 1


class CoxInfluence:
    """The martingale residuals of one fit, and what follows from them (Lin and Wei, 1989).

    Parameters
    ----------
    x : array (rows, columns)
        The baseline hazard is that at zero. With no columns, it is Nelson and Aalen's.
    time, status, entry, weights
        As in `fit_cox`.
    coefficients, covariance : arrays
        Of that fit.

    Notes
    -----
    Every argument may have a leading axis of members, each with its own times, and the attributes
    then have it too. They are NaN for a member with tied events or late entry, which must be
    passed alone. The methods are for one fit.

    Attributes
    ----------
    on_coefficients : array (rows, columns)
        Each row's weighted score residual, times the covariance.
    leverage : array (rows,)
        Each row's share of the information, summed over the columns.
    """

    def __init__(
        self,
        x: np.ndarray,
        time: np.ndarray,
        status: np.ndarray,
        entry: np.ndarray | None,
        coefficients: np.ndarray,
        covariance: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> None:
        sets = self._sets = (RiskSets if time.ndim == 1 else MemberRiskSets)(time, status, entry)
        self._times = sets.sorted(time)[..., sets.events]
        self._weights = np.ones(time.shape) if weights is None else sets.sorted(weights)
        self._risk = self._weights * np.exp(sets.sorted(np.matvec(x, coefficients)))
        (self._mass,), self._left = sets.efron(self._weights[None])
        (totals,) = sets.over_rows(self._risk[None], self._left)
        self._totals = np.where(self._mass > 0, totals, 1)
        self._steps = self._mass / self._totals
        columns = sets.sorted(np.moveaxis(x, -1, 0))
        self._means = sets.over_rows(columns * self._risk, self._left) / self._totals

        ones, means = np.ones((1, *self._steps.shape)), np.moveaxis(self._means, 0, -1)
        if isinstance(sets, MemberRiskSets):
            covariance = np.where(sets.plain[:, None, None], covariance, np.nan)
        scores = x * self._residuals(ones) - self._residuals(self._means)
        self.on_coefficients = scores @ covariance
        of_means = np.vecdot(means @ covariance, means)
        # The expected square of a row's distance from its risk sets' means, multiplied out.
        leverage = (
            np.vecdot(x @ covariance, x * self._expected(ones) - 2 * self._expected(self._means))
            + self._expected(of_means[None])[..., 0]
        )
        self.leverage = np.clip(leverage, 0, MOST_LEVERAGE)

    def baseline(self, grid: np.ndarray) -> np.ndarray:
        """Return Breslow's cumulative hazard within each interval of a grid, with Efron's ties."""
        return self._within(grid) @ self._steps

    def on(self, grid: np.ndarray, slopes: np.ndarray, by_interval: np.ndarray) -> np.ndarray:
        """Return each row's influence on a function of the coefficients and the `baseline`.

        `slopes` and `by_interval` are its derivatives in those.
        """
        by_event = by_interval @ self._within(grid)
        # Larger coefficients leave less of the hazard to the baseline.
        slopes = slopes - self._means @ (by_event * self._steps)
        return self.on_coefficients @ slopes + self._residuals(by_event[None] / self._totals)[:, 0]

    def _within(self, grid: np.ndarray) -> np.ndarray:
        return (grid[:-1, None] < self._times) & (self._times <= grid[1:, None])

    def _expected(self, values: np.ndarray) -> np.ndarray:
        """Integrate values (functions, events) over each row's weighted hazard."""
        return self._by_row(self._risk * self._sets.over_events(values * self._steps, self._left))

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        """Integrate them over each row's weighted martingale: its event, less the expected."""
        sets, observed = self._sets, np.zeros((len(values), *self._weights.shape))
        mean = sets.tied(values * self._mass) / np.maximum(sets.tied(self._mass), 1e-300)
        observed[..., sets.events] = self._weights[..., sets.events] * mean
        return self._by_row(observed) - self._expected(values)

    def _by_row(self, values: np.ndarray) -> np.ndarray:
        """Turn sorted values (functions, ..., rows) into (..., rows, functions) as they came."""
        return np.moveaxis(self._sets.unsorted(values), 0, -1)
