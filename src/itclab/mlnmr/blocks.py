"""The observations, in the blocks that the Stan program sums over."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from itclab.data.arms import Arm
from itclab.data.integration import Normal, Points, Rule
from itclab.mlnmr.compression import compressed
from itclab.mlnmr.design import Design
from itclab.numerics.counts import count_constants

# As in stan/include/codes.stan.
PATIENTS, POINTS, NORMAL = 1, 2, 3
FAMILY_CODES = {"binary": 1, "continuous": 2, "count": 3, "survival": 4}


class Covariates(NamedTuple):
    """How a block is integrated, and its centred covariates with their weights."""

    integration: int
    x: np.ndarray
    weights: np.ndarray


class Block(NamedTuple):
    """Rows of one arm. stan/include/model_data.stan says what the fields mean to each family."""

    family: str
    covariates: Covariates
    total: np.ndarray
    size: np.ndarray
    detail: int = 0
    constant: float = 0.0  # of the log-likelihood, which Stan need not recompute
    hazards: tuple[np.ndarray, np.ndarray] | None = None
    dispersion: float = 0.0


def blocks_of(design: Design, arm: Arm, rule: Rule | None) -> Iterator[Block]:
    """Yield an arm's blocks."""
    outcome, total = design.network.outcome, np.round(arm.response * arm.size)
    if arm.relative or outcome == "continuous":
        yield _continuous(design, arm)
    elif outcome == "survival":
        yield from _survival(design, arm, rule)
    elif outcome == "count":
        k, covariates = design.dispersions.get(arm.label, 0.0), _covariates(design, arm, rule)
        constant = total @ np.log(arm.size) + count_constants(total, k).sum()
        yield Block(outcome, covariates, total, arm.size, constant=constant, dispersion=k)
    elif rule or design.network.covariates:
        yield Block(outcome, _covariates(design, arm, rule), total, arm.size)
    else:
        # Patients without covariates are a binomial count, but for the ways of ordering them.
        events, n, everyone = total.sum(), arm.n, Covariates(POINTS, np.empty((1, 0)), np.ones(1))
        ways = gammaln(n + 1) - gammaln(events + 1) - gammaln(n - events + 1)
        yield Block(outcome, everyone, np.array([events]), np.array([n]), constant=-ways)


def _covariates(design: Design, arm: Arm, rule: Rule | None) -> Covariates:
    match rule:
        case Points():
            return Covariates(POINTS, rule.x - design.centre, rule.weights)
        case Normal():
            x = np.vstack([rule.mean - design.centre, rule.root.T])
            return Covariates(NORMAL, x, np.zeros(len(x)))
        case None:
            return Covariates(PATIENTS, arm.x - design.centre, np.zeros(len(arm.size)))


def _continuous(design: Design, arm: Arm) -> Block:
    """Reduce the arm to a few rows with the same sum of squared residuals."""
    x = arm.mean[None] if arm.x is None else arm.x
    rows = np.column_stack([design.row(x), arm.response]) * np.sqrt(arm.size)[:, None]
    few = np.linalg.qr(rows, mode="r")
    sigma = design.residual_sds.get(arm.label)
    return Block(
        "continuous",
        Covariates(PATIENTS, few[:, 1:-1], few[:, 0]),
        total=few[:, -1],
        size=np.full(len(few), len(rows) / len(few)),
        detail=design.scales.index(sigma) + 1 if sigma else 0,
        constant=np.log(arm.size / (2 * np.pi)).sum() / 2,
    )


def _survival(design: Design, arm: Arm, rule: Rule | None) -> Iterator[Block]:
    """Yield a block for each kind of censoring."""
    assert arm.follow_up
    basis, covariates = design.bases[arm.study], _covariates(design, arm, rule)
    follow_up, size = arm.follow_up, np.ones(len(arm.size))
    if rule:
        follow_up, size = compressed(follow_up, basis.breaks)
    padding = (0, 0), (0, design.log_weights.shape[1] - basis.size)
    survived, final = (np.pad(matrix, padding) for matrix in basis.rows(follow_up))
    kinds = np.minimum(follow_up.status, 2)
    for kind in np.unique(kinds):
        rows = kinds == kind
        own = covariates if rule else Covariates(PATIENTS, covariates.x[rows], size[rows])
        hazards = survived[rows], final[rows]
        yield Block("survival", own, np.zeros(rows.sum()), size[rows], int(kind), hazards=hazards)
