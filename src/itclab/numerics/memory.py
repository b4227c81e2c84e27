"""Spare batched fits the cost of asking the system for memory."""

from functools import cache

import numpy as np


@cache
def reuse_memory() -> None:
    """Make glibc keep freed arrays for reuse, which saves a third of a batched fit's time."""
    # It keeps blocks up to the size of the largest that it has freed.
    np.empty(30 * 2**20, dtype=np.uint8)
