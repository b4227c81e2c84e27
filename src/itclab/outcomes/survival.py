"""A time to an event, which may be censored."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from itclab.data.arms import EVENT, RIGHT_CENSORED, Arm, FollowUp
from itclab.data.kaplan_meier import kaplan_meier
from itclab.data.linking import linked_studies, single_arms
from itclab.data.tables import (
    ANYTHING,
    NOT_NEGATIVE,
    POSITIVE,
    STATUS,
    Layout,
)
from itclab.errors import InputError
from itclab.numerics.families import POISSON
from itclab.outcomes.arm_model import (
    PATIENTS,
    ArmDraws,
    ArmModel,
    Block,
    Covariates,
)
from itclab.outcomes.base import Extras, Measure, Outcome, Replicates
from itclab.outcomes.drawing import Columns, Process
from itclab.outcomes.hazards.compression import compressed
from itclab.outcomes.hazards.splines import Basis, bases
from itclab.terms import SHAPES, Scale, Term

if TYPE_CHECKING:
    from itclab.data.network import Network
    from itclab.mlnmr.settings import Model

GRID = 512  # times, between which a cumulative hazard is taken as straight


def _risk(log_survival: np.ndarray) -> np.ndarray:
    return -np.expm1(log_survival)


class Survival(Outcome):
    """Patients' times. A published arm's patients are each averaged over its covariates."""

    # Under a constant hazard, events in a time at risk have the likelihood of a count.
    name, code, family, timed = "survival", 4, POISSON, True
    patient_layout = Layout(
        {"time": POSITIVE, "status": STATUS, "entry": NOT_NEGATIVE, "interval_start": ANYTHING},
        {
            "entry must come before time": lambda row: (row.entry >= row.time) & (row.time > 0),
            "status 3 needs an interval_start from entry up to time": lambda row: (
                (row.status == 3) & ~row.interval_start.between(row.entry, row.time, "left")
            ),
        },
        defaults={"entry": 0, "interval_start": np.nan},
    )
    arm_layout = Layout({})  # its arms' table holds covariates alone
    options = ("baseline",)
    measures: ClassVar = {
        "rmst_difference": Measure(
            "Difference in restricted mean survival time", "rmst", np.asarray
        ),
        "log_rmst_ratio": Measure("RMST ratio", "rmst", np.log, True, False),
        "survival_difference": Measure(
            "Difference in survival probability", "log_survival", np.exp
        ),
        "log_survival_ratio": Measure("Survival ratio", "log_survival", np.asarray, True, False),
        "risk_difference": Measure("Risk difference", "log_survival", _risk, False, False),
        "log_risk_ratio": Measure(
            "Risk ratio", "log_survival", lambda s: np.log(_risk(s)), True, False
        ),
        "link": Measure("Hazard ratio", "log_hazard", np.asarray, ratio=True),
    }

    def describe(self, arm: Arm) -> dict[str, float]:
        """Return the arm's events and its last time."""
        assert arm.follow_up
        return super().describe(arm) | {"follow_up": arm.follow_up.time.max()}

    def extras(self, network: Network, model: Model, unit: float) -> Extras:
        """Return each study's basis, and the random walks that give its functions' weights."""
        found, sharers = bases(network, model.baseline), dict[str, list[int]]()
        for i, name in enumerate(_shape_names(network, model.baseline.per)):
            if network.arms[i].study in found:
                sharers.setdefault(name, []).append(i)
        walks = {name: found[network.arms[arms[0]].study].walk for name, arms in sharers.items()}
        labels = [f"{name}:{j}" for name, walk in walks.items() for j in range(1, len(walk))]
        columns = np.zeros(
            (len(network.arms), max(map(len, walks.values()), default=0), len(labels))
        )
        first = 0
        for name, walk in walks.items():
            columns[sharers[name], : len(walk), first : (first := first + walk.shape[1])] = walk
        prior = model.priors.smoothing
        smoothing = Scale("smoothing", "smoothing", prior, min(prior, 1) / 2)
        return Extras([Term("step", labels, smoothing, columns, SHAPES)], bases=found)

    def draw(self, eta: np.ndarray, process: Process, rng: np.random.Generator) -> Columns:
        """Return times and statuses, by inverting the cumulative hazard."""
        with np.errstate(over="ignore"):
            event = process.hazard.times(rng.standard_exponential(len(eta)) * np.exp(-eta))
        time = np.minimum(event, process.end)
        if process.censoring:
            time = np.minimum(time, rng.standard_exponential(len(eta)) / process.censoring)
        if not (time.min() > 0 and time.max() < np.inf):
            raise InputError(
                "a simulated time is 0 or infinite; check the hazard's shape, the intercept and "
                "the slopes, which apply to covariates that are not centred"
            )
        return {"time": time, "status": 1.0 * (time == event)}

    def blocks(self, model: ArmModel) -> Iterator[Block]:
        """Yield a block for each kind of censoring."""
        (follow_up, basis), covariates = _parts(model), model.covariates
        size = np.ones(len(follow_up.time))
        if model.rule:
            follow_up, size = compressed(follow_up, basis.breaks)
        hazards, kinds = np.array(basis.rows(follow_up)), np.minimum(follow_up.status, 2)
        for kind in np.unique(kinds):
            rows = kinds == kind
            own = covariates if model.rule else Covariates(PATIENTS, covariates.x[rows], size[rows])
            yield Block(own, np.zeros(rows.sum()), size[rows], int(kind), hazards=hazards[:, rows])

    def log_likelihoods(self, model: ArmModel, draws: ArmDraws) -> Iterator[np.ndarray]:
        """Yield each patient's log-likelihood, given survival to entry."""
        follow_up, basis = _parts(model)
        weights, (survived, final) = np.exp(draws.shapes[: basis.size]), basis.rows(follow_up)
        if model.rule:
            shares, eta = model.point_predictors(draws)
            everyone = np.broadcast_to(np.exp(eta), (len(final), *eta.shape))
            pieces = ((rows, everyone[rows]) for rows in model.pieces(draws))
        else:
            shares = np.ones(1)
            pieces = ((rows, np.exp(own)[:, None]) for rows, own in model.patient_predictors(draws))
        for rows, rates in pieces:
            hazards = survived[rows] @ weights, final[rows] @ weights
            patients = zip(follow_up.status[rows], *hazards, rates, strict=True)
            yield np.log([_likelihood(*patient, shares) for patient in patients])

    def simulate(
        self, model: ArmModel, draws: ArmDraws, rng: np.random.Generator
    ) -> Iterator[Replicates]:
        """Yield who is seen to have the event, and when each patient's follow-up ends."""
        follow_up, events = _parts(model)[0], _event_times(model, draws, rng)
        censoring = _censoring_times(follow_up, events.shape[1], rng)
        yield Replicates(
            "event", follow_up.status != RIGHT_CENSORED, 1.0 * (events <= censoring), True
        )
        yield Replicates("time", follow_up.time, np.minimum(events, censoring))


def _shape_names(network: Network, per: str) -> Iterator[str]:
    """Name each arm's baseline hazard. Single arms of one treatment have the same one."""
    single, linked = single_arms(network), linked_studies(network)
    for arm in network.arms:
        if per == "linked" and arm.study in linked:
            yield " & ".join(linked)
        elif len(network.arms_of(arm.study)) == 1:
            yield " & ".join(other.study for other in single if other.treatment == arm.treatment)
        else:
            yield ":".join(arm.label) if per == "arm" else arm.study


def _parts(model: ArmModel) -> tuple[FollowUp, Basis]:
    assert model.arm.follow_up and model.hazard
    return model.arm.follow_up, model.hazard


def _likelihood(
    status: int, survived: np.ndarray, final: np.ndarray, rates: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Return one patient's likelihood in each draw, averaged over the rows of rates."""
    alive = rates * -survived
    np.exp(alive, out=alive)
    if status == RIGHT_CENSORED:
        return shares @ alive
    alive *= rates if status == EVENT else -np.expm1(rates * -final)
    return shares @ alive * (final if status == EVENT else 1)


def _event_times(model: ArmModel, draws: ArmDraws, rng: np.random.Generator) -> np.ndarray:
    """Draw an arm's event times, given survival to entry. Those after its study are infinite."""
    follow_up, basis = _parts(model)
    if model.rule:
        shares, eta = model.point_predictors(draws)
        points = rng.choice(len(shares), (len(follow_up.time), eta.shape[1]), p=shares)
        eta = np.take_along_axis(eta, points, axis=0)
    else:
        eta = np.vstack([own for _, own in model.patient_predictors(draws)])
    grid = np.union1d(np.linspace(0, basis.breaks[-1], GRID), basis.breaks)
    log_weights = draws.shapes[: basis.size]
    largest = log_weights.max(axis=0)
    cumulative = basis.integrals(grid) @ np.exp(log_weights - largest)
    endured = rng.exponential(size=eta.shape) * np.exp(-eta - largest)
    times = [
        np.interp(np.interp(follow_up.entry, grid, hazard) + more, hazard, grid, right=np.inf)
        for hazard, more in zip(cumulative.T, endured.T, strict=True)
    ]
    return np.maximum(times, follow_up.entry).T


def _censoring_times(follow_up: FollowUp, n: int, rng: np.random.Generator) -> np.ndarray:
    """Keep the censoring times that were seen, and draw those that an event hid.

    They come from the arm's reverse Kaplan-Meier curve, beyond the time of the event.
    """
    time, censored = follow_up.time, follow_up.status == RIGHT_CENSORED
    curve = kaplan_meier(follow_up._replace(status=np.where(censored, EVENT, RIGHT_CENSORED)))
    steps, uncensored = curve.time.to_numpy(), curve.survival.to_numpy()
    so_far = np.append(1, uncensored)[np.searchsorted(steps, time)]
    step = np.searchsorted(-uncensored, -so_far[:, None] * rng.random((len(time), n)), "right")
    return np.where(censored[:, None], time[:, None], np.append(steps, time.max())[step])
