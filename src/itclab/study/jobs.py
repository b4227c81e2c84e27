"""How replicates are packed into jobs, and what their files are called."""

from collections.abc import Mapping
from typing import NamedTuple

from itclab.study.fingerprint import digest


class Block(NamedTuple):
    """Consecutive replicates of one scenario."""

    scenario: str
    first: int
    last: int

    @property
    def numbers(self) -> range:
        """The replicates' numbers."""
        return range(self.first, self.last + 1)

    @property
    def name(self) -> str:
        """Its file below the fingerprint's folder, without the suffix."""
        return f"{self.scenario}/{self.first}-{self.last}"


def pack(replicates: Mapping[str, int], size: int) -> dict[str, list[Block]]:
    """Split large scenarios and gather small ones, into jobs of at most `size` replicates.

    Parameters
    ----------
    replicates : mapping of str to int
        The number of replicates of each scenario.
    size : int
        The most that one job may hold.

    Returns
    -------
    dict
        The blocks of each job, by a name that depends on those blocks alone.
    """
    jobs: list[list[Block]] = []
    room = 0
    for scenario, count in replicates.items():
        for first in range(1, count + 1, size):
            block = Block(scenario, first, min(first + size - 1, count))
            if len(block.numbers) > room:
                jobs.append([])
                room = size
            jobs[-1].append(block)
            room -= len(block.numbers)
    return {job[0].name if len(job) == 1 else f"packed/{digest(job)}": job for job in jobs}
