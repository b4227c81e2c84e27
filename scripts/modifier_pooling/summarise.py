"""From the rows to each strategy's performance, and the protocol's verdicts."""

import numpy as np
import pandas as pd

from itclab.errors import refuse
from itclab.performance.accuracy import paired_difference, rmse
from itclab.performance.estimate import Estimate
from itclab.performance.means import mean
from itclab.performance.rates import rate
from itclab.performance.table import performance_table
from itclab.study.results import Results
from scripts.modifier_check.recording import groups, record
from scripts.modifier_pooling.settings import FACTORS, PRIMARY, RIVALS, Design, Summary

Z = 1.96


def summarise(rows: pd.DataFrame, design: Design, summary: Summary) -> Results:
    """Name every measure, as in ``coverage[strategy=exchangeable;drift=0.6]``.

    A key without ``treatment_effects`` is of the fixed-effect fits, and any other factor that it
    omits is averaged over.
    """
    unweighted = sorted(set(rows.drift) - set(summary.drift_weights))
    refuse([f"summary.drift_weights has no weight for the level {x:g}" for x in unweighted])
    # A column that no fit produced is absent.
    wanted = ["estimate", "se", "lower", "upper", "alarm", "status", "sampler", "divergences"]
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, *wanted])))
    results, fixed = Results(), rows[rows.treatment_effects == "fixed"]
    for kept, factors in [
        (fixed, ["drift"]),
        (fixed, ["individual_studies", "drift"]),
        (rows, ["treatment_effects", "heterogeneity", "drift"]),
        (rows, ["treatment_effects", "heterogeneity"]),
        (rows, FACTORS),
    ]:
        by = ["strategy", *factors]
        for row in performance_table(kept, by).to_dict("records"):
            results.add(row["measure"], row["value"], row["se"], **{name: row[name] for name in by})
    _overall(results, fixed, summary)
    for levels, group in groups(fixed, ["individual_studies"]):
        _overall(results, group, summary, **levels)
    for levels, group in groups(fixed[fixed.strategy == "check"], ["individual_studies", "drift"]):
        record(results, "alarm_rate", rate(group.alarm.astype(float)), **levels)
    results.tables["sampling"] = sampling(rows)
    return results


def sampling(rows: pd.DataFrame) -> pd.DataFrame:
    """Count each strategy's fits by how they ended."""
    counts = rows.assign(
        fits=1,
        by_nuts=rows.sampler == "nuts",
        with_divergences=rows.divergences > 0,
        flagged=rows.status == "failed",
        failed=rows.failure.notna(),
    )
    columns = ["fits", "by_nuts", "with_divergences", "flagged", "failed"]
    return counts.groupby(["treatment_effects", "strategy"], sort=False)[columns].sum()


def verdict(margins: list[Estimate]) -> str:
    """Say whether every margin is above zero, beyond Monte Carlo error."""
    if all(margin.value > Z * margin.se for margin in margins):
        return "met"
    return "not met" if any(margin.value < -Z * margin.se for margin in margins) else "undecided"


def _overall(results: Results, rows: pd.DataFrame, summary: Summary, **levels: object) -> None:
    """Average over drifts by their weights, pair the strategies, and judge the criteria."""
    measures = rows.assign(
        error=rows.estimate - rows.truth,
        width=rows.upper - rows.lower,
        covered=rows.truth.between(rows.lower, rows.upper).astype(float).where(rows.lower.notna()),
    )
    wide = measures.pivot(index=[*FACTORS, "replicate"], columns="strategy")
    drift = wide.index.get_level_values("drift")
    mixture = {"strata": drift, "weights": drift.map(summary.drift_weights)}
    for strategy in rows.strategy.unique():
        for name, estimate in {
            "weighted_rmse": rmse(wide.error[strategy], **mixture),
            "weighted_width": mean(wide.width[strategy], **mixture),
            "weighted_coverage": mean(wide.covered[strategy], **mixture),
        }.items():
            record(results, name, estimate, strategy=strategy, **levels)
    gains, narrowing = {}, {}
    for rival in RIVALS:
        gains[rival] = paired_difference(
            wide.error[rival], wide.error[PRIMARY], np.square, **mixture
        )
        narrowing[rival] = mean(wide.width[rival] - wide.width[PRIMARY], **mixture)
        record(results, "squared_error_saved", gains[rival], versus=rival, **levels)
        record(results, "width_saved", narrowing[rival], versus=rival, **levels)
    coverage = [rate(group) for _, group in wide.covered[PRIMARY].groupby(drift)]
    # A coverage of 1 has an estimated error of 0, so allow at least that of the bar itself.
    spread = np.sqrt(summary.least_coverage * (1 - summary.least_coverage))
    criteria = {
        "covers": [
            each._replace(
                value=each.value - summary.least_coverage,
                se=np.fmax(each.se, spread / np.sqrt(max(each.n, 1))),
            )
            for each in coverage
        ],
        "accurate": [gains["check"], gains["relaxed"]],
        "narrow": [narrowing["relaxed"]],
    }
    for criterion, margins in criteria.items():
        results.add("verdict", verdict(margins), criterion=criterion, **levels)
