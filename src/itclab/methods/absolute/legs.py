"""The legs of a comparison, before and after adjustment, on the link scale and on the others.

An indirect effect is taken to carry over between trials on the link scale alone. Every other
measure applies it to the published arm's outcome, so that all the measures tell one story.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from itclab.data.arms import Arm
from itclab.methods.absolute.outcomes import UNKNOWN, Outcomes
from itclab.methods.absolute.quantities import Estimate, Level, Quantity, covariance
from itclab.methods.adjustment.adjusted_arms import AdjustedArms
from itclab.methods.adjustment.adjusted_trials import AdjustedTrials
from itclab.methods.adjustment.pooled_arms import merged, studies_of
from itclab.methods.adjustment.routes import Route
from itclab.methods.effect import MISSING, Effect, pooled
from itclab.methods.pooling.edges import Unadjusted
from itclab.methods.pooling.heterogeneity import NONE, Heterogeneity
from itclab.methods.pooling.legs import Leg
from itclab.methods.trials import Pair
from itclab.outcomes.base import Measure

BEYOND = "this time is beyond an arm's follow-up"
CORRECTED = "an arm has no events, or nothing but events, so it gains a half"
NAIVE = "unanchored and unadjusted: takes the two studies' patients to be alike"
SUBTRACTED = "assumes that effects add on this scale, as the other rows do not"


class Line(NamedTuple):
    """A row of the table of legs. The effect is of `treatment` against `comparator`."""

    comparison: str
    leg: str
    adjusted: bool
    study: str
    treatment: str
    comparator: str
    measure: str = "link"
    time: float | None = None
    numbers: Estimate = Estimate()
    note: str = ""

    def row(self) -> dict[str, Any]:
        """Return its columns."""
        labels = self._asdict()
        numbers, note = labels.pop("numbers"), labels.pop("note")
        return labels | dict(zip(Estimate._fields, map(float, numbers), strict=True), note=note)


class Trial(NamedTuple):
    """One trial's part in a leg.

    Attributes
    ----------
    outcomes : Outcomes or None
        None if it gives only contrasts.
    spread : float
        The share of tau² that it has, which is below 1 for several trials taken as one.
    """

    study: str
    leg: Leg
    outcomes: Outcomes | None
    spread: float = 1.0

    def contrast(self, quantity: Quantity) -> Effect:
        """Return its effect on a quantity's link scale: for a mean, the one that it has already."""
        if quantity.time is None:
            return self.leg.effect
        return self.outcomes.contrasts[quantity] if self.outcomes else MISSING


@dataclass
class Legs:
    """Lays out comparisons from arms' outcomes, which are found by `key`.

    Attributes
    ----------
    observed, adjusted : mapping
        An arm that gives only contrasts, or that could not be adjusted, is absent.
    measures : sequence
        A quantity, and the name and the `Measure` of a way to compare it.
    """

    observed: Mapping[tuple, Outcomes]
    adjusted: Mapping[tuple, Outcomes]
    measures: Sequence[tuple[Quantity, str, Measure]]
    level: float

    def anchored(
        self, trials: AdjustedTrials, model: str | None, baseline: str | None
    ) -> tuple[list[Line], list[Line]]:
        """Return the legs of every route, and the adjusted effects on the other measures."""
        evidence, legs, effects = trials.evidence, [], []
        random = evidence.network.treatment_effects(model) == "random"
        spreads = evidence.heterogeneity({}) if random else NONE, trials.heterogeneity(model)
        links = trials.effects(model, self.level).set_index(["treatment", "comparator"])
        through = {(r.treatment, trials.via(r)) for r in trials.routes if r.published}
        for route in trials.routes:
            if (via := trials.via(route)) is None:
                continue
            link = links.loc[route.treatment, route.comparator]
            lines, results = self._route(trials, route, via, spreads, link, baseline)
            # A comparison with the anchor is already a leg of another.
            legs += [] if (route.treatment, route.comparator) in through else lines
            effects += results
        return legs, effects

    def unanchored(self, arms: AdjustedArms) -> tuple[list[Line], list[Line]]:
        """Return each comparison before and after adjustment, and the latter's other measures."""
        network, legs = arms.network, list[Line]()
        links = arms.effects(self.level).set_index(["treatment", "comparator"])
        for (a, b), used in arms.used().items():
            theirs = next(arm for arm in network.arms_of(arms.study) if arm.treatment == b)
            ours = merged([group[0] for group in used] or [x for x in arms.own if x.treatment == a])
            naive = self.observed[key([ours])].beside(published := self.observed[key([theirs])])
            if network.kind.timed:
                edges = Unadjusted(network, network.kind.link().name).edges([theirs, ours])
                effect = Effect(edges.estimates[0], np.sqrt(edges.covariance[0, 0]))
            else:
                (effect,) = naive.contrasts.values()
            line = Line(f"{a} vs {b}", "unanchored", False, ours.study, a, b, note=NAIVE)
            legs += self._trial(line, Trial(ours.study, Leg(effect), naive))

            link = links.loc[a, b]
            own = [self.adjusted[key(group)] for group in used if key(group) in self.adjusted]
            levels = {q: [_pooled(q, [x.levels[q][0] for x in own])] for q in published.levels}
            both = Outcomes([ours], levels, {}).beside(published)
            trial = Trial(ours.study, Leg(Effect(link.estimate, link.se)), both)
            legs += self._trial(line._replace(adjusted=True, note=link.note), trial)
        return legs, [line for line in legs if line.adjusted and line.measure != "link"]

    def _route(
        self,
        trials: AdjustedTrials,
        route: Route,
        via: str,
        spreads: Sequence[Heterogeneity],
        link: Any,
        baseline: str | None,
    ) -> tuple[list[Line], list[Line]]:
        evidence, (a, b) = trials.evidence, (route.treatment, route.comparator)
        pair, name = route.published.get(via), f"{a} vs {b}"
        adjusted = [self._adjusted(trials, own, pair) for own in route.own[via]]
        usable = [np.isfinite(trial.leg.effect.se) for trial in adjusted]
        # The naive comparison has the same trials, so that only the adjustment differs.
        kept = [i for i, ok in enumerate(usable) if ok or not any(usable)]
        studies = {study for i in kept for study in studies_of(route.own[via][i].treated)}
        pairs = [own for own in evidence.trials[a, via] if own.study in studies]
        ours = [self._unadjusted(trials, own) for own in pairs], [adjusted[i] for i in kept]
        theirs = self._unadjusted(trials, pair) if pair else None

        lines, results, others = [], [], list[Line]()
        if theirs:
            others += self._trial(Line(name, "published", False, theirs.study, b, via), theirs)
        for after, own, spread in zip([False, True], ours, spreads, strict=True):
            line = Line(name, "ours", after, ", ".join(trial.study for trial in own), a, via)
            each = [x for one in own for x in self._trial(line._replace(study=one.study), one)]
            leg = _pool(own, [trial.leg.effect for trial in own], spread)
            leg = leg if after else evidence.pool(pairs, spread.tau)
            if len(own) > 1 or spread.tau or spread.df:
                note = "allows for the spread of effects between trials" * (spread != NONE)
                together = line._replace(numbers=self._numbers(leg, spread), note=note)
                each = [*each, together] if len(own) > 1 else [together, *each[1:]]
            lines += each
            if pair:
                leg = leg.minus(evidence.pool([pair], spread.tau))
            note = link.note if after else leg.row(a, b, f"from {line.study}, through {via}").note
            result = line._replace(leg="indirect", comparator=b, note=note)
            numbers = Estimate(*link[list(Estimate._fields)]) if after else None
            result = result._replace(numbers=numbers or self._numbers(leg, spread))
            results = list(self._carried(result, own, theirs, spread, baseline))
            if theirs:
                others += [result, *results]
            if theirs and theirs.outcomes and len(own) == 1:
                others += self._subtracted(result, each[1:], others[1 : len(each)])
        return lines + sorted(others, key=lambda line: line.leg == "subtracted"), results

    def _unadjusted(self, trials: AdjustedTrials, pair: Pair) -> Trial:
        treated, control = (self.observed.get(key([arm])) for arm in pair.arms)
        outcomes = treated.beside(control) if treated and control else None
        return Trial(pair.study, trials.evidence.pool([pair], 0.0), outcomes)

    def _adjusted(self, trials: AdjustedTrials, pair: Pair, published: Pair | None) -> Trial:
        effect, remark = trials.fitted(pair, published)
        if not np.isfinite(effect.se):
            return Trial(pair.study, Leg(remarks=(remark,)), None)
        leg, outcomes = Leg(effect, remarks=(remark,)), self.adjusted.get(key(pair.arms))
        return Trial(pair.study, leg, outcomes, trials.concentration(pair))

    def _numbers(self, leg: Leg, spread: Heterogeneity = NONE) -> Estimate:
        return Estimate(
            *map(float, (*leg.effect, *spread.interval(leg.effect, leg.between, self.level)))
        )

    def _trial(self, line: Line, trial: Trial) -> Iterator[Line]:
        """Yield two arms' comparison on the link scale and, given their outcomes, on the others."""
        yield line._replace(
            numbers=self._numbers(trial.leg), note=_note(line.note, *trial.leg.remarks)
        )
        for quantity, name, measure in self.measures if trial.outcomes else ():
            assert trial.outcomes
            first, second = trial.outcomes.levels[quantity]
            numbers = quantity.between(measure, first, second, trial.contrast(quantity), self.level)
            late = bool(np.isnan(numbers.estimate) and np.isfinite(trial.leg.effect.se))
            note = _note(
                line.note, BEYOND * late, CORRECTED * (first.corrected or second.corrected)
            )
            yield line._replace(measure=name, time=quantity.time, numbers=numbers, note=note)

    def _carried(
        self,
        link: Line,
        ours: Sequence[Trial],
        theirs: Trial | None,
        spread: Heterogeneity,
        baseline: str | None,
    ) -> Iterator[Line]:
        """Yield the other measures, from the comparator's outcome in the `baseline` study."""
        published = self.observed.get(((baseline, link.comparator),))
        lender = next((own for own in ours if baseline in own.study.split(", ")), None)
        for quantity, name, measure in self.measures if published or lender else ():
            line = link._replace(measure=name, time=quantity.time, numbers=Estimate())
            if np.isnan(link.numbers.estimate):
                yield line
                continue
            seen = [own for own in ours if np.isfinite(own.contrast(quantity).se)]
            leg = _pool(seen, [own.contrast(quantity) for own in seen], spread)
            base, shared = UNKNOWN, 0.0
            if lender and lender.outcomes:
                lent, (first, base) = lender.contrast(quantity), lender.outcomes.levels[quantity]
                weight = leg.effect.se**2 / (lent.se**2 + lender.spread * spread.tau**2)
                shared = weight * covariance(first, base, lent)
            elif published:
                (base,) = published.levels[quantity]
            if theirs:
                leg = leg.minus(Leg.of([theirs.contrast(quantity)], spread.tau))
                shared = -(base.eta.se**2)
            effect = link.numbers if quantity.time is None else self._numbers(leg, spread)
            numbers = quantity.carried(measure, base, effect, float(shared), self.level)
            kept = {own.study for own in seen}
            late = [
                f"study {own.study} ends before this time" for own in ours if own.study not in kept
            ]
            how = (
                f"the effect on the {quantity.link.name} scale is applied to the "
                f"{quantity.title} on {link.comparator} in {baseline}"
            )
            arms = [x.outcomes.levels[quantity] for x in [*seen, theirs] if x and x.outcomes]
            halves = CORRECTED * any(own.corrected for each in [[base], *arms] for own in each)
            notes = [BEYOND] if np.isnan(numbers.estimate) else [how, *late, halves]
            yield line._replace(numbers=numbers, note=_note(link.note, *notes))

    def _subtracted(
        self, link: Line, ours: Sequence[Line], theirs: Sequence[Line]
    ) -> Iterator[Line]:
        """Yield Bucher's difference of the legs on each measure's own scale."""
        for own, other in zip(ours, theirs, strict=False):
            effect = Effect(*np.array(own.numbers[:2])).minus(Effect(*np.array(other.numbers[:2])))
            numbers, note = self._numbers(Leg(effect)), SUBTRACTED
            yield own._replace(
                leg="subtracted", comparator=link.comparator, numbers=numbers, note=note
            )


def key(arms: Sequence[Arm]) -> tuple[tuple[str, str], ...]:
    """Name a group of arms."""
    return tuple(arm.label for arm in arms)


def _pool(trials: Sequence[Trial], effects: Sequence[Effect], spread: Heterogeneity) -> Leg:
    """Pool our trials as `AdjustedTrials` does."""
    share = trials[0].spread if trials else 1.0
    leg = Leg.of(effects, spread.tau * np.sqrt(share))
    return leg._replace(between=leg.between * share)


def _pooled(quantity: Quantity, levels: Sequence[Level]) -> Level:
    """Average independent estimates of one outcome, on its link scale."""
    if len(known := [own for own in levels if np.isfinite(own.eta.se)]) < 2:
        return known[0] if known else UNKNOWN
    eta = pooled([own.eta for own in known])
    return Level(float(quantity.link.inverse(eta.estimate)), eta)


def _note(*remarks: str) -> str:
    return "; ".join(filter(None, remarks))
