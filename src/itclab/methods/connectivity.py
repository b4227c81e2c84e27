"""What a network's trials can tell apart, if components add."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itclab.data.arms import Arm
from itclab.data.network import Network
from itclab.numerics.spaces import differences_in_span, split_space


@dataclass(frozen=True)
class Connectivity:
    """A network's pieces, and what its comparisons identify without covariates.

    Attributes
    ----------
    subnetworks : list of tuple of str
        The sets of treatments that trials connect, the largest first.
    bridging : list of str
        The components that occur in more than one.
    rank : int
        The number of independent effects that the trials measure.
    components : Series of bool
        Whether each component's own effect is estimable.
    contrasts : DataFrame of bool
        Whether the row's treatment can be compared with the column's.
    """

    subnetworks: list[tuple[str, ...]]
    bridging: list[str]
    rank: int
    components: pd.Series
    contrasts: pd.DataFrame

    @property
    def connected(self) -> bool:
        """Whether trials alone link every treatment."""
        return len(self.subnetworks) == 1

    @property
    def bridgeable(self) -> bool:
        """Whether every contrast is estimable, through trials or shared components."""
        return bool(self.contrasts.to_numpy().all())


def connectivity(network: Network, trials: Iterable[Sequence[Arm]] | None = None) -> Connectivity:
    """Summarise a network's sub-networks, and which components and contrasts are estimable.

    Parameters
    ----------
    network : Network
    trials : iterable of sequences of Arm, optional
        If given, only they count towards what is estimable.

    Returns
    -------
    Connectivity

    References
    ----------
    Rücker G, Petropoulou M, Schwarzer G (2020). Network meta-analysis of multicomponent
    interventions. Biom J 62, 808-821.

    Examples
    --------
    >>> connectivity(network).rank
    3
    """
    composition = network.composition
    rows = comparisons(network, trials) @ composition.to_numpy()
    n = composition.shape[1]
    alone = differences_in_span(rows, np.vstack([np.zeros(n), np.eye(n)]))[0, 1:]
    pairs = differences_in_span(rows, composition.to_numpy())
    return Connectivity(
        network.subnetworks,
        network.bridging,
        len(split_space(rows)[0]),
        pd.Series(alone, composition.columns),
        pd.DataFrame(pairs, composition.index, composition.index),
    )


def comparisons(network: Network, trials: Iterable[Sequence[Arm]] | None = None) -> np.ndarray:
    """Return, over the treatments, a row for each later arm of each trial minus its first arm.

    By default the trials are all of the network's studies.
    """
    unit = dict(zip(network.treatments, np.eye(len(network.treatments)), strict=True))
    rows = [
        unit[arm.treatment] - unit[first.treatment]
        for first, *later in trials or map(network.arms_of, network.studies)
        for arm in later
    ]
    return np.reshape(rows, (-1, len(unit)))
