"""Generalised least squares for independent trials' contrasts, with a design of any rank.

A trial's contrasts have their sampling covariance plus tau² P, where P has 1 on its diagonal and
½ off it. One rotation makes both parts diagonal, so the fit at any tau is weighted least squares.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itclab.numerics.spaces import split_space

MOST_NUMBERS = 2**18  # in the weighted designs that are decomposed at once


@dataclass(frozen=True)
class BlockFit:
    """The shortest coefficients that fit best. Only those in the design's row space mean anything.

    Attributes
    ----------
    hat : (columns, rows) array
        Turns the responses into the coefficients.
    root : (columns, rank) array
        Times its transpose, the coefficients' covariance.
    between_root : (columns, rows) array
        Times its transpose, what each unit of tau² adds to that covariance.
    """

    hat: np.ndarray
    root: np.ndarray
    between_root: np.ndarray


class Blocks:
    """Responses `y` with design `x`, whose consecutive blocks have these sampling covariances.

    Attributes
    ----------
    variances : array
        The sampling variances of the rotated responses.
    df : int
        The number of rows less the design's rank.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, covariances: Sequence[np.ndarray]) -> None:
        sizes = np.array([len(block) for block in covariances])
        self.variances, self._rotations = np.empty(len(y)), []
        for size in np.unique(sizes):
            members = np.flatnonzero(sizes == size)
            rows = (sizes.cumsum() - size)[members, None] + np.arange(size)
            whitener = np.linalg.inv(np.linalg.cholesky((1 + np.eye(size)) / 2))
            blocks = np.array([covariances[i] for i in members.tolist()])
            self.variances[rows], vectors = np.linalg.eigh(whitener @ blocks @ whitener.T)
            self._rotations.append((rows, vectors.mT @ whitener))
        # The rank is decided before weighting, so that units and precisions cannot change it.
        self._span = split_space(x)[0].T
        self._rows = np.column_stack([x @ self._span, y])
        for rows, rotation in self._rotations:
            self._rows[rows] = rotation @ self._rows[rows]
        self.df = len(y) - self._span.shape[1]

    def fit(self, tau: float) -> BlockFit:
        """Fit with this SD between trials."""
        sds, basis, triangle, _ = self._decomposed(tau)
        root = self._span @ np.linalg.inv(triangle)
        rotated = root @ basis.T / sds
        hat = np.empty_like(rotated)
        for rows, rotation in self._rotations:
            hat[:, rows] = np.vecmat(rotated[:, rows], rotation)
        return BlockFit(hat, root, rotated)

    def predictions(self, tau: float) -> np.ndarray:
        """Return the best linear prediction of each trial's own true contrasts."""
        sds, _, _, residuals = self._decomposed(tau)
        predicted = self._rows[:, -1] - self.variances * residuals / sds
        for rows, rotation in self._rotations:
            predicted[rows] = np.matvec(np.linalg.inv(rotation), predicted[rows])
        return predicted

    @property
    def q(self) -> float:
        """Cochran's Q: the weighted sum of squared residuals at a tau of 0."""
        return float(np.sum(self._common[3] ** 2))

    @property
    def moment_tau(self) -> float:
        """DerSimonian and Laird's estimate, as Jackson, White and Riley (2012) generalise it."""
        if self.df == 0:
            return 0.0
        slope = (1 - np.sum(self._common[1] ** 2, axis=1)) @ (1 / self.variances)
        return float(np.sqrt(max(self.q - self.df, 0) / slope))

    def restricted_log_likelihood(self, tau: float | np.ndarray) -> np.ndarray:
        """Return each tau's log likelihood, up to a constant, the coefficients integrated out."""
        taus, found = np.ravel(tau), []
        step = max(MOST_NUMBERS // self._rows.size, 1)
        for start in range(0, len(taus), step):
            sds = np.sqrt(self.variances + taus[start : start + step, None] ** 2)
            pivots = np.linalg.diagonal(np.linalg.qr(self._rows / sds[..., None], mode="r"))
            determinants = np.log(sds).sum(axis=1) + np.log(np.abs(pivots[:, :-1])).sum(axis=1)
            found.append(-determinants - pivots[:, -1] ** 2 / 2)
        return np.concatenate(found).reshape(np.shape(tau))

    @cached_property
    def _common(self) -> tuple[np.ndarray, ...]:
        return self._decomposed(0.0)

    def _decomposed(self, tau: float) -> tuple[np.ndarray, ...]:
        """Return the rows' SDs, the weighted design's QR factors, and the weighted residuals."""
        sds = np.sqrt(self.variances + tau**2)
        white = self._rows / sds[:, None]
        basis, triangle = np.linalg.qr(white[:, :-1])
        return sds, basis, triangle, white[:, -1] - basis @ (white[:, -1] @ basis)


def replicated_rows(x: np.ndarray) -> np.ndarray:
    """Say which rows other rows bear on. The rest are fitted exactly, so have a leverage of 1."""
    basis = np.linalg.qr(x @ split_space(x)[0].T).Q
    return np.sum(basis**2, axis=1) < 1 - 1e-6
