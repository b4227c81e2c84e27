"""What acting on the check is worth: the error of three strategies, and the decision curve."""

from itertools import product

import numpy as np
import pandas as pd

from itclab.performance.accuracy import bias, paired_difference, rmse
from itclab.performance.classification import net_benefit
from itclab.performance.rates import indicator, rate
from itclab.study.results import Results
from scripts.modifier_check.checks import STRATEGIES, alarm_rules
from scripts.modifier_check.recording import groups, mixture, record
from scripts.modifier_check.settings import Design, Summary


def accuracy(results: Results, networks: pd.DataFrame, design: Design) -> None:
    """Add each strategy's deployment-weighted error at each target."""
    drifted = networks[networks.drift > 0]
    for strategy, s in product(STRATEGIES, design.displacements):
        error, truth = f"error_{strategy}_{s:g}", drifted[f"truth_{s:g}"]
        reversed_sign = np.sign(drifted[error] + truth) != np.sign(truth)
        for name, estimate in {
            "rmse": rmse(networks[error], **mixture(networks)),
            "bias": bias(networks[error], **mixture(networks)),
            "material_rate": rate(networks[f"material_{strategy}_{s:g}"], **mixture(networks)),
            "reversal_rate": rate(indicator(reversed_sign, drifted[error]), **mixture(drifted)),
        }.items():
            record(results, name, estimate, strategy=strategy, displacement=s)
        for levels, group in groups(networks, ["drift"]):
            estimate = bias(group[error], **mixture(group))
            record(results, "bias", estimate, strategy=strategy, **levels, displacement=s)


def comparisons(results: Results, networks: pd.DataFrame, design: Design) -> None:
    """Add the paired differences between following the check and each other strategy."""
    subsets = {
        "all": networks,
        "converged": networks[networks.converged],
        "no_heterogeneity": networks[networks.heterogeneity == 0],
    }
    for versus, s in product(("common", "relaxed"), design.displacements):
        check, other = f"error_check_{s:g}", f"error_{versus}_{s:g}"
        for name, loss in [("abs_error_diff", np.abs), ("sq_error_diff", np.square)]:
            excess = paired_difference(networks[check], networks[other], loss, **mixture(networks))
            record(results, name, excess, versus=versus, displacement=s)
        for subset, kept in subsets.items():
            for name, weights in {"unweighted_gain": None, "weighted_gain": kept.weight}.items():
                gain = paired_difference(
                    kept[other], kept[check], strata=kept.cell, weights=weights
                )
                record(results, name, gain, versus=versus, subset=subset, displacement=s)


def decision_curve(
    results: Results, networks: pd.DataFrame, design: Design, summary: Summary
) -> None:
    """Add the net benefit of distrusting an analysis when a rule fires, always and never."""
    material = networks[f"material_common_{design.primary_displacement:g}"]
    alarms = {rule: networks[f"{rule}_either"] for rule in alarm_rules(summary)}
    alarms |= {"all": np.ones(len(networks)), "none": np.zeros(len(networks))}
    for (rule, alarm), threshold in product(alarms.items(), summary.decision_thresholds):
        benefit = net_benefit(alarm, material, threshold, **mixture(networks))
        record(results, "net_benefit", benefit, rule=rule, threshold=threshold)
