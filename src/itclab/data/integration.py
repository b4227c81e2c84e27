"""Rules for averaging over a population's covariates."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations_with_replacement, islice
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.linalg import orth
from scipy.optimize import nnls
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from itclab.data.covariates.base import Covariate
from itclab.data.margins import Margin, are_binary, kind_of, places
from itclab.errors import InputError
from itclab.numerics.balance import balancing_weights
from itclab.numerics.links import Link, normal_nodes
from itclab.numerics.resampling import systematic_sample
from itclab.settings import Settings

SOBOL_POINTS = 64
FINE_POINTS = 2048
FINEST_POINTS = 8192
USUAL_POINTS = 100
MOST_COMPRESSED = 256
UNCOMPRESSED_POINTS = 512
LEAST_DEGREE = 4
PREDICTOR_NODES, MOST_NODES = 24, 200
PIECE = 128  # points at a time, so that a large population never meets all the draws at once


class Integration(Settings):
    """How outcomes are averaged over covariates that are known only by summaries.

    Attributes
    ----------
    rule : {"accurate", "sobol"}
        ``accurate`` reproduces the summaries exactly. ``sobol`` is multinma's rule: the first
        points of the unscrambled Sobol sequence, whose mean and SD are a little off.
    points : int, optional
        For ``sobol``, the number of points (64 by default). For ``accurate``, roughly the most
        that it may use; by default it chooses.
    """

    rule: Literal["accurate", "sobol"] = "accurate"
    points: Annotated[int, Field(ge=2, le=4096)] | None = None

    @property
    def nodes(self) -> int:
        """The size of the Gauss-Hermite rule for a linear predictor that is normal."""
        return min(self.points or PREDICTOR_NODES, MOST_NODES)


@dataclass(frozen=True)
class Points:
    """Covariate values with weights that sum to 1."""

    x: np.ndarray
    weights: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        """The covariates' means."""
        return self.weights @ self.x

    @property
    def covariance(self) -> np.ndarray:
        """The covariates' covariance matrix."""
        centred = self.x - self.mean
        return centred.T * self.weights @ centred

    def mean_outcome(self, link: Link, level: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Average the outcome, given each draw's linear predictor at the mean and its slopes."""
        return np.sum(
            [w @ link.inverse(level + shifts) for w, shifts in self.spread(slopes)], axis=0
        )

    def spread(self, slopes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield weights, and each point's predictor less that at the mean, as points by draws."""
        centred = self.x - self.mean
        for start in range(0, len(centred), PIECE):
            yield self.weights[start : start + PIECE], centred[start : start + PIECE] @ slopes.T


@dataclass(frozen=True)
class Normal:
    """Jointly normal covariates, over which any linear predictor is itself normal."""

    mean: np.ndarray
    root: np.ndarray
    nodes: int = PREDICTOR_NODES

    @property
    def covariance(self) -> np.ndarray:
        """The covariates' covariance matrix."""
        return self.root @ self.root.T

    def mean_outcome(self, link: Link, level: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Average the outcome, given each draw's linear predictor at the mean and its slopes."""
        spread = slopes @ self.root
        return link.normal_mean(level, np.sqrt(np.vecdot(spread, spread)))

    def spread(self, slopes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield weights, and each node's predictor less that at the mean, as nodes by draws."""
        nodes, weights = normal_nodes(self.nodes)
        yield weights, np.outer(nodes, np.linalg.norm(slopes @ self.root, axis=1))


Rule = Points | Normal


def integration_rule(
    margins: Sequence[Margin | Covariate],
    mean: np.ndarray,
    sd: np.ndarray,
    correlation: np.ndarray,
    settings: Integration,
) -> Rule:
    """Return the rule for a population with these margins, summaries and copula.

    The copula has a row for each covariate, and the summaries an entry for each of their columns.
    """
    if not margins:
        return Points(np.empty((1, 0)), np.ones(1))
    numbers = (np.asarray(each, float).tobytes() for each in (mean, sd, correlation))
    return _rule(tuple(map(kind_of, margins)), settings, *numbers)


# One analysis asks for the same population's rule for each arm, method and measure.
@lru_cache(maxsize=64)
def _rule(kinds: tuple[Covariate, ...], settings: Integration, *numbers: bytes) -> Rule:
    mean, sd, correlation = (np.frombuffer(each).copy() for each in numbers)
    root = np.linalg.cholesky(correlation.reshape(len(kinds), -1))
    if settings.rule == "sobol":
        n = settings.points or SOBOL_POINTS
        probabilities = ndtr(_sobol_scores(len(kinds), n) @ root.T)
        return Points(_through_margins(kinds, probabilities, mean, sd), np.full(n, 1 / n))
    if _all_normal(kinds):
        return Normal(mean, sd[:, None] * root, settings.nodes)
    binary = are_binary(kinds)
    monomials = _monomials(tuple(binary), settings.points)
    n = FINE_POINTS if monomials else max(settings.points or 0, UNCOMPRESSED_POINTS)
    fine = _calibrated_points(kinds, mean, sd, _balanced_scores(len(kinds), n) @ root.T)
    return _compress(fine, monomials) if monomials else fine


def finest_rule(
    margins: Sequence[Covariate], mean: np.ndarray, sd: np.ndarray, correlation: np.ndarray
) -> Rule:
    """Return a rule far finer than any fit needs, against which to check one."""
    if _all_normal(margins):
        return integration_rule(margins, mean, sd, correlation, Integration(points=MOST_NODES))
    scores = _balanced_scores(len(margins), FINEST_POINTS) @ np.linalg.cholesky(correlation).T
    return _calibrated_points(margins, mean, sd, scores)


def inaccuracies(
    rule: Rule, exact: Rule, names: Sequence[str], binary: np.ndarray
) -> Iterator[str]:
    """Say where a rule misses a population's moments by too much to average effects over it."""
    sd, wanted = (np.sqrt(each.covariance.diagonal()) for each in (rule, exact))
    room = 0.1 * np.where(binary, np.minimum(exact.mean, 1 - exact.mean), wanted)
    with np.errstate(invalid="ignore"):  # a covariate that does not vary has no correlation
        gaps = rule.covariance / np.outer(sd, sd) - exact.covariance / np.outer(wanted, wanted)
    misses = {
        "mean": np.abs(rule.mean - exact.mean) > room + 1e-9,
        "SD": ~binary & (np.abs(sd - wanted) > 0.15 * wanted + 1e-9),
        "correlations": (np.abs(gaps) > 0.05).any(axis=1),
    }
    for moment, missed in misses.items():
        if missed.any():
            yield f"the {moment} of {', '.join(np.array(names)[missed])}"


def thinned(people: Points) -> Points:
    """Stand in for a large population by an even sample with its means and covariances."""
    if len(people.x) <= FINE_POINTS or people.x.shape[1] == 0:
        return people if people.x.shape[1] else Points(np.empty((1, 0)), np.ones(1))
    order = np.lexsort(people.x.T)
    chosen = systematic_sample(FINE_POINTS * people.weights[order], np.random.default_rng(0))
    x = people.x[order[chosen]]
    i, j = np.triu_indices(x.shape[1])
    centred = x - people.mean
    excess = np.hstack([centred, centred[:, i] * centred[:, j] - people.covariance[i, j]])
    weights, converged = balancing_weights(excess)
    return Points(x, weights) if converged else people


def _sobol(dimension: int, n: int, scramble: bool) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # that n is not a power of 2
        return qmc.Sobol(dimension, scramble=scramble, rng=0).random(n)


@cache
def _sobol_scores(dimension: int, n: int) -> np.ndarray:
    return ndtri(np.clip(_sobol(dimension, n + 1, False)[1:], 0.5 / n, 1 - 0.5 / n))


@cache
def _balanced_scores(dimension: int, n: int) -> np.ndarray:
    """Return evenly spread normal scores whose sample covariance is exactly the identity."""
    scores = ndtri(_even_probabilities(_sobol(dimension, n, True)))
    return scores @ np.linalg.inv(np.linalg.cholesky(scores.T @ scores / n)).T


def _even_probabilities(scores: np.ndarray) -> np.ndarray:
    return (scores.argsort(axis=0).argsort(axis=0) + 0.5) / len(scores)


def _all_normal(margins: Sequence[Covariate]) -> bool:
    return all(margin.gaussian for margin in margins)


def _through_margins(
    margins: Sequence[Covariate], probabilities: np.ndarray, mean: np.ndarray, sd: np.ndarray
) -> np.ndarray:
    each = zip(margins, probabilities.T, places(margins), strict=True)
    return np.hstack([margin.quantiles(p, mean[own], sd[own]) for margin, p, own in each])


def _calibrated_points(
    margins: Sequence[Covariate], mean: np.ndarray, sd: np.ndarray, scores: np.ndarray
) -> Points:
    """Return points whose weights are tilted to give exactly these means and SDs."""
    binary = are_binary(margins)
    varies = np.where(binary, (mean > 0) & (mean < 1), sd > 0)
    # However rare a trait is, some point must have it.
    reachable = np.where(binary & varies, np.clip(mean, 1 / len(scores), 1 - 1 / len(scores)), mean)
    x = _through_margins(margins, _even_probabilities(scores), reachable, sd)
    moments = np.hstack([(x - mean)[:, varies], ((x - mean) ** 2 - sd**2)[:, varies & ~binary]])
    weights, converged = balancing_weights(moments)
    if not converged:
        names = ", ".join(kind.margin for kind in margins)
        raise InputError(
            f"no integration points have the means {mean} and SDs {sd} under the margins "
            f"{names}; check them, or choose less skewed margins"
        )
    return Points(x, weights)


@cache
def _monomials(binary: tuple[bool, ...], budget: int | None) -> list[tuple[int, ...]]:
    """List the products of covariates, up to the highest degree that the budget allows.

    A rule of low degree is worse than plain points, so with too many covariates the list is empty.
    """
    highest = 15 if budget else max(7, 12 // len(binary))
    monomials: list[tuple[int, ...]] = [()]
    for degree in range(1, highest + 1):
        products = combinations_with_replacement(range(len(binary)), degree)
        distinct = (p for p in products if not any(binary[i] and p.count(i) > 1 for i in p))
        longer = [*monomials, *islice(distinct, MOST_COMPRESSED)]
        enough = degree > LEAST_DEGREE
        if len(longer) > MOST_COMPRESSED or (enough and len(longer) > (budget or USUAL_POINTS)):
            return monomials if enough else []
        monomials = longer
    return monomials


def _compress(fine: Points, monomials: list[tuple[int, ...]]) -> Points:
    """Keep a few points, weighted so that each monomial keeps its mean.

    Non-negative least squares leaves no more points than there are monomials.
    """
    sd = np.sqrt(fine.covariance.diagonal())
    z = (fine.x - fine.mean) / np.where(np.ptp(fine.x, axis=0) > 0, sd, np.inf)
    root_weights = np.sqrt(fine.weights)
    values = np.column_stack([z[:, list(m)].prod(axis=1) * root_weights for m in monomials])
    basis = orth(values / np.maximum(np.linalg.norm(values, axis=0), 1e-300), rcond=1e-12)
    solution, _ = nnls(basis.T, basis.T @ root_weights)
    weights = solution * root_weights
    return Points(fine.x[weights > 0], weights[weights > 0] / weights.sum())
