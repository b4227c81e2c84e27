"""What the frequentist methods record beside their effects."""

from collections.abc import Callable

import pandas as pd

from itclab.analysis.results import LABELS, NUMBERS, OTHER_MODEL, PREDICTION, Results
from itclab.methods.bridge import Bridge

IDLE_ANCHOR = "no comparison goes through the anchor {}"


def both_models(
    results: Results, under: Callable[[str], pd.DataFrame], method: str, target: str, estimand: str
) -> pd.DataFrame:
    """Return the chosen model's effects, and table the other's if the two can differ."""
    labels = {"method": method, "target": target, "estimand": estimand}
    model = results.treatment_effects
    effects = under(model)
    _add_heterogeneity(results, effects, labels)
    if model == "random" or results.problem.network.replicated:
        with results.attempting(method, target, "the other model"):
            other = under("fixed" if model == "random" else "random")
            _add_heterogeneity(results, other, labels)
            other = other.assign(**labels, measure="link")
            results.add(
                OTHER_MODEL, other.reindex(columns=[*LABELS, *NUMBERS, "note", *PREDICTION])
            )
    return effects


def _add_heterogeneity(results: Results, effects: pd.DataFrame, labels: dict[str, str]) -> None:
    """Table tau and I², which only a random-effects model's table has."""
    if effects.attrs.get("df"):
        results.add("pooled_heterogeneity", pd.DataFrame([effects.attrs]), **labels)


def check_anchor(results: Results, effects: pd.DataFrame, method: str, target: str) -> None:
    """Warn if the analyst chose an anchor that no comparison used."""
    anchor, paths = results.problem.settings.anchor, effects.note.str.split(";").str[0]
    if anchor is not None and not paths.str.endswith(f"through {anchor}").any():
        results.remark(method, target, "warning", IDLE_ANCHOR.format(anchor))


def bridge_effects(
    results: Results, bridge: Bridge, method: str, target: str, estimand: str
) -> pd.DataFrame:
    """Return a bridge's effects, and record its statistics, edges, components and warnings."""
    record_bridge(results, bridge, method, target)
    return effects_of(results, bridge, method, target, estimand)


def record_bridge(results: Results, bridge: Bridge, method: str, target: str) -> None:
    """Record a bridge's statistics, edges and warnings."""
    results.add("bridge_statistics", bridge.statistics.to_frame().T, method=method, target=target)
    results.add("bridge_edges", bridge.edges, method=method, target=target)
    for warning in bridge.warnings:
        results.remark(method, target, "warning", warning)


def effects_of(
    results: Results, bridge: Bridge, method: str, target: str, estimand: str
) -> pd.DataFrame:
    """Return a bridge's effects, and record its components' and those of the other model."""
    level = results.problem.settings.level
    if results.problem.network.components:
        results.add("components", bridge.component_effects(level), method=method, target=target)

    def under(model: str) -> pd.DataFrame:
        fit = bridge if model == results.treatment_effects else bridge.refitted(model)
        return fit.effects(level=level)

    return both_models(results, under, method, target, estimand)
