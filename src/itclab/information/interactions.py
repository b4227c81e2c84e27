"""What a network's data say about each interaction, and by which route."""

from itertools import combinations

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.errors import InputError
from itclab.information.diagnostics import (
    contraction,
    effective_rank,
    identified,
    rescaled,
    target_ratio,
)
from itclab.mlnmr.design import Design
from itclab.mlnmr.mode import Posterior
from itclab.mlnmr.settings import Model

ROUNDING = 1e-10


def diagnose_interactions(network: Network, model: Model | None = None) -> pd.DataFrame:
    """Summarise the information on effect modification at the posterior mode, without sampling.

    Returns
    -------
    DataFrame
        A row for each ``covariate`` and pair of ``treatment`` and ``comparator``. Its ``route``
        is "within trials", "across trials", "not identified", or "assumed zero" if the model
        gives both one slope, in which case ``contraction`` and ``target_ratio`` are empty.
        ``effective_rank``, out of so many ``coefficients``, describes the whole model.

    Examples
    --------
    >>> network = Network("binary", ipd=ipd, agd=agd, covariates={"age": "gamma"})
    >>> diagnose_interactions(network, Model(interactions="class"))
    """
    if not network.covariates:
        raise InputError("the network has no covariates, so it has no interactions to diagnose")
    design = Design(network, model or Model())
    by_arm, unit = Posterior(design).mode().information, _units(design)
    total, within = (
        rescaled((design.arms.mT @ matrices @ design.arms).sum(axis=0), unit)
        for matrices in (by_arm, _within_arms(by_arm))
    )
    table, contrasts = _contrasts(design)
    contrasts, prior_sd = contrasts * unit, design.prior_scale / unit
    free = contrasts.any(axis=1)
    table["route"] = np.select(
        [~free, identified(within, contrasts), identified(total, contrasts)],
        ["assumed zero", "within trials", "across trials"],
        "not identified",
    )
    for summary in (contraction, target_ratio):
        values = summary(total, prior_sd, contrasts[free])
        table[summary.__name__] = pd.Series(values, index=table.index[free])
    return table.assign(effective_rank=effective_rank(total, prior_sd), coefficients=len(unit))


def _contrasts(design: Design) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the labels and the weights of each difference between two treatments' slopes."""
    network = design.network
    order = sorted(network.treatments, key=lambda name: name != network.anchor)
    labels, weights = [], []
    for slot, covariate in enumerate(network.covariates, 1):
        slopes = dict(zip(network.treatments, design.treatments[:, slot], strict=True))
        for comparator, treatment in combinations(order, 2):
            labels.append((covariate, treatment, comparator))
            weights.append(slopes[treatment] - slopes[comparator])
    return pd.DataFrame(labels, columns=["covariate", "treatment", "comparator"]), np.array(weights)


def _within_arms(by_arm: np.ndarray) -> np.ndarray:
    """Keep what each arm says about its slopes when its intercept is unknown."""
    within = by_arm - by_arm[:, :, :1] * by_arm[:, :1] / by_arm[:, :1, :1]
    varies = within.diagonal(axis1=1, axis2=2) > ROUNDING * by_arm.diagonal(axis1=1, axis2=2)
    return rescaled(within, varies)


def _units(design: Design) -> np.ndarray:
    """Return a size for each coefficient, so that no covariate's unit decides a rank."""
    spread = np.r_[1, design.network.covariate_units]
    return 1 / (np.abs(design.arms) * spread[:, None]).max(axis=(0, 1))
