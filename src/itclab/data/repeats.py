"""Trials with several arms of one treatment, such as two doses that the network does not part.

The Bayesian models keep such arms apart, each with its own random effect. The other methods
combine them, so that their shared control counts once (Higgins, Eldridge and Li, 2019).
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from itclab.data.arms import Arm, pooled_moments
from itclab.data.tables import as_labels

Repeats = dict[str, str]  # the treatment of each arm that has a name of its own


def told_apart(table: pd.DataFrame, repeats: Repeats) -> pd.DataFrame:
    """Put a name of its own in place of each repeated treatment, and add that to `repeats`."""
    if not {"study", "treatment", "arm"} <= set(table):
        return table
    rows = pd.DataFrame(
        {key: as_labels(table[key]).to_numpy() for key in ("study", "treatment", "arm")}
    )
    repeated = rows.groupby(["study", "treatment"]).arm.transform("nunique") > 1
    if "comparator" in table:
        own = rows.treatment == as_labels(table.comparator).to_numpy()
        # Only a treatment that is set against itself differs from the arm that is its comparator.
        repeated |= own.groupby([rows.study, rows.treatment]).transform("any")
    repeated &= rows.arm.ne("") & rows.treatment.ne("")
    names = (rows.treatment + " (arm " + rows.arm + ")").where(repeated, rows.treatment)
    repeats |= dict(zip(names[repeated], rows.treatment[repeated], strict=True))
    return table.assign(treatment=names.to_numpy()) if repeated.any() else table


def of_their_treatments(arms: Sequence[Arm], repeats: Repeats) -> list[Arm]:
    """Give the arms that `told_apart` named their treatments again."""
    return [
        replace(arm, treatment=repeats[arm.treatment], name=arm.treatment)
        if arm.treatment in repeats
        else arm
        for arm in arms
    ]


def combined(arms: Sequence[Arm]) -> list[Arm]:
    """Join each study's arms of one treatment. A study that has no other is left out."""
    if not any(arm.name for arm in arms):
        return list(arms)

    def whose(arm: Arm) -> tuple[str, str]:
        return arm.study, arm.treatment

    ordered = sorted(arms, key=lambda arm: (*whose(arm), arm.name))
    joined = [_joined(list(own)) for _, own in groupby(ordered, whose)]
    before, after = (Counter(arm.study for arm in each) for each in (arms, joined))
    return [arm for arm in joined if after[arm.study] > 1 or before[arm.study] == 1]


def _joined(arms: Sequence[Arm]) -> Arm:
    if len(arms) == 1:
        return arms[0]
    size, n = np.sum([arm.size for arm in arms], axis=0), sum(arm.n for arm in arms)
    mean, sd = pooled_moments(arms)
    return replace(
        arms[0],
        name="",
        response=np.sum([arm.response * arm.size for arm in arms], axis=0) / size,
        size=size,
        reached=None if arms[0].reached is None else np.sum([a.reached for a in arms], axis=0),
        n=1 if n == len(arms) else n,  # 1 stands in for an unknown size
        mean=mean,
        sd=sd,
        duration=sum(arm.duration * arm.n for arm in arms) / n,
    )
