"""A network of trials, checked and put in an order that does not depend on the input's."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from itclab.data import tables
from itclab.data.copula import checked_correlation, pooled_correlation
from itclab.data.integration import Integration, Points, Rule, integration_rule
from itclab.data.margins import Margin
from itclab.data.population import Population
from itclab.errors import InputError, refuse


@dataclass(frozen=True)
class Arm:
    """One arm of a study.

    Attributes
    ----------
    response, size : arrays
        Each row's outcome per unit of size, and that size. A row is a patient or the whole arm.
    n : float
        The number of patients.
    mean, sd : arrays
        Of the covariates.
    x : array or None
        The patients' covariates, if the study has individual data.
    """

    study: str
    treatment: str
    response: np.ndarray
    size: np.ndarray
    n: float
    mean: np.ndarray
    sd: np.ndarray
    x: np.ndarray | None = None


class Network:
    """Trials with individual data, aggregate data, or both.

    Parameters
    ----------
    outcome : {"binary"}
    ipd : DataFrame, optional
        A row for each patient: ``study``, ``treatment``, optionally ``class``, ``outcome`` and
        the covariates.
    agd : DataFrame, optional
        A row for each arm: the same labels, ``events``, ``n``, and ``X_mean`` and ``X_sd`` for
        each covariate X. A Bernoulli covariate needs no SD.
    covariates : mapping of str to str
        Each covariate's margin: normal, bernoulli, gamma, lognormal or beta.
    correlation : matrix, optional
        Of the Gaussian copula. By default it is pooled from the individual data.

    Raises
    ------
    InputError
        With every problem found in the tables.
    """

    def __init__(
        self,
        outcome: str,
        *,
        ipd: pd.DataFrame | None = None,
        agd: pd.DataFrame | None = None,
        covariates: Mapping[str, str] | None = None,
        correlation: ArrayLike | None = None,
    ) -> None:
        self.outcome = outcome
        self.margins = cast(dict[str, Margin], dict(covariates or {}))
        self.covariates = tuple(self.margins)
        self.binary = np.array([margin == "bernoulli" for margin in self.margins.values()], bool)
        refuse(list(self._setting_problems()))
        if correlation is not None:
            self.correlation = checked_correlation(correlation, len(self.covariates))

        problems: list[str] = []
        self.ipd = (
            None if ipd is None else tables.patient_table(ipd, outcome, self.margins, problems)
        )
        self.agd = None if agd is None else tables.arm_table(agd, outcome, self.margins, problems)
        refuse(problems)
        arms = [*self._individual_arms(), *self._aggregate_arms()]
        if not arms:
            raise InputError("the network has no data: give ipd, agd or both")
        self.studies = tuple(sorted({arm.study for arm in arms}))
        self.treatments = tuple(sorted({arm.treatment for arm in arms}))
        order = _by_connections(arms)
        # Models measure effects from the best connected treatment, whatever is shown as reference.
        self.anchor = order[0]
        self.arms = tuple(sorted(arms, key=lambda arm: (arm.study, order.index(arm.treatment))))
        self.classes = self._classes(problems)
        refuse([*problems, *self._study_problems()])

    @cached_property
    def correlation(self) -> np.ndarray:
        """The copula's correlation matrix: the identity if no study has individual data."""
        studies = [
            np.vstack(patients)
            for study in self.studies
            if (patients := [arm.x for arm in self.arms_of(study) if arm.x is not None])
        ]
        return pooled_correlation(studies, self.binary)

    @cached_property
    def subnetworks(self) -> list[tuple[str, ...]]:
        """The sets of treatments that trials connect, the largest first."""
        links = np.zeros((len(self.treatments),) * 2, dtype=bool)
        for study in self.studies:
            compared = [self.treatments.index(arm.treatment) for arm in self.arms_of(study)]
            links[compared[0], compared] = True
        count, piece = connected_components(links, directed=False)
        names = np.array(self.treatments, dtype=object)
        return sorted((tuple(names[piece == i]) for i in range(count)), key=len, reverse=True)

    def arms_of(self, study: str) -> list[Arm]:
        """Return a study's arms, the best connected treatment first."""
        if study not in self._arms_by_study:
            raise InputError(
                f"there is no study {study}; the studies are {', '.join(self.studies)}"
            )
        return self._arms_by_study[study]

    def population(self, study: str) -> Population:
        """Return the population of a study: all of its arms, pooled."""
        arms = self.arms_of(study)
        if patients := [arm.x for arm in arms if arm.x is not None]:
            return Population.from_rows(pd.DataFrame(np.vstack(patients), columns=self.covariates))
        mean, sd = pooled_moments(arms)
        summaries = {f"{name}_mean": mean[i] for i, name in enumerate(self.covariates)}
        return Population(
            summaries | {f"{name}_sd": sd[i] for i, name in enumerate(self.covariates)}
        )

    def rule(self, target: Population, settings: Integration | None = None) -> Rule:
        """Return the rule that averages over a target, by default with this network's copula."""
        names = list(self.covariates)
        target.check(self.margins, need_sds=True)
        if target.rows is not None and target.weights is not None:
            return Points(target.rows[names].to_numpy(), target.weights)
        correlation = self.correlation
        if target.correlation is not None:
            correlation = checked_correlation(target.correlation, len(names))
        margins, mean, sd = list(self.margins.values()), target.means(names), target.sds(names)
        return integration_rule(margins, mean, sd, correlation, settings or Integration())

    def index(self, treatment: str) -> int:
        """Return a treatment's position in `treatments`."""
        if treatment not in self.treatments:
            known = ", ".join(self.treatments)
            raise InputError(f"there is no treatment {treatment}; the treatments are {known}")
        return self.treatments.index(treatment)

    @cached_property
    def _arms_by_study(self) -> dict[str, list[Arm]]:
        arms: dict[str, list[Arm]] = {study: [] for study in self.studies}
        for arm in self.arms:
            arms[arm.study].append(arm)
        return arms

    def _individual_arms(self) -> Iterator[Arm]:
        if self.ipd is None:
            return
        numbers = self.ipd[["outcome", *self.covariates]].to_numpy()
        for (study, treatment), rows in self.ipd.groupby(["study", "treatment"]).indices.items():
            patients = numbers[rows[np.lexsort(numbers[rows].T)]]
            outcome, x = patients[:, 0], patients[:, 1:]
            n = len(rows)
            yield Arm(study, treatment, outcome, np.ones(n), n, x.mean(axis=0), x.std(axis=0), x)

    def _aggregate_arms(self) -> Iterator[Arm]:
        for row in [] if self.agd is None else self.agd.to_dict("records"):
            mean = np.array([row[f"{name}_mean"] for name in self.covariates])
            sd = np.array([row.get(f"{name}_sd", 0.0) for name in self.covariates])
            sd[self.binary] = np.sqrt(mean[self.binary] * (1 - mean[self.binary]))
            response, size = np.array([[row["events"] / row["n"]], [row["n"]]])
            yield Arm(row["study"], row["treatment"], response, size, row["n"], mean, sd)

    def _classes(self, problems: list[str]) -> dict[str, str]:
        """Return the class of each treatment to which any table gives one."""
        classes: dict[str, str] = {}
        for table in (self.ipd, self.agd):
            if table is not None and "class" in table:
                for treatment, name in table[["treatment", "class"]].drop_duplicates().to_numpy():
                    if (first := classes.setdefault(treatment, name)) != name:
                        problems.append(
                            f"treatment {treatment} has two classes: {first} and {name}"
                        )
        return classes

    def _setting_problems(self) -> Iterator[str]:
        if self.outcome not in tables.PATIENT_OUTCOMES:
            yield f"outcome must be one of {', '.join(tables.PATIENT_OUTCOMES)}, not {self.outcome}"
        for name, margin in self.margins.items():
            if margin not in get_args(Margin):
                yield f"{name}'s margin must be one of {', '.join(get_args(Margin))}, not {margin}"
            if name in ("study", "treatment", "class", "outcome"):
                yield f"a covariate cannot be called {name}, which is a column of its own"

    def _study_problems(self) -> Iterator[str]:
        for study, arms in self._arms_by_study.items():
            if len({arm.x is None for arm in arms}) > 1:
                yield f"study {study} is in both ipd and agd; keep it in one"
            elif len(arms) == 1:
                yield f"study {study} has only one arm ({arms[0].treatment}), so compares nothing"


def pooled_moments(arms: Sequence[Arm]) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariates' means and SDs over all the patients of these arms."""
    shares = np.array([arm.n for arm in arms]) / sum(arm.n for arm in arms)
    mean = shares @ [arm.mean for arm in arms]
    return mean, np.sqrt(shares @ [arm.sd**2 + (arm.mean - mean) ** 2 for arm in arms])


def _by_connections(arms: list[Arm]) -> list[str]:
    """Order the treatments by their numbers of studies, then of patients."""
    studies = Counter(arm.treatment for arm in arms)
    patients = dict.fromkeys(studies, 0.0)
    for arm in arms:
        patients[arm.treatment] += arm.n
    return sorted(studies, key=lambda name: (-studies[name], -patients[name], name))
