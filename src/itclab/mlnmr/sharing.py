"""Check the shared effect modifier assumption, and say how much the check could see."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from itclab.data.arms import ContrastArm, PatientArm
from itclab.data.linking import single_arms
from itclab.data.network import Network
from itclab.errors import InputError, check_level
from itclab.mlnmr.criteria import dic, residual_dic
from itclab.mlnmr.fit import Fit, fit_mlnmr
from itclab.mlnmr.model.evidence import Evidence
from itclab.mlnmr.model.terms import modifier_columns
from itclab.mlnmr.settings import Model, Sampler

DIC_CUT = 5  # a larger fall in DIC raises an alarm
PROBABILITY = 0.95  # of lying within the margin, above which a difference counts as small
LEAST_CONTRACTION = 0.5  # below this, a narrow posterior owes more to the prior than to the data
COLUMNS = [
    *("covariate", "class", "treatment", "comparator", "route", "delta_dic", "estimate", "sd"),
    *(
        "lower",
        "upper",
        "variance_removed",
        "margin",
        "prob_within",
        "status",
        "finding",
        "verdict",
    ),
]


def check_sharing(
    fit: Fit,
    margin: float | None,
    sampler: Sampler | None = None,
    level: float = 0.95,
    progress: Callable[[str], None] = lambda step: None,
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
    level : float, default 0.95
        The probability of the equal-tailed credible intervals.
    progress : callable, optional
        It is told of each covariate as its turn comes.

    Returns
    -------
    DataFrame
        A row for each ``covariate`` and each ``treatment`` and ``comparator`` of one ``class``;
        none if nothing is shared. ``estimate``, ``sd``, ``lower`` and ``upper`` describe the
        difference in their interactions, in the margin's units; ``prob_within`` is its posterior
        probability of lying within the ``margin``, ``route`` how the data identify it, and
        ``variance_removed`` the share of its prior variance that they remove. ``delta_dic`` is the
        freed model's DIC less the fit's, and ``status`` the worse of their diagnostics.
        ``finding`` is "alarm", "within margin" or "inconclusive", and ``verdict`` says why.
        A difference that the data do not identify has no numbers.

    References
    ----------
    Phillippo DM, Dias S, Ades AE, and others (2023). Validating the assumptions of population
    adjustment: application of multilevel network meta-regression to a network of treatments for
    plaque psoriasis. Medical Decision Making 43, 53–67.

    Examples
    --------
    >>> table = check_sharing(fit, margin=0.3, sampler=Sampler(draws=500))
    >>> table.query("covariate == 'age'")[["treatment", "comparator", "route", "finding"]]
      treatment comparator          route       finding
    0    Drug B     Drug A  within trials  inconclusive
    1    Drug C     Drug A  across trials  inconclusive
    2    Drug C     Drug B  across trials  inconclusive
    """
    if margin is not None and not 0 < margin < np.inf:
        raise InputError(f"margin must be a positive number, not {margin}")
    check_level(level)
    network, model = fit.network, fit.design.model
    if model.interactions == "independent" or not network.covariates:
        return pd.DataFrame(columns=COLUMNS)
    classes = network.classes
    pairs = [(a, b) for b, a in combinations(network.treatments, 2) if classes[a] == classes[b]]
    exchanged = model.interactions == "exchangeable"
    evidence = Evidence(network, model.model_copy(update={"interactions": "independent"}))
    refits, rows = _Refits(fit, sampler), []
    # A categorical covariate's columns are freed together.
    declared = [name for name, kind in network.kinds.items() for _ in kind.columns(name)]
    for slot in (np.flatnonzero(modifier_columns(network, model)) + 1).tolist():
        name, column = declared[slot - 1], network.covariates[slot - 1]
        progress(f"Checking whether {column}'s interactions are shared")
        if not exchanged:
            evidence = Evidence(network, _freeing(model, name))
        routes, shrunk = evidence.slope_routes(slot), exchanged and name not in model.free
        for a, b in pairs:
            row: dict[str, Any] = {"covariate": column, "class": classes[a], "treatment": a}
            row |= {"comparator": b, "route": routes[network.index(a), network.index(b)]}
            row["margin"] = margin or np.nan
            if row["route"] != "not identified":
                freed, row["delta_dic"], row["status"] = refits.freed(name)
                slopes, index = freed.design.treatments[:, slot], freed.network.index
                contrast = (slopes[index(a)] - slopes[index(b)]) * network.covariate_units[slot - 1]
                row |= _summary(freed, contrast, margin, level, shrunk)
            row["finding"], row["verdict"] = _verdict(row, shrunk)
            rows.append(row)
    return pd.DataFrame(rows, columns=COLUMNS)


class _Refits:
    """The fits that a check needs, each made once and only if asked for."""

    def __init__(self, fit: Fit, sampler: Sampler | None) -> None:
        self.fit, self.sampler, self.model = fit, sampler, fit.design.model
        self.made: dict[str, tuple[Fit, float, str]] = {}

    def freed(self, name: str) -> tuple[Fit, float, str]:
        """Return a fit in which this covariate is free, the change in DIC, and the worse status."""
        if self.model.interactions == "exchangeable" or name in self.model.free:
            return self.fit, np.nan, self.fit.diagnostics.status
        if name not in self.made:
            shared, shared_dic = self.shared
            seed = int(np.random.SeedSequence([shared.seed, *name.encode()]).generate_state(1)[0])
            freed = fit_mlnmr(
                shared.design.given, _freeing(self.model, name), self.sampler, seed=seed
            )
            statuses = shared.diagnostics.status, freed.diagnostics.status
            status = max(statuses, key=("passed", "unknown", "failed").index)
            self.made[name] = freed, _dic(freed) - shared_dic, status
        return self.made[name]

    @cached_property
    def shared(self) -> tuple[Fit, float]:
        """The model that shares, fitted to the same arms as the others, and its DIC."""
        if _informative((fit := self.fit).network) is not fit.network:
            fit = fit_mlnmr(_informative(fit.design.given), self.model, self.sampler, seed=fit.seed)
        return fit, _dic(fit)


def _freeing(model: Model, name: str) -> Model:
    return model.model_copy(update={"free": (*model.free, name)})


def _dic(fit: Fit) -> float:
    # A residual deviance needs a saturated model, and cannot see a change in an estimated SD.
    plain = fit.network.kind.timed or fit.design.residual_sds
    return (dic if plain else residual_dic)(fit).dic


def _informative(network: Network) -> Network:
    """Leave out each aggregate arm that is its treatment's only one.

    Its treatment effect fits it whatever the interactions, so it says nothing of them; and a
    freed slope would leave a curved ridge that is very slow to sample.
    """
    if network.components or network.kind.timed or single_arms(network):
        return network
    arms = Counter(arm.treatment for arm in network.arms)
    kept = [arm for arm in network.arms if isinstance(arm, PatientArm) or arms[arm.treatment] > 1]
    if any(isinstance(arm, ContrastArm) for arm in network.arms):
        return network  # an arm that is left out may be correlated with others, or lend a baseline
    if len(kept) == len(network.arms):
        return network
    studies = Counter(arm.study for arm in kept)
    return network.of_arms([arm for arm in kept if studies[arm.study] > 1])


def _summary(
    fit: Fit, contrast: np.ndarray, margin: float | None, level: float, exchanged: bool
) -> dict[str, Any]:
    draws = fit.coefficients @ contrast
    prior_variance = np.sum((contrast @ fit.design.prior_root) ** 2)
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return {
        "estimate": draws.mean(),
        "sd": draws.std(ddof=1),
        "lower": lower,
        "upper": upper,
        "variance_removed": np.nan if exchanged else 1 - draws.var(ddof=1) / prior_variance,
        "prob_within": np.mean(np.abs(draws) <= margin) if margin else np.nan,
    }


def _verdict(row: dict[str, Any], exchanged: bool) -> tuple[str, str]:
    """Return the finding and its reason. Only a narrow posterior, earned from data, reassures."""
    if row["route"] == "not identified":
        return "inconclusive", "Cannot be checked: the data do not identify this difference."
    if row["status"] == "failed":
        return "inconclusive", "The sampler failed its checks, so this says nothing."
    caveat = " This rests on comparing trials." if row["route"] == "across trials" else ""
    narrow = row["prob_within"] > PROBABILITY
    if narrow and row["variance_removed"] >= LEAST_CONTRACTION:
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
