"""Quantities from the fits. An effect that the data do not identify keeps its key, empty."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from itclab.mlnmr.criteria import compare
from itclab.mlnmr.settings import Priors
from itclab.study.results import Results
from scripts.survival_bridge.settings import MODIFIER, Design
from scripts.survival_bridge.trials import Tables

PAIR = ["treatment", "comparator", MODIFIER]
# Each maps a quantity's name to the column that holds it.
INTERVAL = {
    "hazard_ratio_lower": "ratio_lower",
    "hazard_ratio_upper": "ratio_upper",
    "log_hazard_ratio_se": "se",
}
COMPONENT = {"component_effect": "estimate"} | {
    f"component_effect_{column}": column for column in ("se", "lower", "upper")
}


def two_stage(results: Results, method: str, tables: Tables, design: Design) -> None:
    """Add a bridge's effects and heterogeneity, and MAIC's effective sample sizes."""
    effects = _with_ratios(tables["effects"]).assign(method=method, **{MODIFIER: design.target})
    names = {"hazard_ratio": "ratio", **INTERVAL, "z": "z", "p_value": "p_value"}
    _add(results, effects, ["method", *PAIR], names | {"unadjusted_share": "unadjusted_share"})
    results.add("tau_squared", tables["statistics"].tau.item() ** 2, method=method)
    if "weights" in tables:
        _add(results, tables["weights"], ["study"], {"ess": "ess"})


def posterior(results: Results, model: str, tables: Tables, design: Design) -> None:
    """Add any ML-NMR's effects, with the exponential of the mean as the ratio, and its checks."""
    effects = _with_ratios(tables["effects"]).assign(model=model)
    effects = effects[effects[MODIFIER].isin(design.targets)]
    _add(results, effects, ["model", *PAIR], {"hazard_ratio": "ratio", **INTERVAL})
    components = tables["components"].assign(model=model)
    _add(results, components, ["model", "component", MODIFIER], COMPONENT)
    for name, value in tables["criteria"].iloc[0].items():
        results.add(str(name), value, model=model)
    for quantity, value in tables["diagnostics"].iloc[0].items():
        results.add("diagnostic", value, model=model, quantity=quantity)
    if "tau" in tables:
        _add(results, tables["tau"], ["statistic"], {"tau": "value"})


def primary(results: Results, tables: Tables, design: Design) -> None:
    """Add the primary fit as the original reports it, where a ratio is a mean of ratios."""
    effects = _with_ratios(tables["effects"]).assign(method="mlnmr")
    effects = effects[effects[MODIFIER].isin(design.targets)]
    effects = effects.assign(by_ipd=effects.identified_by == "ipd")
    names = {"hazard_ratio": "mean_ratio", **INTERVAL, "prob_above_one": "prob_above_zero"}
    _add(results, effects, ["method", *PAIR], names)
    league = {"league": "mean_ratio", "league_lower": "ratio_lower", "league_upper": "ratio_upper"}
    screen = {"estimable": "estimable", "identified_by_ipd": "by_ipd"}
    _add(results, effects, PAIR, league | screen)
    _add(
        results, tables["components"], ["component", MODIFIER], {"component_estimable": "estimable"}
    )
    moves = {
        name: name for name in ("estimate", "tighter", "looser", "move_tighter", "move_looser")
    }
    for row in tables["sensitivity"].assign(**{MODIFIER: design.target}).to_dict("records"):
        for quantity, column in (moves | {"max_movement": "move"}).items():
            mcse = row.get(f"{column}_mcse")
            results.add("sensitivity", row[column], mcse, quantity=quantity, **_levels(row, PAIR))


def comparisons(results: Results, pointwise: Mapping[str, pd.DataFrame]) -> None:
    """Add each model's leave-one-out predictive density less every other's."""
    for model, versus in product(pointwise, repeat=2):
        worse = compare({name: pointwise[name] for name in (model, versus)}).iloc[-1]
        behind, where = worse.model == model, {"model": model, "versus": versus}
        results.add("elpd_diff", worse.difference if behind else -worse.difference, **where)
        results.add("elpd_diff_se", worse.difference_se, **where)
        if model != versus:
            results.add("prob_worse", worse.prob_worse if behind else 1 - worse.prob_worse, **where)


def priors(results: Results, used: Priors) -> None:
    """Add the priors under the original's names. A normal prior has infinite degrees of freedom."""
    scales = {
        "intercept": (used.sd("intercept"), None),
        "beta": (used.sd("treatment"), None),
        "regression": (used.prognostic, None),
        "gamma": (used.interaction, used.interaction_df),
        "tau": (used.sd("heterogeneity"), used.heterogeneity_df),
    }
    for parameter, (scale, df) in scales.items():
        for setting, value in {"location": 0, "scale": scale, "df": df or np.inf}.items():
            results.add("prior", value, parameter=parameter, setting=setting)


def _with_ratios(effects: pd.DataFrame) -> pd.DataFrame:
    ratios = np.exp(effects[["estimate", "lower", "upper"]])
    return effects.assign(ratio=ratios.estimate, ratio_lower=ratios.lower, ratio_upper=ratios.upper)


def _add(results: Results, table: pd.DataFrame, by: list[str], names: Mapping[str, str]) -> None:
    for row in table.to_dict("records"):
        for name, column in names.items():
            results.add(name, row[column], **_levels(row, by))


def _levels(row: Mapping[Any, Any], factors: list[str]) -> dict[str, Any]:
    return {factor: row[factor] for factor in factors}
