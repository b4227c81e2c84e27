"""Candidate draws for a regression on baseline risk, whose posterior is far from normal.

How much a treated arm tells of its trial's baseline depends on the slope: at -1, nothing. So the
intercepts are drawn last, given the rest, whose t distribution is fitted to weighted pilot draws.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.special import logsumexp, softmax

from itclab.errors import FitError
from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling.importance import Proposal
from itclab.mlnmr.sampling.intercepts import Intercepts
from itclab.mlnmr.sampling.laplace import Laplace
from itclab.mlnmr.sampling.whitening import Whitening
from itclab.numerics.mixture import t_draws
from itclab.numerics.resampling import effective_size

PILOTS = 900, 900, 2000, 4000, 4000, 6000
GOOD = 0.3  # the efficiency after which another round gains little
FIXED_DF, VARYING_DF, SCALE_DF = 5, 20, 3
OPEN_ENDED = 1  # the information in an arm that bounds its risk on one side only
SPIKE_SHARE, NEAR = 0.25, 4  # of the candidates; and the SDs within which a spike has any mass
MOST_CANDIDATES = 20


def proposer(
    design: Design, engine: Engine, peak: Laplace, whitening: Whitening, rng: np.random.Generator
) -> Callable[[int], Proposal]:
    """Return a function that proposes n candidates."""
    family = _Family(design, peak, whitening, rng)
    for size in PILOTS:
        with np.errstate(all="ignore"):
            z, (draws, log_density) = family.sample(size)
        log_ratios = np.nan_to_num(engine.density(draws) - log_density, nan=-np.inf, neginf=-np.inf)
        if not np.isfinite(log_ratios.max()):
            raise FitError("no candidate draw has a finite density")
        # A cap keeps a few lucky draws from setting the next round.
        weights = np.minimum(softmax(log_ratios), size**-0.5 / 4)
        family.adapt(z, weights / weights.sum())
        if effective_size(weights) > GOOD * size:
            break
    return lambda n: family.sample(n)[1]


class _Family:
    """A t distribution of all whitened values but the seen trials' intercepts, which follow."""

    def __init__(
        self, design: Design, peak: Laplace, whitening: Whitening, rng: np.random.Generator
    ) -> None:
        self.design, self.mode, self.rng = design, peak.mode, rng
        self.whitening = replace(whitening, skew=0 * whitening.skew)
        self.intercepts = Intercepts(design, seen := np.flatnonzero(design.moderators.seen))
        self.rest = np.setdiff1d(np.arange(whitening.size), seen)
        self.n_fixed = len(whitening.skew) - len(seen)
        self.mean, self.root = np.zeros(len(self.rest)), np.eye(len(self.rest))

        products, information = design.products, self.intercepts.information
        studies = design.study_of[products.arms]
        self.unseen = ~design.moderators.seen[studies]
        linear, arms = design.columns("intercept", "treatment"), products.arms[self.unseen]
        inverse = np.linalg.inv(peak.root)[:, linear]
        self.response = np.zeros((len(linear), len(arms)))
        self.response[linear] = np.linalg.solve(
            inverse.T @ inverse, design.arms[arms, 0][:, linear].T * information[arms]
        )
        # Where a baseline arm has no events, a slope of -1 lets its risk fall as far as the prior
        # allows. That puts a narrow spike in the slope's density.
        least = np.array([information[design.study_of == study].min() for study in studies])
        open_ended = (least < OPEN_ENDED) & ~self.unseen & (not design.link.linear)
        self.spikes = np.unique(products.slopes[open_ended], axis=0)
        self.narrowest = 0.3 / design.prior_scale[seen].max()

    def adapt(self, z: np.ndarray, weights: np.ndarray) -> None:
        """Move towards the weighted draws' moments, as far as their number warrants."""
        trust = (size := effective_size(weights)) / (size + 2 * len(self.mean))
        centred = z - (mean := weights @ z)
        covariance = trust * centred.T * weights @ centred + (1 - trust) * self.root @ self.root.T
        self.mean += trust * (mean - self.mean)
        # In an upper triangle, the first axes move the coefficients with fixed priors alone.
        self.root = np.linalg.cholesky(covariance[::-1, ::-1])[::-1, ::-1]

    def sample(self, n: int) -> tuple[np.ndarray, Proposal]:
        """Return n whitened values, and the candidates that they make."""
        design, rng = self.design, self.rng
        blocks = [(self.n_fixed, FIXED_DF), (len(design.scale_of), VARYING_DF)]
        blocks += [(1, SCALE_DF)] * len(design.scales)
        parts = [t_draws(size, n, df, rng) for size, df in blocks]
        standard = np.vstack([part[0] for part in parts]).T
        log_density = sum((part[1] for part in parts[1:]), self._with_spikes(standard))
        draws, log_jacobian = self._mapped(standard)
        coefficients, products = draws[:, : len(self.mode)], design.products
        # A risk that is not seen bends the posterior, so the effects move to keep the arms' fit.
        moves = coefficients - self.mode
        bends = (moves @ products.slopes.T * (moves @ products.regressors.T))[:, self.unseen]
        coefficients -= bends @ self.response.T
        log_density += self.intercepts.redraw(coefficients, rng) - log_jacobian
        return self.mean + standard @ self.root.T, Proposal(draws, log_density)

    def _mapped(self, standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z = np.zeros((len(standard), self.whitening.size))
        z[:, self.rest] = self.mean + standard @ self.root.T
        return self.whitening.transform(z)

    def _with_spikes(self, standard: np.ndarray) -> np.ndarray:
        """Move some rows onto the spikes, and return the log density of the first block."""
        n, fixed = self.n_fixed, standard[:, : self.n_fixed]
        axes = self.spikes @ self.whitening.rotation[:, self.rest[:n]] @ self.root[:n, :n]
        sds = np.linalg.norm(axes, axis=1)
        gaps = 1 + self._mapped(standard)[0][:, : len(self.mode)] @ self.spikes.T
        gaps -= fixed @ axes.T  # from a slope of -1, but for the first block
        centre = self._mapped(0 * standard[:1])[0][0, : len(self.mode)]
        near = np.abs(1 + self.spikes @ centre) < NEAR * sds
        axes, places = axes[near] / sds[near, None], -gaps[:, near] / sds[near]
        widths, share = np.sqrt(self.narrowest / sds[near]), SPIKE_SHARE / max(len(axes), 1)
        chosen = self.rng.random(len(fixed)) // share
        for i, axis in enumerate(axes):
            own = chosen == i
            along = places[own, i] + widths[i] * self.rng.standard_cauchy(own.sum())
            fixed[own] += np.outer(along - fixed[own] @ axis, axis)
        # Along its axis, a spike's Cauchy distribution stands in for the conditional t.
        along, squares, df = (
            fixed @ axes.T,
            np.sum(fixed**2, axis=1, keepdims=True),
            FIXED_DF + n - 1,
        )
        usual = stats.t.logpdf(along, df, scale=np.sqrt((FIXED_DF + squares - along**2) / df))
        spiked = np.log(share) + stats.cauchy.logpdf(along, places, widths) - usual
        plain = np.full_like(squares, np.log1p(-share * len(axes)))
        log_t = -(FIXED_DF + n) / 2 * np.log1p(squares[:, 0] / FIXED_DF)
        return log_t + logsumexp(np.hstack([plain, spiked]), axis=1)
