"""From one row a fit to one row a network: what each rule said and each strategy estimated."""

import numpy as np
import pandas as pd

from itclab.errors import refuse
from itclab.performance.rates import indicator
from scripts.modifier_check.networks import COVARIATES
from scripts.modifier_check.settings import DataFactors, Design, Summary
from scripts.modifier_check.truth import true_risk_difference

STRATUM = ["studies", "spread", "heterogeneity"]
CELL = ["drift", *STRATUM]
MODELS = ("common", "split_x1", "split_x2", "split_all")
STRATEGIES = ("check", "common", "relaxed")
# The original's criteria of convergence.
MAX_RHAT, MIN_ESS = 1.05, 100

_NETWORK = ["arm", *DataFactors.model_fields, "prior_sd", "integration", "replicate"]
_STATISTICS = [
    *("dic", "sd_A", "sd_C", "contrast_sd", "contrast_lower", "contrast_upper"),
    *("prob_positive", "prob_within", "spearman", "copula_correlation"),
    *("max_rhat", "min_ess", "divergences"),
]


def dic_rule(cut: float) -> str:
    """Name the rule that fires when freeing an interaction lowers DIC by more than `cut`."""
    return f"dic{cut:g}"


def alarm_rules(summary: Summary) -> list[str]:
    """Name the rules that fire against sharing, which is all but ``affirm``."""
    return [*map(dic_rule, summary.dic_cuts), "interval", "margin"]


def check_networks(rows: pd.DataFrame, design: Design, summary: Summary) -> pd.DataFrame:
    """Give one row to each analysis of a network. Whatever needs a failed fit is NaN.

    Returns
    -------
    DataFrame
        The factors and ``cell``; for each covariate x, ``delta_dic_x``, ``direction_x`` and
        ``<rule>_x``, which is 1 if the rule fires; ``<rule>_either``; for each displacement s,
        ``truth_s``, ``error_<strategy>_s`` and ``material_<strategy>_s``; the SDs of the fit that
        frees x1; and each model's diagnostics.
    """
    statistics = [*_STATISTICS, *(f"estimate_{s:g}" for s in design.displacements)]
    # A statistic that no fit produced has no column.
    long = rows.set_index([*_NETWORK, "model"]).reindex(columns=statistics).astype(float)
    wide = long.unstack("model").reindex(columns=pd.MultiIndex.from_product([statistics, MODELS]))
    fits = {model: wide.xs(model, axis=1, level=1).reset_index() for model in MODELS}

    factors = fits["common"][_NETWORK]
    columns = {"cell": factors.groupby(list(DataFactors.model_fields)).ngroup()}
    columns |= {name: fits["common"][name] for name in ("spearman", "copula_correlation")}
    columns |= {name: fits["split_x1"][name] for name in ("sd_A", "sd_C", "contrast_sd")}
    columns |= _verdicts(fits, summary) | _convergence(fits)
    primary = dic_rule(summary.primary_dic_cut)
    for displacement in design.displacements:
        fired = columns[f"{primary}_x1"], columns[f"{primary}_x2"]
        columns |= _errors(fits, *fired, design, displacement)
    return pd.concat([factors, pd.DataFrame(columns)], axis=1)


def with_weights(networks: pd.DataFrame, summary: Summary) -> pd.DataFrame:
    """Add each network's deployment ``weight``, the product of those of its levels."""
    weights = dict(summary.deployment_weights)
    refuse(
        [
            f"summary.deployment_weights.{factor} has no weight for the level {level:g}"
            for factor, known in weights.items()
            for level in sorted(set(networks[factor]) - set(known))
        ]
    )
    by_factor = [networks[factor].map(known) for factor, known in weights.items()]
    return networks.assign(weight=np.prod(by_factor, axis=0))


def _verdicts(fits: dict[str, pd.DataFrame], summary: Summary) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for covariate in COVARIATES:
        split = fits[f"split_{covariate}"]
        delta, within = split.dic - fits["common"].dic, split.prob_within
        excludes_zero = (split.contrast_lower > 0) | (split.contrast_upper < 0)
        read = {
            "delta_dic": delta,
            "direction": np.maximum(split.prob_positive, 1 - split.prob_positive),
            **{dic_rule(cut): indicator(delta < -cut, delta) for cut in summary.dic_cuts},
            "interval": indicator(excludes_zero, split.contrast_lower),
            # Rounded, so that a share of draws exactly at the threshold does not exceed it.
            "margin": indicator((1 - within).round(12) > summary.posterior_probability, within),
            "affirm": indicator(within > summary.posterior_probability, within),
        }
        columns |= {f"{name}_{covariate}": values for name, values in read.items()}
    return columns | {
        f"{rule}_either": np.maximum(columns[f"{rule}_x1"], columns[f"{rule}_x2"])
        for rule in alarm_rules(summary)
    }


def _convergence(fits: dict[str, pd.DataFrame]) -> dict[str, pd.Series]:
    columns: dict[str, pd.Series] = {}
    for model, fit in fits.items():
        # Importance sampling has no R-hat and no divergences; a failed fit has no ESS.
        converged = (fit.min_ess >= MIN_ESS) & ~(fit.max_rhat > MAX_RHAT) & ~(fit.divergences > 0)
        columns |= {
            f"converged_{model}": converged,
            f"rhat_{model}": fit.max_rhat,
            f"ess_{model}": fit.min_ess,
        }
    return columns | {"converged": np.all([columns[f"converged_{m}"] for m in fits], axis=0)}


def _errors(
    fits: dict[str, pd.DataFrame],
    fired_x1: np.ndarray,
    fired_x2: np.ndarray,
    design: Design,
    displacement: float,
) -> dict[str, np.ndarray]:
    drift = fits["common"].drift
    truths = {level: true_risk_difference(design, level, displacement) for level in set(drift)}
    truth = drift.map(truths).to_numpy()
    error = {m: fit[f"estimate_{displacement:g}"].to_numpy() - truth for m, fit in fits.items()}
    # MODELS is in the order neither, x1, x2, both.
    freed = fired_x1 + 2 * fired_x2
    by_strategy = {
        "check": np.select([freed == i for i in range(4)], [error[m] for m in MODELS], np.nan),
        "common": error["common"],
        "relaxed": error["split_all"],
        "oracle": np.where(drift == 0, error["common"], error["split_x1"]),
    }
    columns = {"truth": truth}
    for strategy, errors in by_strategy.items():
        columns[f"error_{strategy}"] = errors
        columns[f"material_{strategy}"] = indicator(np.abs(errors) > design.material_error, errors)
    return {f"{name}_{displacement:g}": values for name, values in columns.items()}
