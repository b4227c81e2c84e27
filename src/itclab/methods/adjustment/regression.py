"""What STC regresses on, and which patients and columns each trial's regression can use."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import numpy as np

from itclab.data.arms import Arm
from itclab.data.integration import Rule
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjustment import gates
from itclab.methods.adjustment.pooled_arms import restricted, strata_of
from itclab.methods.stc import Terms
from itclab.methods.trials import covariates_of

NO_SHARE = 1e-9


@dataclass(frozen=True)
class Regression:
    """An outcome regression, and the target that it is to predict.

    Attributes
    ----------
    rule : callable
        Returns the rule that averages over the target, which is made once and only if needed.
    covariates, modifiers : tuple of str
        Those that are prognostic, and those that also interact with treatment.
    """

    network: Network
    target: Population
    rule: Callable[[], Rule]
    covariates: tuple[str, ...]
    modifiers: tuple[str, ...]

    @classmethod
    def of(
        cls, network: Network, target: Population, modifiers: Sequence[str] | None = None
    ) -> Self:
        """Regress on every covariate. By default, all are modifiers too."""
        names = tuple(network.kinds)
        modifiers = [modifiers] if isinstance(modifiers, str) else modifiers
        if unknown := sorted(set(modifiers or ()) - set(names)):
            raise InputError(
                f"a modifier must be one of {', '.join(names)}, not {', '.join(unknown)}"
            )
        rule = cache(partial(network.rule, target))
        chosen = names if modifiers is None else tuple(modifiers)
        return cls(network, network.described(target), rule, names, chosen)

    @property
    def mean(self) -> np.ndarray:
        """The target's mean of each column."""
        return self.target.means(self.network.covariates)

    def only(self, covariates: Collection[str]) -> Self:
        """Return the regression on these covariates alone."""
        return replace(self, covariates=tuple(covariates))

    def prepared(self, arms: Sequence[Arm], *others: Population) -> tuple[list[Arm], Terms, str]:
        """Return the arms to fit, the terms that they can estimate, and any remark.

        A level that both the target and an arm lack says nothing of the effect there, so its
        column and its patients are left out. `others` are further populations to predict.

        Raises
        ------
        FitError
            If a prediction needs a level that these patients lack.
        """
        network, x = self.network, covariates_of(arms)
        means = np.array([self.mean, *(other.means(network.covariates) for other in others)])
        groups = np.repeat(np.eye(len(arms)), [len(arm.size) for arm in arms], axis=1)
        discrete = [name for name in self.covariates if network.kinds[name].binary]
        wanted = {name: self._levels(name, means).max(axis=0) > NO_SHARE for name in discrete}
        kept = np.ones(len(x), dtype=bool)
        for name in discrete:
            levels = self._levels(name, x)
            idle = (groups @ levels == 0).any(axis=0) & ~wanted[name]
            kept &= ~levels[:, idle].any(axis=1)
            for arm in np.flatnonzero(groups @ kept == 0).tolist():
                reason = f"no patient on {arms[arm].treatment} is like the target in {name}"
                gates.require(arms[0].study, reason)
        columns = network.columns_of(self.covariates)
        for name in discrete:
            counts = groups * kept @ self._levels(name, x)
            self._check_levels(name, arms, (counts == 0) & wanted[name])
            present = counts.any(axis=0)
            # The first level that is present is the reference, and needs no column.
            present[present.argmax()] = False
            columns[network.places[name]] = present[1:]
        arms, lost = restricted(arms, kept), np.sum(~kept)
        who = "1 patient is" if lost == 1 else f"{lost} patients are"
        remark = f"{who} left out for a level that the target and the other arm lack"
        terms = Terms(network.columns_of(self.modifiers), columns, strata_of(arms))
        return arms, terms, remark if lost else ""

    def _levels(self, name: str, x: np.ndarray) -> np.ndarray:
        """Return a covariate's columns, after one for the level that has none."""
        own = x[:, self.network.places[name]]
        return np.column_stack([1 - own.sum(axis=1), own])

    def _check_levels(self, name: str, arms: Sequence[Arm], lacking: np.ndarray) -> None:
        """Refuse a level that an arm lacks if it is a modifier, or that all arms lack."""
        kind, everywhere = self.network.kinds[name], lacking.all(axis=0)
        labels = ["0", "1"]
        if kind.labelled:
            marked = [column.removeprefix(f"{name}_") for column in kind.columns(name)]
            labels = [*(level for level in kind.summaries if level not in marked), *marked]
        for arm, level in np.argwhere(lacking & (everywhere | (name in self.modifiers))).tolist():
            who = "no patient" + f" on {arms[arm].treatment}" * (not everywhere[level])
            gates.require(
                arms[0].study,
                f"{who} has level {labels[level]} of {name}, which some of the target have",
            )
