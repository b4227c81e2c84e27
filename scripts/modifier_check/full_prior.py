"""The extension: every registered network again under the tighter prior, paired with itself."""

import pandas as pd

from itclab.errors import refuse
from itclab.performance.means import mean
from itclab.performance.rates import rate
from itclab.study.results import Results
from scripts.modifier_check.checks import STRATEGIES, check_networks, dic_rule, with_weights
from scripts.modifier_check.gate import after_pass, registered_risk
from scripts.modifier_check.recording import groups, mixture, record
from scripts.modifier_check.settings import DataFactors, Design, Summary

ARM = "full_prior"
_NETWORK = [*DataFactors.model_fields, "replicate"]


def full_prior(
    results: Results, rows: pd.DataFrame, registered: pd.DataFrame, design: Design, summary: Summary
) -> None:
    """Add the check's behaviour under that arm's prior, and its change from the registered one."""
    tight = with_weights(check_networks(rows, design, summary), summary).set_index(_NETWORK)
    usual = registered.set_index(_NETWORK)
    if not (tight.index.is_unique and tight.index.isin(usual.index).all()):
        refuse([f"arms.{ARM} needs one analysis, of networks that arms.registered has"])
    tight, usual = tight.reset_index(), usual.loc[tight.index].reset_index()
    results.add("full_prior_fit_count", len(rows))
    results.add("full_prior_failed_fit_count", rows.failure.notna().sum())

    primary, s = dic_rule(summary.primary_dic_cut), design.primary_displacement
    for rule in (primary, "interval"):
        for levels, own in groups(tight, ["drift"]):
            fired = own[f"{rule}_x1"]
            change = mean(fired - usual.loc[own.index, f"{rule}_x1"], strata=own.cell)
            record(results, "full_prior_fire_rate", rate(fired), rule=rule, **levels)
            record(results, "full_prior_fire_change", change, rule=rule, **levels)
    for strategy in STRATEGIES:
        size, before = (each[f"error_{strategy}_{s:g}"].abs() for each in (tight, usual))
        for name, values in {"abs_error": size, "abs_error_change": size - before}.items():
            record(results, f"full_prior_{name}", mean(values, **mixture(tight)), strategy=strategy)
    risk = after_pass(tight, tight[f"material_common_{s:g}"], primary)
    record(results, "full_prior_pass_risk", risk)
    results.add("full_prior_pass_risk_bound", registered_risk(tight, primary, s).upper_bound())
