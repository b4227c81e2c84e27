"""Trials drawn from an outcome model."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.data.sources import Sources
from itclab.outcomes.base import Outcome
from itclab.outcomes.drawing import Columns
from itclab.simulation.design import TrialDesign, design_of
from itclab.simulation.holdings import Holdings
from itclab.simulation.settings import Simulate


@dataclass(frozen=True, eq=False)
class Trials:
    """One replicate of a scenario.

    Attributes
    ----------
    simulate : Simulate
    patients : dict
        By trial, published or not, a dict of arrays: ``x``, as patients by covariates;
        ``treatment``, as positions in ``simulate.treatments``; and ``outcome`` (with ``exposure``
        for a count), or ``time`` and ``status``. Arms come one after another, in the order of
        their ``allocation``, so a scenario's replicates stack.
    """

    simulate: Simulate
    patients: dict[str, Columns]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(own['x'])}" for name, own in self.patients.items())
        return f"Trials({self.simulate.outcome}; {sizes})"

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return those of ``ipd``, ``agd``, ``agd_covariates`` and ``contrasts`` that have rows.

        They are what an analyst would hold, and the caller may change them.

        Raises
        ------
        FitError
            If a trial that is to publish contrasts has no finite ones.
        """
        tables = {name: getattr(self._holdings, name) for name in Sources._fields}
        return {name: table.copy() for name, table in tables.items() if table is not None}

    def network(self) -> Network:
        """Return the network of the `tables`, without the cost of making and reading them.

        Raises
        ------
        FitError, InputError
            If a trial has no finite contrasts to publish, or an analyst's data would be refused.
        """
        return self._network

    @cached_property
    def _holdings(self) -> Holdings:
        return Holdings(self.simulate, self.patients)

    @cached_property
    def _network(self) -> Network:
        held = self._holdings
        return Network.from_arms(
            self.simulate.outcome,
            held.arms(),
            covariates=self.simulate.covariates,
            reported=held.reported,
            classes=held.classes,
            tables=held,
            anchored=self.simulate.anchored,
            levels=self.simulate.level_names,
        )


def generate(simulate: Simulate, rng: np.random.Generator | int) -> Trials:
    """Draw one replicate of a scenario's trials.

    Parameters
    ----------
    simulate : Simulate
        The outcome model and the trials.
    rng : Generator or int
        The source of randomness, or a seed.

    Returns
    -------
    Trials
        With every trial's ``patients`` as arrays, the ``tables()`` that an analyst would hold, and
        their ``network()``.

    Raises
    ------
    InputError
        If the settings contradict each other.

    References
    ----------
    Bender R, Augustin T, Blettner M (2005). Generating survival times to simulate Cox proportional
    hazards models. Stat Med 24, 1713-1723.

    Examples
    --------
    >>> simulate = Simulate(
    ...     outcome="binary",
    ...     covariates={"x": "normal"},
    ...     prognostic=0.7,
    ...     treatments={"C": {}, "A": {"effect": "log(0.5)", "modifiers": 0.4}, "B": {}},
    ...     trials={
    ...         "AC": {"data": "ipd", "n": 300, "allocation": {"A": 2, "C": 1}},
    ...         "BC": {"data": "agd", "n": 400, "allocation": ["B", "C"], "means": 0.5},
    ...     },
    ... )
    >>> generate(simulate, 1).network()
    Network
      outcome          binary
      treatments       A, B, C
      individual data  AC (300 patients)
      aggregate data   BC
      covariates       x (normal)
    """
    design, rng = design_of(simulate), np.random.default_rng(rng)
    patients = {name: _drawn(trial, design.outcome, rng) for name, trial in design.trials.items()}
    return Trials(simulate, patients)


def _drawn(trial: TrialDesign, outcome: Outcome, rng: np.random.Generator) -> Columns:
    x = trial.covariates(rng.standard_normal((len(trial.treatment), len(trial.mean))))
    eta = np.concatenate(
        [x[rows] @ trial.slopes[arm] + trial.levels[arm] for arm, rows in trial.arms.items()]
    )
    if trial.heterogeneity:
        # Independent arms give contrasts a correlation of one half. Centring leaves the trial's
        # level as designed, and makes no arm special.
        shifts = rng.normal(0, trial.heterogeneity / sqrt(2), len(trial.arms))
        for rows, shift in zip(trial.arms.values(), shifts - shifts.mean(), strict=True):
            eta[rows] += shift
    return {"x": x, "treatment": trial.treatment, **outcome.draw(eta, trial.process, rng)}
