"""Generalised least squares for independent blocks of rows, with a design of any rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from itclab.numerics.spaces import split_space


@dataclass(frozen=True)
class BlockFit:
    """The shortest coefficients that fit best. Only those in the design's row space mean anything.

    Attributes
    ----------
    hat : (columns, rows) array
        Turns the responses into the coefficients.
    root : (columns, rank) array
        Times its transpose, the coefficients' covariance.
    q : float
        The weighted sum of squared residuals.
    whitener : sparse (rows, rows) array
        Makes the responses independent, with unit variance.
    basis : (rows, rank) array
        Orthonormal columns that span the whitened design.
    """

    hat: np.ndarray
    root: np.ndarray
    q: float
    whitener: sparse.csr_array
    basis: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, covariances: Sequence[np.ndarray]) -> Self:
        """Fit responses whose consecutive blocks have these covariances."""
        whitener = _block_diagonal([np.linalg.inv(np.linalg.cholesky(v)) for v in covariances])
        # The rank is decided before weighting, so that units and precisions cannot change it.
        span = split_space(x)[0].T
        basis, triangle = np.linalg.qr(whitener @ (x @ span))
        root, white = span @ np.linalg.inv(triangle), whitener @ y
        residuals = white - basis @ (basis.T @ white)
        return cls(root @ (basis.T @ whitener), root, float(residuals @ residuals), whitener, basis)

    @property
    def df(self) -> int:
        """The degrees of freedom of `q`."""
        return self.basis.shape[0] - self.basis.shape[1]

    def excess_variance(self, shapes: Sequence[np.ndarray]) -> float:
        """Estimate by moments the multiple of these blocks that the covariances leave out."""
        if self.df == 0:
            return 0.0
        white = self.whitener @ _block_diagonal(shapes) @ self.whitener.T
        slope = white.trace() - np.sum(self.basis * (white @ self.basis))
        return max(0.0, float((self.q - self.df) / slope))


def _block_diagonal(blocks: Sequence[np.ndarray]) -> sparse.csr_array:
    """Put square blocks along a diagonal, without making a sparse array of each as SciPy does."""
    sizes = np.array([len(block) for block in blocks])
    widths, first_columns = np.repeat([sizes, sizes.cumsum() - sizes], sizes, axis=1)
    starts = np.append(0, widths.cumsum())
    columns = np.arange(starts[-1]) + np.repeat(first_columns - starts[:-1], widths)
    return sparse.csr_array((np.concatenate(blocks, axis=None), columns, starts))
