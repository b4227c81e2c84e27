"""A few weighted rows that stand in for a survival arm's reconstructed patients.

Between knots, such a patient's log-likelihood is a smooth function of the time alone. So its sum
over the patients is an integral over their times, for which a Gauss rule is nearly exact.
"""

import numpy as np

from itclab.data.arms import INTERVAL_CENSORED, LEFT_CENSORED, FollowUp
from itclab.numerics.quadrature import gauss_rule

NODES = 4  # in each piece; exact for polynomials of degree 7
PIECES = 4  # at least, over the follow-up


def compressed(follow_up: FollowUp, breaks: np.ndarray) -> tuple[FollowUp, np.ndarray]:
    """Return the rows and how many patients each stands for."""
    time, status, entry, start = follow_up
    start = np.where(status == INTERVAL_CENSORED, start, 0)
    cuts = (
        np.union1d(breaks, np.quantile(time, np.arange(1, PIECES) / PIECES))
        if len(breaks) <= PIECES
        else breaks
    )
    # The log-likelihood of a short interval is not smooth, so such rows merge only with their like.
    piece = np.where(status >= LEFT_CENSORED, time, np.searchsorted(cuts, time))
    kinds, kind = np.unique(
        np.column_stack([status, entry, start, piece]), axis=0, return_inverse=True
    )
    groups = np.split(time[np.argsort(kind, kind="stable")], np.cumsum(np.bincount(kind))[:-1])
    rules = [gauss_rule(*np.unique(times, return_counts=True), NODES) for times in groups]
    nodes, weights = np.hstack(rules)
    shared = np.repeat(kinds[:, :3], [len(rule[0]) for rule in rules], axis=0)
    return FollowUp(nodes, *shared.T), weights
