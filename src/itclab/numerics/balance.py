"""Weights that give columns a mean of zero and are otherwise as even as possible."""

import numpy as np

from itclab.numerics.memory import reuse_memory

MAX_ITERATIONS = 100
TOLERANCE = 1e-10
MOST_PRODUCTS = 2**21  # numbers that are held to speed up a batch


def balancing_weights(
    z: np.ndarray, base: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Tilt weights by exp(z'α) until the weighted mean of each column of z is zero.

    Parameters
    ----------
    z : array (..., rows, columns)
        The quantities to balance, less their targets.
    base : array (..., rows), optional
        The weights to start from, such as bootstrap counts. Its batch axes broadcast with z's.

    Returns
    -------
    weights : array (..., rows)
        Each set sums to 1.
    converged : array (...)
        False where no such weights were found, and `base` is returned.
        Each member of a batch stops on its own.
    """
    reuse_memory()
    n_rows, n_columns = z.shape[-2:]
    base = np.ones(n_rows) if base is None else base
    batch = np.broadcast_shapes(z.shape[:-2], base.shape[:-1])
    spread = np.sqrt(np.mean(z**2, axis=-2, keepdims=True))
    z = np.ascontiguousarray((z / np.where(spread > 0, spread, 1)).mT)
    if z.ndim > 2:
        z = np.broadcast_to(z, (*batch, n_columns, n_rows)).reshape(-1, n_columns, n_rows)
    # The products of columns that a whole batch shares give all its curvatures at once.
    shared = z.ndim == 2 and np.prod(batch) > n_columns and n_columns * z.size < MOST_PRODUCTS
    products = (z[:, None] * z).reshape(-1, n_rows) if shared else None
    weights = np.broadcast_to(base, (*batch, n_rows)).reshape(-1, n_rows).astype(float)
    weights /= weights.sum(axis=1, keepdims=True)
    converged = np.zeros(len(weights), dtype=bool)
    active, w = np.arange(len(weights)), weights
    for _ in range(MAX_ITERATIONS):
        mean = np.matvec(z, w) if products is None else w @ z.T
        done = np.abs(mean).max(axis=1, initial=0) < TOLERANCE
        converged[active[done]], weights[active[done]] = True, w[done]
        if done.all():
            break
        if done.any():
            active, w, mean = active[~done], w[~done], mean[~done]
            z = z[~done] if z.ndim > 2 else z
        w = _newton_step(z, w, mean, products)
    return weights.reshape(*batch, n_rows), converged.reshape(batch)


def can_have_weight(z: np.ndarray) -> np.ndarray:
    """Mark the rows of z (..., rows, columns) to which balancing weights need not give zero.

    A column that never changes sign has a mean of zero only if all the weight is on its zeros.
    """
    kept = np.ones(z.shape[:-1], dtype=bool)
    while True:
        signs = np.where(kept[..., None], np.sign(z), np.nan)
        above, below = (signs > 0).any(axis=-2), (signs < 0).any(axis=-2)
        ruled_out = kept & ((z != 0) & (above != below)[..., None, :]).any(axis=-1)
        # If no row would be left, no weights exist, which is for `balancing_weights` to find.
        ruled_out &= (kept & ~ruled_out).any(axis=-1, keepdims=True)
        if not ruled_out.any():
            return kept
        kept &= ~ruled_out


def _newton_step(
    z: np.ndarray, weights: np.ndarray, mean: np.ndarray, products: np.ndarray | None
) -> np.ndarray:
    """Lower the log of the sum of the tilted weights, which is convex in α, and normalise them."""
    if products is None:
        curvature = z * weights[:, None] @ z.mT
    else:
        curvature = (weights @ products.T).reshape(len(mean), len(z), len(z))
    # The ridge lets a constant or repeated column through.
    curvature += 1e-12 * np.eye(mean.shape[1])
    step = np.linalg.solve(curvature, mean[..., None])[..., 0]
    # Centring the curvature only lengthens the step. Far from the target, that is not safe.
    step /= -np.maximum(1 - np.vecdot(step, mean), 0.25)[:, None]
    change = np.vecmat(step, z) if products is None else step @ z
    tilted = np.exp(np.minimum(change, 700, out=change))
    tilted *= weights
    for _ in range(30):
        overshot = ~(tilted.sum(axis=1) <= 1 + 1e-14)
        if not overshot.any():
            break
        change[overshot] /= 2
        tilted[overshot] = weights[overshot] * np.exp(change[overshot])
    tilted *= 1 / tilted.sum(axis=1, keepdims=True)
    return tilted
