"""A scenario's five trials and the coefficients that generate their data."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from itclab.information.matrices import aggregate_information, individual_information
from itclab.numerics.links import LINKS, normal_nodes
from scripts.prior_contraction.settings import AGGREGATE_STATES, DataFactors, Design

STUDIES = 5
COMPONENTS = (1, 2, 3, 4)
BACKGROUND = (1, 2, 4)
ROLES = np.repeat(
    ["intercept", "main_effect", "prognostic", "interaction"],
    [STUDIES, len(COMPONENTS), 1, len(COMPONENTS)],
)
# The contrast that picks out component 3's interaction.
TARGET = np.eye(len(ROLES))[ROLES == "interaction"][COMPONENTS.index(3)]


@dataclass(frozen=True)
class Arm:
    """An arm whose covariate is normal. Placebo has no components."""

    study: int
    components: tuple[int, ...]
    mean: float
    sd: float = 1.0
    aggregate: bool = False

    def rows(self, x: np.ndarray) -> np.ndarray:
        """Return the model's row at each value of the covariate."""
        given = np.isin(COMPONENTS, self.components)
        fixed = np.r_[np.arange(STUDIES) == self.study, given]
        return np.hstack([np.tile(fixed, (len(x), 1)), np.outer(x, np.r_[1, given])])


@dataclass(frozen=True)
class Trials:
    """Arms of one size, whose outcomes follow the model at `coefficients`.

    The target's value there is its true one plus `departure`.
    """

    arms: tuple[Arm, ...]
    arm_size: float
    link: str
    coefficients: np.ndarray
    departure: float

    def information(self, n_nodes: int) -> np.ndarray:
        """Return the expected information, by Gauss-Hermite quadrature."""
        nodes, weights = normal_nodes(n_nodes)
        family = LINKS[self.link].family
        per_patient = [
            (aggregate_information if arm.aggregate else individual_information)(
                arm.rows(arm.mean + arm.sd * nodes),
                weights,
                self.coefficients,
                family,
                LINKS[self.link],
            )
            for arm in self.arms
        ]
        return self.arm_size * np.sum(per_patient, axis=0)


def trials(design: Design, factors: DataFactors) -> Trials:
    """Lay out a scenario."""
    arms = (*_background_arms(design), *_target_arms(design, factors))
    intercept = logit(design.baseline_risk) if factors.link == "logit" else 0.0
    truth = np.array(
        [intercept if role == "intercept" else getattr(design, role) for role in ROLES]
    )
    departure = factors.discordance + factors.synergy
    return Trials(arms, factors.n / len(arms), factors.link, truth + departure * TARGET, departure)


def prior_sds(design: Design, interaction_sd: float) -> np.ndarray:
    """Return the SD of each coefficient's prior, whose mean is 0."""
    return np.where(ROLES == "interaction", interaction_sd, design.vague_sd)


def _background_arms(design: Design) -> list[Arm]:
    return [
        Arm(study, components, design.background_means[study])
        for study, component in enumerate(BACKGROUND)
        for components in [(), (component,)]
    ]


def _target_arms(design: Design, factors: DataFactors) -> list[Arm]:
    third = {"additivity": (1, 3), "absent": (2,)}.get(factors.state, (3,))
    populations = [
        (design.target_mean - factors.spread / 2, 1.0),
        (design.target_mean + factors.spread / 2, factors.sd_ratio),
    ]
    return [
        Arm(study, components, mean, sd, factors.state in AGGREGATE_STATES)
        for study, (mean, sd) in enumerate(populations, len(BACKGROUND))
        for components in [(), (1,), third]
    ]
