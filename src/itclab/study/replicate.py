"""One replicate of a scenario, and its random streams."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from itclab.settings import Settings


@dataclass(frozen=True)
class Replicate:
    """What a study's ``analyse`` is given.

    Attributes
    ----------
    data
        Whatever the study's ``generate`` returned.
    design, factors, analysis
        The study's ``Design``, ``DataFactors`` and ``AnalysisFactors``.
    number : int
        Its number within the scenario, from 1.
    stream : int
        The seed of its data, from `data_stream`.
    """

    data: Any
    design: Any
    factors: Any
    analysis: Any
    number: int
    stream: int = 0

    def seed(self, fit_name: str) -> int:
        """Give a sampler's seed, below 2**31, for the fit of this name."""
        return self._fit_stream(fit_name) % 2**31

    def rng(self, fit_name: str) -> np.random.Generator:
        """Give a new generator at the start of the stream of the fit of this name."""
        return np.random.default_rng(self._fit_stream(fit_name))

    def _fit_stream(self, fit_name: str) -> int:
        return _stream(self.stream, _levels(self.analysis), fit_name)


def data_stream(seed: int, study: str, factors: Settings, label: str | None, number: int) -> int:
    """Give the seed of a replicate's data, which depends on these arguments alone."""
    return _stream(seed, study, _levels(factors), label, number)


def _levels(factors: Settings) -> dict[str, Any]:
    # Without the defaults, a study can gain a factor and keep the data that it had.
    return factors.model_dump(mode="json", exclude_defaults=True)


def _stream(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).digest())
