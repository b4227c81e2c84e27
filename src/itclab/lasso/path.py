"""The exact lasso path, from cross-products alone."""

import numpy as np

from itclab.errors import FitError

# A gradient that nears its bound more slowly than this is running parallel to it.
PARALLEL = 1e-12
# Paths have about one knot a column, so many more can only be a cycle among ties.
MOST_KNOTS_A_COLUMN = 50


def lasso_path(gram: np.ndarray, xy: np.ndarray, lambdas: np.ndarray) -> np.ndarray:
    """Minimise ``b @ gram @ b / 2 - xy @ b + lambda * sum(abs(b))`` at each lambda.

    The solution is linear in lambda between knots, at which a column enters or leaves. Each
    member is followed from knot to knot as far as its own smallest lambda.

    Parameters
    ----------
    gram
        X'X / n, (batch, columns, columns). It must be positive definite.
    xy
        X'y / n, (batch, columns).
    lambdas
        Penalties of 0 or more, in any order, (batch, points).

    Returns
    -------
    numpy.ndarray
        Coefficients, (batch, points, columns), exactly 0 for a column that is out.
    """
    batch, columns = xy.shape
    signs = np.zeros((batch, columns))
    knot = np.full(batch, np.inf)
    smallest = lambdas.min(axis=1)
    segment = np.zeros(lambdas.shape, dtype=int)
    lines: list[np.ndarray] = []
    going = np.arange(batch)
    while going.size:
        _stop_if_cycling(len(lines), columns)
        line = np.zeros((2, batch, columns))
        line[:, going], events = _segment(gram[going], xy[going], signs[going])
        lines.append(line)
        at, column, sign = _next_knot(events)
        signs[going, column] = sign
        knot[going] = np.minimum(knot[going], at)
        segment[going] += lambdas[going] < knot[going, None]
        going = going[knot[going] > smallest[going]]
    at_zero, slope = np.stack(lines, axis=2)[:, np.arange(batch)[:, None], segment]
    return at_zero - lambdas[..., None] * slope


def entry_ranks(gram: np.ndarray, xy: np.ndarray, most: int) -> np.ndarray:
    """Return the order, from 1, in which columns first enter the path of `lasso_path`.

    The result is (batch, columns). It is infinite for a column that is not among the first `most`.
    """
    signs, ranks = np.zeros(xy.shape), np.full(xy.shape, np.inf)
    entered = np.zeros(len(xy), dtype=int)
    going, knots = np.arange(len(xy)), 0
    while going.size:
        _stop_if_cycling(knots := knots + 1, xy.shape[1])
        at, column, sign = _next_knot(_segment(gram[going], xy[going], signs[going])[1])
        signs[going, column] = sign
        new = (at > 0) & np.isinf(ranks[going, column])
        entered[going] += new
        ranks[going[new], column[new]] = entered[going[new]]
        going = going[(at > 0) & (entered[going] < most)]
    return ranks


def solve_subset(gram: np.ndarray, right: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Solve the normal equations of the kept columns; the others get coefficients of 0."""
    return np.linalg.solve(isolate(gram, kept), right * kept[..., None])


def isolate(gram: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return the matrices with the identity's rows and columns in place of those not kept."""
    return np.where(kept[..., None] & kept[..., None, :], gram, np.eye(kept.shape[-1]))


def _segment(gram: np.ndarray, xy: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the line for these signs, and the lambdas at which each would become -1, 0 or 1."""
    active = signs != 0
    line = solve_subset(gram, np.stack([xy, signs], axis=-1), active)
    at_zero, slope = line = np.moveaxis(line, -1, 0)
    # The gradient is rest + lambda * drift, and a column enters where that reaches ±lambda.
    rest, drift = xy - np.matvec(gram, at_zero), np.matvec(gram, slope)
    distance = np.stack([-rest, -signs * at_zero, rest], axis=1)
    speed = np.stack([1 + drift, -signs * slope, 1 - drift], axis=1)
    possible = np.stack([~active, active, ~active], axis=1) & (speed > PARALLEL)
    return line, np.divide(distance, speed, out=np.zeros_like(speed), where=possible)


def _next_knot(events: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the lambda of each member's next event, its column, and that column's new sign."""
    flat = events.reshape(len(events), -1)
    kind, column = np.divmod(flat.argmax(axis=1), events.shape[-1])
    return flat.max(axis=1), column, kind - 1


def _stop_if_cycling(knots: int, columns: int) -> None:
    if knots > MOST_KNOTS_A_COLUMN * columns:
        raise FitError("the lasso path cycles among tied columns")
