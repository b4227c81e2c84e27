"""MAIC and STC, which adjust the individual data to one population at a time."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from itclab.analysis.methods.base import Method, Question, has_estimate, row_of
from itclab.analysis.methods.quoted import add_quoted
from itclab.analysis.methods.recording import both_models, bridge_effects, check_anchor
from itclab.analysis.plan import Destination, destinations
from itclab.analysis.problem import Problem
from itclab.analysis.results import NUMBERS, Progress, Results
from itclab.data.arms import Arm
from itclab.errors import FitError, InputError
from itclab.methods import anchored, component, unanchored
from itclab.methods.adjustment.adjusted_arms import require_arms
from itclab.methods.adjustment.adjusted_trials import AdjustedTrials
from itclab.methods.adjustment.pooled_arms import studies_of
from itclab.methods.anchored import Estimand
from itclab.methods.bridge import Bridge
from itclab.methods.ladder import PAIR, maic_ladder, stc_ladder
from itclab.methods.matching import Matching
from itclab.methods.trials import covariates_of
from itclab.methods.weighting import weighting_report
from itclab.numerics.resampling import effective_size
from itclab.numerics.spaces import TOLERANCE

ELSEWHERE = (
    "only trials with individual data can be carried to this population, so a treatment that "
    "lacks such data is compared only in its own trial's population"
)
NO_ANCHOR = (
    "this study's treatments are left out, as no trial with individual data is anchored to it"
)
NO_CONDITIONAL = (
    "a conditional effect would be set against a published marginal one; "
    "stc: {estimand: conditional} asks for that"
)
ONLY_MARGINAL = "the method gives only marginal effects here"
ONLY_CONDITIONAL = "these components' effects are conditional, unless stc: {estimand: marginal}"
MOST_RUNGS = 60  # of one method's ladders, over all the populations


class Adjustment(Method):
    """A method with three forms: anchored, pooled over components, and unanchored."""

    adjusted = True

    def run(self, results: Results, progress: Progress) -> None:
        """Give effects in each target, and in the published studies that those leave out."""
        for place in destinations(results.problem):
            progress(f"Running {self.name} in {place.name}")
            self.adjust(results, place)

    def can_estimate(self, results: Results) -> bool:
        """Try one population after another, until one gives an estimate."""
        for place in destinations(results.problem):
            self._add_effects(results, place)
            if has_estimate(results):
                return True
        return False

    def answer(self, problem: Problem, question: Question) -> dict[str, Any]:
        """Return one effect in one target, adjusting only the trials that bear on it."""
        network, settings = problem.network, problem.settings
        place = next(place for place in destinations(problem) if place.name == question.target)
        estimand = self.kind_given(problem, question.kind)
        # Beside its marginal effects, STC gives only those conditional ones that mix in no other.
        pure = network.anchored and estimand != self.estimand(problem)
        if not network.anchored:
            effects = self._unanchored(problem, place)
            groups = [arms for arms in place.weighted if arms[0].treatment in question[:2]]
        elif network.components:
            effects = self.pool(Results(problem), place, estimand).effects(level=settings.level)
            effects = effects[~(effects.unadjusted_share >= TOLERANCE)] if pure else effects
            groups = []
        else:
            trials, pair = self.trials(problem, place, estimand), set(question[:2])
            trials.routes = [r for r in trials.routes if {r.treatment, r.comparator} == pair]
            effects = trials.effects(settings.treatment_effects, settings.level)
            if pure and any(anchored.MIXED_ESTIMANDS in note for note in effects.note):
                raise FitError(NO_CONDITIONAL)
            groups = [tuple(arms) for used in trials.used().values() for arms in used]
        return row_of(effects, question) | self.extras(problem, place, groups)

    def kind_given(self, problem: Problem, asked: str) -> Estimand:
        """Return the kind of effect that it gives when one is asked for, or refuse."""
        if asked != "marginal" and not problem.network.kind.link(problem.settings.link).linear:
            raise InputError(ONLY_MARGINAL)
        return "marginal"

    def extras(
        self, problem: Problem, place: Destination, groups: Sequence[Sequence[Arm]]
    ) -> dict[str, Any]:
        """Return what `answer` says beside an effect for which these groups were adjusted."""
        return {}

    def adjust(self, results: Results, place: Destination) -> None:
        """Add the effects in one population, and the tables that go with them."""
        trials = self._add_effects(results, place)
        self._add_ladder(results, place)
        add_quoted(results, self.name, place, trials)

    @abstractmethod
    def estimand(self, problem: Problem) -> Estimand:
        """Return the kind of effect that it gives in an anchored network."""

    @abstractmethod
    def trials(self, problem: Problem, place: Destination, estimand: Estimand) -> AdjustedTrials:
        """Set up the anchored comparison."""

    @abstractmethod
    def pool(self, results: Results, place: Destination, estimand: Estimand) -> Bridge:
        """Adjust each trial, and pool them by their components."""

    @abstractmethod
    def without_anchor(self, problem: Problem, study: str) -> pd.DataFrame:
        """Return the unanchored effects in a published study's population."""

    @abstractmethod
    def ladder(self, problem: Problem, place: Destination, **options: Any) -> pd.DataFrame:
        """Return the effects as the covariates enter one at a time."""

    def _add_effects(self, results: Results, place: Destination) -> AdjustedTrials | None:
        """Add the effects by the form that the network calls for. Return any anchored fits."""
        network = results.problem.network
        if not network.anchored:
            self._add_unanchored(results, place)
        elif network.components:
            self._add_pooled(results, place)
        else:
            return self._add_anchored(results, place)
        return None

    def _add_ladder(self, results: Results, place: Destination) -> None:
        problem, settings, effects = results.problem, results.problem.settings, results.effects
        if not place.weighted or (problem.network.components and problem.network.anchored):
            return
        estimand = self.estimand(problem) if problem.network.anchored else "marginal"
        own = effects[["method", "target", "estimand", "measure"]]
        own = effects[own.eq([self.name, place.name, estimand, "link"]).all(axis=1)]
        if own.estimate.isna().all():
            return
        with results.attempting(self.name, place.name, "ladder"):
            table = self.ladder(
                problem,
                place,
                link=settings.link,
                level=settings.level,
                own_trials=settings.own_trials,
                treatment_effects=results.treatment_effects,
                anchor=settings.anchor,
                most_steps=max(MOST_RUNGS // len(destinations(problem)), 1),
            )
            # The last rung is the analysis itself, whose standard error may be a bootstrap's.
            last = table.step == table.step.max()
            final = table.loc[last, PAIR].merge(own, how="left", on=PAIR)
            for column in [*NUMBERS, "note"]:
                table.loc[last, column] = final[column].tolist()
            results.add(f"{self.name}_ladder", table, target=place.name, estimand=estimand)

    def _add_anchored(self, results: Results, place: Destination) -> AdjustedTrials | None:
        problem, network = results.problem, results.problem.network
        if place.weighted and not place.study and len(network.patient_arms) < len(network.arms):
            study = problem.targets[place.name].study
            remark = NO_ANCHOR if study and not network.has_patients(study) else ELSEWHERE
            results.remark(self.name, place.name, "population", remark)
        estimand, settings, trials = self.estimand(problem), problem.settings, None
        with results.estimating(self.name, place.name, estimand) as found:
            trials = self.trials(problem, place, estimand)
            under = partial(trials.effects, level=settings.level)
            found.append(both_models(results, under, self.name, place.name, estimand))
            if settings.anchor and (place.study or not any(d.study for d in destinations(problem))):
                check_anchor(results, found[0], self.name, place.name)
        return trials

    def _add_pooled(self, results: Results, place: Destination) -> None:
        estimand = self.estimand(results.problem)
        with results.estimating(self.name, place.name, estimand) as found:
            bridge = self.pool(results, place, estimand)
            found.append(bridge_effects(results, bridge, self.name, place.name, estimand))

    def _add_unanchored(self, results: Results, place: Destination) -> None:
        with results.estimating(self.name, place.name, "marginal") as found:
            found.append(self._unanchored(results.problem, place))
            tipping = unanchored.tipping_points(found[0])
            results.add("tipping", tipping, method=self.name, target=place.name)

    def _unanchored(self, problem: Problem, place: Destination) -> pd.DataFrame:
        if not place.study:
            if study := problem.targets[place.name].study:
                require_arms(problem.network, study)
            raise InputError(
                "an unanchored comparison needs individual data, and refers only to the "
                "population of a study without it"
            )
        return self.without_anchor(problem, place.study)


class Maic(Adjustment):
    """Matching-adjusted indirect comparison."""

    name = "maic"

    def adjust(self, results: Results, place: Destination) -> None:
        """Add the effects in one population, and the tables that describe the weights."""
        super().adjust(results, place)
        problem, network = results.problem, results.problem.network
        link, match = problem.settings.link, problem.settings.match
        if place.weighted and not (network.components and network.anchored):
            for remark in Matching.of(network, place.population, match).remarks:
                results.remark(self.name, place.name, "warning", remark)
        for arms in place.weighted:
            with results.attempting(self.name, place.name, "weights"):
                tables = weighting_report(
                    network, arms, place.population, link, match=match, ids=problem.ids
                )
                tables["baseline"] = _with_losses(problem, arms, tables["baseline"])
                for name, table in tables.items():
                    results.add(f"maic_{name}", table, target=place.name)

    def extras(
        self, problem: Problem, place: Destination, groups: Sequence[Sequence[Arm]]
    ) -> dict[str, Any]:
        """Return ``ess``, the effective sample size, summed over the trials that were weighted."""
        matching = Matching.of(problem.network, place.population, problem.settings.match)
        fits = [matching.weights(covariates_of(arms)) for arms in groups]
        sizes = [float(effective_size(weights)) for weights, found in fits if found]
        return {"ess": sum(sizes)} if sizes else {}

    def ladder(self, problem: Problem, place: Destination, **options: Any) -> pd.DataFrame:
        """Return `itclab.methods.ladder.maic_ladder`."""
        target = place.study or place.population
        return maic_ladder(problem.network, target, match=problem.settings.match, **options)

    def estimand(self, problem: Problem) -> Estimand:
        """Return marginal, the only kind of effect that weighting gives."""
        return "marginal"

    def trials(self, problem: Problem, place: Destination, estimand: Estimand) -> AdjustedTrials:
        """Set up `itclab.methods.anchored.maic`."""
        target, settings = place.study or place.population, problem.settings
        options: dict[str, Any] = _weighting(problem) | {
            "anchor": settings.anchor,
            "own_trials": settings.own_trials,
        }
        return anchored.by_weighting(problem.network, target, **options)

    def pool(self, results: Results, place: Destination, estimand: Estimand) -> Bridge:
        """Fit `itclab.methods.component.component_maic`."""
        problem = results.problem
        return component.component_maic(
            problem.network,
            place.population,
            problem.settings.allow_unadjusted_edges,
            treatment_effects=results.treatment_effects,
            **_weighting(problem),
        )

    def without_anchor(self, problem: Problem, study: str) -> pd.DataFrame:
        """Return `itclab.methods.unanchored.unanchored_maic`."""
        level, own_trials = problem.settings.level, problem.settings.own_trials
        return unanchored.unanchored_maic(
            problem.network, study, level=level, own_trials=own_trials, **_weighting(problem)
        )


class Stc(Adjustment):
    """Simulated treatment comparison.

    Beside marginal effects it gives conditional ones, where those involve no marginal effect.
    """

    name = "stc"

    def estimand(self, problem: Problem) -> Estimand:
        """Return the analyst's choice, or the default.

        With components that is conditional, as such effects add, unless marginal ones are pooled.
        """
        network, settings = problem.network, problem.settings
        if not network.components or "estimand" in settings.stc.model_fields_set:
            return settings.stc.estimand
        mixed = component.mixes_estimands(network, network.kind.link(settings.link).name)
        return "marginal" if mixed else "conditional"

    def kind_given(self, problem: Problem, asked: str) -> Estimand:
        """Return conditional if either the analyst or the question asks for it, and it can."""
        if not problem.network.anchored:
            return super().kind_given(problem, asked)
        if "conditional" in (asked, problem.settings.stc.estimand):
            return "conditional"
        linear = problem.network.kind.link(problem.settings.link).linear
        if (estimand := self.estimand(problem)) != asked and not linear:
            raise InputError(ONLY_CONDITIONAL)
        return estimand

    def trials(self, problem: Problem, place: Destination, estimand: Estimand) -> AdjustedTrials:
        """Set up `itclab.methods.anchored.stc`."""
        target, settings = place.study or place.population, problem.settings
        return anchored.by_regression(
            problem.network,
            target,
            estimand,
            settings.link,
            settings.anchor,
            modifiers=settings.modifiers,
            own_trials=settings.own_trials,
        )

    def pool(self, results: Results, place: Destination, estimand: Estimand) -> Bridge:
        """Fit `itclab.methods.component.component_stc`."""
        settings = results.problem.settings
        return component.component_stc(
            results.problem.network,
            place.population,
            settings.allow_unadjusted_edges,
            treatment_effects=results.treatment_effects,
            link=settings.link,
            modifiers=settings.modifiers,
            estimand=estimand,
        )

    def without_anchor(self, problem: Problem, study: str) -> pd.DataFrame:
        """Return `itclab.methods.unanchored.unanchored_stc`."""
        settings = problem.settings
        return unanchored.unanchored_stc(
            problem.network, study, settings.link, settings.level, own_trials=settings.own_trials
        )

    def ladder(self, problem: Problem, place: Destination, **options: Any) -> pd.DataFrame:
        """Return `itclab.methods.ladder.stc_ladder`."""
        network, target = problem.network, place.study or place.population
        estimand = self.estimand(problem) if network.anchored else "marginal"
        return stc_ladder(
            network, target, estimand, modifiers=problem.settings.modifiers, **options
        )

    def _add_anchored(self, results: Results, place: Destination) -> AdjustedTrials | None:
        chosen = super()._add_anchored(results, place)
        if self.estimand(results.problem) != "marginal" or not place.weighted:
            return chosen
        with results.attempting(self.name, place.name, "conditional link"):
            trials = self.trials(results.problem, place, "conditional")

            def under(model: str) -> pd.DataFrame:
                effects = trials.effects(model, results.problem.settings.level)
                return effects[~effects.note.str.contains(anchored.MIXED_ESTIMANDS, regex=False)]

            self._add_conditional(results, under, place.name)
        return chosen

    def _add_pooled(self, results: Results, place: Destination) -> None:
        super()._add_pooled(results, place)
        settings = results.problem.settings
        if self.estimand(results.problem) != "marginal" or not settings.allow_unadjusted_edges:
            return
        with results.attempting(self.name, place.name, "conditional link"):
            bridge = self.pool(results, place, "conditional")

            def under(model: str) -> pd.DataFrame:
                effects = bridge.refitted(model).effects(level=settings.level)
                return effects[effects.unadjusted_share < TOLERANCE]

            self._add_conditional(results, under, place.name)

    def _add_conditional(
        self, results: Results, under: Callable[[str], pd.DataFrame], target: str
    ) -> None:
        with results.estimating(self.name, target, "conditional") as found:
            found.append(both_models(results, under, self.name, target, "conditional"))


def _weighting(problem: Problem) -> dict[str, Any]:
    """Return the options that every form of MAIC takes."""
    return {key: getattr(problem.settings, key) for key in ("link", "match", "resamples", "seed")}


def _with_losses(problem: Problem, arms: Sequence[Arm], baseline: pd.DataFrame) -> pd.DataFrame:
    """Count the arms' patients at the ``start``, and those ``excluded`` or ``incomplete``."""
    own = {(study, arm.treatment) for arm in arms for study in studies_of(arm)}
    excluded = sum(
        r.excluded for r in problem.excluded.itertuples() if (r.study, r.treatment) in own
    )
    incomplete = sum((r.study, r.treatment) in own for r in problem.dropped.itertuples())
    counts = {"start": baseline.analysed + excluded + incomplete}
    counts |= {"excluded": excluded, "incomplete": incomplete}
    later = ["analysed", "weighted", "ess"]
    return baseline.drop(columns=later).assign(**counts).join(baseline[later])
