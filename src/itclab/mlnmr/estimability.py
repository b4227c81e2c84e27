"""Which contrasts the randomised comparisons identify in a target, and through what."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from itclab.data.linking import unanchored_pairs
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError, refuse
from itclab.methods.adjustment.adjusted_arms import ASSUMPTION
from itclab.mlnmr.model.design import filled, model_problems, trials_used
from itclab.mlnmr.model.evidence import Evidence
from itclab.mlnmr.model.marginal import lender_of
from itclab.mlnmr.model.moderation import Moderators, Point, slope_groups
from itclab.mlnmr.settings import Model
from itclab.numerics.spaces import differences_in_span

NOT_IDENTIFIED = "not identified by within-trial comparisons in this population"
ECOLOGICAL = "its interaction is identified only across aggregate trials, which is ecological"
MARGINAL_ONLY = (
    "a published effect is marginal, and on this link gives no other effect unless the data show "
    "how both treatments' outcomes depend on the covariates"
)
SHARED = "through the shared modifier assumption"
EXCHANGED = "through the exchangeable modifier assumption"
NO_HAZARD_RATIO = "each arm has its own baseline hazard, so only the baseline study's arms compare"
OWN_HAZARDS = (
    "studies without a common comparator each have their own baseline hazard, so compare only by "
    "marginal effects on the baseline of one of them; baseline: {per: linked} gives them one shape"
)
OWN_SLOPES = (
    "the data do not show how both treatments' outcomes depend on the covariates, so only a "
    "marginal effect in the published trial's population can be identified"
)
BY_CLASS = "identified only through the class effects"
SAME_CLASS = "the treatments of a common class are taken to have one effect"
SAME_SLOPES = "the covariates are taken to act alike under every treatment"
NO_SLOPE = "the trials' values of the moderators do not identify this slope"
NOT_AT_VALUES = (
    "not identified at these values of the moderators: too few trials, at different values, show "
    "how this effect changes with them"
)
CLASS_SLOPE = "through the slopes that a class shares"
BORROWED = "a published contrast is modelled as marginal, with {} borrowed from {}"


def noted(notes: np.ndarray, where: np.ndarray, text: str) -> np.ndarray:
    """Add a remark to some of the notes."""
    if not (text and where.any()):
        return notes
    notes = notes.astype(str)
    return np.where(where, np.where(notes == "", text, notes + f"; {text}"), notes)


class Estimability:
    """Which of a model's effects the data identify.

    Every table, plot and ranking passes through this screen. Its tables have these columns.

    ``estimable``
        False if the estimate is withheld.
    ``identified_by``
        "ipd", "aggregate" or "none".
    ``grade``
        "exact", "first-order screen" or "not identified".
    ``ecological``
        True if an interaction rests on comparing aggregate trials.
    ``note``
        The reason or assumption, in words.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model, optional
        As for `fit_mlnmr`. By default ``Model()``.

    Examples
    --------
    Without shared interactions, Drug C's published trials do not give its effect in the clinic:

    >>> screen = Estimability(network).treatments(clinic)
    >>> screen.estimable.xs("Placebo", level="comparator").to_dict()
    {'Drug A': True, 'Drug B': True, 'Drug C': False, 'Placebo': True}
    """

    def __init__(self, network: Network, model: Model | None = None) -> None:
        self.model = model or Model()
        refuse(list(model_problems(network, self.model)))
        self.network = network = trials_used(network, self.model)
        self.evidence = self.unshared = Evidence(network, self.model)
        self._filled = model = filled(network, self.model)
        self.moderators = Moderators(network, model)
        self.point = Point(self.moderators.mean)
        if model.interactions != "independent":
            self.unshared = Evidence(
                network, model.model_copy(update={"interactions": "independent"})
            )
        self.classless = self.evidence
        if model.class_effects:
            self.classless = Evidence(network, model.model_copy(update={"class_effects": None}))
        lent = "its baseline hazard and follow-up" if network.kind.timed else "its baseline risk"
        lender = lender_of(network, model)
        self.borrowing = BORROWED.format(lent, lender) if lender else ""
        extra = len(self.evidence.members) - len(network.treatments)
        self._unanchored = np.pad(unanchored_pairs(network), (0, extra))

    def at(self, point: Point) -> Self:
        """Return the screen at other values of the moderators than the trials' mean."""
        other = copy(self)
        other.point = point
        return other

    def slopes(self, column: int) -> pd.DataFrame:
        """Screen the slope of each effect on one of the moderators' columns."""
        shared, alone = (
            differences_in_span(rows, members[:, 1 + column]) for rows, members in self._regressions
        )
        note = np.select([~shared, ~alone], [NO_SLOPE, CLASS_SLOPE], "")
        return self._pairs({"estimable": shared, "ecological": shared & False, "note": note})

    def moderated(self) -> np.ndarray:
        """Say for each pair of members if the trials identify it at the moderators' values.

        The answers are: in the model; and if no slopes were shared.
        """
        x, study = self.point.x.copy(), self.point.study
        if study:  # its true risk is known only through the observed one
            x[-1] = self.moderators.trials[self.network.studies.index(study), -1]
        row = self._moderator_row(x)
        return np.array([differences_in_span(rows, row @ own) for rows, own in self._regressions])

    def _moderator_row(self, x: np.ndarray) -> np.ndarray:
        sd = self.moderators.sd
        return np.append(1, (x - self.moderators.mean) / np.where(sd > 1e-12, sd, 1))

    @cached_property
    def _regressions(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """What the trials measure, and each member's level and slopes: shared, and then not."""
        network, n, found = self.network, len(self.moderators.columns), []
        for by_class in self.model.interactions != "independent", False:
            slopes = np.pad(slope_groups(network, by_class)[1], ((0, 1), (0, 0)))
            each = zip(self.evidence.members[:, 0], slopes, strict=True)
            members = np.array([block_diag(level, *[own] * n) for level, own in each])
            rows = []
            for study, x in zip(network.studies, self.moderators.trials, strict=True):
                own = members[[network.index(arm.treatment) for arm in network.arms_of(study)]]
                rows.append(self._moderator_row(x) @ (own[1:] - own[0]))
            found.append((np.vstack(rows), members))
        return found

    def treatments(self, target: Population | None = None) -> pd.DataFrame:
        """Screen the conditional effects, indexed by ``treatment`` and ``comparator``."""
        return self._pairs(self._verdicts(self._mean(target)[None], self._proportional))

    def components(self, target: Population | None = None) -> pd.DataFrame:
        """Screen the effect of adding each ``component``."""
        if not self.network.components:
            raise InputError("the network has no components; declare them with Components()")
        if self.unshared is not self.evidence and (
            self.network.covariates or self.moderators.names
        ):
            raise InputError("component effects need independent interactions")
        verdicts = self._verdicts(self._mean(target)[None], self._proportional)
        own = slice(len(self.network.treatments), -1)
        index = pd.Index(self.network.composition.columns, name="component")
        return pd.DataFrame({name: cells[own, -1] for name, cells in verdicts.items()}, index)

    def marginal(self, target: Population | None, donors: Sequence[str] | None) -> pd.DataFrame:
        """Screen contrasts of mean outcomes, averaged over the target.

        These need the effect at every covariate value in the target, not only at its mean, unless
        the target is the population of a study that observed the outcomes. `donors` are the
        baseline study's treatments, which set the absolute risk, or None if the measure needs none.
        """
        network, mean = self.network, self._mean(target)
        covariance = network.rule(target or Population({})).covariance
        values, vectors = np.linalg.eigh(covariance)
        steps = vectors.T * np.sqrt(np.maximum(values, 0))[:, None]
        x = np.vstack([mean, mean + steps[values > 1e-12 * values.max(initial=0)]])
        in_baseline = np.isin(
            np.arange(len(self.evidence.members)), [network.index(d) for d in donors or []]
        )
        shaped, sd = in_baseline.copy(), np.sqrt(covariance.diagonal())
        if self._is_linked(in_baseline):
            # A linked arm lends its shape to the treatments with hazards proportional to its own.
            arms = [arm for study in self.evidence.linked for arm in network.arms_of(study)]
            shaped[[network.index(arm.treatment) for arm in arms]] = True
            shaped |= self._proportional[shaped].any(axis=0)
        defined = self._proportional | np.outer(shaped, shaped)
        verdicts = self._verdicts(x, defined, in_baseline if donors else None, sd)
        if network.covariates:
            verdicts["grade"][verdicts["grade"] == "exact"] = "first-order screen"
        return self._pairs(verdicts)

    @property
    def _proportional(self) -> np.ndarray:
        """For each pair of members, whether the model has one effect at all times."""
        per = self.model.baseline.per if self.network.kind.timed else "linked"
        return ~self._unanchored if per == "study" else np.full_like(self._unanchored, per != "arm")

    def _is_linked(self, in_baseline: np.ndarray) -> bool:
        """Say whether these are the treatments of one of the linked studies."""
        network, given = self.network, set(np.flatnonzero(in_baseline).tolist())
        studies = map(network.arms_of, self.evidence.linked)
        return any({network.index(arm.treatment) for arm in arms} == given for arms in studies)

    def _mean(self, target: Population | None) -> np.ndarray:
        target = self.network.described(target or Population({}))
        return target.means(self.network.covariates)

    def _identified(
        self,
        evidence: Evidence,
        x: np.ndarray,
        in_baseline: np.ndarray | None,
        sd: np.ndarray | None,
    ) -> np.ndarray:
        """Say which pairs are identified, at three levels of evidence.

        The levels are: by individual data; without comparing aggregate trials; by all the data.
        """
        levels = np.array(evidence.identified(x))
        levels[1:] &= evidence.identified_on_link(x)
        if not evidence.link.linear:
            # Even in a trial's own population, slopes that patients do not show come from others.
            levels[1] &= levels[0] | evidence.slopes_within_trials
        # On the linked studies' baseline, their patients show their treatments' outcomes outright.
        shown = evidence.surfaces(x) if in_baseline is None or self._is_linked(in_baseline) else []
        if in_baseline is not None:
            in_baseline = in_baseline.copy()
            in_baseline[shown] = True
            linked = levels[..., in_baseline].any(axis=2)
            levels &= linked[:, :, None] & linked[:, None]
        for study in evidence.aggregate if len(x) > 1 else []:
            arms = [self.network.index(arm.treatment) for arm in self.network.arms_of(study)]
            arms += shown * (study in evidence.linked)
            if evidence.describes(study, x[0], sd) and (
                in_baseline is None or in_baseline[arms].any()
            ):
                linked = levels[1:, :, arms].any(axis=2)
                levels[1:] |= linked[:, :, None] & linked[:, None]
        return levels

    def _verdicts(
        self,
        x: np.ndarray,
        defined: np.ndarray,
        in_baseline: np.ndarray | None = None,
        sd: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        _, within_trials, estimable = levels = (
            self._identified(self.evidence, x, in_baseline, sd) & defined
        )
        without_sharing = self._identified(self.unshared, x, in_baseline, sd) & defined
        connected, alone = estimable.copy(), estimable
        if self.moderators.names:
            at_values, alone = self.moderated()
            if in_baseline is not None:
                linked = at_values[:, in_baseline].any(axis=1)
                at_values &= np.outer(linked, linked)
            levels &= at_values
            without_sharing &= at_values
        exchangeable = self.model.interactions == "exchangeable"
        by_ipd, _, by_any = without_sharing if exchangeable else levels
        classless = levels
        if self.classless is not self.evidence:
            classless = self._identified(self.classless, x, in_baseline, sd)
        if self.model.class_effects == "exchangeable":  # which is a prior, and no evidence
            by_ipd, by_any = by_ipd & classless[0], by_any & classless[2]
        exact = by_ipd & (not self.network.kind.timed) | (by_any & (not self.network.covariates))
        ecological = estimable & ~within_trials
        notes = {
            OWN_HAZARDS: ~defined & (self.model.baseline.per == "study"),
            NO_HAZARD_RATIO: ~defined,
            NOT_AT_VALUES: connected & ~estimable,
            OWN_SLOPES: ~estimable & self._unanchored & ~self.evidence.slopes_within_trials,
            MARGINAL_ONLY: ~estimable
            & self.evidence.identified(x)[2]
            & ~self.evidence.identified_on_link(x),
            NOT_IDENTIFIED: ~estimable,
            ECOLOGICAL: ecological & without_sharing[2],
            f"{EXCHANGED if exchangeable else SHARED}; {ECOLOGICAL}": ecological,
            EXCHANGED if exchangeable else SHARED: ~without_sharing[1],
        }
        note = np.select(list(notes.values()), list(notes), "")
        if self.model.class_effects:
            members, common = self.evidence.members, self.model.class_effects == "common"
            tied = (members[:, None] == members).all(axis=(2, 3)) & common
            carried = ~tied & (levels & ~classless)[1:].any(axis=0)
            note = noted(note, estimable & tied & ~np.eye(len(tied), dtype=bool), SAME_CLASS)
            note = noted(note, estimable & carried, BY_CLASS)
        note = noted(note, estimable & ~alone, CLASS_SLOPE)
        assumed = self._unanchored
        if in_baseline is not None:  # an absolute risk may itself be carried across the gap
            apart = assumed[in_baseline].any(axis=0)
            assumed = assumed | apart | apart[:, None]
        note = noted(note, estimable & assumed, ASSUMPTION)
        note = noted(note, estimable & assumed, SAME_SLOPES * (self._filled.modifiers == ()))
        return {
            "estimable": estimable,
            "identified_by": np.select([by_ipd, by_any], ["ipd", "aggregate"], "none"),
            "grade": np.select([exact, by_any], ["exact", "first-order screen"], "not identified"),
            "ecological": ecological,
            "note": noted(note, estimable & ~by_ipd, self.borrowing),
        }

    def _pairs(self, verdicts: dict[str, np.ndarray]) -> pd.DataFrame:
        names, n = self.network.treatments, len(self.network.treatments)
        index = pd.MultiIndex.from_product([names, names], names=["treatment", "comparator"])
        return pd.DataFrame(
            {name: cells[:n, :n].ravel() for name, cells in verdicts.items()}, index
        )
