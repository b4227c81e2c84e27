"""Bucher's method, MAIC and STC on the usual design, many replicates at a time.

The cores are those that an analyst's single fit uses. A replicate that comes near any of that
fit's gates or special rules is handed back, to go by the general route.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from itclab.analysis.results import NUMBERS
from itclab.analysis.settings import Analysis
from itclab.data.covariates.base import Covariate
from itclab.data.integration import Normal
from itclab.data.margins import MARGINS
from itclab.methods.effect import NOTHING, Effect
from itclab.methods.maic import contrast_of_means, weighted_hazard_ratio
from itclab.methods.matching import spelled
from itclab.methods.stc import OutcomeModel
from itclab.numerics.balance import balancing_weights, can_have_weight
from itclab.numerics.links import Link
from itclab.numerics.resampling import effective_size
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.generator import Trials
from itclab.simulation.routes.rows import Row
from itclab.simulation.routes.stacks import Stack
from itclab.simulation.settings import Estimand, Simulate

# No comparison is informed twice here, so random effects are fixed ones.
OPTIONS = frozenset({"link", "level", "match", "modifiers", "stc", "treatment_effects"})
PIECE = 2**17  # numbers in a piece's design matrices, so that they stay in the cache
# A fit within these bounds is far from every gate in `itclab.methods.adjustment.gates`.
LARGEST, LEAST_EVENTS, LEAST_ESS = 5.0, 0.5, 5.0
LEAST_EIGENVALUE = 0.01

Adjusted = tuple[Effect, np.ndarray, dict[str, np.ndarray]]  # and who is ordinary, and any extras


@dataclass(frozen=True)
class Standard(Normal):
    """Normal covariates with means 0 and SDs 1, whose correlations' `root` differs by member."""

    @property
    def covariance(self) -> np.ndarray:
        """The members' mean correlation matrix, which has the variances that they share."""
        return np.mean(self.root @ self.root.mT, axis=0)

    def mean_outcome(self, link: Link, level: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Average each member's outcome over its own population."""
        spread = np.vecmat(slopes, self.root)
        return link.normal_mean(level, np.sqrt(np.vecdot(spread, spread)))


@dataclass(frozen=True)
class Batched:
    """A method on one two-arm trial of ours and one published, with a common comparator.

    Attributes
    ----------
    ours, theirs : tuple of str
        Each trial's name, and its treatment that the other lacks.
    reversed : bool
        Whether the estimand is their treatment against ours.
    conditional : bool
        Whether STC is read at the published means.
    """

    settings: Analysis
    simulate: Simulate
    ours: tuple[str, str]
    theirs: tuple[str, str]
    reversed: bool
    conditional: bool

    @classmethod
    def of(
        cls, estimator: Estimator, settings: Analysis, simulate: Simulate, estimand: Estimand
    ) -> Self | None:
        """Return the route, or None if the design, the method or an option needs the general."""
        studies = sorted(simulate.studies.items(), key=lambda item: item[1].data != "ipd")
        shape = [(trial.data == "ipd", len(trial.allocation)) for _, trial in studies]
        if shape != [(True, 2), (False, 2)] or estimator.method not in cls.METHODS:
            return None
        (ours, own), (theirs, published) = studies
        apart = own.allocation.keys() ^ published.allocation.keys()
        if apart != {estimand.treatment, estimand.comparator} or estimator.options.keys() - OPTIONS:
            return None
        (a,), (b,) = apart & own.allocation.keys(), apart & published.allocation.keys()
        plug_in = settings.stc.estimand == "conditional"
        conditional = plug_in or estimand.kind == "conditional"
        route = cls(
            settings, simulate, (ours, a), (theirs, b), a == estimand.comparator, conditional
        )
        reports, kinds = set(published.reports), route.kinds.values()
        # A contrast is published on the simulation's link, whichever the analyst takes it for.
        relinked = route.link is not settings.kind.link(simulate.link)
        if not {"mean"} <= reports <= {"mean", "sd"} or (relinked and published.data != "agd"):
            return None
        if not settings.targets:
            return route
        if estimand.target != theirs or (conditional and not (plug_in or route.link.linear)):
            return None
        averaged = estimator.method == "stc" and not conditional
        normal = "sd" in reports and all(kind.gaussian for kind in kinds)
        return None if averaged and (settings.kind.timed or not normal) else route

    @property
    def link(self) -> Link:
        """The analyst's link."""
        return self.settings.kind.link(self.settings.link)

    @property
    def kinds(self) -> dict[str, Covariate]:
        """The covariates."""
        return {name: MARGINS[margin] for name, margin in self.simulate.covariates.items()}

    def rows(self, replicates: Sequence[Trials]) -> list[Row | None]:
        """Return each replicate's row, or None if it must go by the general route."""
        patients = self.simulate.studies[self.ours[0]].n
        size = max(PIECE // (patients * 2 * (1 + len(self.kinds))), 1)
        with np.errstate(all="ignore"):
            starts = range(0, len(replicates), size)
            return [row for i in starts for row in self._piece(replicates[i : i + size])]

    def _piece(self, replicates: Sequence[Trials]) -> list[Row | None]:
        ours, theirs = Stack.of(replicates, *self.ours), Stack.of(replicates, *self.theirs)
        as_totals = self.simulate.studies[self.theirs[0]].data == "agd"
        published = theirs.contrast(self.link.name, ours if as_totals else None)
        own, ordinary, extras = self.METHODS[self.settings.methods[0]](self, ours, theirs)
        for leg in own, published:
            ordinary = ordinary & np.isfinite(leg.estimate + leg.se) & (leg.se > 0)
            if not self.link.linear:
                ordinary &= (np.abs(leg) < LARGEST).all(axis=0)
        ordinary &= self._readable(theirs)
        effect = own.minus(published)
        effect = NOTHING.minus(effect) if self.reversed else effect
        columns = [*effect, *effect.interval(self.settings.level), *extras.values()]
        return [
            dict(zip([*NUMBERS, *extras], numbers, strict=True)) | {"failure": None} if ok else None
            for numbers, ok in zip(np.transpose(columns).tolist(), ordinary, strict=True)
        ]

    def _readable(self, theirs: Stack) -> np.ndarray:
        """Mark the baseline tables that their margins can have. A small arm's may be refused."""
        readable = np.ones(len(theirs.x), dtype=bool)
        for j, (name, kind) in enumerate(self.kinds.items()):
            if not (kind.gaussian or kind.binary):
                cells = np.stack(theirs.arm_moments(), axis=-1)[:, j].tolist()
                readable &= [
                    not any(kind.impossibility(name, *arm) for arm in own) for own in cells
                ]
        return readable

    def _unadjusted(self, ours: Stack, theirs: Stack) -> Adjusted:
        return ours.contrast(self.link.name), np.ones(len(ours.x), dtype=bool), {}

    def _weighted(self, ours: Stack, theirs: Stack) -> Adjusted:
        (mean, sd), link, match = _population(theirs), self.link.name, self.settings.match
        reports = self.simulate.studies[self.theirs[0]].reports
        # Each summary is a column, with a row for each replicate.
        given: list[Any] = [
            {"mean": mean[:, [j]], "sd": sd[:, [j]]} for j in range(len(self.kinds))
        ]
        excesses = [
            kind.excess(key, ours.x[..., j, None], given[j])
            for j, (name, kind) in enumerate(self.kinds.items())
            for key in kind.summaries
            if key in reports and (match is None or key in spelled(kind, match.get(name, ())))
        ]
        z = np.reshape(excesses, (-1, *ours.size.shape)).swapaxes(0, 1).copy().mT
        weights, found = balancing_weights(z)
        if ours.times:
            effect, _ = weighted_hazard_ratio(z, weights, ours.times, ours.treated)
        else:
            y = ours.total / ours.size
            effect = contrast_of_means(z, weights, y, ours.treated, link, self._exposure(ours))
        ess, events = effective_size(weights), ours.fewest(link, weights * len(ours.treated))
        ordinary = found & (ess > LEAST_ESS) & (events > LEAST_EVENTS)
        return effect, ordinary & can_have_weight(z).all(axis=1), {"ess": ess}

    def _regressed(self, ours: Stack, theirs: Stack) -> Adjusted:
        (mean, sd), link, chosen = _population(theirs), self.link.name, self.settings.modifiers
        modifiers = np.array([chosen is None or name in chosen for name in self.kinds])
        # An arm that lacks a level of a covariate has rules of its own.
        ordinary = (ours.fewest(link) > 0) & (ours.arm_moments()[1] > 0).all(axis=(1, 2))
        if ours.times:
            model = OutcomeModel.cox(ours.x, ours.times, ours.treated, modifiers)
            return model.conditional(mean), ordinary, {}
        # In the units of its own target, every member is averaged over the same margins.
        sd = np.where(sd > 0, sd, np.nan)
        x = ours.x if self.conditional else (ours.x - mean[:, None]) / sd[:, None]
        y, exposure = ours.total / ours.size, self._exposure(ours)
        model = OutcomeModel.fit(x, y, ours.treated, link, modifiers, exposure)
        if self.conditional:
            return model.conditional(mean), ordinary, {}
        correlation = ours.copula()
        # One that is nearly singular is clipped or repaired on the general route.
        sound = np.linalg.eigvalsh(correlation)[:, 0] > LEAST_EIGENVALUE
        correlation[~sound] = np.eye(len(modifiers))
        target = Standard(np.zeros(len(modifiers)), np.linalg.cholesky(correlation))
        return model.marginal(target), ordinary & sound, {}

    def _exposure(self, ours: Stack) -> np.ndarray | None:
        return ours.size if self.link.family.has_exposure else None

    METHODS: ClassVar[dict[str, Callable[[Batched, Stack, Stack], Adjusted]]] = {
        "bucher": _unadjusted,
        "maic": _weighted,
        "stc": _regressed,
    }


def _population(published: Stack) -> tuple[np.ndarray, np.ndarray]:
    """Pool the arms of each baseline table into the trial's means and SDs."""
    (means, sds), shares = published.arm_moments(), published.arms.mean(axis=0)
    mean = means @ shares
    return mean, np.sqrt((sds**2 + (means - mean[..., None]) ** 2) @ shares)
