"""How finely a network resolves the contrast of interactions, and how much the prior matters."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import ndtri

from itclab.performance.estimate import Estimate
from itclab.performance.means import mean
from itclab.performance.rates import indicator, rate
from itclab.study.results import Results
from scripts.modifier_check.checks import STRATUM, dic_rule
from scripts.modifier_check.recording import (
    groups,
    record,
    record_claim,
    record_range,
    scaled,
    statistic,
)
from scripts.modifier_check.settings import Design, Summary
from scripts.modifier_check.truth import material_drift


def affirm_sd_needed(design: Design, summary: Summary) -> float:
    """Give the largest SD at which a normal posterior centred on zero affirms sharing."""
    return material_drift(design) / ndtri((1 + summary.posterior_probability) / 2)


def resolution(results: Results, networks: pd.DataFrame, design: Design, summary: Summary) -> None:
    """Add each stratum's posterior SDs and contraction, pooled over drift, and their ranges."""
    epsilon = material_drift(design)
    strata = defaultdict(list)
    for levels, stratum in groups(networks, STRATUM):
        sd = {treatment: mean(stratum[f"sd_{treatment}"]) for treatment in "AC"}
        contraction = {treatment: _contraction(stratum, treatment) for treatment in "AC"}
        for treatment in "AC":
            record(results, "posterior_sd", sd[treatment], treatment=treatment, **levels)
            record(
                results, "contraction", mean(contraction[treatment]), treatment=treatment, **levels
            )
        contrast, data_only = statistic(np.median, stratum.contrast_sd), _data_only_se(stratum)
        for name, estimate in {
            "sd_ratio": sd["C"]._replace(value=sd["C"].value / sd["A"].value, se=np.nan),
            "contraction_gap": mean(contraction["A"] - contraction["C"]),
            "contrast_sd": contrast,
            "contrast_sd_in_epsilons": scaled(contrast, 1 / epsilon),
            "data_only_se": data_only,
            "data_only_se_in_epsilons": scaled(data_only, 1 / epsilon),
        }.items():
            record(results, name, estimate, **levels)
            strata[name].append(estimate)
    for name, estimates in strata.items():
        record_range(results, name, estimates)

    gaps = np.array([gap.value for gap in strata["contraction_gap"]])
    met = indicator(gaps >= summary.claims.contraction_gap, gaps)
    results.add("contraction_gap_strata_met", met.sum())
    least = statistic(np.min, [estimate.value for estimate in strata["contrast_sd"]])
    results.add("affirm_sd_shortfall", least.value / affirm_sd_needed(design, summary))
    results.add("data_only_omitted_count", (_data_precision(networks) <= 0).sum())


def sharpest_network(
    results: Results, networks: pd.DataFrame, design: Design, summary: Summary
) -> None:
    """Add the least SD of the contrast in any one network. An extreme has no useful error."""
    least = statistic(np.min, networks.contrast_sd)
    record(results, "least_contrast_sd", least)
    record(results, "least_sd_shortfall", scaled(least, 1 / affirm_sd_needed(design, summary)))


def contraction_claim(results: Results, networks: pd.DataFrame, summary: Summary) -> None:
    """Judge M2: A contracts more than C in every stratum, and more so with fewer studies."""
    gap = pd.Series(_contraction(networks, "A") - _contraction(networks, "C"), networks.index)
    by_studies = gap.groupby([networks[factor] for factor in STRATUM]).mean().unstack("studies")
    gaps = by_studies.to_numpy()
    margins = [*(gaps - summary.claims.contraction_gap).flat, *(-np.diff(gaps)).flat]
    record_claim(results, "M2", margins)


def prior_sensitivity(results: Results, networks: pd.DataFrame, summary: Summary) -> None:
    """Add the check's behaviour by prior and drift, on the cells of the prior arm."""
    fired = f"{dic_rule(summary.primary_dic_cut)}_x1"
    for prior, fitted in groups(networks, ["prior_sd"]):
        drifts = defaultdict(list)
        for drift, group in groups(fitted, ["drift"]):
            for name, estimate in {
                "prior_arm_fire_rate": rate(group[fired]),
                "prior_arm_contraction": mean(_contraction(group, "C")),
                "prior_arm_data_only_se": _data_only_se(group),
            }.items():
                record(results, name, estimate, **prior, **drift)
                drifts[name].append(estimate)
        for name, estimates in drifts.items():
            record_range(results, name, estimates, **prior)
            middle = statistic(np.median, [estimate.value for estimate in estimates])
            failures = sum(estimate.failures for estimate in estimates)
            record(results, name, middle._replace(failures=failures), **prior)


def _contraction(networks: pd.DataFrame, treatment: str) -> np.ndarray:
    return 1 - networks[f"sd_{treatment}"].to_numpy() / networks.prior_sd.to_numpy()


def _data_precision(networks: pd.DataFrame) -> np.ndarray:
    """Give the contrast's posterior precision less its prior precision, as if both were normal."""
    return networks.contrast_sd.to_numpy() ** -2.0 - networks.prior_sd.to_numpy() ** -2.0 / 2


def _data_only_se(networks: pd.DataFrame) -> Estimate:
    precision = _data_precision(networks)
    # A posterior no tighter than its prior has no such SE; NaN stays, to count as a failure.
    return statistic(np.median, precision[~(precision <= 0)] ** -0.5)
