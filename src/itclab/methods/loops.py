"""The loops of a network: where independent trials inform one comparison by different routes."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from itclab.data.network import Network

type Pair = tuple[str, str]  # a treatment and its comparator


def designs(network: Network) -> dict[str, frozenset[str]]:
    """Return the treatments of each study."""
    return {s: frozenset(arm.treatment for arm in network.arms_of(s)) for s in network.studies}


def direct_studies(network: Network, pair: Pair) -> list[str]:
    """Return the studies that have both treatments."""
    return [study for study, design in designs(network).items() if design.issuperset(pair)]


def splittable(network: Network) -> list[Pair]:
    """Return the comparisons that have both direct evidence and independent indirect evidence.

    The two treatments must stay connected without any trial that has both, since a multi-arm
    trial cannot disagree with itself.

    Parameters
    ----------
    network : Network
        The trials.

    Returns
    -------
    list of (str, str)
        Each treatment and its comparator. It is empty if the network has no loop.

    References
    ----------
    van Valkenhoef G, Dias S, Ades AE, Welton NJ (2016). Automated generation of node-splitting
    models for assessment of inconsistency in network meta-analysis. Research Synthesis Methods 7,
    80–93.

    Examples
    --------
    >>> splittable(network)
    []
    """
    names, found = network.treatments, []
    has = np.array([[name in design for name in names] for design in designs(network).values()])
    for i, j in combinations(range(len(names)), 2):
        if (direct := has[:, i] & has[:, j]).any():
            _, piece = connected_components(has[~direct].T @ has[~direct], directed=False)
            if piece[i] == piece[j]:
                found.append((names[j], names[i]))
    return found


def split_problems(network: Network, pairs: Sequence[Pair]) -> Iterator[str]:
    """Say why any of these comparisons cannot be split."""
    possible = set(map(frozenset, splittable(network))) if pairs else set()
    for pair in pairs:
        start = "{} against {} cannot be split:".format(*pair)
        if unknown := [name for name in pair if name not in network.treatments]:
            yield f"{start} {unknown[0]} is not one of {', '.join(network.treatments)}"
        elif pair[0] == pair[1]:
            yield f"{start} name two different treatments"
        elif not direct_studies(network, pair):
            yield f"{start} no trial compares them directly"
        elif frozenset(pair) not in possible:
            yield f"{start} only the trials that have both connect them, so nothing is indirect"
