"""Checks on the computation: failed fits, convergence, the copula and the integration rule."""

import numpy as np
import pandas as pd

from itclab.performance.means import mean
from itclab.performance.rates import rate
from itclab.study.results import Results
from scripts.modifier_check.checks import CELL, MODELS, alarm_rules
from scripts.modifier_check.recording import groups, record, record_range, scaled, statistic
from scripts.modifier_check.settings import DataFactors, Design, Summary

REFERENCE_RULE = "sobol64"
# The comparison that the original made, whose keys name no rule of integration.
ORIGINAL_COMPARISON = "sobol256"


def fit_counts(results: Results, rows: pd.DataFrame) -> None:
    """Count the fits and the failures of each arm, and tabulate them by sampler and by reason."""
    for levels, fits in [({}, rows), *groups(rows, ["arm"]), *groups(rows, ["arm", "model"])]:
        results.add("fit_count", len(fits), **levels)
        results.add("failed_fit_count", fits.failure.notna().sum(), **levels)
    fits = rows.reindex(columns=["sampler", "status", "failure", "min_ess", "cpu_seconds"])
    results.tables["samplers"] = (
        fits[fits.failure.isna()]
        .groupby(["sampler", "status"], as_index=False)
        .agg(
            fits=("min_ess", "size"),
            median_ess=("min_ess", "median"),
            least_ess=("min_ess", "min"),
        )
    )
    reasons = rows.groupby(["arm", "model", "failure"]).size()
    results.tables["failures"] = reasons.reset_index(name="fits")


def convergence(results: Results, networks: pd.DataFrame) -> None:
    """Add how often each model, and any of them, misses the original's criteria or fails."""
    for model, members in {**{model: [model] for model in MODELS}, "any": list(MODELS)}.items():
        missed = ~networks[[f"converged_{member}" for member in members]].all(axis=1)
        record(results, "nonconverged_rate", rate(missed), model=model)
        cells = [rate(cell) for _, cell in missed.groupby([networks[factor] for factor in CELL])]
        record_range(results, "nonconverged_rate", cells, model=model)
        rhat, ess = (networks[[f"{name}_{m}" for m in members]] for name in ("rhat", "ess"))
        results.add("worst_rhat", rhat.max().max(), model=model)
        results.add("worst_ess", ess.min().min(), model=model)


def correlation(results: Results, networks: pd.DataFrame, design: Design) -> None:
    """Add the mean distance from the true correlation of Spearman's and of the copula's."""
    for name, column in [("correlation", "spearman"), ("copula_correlation", "copula_correlation")]:
        record(results, f"{name}_error", mean((networks[column] - design.correlation).abs()))


def quadrature_changes(networks: pd.DataFrame, summary: Summary) -> pd.DataFrame:
    """Give each network's change in ΔDIC and in each verdict, from 64 points to each other rule."""
    columns = ["delta_dic_x1", *(f"{rule}_x1" for rule in [*alarm_rules(summary), "affirm"])]
    index = [*DataFactors.model_fields, "prior_sd", "replicate"]
    by_rule = {
        rule: group.set_index(index)[columns] for rule, group in networks.groupby("integration")
    }
    reference = by_rule.pop(REFERENCE_RULE)
    changes = {rule: checks - reference for rule, checks in by_rule.items()}
    return pd.concat(changes, names=["versus"]).reset_index()


def quadrature(results: Results, changes: pd.DataFrame, summary: Summary) -> None:
    """Add the size of those changes and the percentage of verdicts that change."""
    original = changes[changes.versus == ORIGINAL_COMPARISON]
    for versus, change in [({}, original), *groups(changes, ["versus"])]:
        shift = change.delta_dic_x1
        record(results, "quadrature_mean_shift", mean(shift), **versus)
        record(results, "quadrature_median_shift", statistic(np.median, shift.abs()), **versus)
        record(results, "quadrature_max_shift", statistic(np.max, shift.abs()), **versus)
        for rule in [*alarm_rules(summary), "affirm"]:
            changed = scaled(rate(change[f"{rule}_x1"].abs()), 100)
            record(results, "quadrature_changed_percent", changed, rule=rule, **versus)
