"""Two arms of one study: the unit that every indirect comparison is built from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from itclab.data.arms import Arm
from itclab.data.network import Network
from itclab.methods.effect import Effect, count_contrast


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
    def n(self) -> float:
        """The number of patients."""
        return self.treated.n + self.control.n

    def unadjusted(self, link: str) -> Effect:
        """Return the marginal effect in the study's own population."""
        counts = [(arm.response @ arm.size, arm.n) for arm in (self.treated, self.control)]
        return count_contrast(*counts[0], *counts[1], link)

    def patients(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the covariates and outcomes, as a batch of one, and who was treated."""
        arms = self.treated, self.control
        x = np.vstack([arm.x for arm in arms if arm.x is not None])
        y = np.concatenate([arm.response for arm in arms])
        return x[None], y[None], np.arange(len(y)) < len(self.treated.response)


def pairs(network: Network) -> dict[tuple[str, str], list[Pair]]:
    """Return the direct comparisons of each treatment with each other one."""
    found: dict[tuple[str, str], list[Pair]] = {}
    for pair in _all_pairs(network):
        found.setdefault((pair.treated.treatment, pair.control.treatment), []).append(pair)
    return found


def _all_pairs(network: Network) -> Iterator[Pair]:
    for study in network.studies:
        yield from (Pair(*arms) for arms in permutations(network.arms_of(study), 2))
