"""The joint prior of a model's coefficients."""

from collections.abc import Sequence

import numpy as np

from itclab.terms import Term


def prior_root(terms: Sequence[Term], symmetric: bool) -> np.ndarray:
    """Return the matrix that turns independent standard values into the coefficients' prior.

    If it is symmetric, no group is special. Differences from the anchor have correlation one half,
    so that every pair's has the same prior, and a prognostic prior is on the groups' mean slope.
    """
    sizes = [len(term.labels) for term in terms]
    root, ends = np.diag(np.concatenate([term.sds for term in terms])), np.cumsum(sizes)
    rows = {(term.role, term.slot): end - 1 for term, end in zip(terms, ends, strict=True)}
    for term, size, end in zip(terms, sizes, ends, strict=True):
        if symmetric and term.against_anchor:
            own = slice(end - size, end)
            root[own, own] = root[own, own] @ half_correlated(size)
            if term.slot:
                root[rows["prognostic", term.slot]] -= root[own].sum(axis=0) / (size + 1)
    return root


def half_correlated(n: int) -> np.ndarray:
    """Return a root of the correlation matrix of n differences from one shared value."""
    return np.linalg.cholesky((np.eye(n) + 1) / 2)
