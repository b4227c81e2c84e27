"""Published contrasts, as the marginal effects that they are.

A trial's odds or hazard ratio compares outcomes that are averaged over its patients. It depends a
little on the trial's baseline, which a contrast does not show, so that is borrowed from another
trial and shifted by an unknown amount. stan/include/contrasts.stan is the same calculation.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from itclab.data.arms import Arm, ContrastArm, FollowUp, pooled_moments
from itclab.data.integration import Rule
from itclab.data.kaplan_meier import under_observation
from itclab.data.linking import fullest
from itclab.data.network import Network
from itclab.mlnmr.settings import Model
from itclab.numerics.hazard_ratio import average_log_ratio
from itclab.numerics.links import Link
from itclab.outcomes.hazards.splines import Basis

INTERVALS = 12  # of the lender's follow-up, over which a published hazard ratio is averaged


def contrast_studies(network: Network) -> list[str]:
    """Return the studies whose contrasts are averages over covariates."""
    studies = network.studies if network.covariates else ()
    return [study for study in studies if isinstance(network.arms_of(study)[0], ContrastArm)]


def borrows(network: Network, model: Model) -> bool:
    """Say whether some contrast depends on a baseline. Mean differences and rate ratios do not."""
    depends = network.kind.timed or network.kind.link(model.link).bounded
    return depends and bool(contrast_studies(network))


def lender_of(network: Network, model: Model) -> str | None:
    """Return the study that lends the contrasts their baseline, if they need one."""
    return fullest(network, list(network.studies)) if borrows(network, model) else None


def contrast_problems(network: Network, model: Model) -> Iterator[str]:
    """Say why the contrasts cannot be modelled as marginal effects."""
    for study in contrast_studies(network):
        if study not in network.described_studies:
            yield (
                f"study {study} gives only contrasts, so its covariates are unknown; give its "
                "baseline table in agd_covariates"
            )
    if borrows(network, model) and not lender_of(network, model):
        yield (
            "a published contrast is marginal, so depends on its trial's baseline risk, and no "
            "trial here shows one; give some trial's arms in ipd or agd"
        )


def with_pooled_covariates(network: Network) -> Network:
    """Give each arm of such a study the whole study's covariates, to which its contrasts refer."""
    if not (studies := contrast_studies(network)):
        return network
    moments = {study: pooled_moments(network.arms_of(study)) for study in studies}

    def pooled(arm: Arm) -> Arm:
        mean, sd = moments.get(arm.study, (arm.mean, arm.sd))
        return replace(arm, mean=mean, sd=sd)

    other = copy(network)
    vars(other).pop("_arms_by_study", None)
    other.arms = tuple(map(pooled, network.arms))
    return other


class Observation(NamedTuple):
    """A baseline hazard's basis, a grid of times, and the chance of being seen in each interval."""

    basis: Basis
    grid: np.ndarray
    observed: np.ndarray

    @classmethod
    def of(cls, arms: list[Arm], basis: Basis) -> Self:
        """Take the follow-up of these arms, pooled."""
        everyone = FollowUp(*np.hstack([arm.follow_up for arm in arms if arm.follow_up]))
        grid = np.unique([0, *np.quantile(everyone.time, np.linspace(0, 1, INTERVALS + 1)[1:])])
        return cls(basis, grid, under_observation(everyone, grid))

    def survival(
        self, rule: Rule, level: np.ndarray, slopes: np.ndarray, shapes: np.ndarray
    ) -> np.ndarray:
        """Return a population's survival, as draws by times."""
        with np.errstate(divide="ignore"):  # the hazard, which is not used, may be zero
            return np.exp(self.basis.averaged(self.grid, rule, level, slopes, shapes)[0]).T

    def log_ratio(self, survival: np.ndarray, control: np.ndarray, allocation: float) -> np.ndarray:
        """Return Cox's log hazard ratio, with so many patients for each control."""
        return average_log_ratio(survival, control, allocation * self.observed, self.observed)


@dataclass(frozen=True)
class MarginalContrasts:
    """One study's contrasts.

    Attributes
    ----------
    arms : array
        The positions of its arms in the design.
    sizes : array
        Their patients, which set the allocation.
    offset : array
        The map from the coefficients to its borrowed baseline, less the origin of its contrasts.
    mixing : matrix
        Turns its arms into independent ones, as in `decorrelated`.
    """

    arms: np.ndarray
    sizes: np.ndarray
    offset: np.ndarray
    mixing: np.ndarray

    def fitted(
        self,
        levels: np.ndarray,
        slopes: np.ndarray,
        rule: Rule,
        link: Link,
        hazard: tuple[Observation, np.ndarray] | None,
        coefficients: np.ndarray,
    ) -> np.ndarray:
        """Return each arm's expected response before `mixing`, as arms by draws.

        `levels` are at the study's means, and `slopes` are arms by draws by covariates. For
        survival, `hazard` has the lender's follow-up and draws of its shapes.
        """
        each = list(zip(levels + self.offset @ coefficients, slopes, strict=True))
        if hazard:
            seen, shapes = hazard
            curves = [seen.survival(rule, *terms, shapes) for terms in each]
            later = zip(curves[1:], self.sizes[1:] / self.sizes[0], strict=True)
            ratios = [seen.log_ratio(curve, curves[0], share) for curve, share in later]
            outcomes = np.array([0 * levels[0], *ratios])
        else:
            outcomes = np.array([link.forward(rule.mean_outcome(link, *terms)) for terms in each])
        return levels[0] + outcomes - outcomes[0]


def contrast_data(
    studies: list[MarginalContrasts], first_blocks: np.ndarray, seen: Observation | None, width: int
) -> dict[str, Any]:
    """Return stan/include/contrast_data.stan, given each arm's first block and `n_shapes`."""
    widest = max((len(study.arms) for study in studies), default=0)
    integrals = seen.basis.integrals(seen.grid) if seen else np.empty((0, 0))

    def padded(rows: np.ndarray, columns: int) -> list[list[float]]:
        return np.pad(rows, ((0, 0), (0, columns - rows.shape[1]))).tolist()

    return {
        "n_contrasted": len(studies),
        "n_contrast_arms": sum(len(study.arms) for study in studies),
        "most_arms": widest,
        "contrast_block": [int(first_blocks[study.arms[0]]) for study in studies],
        "contrast_arms": [len(study.arms) for study in studies],
        "contrast_start": np.cumsum([1, *(len(study.arms) for study in studies)])[:-1].tolist(),
        "contrast_offset": [study.offset.tolist() for study in studies],
        "contrast_mixing": [row for study in studies for row in padded(study.mixing, widest)],
        "allocation": [float(n / study.sizes[0]) for study in studies for n in study.sizes],
        "n_intervals": len(seen.observed) if seen else 0,
        "lent_integrals": padded(integrals[1:], width),
        "under_observation": seen.observed if seen else [],
    }
