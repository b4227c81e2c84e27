"""What MAIC's weights do to a trial: balance, evenness, and the effect of capping them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from itclab.data.arms import Arm
from itclab.data.covariates.quantiles import QUANTILES
from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.adjust import weight_diagnostics
from itclab.methods.adjustment import gates
from itclab.methods.adjustment.pooled_arms import PooledArm, studies_of
from itclab.methods.matching import Match, Matching, summaries_of
from itclab.methods.overlap import balance_table, check_overlap
from itclab.methods.trials import Pair, arm_mean, covariates_of
from itclab.numerics.resampling import effective_size
from itclab.numerics.rounding import regular_grid

MOST_WEIGHTS = 2000
MOST_BINS, PATIENTS_A_BIN = 15, 10
WHOSE = ["study", "treatment", "comparator"]
ENDS = {"min", "max"}  # shown together, since they are rounded by the range between them
BASELINE = ["covariate", "summary", "level", "published", "before", "after", "matched"]
BASELINE += ["share_before", "share_after"]
PERCENTILES = (100, 99, 97.5, 95, 90)  # the first caps nothing


def weighting_report(
    network: Network,
    arms: Sequence[Arm],
    target: Population,
    link: str | None = None,
    *,
    match: Match | None = None,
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
    match : mapping, optional
        The summaries to match, as in `itclab.methods.anchored.maic`.
    ids : mapping, optional
        By study and treatment, the identifier of each patient.

    Returns
    -------
    dict of DataFrame
        Each starts with ``study``, ``treatment`` and ``comparator``, which is empty for one arm.

        ``baseline``
            That of `baseline_table`.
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
    network.kind.require_one_response()
    link, x = network.kind.link(link).name, covariates_of(arms)
    check_overlap(network, [arms], target, match)
    matching = Matching.of(network, target, match)
    (weights, found), target = matching.weights(x), matching.target
    if not found:
        gates.require(arms[0].study, gates.NO_WEIGHTS)
    balance, relative = balance_table(network, x, weights, target), weights * len(x)
    quantiles = np.linspace(0, 1, min(len(x), MOST_WEIGHTS))
    trimming = []
    caps = np.percentile(relative[relative > 0], PERCENTILES)
    for percentile, cap in zip(PERCENTILES, caps, strict=True):
        capped = np.minimum(relative, cap)
        left = weight_diagnostics(capped / capped.sum(), balance_table(network, x, capped, target))
        trimming.append(
            {"percentile": percentile, "cap": cap, "capped": np.sum(relative > cap)}
            | {"estimate": _estimate(arms, capped, link)}
            | {name: left[name] for name in ("ess", "worst_imbalance")}
        )
    tables = {
        "baseline": baseline_table(network, x, weights, matching),
        "balance": balance,
        "weights": pd.DataFrame(
            {"quantile": quantiles, "weight": np.quantile(relative, quantiles)}
        ),
        "diagnostics": pd.DataFrame([weight_diagnostics(weights, balance)]),
        "trimming": pd.DataFrame(trimming),
    }
    if ids is not None:
        patients = pd.concat([_patients(arm, ids) for arm in arms], ignore_index=True)
        tables["weights"] = patients.assign(weight=relative)
    labels = {"study": arms[0].study, "treatment": arms[0].treatment}
    labels["comparator"] = arms[1].treatment if len(arms) == 2 else ""
    return {name: table.assign(**labels)[[*labels, *table]] for name, table in tables.items()}


def baseline_table(
    network: Network, x: np.ndarray, weights: np.ndarray, matching: Matching
) -> pd.DataFrame:
    """Return a row for each ``covariate`` and ``summary`` that the target reports.

    It has the ``published`` value, ours ``before`` and ``after`` weighting, and whether it was
    ``matched``. For a quantile, ``share_before`` and ``share_after`` are the weight at or below the
    published value (below it, for a minimum). A covariate that is not reported has its usual
    summaries. Every row has the patients ``analysed``, those ``weighted`` above 0, and the ``ess``.
    """
    rows, both = [], {"before": np.full(len(x), 1 / len(x)), "after": weights}
    for name, kind in network.kinds.items():
        cells = summaries_of(network, matching.target, name)
        shown = {cell.name for cell in cells if kind.labelled or not np.isnan(cell.value)}
        shown = (shown or {"mean", "sd"}) | (ENDS if shown & ENDS and not kind.binary else set())
        matched = {cell.name for cell in matching.summaries if cell.covariate == name}
        if kind.labelled and len(matched) == len(cells) - 1:
            matched = shown  # the last share follows from the others
        for cell in (cell for cell in cells if cell.name in shown):
            row = {"covariate": name, "summary": cell.name, "level": "", "published": cell.value}
            if kind.binary:
                row |= {"summary": "share", "level": cell.name * kind.labelled}
            row |= {when: cell.observed(x, w) for when, w in both.items()}
            row["matched"] = cell.name in matched
            if row["summary"] in QUANTILES and cell.name in cell.given:
                below = cell.excess(x) + QUANTILES[cell.name]
                row |= {f"share_{when}": w @ below for when, w in both.items()}
            rows.append(row)
    table = pd.DataFrame(rows, columns=BASELINE)
    return table.assign(
        analysed=len(x), weighted=np.sum(weights > 0), ess=float(effective_size(weights))
    )


def weight_histogram(weights: pd.DataFrame) -> pd.DataFrame:
    """Count the ``patients`` of one weighting whose weights lie from ``lower`` up to ``upper``."""
    bins = int(np.clip(len(weights) // PATIENTS_A_BIN, 2, MOST_BINS))
    width = regular_grid(max(weights.weight.max(), 2), bins)[1]
    counts = np.bincount((weights.weight / width + 1e-9).astype(int))
    edges = np.round(width * np.arange(len(counts) + 1), 9)
    columns = {"lower": edges[:-1], "upper": edges[1:], "patients": counts}
    return pd.DataFrame(weights[WHOSE].iloc[0].to_dict() | columns)


def _patients(arm: Arm, ids: Mapping[tuple[str, str], np.ndarray]) -> pd.DataFrame:
    found = [ids[key] for study in studies_of(arm) if (key := (study, arm.treatment)) in ids]
    columns = {"arm": arm.treatment, "id": np.concatenate(found) if found else None}
    # An id need be unique only within its own trial.
    columns |= {"source": arm.studies} if isinstance(arm, PooledArm) else {}
    return pd.DataFrame(columns, range(len(arm.size)))


def _estimate(arms: Sequence[Arm], weights: np.ndarray, link: str) -> float:
    if len(arms) == 2:
        estimate = Pair(arms[0], arms[1]).weighted(weights, link).estimate
    else:
        estimate = arm_mean(arms[0], weights, link)
    return float(estimate) if np.isfinite(estimate) else np.nan
