"""Whether the information summaries tell failing intervals from nominal ones."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from itclab.study.results import Results
from scripts.prior_contraction.agreement import FIT_COLUMNS, add_agreement
from scripts.prior_contraction.scenarios import CAUSES, RULES, classify
from scripts.prior_contraction.settings import Design, Summary

type Add = Callable[..., None]

MATCHED = ["spread", "sd_ratio", "n", "prior_sd"]


def summarise(rows: pd.DataFrame, design: Design, summary: Summary) -> Results:
    """Give every quantity for each arm, and the table of all scenarios."""
    results = Results()
    exact = rows[~rows.simulated].drop(columns=["simulated", *FIT_COLUMNS], errors="ignore")
    results.tables["scenarios"] = scenarios = classify(exact, design, summary)
    for name, arm in scenarios.groupby("arm"):
        add = partial(results.add, arm=name)
        _counts(add, arm)
        for rule in RULES:
            _separation(partial(add, rule=rule), arm, rule)
            _alarms(partial(add, rule=rule), arm, rule)
        _departures(add, arm)
        _pairs(add, arm, summary.close_contraction)
        _confounding(add, arm)
        _tight_prior(add, arm)
    if rows.simulated.any():
        add_agreement(results, rows[rows.simulated], exact, design, summary)
    return results


def _counts(add: Add, arm: pd.DataFrame) -> None:
    for verdict in ("failing", "nominal", "neither"):
        add("scenarios", (arm.verdict == verdict).sum(), **{"class": verdict})
    add("scenarios", len(arm), **{"class": "total"})
    failing = arm[arm.verdict == "failing"]
    add("failures_identified", failing.rank_screen.sum())
    for cause in CAUSES:
        states = failing.state[failing.cause == cause]
        add("failures", len(states), cause=cause, state="all")
        for state in arm.state.unique():
            add("failures", (states == state).sum(), cause=cause, state=state)


def _separation(add: Add, arm: pd.DataFrame, rule: str) -> None:
    sign = RULES[rule]
    failing, nominal = (sign * arm[rule][arm.verdict == each] for each in ("failing", "nominal"))
    add("most_reassuring_failure", sign * failing.max())
    add("least_reassuring_nominal", sign * nominal.min())
    add("overlaps", np.heaviside(failing.max() - nominal.min(), 1))
    shared = np.isclose(failing.to_numpy()[:, None], nominal, rtol=1e-9, atol=0)
    add("shares_a_value", shared.any())


def _alarms(add: Add, arm: pd.DataFrame, rule: str) -> None:
    alarm = arm[f"{rule}_alarm"]
    failing, nominal = arm.verdict == "failing", arm.verdict == "nominal"
    groups = {cause: failing & (arm.cause == cause) for cause in CAUSES[:2]} | {"nominal": nominal}
    for group, members in groups.items():
        add("flagged_percent", 100 * alarm[members].mean(), group=group)
    add("youden", alarm[failing].mean() - alarm[nominal].mean())


def _departures(add: Add, arm: pd.DataFrame) -> None:
    designs = arm.groupby(["state", *MATCHED])
    for quantity in ("contraction", "target_ratio", "eff_rank", "coverage"):
        ranges = designs[quantity].max() - designs[quantity].min()
        add("largest_range_within_design", ranges.max(), quantity=quantity)
    add("designs_changing_alarm", (designs.contraction_alarm.nunique() > 1).sum())
    worst = (arm.discordance == arm.discordance.max()) & (arm.cause == "biased_route")
    add("lowest_coverage_wide_prior", arm.coverage[worst].min())


def _pairs(add: Add, arm: pd.DataFrame, close: float) -> None:
    ecological, additive = (arm[arm.state == state] for state in ("ecological", "additivity"))
    pairs = ecological.merge(additive, on=MATCHED, suffixes=("", "_additive"))
    for suffix, chosen in {"": pairs[pairs.synergy_additive == 0], "_with_synergy": pairs}.items():
        near = chosen[(chosen.contraction - chosen.contraction_additive).abs() < close]
        gaps = (near.coverage - near.coverage_additive).abs()
        add(f"pairs{suffix}", len(chosen))
        add(f"close_pairs{suffix}", len(near))
        add(f"close_pairs_coverage_gap{suffix}", gaps.max())


def _confounding(add: Add, arm: pd.DataFrame) -> None:
    discordant = arm[arm.discordance > 0]
    ecological = discordant[discordant.state == "ecological"]
    add("confounded_scenarios", len(ecological))
    add("confounded_scenarios_with_curvature", len(discordant))
    for name, chosen, coverage in [
        ("rank_correlation", ecological, "coverage_as_written"),
        ("rank_correlation_accurate", ecological, "coverage"),
        ("rank_correlation_with_curvature", discordant, "coverage"),
    ]:
        add(name, chosen.contraction.corr(chosen[coverage], method="spearman"))
    lost = (ecological.coverage_as_written == 0) & (ecological.coverage > 0)
    add("coverages_rounded_to_zero", lost.sum())


def _tight_prior(add: Add, arm: pd.DataFrame) -> None:
    """Split the failures under the tight prior by the direction of their bias."""
    failing = arm[(arm.verdict == "failing") & (arm.cause == "tight_prior")]
    add("tight_failures_with_departure", (failing.departure > 0).sum())
    for bias, members in {"positive": failing.bias > 0, "negative": failing.bias <= 0}.items():
        add("tight_failures", members.sum(), bias=bias)
        add("tight_failures_flagged", failing.contraction_alarm[members].sum(), bias=bias)
