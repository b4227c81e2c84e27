"""Each study's contrasts against its first arm: as given, or else derived from its arms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from itclab.data.arms import EVENT, Arm
from itclab.data.contrasts import StudyContrasts
from itclab.data.network import Network
from itclab.errors import FitError, InputError, refuse
from itclab.methods.effect import Effect
from itclab.methods.trials import Pair
from itclab.numerics.cox import fit_cox

CORRECTIONS = {
    "binary": "a cell is empty, so every arm gains half an event and half a non-event",
    "count": "an arm has no events, so every arm gains half an event",
}


@dataclass(frozen=True)
class Edges:
    """A study's later arms against its first, in the order of `Network.arms_of`.

    Attributes
    ----------
    source : {"given", "derived", "adjusted"}
    note : str
        Any correction that was made.
    """

    estimates: np.ndarray
    covariance: np.ndarray
    source: str
    note: str = ""

    @classmethod
    def of(cls, pairs: StudyContrasts, arms: Sequence[Arm], source: str, note: str = "") -> Self:
        """Reduce all of a study's pairs, spreading their rounding errors evenly over the arms."""
        order = [pairs.treatments.index(arm.treatment) for arm in arms]
        levels = pairs.estimates.mean(axis=1)[order]
        reordered = replace(pairs, variances=pairs.variances[np.ix_(order, order)])
        return cls(levels[1:] - levels[0], reordered.covariance, source, note)

    @property
    def usable(self) -> bool:
        """Whether the estimates are finite and their covariance is positive definite."""
        finite = np.isfinite(self.estimates).all() and np.isfinite(self.covariance).all()
        return bool(finite and np.linalg.eigvalsh(self.covariance)[0] > 0)


def study_edges(network: Network, link: str, adjusted: Mapping[str, Effect]) -> dict[str, Edges]:
    """Return every study's edges. An adjusted effect is of a second arm against the first."""
    table = network.contrasts
    given = {} if table is None else {pairs.study: pairs for pairs in StudyContrasts.of(table)}
    edges, problems = {}, []
    for study in network.studies:
        arms = network.arms_of(study)
        if len(arms) == 1:
            problems.append(f"study {study} has only one arm, so gives the bridge no contrast")
            continue
        if study in adjusted:
            estimate, se = adjusted[study]
            edges[study] = Edges(np.reshape(estimate, 1), np.reshape(se, (1, 1)) ** 2, "adjusted")
        elif study in given:
            edges[study] = Edges.of(given[study], arms, "given")
        elif network.outcome == "survival" and len(arms) > 2:
            edges[study] = _joint_hazard_ratios(arms)
        else:
            edges[study] = _derived(arms, network.outcome, link)
        if not edges[study].usable:
            problems.append(
                f"study {study} gives no finite contrast with a positive standard error: an arm "
                "has no events, or its outcome does not vary; give its contrasts or leave it out"
            )
    refuse(problems)
    return edges


def _derived(arms: Sequence[Arm], outcome: str, link: str) -> Edges:
    note = ""
    # Correcting only the pairs with the empty cell would leave contrasts that do not add up.
    if outcome in CORRECTIONS and any(_has_empty_cell(arm, outcome) for arm in arms):
        arms, note = [_corrected(arm, outcome) for arm in arms], CORRECTIONS[outcome]
    estimates, variances = np.zeros((2, len(arms), len(arms)))
    for i, j in combinations(range(len(arms)), 2):
        estimate, se = (np.asarray(x).item() for x in Pair(arms[i], arms[j]).unadjusted(link))
        estimates[i, j], variances[i, j] = estimate, se**2
    treatments = [arm.treatment for arm in arms]
    pairs = StudyContrasts(
        arms[0].study, treatments, estimates - estimates.T, variances + variances.T
    )
    return Edges.of(pairs, arms, "derived", note)


def _has_empty_cell(arm: Arm, outcome: str) -> bool:
    return not arm.response.any() or (outcome == "binary" and bool((arm.response == 1).all()))


def _corrected(arm: Arm, outcome: str) -> Arm:
    extra = outcome == "binary"
    size = np.array([arm.size.sum() + extra])
    response = (arm.response @ arm.size + 0.5) / size
    return replace(arm, response=response, size=size, n=arm.n + extra, x=None)


def _joint_hazard_ratios(arms: Sequence[Arm]) -> Edges:
    """Fit one Cox model to all arms, since separate fits to each pair would not add up."""
    time, status, entry, _ = np.hstack([arm.follow_up for arm in arms if arm.follow_up])
    if (status > EVENT).any():
        raise InputError(f"study {arms[0].study}: a Cox model needs every status to be 0 or 1")
    membership = np.repeat(np.eye(len(arms)), [len(arm.size) for arm in arms], axis=0)
    coefficients, covariance, converged = fit_cox(membership[:, 1:], time, status, entry)
    if not (converged and (status @ membership).all()):
        raise FitError(f"study {arms[0].study}: an arm has no events, or the Cox model diverges")
    return Edges(coefficients, covariance, "derived")
