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
from itclab.errors import FitError, InputError
from itclab.methods import gates
from itclab.methods.adjust import gated, maic_contrast, outcome_model
from itclab.methods.effect import Effect, pooled
from itclab.methods.maic import weighted_contrast
from itclab.methods.overlap import check_overlap, matched_moments
from itclab.methods.trials import Pair, pairs
from itclab.numerics.families import link_of

NOTHING = Effect(np.zeros(()), np.zeros(()))
MISSING = Effect(np.array(np.nan), np.array(np.nan))
MIXED_ESTIMANDS = "conditional at the population's means, unlike a published effect"


@dataclass(frozen=True)
class Route:
    """The way from a treatment with individual data to an arm of an aggregate study.

    Attributes
    ----------
    own : list of Pair
        The trials of `treatment` against `via` that have individual data.
    published : Effect
        Of `comparator` against `via`, in the aggregate study.
    corrections : tuple of str
        What was done to keep that finite.
    """

    treatment: str
    comparator: str
    via: str
    own: list[Pair]
    published: Effect = NOTHING
    corrections: tuple[str, ...] = ()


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
    direct, fixes = {}, {}
    for key in trials:
        direct[key], fixes[key] = _published(trials[key], name)
    rows = []
    for a, b in combinations(network.treatments, 2):
        anchors = [c for c in network.treatments if (a, c) in direct and (b, c) in direct]
        if (a, b) in direct:
            rows.append((a, b, direct[a, b], "; ".join(["direct comparison", *fixes[a, b]])))
        elif anchors:
            via = min(anchors, key=lambda c: np.hypot(direct[a, c].se, direct[b, c].se))
            note = "; ".join([f"through {via}", *fixes[a, via], *fixes[b, via]])
            rows.append((a, b, direct[a, via].minus(direct[b, via]), note))
    return effect_table(rows, level)


def maic(
    network: Network,
    target: str | Population,
    link: str | None = None,
    level: float = 0.95,
    *,
    resamples: int = 500,
    seed: int | None = None,
) -> pd.DataFrame:
    """Return marginal effects in an aggregate study's population, by weighting patients.

    `target` names that study. Given any other population, only the trials with individual data
    can be carried there. The weights match its means, and the SDs of covariates that are not
    binary. If none can, the analysis is refused.
    Survival takes a weighted Cox regression, whose standard error
    is from a bootstrap and needs `seed`; other outcomes have a sandwich standard error.

    Examples
    --------
    >>> maic(Network("binary", ipd=ipd, agd=agd, covariates={"age": "normal"}), "FIXTURE")
    """
    name, population = link_of(network.outcome, link).name, _population(network, target)
    found = routes(network, target, name)
    check_overlap(network, own_trials(found), population)
    mean, sd = matched_moments(network, population)

    def carry(pair: Pair) -> tuple[Effect, str]:
        if network.outcome == "survival":
            if seed is None:
                raise InputError("MAIC for survival needs a seed, for its bootstrap")
            fit = maic_contrast(network, pair, population, resamples=resamples, seed=seed)
            failed = sum(fit.failures.values())
            return fit.effect, f"{failed} of {resamples} resamples failed" if failed else ""
        effect = weighted_contrast(*pair.patients(), mean, sd, name, pair.exposure(name))
        if np.isnan(effect.estimate):
            gates.require(pair.study, "no weights were found, or an arm's outcome does not vary")
        return gated(pair, effect, name), ""

    return effect_table(_carried(found, carry), level)


def stc(
    network: Network,
    target: str | Population,
    estimand: Literal["marginal", "conditional"] | None = None,
    link: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Return effects in an aggregate study's population, from an outcome regression.

    `target` is as in `maic`.
    ``marginal``, the default, averages the regression over that population (G-computation).
    ``conditional`` takes it at the population's means; unless the link is the identity, that is
    not the kind of effect that the aggregate study reports, and the comparison can be biased.
    Survival has only ``conditional``, and each row's note says so.
    """
    survival = network.outcome == "survival"
    if estimand not in (None, "marginal", "conditional"):
        raise InputError(f"estimand must be marginal or conditional, not {estimand}")
    if survival and estimand == "marginal":
        raise InputError("STC for survival is conditional only; maic gives a marginal effect")
    name, population = link_of(network.outcome, link).name, _population(network, target)
    population.check(network.margins)
    mean = population.means(network.covariates)
    rule = None if survival or estimand == "conditional" else network.rule(population)

    def carry(pair: Pair) -> tuple[Effect, str]:
        model = outcome_model(network, pair, name)
        return gated(pair, model.marginal(rule) if rule else model.conditional(mean), name), ""

    rows = _carried(routes(network, target, name), carry)
    if not rule and name != "identity" and isinstance(target, str):
        rows = [(*row[:3], f"{row[3]}; {MIXED_ESTIMANDS}") for row in rows]
    return effect_table(rows, level)


def two_stage_stc(
    network: Network, study: str, target: Population, link: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Return marginal effects in any target, against the treatments of an aggregate study.

    These are assumed to share their effect modifiers with the treatment that has individual data,
    and the target to share its baseline with that treatment's largest trial, which alone is used.
    """
    if network.outcome == "survival":
        raise InputError("two-stage STC is marginal, and STC for survival is conditional only")
    name = link_of(network.outcome, link).name
    source, rule = network.rule(network.population(study)), network.rule(target)
    rows = []
    for route in routes(network, study, name):
        pair = max(route.own, key=lambda pair: pair.n)
        try:
            model = outcome_model(network, pair, name)
            effect = model.marginal(rule)
            if route.comparator != route.via:
                effect = NOTHING.minus(model.two_stage(route.published, source, rule))
            effect, note = gated(pair, effect, name), _path(route, [pair])
        except FitError as error:
            effect, note = MISSING, str(error)
        rows.append((route.treatment, route.comparator, effect, note))
    return effect_table(rows, level)


def routes(network: Network, target: str | Population, link: str) -> list[Route]:
    """List the comparisons that individual data can make in a population."""
    if not network.covariates:
        raise InputError("population adjustment needs covariates")
    if isinstance(target, Population):
        own = _individual(network)
        if found := [Route(a, b, b, trials) for (a, b), trials in own.items() if a < b]:
            return found
        raise InputError("no trial with individual data compares two treatments")
    if network.arms_of(target)[0].x is not None:
        raise InputError(f"study {target} has individual data; name a study with aggregate data")
    if found := list(_routes(network, target, link)):
        return found
    raise InputError(
        f"no trial with individual data compares a new treatment with an arm of study {target}"
    )


def own_trials(found: list[Route]) -> list[Pair]:
    """Return the trials with individual data that these routes use, each once."""
    return list({id(pair): pair for route in found for pair in route.own}.values())


def _population(network: Network, target: str | Population) -> Population:
    return network.population(target) if isinstance(target, str) else target


def _individual(network: Network) -> dict[tuple[str, str], list[Pair]]:
    return {
        key: own
        for key, trials in pairs(network).items()
        if (own := [pair for pair in trials if pair.treated.x is not None])
    }


def _routes(network: Network, study: str, link: str) -> Iterator[Route]:
    arms = {arm.treatment: arm for arm in network.arms_of(study)}
    trials = _individual(network)
    for treatment in sorted(set(network.treatments) - set(arms)):
        own = {via: trials[treatment, via] for via in arms if (treatment, via) in trials}
        for comparator in sorted(arms) if own else []:
            if comparator in own:
                yield Route(treatment, comparator, comparator, own[comparator])
            else:
                via = max(own, key=lambda via: arms[via].n + sum(pair.n for pair in own[via]))
                published = _published([Pair(arms[comparator], arms[via])], link)
                yield Route(treatment, comparator, via, own[via], *published)


def _published(trials: list[Pair], link: str) -> tuple[Effect, tuple[str, ...]]:
    """Pool the trials' unadjusted effects, and say which were corrected."""
    effects, fixes = zip(*(pair.corrected(link) for pair in trials), strict=True)
    return pooled(effects), _remarks(trials, fixes)


def _remarks(trials: list[Pair], remarks: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        f"study {p.study}: {text}" for p, text in zip(trials, remarks, strict=True) if text
    )


def _carried(
    found: list[Route], carry: Callable[[Pair], tuple[Effect, str]]
) -> list[tuple[str, str, Effect, str]]:
    def attempt(pair: Pair) -> tuple[Effect, str]:
        try:
            return carry(pair)
        except FitError as error:
            return MISSING, str(error).removeprefix(f"study {pair.study}: ")

    own = {(route.treatment, route.via): route.own for route in found}
    carried = {key: [attempt(pair) for pair in own[key]] for key in own}
    rows = []
    for route in found:
        effects, remarks = zip(*carried[route.treatment, route.via], strict=True)
        note = "; ".join([_path(route, route.own), *_remarks(route.own, remarks)])
        rows.append(
            (route.treatment, route.comparator, pooled(effects).minus(route.published), note)
        )
    return rows


def _path(route: Route, used: list[Pair]) -> str:
    through = "" if route.via == route.comparator else f", through {route.via}"
    path = f"from {', '.join(pair.study for pair in used)}{through}"
    return "; ".join([path, *route.corrections])


def effect_table(rows: list[tuple[str, str, Effect, str]], level: float) -> pd.DataFrame:
    """Return each pair's effect and note as a table, in both directions."""
    both_ways = [*rows, *((b, a, NOTHING.minus(effect), note) for a, b, effect, note in rows)]
    return pd.DataFrame(
        [
            (a, b, *(np.asarray(x).item() for x in (*effect, *effect.interval(level))), note)
            for a, b, effect, note in sorted(both_ways, key=lambda row: row[:2])
        ],
        columns=["treatment", "comparator", "estimate", "se", "lower", "upper", "note"],
    )
