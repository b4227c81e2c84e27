"""The data as they were read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from itclab.analysis.problem import Problem
from itclab.data.arms import Arm, pooled_moments
from itclab.data.network import Network

BALANCE = ["population", "kind", "n", "covariate", "mean", "sd", "standardised_difference"]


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
        patients, in SDs over all patients.

        ``reading`` is the problem's: what was chosen, mapped, converted or defaulted.
    """
    network = problem.network
    counted = network.outcome != "count" or network.agd is None or "n" in network.agd
    arms = pd.DataFrame([_arm(network, arm, counted) for arm in network.arms])
    if not network.classes:
        arms = arms.drop(columns="class")
    balance = pd.DataFrame(_balance(problem), columns=BALANCE)
    return {"arms": arms, "balance": balance, "reading": problem.reading}


def _arm(network: Network, arm: Arm, counted: bool) -> dict[str, Any]:
    data = "individual" if arm.x is not None else "reconstructed" if arm.follow_up else "aggregate"
    row = {
        "study": arm.study,
        "treatment": arm.treatment,
        "class": network.classes.get(arm.treatment, ""),
        "data": "contrasts" if arm.relative else data,
        "n": arm.n if not arm.relative and (counted or arm.x is not None) else np.nan,
    }
    if arm.relative:
        return row
    if network.outcome == "continuous":
        se = arm.size[0] ** -0.5 if arm.x is None else pd.Series(arm.response).sem()
        return row | {"mean": arm.response.mean(), "se": se}
    row["events"] = round(arm.response @ arm.size)
    if arm.follow_up:
        row["follow_up"] = arm.follow_up.time.max()
    elif network.outcome == "count":
        row["exposure"] = arm.size.sum()
    return row


def _balance(problem: Problem) -> Iterator[tuple]:
    network, names = problem.network, problem.network.covariates
    described = [arm for arm in network.arms if not arm.relative]
    centre, _ = pooled_moments(described or network.arms)
    populations = [
        (study, "study", sum(arm.n for arm in arms), *pooled_moments(arms))
        for study in network.studies
        if not (arms := network.arms_of(study))[0].relative
    ] + [
        (name, "target", np.nan, target.population.means(names), target.population.sds(names))
        for name, target in problem.targets.items()
    ]
    for name, kind, n, mean, sd in populations:
        differences = (mean - centre) / network.covariate_units
        for row in zip(names, mean, sd, differences, strict=True):
            yield name, kind, n, *row
