"""Each study's contrasts against its first arm: as given, or else derived from its arms."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itclab.data.arms import AggregateArm, Arm, ContrastArm, FollowUp, PatientArm
from itclab.data.contrasts import StudyContrasts
from itclab.data.dispersion import dispersions
from itclab.data.network import Network
from itclab.errors import InputError, refuse
from itclab.methods.effect import Effect, arm_level
from itclab.methods.pooling.sparse import FEW, Events
from itclab.methods.trials import follow_up_of, named
from itclab.numerics.cox import fit_cox
from itclab.numerics.links import LINKS

HALVES = "a cell is empty, so every arm gains half an event and half a non-event"
HALF_EVENT = "an arm has no events, so every arm gains half an event"
NO_COX = "the Cox estimate is not finite, so rates are compared, each arm gaining half an event"
LONE_PATIENT = "an arm has one patient, so it takes the others' variance"
BORROWED = "a published count cannot show its dispersion, so that of our patients is borrowed"
# A mean difference's standard error is a tenth of the outcome's SD with 200 patients an arm.
SDS_PER_SE = 10


@dataclass(frozen=True)
class Edges:
    """A study's later arms against its first.

    Attributes
    ----------
    arms : sequence of Arm
    estimates, covariance : arrays
    source : {"given", "derived", "adjusted"}
    notes : tuple of str
        What was assumed.
    correction : str
        What was done to keep the estimates finite.
    events : Events, optional
        If they are few, so that the study is to be pooled by its likelihood.
    """

    arms: Sequence[Arm]
    estimates: np.ndarray
    covariance: np.ndarray
    source: str = "derived"
    notes: tuple[str, ...] = ()
    correction: str = ""
    events: Events | None = None

    @property
    def study(self) -> str:
        """The study's name."""
        return self.arms[0].study

    @property
    def remarks(self) -> tuple[str, ...]:
        """The correction and the notes."""
        return tuple(filter(None, [self.correction, *self.notes]))

    @property
    def usable(self) -> bool:
        """Whether the estimates are finite and their covariance is positive definite."""
        finite = np.isfinite(self.estimates).all() and np.isfinite(self.covariance).all()
        return bool(finite and np.linalg.eigvalsh(self.covariance)[0] > 0)

    @property
    def outcome_sd(self) -> float:
        """A continuous outcome's SD among patients; from contrasts alone, only a guess at it."""
        if isinstance(self.arms[0], ContrastArm):
            # The mean over all pairs of arms does not depend on which is first.
            n, v = len(self.arms), self.covariance
            return SDS_PER_SE * np.sqrt((n * v.trace() - v.sum()) / (n * (n - 1) / 2))
        spreads = [
            a.response.var() if isinstance(a, PatientArm) else a.n / a.size[0] for a in self.arms
        ]
        return np.sqrt(np.average(spreads, weights=[arm.n for arm in self.arms]))


def contrasts(levels: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return independent arms' contrasts against the first, and their covariance."""
    return levels[1:] - levels[0], np.diag(variances[1:]) + variances[0]


def adjusted_edges(arms: Sequence[Arm], effects: Sequence[Effect]) -> Edges:
    """Join the later arms' effects against the first, correlated as the arms' sizes imply."""
    estimates, se = np.array(effects, dtype=float).T
    _, shape = contrasts(np.zeros(len(arms)), np.array([1 / arm.n for arm in arms]))
    scale = se / np.sqrt(shape.diagonal())
    return Edges(arms, estimates, shape * np.outer(scale, scale), "adjusted")


def remarks_on(edges: Sequence[Edges]) -> list[str]:
    """Give each remark once, with the studies that it concerns."""
    studies: dict[str, list[str]] = {}
    for own in edges:
        for remark in own.remarks:
            studies.setdefault(remark, []).append(own.study)
    return [f"{named(names)}: {remark}" for remark, names in studies.items()]


def eventless_remark(studies: Sequence[str]) -> list[str]:
    """Count the trials that are left out for lack of events, if there are any."""
    who = "1 trial is" if len(studies) == 1 else f"{len(studies)} trials are"
    return [f"{who} left out for having no events, or nothing but events"] if studies else []


class Unadjusted:
    """The source of a network's unadjusted edges."""

    def __init__(self, network: Network, link: str) -> None:
        network.kind.require_one_response()
        self.network, self.link = network, link

    def edges(self, arms: Sequence[Arm], as_given: bool = False) -> Edges:
        """Return the marginal effects among some arms of one study, in its own population.

        `as_given` prefers the study's contrasts, if it has both those and arms.
        """
        if isinstance(arms[0], ContrastArm) or (as_given and arms[0].study in self._given):
            found = _given(self._given[arms[0].study], arms)
        elif LINKS[self.link].family.free_scale:
            found = _mean_differences(arms)
        elif times := follow_up_of(arms):
            found = _hazard_ratios(arms, times)
        else:
            found = self._counted(arms)
        if not found.usable:
            raise InputError(
                f"study {found.study} gives no finite contrast with a positive standard error; "
                "give its contrasts or leave it out"
            )
        return found

    @property
    def _given(self) -> dict[str, StudyContrasts]:
        return self.network.given_contrasts

    @cached_property
    def _dispersions(self) -> dict[tuple[str, str], float]:
        return dispersions(self.network.unadjusted())

    def _counted(self, arms: Sequence[Arm]) -> Edges:
        counts = np.round([arm.response @ arm.size for arm in arms])
        sizes = np.array([arm.size.sum() for arm in arms])
        if not LINKS[self.link].family.has_exposure:
            edges = _of_events(arms, Events.of(self.link, counts, sizes), HALVES)
            longer = np.log([arm.duration / arms[0].duration for arm in arms[1:]])
            if LINKS[self.link].over_time and longer.any():
                # The likelihood for few events takes the arms to be followed alike.
                return replace(edges, estimates=edges.estimates - longer, events=None)
            return edges
        k = np.array([self._dispersions[arm.label] for arm in arms])
        # Events that vary so many times as much as Poisson's are worth so many times fewer.
        inflation = 1 + k * counts * [arm.size @ arm.size for arm in arms] / sizes**2
        events = Events.of(self.link, counts / inflation, sizes / inflation)
        borrowed = isinstance(arms[0], AggregateArm) and k.any()
        return replace(_of_events(arms, events, HALF_EVENT), notes=(BORROWED,) if borrowed else ())


def study_edges(
    network: Network, link: str, adjusted: Mapping[str, Effect], without: Collection[str] = ()
) -> list[Edges]:
    """Return the studies' edges. An adjusted effect is of a second arm against the first."""
    source, edges, problems = Unadjusted(network, link), [], []
    for study in (study for study in network.studies if study not in without):
        arms = network.arms_of(study)
        if len(arms) == 1:
            problems.append(f"study {study} has only one arm, so gives the bridge no contrast")
        elif study in adjusted:
            edges.append(adjusted_edges(arms, [adjusted[study]]))
        else:
            try:
                edges.append(source.edges(arms, as_given=True))
            except InputError as error:
                problems += error.problems
    refuse(problems)
    return edges


def _given(pairs: StudyContrasts, arms: Sequence[Arm]) -> Edges:
    """Reduce the pairs of these arms, spreading their rounding errors evenly over the arms."""
    order = [pairs.treatments.index(arm.label[1]) for arm in arms]
    levels = pairs.estimates[np.ix_(order, order)].mean(axis=1)
    reordered = replace(pairs, variances=pairs.variances[np.ix_(order, order)])
    return Edges(arms, levels[1:] - levels[0], reordered.covariance, "given")


def _mean_differences(arms: Sequence[Arm]) -> Edges:
    spreads, lone = np.ones(len(arms)), np.zeros(len(arms), dtype=bool)
    if isinstance(arms[0], PatientArm):
        lone = np.array([arm.n == 1 for arm in arms])
        spreads[~lone] = [arm.response.var(ddof=1) for arm in arms if arm.n > 1]
        if not spreads[~lone].any():
            raise InputError(f"study {arms[0].study}: the outcome does not vary within its arms")
        spreads[lone] = spreads[~lone].mean()
    means, sizes = np.transpose([(arm.response.mean(), arm.size.sum()) for arm in arms])
    notes = (LONE_PATIENT,) if lone.any() else ()
    return Edges(arms, *contrasts(means, spreads / sizes), notes=notes)


def _hazard_ratios(arms: Sequence[Arm], times: FollowUp) -> Edges:
    """Fit one Cox model to all arms, since separate fits to each pair would not add up."""
    membership = np.repeat(np.eye(len(arms)), [len(arm.size) for arm in arms], axis=0)
    events = Events.of_times(times, membership)
    if events.fewest > 0:
        fit = fit_cox(membership[:, 1:], times.time, times.status, times.entry)
        if fit.converged:
            few = events if events.fewest < FEW else None
            return Edges(arms, fit.coefficients, fit.covariance, events=few)
    return _of_events(arms, events, NO_COX, infinite=True)


def _of_events(
    arms: Sequence[Arm], events: Events, correction: str, infinite: bool = False
) -> Edges:
    # Correcting only the pairs with the empty cell would leave contrasts that do not add up.
    infinite = infinite or events.fewest == 0
    levels, se = arm_level(events.counts, events.sizes, events.link, infinite)
    return Edges(
        arms,
        *contrasts(levels, se**2),
        correction=correction if infinite else "",
        events=events if infinite or events.fewest < FEW else None,
    )
