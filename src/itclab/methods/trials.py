"""Two arms of one study: the unit that every indirect comparison is built from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from itclab.data.arms import EVENT, Arm, FollowUp, PatientArm
from itclab.data.kaplan_meier import INEXACT_TIMES
from itclab.data.network import Network
from itclab.errors import InputError
from itclab.methods.adjustment.pooled_arms import standardised, strata_of
from itclab.methods.effect import Effect
from itclab.numerics.cox import fit_two_arms, stratified
from itclab.numerics.links import LINKS


@dataclass(frozen=True)
class Pair:
    """A treated arm and its control."""

    treated: Arm
    control: Arm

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
        return follow_up_of(self.arms)

    @property
    def strata(self) -> np.ndarray | None:
        """The number of each patient's trial, if the arms are pooled over several."""
        return strata_of(self.arms)

    @property
    def stratified_follow_up(self) -> FollowUp | None:
        """The `follow_up`, on a scale that gives each trial its own risk sets."""
        if (times := self.follow_up) is None or (strata := self.strata) is None:
            return times
        time, entry = stratified(times.time, times.entry, strata)
        return times._replace(time=time, entry=entry)

    def weighted(self, weights: np.ndarray, link: str) -> Effect:
        """Fit treatment alone, within any trials, for each set of weights (..., patients).

        The standard error takes weights for frequencies and a residual variance for 1, so it
        serves only to tell a degenerate fit.
        """
        response, size, arms = self._rows()
        if times := self.stratified_follow_up:
            fit = fit_two_arms(arms[0], times.time, times.status, times.entry, weights)
            estimate = np.where(fit.converged, fit.coefficients[..., 0], np.nan)
            return Effect(estimate[()], np.sqrt(fit.covariance[..., 0, 0]))
        with np.errstate(all="ignore"):
            if (strata := self.strata) is not None:
                weights = standardised(weights * size, arms, strata) / size
            totals = weights @ (arms * size).T
            means = weights @ (arms * size * response).T / totals
            eta, family = LINKS[link].forward(means), LINKS[link].family
            _, information = family.score_and_information(LINKS[link], means, eta)
            return Effect(eta @ [1, -1], np.sqrt(np.sum(1 / (totals * information), axis=-1)))

    def lacks_events(self, weights: np.ndarray, link: str) -> np.ndarray:
        """Say whether an arm's weighted outcome is at a limit that the link makes infinite."""
        first, second = np.split(weights, [len(self.treated.size)], axis=-1)
        return at_limit(self.treated, first, link) | at_limit(self.control, second, link)

    def patients(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the covariates and outcomes, as a batch of one, and who was treated."""
        response, _, arms = self._rows()
        return covariates_of(self.arms)[None], response[None], arms[0] == 1

    def exposure(self, link: str) -> np.ndarray | None:
        """Return the patients' times at risk, if the outcome is a rate."""
        return self._rows()[1] if LINKS[link].family.has_exposure else None

    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return both arms' responses and sizes, and an indicator of each arm."""
        first, second = self.treated, self.control
        arms = np.repeat(np.eye(2), [len(first.size), len(second.size)], axis=1)
        return np.append(first.response, second.response), np.append(first.size, second.size), arms


def at_limit(arm: Arm, weights: np.ndarray, link: str) -> np.ndarray:
    """Say, for each set of weights (..., patients), if the link makes an arm's mean infinite."""
    found = np.zeros(weights.shape[:-1], dtype=bool)
    for limit in LINKS[link].family.limits:
        found |= weights @ (1.0 * (arm.response != limit)) == 0
    return found


def arm_mean(arm: Arm, weights: np.ndarray, link: str) -> np.ndarray:
    """Return an arm's link-scale mean, for each set of weights (..., patients)."""
    with np.errstate(all="ignore"):
        return LINKS[link].forward(weights @ (arm.size * arm.response) / (weights @ arm.size))


def follow_up_of(arms: Sequence[Arm]) -> FollowUp | None:
    """Return these arms' survival times, arm after arm. Inexact times are refused."""
    times = [arm.follow_up for arm in arms if arm.follow_up]
    if len(times) < len(arms):
        return None
    joined = FollowUp(*np.hstack(times))
    if (joined.status > EVENT).any():
        raise InputError(f"study {arms[0].study}: Cox regression needs {INEXACT_TIMES}")
    return joined


def named(studies: Sequence[str]) -> str:
    """Name some studies in a message."""
    return f"{'study' if len(studies) == 1 else 'studies'} {', '.join(studies)}"


def covariates_of(arms: Sequence[Arm]) -> np.ndarray:
    """Return the covariates of these arms' patients, arm after arm."""
    patients = [arm.x for arm in arms if isinstance(arm, PatientArm)]
    if len(patients) < len(arms):
        raise InputError(f"study {arms[0].study} has no individual data")
    return np.vstack(patients)


def pairs(network: Network) -> dict[tuple[str, str], list[Pair]]:
    """Return the direct comparisons of each treatment with each other one.

    Parameters
    ----------
    network : Network

    Returns
    -------
    dict
        By treatment and comparator, a `Pair` for each study that has both.

    Examples
    --------
    >>> [pair.study for pair in pairs(network)["Drug C", "Placebo"]]
    ['CEDAR', 'ELM']
    """
    found: dict[tuple[str, str], list[Pair]] = {}
    for study in network.studies:
        for a, b in permutations(network.arms_of(study), 2):
            found.setdefault((a.treatment, b.treatment), []).append(Pair(a, b))
    return found
