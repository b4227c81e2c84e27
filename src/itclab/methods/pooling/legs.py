"""The direct evidence on each pair of treatments, and the anchor that joins two such legs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.connectivity import comparisons
from itclab.methods.effect import MISSING, Effect, pooled
from itclab.methods.pooling.comparison import Row
from itclab.methods.pooling.edges import Edges, Unadjusted, eventless_remark, remarks_on
from itclab.methods.pooling.heterogeneity import NONE, Heterogeneity
from itclab.methods.pooling.linearisation import linearised
from itclab.methods.trials import Pair, pairs


class Leg(NamedTuple):
    """A pooled effect, what each unit of tau² adds to its variance, and the remarks on it."""

    effect: Effect = MISSING
    between: float = 0.0
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, effects: Sequence[Effect], tau: float, remarks: Iterable[str] = ()) -> Self:
        """Pool independent trials by inverse variance, each with tau² added to its own."""
        if not effects:
            return cls(remarks=tuple(remarks))
        spread = [Effect(effect.estimate, np.hypot(effect.se, tau)) for effect in effects]
        mean = pooled(spread)
        return cls(mean, sum((mean.se / one.se) ** 4 for one in spread), tuple(remarks))

    def minus(self, other: Self) -> Self:
        """Compare two legs that have a common comparator and no common trial."""
        effect = self.effect.minus(other.effect)
        return type(self)(effect, self.between + other.between, self.remarks + other.remarks)

    def row(self, treatment: str, comparator: str, path: str) -> Row:
        """Return the comparison, with a note that starts with the path that it took."""
        note = "; ".join(filter(None, [path, *self.remarks]))
        return Row(treatment, comparator, self.effect, note, self.between)


class Evidence:
    """A network's unadjusted direct comparisons, and the rule that chooses among anchors."""

    def __init__(self, network: Network, link: str, anchor: str | None = None) -> None:
        if anchor is not None and (problem := anchor_problem(network, anchor)):
            raise InputError(f"anchor is {anchor}: {problem}")
        self.network, self.link, self.chosen = network, link, anchor
        self.trials, self._source = pairs(network), Unadjusted(network, link)
        self._edges: dict[tuple[str, str, str], Edges] = {}
        self._legs: dict[tuple[str, str, float], Leg] = {}

    def informs(self, treatment: str, comparator: str) -> bool:
        """Say whether a trial with events compares two treatments."""
        trials = self.trials.get((treatment, comparator), [])
        return any(pair.study not in self.network.eventless for pair in trials)

    def direct(self, treatment: str, comparator: str, tau: float) -> Leg:
        """Pool all the trials of two treatments."""
        if (key := (treatment, comparator, tau)) not in self._legs:
            self._legs[key] = self.pool(self.trials[treatment, comparator], tau)
        return self._legs[key]

    def pool(self, trials: Sequence[Pair], tau: float) -> Leg:
        """Pool some trials of one comparison, less those without events."""
        eventless = [pair.study for pair in trials if pair.study in self.network.eventless]
        edges = self.edges(trials)
        edges = linearised(np.ones((len(edges), 1)), edges, tau)
        effects = [Effect(own.estimates[0], np.sqrt(own.covariance[0, 0])) for own in edges]
        return Leg.of(effects, tau, [*remarks_on(edges), *eventless_remark(eventless)])

    def edges(self, trials: Sequence[Pair]) -> list[Edges]:
        """Return the own estimates of those trials of one comparison that have events."""
        edges = [self._edges_of(p) for p in trials if p.study not in self.network.eventless]
        # Two arms of a larger trial may both lack events. They count only if nothing else does.
        return [own for own in edges if not own.events or own.events.ordering.any()] or edges

    def anchor(self, treatment: str, comparator: str, candidates: Sequence[str]) -> str | None:
        """Return the chosen anchor if it is a candidate, or by default the most informative one.

        That is the one whose unadjusted, fixed-effect comparison has the least variance, so
        neither the method nor the model changes it.
        """
        if self.chosen is not None:
            return self.chosen if self.chosen in candidates else None

        def merit(via: str) -> tuple[float, float]:
            legs = self.direct(treatment, via, 0.0), self.direct(comparator, via, 0.0)
            estimate, se = np.nan_to_num(legs[0].minus(legs[1]).effect, nan=np.inf)
            # A tie goes to the more cautious estimate, so that the labels do not decide.
            return float(f"{se:.9g}"), abs(estimate)

        return candidates[0] if len(candidates) == 1 else min(candidates, key=merit)

    def unanchored(self, treatment: str, comparator: str, candidates: Sequence[str]) -> Row:
        """Return the empty row of a pair that the chosen anchor does not join."""
        reason = f"the anchor {self.chosen} does not join them, as {' or '.join(candidates)} would"
        return Row(treatment, comparator, MISSING, reason)

    def heterogeneity(self, adjusted: Mapping[str, Edges]) -> Heterogeneity:
        """Estimate one tau from the whole network, with these studies' edges as adjusted."""
        network, edges = self.network, []
        for study in network.replicated:
            # A trial that gives no contrast is refused only where a comparison needs it.
            with suppress(InputError):
                edges.append(adjusted.get(study) or self._source.edges(network.arms_of(study)))
        if not edges:
            return NONE
        x = comparisons(network, [own.arms for own in edges])
        return Heterogeneity.estimated(x, linearised(x, edges, None), self.link)

    def _edges_of(self, pair: Pair) -> Edges:
        if (key := (pair.study, pair.treated.treatment, pair.control.treatment)) not in self._edges:
            self._edges[key] = self._source.edges([pair.control, pair.treated])
        return self._edges[key]


def anchor_problem(network: Network, anchor: str) -> str:
    """Say why a treatment cannot anchor any comparison, if it cannot."""
    if anchor not in network.treatments:
        return f"there is no such treatment; the treatments are {', '.join(network.treatments)}"
    studies = [arm.study for arm in network.arms if arm.treatment == anchor]
    return f"only study {studies[0]} has it, so it joins no two trials" if len(studies) < 2 else ""
