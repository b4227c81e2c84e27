"""The arms of a network, from its checked tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from itclab.outcomes.base import Outcome

RIGHT_CENSORED, EVENT, LEFT_CENSORED, INTERVAL_CENSORED = range(4)
NONE = np.empty(0)  # the moments of no covariates


class FollowUp(NamedTuple):
    """Each patient's time, status and entry time. `interval_start` matters for status 3 only."""

    time: np.ndarray
    status: np.ndarray
    entry: np.ndarray
    interval_start: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Self:
        """Return some of the patients."""
        return type(self)(*(column[rows] for column in self))


@dataclass(frozen=True)
class Arm:
    """One arm of a study: a `PatientArm`, an `AggregateArm` or a `ContrastArm`.

    Attributes
    ----------
    response, size : arrays
        Each row's outcome per unit of size, and that size. A row is a patient or the whole arm.
        A size is a number of patients (binary), a precision (continuous) or a time at risk.
    n : float
        The number of patients. Where it is not given, a share of the study's events, or else 1,
        stands in.
    mean, sd : arrays
        Of the covariates.
    follow_up : FollowUp or None
        For a survival outcome, whose aggregate arms too have a row for each patient.
    name : str
        Tells it from its study's other arms of the same treatment, if there are any.
    duration : float
        The time over which a published risk was seen, or 1 if that is not given.
    reached : array or None
        For an ordered outcome, the patients who reached at least each level, as rows by levels;
        NaN if that is not reported. The response is then that of the lowest reported level.
    """

    study: str
    treatment: str
    response: np.ndarray
    size: np.ndarray
    n: float
    mean: np.ndarray
    sd: np.ndarray
    follow_up: FollowUp | None = None
    name: str = field(default="", kw_only=True)
    duration: float = field(default=1.0, kw_only=True)
    reached: np.ndarray | None = field(default=None, kw_only=True)

    @property
    def label(self) -> tuple[str, str]:
        """The study, and the arm's own name or else its treatment."""
        return self.study, self.name or self.treatment

    def without_covariates(self) -> Self:
        """Return the arm as an unadjusted method sees it."""
        return replace(self, mean=self.mean[:0], sd=self.sd[:0])


@dataclass(frozen=True)
class PatientArm(Arm):
    """An arm with individual data. `x` is its patients by their covariates."""

    x: np.ndarray = field(kw_only=True)

    def without_covariates(self) -> Self:
        """Return the arm as an unadjusted method sees it."""
        return replace(super().without_covariates(), x=self.x[:, :0])


@dataclass(frozen=True)
class AggregateArm(Arm):
    """A published arm, whose patients' covariates are known only by summaries."""


@dataclass(frozen=True)
class ContrastArm(Arm):
    """An arm of a study that gives only contrasts.

    Its response is on the link scale, from an arbitrary origin, and its size is a precision.
    Its covariates' moments are NaN unless its study has a baseline table.
    """


def individual_arms(
    ipd: pd.DataFrame, outcome: Outcome, covariates: Sequence[str]
) -> Iterator[PatientArm]:
    """Yield the arms of a table of patients."""
    for labels, response, size, follow_up, x in _patients(ipd, outcome, covariates):
        moments = x.mean(axis=0), x.std(axis=0)
        yield outcome.graded(PatientArm(*labels, response, size, len(x), *moments, follow_up, x=x))


def aggregate_arms(agd: pd.DataFrame, outcome: Outcome) -> Iterator[Arm]:
    """Yield the arms of a table with a row for each, as yet without covariates."""
    if "n" not in agd:
        agd = agd.sort_values(["study", "treatment"])  # a sum's rounding depends on its order
        # The study's events, shared out by exposure, are a size that no unit of time changes.
        totals = agd.groupby("study")[["events", "exposure"]].transform("sum")
        agd = agd.assign(n=totals.events.clip(lower=1) * agd.exposure / totals.exposure)
    for row in agd.to_dict("records"):
        response, size = outcome.read_arm(row)
        labels, duration = (row["study"], row["treatment"]), row.get("follow_up", 1.0)
        observed = np.array([response]), np.array([size])
        arm = AggregateArm(*labels, *observed, row["n"], NONE, NONE, duration=duration)
        yield outcome.graded(arm, row)


def reconstructed_arms(agd: pd.DataFrame, outcome: Outcome) -> Iterator[Arm]:
    """Yield published survival arms, as yet without covariates."""
    for labels, response, size, follow_up, _ in _patients(agd, outcome, []):
        yield AggregateArm(*labels, response, size, len(size), NONE, NONE, follow_up)


def pooled_moments(arms: Sequence[Arm]) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariates' means and SDs over all the patients of these arms."""
    shares = np.array([arm.n for arm in arms]) / sum(arm.n for arm in arms)
    mean = shares @ [arm.mean for arm in arms]
    return mean, np.sqrt(shares @ [arm.sd**2 + (arm.mean - mean) ** 2 for arm in arms])


def _patients(
    table: pd.DataFrame, outcome: Outcome, covariates: Sequence[str]
) -> Iterator[tuple[tuple[str, str], np.ndarray, np.ndarray, FollowUp | None, np.ndarray]]:
    """Yield each arm's rows, sorted so that the table's order cannot reach a result."""
    columns = list(outcome.patient_layout.columns)
    numbers = table[[*columns, *covariates]].to_numpy()
    for labels, rows in table.groupby(["study", "treatment"]).indices.items():
        patients = numbers[rows[np.lexsort(numbers[rows].T)]]
        values = dict(zip(columns, patients.T, strict=False))
        follow_up = FollowUp(**values) if outcome.timed else None
        if follow_up:
            total, size = follow_up.status != RIGHT_CENSORED, follow_up.time - follow_up.entry
        else:
            total, size = values["outcome"], values.get("exposure", np.ones(len(rows)))
        yield labels, total / size, size, follow_up, patients[:, len(columns) :]
