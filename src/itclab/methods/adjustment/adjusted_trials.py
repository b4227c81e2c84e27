"""Pool trials that MAIC or STC has adjusted to one population, and join them to published ones."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from itclab.data.arms import Arm
from itclab.data.population import Population
from itclab.errors import FitError
from itclab.methods.adjustment.routes import Route, routes
from itclab.methods.effect import MISSING, NOTHING, Effect
from itclab.methods.matching import Matching
from itclab.methods.pooling.comparison import Row, effect_table
from itclab.methods.pooling.edges import adjusted_edges, eventless_remark
from itclab.methods.pooling.heterogeneity import NONE, Heterogeneity
from itclab.methods.pooling.legs import Evidence, Leg
from itclab.methods.trials import Pair, covariates_of

# From one of our trials, and any published pair that it is to meet, to its effect and a remark.
Adjust = Callable[[Pair, Pair | None], tuple[Effect, str]]


class AdjustedTrials:
    """An anchored adjusted comparison. Each trial is fitted once, whichever models pool it.

    Parameters
    ----------
    evidence : Evidence
    target : str or Population
    adjust : callable
        It raises `FitError` if the trial cannot be adjusted.
    per_published_pair : bool
        Whether `adjust` depends on the published pair.
    caveat : str
        For the note of each row that subtracts a published effect.
    pooled : bool
        Whether our trials of the same two treatments are adjusted as one.
    matching : Matching, optional
        That of MAIC, whose remarks go in every note.
    """

    def __init__(
        self,
        evidence: Evidence,
        target: str | Population,
        adjust: Adjust,
        per_published_pair: bool = False,
        caveat: str = "",
        *,
        pooled: bool = False,
        matching: Matching | None = None,
    ) -> None:
        self.evidence, self.routes = evidence, routes(evidence.network, target, pooled)
        self._matching = matching
        self._adjust, self._per_published_pair, self._caveat = adjust, per_published_pair, caveat
        self._fits: dict[tuple[str, ...], tuple[Effect, str]] = {}

    def effects(self, treatment_effects: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """Return the table of effects under the chosen model, or else the network's default."""
        heterogeneity = self.heterogeneity(treatment_effects)
        rows = [self._row(route, heterogeneity.tau) for route in self.routes]
        return effect_table(rows, level, heterogeneity)

    def heterogeneity(self, treatment_effects: str | None) -> Heterogeneity:
        """Return the spread between trials that is left once ours are adjusted."""
        random = self.evidence.network.treatment_effects(treatment_effects) == "random"
        return self._heterogeneity if random else NONE

    def via(self, route: Route) -> str | None:
        """Return the treatment against which a route uses our trials, if the anchor allows one."""
        if not route.published:
            return route.comparator
        return self.evidence.anchor(route.treatment, route.comparator, list(route.published))

    def used(self) -> dict[tuple[str, str], list[Sequence[Arm]]]:
        """By treatment and comparator, the groups of our arms that were adjusted."""
        found: dict[tuple[str, str], list[Sequence[Arm]]] = {}
        for route in self.routes:
            via = self.via(route) or ""
            found[route.treatment, route.comparator] = [
                pair.arms
                for pair in route.own.get(via, [])
                if np.isfinite(self.fitted(pair, route.published.get(via))[0].se)
            ]
        return found

    @cached_property
    def _heterogeneity(self) -> Heterogeneity:
        network, adjusted = self.evidence.network, {}
        for arms in map(network.arms_of, filter(network.has_patients, network.replicated)):
            effects = [self.fitted(Pair(arm, arms[0]), None)[0] for arm in arms[1:]]
            # A trial that cannot be adjusted still shows, unadjusted, how much trials differ.
            if all(np.isfinite(effect.se) for effect in effects):
                adjusted[arms[0].study] = adjusted_edges(arms, effects)
        return self.evidence.heterogeneity(adjusted)

    def _row(self, route: Route, tau: float) -> Row:
        evidence, (a, b) = self.evidence, (route.treatment, route.comparator)
        if (via := self.via(route)) is None:
            return evidence.unanchored(a, b, list(route.published))
        published = route.published.get(via)
        fits = {pair.study: self.fitted(pair, published) for pair in route.own[via]}
        used = {study: effect for study, (effect, _) in fits.items() if np.isfinite(effect.se)}
        remarks = [
            f"study {study}{' is left out' if used and study not in used else ''}: {text}"
            for study, (_, text) in fits.items()
            if text
        ]
        network, ours = evidence.network, [pair.study for pair in evidence.trials[a, via]]
        remarks += eventless_remark(
            [study for study in ours if network.has_patients(study) and study in network.eventless]
        )
        remarks += self._matching.remarks if self._matching else ()
        # A pooled estimate averages its trials' departures from the common effect.
        spread = self.concentration(route.own[via][0]) if used else 1.0
        leg = Leg.of(list(used.values()), tau * np.sqrt(spread), remarks)
        leg, path = leg._replace(between=leg.between * spread), f"from {', '.join(used or fits)}"
        if published is None:
            return leg.row(a, b, path)
        leg = leg.minus(evidence.pool([published], tau))
        return leg._replace(remarks=(*leg.remarks, self._caveat)).row(
            a, b, f"{path}, through {via}"
        )

    def concentration(self, pair: Pair) -> float:
        """Return the sum of the squares of its trials' shares in a pair's weight."""
        if (strata := pair.strata) is None:
            return 1.0
        weights = self._matching.weights(covariates_of(pair.arms))[0] if self._matching else None
        totals = np.bincount(strata, weights)
        return float(totals @ totals / totals.sum() ** 2)

    def fitted(self, pair: Pair, published: Pair | None) -> tuple[Effect, str]:
        """Return one of our trials' adjusted effect and any remark, fitting it only once."""
        published = published if self._per_published_pair else None
        whose = pair.study, published.treated.treatment if published else ""
        a, b = pair.treated.treatment, pair.control.treatment
        if reverse := self._fits.get((*whose, b, a)):
            return NOTHING.minus(reverse[0]), reverse[1]
        if (key := (*whose, a, b)) not in self._fits:
            try:
                self._fits[key] = self._adjust(pair, published)
            except FitError as error:
                self._fits[key] = MISSING, str(error).removeprefix(f"study {pair.study}: ")
        return self._fits[key]
