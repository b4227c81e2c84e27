"""Check the shared effect modifier assumption, and say how much the check could see."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from itclab.errors import InputError
from itclab.mlnmr.criteria import dic, residual_dic
from itclab.mlnmr.evidence import Evidence
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.settings import Model, Sampler

DIC_CUT = 5
PROBABILITY = 0.95
LEAST_CONTRACTION = 0.5  # below this, a narrow posterior owes more to the prior than to the data
COLUMNS = [
    *("covariate", "class", "treatment", "comparator", "route", "delta_dic", "estimate", "sd"),
    *("lower", "upper", "contraction", "margin", "prob_within", "status", "finding", "verdict"),
]


def check_sharing(
    fit: Fit, margin: float | None, sampler: Sampler | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Free each covariate's interactions in turn, and compare the treatments of each class.

    Parameters
    ----------
    fit : Fit
        An exchangeable fit, or a covariate that is already free, is read without a refit.
    margin : float or None
        The least difference in interactions that matters: on the link scale, per SD of a covariate.
    sampler : Sampler, optional
        For the refits.
    level : float
        Of the intervals.

    Returns
    -------
    DataFrame
        A row for each ``covariate`` and each ``treatment`` and ``comparator`` of one ``class``;
        none if nothing is shared. ``estimate``, ``sd``, ``lower`` and ``upper`` describe the
        difference in their interactions, in the margin's units; ``prob_within`` is its posterior
        probability of lying within the ``margin``, ``route`` how the data identify it, and
        ``contraction`` the share of its prior variance that they remove. ``delta_dic`` is the
        freed model's DIC less the fit's, and ``status`` the worse of their diagnostics.
        ``finding`` is "alarm", "within margin" or "inconclusive", and ``verdict`` says why.

    Examples
    --------
    >>> check_sharing(fit_mlnmr(network, Model(interactions="class"), seed=1), margin=0.1)
    """
    if margin is not None and not 0 < margin < np.inf:
        raise InputError(f"margin must be a positive number, not {margin}")
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, not {level}")
    network, model = fit.network, fit.design.model
    if model.interactions == "independent" or not network.covariates:
        return pd.DataFrame(columns=COLUMNS)
    classes = network.classes
    pairs = [(a, b) for b, a in combinations(network.treatments, 2) if classes[a] == classes[b]]
    rows = []
    for name, freed, delta_dic in _freed_fits(fit, sampler) if pairs else []:
        exchanged = model.interactions == "exchangeable" and name not in model.free
        slot = 1 + network.covariates.index(name)
        routes = Evidence(network, Model() if exchanged else freed.design.model).slope_routes(slot)
        slopes = freed.design.treatments[:, slot] * network.covariate_units[slot - 1]
        statuses = fit.diagnostics.status, freed.diagnostics.status
        status = max(statuses, key=("passed", "unknown", "failed").index)
        for a, b in pairs:
            i, j = network.index(a), network.index(b)
            row = {"covariate": name, "class": classes[a], "treatment": a, "comparator": b}
            row |= {"route": routes[i, j], "delta_dic": delta_dic, "status": status}
            row |= _summary(freed, slopes[i] - slopes[j], margin, level, exchanged)
            finding, reason = _verdict(row, exchanged)
            rows.append(row | {"finding": finding, "verdict": reason})
    return pd.DataFrame(rows, columns=COLUMNS)


def _freed_fits(fit: Fit, sampler: Sampler | None) -> Iterator[tuple[str, Fit, float]]:
    """Yield each covariate, a fit in which its interactions may differ, and the change in DIC."""
    network, model = fit.network, fit.design.model
    # A residual deviance needs a saturated model, and cannot see a change in an estimated SD.
    criterion = dic if network.outcome == "survival" or fit.design.residual_sds else residual_dic
    shared = criterion(fit).dic if model.interactions == "class" else np.nan
    seeds = np.random.SeedSequence(fit.seed).generate_state(len(network.covariates)).tolist()
    for name, seed in zip(network.covariates, seeds, strict=True):
        if model.interactions == "exchangeable" or name in model.free:
            yield name, fit, np.nan
        else:
            wider = model.model_copy(update={"free": (*model.free, name)})
            freed = fit_mlnmr(network, wider, sampler, seed=seed)
            yield name, freed, criterion(freed).dic - shared


def _summary(
    fit: Fit, contrast: np.ndarray, margin: float | None, level: float, exchanged: bool
) -> dict[str, Any]:
    draws, prior_variance = fit.coefficients @ contrast, contrast**2 @ fit.design.prior_scale**2
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return {
        "estimate": draws.mean(),
        "sd": draws.std(ddof=1),
        "lower": lower,
        "upper": upper,
        "contraction": np.nan if exchanged else 1 - draws.var(ddof=1) / prior_variance,
        "margin": margin or np.nan,
        "prob_within": np.mean(np.abs(draws) <= margin) if margin else np.nan,
    }


def _verdict(row: dict[str, Any], exchanged: bool) -> tuple[str, str]:
    """Return the finding and its reason. Only a narrow posterior, earned from data, reassures."""
    if row["status"] == "failed":
        return "inconclusive", "The sampler failed its checks, so this says nothing."
    if row["route"] == "not identified":
        return "inconclusive", "Cannot be checked: the data do not identify this difference."
    caveat = " This rests on comparing trials." if row["route"] == "across trials" else ""
    narrow = row["prob_within"] > PROBABILITY
    if narrow and row["contraction"] >= LEAST_CONTRACTION:
        return "within margin", f"Any difference is very probably within the margin.{caveat}"
    if row["lower"] > 0 or row["upper"] < 0:
        return "alarm", f"Alarm: the interval excludes zero.{caveat}"
    if row["delta_dic"] < -DIC_CUT:
        return "alarm", (
            f"Alarm: freeing this covariate lowers DIC by {-row['delta_dic']:.1f}, "
            "though perhaps because of another pair."
        )
    if exchanged:
        reason = "the exchangeable model itself draws the interactions together"
    elif np.isnan(row["margin"]):
        reason = "no margin was declared, so the check's power is unknown"
    elif narrow:
        reason = "the prior, more than the data, keeps the difference within the margin"
    else:
        reason = (
            "a difference that matters is not ruled out (the posterior SD is "
            f"{row['sd'] / row['margin']:.1f} times the margin)"
        )
    return "inconclusive", f"No alarm, but no reassurance: {reason}."
