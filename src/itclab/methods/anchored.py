"""Anchored indirect comparisons on a network: Bucher's, MAIC and STC.

Each returns a row for every ordered pair of treatments that it compares, on the link scale.
Where several trials make one comparison they are pooled by inverse variance, and where several
comparators could anchor it, the best informed one does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from itclab.data.network import Network
from itclab.data.population import Population
from itclab.errors import InputError
from itclab.methods.effect import Effect, pooled
from itclab.methods.maic import weighted_contrast
from itclab.methods.stc import OutcomeModel
from itclab.methods.trials import Pair, pairs
from itclab.numerics.families import link_of

NOTHING = Effect(np.zeros(()), np.zeros(()))
NO_REGRESSION = "the regression is separated, or a covariate does not vary within an arm"


@dataclass(frozen=True)
class Route:
    """The way from a treatment with individual data to an arm of an aggregate study.

    Attributes
    ----------
    own : list of Pair
        The trials of `treatment` against `via` that have individual data.
    published : Effect
        Of `comparator` against `via`, in the aggregate study.
    """

    treatment: str
    comparator: str
    via: str
    own: list[Pair]
    published: Effect


def bucher(network: Network, link: str | None = None, level: float = 0.95) -> pd.DataFrame:
    """Compare treatments without adjustment: directly, or else through a common comparator.

    Returns
    -------
    DataFrame
        ``treatment``, ``comparator``, ``estimate``, ``se``, ``lower``, ``upper`` and ``note``.

    Examples
    --------
    >>> bucher(Network("binary", agd=agd))
    """
    name, trials = link_of(network.outcome, link).name, pairs(network)
    direct = {key: pooled([pair.unadjusted(name) for pair in trials[key]]) for key in trials}
    rows = []
    for a, b in combinations(network.treatments, 2):
        anchors = [c for c in network.treatments if (a, c) in direct and (b, c) in direct]
        if (a, b) in direct:
            rows.append((a, b, direct[a, b], "direct comparison"))
        elif anchors:
            via = min(anchors, key=lambda c: np.hypot(direct[a, c].se, direct[b, c].se))
            rows.append((a, b, direct[a, via].minus(direct[b, via]), f"through {via}"))
    return _table(rows, level)


def maic(
    network: Network, study: str, link: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Return marginal effects in an aggregate study's population, by weighting patients.

    The weights match the study's means, and the SDs of covariates that are not binary.

    Examples
    --------
    >>> maic(Network("binary", ipd=ipd, agd=agd, covariates={"age": "normal"}), "FIXTURE")
    """
    name, target = link_of(network.outcome, link).name, network.population(study)
    mean = target.means(network.covariates)
    sd = np.where(network.binary, np.nan, target.sds(network.covariates))
    return _carried(
        routes(network, study, name),
        lambda pair: weighted_contrast(*pair.patients(), mean, sd, name),
        "no weights match the population, or a weighted arm's outcome does not vary",
        level,
    )


def stc(
    network: Network,
    study: str,
    estimand: Literal["marginal", "conditional"] = "marginal",
    link: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Return effects in an aggregate study's population, from an outcome regression.

    ``marginal`` averages the regression over that population (G-computation). ``conditional``
    takes it at the population's means; on a logit or probit link that is not the kind of
    effect that the aggregate study reports, and the comparison is biased.
    """
    if estimand not in ("marginal", "conditional"):
        raise InputError(f"estimand must be marginal or conditional, not {estimand}")
    name, rule = link_of(network.outcome, link).name, network.rule(network.population(study))

    def carry(pair: Pair) -> Effect:
        model = OutcomeModel.fit(*pair.patients(), name)
        return model.marginal(rule) if estimand == "marginal" else model.conditional(rule.mean)

    return _carried(routes(network, study, name), carry, NO_REGRESSION, level)


def two_stage_stc(
    network: Network, study: str, target: Population, link: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Return marginal effects in any target, against the treatments of an aggregate study.

    These are assumed to share their effect modifiers with the treatment that has individual data,
    and the target to share its baseline with that treatment's largest trial, which alone is used.
    """
    name = link_of(network.outcome, link).name
    source, rule = network.rule(network.population(study)), network.rule(target)
    rows = []
    for route in routes(network, study, name):
        pair = max(route.own, key=lambda pair: pair.n)
        model = OutcomeModel.fit(*pair.patients(), name)
        effect = model.marginal(rule)
        if route.comparator != route.via:
            effect = NOTHING.minus(model.two_stage(route.published, source, rule))
        note = NO_REGRESSION if np.isnan(effect.estimate) else _path(route, [pair])
        rows.append((route.treatment, route.comparator, effect, note))
    return _table(rows, level)


def routes(network: Network, study: str, link: str) -> list[Route]:
    """List the comparisons that individual data can make in an aggregate study's population."""
    if not network.covariates:
        raise InputError("population adjustment needs covariates")
    if network.arms_of(study)[0].x is not None:
        raise InputError(f"study {study} has individual data; name a study with aggregate data")
    if found := list(_routes(network, study, link)):
        return found
    raise InputError(
        f"no trial with individual data compares a new treatment with an arm of study {study}"
    )


def _routes(network: Network, study: str, link: str) -> Iterator[Route]:
    arms = {arm.treatment: arm for arm in network.arms_of(study)}
    trials = pairs(network)
    for treatment in sorted(set(network.treatments) - set(arms)):
        own = {
            via: individual
            for via in arms
            if (
                individual := [
                    p for p in trials.get((treatment, via), []) if p.treated.x is not None
                ]
            )
        }
        for comparator in sorted(arms) if own else []:
            if comparator in own:
                yield Route(treatment, comparator, comparator, own[comparator], NOTHING)
            else:
                via = max(own, key=lambda via: arms[via].n + sum(pair.n for pair in own[via]))
                published = Pair(arms[comparator], arms[via]).unadjusted(link)
                yield Route(treatment, comparator, via, own[via], published)


def _carried(
    found: list[Route], carry: Callable[[Pair], Effect], failure: str, level: float
) -> pd.DataFrame:
    own = {(route.treatment, route.via): route.own for route in found}
    carried = {key: [carry(pair) for pair in own[key]] for key in own}
    rows = []
    for route in found:
        effects = carried[route.treatment, route.via]
        failed = [p.study for p, e in zip(route.own, effects, strict=True) if np.isnan(e.estimate)]
        note = f"study {', '.join(failed)}: {failure}" if failed else _path(route, route.own)
        rows.append(
            (route.treatment, route.comparator, pooled(effects).minus(route.published), note)
        )
    return _table(rows, level)


def _path(route: Route, used: list[Pair]) -> str:
    through = "" if route.via == route.comparator else f", through {route.via}"
    return f"from {', '.join(pair.study for pair in used)}{through}"


def _table(rows: list[tuple[str, str, Effect, str]], level: float) -> pd.DataFrame:
    both_ways = [*rows, *((b, a, NOTHING.minus(effect), note) for a, b, effect, note in rows)]
    return pd.DataFrame(
        [
            (a, b, *(np.asarray(x).item() for x in (*effect, *effect.interval(level))), note)
            for a, b, effect, note in sorted(both_ways, key=lambda row: row[:2])
        ],
        columns=["treatment", "comparator", "estimate", "se", "lower", "upper", "note"],
    )
