"""How often each rule fires, how far the rules agree, and how well the scores rank networks."""

from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pandas as pd

from itclab.performance.classification import auroc
from itclab.performance.means import mean
from itclab.performance.rates import rate, wilson_interval
from itclab.study.results import Results
from scripts.modifier_check.checks import CELL, STRATUM, alarm_rules, dic_rule
from scripts.modifier_check.networks import COVARIATES
from scripts.modifier_check.recording import groups, record, record_claim, record_range
from scripts.modifier_check.settings import Design, Summary

# A key that names no covariate is about x1.
_COVARIATE_FACTOR: dict[str, dict[str, str]] = {"x1": {}, "x2": {"covariate": "x2"}}


def fire_rates(results: Results, networks: pd.DataFrame, summary: Summary) -> None:
    """Add each rule's rate on each covariate, by drift and by every set of the other factors."""
    rules = [*alarm_rules(summary), "affirm"]
    cells = defaultdict(list)
    for size in range(len(STRATUM) + 1):
        for others in combinations(STRATUM, size):
            for levels, group in groups(networks, ["drift", *others]):
                for rule, (covariate, factor) in product(rules, _COVARIATE_FACTOR.items()):
                    estimate = rate(group[f"{rule}_{covariate}"])
                    record(results, "fire_rate", estimate, rule=rule, **factor, **levels)
                    if size == len(STRATUM):
                        cells[rule, covariate, levels["drift"]].append(estimate)
    for (rule, covariate, drift), estimates in cells.items():
        factor = _COVARIATE_FACTOR[covariate]
        record_range(results, "fire_rate", estimates, rule=rule, **factor, drift=drift)

    for levels, group in [*groups(networks, ["drift"]), *groups(networks, CELL)]:
        results.add("replicate_count", len(group), **levels)
        for rule in rules:
            lower, upper = wilson_interval(group[f"{rule}_x1"])
            results.add("fire_rate_lower", lower, rule=rule, **levels)
            results.add("fire_rate_upper", upper, rule=rule, **levels)


def affirmations(results: Results, networks: pd.DataFrame) -> None:
    """Count the checks, those in which sharing is true, and those that affirm it."""
    affirmed = rate(_both(networks, "affirm").ravel())
    count = np.nansum(_both(networks, "affirm")) if affirmed.n else np.nan
    record(results, "affirm_count", affirmed._replace(value=count, se=affirmed.se * affirmed.n))
    results.add("check_count", len(COVARIATES) * len(networks))
    results.add("null_check_count", len(networks) + (networks.drift == 0).sum())


def agreement(results: Results, networks: pd.DataFrame, summary: Summary) -> None:
    """Compare the interval rule with the primary DIC rule, and judge M3 and M4.

    A network's two checks are dependent, so each is averaged within the network first.
    """
    primary = dic_rule(summary.primary_dic_cut)
    excess = _both(networks, "interval") - _both(networks, primary)
    null = excess[networks.drift == 0]
    gaps = {"x1": mean(null[:, 0]), "x2": mean(null[:, 1]), "both": mean(null.mean(axis=1))}
    for covariate, gap in gaps.items():
        record(results, "type1_gap", gap, covariate=covariate)
    margins = [abs(gaps[pooling].value) - summary.claims.type1_gap for pooling in ("x1", "both")]
    record_claim(results, "M3", margins)

    for rule, sign in {primary: -1, "interval": 1}.items():
        alone = np.maximum(sign * excess, 0).mean(axis=1)
        record(results, "only_rule_rate", mean(alone), rule=rule)
    disagree = mean(np.abs(excess).mean(axis=1))
    lower, upper = disagree.interval()
    record(results, "disagree_rate", disagree)
    results.add("disagree_rate_lower", lower)
    results.add("disagree_rate_upper", upper)
    record_claim(results, "M4", [lower - summary.claims.disagreement])


def disagreement_errors(results: Results, networks: pd.DataFrame, summary: Summary) -> None:
    """Add the error of the disagreement rate, with checks taken as independent and as paired."""
    primary = dic_rule(summary.primary_dic_cut)
    disagree = np.abs(_both(networks, "interval") - _both(networks, primary))
    results.add("disagree_se_naive", rate(disagree.ravel()).se)
    results.add("disagree_se_clustered", mean(disagree.mean(axis=1)).se)


def violation_ranking(results: Results, networks: pd.DataFrame) -> None:
    """Add the AUROC of each score for each drift against none."""
    for drift in sorted(set(networks.drift) - {0}):
        pair = networks[networks.drift.isin([0, drift])]
        results.add("auroc_count", len(pair), drift=drift)
        for score, values in _scores(pair).items():
            area = auroc(values, pair.drift > 0)
            record(results, "auroc_violation", area, score=score, drift=drift)


def error_ranking(results: Results, networks: pd.DataFrame, design: Design) -> None:
    """Add the AUROC of each score for a material error of the shared model."""
    for (score, values), s in product(_scores(networks).items(), design.displacements):
        area = auroc(values, networks[f"material_common_{s:g}"])
        record(results, "auroc_material", area, score=score, displacement=s)


def _scores(networks: pd.DataFrame) -> dict[str, pd.Series]:
    return {"dic": -networks.delta_dic_x1, "direction": networks.direction_x1}


def _both(networks: pd.DataFrame, rule: str) -> np.ndarray:
    return np.column_stack([networks[f"{rule}_{covariate}"] for covariate in COVARIATES])
