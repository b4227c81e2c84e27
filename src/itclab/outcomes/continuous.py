"""A measurement on each patient."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from itclab.data.arms import Arm, ContrastArm, PatientArm
from itclab.data.tables import (
    NUMBER,
    POSITIVE,
    SIZE,
    Layout,
)
from itclab.numerics.families import NORMAL
from itclab.outcomes.arm_model import (
    PATIENTS,
    ArmDraws,
    ArmModel,
    Block,
    Covariates,
    predictor_rows,
)
from itclab.outcomes.base import Extras, Label, Measure, Outcome, Replicates
from itclab.outcomes.drawing import Columns, Process
from itclab.terms import Scale

if TYPE_CHECKING:
    from itclab.data.network import Network
    from itclab.mlnmr.settings import Model

LEAST_RESIDUAL_DF = 5  # for an arm to have a residual SD of its own
USUAL_ARM = 50  # patients, which turn the standard error of a contrast into an outcome's SD


class Continuous(Outcome):
    """Normal patients with an estimated SD, and normal means with a known standard error."""

    name, code, family = "continuous", 2, NORMAL
    patient_layout = Layout({"outcome": NUMBER})
    arm_layout = Layout(
        {"mean": NUMBER, "se": POSITIVE, "n": SIZE},
        stand_ins={"se": ("sd", lambda arms: arms.sd / np.sqrt(arms.n))},
    )
    options = ("residual_sd",)
    measures: ClassVar = {"link": Measure()}
    # A mean difference has no natural limit, and no empty cell that would need a prior's help.
    effect_prior = 100.0

    def read_arm(self, row: Mapping[str, float]) -> tuple[float, float]:
        """Return the arm's mean and its precision."""
        return row["mean"], row["se"] ** -2

    def describe(self, arm: Arm) -> dict[str, float]:
        """Return the arm's mean and its standard error."""
        se = pd.Series(arm.response).sem() if isinstance(arm, PatientArm) else arm.size[0] ** -0.5
        return {"mean": arm.response.mean(), "se": se}

    def unit(self, network: Network) -> float:
        """Return the outcome's SD within arms."""
        if not (arms := [arm for arm in network.arms if not isinstance(arm, ContrastArm)]):
            # Only the trials that can show heterogeneity set the scale of its prior.
            studies = network.replicated or network.studies
            precisions = [arm.size[0] for study in studies for arm in network.arms_of(study)]
            return float(np.sqrt(USUAL_ARM / np.median(precisions)))
        variances = [
            arm.response.var() if isinstance(arm, PatientArm) else arm.n / arm.size[0]
            for arm in arms
        ]
        return float(np.sqrt(np.average(variances, weights=[arm.n for arm in arms]))) or 1.0

    def extras(self, network: Network, model: Model, unit: float) -> Extras:
        """Return the residual SD of each arm that has individual data."""
        groups: dict[str, list[PatientArm]] = {}
        least = 1 + len(network.covariates) + LEAST_RESIDUAL_DF
        for arm in (arm for arm in network.arms if isinstance(arm, PatientArm)):
            name = "sigma" if model.residual_sd == "common" else f"sigma[{arm.study}]"
            large = all(a.n >= least and np.ptp(a.response) for a in network.arms_of(arm.study))
            if model.residual_sd == "arm" and large:
                name = f"sigma[{arm.study}:{arm.treatment}]"
            groups.setdefault(name, []).append(arm)
        sds: dict[Label, Scale] = {}
        for name, arms in groups.items():
            (squares, df), prior = _residual_squares(arms), model.priors.residual * unit
            guess = np.sqrt(squares / df) if df > 0 and squares > 0 else prior
            scale = Scale(name, "residual", prior, guess, residual_df=df)
            sds |= dict.fromkeys((arm.label for arm in arms), scale)
        return Extras(residual_sds=sds)

    def publish(self, patients: Columns) -> dict[str, float]:
        """Return the arm's mean, its standard error and its patients."""
        y = patients["outcome"]
        return {"mean": y.mean(), "se": y.std(ddof=1) / np.sqrt(len(y)), "n": len(y)}

    def draw(self, eta: np.ndarray, process: Process, rng: np.random.Generator) -> Columns:
        """Return measurements with normal errors."""
        return {"outcome": eta + process.residual_sd * rng.standard_normal(len(eta))}

    def blocks(self, model: ArmModel) -> Iterator[Block]:
        """Reduce the arm to a few rows with the same sum of squared residuals."""
        arm = model.arm
        x = arm.x if isinstance(arm, PatientArm) else arm.mean[None]
        rows = np.column_stack([predictor_rows(x - model.centre), arm.response])
        few = np.linalg.qr(rows * np.sqrt(arm.size)[:, None], mode="r")
        yield Block(
            Covariates(PATIENTS, few[:, 1:-1], few[:, 0]),
            total=few[:, -1],
            size=np.full(len(few), len(rows) / len(few)),
            detail=0 if model.scale is None else model.scale + 1,
            constant=np.log(arm.size / (2 * np.pi)).sum() / 2,
        )

    def log_likelihoods(self, model: ArmModel, draws: ArmDraws) -> Iterator[np.ndarray]:
        """Yield normal log densities."""
        for rows, mean in model.means(draws):
            precision = model.arm.size[rows, None] / draws.sd**2
            squares = precision * (model.arm.response[rows, None] - mean) ** 2
            yield (np.log(precision / (2 * np.pi)) - squares) / 2

    def simulate(
        self, model: ArmModel, draws: ArmDraws, rng: np.random.Generator
    ) -> Iterator[Replicates]:
        """Yield each patient's outcome, or the arm's mean."""
        for rows, mean in model.means(draws):
            sd = draws.sd / np.sqrt(model.arm.size[rows, None])
            yield Replicates("outcome", model.arm.response[rows], rng.normal(mean, sd))


def _residual_squares(arms: Sequence[PatientArm]) -> tuple[float, int]:
    """Return the sum of squares about each arm's regression, and its degrees of freedom."""
    squares, df = 0.0, 0
    for arm in arms:
        rows = predictor_rows(arm.x - arm.mean)
        coefficients, _, rank, _ = np.linalg.lstsq(rows, arm.response)
        squares += np.sum((arm.response - rows @ coefficients) ** 2)
        df += len(rows) - int(rank)
    return squares, df
