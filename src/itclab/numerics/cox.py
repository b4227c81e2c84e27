"""Cox regression with weights, Efron's ties and late entry, many fits at a time."""

from typing import Any

import numpy as np

from itclab.numerics.glm import TOLERANCE, GlmFit, inverse
from itclab.numerics.memory import reuse_memory

MAX_ITERATIONS = 40
LONGEST_STEP = 1.5  # of a log hazard ratio; a Newton step no longer than this cannot overshoot
LEAST_INFORMATION = 1e-9  # as a share of the sum it is subtracted from; less is rounding error


def fit_cox(
    x: np.ndarray,
    time: np.ndarray,
    status: np.ndarray,
    entry: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> GlmFit:
    """Maximise the partial likelihood by Newton's method, sorting the rows once.

    Parameters
    ----------
    x : array (..., rows, columns)
        Without an intercept.
    time, status, entry : arrays (rows,) or (members, rows)
        A row is at risk in (entry, time], and has an event if its status is 1. Members that have
        their own times are fitted together, but for those with tied events or late entry.
    weights : array (..., rows), optional
        Its batch axes broadcast with x's. As in R's survival, tied events share their mean
        weight. A row of weight zero is absent.

    Returns
    -------
    GlmFit
        The covariance is the inverse information, which takes weights for frequencies. Each
        member of a batch stops on its own. One without a single finite maximum has not converged.
    """
    n_rows, n_columns = x.shape[-2:]
    weights = np.ones(n_rows) if weights is None else weights
    if time.ndim > 1:
        return _fit_members(x, time, status, entry, weights)
    batch = np.broadcast_shapes(x.shape[:-2], weights.shape[:-1])
    risk_sets = RiskSets(time, status, entry)
    # Columns first, so that NumPy's inner loops run along the rows.
    columns = (x - x.mean(axis=-2, keepdims=True)).mT.take(risk_sets.order, axis=-1)
    if columns.ndim > 2:
        columns = np.broadcast_to(columns, (*batch, n_columns, n_rows))
        columns = columns.reshape(-1, n_columns, n_rows)
    weights = np.broadcast_to(weights, (*batch, n_rows)).reshape(-1, n_rows)
    with np.errstate(all="ignore"):
        fit = _maximise(risk_sets, columns, weights.take(risk_sets.order, axis=-1))
    return GlmFit(*(part.reshape((*batch, *part.shape[1:])) for part in fit))


def _fit_members(
    x: np.ndarray,
    time: np.ndarray,
    status: np.ndarray,
    entry: np.ndarray | None,
    weights: np.ndarray,
) -> GlmFit:
    """Do the work of `fit_cox` for members that have their own times."""
    reuse_memory()
    x, weights = (
        np.broadcast_to(x, (*time.shape, x.shape[-1])),
        np.broadcast_to(weights, time.shape),
    )
    sets = MemberRiskSets(time, status, entry)
    columns = sets.sorted(np.moveaxis(x, -1, 0))
    columns = np.ascontiguousarray((columns - columns.mean(axis=-1, keepdims=True)).swapaxes(0, 1))
    with np.errstate(all="ignore"):
        fit = GlmFit(*_maximise(sets, columns, sets.sorted(weights)))
    for i in np.flatnonzero(~sets.plain):
        own = fit_cox(x[i], time[i], status[i], None if entry is None else entry[i], weights[i])
        fit.coefficients[i], fit.covariance[i] = own.coefficients, own.covariance
        fit.converged[i] = own.converged
    return fit


def fit_two_arms(
    treated: np.ndarray,
    time: np.ndarray,
    status: np.ndarray,
    entry: np.ndarray,
    weights: np.ndarray,
) -> GlmFit:
    """Give the `fit_cox` of one column that is 0 or 1, summing each arm's risk sets only once."""
    sets, batch = RiskSets(time, status, entry), weights.shape[:-1]
    treated = treated[sets.order]
    weights = weights.reshape(-1, len(time)).take(sets.order, axis=-1)
    mass, left = sets.efron(weights)
    observed, own = weights @ (treated * (status[sets.order] == 1)), weights * treated
    first, second = sets.over_rows(own, left), sets.over_rows(weights - own, left)
    second += mass == 0  # an absent event may have nobody at risk
    estimate, information = np.zeros((2, len(weights)))
    going, least = np.ones(len(weights), dtype=bool), LEAST_INFORMATION * mass.sum(axis=1)
    with np.errstate(all="ignore"):
        odds = np.maximum(second, 0) / np.maximum(first, 0)
        for _ in range(MAX_ITERATIONS):
            ratio = np.exp(estimate)[:, None]
            chance = odds + ratio
            np.divide(ratio, chance, out=chance)
            expected = np.vecdot(mass, chance)
            chance *= chance
            found = expected - np.vecdot(mass, chance)
            information[going] = np.where(found > least, found, np.nan)[going]
            step = np.clip((observed - expected) / information, -LONGEST_STEP, LONGEST_STEP)
            estimate[going] += step[going]
            going &= np.abs(step) >= TOLERANCE  # false for NaN too
            if not going.any():
                break
    converged = ~going & np.isfinite(estimate)
    return GlmFit(
        estimate.reshape(*batch, 1), 1 / information.reshape(*batch, 1, 1), converged.reshape(batch)
    )


def stratified(
    time: np.ndarray, entry: np.ndarray, strata: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return times and entries that lay numbered strata end to end, so that none meets another.

    A Cox regression on them is the stratified one.
    """
    values, ranks = np.unique([time, entry], return_inverse=True)
    time, entry = ranks.reshape(2, -1) + float(len(values)) * strata
    return time, entry


class RiskSets:
    """Who is at risk at each event, as positions in running sums over rows, the latest first."""

    events: Any  # the positions of the rows that have one, as an index

    def __init__(self, time: np.ndarray, status: np.ndarray, entry: np.ndarray | None) -> None:
        self.order = np.argsort(-time, kind="stable")
        ago = -time[self.order]
        self.events = np.flatnonzero(status[self.order] == 1)
        event_ago = ago[self.events]
        self.last_at_risk = np.searchsorted(ago, event_ago, "right") - 1
        self.after_exit = np.searchsorted(event_ago, ago)
        _, self.first_tied, self.tie = np.unique(event_ago, return_index=True, return_inverse=True)
        self.has_ties = len(self.first_tied) < len(self.events)

        entry_ago = np.full(len(ago), np.inf) if entry is None else -entry[self.order]
        late = np.flatnonzero(entry_ago <= event_ago.max(initial=-np.inf))
        self.late = late[np.argsort(entry_ago[late])]
        self.yet_to_enter = np.searchsorted(entry_ago[self.late], event_ago, "right")
        self.after_entry = np.searchsorted(event_ago, entry_ago[self.late])

    def sorted(self, values: np.ndarray) -> np.ndarray:
        """Put values (..., rows) in the order of the running sums."""
        return values.take(self.order, axis=-1)

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        """Undo `sorted`."""
        restored = np.empty_like(values)
        restored[..., self.order] = values
        return restored

    def observed(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Sum sorted columns (..., columns, rows) over the rows with an event."""
        return np.matvec(columns[..., self.events], weights[:, self.events])

    def efron(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each event's weight, and the share of its tie that has left the risk set."""
        own = weights.take(self.events, axis=-1)
        if not self.has_ties:
            return own, own[:, :0]
        present = (own > 0).astype(float)
        size = np.maximum(self.tied(present), 1)
        before = present.cumsum(axis=-1) - present
        rank = before - before.take(self.first_tied[self.tie], axis=-1)
        return present * self.tied(own) / size, present * rank / size

    def over_rows(self, values: np.ndarray, left: np.ndarray) -> np.ndarray:
        """For each event, sum the values of the rows at risk."""
        sums = values.cumsum(axis=-1).take(self.last_at_risk, axis=-1)
        if len(self.late):
            sums -= _running(values.take(self.late, axis=-1)).take(self.yet_to_enter, axis=-1)
        if self.has_ties:
            sums -= left * self.tied(values.take(self.events, axis=-1))
        return sums

    def over_events(self, values: np.ndarray, left: np.ndarray) -> np.ndarray:
        """For each row, sum the values of the events at which it is at risk."""
        earlier = _running(values[:, ::-1])[:, ::-1]
        sums = earlier.take(self.after_exit, axis=-1)
        if len(self.late):
            sums[:, self.late] -= earlier.take(self.after_entry, axis=-1)
        if self.has_ties:
            sums[:, self.events] -= self.tied(left * values)
        return sums

    def tied(self, values: np.ndarray) -> np.ndarray:
        """For each event, sum the values of the events at its time."""
        return np.add.reduceat(values, self.first_tied, axis=-1).take(self.tie, axis=-1)


class MemberRiskSets(RiskSets):
    """The risk sets of a batch (members, rows) in which each member has its own times.

    Once a member is sorted, those at risk at a row's time are the rows up to it. So all members
    share one set of running sums, in which a censored row is an event of weight zero.

    Attributes
    ----------
    plain : array (members,) of bool
        Whether that holds: no event shares its time, and nobody enters after an event.
    """

    def __init__(self, time: np.ndarray, status: np.ndarray, entry: np.ndarray | None) -> None:
        members, rows = time.shape
        # Positions in the flattened batch, which NumPy gathers faster than pairs of indices.
        self.order = np.argsort(-time) + rows * np.arange(members)[:, None]
        self.events, self._event = slice(None), self.sorted(status) == 1
        ordered = self.sorted(time)
        ties = (ordered[:, 1:] == ordered[:, :-1]) & (self._event[:, 1:] | self._event[:, :-1])
        self.plain = ~ties.any(axis=1)
        if entry is not None:
            self.plain &= entry.max(axis=1) < ordered.min(axis=1, where=self._event, initial=np.inf)

    def sorted(self, values: np.ndarray) -> np.ndarray:
        """Put values (..., members, rows) in the order of the running sums."""
        return values.reshape(*values.shape[:-2], -1).take(self.order, axis=-1)

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        """Undo `sorted`."""
        restored = np.empty((*values.shape[:-2], self.order.size))
        restored[..., self.order] = values
        return restored.reshape(values.shape)

    def observed(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Sum sorted columns (members, columns, rows) over the rows with an event."""
        return np.matvec(columns, weights * self._event)

    def efron(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's weight as an event, and no ties."""
        return weights * self._event, weights[..., :0]

    def over_rows(self, values: np.ndarray, left: np.ndarray) -> np.ndarray:
        """For each row's time, sum the values of the rows at risk."""
        return values.cumsum(axis=-1)

    def over_events(self, values: np.ndarray, left: np.ndarray) -> np.ndarray:
        """For each row, sum the values of the times at which it is at risk."""
        return values[..., ::-1].cumsum(axis=-1)[..., ::-1]

    def tied(self, values: np.ndarray) -> np.ndarray:
        """Return the values, as no event is tied."""
        return values


def _running(values: np.ndarray) -> np.ndarray:
    return np.cumulative_sum(values, axis=-1, include_initial=True)


def _maximise(
    risk_sets: RiskSets, columns: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size, n_columns = len(weights), columns.shape[-2]
    coefficients, step = np.zeros((2, size, n_columns))
    covariance = np.full((size, n_columns, n_columns), np.nan)
    converged, active = np.zeros(size, dtype=bool), np.arange(size)
    mass, left = risk_sets.efron(weights)
    observed = risk_sets.observed(columns, weights)
    reach, best = np.abs(columns).max(axis=-1), np.full(size, -np.inf)
    for _ in range(MAX_ITERATIONS):
        beta = coefficients[active]
        risk = weights * np.exp(np.vecmat(beta, columns))
        log_totals, expected, information = _moments(risk_sets, columns, risk, mass, left)
        likelihood = np.vecdot(beta, observed) - log_totals
        covariance[active] = inverse(information)
        rose = np.isfinite(likelihood) & (likelihood >= best - 1e-10 * np.abs(best))
        newton = np.matvec(covariance[active], observed - expected)
        # After overshooting, go half of the way back.
        step = np.where(rose[:, None], newton, step / 2)
        coefficients[active] += np.where(rose[:, None], step, -step)
        best = np.where(rose, likelihood, best)
        largest = np.vecdot(np.abs(step), reach)
        converged[active] = rose & (largest < TOLERANCE)
        going = largest >= TOLERANCE  # false for NaN too
        if not going.any():
            break
        if not going.all():
            active, weights, mass, left, observed, step, best = (
                each[going] for each in (active, weights, mass, left, observed, step, best)
            )
            if columns.ndim > 2:
                columns, reach = columns[going], reach[going]
    return coefficients, covariance, converged


def _moments(
    risk_sets: RiskSets, columns: np.ndarray, risk: np.ndarray, mass: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum, over the events, the risk set's log total and its columns' mean and covariance."""
    totals = np.where(mass > 0, risk_sets.over_rows(risk, left), 1)
    tilted = columns * risk[:, None]
    means = risk_sets.over_rows(tilted, left[:, None]) / totals[:, None]
    # Summing the squares by row, not by event, needs no running sum of matrices.
    tilted *= risk_sets.over_events(mass / totals, left)[:, None]
    squares = tilted @ columns.mT
    information = squares - means * mass[:, None] @ means.mT
    flat = np.linalg.diagonal(information) <= LEAST_INFORMATION * np.linalg.diagonal(squares)
    information[flat.any(axis=1)] = 0
    return np.vecdot(mass, np.log(totals)), np.matvec(means, mass), information
