"""Gauss rules for discrete distributions."""

import numpy as np


def gauss_rule(values: np.ndarray, mass: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return at most n nodes and weights that keep the first 2n moments of distinct values."""
    if len(values) <= n:
        return values, mass
    standard = (values - values.mean()) / values.std()
    polynomials, _ = np.linalg.qr(np.vander(standard, n, increasing=True) * np.sqrt(mass)[:, None])
    nodes, vectors = np.linalg.eigh(polynomials.T * values @ polynomials)
    return nodes, mass.sum() * vectors[0] ** 2
