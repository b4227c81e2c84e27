"""What the frequentist methods record beside their effects."""

from collections.abc import Callable

import pandas as pd

from itclab.analysis.results import LABELS, NUMBERS, Results
from itclab.methods.bridge import Bridge

IDLE_ANCHOR = "no comparison goes through the anchor {}"


def both_models(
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


def check_anchor(results: Results, effects: pd.DataFrame, method: str, target: str) -> None:
    """Warn if the analyst chose an anchor that no comparison used."""
    anchor, paths = results.problem.settings.anchor, effects.note.str.split(";").str[0]
    if anchor is not None and not paths.str.endswith(f"through {anchor}").any():
        results.remark(method, target, "warning", IDLE_ANCHOR.format(anchor))


def bridge_effects(
    results: Results, bridge: Bridge, method: str, target: str, estimand: str
) -> pd.DataFrame:
    """Return a bridge's effects, and record its statistics, edges, components and warnings."""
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

    return both_models(results, under, method, target, estimand)
