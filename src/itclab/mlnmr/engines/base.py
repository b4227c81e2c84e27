"""What the samplers need of whatever runs the Stan program."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import orjson

StanData = Mapping[str, Any]


class NutsSettings(NamedTuple):
    """The settings of one run of NUTS. `transitions` is for each chain, after warm-up."""

    chains: int
    cores: int
    seed: int
    warmup: int
    transitions: int
    target_acceptance: float
    max_depth: int


class Engine(ABC):
    """The Stan program with its data.

    Its parameters are the coefficients and scales or, if the data hold a whitening, what that
    makes of them. Points are rows, and a point that Stan refuses has a density of minus infinity.
    """

    name: ClassVar[str]

    def __init__(self, data: StanData) -> None:
        self.data, self.size = data, data["n_coef"] + data["n_scale"]

    def given(self, **changes: Any) -> Self:
        """Return the program with some of its data replaced."""
        return type(self)({**self.data, **changes})

    def density(self, draws: np.ndarray) -> np.ndarray:
        """Return the log posterior of coefficients and scales, but for the prior's constant."""
        usable = np.isfinite(draws).all(axis=1) & (draws[:, self.data["n_coef"] :] > 0).all(axis=1)
        densities = np.full(len(draws), -np.inf)
        if usable.any():
            densities[usable] = self._density(draws[usable])
        return np.where(densities < np.inf, densities, -np.inf)

    def _density(self, draws: np.ndarray) -> np.ndarray:
        return self.gradients(draws)[0]

    @abstractmethod
    def gradients(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log density at each point, and its gradient there."""

    @abstractmethod
    def mode(self) -> np.ndarray:
        """Return the point of highest density that L-BFGS finds from zero."""

    @abstractmethod
    def nuts(self, settings: NutsSettings) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return points as chains by transitions, and Stan's own columns, such as ``energy__``."""


def as_json(data: StanData) -> bytes:
    """Write data as Stan reads them."""
    return orjson.dumps(data, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)
