"""Bucher's comparison, the bridge, MAIC and STC, as an analysis runs them."""

from collections.abc import Callable
from functools import partial
from math import perm
from typing import Any, Literal

import pandas as pd

from itclab.analysis.plan import Destination, destinations
from itclab.analysis.results import LABELS, NUMBERS, Results
from itclab.data.arms import PatientArm
from itclab.errors import InputError
from itclab.methods import anchored, component, unanchored
from itclab.methods.adjustment.adjusted_trials import AdjustedTrials
from itclab.methods.bridge import Bridge, fit_bridge
from itclab.methods.weighting import weighting_report
from itclab.numerics.spaces import TOLERANCE

ELSEWHERE = (
    "only trials with individual data can be carried to this population, so a treatment that "
    "lacks such data is compared only in its own trial's population"
)
TOO_FAR = "treatments that share neither a trial nor a comparator are not compared"
NO_ANCHOR = (
    "this study's treatments are left out, as no trial with individual data is anchored to it"
)
IDLE_ANCHOR = "no comparison goes through the anchor {}"


def run_bucher(results: Results) -> None:
    """Compare treatments directly, or through one common comparator."""
    network, settings = results.problem.network, results.problem.settings

    def under(model: str) -> pd.DataFrame:
        return anchored.bucher(
            network, settings.link, settings.level, treatment_effects=model, anchor=settings.anchor
        )

    with results.estimating("bucher", "", "marginal") as found:
        found.append(_each_model(results, under, "bucher", "", "marginal"))
        if found[0].empty:
            raise InputError("no trial compares two treatments")
        _check_anchor(results, found[0], "bucher", "")
        if len(found[0]) < perm(len(network.treatments), 2):
            results.remark("bucher", "", "comparisons", TOO_FAR)


def run_bridge(results: Results) -> None:
    """Pool every study's contrasts, unadjusted."""
    network, settings = results.problem.network, results.problem.settings
    with results.estimating("bridge", "", "marginal") as found:
        if not network.anchored and any(len(network.arms_of(s)) < 2 for s in network.studies):
            raise InputError("a study with one arm has no contrast to pool")
        bridge = fit_bridge(network, results.treatment_effects, link=settings.link)
        found.append(_bridged(results, bridge, "bridge", "", "marginal"))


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
            link, ids = results.problem.settings.link, results.problem.ids
            tables = weighting_report(network, arms, place.population, link, ids=ids)
            for name, table in tables.items():
                results.add(f"maic_{name}", table, target=place.name)


def _anchored(results: Results, method: str, place: Destination) -> None:
    network, settings = results.problem.network, results.problem.settings
    target = place.study or place.population
    if (
        place.weighted
        and not place.study
        and any(not isinstance(arm, PatientArm) for arm in network.arms)
    ):
        own = results.problem.targets[place.name].study
        published = own and not isinstance(network.arms_of(own)[0], PatientArm)
        results.remark(method, place.name, "population", NO_ANCHOR if published else ELSEWHERE)

    def carried(estimand: str) -> AdjustedTrials:
        if method == "stc":
            return anchored.by_regression(network, target, estimand, settings.link, settings.anchor)
        options = _options(results, method)
        return anchored.by_weighting(network, target, anchor=settings.anchor, **options)

    chosen = settings.stc.estimand if method == "stc" else "marginal"
    with results.estimating(method, place.name, chosen) as found:
        under = partial(carried(chosen).effects, level=settings.level)
        found.append(_each_model(results, under, method, place.name, chosen))
        if settings.anchor and (
            place.study or not any(d.study for d in destinations(results.problem))
        ):
            _check_anchor(results, found[0], method, place.name)
    if method == "stc" and chosen == "marginal" and place.weighted:
        with results.attempting(method, place.name, "conditional link"):
            under = partial(carried("conditional").effects, level=settings.level)
            _add_conditional(results, lambda model: _unmixed(under(model)), place.name)


def _unmixed(effects: pd.DataFrame) -> pd.DataFrame:
    return effects[~effects.note.str.contains(anchored.MIXED_ESTIMANDS, regex=False)]


def _add_conditional(results: Results, under: Callable[[str], pd.DataFrame], target: str) -> None:
    """Add, beside STC's marginal effects, conditional ones that subtract no marginal effect."""
    with results.estimating("stc", target, "conditional") as found:
        found.append(_each_model(results, under, "stc", target, "conditional"))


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
        "treatment_effects": results.treatment_effects
    }

    def fit(**more: Any) -> Bridge:
        return pool(network, place.population, settings.allow_unadjusted_edges, **options, **more)

    estimand = "marginal" if method == "maic" else _component_estimand(results)
    with results.estimating(method, place.name, estimand) as found:
        bridge = fit() if method == "maic" else fit(estimand=estimand)
        found.append(_bridged(results, bridge, method, place.name, estimand))
    if method == "stc" and estimand == "marginal" and settings.allow_unadjusted_edges:
        with results.attempting(method, place.name, "conditional link"):
            conditional = fit()

            def under(model: str) -> pd.DataFrame:
                effects = conditional.refitted(model).effects(level=settings.level)
                return effects[effects.unadjusted_share < TOLERANCE]

            _add_conditional(results, under, place.name)


def _component_estimand(results: Results) -> str:
    """Prefer conditional effects, which add over components, unless marginal ones are pooled."""
    network, settings = results.problem.network, results.problem.settings
    if "estimand" in settings.stc.model_fields_set:
        return settings.stc.estimand
    mixed = component.mixes_estimands(network, network.kind.link(settings.link).name)
    return "marginal" if mixed else "conditional"


def _options(results: Results, method: str) -> dict[str, Any]:
    settings = results.problem.settings
    bootstrap = {"resamples": settings.resamples, "seed": settings.seed}
    return {"link": settings.link} | (bootstrap if method == "maic" else {})


def _each_model(
    results: Results, under: Callable[[str], pd.DataFrame], method: str, target: str, estimand: str
) -> pd.DataFrame:
    """Return the chosen model's effects, and table the other's if the two can differ."""
    labels = {"method": method, "target": target, "estimand": estimand}
    model = results.treatment_effects
    effects = under(model)
    if effects.attrs.get("df"):
        results.add("pooled_heterogeneity", pd.DataFrame([effects.attrs]), **labels)
    if model == "random" or results.problem.network.replicated:
        with results.attempting(method, target, "the other model"):
            other = under("fixed" if model == "random" else "random")
            other = other.assign(**labels, measure="link")
            results.add("other_model_effects", other.reindex(columns=[*LABELS, *NUMBERS, "note"]))
    return effects


def _check_anchor(results: Results, effects: pd.DataFrame, method: str, target: str) -> None:
    anchor, paths = results.problem.settings.anchor, effects.note.str.split(";").str[0]
    if anchor is not None and not paths.str.endswith(f"through {anchor}").any():
        results.remark(method, target, "warning", IDLE_ANCHOR.format(anchor))


def _bridged(
    results: Results, bridge: Bridge, method: str, target: str, estimand: str
) -> pd.DataFrame:
    level = results.problem.settings.level
    results.add("bridge_statistics", bridge.statistics.to_frame().T, method=method, target=target)
    results.add("bridge_edges", bridge.edges, method=method, target=target)
    if results.problem.network.components:
        results.add("components", bridge.component_effects(level), method=method, target=target)
    for warning in bridge.warnings:
        results.remark(method, target, "warning", warning)

    def under(model: str) -> pd.DataFrame:
        fit = bridge if model == results.treatment_effects else bridge.refitted(model)
        return fit.effects(level=level)

    return _each_model(results, under, method, target, estimand)
