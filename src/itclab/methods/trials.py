"""Two arms of one study: the unit that every indirect comparison is built from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from itclab.data.arms import EVENT, Arm, FollowUp
from itclab.data.contrasts import StudyContrasts
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.effect import Effect, count_contrast, rate_contrast
from itclab.methods.kaplan_meier import INEXACT_TIMES
from itclab.numerics.cox import fit_cox
from itclab.numerics.families import FAMILIES, family_of
from itclab.numerics.links import LINKS

HALF_PATIENT = "a cell is empty, so all four gain half a patient"
HALF_EVENT = "an arm has no events, so both gain half an event"
NO_COX = "the Cox estimate is not finite, so rates are compared, each arm gaining half an event"
LONE_PATIENT = "an arm has one patient, so it takes the other's variance"


@dataclass(frozen=True)
class Pair:
    """A treated arm and its control. `given` is their contrast, if the study gives only that."""

    treated: Arm
    control: Arm
    given: Effect | None = None

    @property
    def study(self) -> str:
        """The study of both arms."""
        return self.treated.study

    @property
    def arms(self) -> tuple[Arm, Arm]:
        """Both arms, the treated first."""
        return self.treated, self.control

    @property
    def n(self) -> float:
        """The number of patients."""
        return self.treated.n + self.control.n

    @property
    def follow_up(self) -> FollowUp | None:
        """Both arms' survival times, the treated first. Inexact times are refused."""
        if not (self.treated.follow_up and self.control.follow_up):
            return None
        both = FollowUp(*np.hstack([self.treated.follow_up, self.control.follow_up]))
        if (both.status > EVENT).any():
            raise InputError(f"study {self.study}: Cox regression needs {INEXACT_TIMES}")
        return both

    def unadjusted(self, link: str) -> Effect:
        """Return the marginal effect in the study's own population; for survival, by Cox."""
        return self.corrected(link)[0]

    def corrected(self, link: str) -> tuple[Effect, str]:
        """Return `unadjusted`, and the correction that keeps it finite, if it needs one."""
        response, size, arms = self._rows()
        if self.treated.relative:
            own = Effect(response[0] - response[1], np.sqrt(np.sum(1 / size)))
            return self.given or own, ""
        if link == "identity":
            return self._mean_difference()
        events, sizes = np.round(arms @ (response * size)), arms @ size
        if self.follow_up:
            cox = self.weighted(np.ones(len(size)), link)
            if np.isfinite(cox.estimate):
                return cox, ""
            return rate_contrast(events + 0.5, sizes), NO_COX
        empty = self.lacks_events(np.ones(len(size)), link)
        if link == "log":
            return rate_contrast(events + 0.5 * empty, sizes), HALF_EVENT if empty else ""
        effect = count_contrast(events[0], sizes[0], events[1], sizes[1], link)
        return effect, HALF_PATIENT if empty else ""

    def weighted(self, weights: np.ndarray, link: str) -> Effect:
        """Fit treatment alone, for each set of weights (..., patients).

        The standard error takes weights for frequencies and a residual variance for 1, so it
        serves only to tell a degenerate fit.
        """
        response, size, arms = self._rows()
        if times := self.follow_up:
            fit = fit_cox(arms[0, :, None], times.time, times.status, times.entry, weights)
            estimate = np.where(fit.converged, fit.coefficients[..., 0], np.nan)
            return Effect(estimate[()], np.sqrt(fit.covariance[..., 0, 0]))
        with np.errstate(all="ignore"):
            totals = weights @ (arms * size).T
            means = weights @ (arms * size * response).T / totals
            eta, family = LINKS[link].forward(means), FAMILIES[family_of(link)]
            _, information = family.score_and_information(LINKS[link], means, eta)
            return Effect(eta @ [1, -1], np.sqrt(np.sum(1 / (totals * information), axis=-1)))

    def lacks_events(self, weights: np.ndarray, link: str) -> np.ndarray:
        """Say whether an arm's weighted outcome is at a limit that the link makes infinite."""
        response, _, arms = self._rows()
        needed = {"binary": [response > 0, response < 1], "count": [response > 0]}
        lacking = np.zeros(weights.shape[:-1], dtype=bool)
        for rows in needed.get(family_of(link), []):
            lacking |= (weights @ (arms * rows).T == 0).any(axis=-1)
        return lacking

    def patients(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the covariates and outcomes, as a batch of one, and who was treated."""
        response, _, arms = self._rows()
        return covariates_of(self.arms)[None], response[None], arms[0] == 1

    def exposure(self, link: str) -> np.ndarray | None:
        """Return the patients' times at risk, if the outcome is a rate."""
        return self._rows()[1] if link == "log" else None

    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return both arms' responses and sizes, and an indicator of each arm."""
        first, second = self.treated, self.control
        arms = np.repeat(np.eye(2), [len(first.size), len(second.size)], axis=1)
        return np.append(first.response, second.response), np.append(first.size, second.size), arms

    def _mean_difference(self) -> tuple[Effect, str]:
        arms, spreads = self.arms, [1.0]
        if self.treated.x is not None:
            spreads = [arm.response.var(ddof=1) for arm in arms if arm.n > 1]
            if not any(spreads):
                raise InputError(f"study {self.study}: the outcome does not vary within its arms")
        variance = np.sum(np.divide(spreads, [arm.size.sum() for arm in arms]))
        effect = Effect(arms[0].response.mean() - arms[1].response.mean(), np.sqrt(variance))
        return effect, LONE_PATIENT if self.treated.x is not None and len(spreads) == 1 else ""


def covariates_of(arms: Sequence[Arm]) -> np.ndarray:
    """Return the covariates of these arms' patients, arm after arm."""
    patients = [arm.x for arm in arms if arm.x is not None]
    if len(patients) < len(arms):
        raise InputError(f"study {arms[0].study} has no individual data")
    return np.vstack(patients)


def pairs(network: Network) -> dict[tuple[str, str], list[Pair]]:
    """Return the direct comparisons of each treatment with each other one."""
    found: dict[tuple[str, str], list[Pair]] = {}
    for pair in _all_pairs(network):
        found.setdefault((pair.treated.treatment, pair.control.treatment), []).append(pair)
    return found


def _all_pairs(network: Network) -> Iterator[Pair]:
    tables = [] if network.contrasts is None else StudyContrasts.of(network.contrasts)
    given = {
        (table.study, a, b): Effect(table.estimates[i, j], np.sqrt(table.variances[i, j]))
        for table in tables
        for (i, a), (j, b) in permutations(enumerate(table.treatments), 2)
    }
    for study in network.studies:
        for a, b in permutations(network.arms_of(study), 2):
            yield Pair(a, b, given[study, a.treatment, b.treatment] if a.relative else None)
