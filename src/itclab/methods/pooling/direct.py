"""A meta-analysis of each pair of treatments that trials compare, each with a tau of its own."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from itclab.data.network import Network
from itclab.errors import FitError, InputError
from itclab.methods.effect import Effect
from itclab.methods.pooling.edges import Edges, remarks_on
from itclab.methods.pooling.heterogeneity import NONE, PREDICTION, Heterogeneity
from itclab.methods.pooling.legs import Evidence, Leg
from itclab.methods.pooling.linearisation import linearised
from itclab.methods.trials import Pair

PAIR, NUMBERS = ["treatment", "comparator"], ["estimate", "se", "lower", "upper"]
TRIALS = [*PAIR, "study", *NUMBERS, "weight", "note"]
POOLED = [*PAIR, "trials", *NUMBERS, *PREDICTION, "tau", "i2", "q", "df", "p_value", "note"]
NO_EVENTS = "left out, as these arms have no events, or nothing but events"


class DirectComparisons(NamedTuple):
    """Two tables, by ``treatment`` and ``comparator``, on the link scale.

    Attributes
    ----------
    trials : DataFrame
        Each ``study``'s own ``estimate``, ``se``, ``lower`` and ``upper``, its share of the
        ``weight``, and a ``note``.
    pooled : DataFrame
        The number of ``trials`` that are pooled, their effect, any prediction limits, and ``tau``,
        ``i2`` and Cochran's ``q`` with its ``df`` and ``p_value``. Tau is estimated, and shown,
        even if the effects are fixed.
    """

    trials: pd.DataFrame
    pooled: pd.DataFrame


def direct_comparisons(
    network: Network,
    link: str | None = None,
    level: float = 0.95,
    *,
    treatment_effects: str | None = None,
    reference: str | None = None,
) -> DirectComparisons:
    """Pool the trials of each pair of treatments apart, without adjustment.

    Parameters
    ----------
    network, link, level, treatment_effects
        As in `bucher`, but each pair has its own tau, and one trial has none.
    reference : str, optional
        The comparator of the pairs that have it. By default, the network's anchor.

    Returns
    -------
    DirectComparisons

    References
    ----------
    Higgins JPT, Thompson SG (2002). Quantifying heterogeneity in a meta-analysis. Stat Med 21,
    1539-1558.

    Examples
    --------
    >>> direct_comparisons(network).pooled.set_index("treatment").trials.to_dict()
    {'Drug A': 1, 'Drug B': 1, 'Drug C': 2}
    """
    evidence = Evidence(network, network.kind.link(link).name)
    random = network.treatment_effects(treatment_effects) == "random"
    last = network.treatments[network.index(reference or network.anchor)]
    trials, pooled = [], []
    for key in combinations(sorted(network.treatments, key=lambda name: name == last), 2):
        if pairs := evidence.trials.get(key):
            labels = dict(zip(PAIR, key, strict=True))
            own, mean = _meta_analysis(evidence, pairs, random, level)
            trials += [labels | {"study": study} | row for study, row in own.items()]
            pooled.append(labels | mean)
    return DirectComparisons(
        pd.DataFrame(trials, columns=TRIALS), pd.DataFrame(pooled, columns=POOLED)
    )


def _meta_analysis(
    evidence: Evidence, pairs: Sequence[Pair], random: bool, level: float
) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """Return each study's row, and the pooled one."""
    rows: dict[str, dict[str, Any]] = {pair.study: {"note": NO_EVENTS} for pair in pairs}
    usable = []
    for pair in pairs:
        try:
            evidence.edges([pair])
            usable.append(pair)
        except InputError as error:
            rows[pair.study]["note"] = str(error)
    edges = [e for e in evidence.edges(usable) if not e.events or e.events.ordering.any()]
    for own in edges:
        effect = _effect(own)
        rows[own.study] = _numbers(effect, effect.interval(level)) | {
            "note": "; ".join(own.remarks)
        }
    if not edges:
        return rows, {"trials": 0, "note": "no trial gives an estimate"}
    x = np.ones((len(edges), 1))
    try:
        working = linearised(x, edges, None)
        spread = Heterogeneity.estimated(x, working, evidence.link)
        used, working = (spread, working) if random else (NONE, linearised(x, edges, 0.0))
    except FitError as error:
        return rows, {"trials": 0, "note": str(error)}
    effects = [_effect(own) for own in working]
    mean, between, _ = Leg.of(effects, used.tau)
    for own, effect in zip(working, effects, strict=True):
        rows[own.study]["weight"] = mean.se**2 / (effect.se**2 + used.tau**2)
    pooled = _numbers(mean, used.interval(mean, between, level))
    pooled |= {key: float(limit) for key, limit in used.prediction(mean, between, level).items()}
    if spread.df:
        pooled |= spread.statistics | {"p_value": chdtrc(spread.df, spread.q)}
    return rows, pooled | {"trials": len(edges), "note": "; ".join(remarks_on(working))}


def _effect(edges: Edges) -> Effect:
    return Effect(edges.estimates[0], np.sqrt(edges.covariance[0, 0]))


def _numbers(effect: Effect, limits: Sequence[np.ndarray]) -> dict[str, Any]:
    return dict(zip(NUMBERS, map(float, [*effect, *limits]), strict=True))
