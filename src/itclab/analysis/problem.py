"""An analysis that has passed its checks."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from itclab.analysis.settings import Analysis
from itclab.data.network import Network
from itclab.data.population import Population


@dataclass(frozen=True)
class Target:
    """A declared population.

    Attributes
    ----------
    population : Population
    study : str or None
        The study whose population it is, if it was given as one.
    baseline : str or None
        The study that lends it an absolute risk.
    """

    population: Population
    study: str | None = None
    baseline: str | None = None


@dataclass(frozen=True)
class Problem:
    """Settings and data that are ready to be fitted.

    Attributes
    ----------
    settings : Analysis
    network : Network
    targets : dict of str to Target
    reference : str
        The treatment that was given, or else the inactive one, or else the network's anchor.
    dropped : DataFrame
        The ``file``, ``row``, ``study``, ``treatment`` and ``missing`` columns of each patient
        whom ``missing: drop`` left out.
    files : dict of str to Path
        The file behind each table that was read from one: ``ipd``, ``agd`` and so on.
    """

    settings: Analysis
    network: Network
    targets: dict[str, Target]
    reference: str
    dropped: pd.DataFrame
    files: dict[str, Path]
