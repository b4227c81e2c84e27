"""Mixtures of multivariate t distributions, as importance sampling proposals.

Draws are laid out as dimensions by draws, so that NumPy's inner loops are long.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln


def t_draws(
    dimension: int, n: int, df: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return draws from the standard multivariate t distribution, and their log densities."""
    draws = rng.standard_normal((dimension, n)) * np.sqrt(df / rng.chisquare(df, n))
    return draws, _t_log_density(draws, df)


def _t_log_density(z: np.ndarray, df: float) -> np.ndarray:
    dimension = z.shape[-2]
    constant = gammaln((df + dimension) / 2) - gammaln(df / 2) - dimension / 2 * np.log(df * np.pi)
    return constant - (df + dimension) / 2 * np.log(1 + np.einsum("...in,...in->...n", z, z) / df)


@dataclass(frozen=True)
class Mixture:
    """Shares, locations and scale matrices of components with the same degrees of freedom."""

    shares: np.ndarray
    locations: np.ndarray
    scales: np.ndarray
    df: float

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Return n draws, grouped by component."""
        z, _ = t_draws(self.locations.shape[1], n, self.df, rng)
        parts = np.split(z, np.cumsum(rng.multinomial(n, self.shares))[:-1], axis=1)
        components = zip(self.locations, np.linalg.cholesky(self.scales), parts, strict=True)
        return np.hstack([location[:, None] + root @ part for location, root, part in components])

    def log_density(self, draws: np.ndarray) -> np.ndarray:
        """Return the log density at each draw."""
        terms = self._log_terms(draws)
        largest = terms.max(axis=0)
        return largest + np.log(np.exp(terms - largest).sum(axis=0))

    def blend(self, other: Self, share: float) -> Self:
        """Return a mixture that gives this share to the other's components."""
        return type(self)(
            np.concatenate([(1 - share) * self.shares, share * other.shares]),
            np.concatenate([self.locations, other.locations]),
            np.concatenate([self.scales, other.scales]),
            self.df,
        )

    @classmethod
    def fit(cls, draws: np.ndarray, weights: np.ndarray, components: int, df: float) -> Self:
        """Fit to weighted draws by EM, starting from slices across their widest direction."""
        weights = weights / weights.sum()
        dimension = len(draws)
        centred = draws - (draws @ weights)[:, None]
        overall = centred * weights @ centred.T + 1e-12 * np.eye(dimension)
        order = np.argsort(np.linalg.eigh(overall).eigenvectors[:, -1] @ centred)
        slices = np.empty(len(weights), dtype=int)
        slices[order] = np.cumsum(weights[order]) * components * (1 - 1e-9)
        # A few imaginary draws from the whole keep a thinly populated component from collapsing.
        padding = dimension * (weights @ weights)
        membership = (slices == np.arange(components)[:, None]) + 1e-6
        for _ in range(4):
            mass = membership / membership.sum(axis=0) * weights
            shares = mass.sum(axis=1)
            locations = mass @ draws.T / shares[:, None]
            centred = draws - locations[..., None]
            scatter = centred * mass[:, None] @ centred.mT + padding * overall
            scales = scatter / (shares + padding)[:, None, None]
            mixture = cls(shares / shares.sum(), locations, scales, df)
            terms = mixture._log_terms(draws)
            membership = np.exp(terms - terms.max(axis=0)) + 1e-12
        return mixture

    def _log_terms(self, draws: np.ndarray) -> np.ndarray:
        roots = np.linalg.cholesky(self.scales)
        z = np.linalg.inv(roots) @ (draws - self.locations[..., None])
        log_factor = np.log(self.shares) - np.log(np.linalg.diagonal(roots)).sum(axis=1)
        return log_factor[:, None] + _t_log_density(z, self.df)
