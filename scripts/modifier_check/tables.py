"""The tables that the paper shows, as text: each cell an estimate and its Monte Carlo error."""

import math
from collections import defaultdict
from typing import Any

import pandas as pd

from itclab.markdown import EMPTY_CELL, decimal
from itclab.study.keys import quantity_key, sorted_key, split_key
from itclab.study.results import Results
from scripts.modifier_check.checks import CELL, STRATEGIES, STRATUM, dic_rule
from scripts.modifier_check.settings import Design, Summary

# A column is a quantity's name, its decimal places and the levels that its rows share.
type Column = tuple[str, int, dict[str, Any]]

HEADINGS = {"studies": "J", "heterogeneity": "τ", "displacement": "s", "prior_sd": "Prior SD"}


def tables(
    results: Results, networks: pd.DataFrame, design: Design, summary: Summary
) -> dict[str, pd.DataFrame]:
    """Lay out every table. One of an arm that the design lacks has no rows."""
    grid = _Grid(results)
    layouts = _detection(networks, summary) | _consequences(design) | _machinery(summary)
    layouts |= _extension()
    built = {name: grid.table(*layout) for name, layout in layouts.items()}
    settings = pd.json_normalize(design.model_dump() | summary.model_dump(mode="json")).iloc[0]
    built["settings"] = settings.map(_setting).rename_axis("setting").reset_index(name="value")
    built["arms"] = pd.DataFrame(
        {
            "Arm": arm,
            **{_heading(name): _setting(sorted(set(group[name]))) for name in [*CELL, "prior_sd"]},
            "Per cell": group.replicate.nunique(),
            "Fits": results.quantities[f"fit_count[arm={arm}]"].value,
            "Failed": results.quantities[f"failed_fit_count[arm={arm}]"].value,
        }
        for arm in ("registered", "boundary", "prior", "quadrature")
        if len(group := networks[networks.arm == arm])
    ).astype({"Fits": int, "Failed": int})
    return built


def _detection(networks: pd.DataFrame, summary: Summary) -> dict[str, tuple]:
    drifts = sorted(set(networks.drift[networks.arm.isin(["registered", "boundary"])]))
    primary = dic_rule(summary.primary_dic_cut)

    def by_drift(name: str, digits: int, **levels: Any) -> dict[str, Column]:
        return {f"Drift {d:g}": (name, digits, levels | {"drift": d}) for d in drifts}

    return {
        "truth": (["displacement"], by_drift("true_risk_difference", 4)),
        "resolution": (
            STRATUM,
            {
                "SD, A": ("posterior_sd", 3, {"treatment": "A"}),
                "SD, C": ("posterior_sd", 3, {"treatment": "C"}),
                "Ratio": ("sd_ratio", 2, {}),
                "Contraction gap": ("contraction_gap", 3, {}),
            },
        ),
        "contrast": (
            STRATUM,
            {
                "Posterior SD": ("contrast_sd", 2, {}),
                "SD / ε": ("contrast_sd_in_epsilons", 1, {}),
                "Data-only SE": ("data_only_se", 2, {}),
                "SE / ε": ("data_only_se_in_epsilons", 1, {}),
            },
        ),
        "prior": (
            ["prior_sd", "drift"],
            {
                "Alarm rate": ("prior_arm_fire_rate", 3, {}),
                "Contraction, C": ("prior_arm_contraction", 3, {}),
                "Data-only SE": ("prior_arm_data_only_se", 2, {}),
            },
        ),
        "alarms": (
            ["rule", "drift"],
            {
                "Rate on x1": ("fire_rate", 3, {}),
                "Lower": ("fire_rate_lower", 3, {}),
                "Upper": ("fire_rate_upper", 3, {}),
                "Rate on x2": ("fire_rate", 3, {"covariate": "x2"}),
            },
        ),
        "power_dic": (STRATUM, by_drift("fire_rate", 2, rule=primary)),
        "power_interval": (STRATUM, by_drift("fire_rate", 2, rule="interval")),
        "auroc_violation": (["drift"], _by_score("auroc_violation")),
        "auroc_material": (["displacement"], _by_score("auroc_material")),
        "boundary": (
            CELL,
            {
                "Bias": ("boundary_bias", 3, {}),
                "Material": ("boundary_material_rate", 2, {}),
                "Margin rule": ("fire_rate", 2, {"rule": "margin"}),
                "Affirm rule": ("fire_rate", 2, {"rule": "affirm"}),
            },
        ),
    }


def _consequences(design: Design) -> dict[str, tuple]:
    at_primary = {"displacement": design.primary_displacement}
    return {
        "gate": (
            ["displacement"],
            {
                "After a pass": ("pass_risk", 3, {}),
                "Oracle": ("oracle_risk", 3, {}),
                "Less oracle": ("excess_over_oracle", 3, {}),
                "Less floor": ("excess_over_floor", 3, {}),
                "Systematic": ("systematic_risk", 3, {}),
            },
        ),
        "strategies": (
            ["strategy", "displacement"],
            {
                "Bias": ("bias", 3, {}),
                "RMSE": ("rmse", 4, {}),
                "Material": ("material_rate", 3, {}),
                "Wrong sign": ("reversal_rate", 3, {}),
            },
        ),
        "paired": (
            ["versus", "displacement"],
            {
                "Absolute error": ("abs_error_diff", 4, {}),
                "Squared error": ("sq_error_diff", 5, {}),
            },
        ),
        "subsets": (
            ["subset"],
            {
                f"{versus}, {kind}": (f"{kind}_gain", 4, at_primary | {"versus": versus})
                for kind in ("weighted", "unweighted")
                for versus in STRATEGIES[1:]
            },
        ),
        "calibration": (
            ["factor", "level"],
            {
                name.title(): (f"holdout_{name}", 3, {})
                for name in ("observed", "predicted", "error")
            },
        ),
        "discrimination": (
            ["factor", "level"],
            {
                "ΔDIC": ("holdout_auroc", 3, {"predictors": "dic"}),
                "ΔDIC and s": ("holdout_auroc", 3, {"predictors": "dic_displacement"}),
            },
        ),
    }


def _machinery(summary: Summary) -> dict[str, tuple]:
    rules = dic_rule(summary.primary_dic_cut), "interval"
    return {
        "quadrature": (
            ["versus"],
            {
                "Mean": ("quadrature_mean_shift", 2, {}),
                "Median size": ("quadrature_median_shift", 2, {}),
                "Largest": ("quadrature_max_shift", 2, {}),
                **{f"{r}, %": ("quadrature_changed_percent", 1, {"rule": r}) for r in rules},
            },
        ),
        "convergence": (
            ["model"],
            {
                "Missed": ("nonconverged_rate", 3, {}),
                "In the worst cell": ("nonconverged_rate", 2, {"end": "max"}),
                "Worst R-hat": ("worst_rhat", 3, {}),
                "Least ESS": ("worst_ess", 0, {}),
            },
        ),
    }


def _extension() -> dict[str, tuple]:
    return {
        "full_prior_alarms": (
            ["rule", "drift"],
            {"Rate": ("full_prior_fire_rate", 3, {}), "Change": ("full_prior_fire_change", 3, {})},
        ),
        "full_prior_errors": (
            ["strategy"],
            {
                "Absolute error": ("full_prior_abs_error", 4, {}),
                "Change": ("full_prior_abs_error_change", 4, {}),
            },
        ),
    }


def _by_score(name: str) -> dict[str, Column]:
    scores = {"−ΔDIC": "dic", "Directional probability": "direction"}
    return {title: (name, 3, {"score": score}) for title, score in scores.items()}


class _Grid:
    """Finds quantities by name and levels, and sets them side by side."""

    def __init__(self, results: Results) -> None:
        self.quantities = {sorted_key(key): found for key, found in results.quantities.items()}
        self.levels = defaultdict(list)
        for name, levels in map(split_key, results.quantities):
            self.levels[name].append(levels)

    def table(self, index: list[str], columns: dict[str, Column]) -> pd.DataFrame:
        """Give a row to each combination of the `index` factors that the first column has."""
        name, _, shared = next(iter(columns.values()))
        keys = [levels for levels in self.levels[name] if set(levels) == {*index, *shared}]
        rows = list(dict.fromkeys(tuple(levels[factor] for factor in index) for levels in keys))
        firsts = [row[0] for row in rows]
        rows.sort(key=lambda row: firsts.index(row[0]))
        cells = [
            [self._cell(column, dict(zip(index, row, strict=True))) for column in columns.values()]
            for row in rows
        ]
        return pd.DataFrame(
            [[*row, *values] for row, values in zip(rows, cells, strict=True)],
            columns=[*map(_heading, index), *columns],
        )

    def _cell(self, column: Column, levels: dict[str, str]) -> str:
        name, digits, shared = column
        # A stratum that only some drifts have leaves gaps.
        found = self.quantities.get(sorted_key(quantity_key(name, levels | shared)))
        left_out = sorted_key(quantity_key("left_out", {"quantity": name} | levels | shared))
        parts = [EMPTY_CELL]
        if found and not math.isnan(float(found.value)):
            parts = [decimal(float(found.value), digits)]
            parts += [] if math.isnan(found.se) else [f"({decimal(found.se, digits)})"]
        if left_out in self.quantities:
            parts.append(f"†{self.quantities[left_out].value:g}")
        return " ".join(parts)


def _heading(factor: str) -> str:
    return HEADINGS.get(factor, factor.title())


def _setting(value: Any) -> str:
    if isinstance(value, str):
        return value
    return ", ".join(f"{v:g}" for v in (value if isinstance(value, list | tuple) else [value]))
