"""What MAIC's weights do to a trial: balance, evenness, and the effect of capping them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from itclab.data.arms import Arm
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjust import weight_diagnostics
from itclab.methods.adjustment import gates
from itclab.methods.maic import maic_weights
from itclab.methods.overlap import balance_table, check_overlap, matched_moments
from itclab.methods.trials import Pair, covariates_of
from itclab.numerics.links import LINKS
from itclab.numerics.rounding import regular_grid

MOST_WEIGHTS = 2000
MOST_BINS, PATIENTS_A_BIN = 15, 10
WHOSE = ["study", "treatment", "comparator"]
PERCENTILES = (100, 99, 97.5, 95, 90)  # the first caps nothing


def weighting_report(
    network: Network,
    arms: Sequence[Arm],
    target: Population,
    link: str | None = None,
    *,
    ids: Mapping[tuple[str, str], np.ndarray] | None = None,
) -> dict[str, pd.DataFrame]:
    """Weight one arm, or a treated arm and its control together, and describe the weights.

    Parameters
    ----------
    network : Network
    arms : sequence of Arm
        One or two of a study with individual data.
    target : Population
    link : str, optional
        By default, the outcome's usual one.
    ids : mapping, optional
        By study and treatment, the identifier of each patient.

    Returns
    -------
    dict of DataFrame
        Each starts with ``study``, ``treatment`` and ``comparator``, which is empty for one arm.

        ``balance``
            That of `balance_table`.
        ``weights``
            Each ``weight`` relative to their mean, by ``quantile``: at most 2,000, evenly spaced.
            Given `ids` by arm, which may be empty, every patient's with their ``arm`` and ``id``.
        ``diagnostics``
            One row, from `weight_diagnostics`.
        ``trimming``
            For each ``percentile``: the ``cap``, the number of patients ``capped``, and the
            ``estimate``, ``ess`` and ``worst_imbalance`` that result. The estimate is the trial's
            own link-scale contrast, or one arm's link-scale mean (for survival, its log rate).

    Raises
    ------
    InputError
        If no weights exist.
    FitError
        If none are found.

    References
    ----------
    Signorovitch JE and others (2010). Comparative effectiveness without head-to-head trials.
    Pharmacoeconomics 28, 935-945.

    Examples
    --------
    >>> tables = weighting_report(network, network.arms_of("ASPEN"), clinic)
    >>> tables["diagnostics"][["n", "ess"]].round()
         n    ess
    0  500  121.0
    """
    if len(arms) not in (1, 2) or len({arm.study for arm in arms}) > 1:
        raise InputError("weights are for one or two arms of one study")
    if not network.covariates:
        raise InputError("population adjustment needs covariates")
    link, x = network.kind.link(link).name, covariates_of(arms)
    check_overlap(network, [arms], target)
    weights, found = maic_weights(x, *matched_moments(network, target))
    if not found:
        gates.require(arms[0].study, gates.NO_WEIGHTS)
    balance, relative = balance_table(network, x, weights, target), weights * len(x)
    quantiles = np.linspace(0, 1, min(len(x), MOST_WEIGHTS))
    trimming = []
    for percentile, cap in zip(PERCENTILES, np.percentile(relative, PERCENTILES), strict=True):
        capped = np.minimum(relative, cap)
        left = weight_diagnostics(capped / capped.sum(), balance_table(network, x, capped, target))
        trimming.append(
            {"percentile": percentile, "cap": cap, "capped": np.sum(relative > cap)}
            | {"estimate": _estimate(arms, capped, link)}
            | {name: left[name] for name in ("ess", "worst_imbalance")}
        )
    tables = {
        "balance": balance,
        "weights": pd.DataFrame(
            {"quantile": quantiles, "weight": np.quantile(relative, quantiles)}
        ),
        "diagnostics": pd.DataFrame([weight_diagnostics(weights, balance)]),
        "trimming": pd.DataFrame(trimming),
    }
    if ids is not None:
        patients = pd.concat(
            [_patients(arm, ids.get(arm.label)) for arm in arms], ignore_index=True
        )
        tables["weights"] = patients.assign(weight=relative)
    labels = {"study": arms[0].study, "treatment": arms[0].treatment}
    labels["comparator"] = arms[1].treatment if len(arms) == 2 else ""
    return {name: table.assign(**labels)[[*labels, *table]] for name, table in tables.items()}


def weight_histogram(weights: pd.DataFrame) -> pd.DataFrame:
    """Count the ``patients`` of one weighting whose weights lie from ``lower`` up to ``upper``."""
    bins = int(np.clip(len(weights) // PATIENTS_A_BIN, 2, MOST_BINS))
    width = regular_grid(max(weights.weight.max(), 2), bins)[1]
    counts = np.bincount((weights.weight / width + 1e-9).astype(int))
    edges = np.round(width * np.arange(len(counts) + 1), 9)
    columns = {"lower": edges[:-1], "upper": edges[1:], "patients": counts}
    return pd.DataFrame(weights[WHOSE].iloc[0].to_dict() | columns)


def _patients(arm: Arm, ids: np.ndarray | None) -> pd.DataFrame:
    return pd.DataFrame({"arm": arm.treatment, "id": ids}, range(len(arm.size)))


def _estimate(arms: Sequence[Arm], weights: np.ndarray, link: str) -> float:
    if len(arms) == 2:
        estimate = Pair(arms[0], arms[1]).weighted(weights, link).estimate
    else:
        mean = np.average(arms[0].response, weights=weights * arms[0].size)
        with np.errstate(divide="ignore"):
            estimate = LINKS[link].forward(mean)
    return float(estimate) if np.isfinite(estimate) else np.nan
