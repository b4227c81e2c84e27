"""Several trials of our own, taken as one set of patients."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from itclab.data.arms import Arm, FollowUp, PatientArm, pooled_moments
from itclab.errors import InputError

OwnTrials = Literal["apart", "pooled"]


@dataclass(frozen=True)
class PooledArm(PatientArm):
    """The patients on one treatment, trial after trial. `studies` names each patient's trial."""

    studies: np.ndarray = field(kw_only=True)


def is_pooled(own_trials: str | None, default: OwnTrials) -> bool:
    """Say whether our trials' patients are to be adjusted together."""
    if own_trials not in (None, "apart", "pooled"):
        raise InputError(f"own_trials must be apart or pooled, not {own_trials}")
    return (own_trials or default) == "pooled"


def merged(arms: Sequence[Arm]) -> Arm:
    """Join the arms of one treatment that have individual data."""
    own = [arm for arm in arms if isinstance(arm, PatientArm)]
    if len(own) == 1:
        return own[0]
    times = [arm.follow_up for arm in own if arm.follow_up]
    return PooledArm(
        ", ".join(arm.study for arm in own),
        own[0].treatment,
        np.concatenate([arm.response for arm in own]),
        np.concatenate([arm.size for arm in own]),
        sum(arm.n for arm in own),
        *pooled_moments(own),
        FollowUp(*np.hstack(times)) if times else None,
        x=np.vstack([arm.x for arm in own]),
        studies=np.repeat([arm.study for arm in own], [len(arm.x) for arm in own]),
    )


def studies_of(arm: Arm) -> list[str]:
    """Name the trials that an arm's patients come from, in order."""
    return list(dict.fromkeys(arm.studies.tolist())) if isinstance(arm, PooledArm) else [arm.study]


def strata_of(arms: Sequence[Arm]) -> np.ndarray | None:
    """Return the number of each patient's trial, if two arms were randomised within several."""
    studies = [arm.studies for arm in arms if isinstance(arm, PooledArm)]
    return np.unique(np.concatenate(studies), return_inverse=True)[1] if len(studies) > 1 else None


def restricted(arms: Sequence[Arm], kept: np.ndarray) -> list[Arm]:
    """Keep the marked patients of arms with individual data, which come before any others."""
    found, start = [], 0
    for arm in arms:
        rows, start = kept[start : start + len(arm.size)], start + len(arm.size)
        if isinstance(arm, PatientArm) and not rows.all():
            if isinstance(arm, PooledArm):
                arm = replace(arm, studies=arm.studies[rows])
            arm = replace(
                arm,
                response=arm.response[rows],
                size=arm.size[rows],
                n=int(rows.sum()),
                x=arm.x[rows],
                follow_up=arm.follow_up and arm.follow_up.take(rows),
            )
        found.append(arm)
    return found


def standardised(sizes: np.ndarray, arms: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Rescale sizes (..., patients), so that every arm has the mixture of trials that all have.

    `arms` has a row that marks each arm's patients. Trials that differ in their allocation and
    their baseline then cannot confound the contrast.
    """
    trials = np.eye(strata.max() + 1)[strata]
    in_arm = sum(arm * ((sizes * arm) @ trials)[..., strata] for arm in arms)
    return sizes * (sizes @ trials)[..., strata] / (len(arms) * in_arm)
