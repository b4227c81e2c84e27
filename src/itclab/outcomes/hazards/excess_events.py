"""How far observed events run ahead of, or behind, those that a fitted hazard expects."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from itclab.data.arms import EVENT, FollowUp


def largest_excess(
    follow_up: FollowUp, cumulative_hazard: Callable[[np.ndarray], ArrayLike]
) -> tuple[float, float]:
    """Return when the running total of observed less expected events is largest, and its size.

    The size is in units of the root of all events, in which a right hazard gives at most
    Kolmogorov's distribution. Times must be exact or right-censored.
    """
    time, status, entry, _ = follow_up
    grid = np.unique(np.append(time, entry))
    entered, left = (np.searchsorted(np.sort(ends), grid, "right") for ends in (entry, time))
    expected = np.append(0, (entered - left)[:-1] * np.diff(cumulative_hazard(grid))).cumsum()
    events = np.bincount(np.searchsorted(grid, time), status == EVENT, len(grid))
    after = events.cumsum() - expected
    # Rounded times make steps that no smooth hazard should chase: it need only pass through them.
    excess = np.maximum(np.maximum(after - events, -after), 0)
    return float(grid[excess.argmax()]), float(excess.max() / np.sqrt(max(events.sum(), 1)))
