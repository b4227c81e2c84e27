"""Row spaces, which decide what a linear model identifies."""

import numpy as np
from scipy.spatial.distance import cdist

TOLERANCE = 1e-8


def split_space(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return orthonormal rows that span these rows, and others that span what is left."""
    # A triangular factor has the same span, and keeps the decomposition small.
    _, values, vectors = np.linalg.svd(np.linalg.qr(rows, mode="r"))
    rank = int(np.sum(values > TOLERANCE * values.max(initial=1)))
    return vectors[:rank], vectors[rank:]


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return orthonormal rows that span what two sets of rows both span."""
    return split_space(np.vstack([split_space(first)[1], split_space(second)[1]]))[1]


def differences_in_span(rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Say for each pair of vectors whether the rows span their difference.

    `vectors` is (members, ..., columns). With middle axes, it must hold for all of them.
    """
    outside = (vectors @ split_space(rows)[1].T).reshape(len(vectors), -1)
    flat = vectors.reshape(len(vectors), -1)
    return cdist(outside, outside) < TOLERANCE * np.maximum(cdist(flat, flat), 1)
