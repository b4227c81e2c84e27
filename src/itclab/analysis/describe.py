"""The data as they were read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from itclab.analysis.problem import Problem
from itclab.data.arms import Arm, ContrastArm, PatientArm, pooled_moments
from itclab.data.network import Network
from itclab.data.population import Population

BALANCE = [
    "population",
    "kind",
    "n",
    "covariate",
    "mean",
    "sd",
    "standardised_difference",
    "source",
]


def describe(problem: Problem) -> dict[str, pd.DataFrame]:
    """Summarise the arms and the covariates, without fitting anything.

    Returns
    -------
    dict of DataFrame
        ``arms`` has ``study``, ``treatment``, ``class`` (if any), ``data`` and ``n``; then
        ``events``; ``mean`` and ``se``; ``events`` and ``exposure``; or ``events`` and
        ``follow_up``, the last time. What a table does not give is empty.

        ``balance`` has each covariate's ``mean`` and ``sd`` in each ``population``, whose ``kind``
        is study or target. ``standardised_difference`` is the distance from the mean over all
        patients, in SDs over all patients. ``source`` says whether the mean was ``given``,
        ``fitted`` to quantiles, or ``borrowed`` from other trials.

        ``reading`` is the problem's: what was chosen, mapped, converted or defaulted.
    """
    network = problem.network
    counted = network.kind.timed or network.agd is None or "n" in network.agd
    arms = pd.DataFrame([_arm(network, arm, counted) for arm in network.apart().arms])
    if not network.classes:
        arms = arms.drop(columns="class")
    balance = pd.DataFrame(_balance(problem), columns=BALANCE)
    return {"arms": arms, "balance": balance, "reading": problem.reading}


def _arm(network: Network, arm: Arm, counted: bool) -> dict[str, Any]:
    row = {"study": arm.study, "treatment": arm.label[1]}
    row["class"] = network.classes.get(arm.treatment, "")
    if isinstance(arm, ContrastArm):
        return row | {"data": "contrasts", "n": _patients(arm)}
    if isinstance(arm, PatientArm):
        source = {"data": "individual", "n": arm.n}
    else:
        data = "reconstructed" if arm.follow_up else "aggregate"
        source = {"data": data, "n": arm.n if counted else np.nan}
    return row | source | network.kind.describe(arm)


def _patients(arm: Arm) -> float:
    return np.nan if isinstance(arm, ContrastArm) and arm.n == 1 else arm.n


def _balance(problem: Problem) -> Iterator[tuple]:
    network, names = problem.network, problem.network.covariates
    described = [arm for study in network.described_studies for arm in network.arms_of(study)]
    centre, _ = pooled_moments(described or network.arms)
    populations = [
        (arms[0].study, "study", sum(map(_patients, arms)), *pooled_moments(arms))
        for arms in map(network.arms_of, network.described_studies)
    ] + [
        (name, "target", np.nan, target.population.means(names), target.population.sds(names))
        for name, target in problem.targets.items()
    ]
    for name, kind, n, mean, sd in populations:
        differences = (mean - centre) / network.covariate_units
        target = problem.targets[name] if kind == "target" else None
        sources = _sources(network, target.population if target else None, name)
        for row in zip(names, mean, sd, differences, sources, strict=True):
            yield name, kind, n, *row


def _sources(network: Network, target: Population | None, study: str) -> Iterator[str]:
    """Say where each column's mean comes from, in a target or else in a study."""
    if target is None and study in network.papers.summaries:
        target = network.population(study)
    for name, kind in network.kinds.items():
        source = "given"
        if target is not None:
            given = kind.given(name, target.summaries)
            if set(kind.lacking(given)) - {"sd"}:
                source = "borrowed"
            elif not kind.binary and "mean" not in given:
                source = "fitted"
        yield from [source] * len(kind.columns(name))
