"""What the splits of a design measure, whether the data identify them, and how they overlap."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from itclab.data.arms import PatientArm
from itclab.data.network import Network
from itclab.methods.loops import Pair, designs, direct_studies
from itclab.mlnmr.model.crude import arm_information
from itclab.mlnmr.model.design import Design
from itclab.mlnmr.model.inconsistency import ROLE
from itclab.numerics.spaces import split_space
from itclab.terms import SHAPES

ALPHA = 0.05
SIMULATIONS = 20_000
ROUNDING = 1e-6


def mirrored(network: Network, pair: Pair) -> bool:
    """Say whether a split is the same either way round, as it is without multi-arm trials."""
    treatments = designs(network)
    return all(len(treatments[study]) == 2 for study in direct_studies(network, pair))


def indirect_rows(design: Design, pairs: Sequence[Pair]) -> np.ndarray:
    """Return what turns the coefficients into each consistent effect in its direct trials."""
    network, rows = design.network, []
    levels = _levels(design) * ~design.columns(ROLE, "random_effect")
    place = {(arm.study, arm.treatment): i for i, arm in enumerate(network.arms)}
    for pair in pairs:
        studies = direct_studies(network, pair)
        own, other = ([place[study, name] for study in studies] for name in pair)
        sizes = [network.arms[i].n + network.arms[j].n for i, j in zip(own, other, strict=True)]
        rows.append(np.average(levels[own] - levels[other], axis=0, weights=sizes))
    return np.array(rows)


def unexplained(design: Design, weights: np.ndarray | None = None) -> np.ndarray:
    """Return by arm what no other term with a fixed prior can mimic of each inconsistency factor.

    A column of zeros is a factor that only the priors inform. `weights` are the arms' precisions.
    """
    arms, free = design.network.arms, design.columns(ROLE)
    roots = np.sqrt(weights / weights.mean())[:, None] if weights is not None else 1.0
    levels, others = _levels(design) * roots, ~free
    others[len(others) - len(design.scale_of) :] = False
    # Patients show their own arm's slopes, which then cannot move to mimic anything.
    seen = [
        split_space((arm.x - arm.mean) / design.network.covariate_units)[0]
        * design.network.covariate_units
        @ terms[1:, others]
        for arm, terms in zip(arms, _terms(design), strict=True)
        if isinstance(arm, PatientArm) and arm.x.size
    ]
    rest = np.vstack([levels[:, others], *seen])
    scales = np.linalg.norm(rest, axis=0)
    rest /= np.where(scales > 0, scales, 1)
    mimics = rest[: len(arms)] @ split_space(rest[len(arms) :])[1].T if seen else rest
    studies = np.eye(len(design.network.studies))[design.study_of] * roots
    span = split_space(np.hstack([mimics, studies]).T)[0]
    left = levels[:, free] - span.T @ (span @ levels[:, free])
    return left * (np.linalg.norm(left, axis=0) > ROUNDING)


def equivalent_tests(design: Design, tau: float) -> float:
    """Count the independent tests that would raise a false alarm as often as these splits do.

    Splits share trials, and those of a single loop are one test. The count comes from the largest
    of their z statistics in a consistent network, simulated by least squares.
    """
    left = unexplained(design, 1 / (1 / arm_information(design) + tau**2 / 2))
    if (left := left[:, left.any(axis=0)]).shape[1] < 2:
        return 1.0
    _, values, vectors = np.linalg.svd(left / np.linalg.norm(left, axis=0), full_matrices=False)
    if values[1] < ROUNDING:
        return 1.0
    noise = np.random.default_rng(0).standard_normal((SIMULATIONS, len(values)))
    limit = np.quantile(np.abs(noise * values @ vectors).max(axis=1), 1 - ALPHA)
    return float(np.clip(np.log1p(-ALPHA) / np.log1p(-2 * ndtr(-limit)), 1, left.shape[1]))


def _terms(design: Design) -> np.ndarray:
    """Return `Design.arms` without the trials' baselines, and before any trial's arms are mixed."""
    blocks = [np.zeros((*design.arms.shape[:2], len(term.labels))) for term in design.terms]
    for block, term in zip(blocks, design.terms, strict=True):
        if not term.baseline and term.slot != SHAPES:
            block[:, term.slot] = term.arms
    return np.concatenate(blocks, axis=2)


def _levels(design: Design) -> np.ndarray:
    """Return the map to each arm's predictor at its trial's means, free of chance imbalance."""
    shares = (design.study_of == design.study_of[:, None]) * [a.n for a in design.network.arms]
    means = shares @ design.means / shares.sum(axis=1, keepdims=True)
    return np.vecmat(design.row(means), _terms(design))
