"""What every method provides: a network and a target in, rows of effects out."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from itclab.analysis.problem import Problem, Target
from itclab.analysis.results import NUMBERS, Progress, Results
from itclab.analysis.settings import Analysis
from itclab.data.network import Network
from itclab.errors import FitError, InputError

TERM_KEYS: tuple[str, ...] = ("moderators", "baseline_risk", "class_effects")
NOT_COMPARED = "the method does not compare these two treatments in this population"


class Question(NamedTuple):
    """One link-scale effect: a treatment against a comparator, marginal or conditional.

    `target` is a key of the problem's targets. An unadjusted method ignores it and `kind`.
    """

    treatment: str
    comparator: str
    target: str
    kind: str = "marginal"


class Method(ABC):
    """A way to compare treatments.

    Attributes
    ----------
    name : str
        Its name under ``methods``, and in the ``method`` column of every table.
    adjusted : bool
        Whether it adjusts for covariates, and so needs them and a target.
    bayesian : bool
        Whether it samples the Stan program, and so needs an engine.
    terms : tuple of str
        Those of `TERM_KEYS` that it heeds. An analysis remarks on the others.
    """

    name: ClassVar[str]
    adjusted: ClassVar[bool]
    bayesian: ClassVar[bool] = False
    terms: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def run(self, results: Results, progress: Progress) -> None:
        """Add its effects on ``results.problem``, and its own tables, to `results`.

        Work inside `Results.estimating`, which turns a refusal into rows that give the reason.
        """

    @abstractmethod
    def answer(self, problem: Problem, question: Question) -> dict[str, Any]:
        """Return the numbers of one of the rows that `run` gives, and do nothing else.

        Returns
        -------
        dict
            ``estimate``, ``se``, ``lower``, ``upper``, and any extras of the method's own.

        Raises
        ------
        InputError, FitError
            With the reason, if that row would be absent, empty or unreliable.
        """

    def can_estimate(self, results: Results) -> bool:
        """Say whether it will give any estimate, and leave in `results` the reasons why not.

        By default the method is tried. A slow one should check the data instead.
        """
        self.run(results, silent)
        return has_estimate(results)

    def effects(
        self, network: Network, target: Target | None = None, **settings: Any
    ) -> pd.DataFrame:
        """Return the rows that an analysis would get from this method alone, without its checks.

        Parameters
        ----------
        network : Network
        target : Target, optional
            An adjusted method needs one. Rows that refer to it have ``target`` in that column.
            MAIC and STC add rows in a published study's population, under the study's name, for
            treatments that they can compare nowhere else.
        **settings
            The keys of an analysis's YAML that shape a method, such as ``link``, ``interactions``,
            ``sampler`` and ``seed``. The network has already settled those that describe the data.

        Returns
        -------
        DataFrame
            The columns of ``effects.csv``. A fit that fails leaves its reason in ``note``.

        Examples
        --------
        >>> from itclab.analysis.methods import METHODS
        >>> rows = METHODS["stc"].effects(network, Target(clinic), treatment_effects="fixed")
        >>> rows.target.unique().tolist()
        ['target', 'CEDAR']
        """
        if self.adjusted and (target is None or not network.covariates):
            raise InputError(f"{self.name} needs covariates and a target")
        analysis = Analysis(
            outcome=network.outcome,
            covariates=network.margins,
            components=network.components,
            anchored=network.anchored,
            methods=(self.name,),
            **settings,
        )
        targets = {"target": target} if target else {}
        results = Results(Problem(analysis, network, targets, network.anchor, pd.DataFrame(), {}))
        self.run(results, silent)
        return results.effects


def row_of(effects: pd.DataFrame, question: Question) -> dict[str, Any]:
    """Pick a pair's numbers out of a table of effects, or raise `FitError` with the reason."""
    columns = list(effects.columns)
    for values in effects.to_numpy(object):  # several times as fast as selecting with pandas
        row = dict(zip(columns, values, strict=True))
        if (row["treatment"], row["comparator"]) == question[:2]:
            if np.isnan(row["estimate"]):
                raise FitError(row["note"])
            return {key: float(row[key]) for key in NUMBERS}
    raise FitError(NOT_COMPARED)


def has_estimate(results: Results) -> bool:
    """Say whether any effect has been estimated so far."""
    return bool(np.isfinite(results.effects.estimate.astype(float)).any())


def silent(step: str) -> None:
    """Report no progress."""
