"""Pool trials' contrasts: by inverse variance, or by their likelihood where events are few."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from itclab.errors import FitError
from itclab.methods.pooling.edges import Edges, contrasts
from itclab.methods.pooling.sparse import Events, Likelihood, separated
from itclab.numerics.gls import Blocks, replicated_rows

SHARED_HALF = "a treatment has an empty cell in every trial, so the trials share one half event"
MAX_ITERATIONS = 500
TOLERANCE = 1e-8  # of the last change in a linear predictor
LONGEST_STEP = 1.0


def blocks_of(x: np.ndarray, edges: Sequence[Edges]) -> Blocks:
    """Stack the edges as responses with this design."""
    y = np.concatenate([own.estimates for own in edges])
    return Blocks(x, y, [own.covariance for own in edges])


def replicated(x: np.ndarray, edges: Sequence[Edges]) -> np.ndarray:
    """Say which studies inform a comparison that others inform too."""
    return np.logical_or.reduceat(replicated_rows(x), _starts(edges)[:-1])


def linearised(x: np.ndarray, edges: Sequence[Edges], tau: float | None) -> list[Edges]:
    """Return edges whose inverse-variance pooling solves the sparse trials' own likelihood.

    A sparse trial's estimate and variance are replaced by the working response and variance at
    the pooled fit. With a `tau` of 0 that gives the one-stage model with an intercept for each
    trial, and otherwise its penalised quasi-likelihood fit (Breslow and Clayton, 1993).

    Parameters
    ----------
    x : (contrasts, columns) array
        The design of all the edges, study after study.
    edges : sequence of Edges
    tau : float or None
        The SD between trials, or None to estimate it by moments at each step.
    """
    edges = list(edges)
    sparse = {i: own.events for i, own in enumerate(edges) if own.events}
    if sparse and len(edges) > 1:
        shared = replicated(x, edges)
        if sparse := {i: events for i, events in sparse.items() if shared[i]}:
            starts = _starts(edges)
            rows = [np.arange(starts[i], starts[i + 1]) for i in sparse]
            edges, trials = _kept_finite(x, edges, sparse, rows)
            return _solved(x, edges, list(sparse), Likelihood(trials), np.concatenate(rows), tau)
    return edges


def _starts(edges: Sequence[Edges]) -> np.ndarray:
    return np.cumsum([0, *(len(own.estimates) for own in edges)])


def _kept_finite(
    x: np.ndarray, edges: list[Edges], sparse: dict[int, Events], rows: list[np.ndarray]
) -> tuple[list[Edges], list[Events]]:
    """Correct only where the pooled estimate is infinite, and then once for all like trials."""
    designs = [np.vstack([np.zeros(x.shape[1]), x[own]]) for own in rows]
    held = np.delete(x, np.concatenate(rows), axis=0)
    infinite = dict(zip(sparse, separated(list(sparse.values()), designs, held), strict=True))
    kinds = {i: frozenset(arm.treatment for arm in edges[i].arms) for i in sparse if infinite[i]}
    trials = []
    for i, events in sparse.items():
        if alike := [j for j in kinds if kinds[j] == kinds.get(i)]:
            share = events.sizes.sum() / sum(sparse[j].sizes.sum() for j in alike)
            trials.append(events.with_halves(share))
        else:
            trials.append(events)
        if len(alike) != 1:
            edges[i] = replace(edges[i], correction=SHARED_HALF if alike else "")
    return edges, trials


def _solved(
    x: np.ndarray,
    edges: list[Edges],
    sparse: list[int],
    likelihood: Likelihood,
    rows: np.ndarray,
    tau: float | None,
) -> list[Edges]:
    """Iterate weighted least squares on the edges at the positions `sparse`, which fill `rows`."""
    later = np.diff(likelihood.trial, prepend=-1) == 0
    bounds = [*np.flatnonzero(~later), len(later)]
    spans = [slice(*ends) for ends in pairwise(bounds)]
    y = np.concatenate([own.estimates for own in edges])
    covariances = [own.covariance for own in edges]
    eta, levels = likelihood.start(), np.zeros(len(later))
    previous, rate = np.zeros(len(later)), 1.0
    for _ in range(MAX_ITERATIONS):
        score, weight = likelihood.score_and_weight(eta)
        working, variances = eta + score / weight, 1 / weight
        fits = [contrasts(working[span], variances[span]) for span in spans]
        y[rows] = np.concatenate([estimates for estimates, _ in fits])
        for i, (_, covariance) in zip(sparse, fits, strict=True):
            covariances[i] = covariance
        blocks = Blocks(x, y, covariances)
        levels[later] = blocks.predictions(blocks.moment_tau if tau is None else tau)[rows]
        intercepts = likelihood.totals(weight * (working - levels)) / likelihood.totals(weight)
        step = intercepts + levels - eta
        if (largest := np.abs(step).max()) < TOLERANCE:
            for i, (estimates, covariance) in zip(sparse, fits, strict=True):
                edges[i] = replace(edges[i], estimates=estimates, covariance=covariance)
            return edges
        # Shorten the steps while they swing back and forth, and lengthen them again after.
        swings = step @ previous < -0.5 * previous @ previous
        rate, previous = rate / 2 if swings else min(1.2 * rate, 1), step
        eta = eta + step * rate * min(1, LONGEST_STEP / largest)
    raise FitError("the trials with few events could not be pooled: the fit did not converge")
