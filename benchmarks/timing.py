"""The measurements that all benchmarks share."""

import resource
from collections.abc import Callable

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from threadpoolctl import threadpool_limits


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result and the CPU seconds, child processes included, on one thread."""
    with threadpool_limits(1):
        start = cpu_seconds()
        result = work()
        return result, cpu_seconds() - start


def cpu_seconds() -> float:
    """Return the CPU time so far of this process and of the children it has waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def least_bulk_ess(chains: np.ndarray) -> float:
    """Return the least bulk ESS of an array of chains by draws by parameters."""
    return float(array_stats.ess(chains, chain_axis=0, draw_axis=1).min())


def geometric_mean(values: pd.Series) -> float:
    """Return the geometric mean."""
    return float(np.exp(np.log(values).mean()))
