"""An event that each patient has or has not had."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from itclab.data.tables import (
    BINARY,
    COUNT,
    POSITIVE,
    SIZE,
    Layout,
)
from itclab.numerics.families import BINOMIAL
from itclab.outcomes.arm_model import (
    POINTS,
    ArmDraws,
    ArmModel,
    Block,
    Covariates,
)
from itclab.outcomes.base import Measure, Outcome, Replicates
from itclab.outcomes.drawing import Columns, Process


class Binary(Outcome):
    """Bernoulli patients, and binomial arms."""

    name, code, family = "binary", 1, BINOMIAL
    patient_layout = Layout({"outcome": BINARY})
    arm_layout = Layout(
        {"events": COUNT, "n": SIZE},
        {"events cannot exceed n": lambda arm: arm.events > arm.n},
        optional={"follow_up": POSITIVE},
    )
    measures: ClassVar = {
        "risk_difference": Measure("Risk difference", function=np.asarray),
        "log_risk_ratio": Measure("Risk ratio", function=np.log, ratio=True),
        "link": Measure(),
    }

    def read_arm(self, row: Mapping[str, float]) -> tuple[float, float]:
        """Return the arm's risk and its patients."""
        return row["events"] / row["n"], row["n"]

    def publish(self, patients: Columns) -> dict[str, float]:
        """Return the arm's events and its patients."""
        return {"events": int(patients["outcome"].sum()), "n": len(patients["outcome"])}

    def draw(self, eta: np.ndarray, process: Process, rng: np.random.Generator) -> Columns:
        """Return who has the event."""
        return {"outcome": 1.0 * (rng.random(len(eta)) < process.link.inverse(eta))}

    def blocks(self, model: ArmModel) -> Iterator[Block]:
        """Yield the arm's patients, or its count of events."""
        arm, total = model.arm, np.round(model.arm.response * model.arm.size)
        if model.rule or len(model.centre):
            yield Block(model.covariates, total, arm.size)
        else:
            # Patients without covariates are a binomial count, but for the ways of ordering them.
            events, n = np.array([total.sum()]), np.array([arm.n])
            everyone = Covariates(POINTS, np.empty((1, 0)), np.ones(1))
            yield Block(everyone, events, n, constant=-_log_ways(n, events).item())

    def log_likelihoods(self, model: ArmModel, draws: ArmDraws) -> Iterator[np.ndarray]:
        """Yield Bernoulli or binomial log probabilities."""
        arm = model.arm
        for rows, risk in model.means(draws):
            if not model.rule:
                yield np.log(np.abs(risk - (1 - arm.response[rows, None])))
                continue
            events, size = np.round(arm.response * arm.size), arm.size
            if model.settings.two_parameter:
                shares, eta = model.point_predictors(draws)
                adjusted = shares @ model.link.inverse(eta) ** 2 / risk
                size, risk = size * risk / adjusted, adjusted
            yield _log_ways(size, events) + xlogy(events, risk) + xlog1py(size - events, -risk)

    def simulate(
        self, model: ArmModel, draws: ArmDraws, rng: np.random.Generator
    ) -> Iterator[Replicates]:
        """Yield each patient's outcome, or the arm's share of events."""
        for rows, risk in model.means(draws):
            size = model.arm.size[rows, None]
            events = rng.binomial(size.astype(int), np.clip(risk, 0, 1))
            yield Replicates("outcome", model.arm.response[rows], events / size, not model.rule)


def _log_ways(size: np.ndarray, events: np.ndarray) -> np.ndarray:
    return gammaln(size + 1) - gammaln(events + 1) - gammaln(size - events + 1)
