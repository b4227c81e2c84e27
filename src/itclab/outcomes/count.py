"""A number of events in a time at risk."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import gammaln, xlogy

from itclab.data.arms import Arm
from itclab.data.dispersion import dispersions
from itclab.data.tables import (
    COUNT,
    POSITIVE,
    Layout,
)
from itclab.errors import InputError
from itclab.numerics.families import POISSON
from itclab.outcomes.arm_model import (
    ArmDraws,
    ArmModel,
    Block,
)
from itclab.outcomes.base import Extras, Measure, Outcome, Replicates
from itclab.outcomes.drawing import Columns, Process

if TYPE_CHECKING:
    from itclab.data.network import Network
    from itclab.mlnmr.settings import Model

OVERFLOW = 2**30  # the mean from which a count is not simulated


class Count(Outcome):
    """Negative binomial counts with mean m and variance m + k m². At k = 0 they are Poisson."""

    name, code, family = "count", 3, POISSON
    patient_layout = Layout({"outcome": COUNT, "exposure": POSITIVE}, defaults={"exposure": 1})
    arm_layout = Layout({"events": COUNT, "exposure": POSITIVE})
    dispersed = True
    options = ("overdispersion",)
    measures: ClassVar = {
        "rate_difference": Measure("Rate difference", function=np.asarray),
        "link": Measure(),
    }

    def read_arm(self, row: Mapping[str, float]) -> tuple[float, float]:
        """Return the arm's rate and its exposure."""
        return row["events"] / row["exposure"], row["exposure"]

    def describe(self, arm: Arm) -> dict[str, float]:
        """Return the arm's events and exposure."""
        return super().describe(arm) | {"exposure": arm.size.sum()}

    def extras(self, network: Network, model: Model, unit: float) -> Extras:
        """Return each arm's k, as the patients show it."""
        return Extras(dispersions=dispersions(network) if model.overdispersion else {})

    def deviance(self, model: ArmModel, rows: slice, mean: np.ndarray) -> np.ndarray:
        """Return these rows' residual deviance at each rate."""
        (events, exposure), k = _rows(model, rows), model.dispersion
        return 2 * (_kernel(events, events, k) - _kernel(events, exposure * mean, k))

    def publish(self, patients: Columns) -> dict[str, float]:
        """Return the arm's events, its exposure and its patients."""
        counts, exposure = patients["outcome"], patients["exposure"]
        return {"events": int(counts.sum()), "exposure": exposure.sum(), "n": len(counts)}

    def draw(self, eta: np.ndarray, process: Process, rng: np.random.Generator) -> Columns:
        """Return exposures, and counts that are Poisson given a gamma frailty."""
        exposure, k = rng.uniform(*process.exposure, len(eta)), process.dispersion
        if eta.max() + np.log(process.exposure[1]) > np.log(OVERFLOW):
            raise InputError(
                f"a simulated patient expects over {OVERFLOW:,} events; check the intercept and "
                "the slopes, which apply to covariates that are not centred"
            )
        mean = exposure * np.exp(eta) * (rng.gamma(1 / k, k, len(eta)) if k else 1)
        return {"outcome": 1.0 * rng.poisson(mean), "exposure": exposure}

    def blocks(self, model: ArmModel) -> Iterator[Block]:
        """Yield the arm's patients, or its total."""
        events, exposure = map(np.ravel, _rows(model, slice(None)))
        constant = events @ np.log(exposure) + _constants(events, model.dispersion).sum()
        yield Block(model.covariates, events, exposure, constant=constant)

    def log_likelihoods(self, model: ArmModel, draws: ArmDraws) -> Iterator[np.ndarray]:
        """Yield each count's log probability."""
        for rows, rate in model.means(draws):
            (events, exposure), k = _rows(model, rows), model.dispersion
            yield _kernel(events, exposure * rate, k) + _constants(events, k)

    def simulate(
        self, model: ArmModel, draws: ArmDraws, rng: np.random.Generator
    ) -> Iterator[Replicates]:
        """Yield counts, which are infinite where the mean is beyond `OVERFLOW`."""
        for rows, rate in model.means(draws):
            (events, exposure), k = _rows(model, rows), model.dispersion
            mean = exposure * rate * (rng.gamma(1 / k, k, rate.shape) if k else 1)
            counts = rng.poisson(np.where(possible := mean < OVERFLOW, mean, 0))
            yield Replicates("outcome", events[:, 0], np.where(possible, counts, np.inf))


def _rows(model: ArmModel, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    """Return the events and exposures as columns."""
    exposure = model.arm.size[rows, None]
    return np.round(model.arm.response[rows, None] * exposure), exposure


def _constants(events: np.ndarray, k: float) -> np.ndarray:
    """Return the part of each log probability that does not depend on the mean."""
    ways = gammaln(events + 1 / k) - gammaln(1 / k) + events * np.log(k) if k else 0
    return ways - gammaln(events + 1)


def _kernel(events: np.ndarray, mean: np.ndarray, k: float) -> np.ndarray:
    """Return the rest of it."""
    return xlogy(events, mean) - ((events + 1 / k) * np.log1p(k * mean) if k else mean)
