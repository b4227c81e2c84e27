"""Bucher's comparison and the network meta-analysis of contrasts, which use no covariates."""

from functools import partial
from math import perm
from typing import Any

import pandas as pd

from itclab.analysis.methods.base import Method, Question, row_of
from itclab.analysis.methods.recording import (
    both_models,
    bridge_effects,
    check_anchor,
    effects_of,
    record_bridge,
)
from itclab.analysis.problem import Problem
from itclab.analysis.results import Progress, Results, with_note
from itclab.errors import FitError, InputError
from itclab.methods.anchored import bucher
from itclab.methods.bridge import Bridge, fit_bridge
from itclab.methods.pooling.moderation import caveats

TOO_FAR = "treatments that share neither a trial nor a comparator are not compared"


class Bucher(Method):
    """Bucher's indirect comparison."""

    name, adjusted = "bucher", False

    def run(self, results: Results, progress: Progress) -> None:
        """Compare treatments directly, or through one common comparator."""
        progress(f"Running {self.name}")
        network, under = results.problem.network, partial(self._effects, results.problem)
        with results.estimating(self.name, "", "marginal") as found:
            found.append(both_models(results, under, self.name, "", "marginal"))
            if found[0].empty:
                raise InputError("no trial compares two treatments")
            check_anchor(results, found[0], self.name, "")
            if len(found[0]) < perm(len(network.treatments), 2):
                results.remark(self.name, "", "comparisons", TOO_FAR)

    def answer(self, problem: Problem, question: Question) -> dict[str, Any]:
        """Return one pair's effect under the chosen model."""
        return row_of(self._effects(problem, problem.settings.treatment_effects), question)

    def _effects(self, problem: Problem, model: str | None) -> pd.DataFrame:
        link, level, anchor = problem.settings.link, problem.settings.level, problem.settings.anchor
        return bucher(problem.network, link, level, treatment_effects=model, anchor=anchor)


class ContrastNma(Method):
    """Frequentist network meta-analysis, in which shared components can bridge a gap."""

    name, adjusted = "bridge", False
    terms = ("moderators",)

    def run(self, results: Results, progress: Progress) -> None:
        """Pool every study's contrasts."""
        progress(f"Running {self.name}")
        if len(results.problem.network.moderators.columns):
            self._regress(results)
            return
        with results.estimating(self.name, "", "marginal") as found:
            bridge = self._fit(results.problem)
            found.append(bridge_effects(results, bridge, self.name, "", "marginal"))

    def _regress(self, results: Results) -> None:
        """Give the slopes, and the effects at each target's moderators or else at their means."""
        problem = results.problem
        places = {name: target.moderators for name, target in problem.targets.items()} or {"": {}}
        try:
            bridge = self._fit(problem)
        except (InputError, FitError) as error:
            for name in places:
                with results.estimating(self.name, name, "marginal"):
                    raise error
            return
        record_bridge(results, bridge, self.name, "")
        slopes = bridge.slopes(problem.reference, problem.settings.level)
        results.add("bridge_slopes", slopes, method=self.name)
        for name, values in places.items():
            with results.estimating(self.name, name, "marginal") as found:
                effects = effects_of(results, bridge.at(values), self.name, name, "marginal")
                found.append(with_note(effects, "; ".join(caveats(bridge.network, values))))

    def answer(self, problem: Problem, question: Question) -> dict[str, Any]:
        """Return one pair's effect under the chosen model."""
        bridge, target = self._fit(problem), problem.targets.get(question.target)
        if target and target.moderators:
            bridge = bridge.at(target.moderators)
        return row_of(bridge.effects(question.comparator, problem.settings.level), question)

    def _fit(self, problem: Problem) -> Bridge:
        network, settings = problem.network, problem.settings
        if not network.anchored and any(len(network.arms_of(s)) < 2 for s in network.studies):
            raise InputError("a study with one arm has no contrast to pool")
        model, sharing = settings.treatment_effects, settings.interactions
        return fit_bridge(network, model, link=settings.link, interactions=sharing)
