"""A row of the benchmark's table: our cost, and that of whatever does the same job."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.timing import peak_megabytes, warm


class Peer(NamedTuple):
    """Another way to the same answer. Without a `cpu`, it is not installed."""

    name: str
    cpu: float | None = None
    difference: float | None = None


@dataclass
class Row:
    """One workload at one size."""

    name: str
    size: str
    cpu: float
    megabytes: float
    peers: list[Peer] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, size: str, work: Callable[[], Any]) -> tuple[Self, Any]:
        """Measure our work, and return its result too. Call it before a peer takes memory."""
        result, cpu = warm(work)
        return cls(name, size, cpu, peak_megabytes()), result

    def beside(
        self, name: str, run: tuple[Any, float] | None, ours: ArrayLike, tolerance: float
    ) -> None:
        """Add a peer's answer and CPU seconds, or None if it is absent. The answers must agree."""
        if run is None:
            self.peers.append(Peer(name))
            return
        found, expected = (np.asarray(each, float).ravel() for each in (ours, run[0]))
        np.testing.assert_allclose(found, expected, 0, tolerance, equal_nan=False, err_msg=name)
        self.peers.append(Peer(name, run[1], np.abs(found - expected).max()))

    def cells(self) -> dict[str, str]:
        """Format the row, with the fastest peer first."""
        peers = sorted(self.peers, key=lambda peer: peer.cpu or np.inf)
        ratios = [_rounded(peer.cpu / self.cpu) if peer.cpu else "absent" for peer in peers]
        gaps = [peer.difference for peer in peers if peer.difference is not None]
        return {
            "Workload": self.name,
            "Size": self.size,
            "CPU s": _rounded(self.cpu),
            "Peak MB": f"{self.megabytes:.0f}",
            "Beside": "; ".join(peer.name for peer in peers) or "none",
            "Times as fast": "; ".join(ratios),
            "Answers differ by": f"{max(gaps):.0e}".replace("0e+00", "0") if gaps else "",
        }


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"
