"""Each treatment's own outcome in the targets, and numbers needed to treat."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from itclab.analysis.results import Results
from itclab.markdown import decimal
from itclab.report.cells import together
from itclab.report.document import Document
from itclab.report.wording import intervals, named, number, with_interval

WHOSE = {"population": "Target", "treatment": "Treatment", "method": "Method"}


def add(page: Document, results: Results) -> None:
    """Say where each baseline comes from, and add the outcomes that follow from it."""
    tables = results.tables
    if (outcomes := tables.get("absolute")) is None:
        return
    settings, quantity = results.problem.settings, outcomes.quantity.iloc[0]
    page.heading("Absolute outcomes")
    page.text(
        f"Each treatment's {quantity} is the target's baseline with the treatment's effect added,",
        "which assumes that the effect on the link scale holds at that baseline. The intervals",
        "allow for the uncertainty of both, but not for the spread of effects between trials.",
        "A risk refers to the same length of time as its baseline: an outside baseline's own "
        "period, or the follow-up of the baseline study's control arm."
        * settings.kind.link(settings.link).over_time,
        "A rate is per unit of exposure." * (quantity == "rate"),
    )
    page.bullets(_baselines(results, outcomes))
    page.table(
        _ordered(outcomes.assign(shown=intervals(outcomes))),
        f"The {quantity} under each treatment.",
        "tables/absolute.csv",
        columns=WHOSE | {"shown": with_interval(results, quantity.capitalize()), "note": "Note"},
    )
    if "nnt" in tables:
        _numbers_needed(page, results, tables["nnt"])


def _baselines(results: Results, outcomes: pd.DataFrame) -> Iterator[str]:
    settings = results.problem.settings
    link = settings.kind.link(settings.link)
    for name in outcomes.target.unique():
        target = results.problem.targets[name]
        if (outside := target.outside) is None:
            yield f"{name} has the baseline of study {target.baseline}."
            continue
        median = number(float(link.inverse(np.array(outside.mean))))
        yield (
            f"{name} has an outside baseline: on the {link.name} scale, {outside.treatment} has "
            f"mean {number(outside.mean)} and SD {number(outside.sd)}"
            + f", which is a {outcomes.quantity.iloc[0]} of about {median}" * (not link.linear)
            + "."
        )


def _numbers_needed(page: Document, results: Results, rows: pd.DataFrame) -> None:
    reference, better = results.problem.reference, results.problem.settings.better
    if (rows := rows[rows.comparator == reference].dropna(subset="nnt")).empty:
        return
    words = ("to benefit", "to harm") if better else ("for one more", "for one fewer")
    page.heading("Numbers needed to treat", 2)
    page.text(
        f"This many patients must have a treatment in place of {reference} for one more of them",
        "to benefit, or to be harmed." if better else "to have the event, or one fewer.",
        "It is one over the risk difference.",
        "Where that may be zero, the interval passes through infinity (Altman, 1998)."
        * bool(rows.through_infinity.any()),
    )
    limits = {side: rows[f"risk_difference_{side}"] for side in ("lower", "upper")}
    rows = rows.assign(
        difference=intervals(rows.assign(estimate=rows.risk_difference, **limits)),
        shown=together(partial(_reading, words), rows.nnt, rows.nnt_best, rows.nnt_worst),
    )
    page.table(
        _ordered(rows),
        f"Numbers needed to treat, against {reference}.",
        "tables/nnt.csv",
        columns=WHOSE
        | {"difference": with_interval(results, "Risk difference")}
        | {"shown": with_interval(results, "Number needed")},
    )


def _reading(words: tuple[str, str], nnt: float, best: float, worst: float) -> str:
    def size(value: float) -> str:
        return decimal(abs(value), int(abs(value) < 10))

    if best > 0 > worst:
        span = f"{size(best)} {words[0]}, through ∞, to {size(worst)} {words[1]}"
    else:
        span = " to ".join(map(size, sorted([best, worst], key=abs)))
    return f"{size(nnt)} {words[nnt < 0]} ({span})"


def _ordered(rows: pd.DataFrame) -> pd.DataFrame:
    return named(rows).sort_values(["population", "treatment"], kind="stable")
