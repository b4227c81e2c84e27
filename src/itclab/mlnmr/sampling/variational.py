"""Candidate draws for any model: a t distribution fitted to the whitened posterior's gradients.

Whitening centres on the mode. In many dimensions, the slight skew of each moves the bulk of the
posterior well away from there. Regressing gradients on position finds it, as variational
inference does, and unlike a weighted pilot sample never rests on a few lucky draws.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from itclab.errors import FitError
from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.importance import Proposal
from itclab.mlnmr.sampling.laplace import Laplace
from itclab.mlnmr.sampling.peaks import regions
from itclab.mlnmr.sampling.whitening import Whitening
from itclab.numerics.mixture import t_draws

ROUNDS = 4
SETTLED = 0.3  # the squared length of a move, in SDs, after which another round gains little
ASTRAY = 4  # the mean square of a move, in SDs, that only a few wild gradients can cause
# A scale's posterior has a long tail where few trials inform it, and tau's the longest.
SCALE_DF, TAU_DF = 4, 1.5
WELL_KNOWN = 20  # residual degrees of freedom, from which a scale is nearly normal
LEAST_SHARE = 0.2  # of the candidates, spread evenly over the modes


def proposer(
    design: Design,
    engine: Engine,
    whitenings: Sequence[tuple[Laplace, Whitening]],
    rng: np.random.Generator,
) -> Callable[[int], Proposal]:
    """Return a function that proposes n candidates. Each mode serves its own region."""
    parts = [_Part(design, engine, whitening, rng) for _, whitening in whitenings]
    centres, log_proposal = map(
        np.concatenate, zip(*(part.centre() for part in parts), strict=True)
    )
    shares = np.ones(1)
    if len(parts) > 1:
        masses = softmax(engine.density(centres) - log_proposal)
        shares = (1 - LEAST_SHARE) * masses + LEAST_SHARE / len(parts)

    def propose(n: int) -> Proposal:
        kept = []
        for i, (part, share) in enumerate(zip(parts, shares, strict=True)):
            size = int(np.ceil(n * share))
            draws, log_density = part.sample(size, rng)
            own = regions(design, [peak for peak, _ in whitenings], draws) == i
            kept.append((draws[own], log_density[own] + np.log(share)))
        draws, log_density = map(np.concatenate, zip(*kept, strict=True))
        order = rng.permutation(len(draws)) if len(parts) > 1 else slice(None)
        return Proposal(draws[order], log_density[order])

    return propose


class _Part:
    """The proposal around one mode."""

    def __init__(
        self, design: Design, engine: Engine, whitening: Whitening, rng: np.random.Generator
    ) -> None:
        self.whitening = whitening
        self.mean, self.root = _fitted_normal(whitening, engine, rng)
        self.log_volume = whitening.log_volume + np.log(self.root.diagonal()).sum()
        self.df = np.full(whitening.size, 10.0 + 3 * whitening.size)
        for i, scale in enumerate(design.scales, len(design.names)):
            if scale.residual_df < WELL_KNOWN:
                self.df[i] = TAU_DF if scale.key == "heterogeneity" else SCALE_DF

    def centre(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the middle draw, and its log density but for a constant."""
        return self._mapped(np.zeros((1, len(self.mean))), np.zeros(1))

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return n draws and their log densities."""
        z, log_density = np.empty((len(self.df), n)), np.zeros(n)
        for df in np.unique(self.df):
            z[self.df == df], own = t_draws(int(np.sum(self.df == df)), n, df, rng)
            log_density += own
        return self._mapped(z.T, log_density)

    def _mapped(self, z: np.ndarray, log_density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        draws, log_jacobian = self.whitening.transform(self.mean + z @ self.root.T)
        return draws, log_density - log_jacobian - self.log_volume


def _fitted_normal(
    whitening: Whitening, engine: Engine, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    size, sampling = whitening.size, whitening.of(engine)
    mean, root = np.zeros(size), np.eye(size)
    for _ in range(ROUNDS):
        # Opposite pairs with exactly unit covariance make the regression two averages.
        half = np.linalg.qr(rng.standard_normal((size + 50, size))).Q * np.sqrt(size + 50)
        z = np.vstack([half, -half])
        slopes = sampling.gradients(mean + z @ root.T)[1] @ root
        if not np.isfinite(slopes).all():
            raise FitError("the posterior has no usable normal approximation")
        curvature = -z.T @ slopes / len(z)
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        covariance = vectors / np.clip(values, 0.5, 10) @ vectors.T
        move = covariance @ slopes.mean(axis=0)
        if move @ move > ASTRAY * size:
            raise FitError("the posterior is too steep for a normal approximation")
        mean = mean + root @ move
        # An upper triangle keeps the scales, which come last, to their own heavy tails.
        root = np.linalg.cholesky((root @ covariance @ root.T)[::-1, ::-1])[::-1, ::-1]
        if move @ move < SETTLED and values.min() > 0.5:
            break
    return mean, root
