"""What a pass licenses: the risk of material error when the check fires on neither covariate."""

import pandas as pd
from numpy.typing import ArrayLike

from itclab.performance.accuracy import bias
from itclab.performance.estimate import Estimate
from itclab.performance.means import conditional_mean
from itclab.performance.rates import rate
from itclab.study.results import Results
from scripts.modifier_check.checks import CELL, STRATUM, alarm_rules, dic_rule
from scripts.modifier_check.recording import (
    groups,
    mixture,
    record,
    record_claim,
    record_range,
    scaled,
)
from scripts.modifier_check.settings import Design, Summary


def gate(results: Results, networks: pd.DataFrame, design: Design, summary: Summary) -> None:
    """Add the pass rate, the risk after a pass and its comparators, and judge the gate and M1."""
    primary = dic_rule(summary.primary_dic_cut)
    passes = rate(1 - networks[f"{primary}_either"], strata=networks.cell)
    record(results, "pass_rate", passes)
    record(results, "pass_count", scaled(passes, passes.n))
    for rule in alarm_rules(summary):
        passed = rate(1 - networks[f"{rule}_either"], strata=networks.cell)
        record(results, "pass_rate", passed, rule=rule)

    floor = networks.material_common_0
    record(results, "noise_floor", after_pass(networks, floor, primary))
    for s in design.displacements:
        material, oracle = (networks[f"material_{fit}_{s:g}"] for fit in ("common", "oracle"))
        for name, values in {
            "pass_risk": material,
            "oracle_risk": oracle,
            "systematic_risk": networks[f"truth_{s:g}"].abs() > design.material_error,
            "excess_over_oracle": material - oracle,
            "excess_over_floor": material - floor,
        }.items():
            record(results, name, after_pass(networks, values, primary), displacement=s)
        bound = registered_risk(networks, primary, s).upper_bound()
        results.add("pass_risk_bound", bound, displacement=s)
        if s == design.primary_displacement:
            record_claim(results, "gate", [summary.claims.pass_risk - bound])
        _variants(results, networks, summary, s)

    # The other half of M1 is an identity: no rule reads the target.
    farthest = networks[f"material_common_{max(design.displacements):g}"]
    rise = after_pass(networks, farthest - floor, primary)
    record_claim(results, "M1", [rise.value - summary.claims.risk_rise])


def gate_error(results: Results, networks: pd.DataFrame, design: Design, summary: Summary) -> None:
    """Add the standard error that the registered bound uses."""
    for s in design.displacements:
        risk = registered_risk(networks, dic_rule(summary.primary_dic_cut), s)
        results.add("pass_risk_se", risk.se, displacement=s)


def null_errors(results: Results, networks: pd.DataFrame, design: Design) -> None:
    """Add how often the shared model errs where it is true; the range is at the fewest studies."""
    smallest = []
    for levels, cell in groups(networks[networks.drift == 0], STRATUM):
        material = rate(cell[f"material_common_{design.primary_displacement:g}"])
        record(results, "null_material_rate", material, **levels)
        if levels["studies"] == networks.studies.min():
            smallest.append(material)
    record_range(results, "null_material_rate", smallest)


def boundary_errors(results: Results, networks: pd.DataFrame, design: Design) -> None:
    """Add the shared model's bias and rate of material error in each cell of the boundary arm."""
    for name, measure, column in [
        ("boundary_bias", bias, f"error_common_{design.primary_displacement:g}"),
        ("boundary_material_rate", rate, f"material_common_{design.primary_displacement:g}"),
    ]:
        cells = [(levels, measure(cell[column])) for levels, cell in groups(networks, CELL)]
        for levels, estimate in cells:
            record(results, name, estimate, **levels)
        record_range(results, name, [estimate for _, estimate in cells])


def _variants(results: Results, networks: pd.DataFrame, summary: Summary, s: float) -> None:
    """Add the risk after a pass under other rules, with equal weights and on subsets."""
    primary = dic_rule(summary.primary_dic_cut)
    variants = [
        *(({"rule": rule}, networks, rule) for rule in alarm_rules(summary)),
        ({"subset": "no_heterogeneity"}, networks[networks.heterogeneity == 0], primary),
        ({"subset": "converged"}, networks[networks.converged], primary),
        ({"weights": "equal"}, networks.assign(weight=1.0), primary),
        *((levels, group, primary) for levels, group in groups(networks, ["drift"])),
    ]
    for factors, subset, rule in variants:
        risk = after_pass(subset, subset[f"material_common_{s:g}"], rule)
        record(results, "pass_risk", risk, **factors, displacement=s)


def after_pass(networks: pd.DataFrame, values: ArrayLike, rule: str) -> Estimate:
    """Give the deployment-weighted mean of the values among the networks that pass."""
    return conditional_mean(values, 1 - networks[f"{rule}_either"], **mixture(networks))


def registered_risk(networks: pd.DataFrame, rule: str, s: float) -> Estimate:
    """Give the risk after a pass with the original's error, which fixes each cell's passes."""
    passed = networks[f"{rule}_either"].to_numpy() == 0
    material, cell, weight = (
        networks[name].to_numpy()[passed] for name in (f"material_common_{s:g}", "cell", "weight")
    )
    return rate(material, strata=cell, weights=weight)
