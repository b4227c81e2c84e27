"""Adjust our arms to a published study's population, and set them against its arms."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from itclab.data.arms import Arm, ContrastArm
from itclab.data.dispersion import dispersions
from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.methods.adjust import gated, weigh
from itclab.methods.adjustment import gates
from itclab.methods.adjustment.marginal_hazard import unanchored_ratio
from itclab.methods.adjustment.pooled_arms import OwnTrials, is_pooled, merged
from itclab.methods.adjustment.regression import Regression
from itclab.methods.effect import MISSING, Effect, with_halves
from itclab.methods.matching import Matching
from itclab.methods.overlap import unmatched
from itclab.methods.pooling.comparison import Row, effect_table
from itclab.methods.pooling.edges import BORROWED
from itclab.methods.stc import OutcomeModel
from itclab.methods.trials import Pair, at_limit, covariates_of
from itclab.numerics.links import LINKS

ASSUMPTION = (
    "unanchored: assumes that every prognostic factor and effect modifier is adjusted for, "
    "which the data cannot check"
)
RARE = 0.15  # below this risk, odds and hazard ratios are close to risk ratios


class Comparison(NamedTuple):
    """One of our arms against a published one, which is the source of a share of the variance."""

    effect: Effect
    published_share: float
    remark: str


def own_arms(network: Network, study: str, own_trials: OwnTrials | None = None) -> list[Arm]:
    """Return our arms on the treatments that an aggregate study lacks: one for each, if pooled.

    Given the covariates, pooled studies are assumed not to differ.
    """
    network.kind.require_one_response()
    published = network.arms_of(study)
    if network.anchored:
        raise InputError("an unanchored comparison must be chosen: set anchored to false")
    if not network.covariates:
        raise InputError("population adjustment needs covariates")
    if network.has_patients(study):
        raise InputError(f"study {study} has individual data; name a study with aggregate data")
    require_arms(network, study)
    groups: dict[str, list[Arm]] = {}
    for arm in network.patient_arms:
        if all(arm.treatment != other.treatment for other in published):
            groups.setdefault(arm.treatment, []).append(arm)
    if not groups:
        raise InputError(f"study {study} already has every treatment that has individual data")
    if is_pooled(own_trials, "pooled"):
        return [merged(groups[treatment]) for treatment in sorted(groups)]
    return [arm for treatment in sorted(groups) for arm in groups[treatment]]


def require_arms(network: Network, study: str) -> None:
    """Refuse a study that does not give its arms' own outcomes."""
    if isinstance(network.arms_of(study)[0], ContrastArm):
        raise InputError(
            f"study {study} gives only contrasts, and an unanchored comparison needs an arm's own "
            "outcome; give that in agd, or compare through a common comparator"
        )


@dataclass
class AdjustedArms(ABC):
    """An unanchored adjusted comparison of our `own` arms with those of a published `study`."""

    network: Network
    study: str
    own: Sequence[Arm]
    link: str | None

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """Return the table of effects. ``attrs["ratio"]`` says what they are the log ratio of."""
        table = effect_table([row for row, _ in self._rows], level).assign(estimand="marginal")
        ratio = "hazard" if self.network.kind.timed else LINKS[self._link].ratio
        arms = [*self.own, *self.network.arms_of(self.study)]
        rare = max(arm.response @ arm.size / arm.n for arm in arms) < RARE
        table.attrs["ratio"] = "rate" if ratio and rare else ratio
        return table

    def used(self) -> dict[tuple[str, str], list[Sequence[Arm]]]:
        """By treatment and comparator, each of our arms that was adjusted."""
        return {(row.treatment, row.comparator): [[a] for a in arms] for row, arms in self._rows}

    @property
    def remarks(self) -> Sequence[str]:
        """What every note must say."""
        return ()

    @abstractmethod
    def hazard_ratio(self, pair: Pair) -> Comparison:
        """Compare our arm's survival with a published arm's, or raise `FitError`."""

    @abstractmethod
    def mean(self, arm: Arm) -> tuple[Effect, str]:
        """Return our arm's link-scale mean in the target and any remark, or raise `FitError`."""

    @property
    def _link(self) -> str:
        return self.network.kind.link(self.link).name

    @cached_property
    def _rows(self) -> list[tuple[Row, list[Arm]]]:
        return [
            self._row([arm for arm in self.own if arm.treatment == treatment], published)
            for treatment in dict.fromkeys(arm.treatment for arm in self.own)
            for published in self.network.arms_of(self.study)
        ]

    def _row(self, arms: Sequence[Arm], published: Arm) -> tuple[Row, list[Arm]]:
        found, used, failures = [], [], {}
        for arm in arms:
            try:
                found.append(self._compared(Pair(arm, published)))
                used.append(arm)
            except FitError as error:
                failures[arm.study] = str(error).removeprefix(f"study {arm.study}: ")
        remarks = [each.remark for each in found]
        remarks += [f"study {s}{' is left out' * bool(used)}: {why}" for s, why in failures.items()]
        path = f"from {', '.join(arm.study for arm in used or arms)}"
        note = "; ".join(filter(None, dict.fromkeys([path, ASSUMPTION, *remarks, *self.remarks])))
        return Row(arms[0].treatment, published.treatment, _pooled(found), note), used

    def _compared(self, pair: Pair) -> Comparison:
        if pair.follow_up:
            return self.hazard_ratio(pair)
        ours, remark = self.mean(pair.treated)
        theirs, remarks = self._published_mean(pair.control)
        effect = ours.minus(theirs)
        remark = "; ".join(filter(None, [remark, *remarks]))
        return Comparison(effect, float(theirs.se / effect.se) ** 2, remark)

    def _published_mean(self, arm: Arm) -> tuple[Effect, list[str]]:
        """Return a published arm's link-scale mean, and say if that needed a correction."""
        link, mean, size, remarks = LINKS[self._link], arm.response, arm.size, []
        if at_limit(arm, np.ones(len(size)), link.name):
            events, size = with_halves(arm.response * arm.size, arm.size, link.name, 1)
            mean = events / size
            remarks.append("the arm has an empty cell, so each of its cells gains a half")
        eta = link.forward(mean)
        _, information = link.family.score_and_information(link, mean, eta)
        variance = 1 / (size * information)[0]
        if dispersion := dispersions(self.network.unadjusted())[arm.study, arm.treatment]:
            variance += dispersion
            remarks.append(BORROWED)
        return Effect(eta[0], np.sqrt(variance)), [f"study {arm.study}: {r}" for r in remarks]


@dataclass
class ArmsByWeighting(AdjustedArms):
    """Unanchored MAIC."""

    matching: Matching
    resamples: int | None = None
    seed: int | None = None

    @property
    def remarks(self) -> Sequence[str]:
        """What is left unmatched."""
        return self.matching.remarks

    def hazard_ratio(self, pair: Pair) -> Comparison:
        """Fit a Cox regression to our weighted patients and the published ones."""
        return self._weighed(pair.arms)

    def mean(self, arm: Arm) -> tuple[Effect, str]:
        """Return the weighted mean."""
        effect, _, remark = self._weighed([arm])
        return effect, remark

    def _weighed(self, arms: Sequence[Arm]) -> Comparison:
        gates.require(arms[0].study, "; ".join(unmatched(arms[:1], self.matching)))
        fit = weigh(self.network, arms, self.matching, self._link, self.resamples, self.seed)
        return Comparison(fit.effect, fit.published_share, fit.remark)


@dataclass
class ArmsByRegression(AdjustedArms):
    """Unanchored STC."""

    regression: Regression

    def hazard_ratio(self, pair: Pair) -> Comparison:
        """Compare our regression's survival curve in the target with the published one."""
        _, terms, _ = self.regression.prepared([pair.treated])
        effect, share, remark = unanchored_ratio(pair, self.regression.rule(), terms)
        return Comparison(gated(pair, effect, self._link), share, remark)

    def mean(self, arm: Arm) -> tuple[Effect, str]:
        """Average our regression over the target."""
        link, rule = self._link, self.regression.rule()
        if at_limit(arm, np.ones(len(arm.size)), link):
            gates.require(arm.study, gates.NO_EVENTS)
        x, (_, terms, _) = covariates_of([arm])[None], self.regression.prepared([arm])
        exposure = arm.size if LINKS[link].family.has_exposure else None
        model = OutcomeModel.fit(x, arm.response[None], None, link, terms, exposure)
        return gated(arm, model.absolute(rule), link), ""


def _pooled(found: Sequence[Comparison]) -> Effect:
    """Weigh comparisons by the precision of our side, and count the published arm's error once."""
    if len(found) < 2:
        return found[0].effect if found else MISSING
    estimates, se = np.array([each.effect for each in found]).T
    shared = se * np.sqrt([each.published_share for each in found])
    precision = 1 / (se**2 - shared**2)
    weights = precision / precision.sum()
    return Effect(weights @ estimates, np.hypot(precision.sum() ** -0.5, weights @ shared))
