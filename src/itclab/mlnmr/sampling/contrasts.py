"""Candidate draws for a network in which some treatment is known only by a published contrast.

Only the prior limits that treatment's slopes, and the steeper they are, the larger and less certain
is the conditional effect behind its marginal one. That bends the posterior into a horn. Read as
conditional, the contrast leaves it nearly normal. So candidates are drawn from that model, and each
one's effect is then moved and stretched to give the same contrast as a marginal effect.
"""

from collections.abc import Callable
from copy import copy

import numpy as np

from itclab.mlnmr.engines.base import Engine
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.sampling import variational
from itclab.mlnmr.sampling.approximation import whitening_at
from itclab.mlnmr.sampling.importance import Proposal
from itclab.mlnmr.sampling.peaks import find_peaks
from itclab.outcomes import OF_CONTRASTS

CHUNK = 512  # draws at a time
SECANT_STEPS = 2  # any number is valid, and more are only closer
USUAL_SLOPE, SLOPES = 0.6, (0.05, 2.0)  # of a marginal contrast in the conditional one


def suits(design: Design) -> bool:
    """Say whether there are marginal contrasts, each of which can move with no other arm."""
    if not design.contrasts or design.link.linear:
        return False
    later = _arms(design)[0]
    moved = design.arms[:, 0] @ _moves(design, later)
    return np.allclose(moved, np.eye(len(moved))[:, later], atol=1e-8)


def proposer(design: Design, engine: Engine, rng: np.random.Generator) -> Callable[[int], Proposal]:
    """Return a function that proposes n candidates."""
    straight, conditional = copy(design), engine.given(contrast_outcome=OF_CONTRASTS.code)
    straight.rules = [
        None if arm.study in design.contrasts else rule
        for arm, rule in zip(design.network.arms, design.rules, strict=True)
    ]
    peaks = find_peaks(straight, conditional, rng)
    whitenings = [(peak, whitening_at(straight, conditional, peak)) for peak in peaks]
    unbent = variational.proposer(straight, conditional, whitenings, rng)
    moves, size = _moves(design, _arms(design)[0]), len(design.names)

    def propose(n: int) -> Proposal:
        draws, log_density = unbent(n)
        for start in range(0, len(draws), CHUNK):
            own = slice(start, start + CHUNK)
            steps, slopes = _bend(design, draws[own, :size].T, moves)
            draws[own, :size] += (moves @ steps).T
            log_density[own] += np.log(slopes).sum(axis=0)
        return Proposal(draws, log_density)

    return propose


def _arms(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Return the later arms of each study of contrasts, and for each its study's first."""
    pairs = [(arm, study.arms[0]) for study in design.contrasts.values() for arm in study.arms[1:]]
    later, first = np.transpose(pairs)
    return later, first


def _moves(design: Design, arms: np.ndarray) -> np.ndarray:
    """Return the changes in intercepts and effects that come nearest to raising each arm alone."""
    linear, moves = (
        design.columns("intercept", "treatment", "class"),
        np.zeros((len(design.names), len(arms))),
    )
    moves[linear] = np.linalg.pinv(design.arms[:, 0, linear])[:, arms]
    return moves


def _bend(
    design: Design, coefficients: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far to raise each later arm, and its marginal contrast's slope, by draws.

    The root and the slope do not depend on the arm's level, so the slope is the exact Jacobian.
    """
    (later, first), arms = _arms(design), design.network.arms
    levels = np.vecmat(design.row(design.means), design.arms)
    conditional = (levels[later] - levels[first]) @ coefficients
    observed = np.zeros(len(arms))
    for study in design.contrasts.values():
        responses = [arms[i].response[0] for i in study.arms]
        observed[study.arms] = np.linalg.solve(study.mixing, responses)
    published = (observed[later] - observed[first])[:, None]

    def excess(contrasts: np.ndarray) -> np.ndarray:
        fitted = dict(design.marginal_levels(coefficients + moves @ (contrasts - conditional)))
        return (
            np.array([fitted[a] - fitted[b] for a, b in zip(later, first, strict=True)]) - published
        )

    with np.errstate(all="ignore"):  # in far tails, which keep the usual slope
        root, slopes = published + 0 * conditional, np.full(conditional.shape, USUAL_SLOPE)
        here = np.nan_to_num(excess(root), posinf=0, neginf=0)
        for _ in range(SECANT_STEPS):
            step = -here / slopes
            step += np.copysign(0.01, step)  # so that rounding never decides the slope
            there = np.nan_to_num(excess(root := root + step), posinf=0, neginf=0)
            slopes, here = np.clip((there - here) / step, *SLOPES), there
    return root + (conditional - published - here) / slopes - conditional, slopes
