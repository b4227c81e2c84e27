"""Bucher's comparison, the bridge, MAIC and STC, as an analysis runs them."""

from math import perm
from typing import Any, Literal

import pandas as pd

from itclab.analysis.plan import Destination
from itclab.analysis.results import Results
from itclab.errors import InputError
from itclab.methods import anchored, component, unanchored
from itclab.methods.bridge import Bridge, fit_bridge
from itclab.methods.weighting import weighting_report

ELSEWHERE = (
    "only trials with individual data can be carried to this population, so a treatment that "
    "lacks such data is compared only in its own trial's population"
)
TOO_FAR = "treatments that share neither a trial nor a comparator are not compared"
NO_ANCHOR = (
    "this study's treatments are left out, as no trial with individual data is anchored to it"
)


def run_bucher(results: Results) -> None:
    """Compare treatments directly, or through one common comparator."""
    settings = results.problem.settings
    with results.estimating("bucher", "", "marginal") as found:
        found.append(anchored.bucher(results.problem.network, settings.link, settings.level))
        if found[0].empty:
            raise InputError("no trial compares two treatments")
        if len(found[0]) < perm(len(results.problem.network.treatments), 2):
            results.remark("bucher", "", "comparisons", TOO_FAR)


def run_bridge(results: Results) -> None:
    """Pool every study's contrasts, unadjusted."""
    network, settings = results.problem.network, results.problem.settings
    with results.estimating("bridge", "", "marginal") as found:
        if not network.anchored and any(len(network.arms_of(s)) < 2 for s in network.studies):
            raise InputError("a study with one arm has no contrast to pool")
        bridge = fit_bridge(network, settings.treatment_effects or "random", link=settings.link)
        found.append(_bridged(results, bridge, "bridge", ""))


def run_adjusted(results: Results, method: Literal["maic", "stc"], place: Destination) -> None:
    """Carry the individual data to one population."""
    network = results.problem.network
    if not network.anchored:
        _unanchored(results, method, place)
    elif network.components:
        _pooled(results, method, place)
    else:
        _anchored(results, method, place)
    for arms in place.weighted if method == "maic" else []:
        with results.attempting(method, place.name, "weights"):
            tables = weighting_report(
                network, arms, place.population, results.problem.settings.link
            )
            for name, table in tables.items():
                results.add(f"maic_{name}", table, target=place.name)


def _anchored(results: Results, method: str, place: Destination) -> None:
    network, settings = results.problem.network, results.problem.settings
    target, options = place.study or place.population, _options(results, method)
    if place.weighted and not place.study and any(arm.x is None for arm in network.arms):
        own = results.problem.targets[place.name].study
        published = own and network.arms_of(own)[0].x is None
        results.remark(method, place.name, "population", NO_ANCHOR if published else ELSEWHERE)
    if method == "maic":
        with results.estimating(method, place.name, "marginal") as found:
            found.append(anchored.maic(network, target, level=settings.level, **options))
        return
    estimands: list[Literal["marginal", "conditional"]] = ["marginal", "conditional"]
    for estimand in estimands[network.outcome == "survival" :]:
        with results.estimating(method, place.name, estimand) as found:
            found.append(anchored.stc(network, target, estimand, settings.link, settings.level))


def _unanchored(results: Results, method: str, place: Destination) -> None:
    network, settings = results.problem.network, results.problem.settings
    compare = unanchored.unanchored_maic if method == "maic" else unanchored.unanchored_stc
    with results.estimating(method, place.name, "marginal") as found:
        if not place.study:
            raise InputError(
                "an unanchored comparison needs individual data, and refers only to the "
                "population of a study without it"
            )
        options = _options(results, "maic")
        found.append(compare(network, place.study, level=settings.level, **options))
        results.add(
            "tipping", unanchored.tipping_points(found[0]), method=method, target=place.name
        )


def _pooled(results: Results, method: str, place: Destination) -> None:
    network, settings = results.problem.network, results.problem.settings
    pool = component.component_maic if method == "maic" else component.component_stc
    options: dict[str, Any] = _options(results, method) | {
        "treatment_effects": settings.treatment_effects or "random"
    }
    with results.estimating(
        method, place.name, "marginal" if method == "maic" else "conditional"
    ) as found:
        bridge = pool(network, place.population, settings.allow_unadjusted_edges, **options)
        effects = _bridged(results, bridge, method, place.name)
        shares = effects.unadjusted_share.map(
            "{:.0%} of its influence is from unadjusted trials".format
        )
        found.append(
            effects.assign(note=effects.note.mask(effects.unadjusted_share >= 0.005, shares))
        )


def _options(results: Results, method: str) -> dict[str, Any]:
    settings = results.problem.settings
    bootstrap = {"resamples": settings.resamples, "seed": settings.seed}
    return {"link": settings.link} | (bootstrap if method == "maic" else {})


def _bridged(results: Results, bridge: Bridge, method: str, target: str) -> pd.DataFrame:
    level = results.problem.settings.level
    results.add("bridge_statistics", bridge.statistics.to_frame().T, method=method, target=target)
    results.add("bridge_edges", bridge.edges, method=method, target=target)
    if results.problem.network.components:
        results.add("components", bridge.component_effects(level), method=method, target=target)
    for warning in bridge.warnings:
        results.remark(method, target, "warning", warning)
    return bridge.effects(level=level)
