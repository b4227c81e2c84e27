"""The spread of effects between trials, and intervals that allow for how little is known of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, softmax

from itclab.errors import check_level
from itclab.methods.effect import Effect
from itclab.methods.pooling.edges import Edges
from itclab.methods.pooling.linearisation import blocks_of, replicated
from itclab.numerics.gls import Blocks
from itclab.numerics.links import LINKS

# Tau's half-t prior, on the link scale or in outcome SDs. docs/pooling.md has the simulations.
PRIOR_SCALE, PRIOR_DF = 0.85, 4
NODES = 48
NEGLIGIBLE = 16  # log density below the peak
MAX_ITERATIONS = 100
PREDICTION = ["prediction_lower", "prediction_upper"]


@dataclass(frozen=True)
class Heterogeneity:
    """The SD of a contrast between trials.

    Attributes
    ----------
    tau : float
        The value that weights the trials, and that standard errors assume.
    taus, chances : tuple of float
        The values that intervals average over, and their probabilities.
    df : int
        The degrees of freedom from which it was estimated.
    q : float
        Cochran's Q, on those degrees of freedom.
    """

    tau: float
    taus: tuple[float, ...]
    chances: tuple[float, ...] = (1.0,)
    df: int = 0
    q: float = 0.0

    @classmethod
    def known(cls, tau: float) -> Self:
        """Take tau as given, so that intervals are normal."""
        return cls(tau, (tau,))

    @classmethod
    def estimated(cls, x: np.ndarray, edges: Sequence[Edges], link: str) -> Self:
        """Estimate tau by moments, and weigh its other values by their restricted likelihood.

        `x` is the design of the `edges`, which come from `linearisation.linearised`. Trials
        that no other bears on play no part, and if all are such, tau is 0.
        """
        blocks = blocks_of(x, edges)
        if blocks.df == 0:
            return cls.known(0.0)
        scale = PRIOR_SCALE
        if LINKS[link].linear:
            sds = np.array([own.outcome_sd for own in edges])
            scale *= float(np.median(sds[replicated(x, edges)]))
        taus, chances = _posterior(blocks, scale)
        return cls(blocks.moment_tau, tuple(taus), tuple(chances), blocks.df, blocks.q)

    @property
    def statistics(self) -> dict[str, float]:
        """Its ``tau``, ``df``, ``q`` and ``i2``."""
        return {"tau": self.tau, "df": self.df, "q": self.q, "i2": i_squared(self.q, self.df)}

    def prediction(self, effect: Effect, between: ArrayLike, level: float) -> dict[str, np.ndarray]:
        """Return the limits of the true effect in a new trial, if anything is known of tau.

        Its error is the estimate's, and one more draw with variance tau².
        """
        if not (self.df or self.tau):
            return {}
        new = Effect(effect.estimate, np.hypot(effect.se, self.tau))
        return dict(zip(PREDICTION, self.interval(new, np.add(between, 1), level), strict=True))

    def interval(
        self, effect: Effect, between: ArrayLike, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the limits. `between` is what each unit of tau² adds to the effect's variance.

        Given tau, the estimate's error is normal, so over tau it is a mixture of normals.
        """
        check_level(level)
        if len(self.taus) == 1:
            return effect.interval(level)
        sds = self._sds(effect, between)
        half_width = np.zeros(sds.shape[:-1])
        # The distribution function is concave above 0, so Newton's steps rise to the quantile.
        for _ in range(MAX_ITERATIONS):
            z = half_width[..., None] / sds
            density = np.exp(-(z**2) / 2) / sds @ self.chances / np.sqrt(2 * np.pi)
            step = (ndtr(-z) @ self.chances - (1 - level) / 2) / density
            half_width += step
            if not (step > 1e-8 * half_width).any():
                break
        half_width = np.where(effect.se == 0, 0, half_width)
        return effect.estimate - half_width, effect.estimate + half_width

    def p_value(self, effect: Effect, between: ArrayLike) -> np.ndarray:
        """Return the two-sided p-value that agrees with `interval`."""
        z = np.abs(effect.estimate)[..., None] / self._sds(effect, between)
        return 2 * ndtr(-z) @ self.chances

    def _sds(self, effect: Effect, between: ArrayLike) -> np.ndarray:
        """Return the standard errors at each of `taus`: NaN for an effect that has no error."""
        sampling = np.maximum(effect.se**2 - self.tau**2 * np.asarray(between), 0)
        variances = sampling[..., None] + np.multiply.outer(between, np.square(self.taus))
        return np.sqrt(np.where(variances > 0, variances, np.nan))


NONE = Heterogeneity.known(0.0)


def i_squared(q: float, df: float) -> float:
    """Return the share of the trials' variation that is beyond chance (Higgins and Thompson)."""
    return 1 - df / max(q, df) if df else np.nan


def typical_variance(blocks: Blocks) -> float:
    """Return the sampling variance s² of a typical trial, so that I² is tau² / (tau² + s²)."""
    fit = blocks.fit(0.0)
    fitted = np.sum(np.linalg.lstsq(fit.root, fit.between_root)[0] ** 2)
    return float(blocks.df / (np.sum(1 / blocks.variances) - fitted))


def _posterior(blocks: Blocks, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Lay a grid over log tau, then a second over the part that holds the mass."""
    precise = min(scale, np.sqrt(blocks.variances.min()))
    low, high = np.log([1e-4 * precise, 1e2 * max(scale, blocks.moment_tau)])
    for _ in range(2):
        taus = np.exp(grid := np.linspace(low, high, NODES))
        log_prior = grid - (PRIOR_DF + 1) / 2 * np.log1p((taus / scale) ** 2 / PRIOR_DF)
        density = log_prior + blocks.restricted_log_likelihood(taus)
        kept = np.flatnonzero(density > density.max() - NEGLIGIBLE).tolist()
        low, high = grid[max(kept[0] - 1, 0)], grid[min(kept[-1] + 1, NODES - 1)]
    return taus, softmax(density)
