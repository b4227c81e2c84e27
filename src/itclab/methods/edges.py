"""Each study's contrasts against its first arm: as given, or else derived from its arms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from itclab.data.arms import EVENT, Arm
from itclab.data.contrasts import StudyContrasts
from itclab.data.network import Network
from itclab.errors import InputError, refuse
from itclab.methods.effect import Effect, count_contrast, rate_contrast
from itclab.methods.kaplan_meier import INEXACT_TIMES
from itclab.methods.trials import NO_COX, Pair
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
        else:
            edges[study] = _derived(arms, network.outcome, link)
        if not edges[study].usable:
            problems.append(
                f"study {study} gives no finite contrast with a positive standard error; "
                "give its contrasts or leave it out"
            )
    refuse(problems)
    return edges


def _derived(arms: Sequence[Arm], outcome: str, link: str) -> Edges:
    pairs = [Pair(*two) for two in combinations(arms, 2)]
    if outcome == "survival" and len(arms) > 2:
        return _joint_hazard_ratios(arms, pairs)
    effects, notes = zip(*(pair.corrected(link) for pair in pairs), strict=True)
    # Correcting only the pairs with the empty cell would leave contrasts that do not add up.
    if outcome in CORRECTIONS and any(notes):
        return _assembled(arms, [_with_halves(pair, link) for pair in pairs], CORRECTIONS[outcome])
    return _assembled(arms, effects, max(notes))


def _joint_hazard_ratios(arms: Sequence[Arm], pairs: Sequence[Pair]) -> Edges:
    """Fit one Cox model to all arms, since separate fits to each pair would not add up."""
    time, status, entry, _ = np.hstack([arm.follow_up for arm in arms if arm.follow_up])
    if (status > EVENT).any():
        raise InputError(f"study {arms[0].study}: Cox regression needs {INEXACT_TIMES}")
    membership = np.repeat(np.eye(len(arms)), [len(arm.size) for arm in arms], axis=0)
    fit = fit_cox(membership[:, 1:], time, status, entry)
    if fit.converged and (status @ membership).all():
        return Edges(fit.coefficients, fit.covariance, "derived")
    return _assembled(arms, [_with_halves(pair, "log") for pair in pairs], NO_COX)


def _with_halves(pair: Pair, link: str) -> Effect:
    arms = pair.treated, pair.control
    events, sizes = np.transpose([(arm.response @ arm.size + 0.5, arm.size.sum()) for arm in arms])
    if link == "log":
        return rate_contrast(events, sizes)
    return count_contrast(events[0], sizes[0] + 1, events[1], sizes[1] + 1, link)


def _assembled(arms: Sequence[Arm], effects: Sequence[Effect], note: str) -> Edges:
    """Reduce the effects of all combinations of two arms."""
    estimates, se = upper = np.zeros((2, len(arms), len(arms)))
    upper[:, *np.triu_indices(len(arms), 1)] = np.transpose(effects)
    treatments = [arm.treatment for arm in arms]
    pairs = StudyContrasts(arms[0].study, treatments, estimates - estimates.T, (se + se.T) ** 2)
    return Edges.of(pairs, arms, "derived", note)
