"""An analysis that has passed its checks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from itclab.analysis.display import as_html, as_text
from itclab.analysis.settings import Analysis
from itclab.data.eligibility import EXCLUDED
from itclab.data.network import Network
from itclab.data.notes import Note
from itclab.data.population import Population
from itclab.mlnmr.settings import OutsideBaseline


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
    outside : OutsideBaseline or None
        An absolute risk from outside the network, in place of a study's.
    moderators : mapping
        Its values of the study-level moderators.
    baseline_risk : float or None
        Its value of that moderator.
    """

    population: Population
    study: str | None = None
    baseline: str | None = None
    outside: OutsideBaseline | None = None
    moderators: Mapping[str, float | str] = field(default_factory=dict)
    baseline_risk: float | None = None


@dataclass(frozen=True, repr=False)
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
        The file behind each table that was read from one: ``ipd``, ``agd`` and so on. It is a
        local path, so no output holds more than its name.
    reading : DataFrame
        The ``table``, ``file``, ``topic`` and ``reading`` of each choice that was made in reading
        the data, and whether it is a ``warning``.
    excluded : DataFrame
        The patients whom each criterion of ``include`` left out, as `included` counts them.
    imputations : tuple of Problem
        Under ``missing: impute``, the problem with each imputation's patients. `network` is then
        the first one's.
    imputed : DataFrame
        By ``study``, ``treatment`` and ``covariate``, the ``patients`` and the number ``imputed``.
    """

    settings: Analysis
    network: Network
    targets: dict[str, Target]
    reference: str
    dropped: pd.DataFrame
    files: dict[str, Path]
    reading: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["file", *Note._fields])
    )
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EXCLUDED))
    imputations: tuple[Problem, ...] = ()
    imputed: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return as_text(self.settings.title, self.facts)

    def _repr_html_(self) -> str:
        return as_html(self.settings.title, self.facts)

    @property
    def facts(self) -> dict[str, str]:
        """What is to be analysed and how, in a few words each."""
        network = self.network
        return {
            "Outcome": network.outcome,
            "Studies": str(len(network.studies)),
            "Treatments": ", ".join(network.treatments),
            "Reference": self.reference,
            "Covariates": ", ".join(network.covariates),
            "Imputations": str(len(self.imputations) or ""),
            "Targets": ", ".join(self.targets),
            "Methods": ", ".join(self.settings.methods),
            "Warnings": "; ".join(self.warnings),
        }

    @property
    def patients_vary(self) -> bool:
        """Whether imputed values decide whom ``include`` keeps, and so bear on every method."""
        return bool(self.imputations) and not self.settings.include.keys().isdisjoint(
            self.imputed.covariate
        )

    def on(self, network: Network) -> Problem:
        """Return the problem with other data. A target that is a study follows that study."""
        targets = {
            name: replace(target, population=network.population(target.study))
            if target.study
            else target
            for name, target in self.targets.items()
        }
        return replace(self, network=network, targets=targets, imputations=())

    @property
    def time_unit(self) -> str | None:
        """The unit of every time in the network and the results, such as "months", if known."""
        return self.settings.time_unit.report if self.settings.time_unit else None

    @property
    def warnings(self) -> list[str]:
        """The parts of the `reading` that must not go unnoticed."""
        rows = self.reading.itertuples()
        return [": ".join(filter(None, [row.file, row.reading])) for row in rows if row.warning]

    @property
    def ids(self) -> dict[tuple[str, str], np.ndarray]:
        """By study and treatment, the ``id`` of each row of an arm's `x`. Empty without ids."""
        network = self.network
        if network.ipd is None or "id" not in network.ipd:
            return {}
        # An arm's patients are sorted by their numbers, the last column first.
        numbers = [*network.kind.patient_layout.columns, *network.covariates]
        ordered = network.ipd.sort_values([*reversed(numbers), "id"])
        return {arm: ids.to_numpy() for arm, ids in ordered.groupby(["study", "treatment"]).id}
