"""The measurements that all benchmarks share."""

import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from itclab.study.cost import cpu_seconds

LONG = 1.0  # CPU seconds, beyond which the cost of a first call is lost in the rest
ENOUGH = 0.3  # CPU seconds of repeats
# A child's peak memory starts at its parent's, so a command is started from a bare interpreter.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the units of ru_maxrss


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result and the CPU seconds, child processes included, on one thread."""
    with threadpool_limits(1):
        start = cpu_seconds()
        result = work()
        return result, cpu_seconds() - start


def warm[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """Time work as `timed` does. If it is short, give the mean of repeats after the first."""
    result, first = timed(work)
    if first > LONG:
        return result, first
    repeats = int(ENOUGH / max(first, 1e-3)) + 1
    return result, timed(lambda: sum(work() is None for _ in range(repeats)))[1] / repeats


def command(*arguments: str | Path, folder: Path | None = None) -> tuple[float, float]:
    """Run a command, and return its CPU seconds and the peak megabytes of its largest process."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *arguments]
    run = subprocess.run(launch, cwd=folder, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{arguments} failed:\n{run.stderr[-2000:]}")
    cpu, peak = map(float, run.stdout.split())
    return cpu, peak / MEGABYTE


def peak_megabytes() -> float:
    """Return the peak memory so far of this process or, if larger, of one of its children."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return max(usage.ru_maxrss for usage in usages) / MEGABYTE


def least_bulk_ess(chains: np.ndarray) -> float:
    """Return the least bulk ESS of an array of chains by draws by parameters."""
    return float(array_stats.ess(chains, chain_axis=0, draw_axis=1).min())


def geometric_mean(values: ArrayLike) -> float:
    """Return the geometric mean."""
    return float(np.exp(np.log(values).mean()))
