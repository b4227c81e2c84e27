"""The extension: whether sampled posteriors behave as the normal approximation says."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, get_args

import pandas as pd

from itclab.errors import InputError
from itclab.performance.accuracy import bias
from itclab.performance.rates import indicator, rate, wilson_interval
from itclab.performance.uncertainty import model_se
from itclab.study.results import Results
from scripts.prior_contraction.settings import Design, State, Summary

FACTORS = ["state", "n", "spread", "sd_ratio", "discordance", "synergy", "prior_sd"]
FIT_COLUMNS = ["estimate", "se", "lower", "upper", "sampler", "status"]
# From the best to the worst.
VERDICTS = ["holds", "unresolved", "departs"]


def add_agreement(
    results: Results, sampled: pd.DataFrame, exact: pd.DataFrame, design: Design, summary: Summary
) -> None:
    """Set each simulated scenario against its row among the exact ones."""
    approximations = exact[exact.link == "logit"].drop_duplicates(FACTORS).set_index(FACTORS)
    # A column is absent if every fit failed.
    sampled = sampled.reindex(columns=[*FACTORS, "replicate", *FIT_COLUMNS])
    sampled = sampled.drop_duplicates([*FACTORS, "replicate"])  # arms may share a scenario
    rows = []
    for levels, fits in sampled.groupby(FACTORS):
        at: dict[str, Any] = dict(zip(FACTORS, levels, strict=True))
        if levels not in approximations.index:
            raise InputError(f"prior_contraction: the simulated scenario {at} is in no exact arm")
        add: Callable[..., None] = partial(results.add, **at)
        for kind, count in _fit_counts(fits).items():
            add("sampled_fits", count, kind=kind)
        for row in _compare(fits, approximations.loc[levels], design, summary):
            add(f"sampled_{row['measure']}", row["simulated"], row["se"])
            add(f"approximate_{row['measure']}", row["approximate"])
            rows.append({"scenario": label(at, summary.tight_prior)} | at | row)
    table = pd.DataFrame(rows).sort_values(
        "state", key=lambda states: states.map(get_args(State).index), kind="stable"
    )
    rank = table.verdict.map(VERDICTS.index)
    worst = rank.groupby([table[factor] for factor in FACTORS]).transform("max")
    results.tables["agreement"] = table = table.assign(overall=[VERDICTS[i] for i in worst])
    _totals(results, table, summary.failing_below)
    for kind, count in _fit_counts(sampled).items():
        results.add("sampled_fits", count, kind=kind)


def label(at: dict[str, Any], tight_prior: float) -> str:
    """Name a scenario by its state and by what sets it apart."""
    design = "SD ratio {sd_ratio:g}" if at["state"] == "curvature" else "spread {spread:g}"
    parts = [at["state"].replace("own_ipd", "own trial").capitalize(), design.format(**at)]
    if departure := at["discordance"] + at["synergy"]:
        parts.append(f"d = {departure:g}")
    if at["prior_sd"] <= tight_prior:
        parts.append("tight")
    return ", ".join(parts)


def judge(lower: float, upper: float, approximate: float, tolerance: float) -> str:
    """Say whether an interval is within the tolerance, outside it, or neither (as if it is NaN)."""
    least, most = approximate - tolerance, approximate + tolerance
    if least <= lower and upper <= most:
        return "holds"
    return "departs" if upper < least or lower > most else "unresolved"


def _compare(
    fits: pd.DataFrame, approximate: pd.Series, design: Design, summary: Summary
) -> Iterator[dict[str, Any]]:
    truth, unit = design.interaction, approximate.posterior_sd
    covered = indicator((fits.lower <= truth) & (truth <= fits.upper), fits.estimate)
    for measure, found, tolerance in [
        ("coverage", rate(covered), summary.coverage_tolerance),
        ("bias", bias(fits.estimate - truth), summary.bias_tolerance * unit),
        ("posterior_sd", model_se(fits.se), summary.posterior_sd_tolerance * unit),
    ]:
        lower, upper = wilson_interval(covered) if measure == "coverage" else found.interval()
        yield {
            "measure": measure,
            "approximate": approximate[measure],
            "simulated": found.value,
            "se": found.se,
            "lower": lower,
            "upper": upper,
            "tolerance": tolerance,
            "verdict": judge(lower, upper, approximate[measure], tolerance),
        }


def _fit_counts(fits: pd.DataFrame) -> dict[str, int]:
    failed = fits.estimate.isna()
    return {
        "all": len(fits),
        "failed": failed.sum(),
        "flagged": (~failed & (fits.status != "passed")).sum(),
        **{name: (fits.sampler == name).sum() for name in ("importance", "nuts", "prior")},
    }


def _totals(results: Results, table: pd.DataFrame, failing_below: float) -> None:
    coverage = table[table.measure == "coverage"]
    verdicts = {measure: rows.verdict for measure, rows in table.groupby("measure")}
    for measure, each in (verdicts | {"all": coverage.overall}).items():
        for verdict in VERDICTS:
            results.add("agreement", (each == verdict).sum(), measure=measure, verdict=verdict)
    failing = coverage.approximate < failing_below
    crossed = (coverage.lower >= failing_below).where(failing, coverage.upper < failing_below)
    results.add("classes_changed", crossed.sum())
