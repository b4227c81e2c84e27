"""Candidate draws for effects that vary at two levels: within classes, and between trials.

A trial's departure can be put down to either level, so how each set of coefficients is
distributed depends on every SD at once, which a whitening cannot follow. Under a normal
likelihood it is known exactly, and so is the posterior of the SDs with the coefficients integrated
out. The SDs are drawn from that, and then the coefficients given them.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax

from itclab.errors import FitError
from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.importance import Proposal
from itclab.mlnmr.sampling.laplace import Laplace, refined
from itclab.numerics.mixture import t_draws
from itclab.numerics.scale_priors import Limits, log_density

MOST_CANDIDATES = 3  # for each draw
CHUNK = 256  # draws at a time
KNOTS, CELLS = 40, 2000  # at which an SD's posterior is computed, and between which it is drawn
NEGLIGIBLE = 15  # a fall in log density
DEFENSIVE = 0.1  # the share of candidates, over all SDs, that come from a far wider distribution
PAIRS = 100  # of gradients, which find the bulk of a skewed posterior


def suits(design: Design) -> bool:
    """Say whether effects vary within classes, and no SD is the likelihood's own."""
    return bool(design.columns("class_deviation").any()) and not design.residual_sds


def proposer(
    design: Design, engine: Engine, peak: Laplace, rng: np.random.Generator
) -> Callable[[int], Proposal]:
    """Return a function that proposes n candidates."""
    normal = _Normal(design, peak)
    _, sds = _margins(design, normal, peak.sds)
    if not design.link.linear:
        peak = refined(design, engine, peak._replace(sds=sds))
        normal = _Normal(design, _centred(engine, peak, rng))
    margins, _ = _margins(design, normal, sds)
    limits, size = Limits.of(design.scales), len(design.names)

    def propose(n: int) -> Proposal:
        free, log_free = np.transpose([margin.sample(n, rng) for margin in margins], (1, 2, 0))
        sds, squeeze = limits.squeezed(np.exp(free))
        z, log_z = t_draws(size, n, 10 + 3 * size, rng)
        pieces = [
            normal.transform(sds[i : i + CHUNK], z.T[i : i + CHUNK]) for i in range(0, n, CHUNK)
        ]
        coefficients, log_jacobian = map(np.concatenate, zip(*pieces, strict=True))
        log_sds = np.sum(log_free - free - squeeze, axis=1)
        return Proposal(np.hstack([coefficients, sds]), log_sds + log_z - log_jacobian)

    return propose


class _Normal:
    """The coefficients given the SDs, were the likelihood as it is at a peak.

    The largest set of varying coefficients is rotated to be independent given the rest, so each
    draw has only the rest's precision to factorise.
    """

    def __init__(self, design: Design, peak: Laplace) -> None:
        mode, root, sds = peak
        self.scale_of, n = design.scale_of, len(mode) - len(design.scale_of)
        inverse = solve_triangular(root[n:, n:], np.eye(len(self.scale_of)))
        self.root, self.response = root[:n, :n], root[:n, n:] @ inverse
        self.centre, precision = mode[:n] - self.response @ mode[n:], inverse.T @ inverse
        score = precision @ mode[n:]
        values, vectors = np.linalg.eigh(precision - np.diag(sds[self.scale_of] ** -2.0))
        information = vectors * np.maximum(values, 0) @ vectors.T

        self.largest = np.bincount(self.scale_of).argmax()
        self.many = many = self.scale_of == self.largest
        values, self.axes = np.linalg.eigh(information[np.ix_(many, many)])
        self.information, self.score = np.maximum(values, 0), score[many] @ self.axes
        self.cross = self.axes.T @ information[np.ix_(many, ~many)]
        self.products = (self.cross[:, :, None] * self.cross[:, None]).reshape(len(values), -1)
        self.rest_information, self.rest_score = information[np.ix_(~many, ~many)], score[~many]

    def log_marginal(self, sds: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of each row of SDs, but for a constant."""
        variance, root, score = self._factorised(sds)
        fit = variance @ self.score**2 + np.sum(score**2, axis=1)
        return fit / 2 + _log_volume(variance, root) - np.log(sds[:, self.scale_of]).sum(axis=1)

    def transform(self, sds: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map rows of standard values to coefficients, with log Jacobians but for a constant."""
        variance, root, score = self._factorised(sds)
        fixed, varying = z[:, : len(self.centre)], z[:, len(self.centre) :].copy()
        rest = _solved(root.mT[:, ::-1, ::-1], (score + varying[:, ~self.many])[:, ::-1])[:, ::-1]
        mean = variance * (self.score - rest @ self.cross.T)
        varying[:, self.many] = (mean + np.sqrt(variance) * varying[:, self.many]) @ self.axes.T
        varying[:, ~self.many] = rest
        fixed = self.centre + fixed @ self.root.T + varying @ self.response.T
        return np.hstack([fixed, varying]), _log_volume(variance, root)

    def _factorised(self, sds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the largest set's variances, and the rest's root precision and whitened score."""
        variance = 1 / (self.information + sds[:, [self.largest]] ** -2.0)
        size = len(self.rest_score)
        precision = self.rest_information - (variance @ self.products).reshape(len(sds), size, size)
        precision[:, range(size), range(size)] += sds[:, self.scale_of[~self.many]] ** -2.0
        root = np.linalg.cholesky(precision)
        return variance, root, _solved(root, self.rest_score - variance * self.score @ self.cross)


def _log_volume(variance: np.ndarray, root: np.ndarray) -> np.ndarray:
    return np.log(variance).sum(axis=1) / 2 - np.log(root.diagonal(0, 1, 2)).sum(axis=1)


def _solved(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve a stack of triangular systems together, which SciPy would do one at a time."""
    x = np.empty(right.shape)
    for i in range(right.shape[1]):
        x[:, i] = (right[:, i] - np.vecdot(lower[:, i, :i], x[:, :i])) / lower[:, i, i]
    return x


class _Margin:
    """A histogram of the log of an SD, before that is squeezed into its limits."""

    def __init__(self, knots: np.ndarray, log_mass: np.ndarray, defensive: float) -> None:
        self.start, self.width = knots[0], np.ptp(knots) / CELLS
        middles = self.start + self.width * (np.arange(CELLS) + 0.5)
        log_mass = np.interp(middles, knots, log_mass)
        self.mass = (1 - defensive) * softmax(log_mass) + defensive * softmax(log_mass / 4)
        self.median = middles[np.searchsorted(self.mass.cumsum(), 0.5)]

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return n draws and their log densities, but for a constant."""
        cells = rng.choice(CELLS, n, p=self.mass)
        return self.start + self.width * (cells + rng.random(n)), np.log(self.mass[cells])


def _margins(design: Design, normal: _Normal, sds: np.ndarray) -> tuple[list[_Margin], np.ndarray]:
    """Return each SD's posterior given the others' medians, and those medians."""
    margins, sds = [], sds.copy()
    for i, scale in enumerate(design.scales):
        limits = Limits.of([scale])
        ends = np.log(limits.freed(sds[[i]])) + np.array([-12, 7])
        for _ in range(3):  # each closes in on the mass
            knots, rows = np.linspace(ends[0], ends[1], KNOTS), np.tile(sds, (KNOTS, 1))
            rows[:, i], squeeze = limits.squeezed(np.exp(knots))
            log_mass = normal.log_marginal(rows) + log_density(scale, rows[:, i]) + knots + squeeze
            if not np.isfinite(log_mass).all():
                raise FitError(f"the posterior of {scale.name} has no usable approximation")
            kept = np.flatnonzero(log_mass > log_mass.max() - NEGLIGIBLE)
            ends = knots[np.clip([kept[0] - 1, kept[-1] + 1], 0, KNOTS - 1)]
        margins.append(_Margin(knots, log_mass, DEFENSIVE / len(sds)))
        sds[i] = limits.squeezed(np.exp([margins[-1].median]))[0].item()
    return margins, sds


def _centred(engine: Engine, peak: Laplace, rng: np.random.Generator) -> Laplace:
    """Move from the mode to where the gradient is zero on average, which is nearer the mean."""
    size = len(peak.mode)
    for _ in range(2):
        steps = rng.standard_normal((PAIRS, size)) @ peak.root.T
        points = np.hstack([peak.mode + np.vstack([steps, -steps]), [peak.sds] * 2 * PAIRS])
        move = engine.gradients(points)[1][:, :size].mean(axis=0) @ peak.root
        if not move @ move < size:
            raise FitError("the posterior is too steep for a normal approximation")
        peak = peak._replace(mode=peak.mode + peak.root @ move)
    return peak
