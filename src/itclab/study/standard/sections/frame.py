"""What opens and closes the paper: title, summary, aims, notes, limits and replication."""

import json

import pandas as pd
from scipy import stats

from itclab.markdown import escape
from itclab.study.paper import Paper
from itclab.study.standard.record import Record
from itclab.study.standard.sections.prose import (
    counted,
    fixed,
    join,
    listed,
    paragraphs,
    percent,
    span,
    verbatim,
)
from itclab.study.standard.sections.verdicts import headline

_ALPHA = 0.05
_MOST_MISSES = 10


def title(record: Record) -> str:
    """Give the title, as a block of metadata."""
    name = record.reader.provenance["study"].replace("_", " ")
    text = verbatim(record.config.get("title") or name[0].upper() + name[1:])
    quoted = json.dumps(text, ensure_ascii=False)
    return f"---\ntitle: {quoted}\npagetitle: {quoted}\n---"


def summary(record: Record) -> str:
    """Give the size of the study and its main findings."""
    cells = record.cells
    size = (
        f"We simulated {counted(len(record.designs), 'scenario')} of "
        f"{span(cells.groupby('scenario').replicates.max(), 0)} replicates to assess "
        f"{listed(map(escape, record.methods))}."
    )
    if not cells.failures.any():
        declines = "No method declined to answer."
    else:
        totals = cells.groupby("method", observed=True)[["failures", "replicates"]].sum()
        shares = totals.failures / totals.replicates
        declines = (
            f"The methods declined {percent(cells.failures.sum() / cells.replicates.sum())} of "
            f"the analyses, and {escape(shares.idxmax())} most often ({percent(shares.max())})."
        )
    size += " Each method in each scenario is one cell." * bool(record.criteria)
    findings = [headline(record)] if record.criteria else _faults(cells)
    findings += [_accuracy(record), _widths(cells), declines]
    return join(size, "\n".join(f"- {each}" for each in findings if each))


def _faults(cells: pd.DataFrame) -> list[str]:
    """Say where each method is biased or covers too seldom, beyond Monte Carlo error."""
    findings = []
    for method, own in cells.groupby("method", observed=True):
        name, tested = f"**{escape(method)}**", own[own.answers > 1]
        if tested.empty:
            findings.append(f"{name} gave too few answers to assess.")
            continue
        level = _ALPHA / (2 * len(tested))  # Bonferroni, over the method's tests
        covered = (tested.coverage * tested.answers).round()
        low = stats.binom.cdf(covered, tested.answers, tested.nominal) < level
        biased = tested.bias.abs() > stats.t.isf(level / 2, tested.answers - 1) * tested.bias_se
        total = counted(len(tested), "scenario")
        coverage = f"Its coverage was {span(100 * tested.coverage, 1)}%"
        if biased.any():
            worst = fixed(tested.standardised_bias[biased].abs().max(), 2)
            bias = f"was biased in {biased.sum()} of {total}, by up to {worst} empirical SEs"
        else:
            bias = f"showed no clear bias in {total}"
        verdict = f"clearly too low in {low.sum()}" if low.any() else "never clearly too low"
        findings.append(f"{name} {bias}. {coverage}, and {verdict}.")
    return findings


def _compared(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the cells that mostly answered, in scenarios that have two or more such."""
    kept = cells[(cells.answers > 1) & (cells.declined < 0.5)]
    return kept[kept.scenario.duplicated(keep=False)]


def _accuracy(record: Record) -> str:
    cells = _compared(record.cells)
    # Wins cannot be compared between methods that ran in different scenarios.
    if cells.empty or record.reduced or len({tuple(d.methods) for d in record.designs}) > 1:
        return ""
    wins = cells.method[cells.groupby("scenario").rmse.idxmin()].value_counts(sort=False)
    shares = listed(f"{escape(method)} in {count}" for method, count in wins[wins > 0].items())
    total = counted(wins.sum(), "scenario")
    return f"Of {total}, the lowest estimated RMSE was that of {shares}."


def _widths(cells: pd.DataFrame) -> str:
    cells = _compared(cells)
    ratios = cells.groupby("method", observed=True).relative_width.median().dropna()
    if ratios.empty:
        return ""
    text = (
        "The methods' intervals were typically within 5% of each other in width."
        if ratios.max() < 1.05
        else f"{escape(ratios.idxmax())} gave the widest intervals, typically "
        f"{fixed(ratios.max(), 2)} times as wide as those of a scenario's narrowest method."
    )
    widest = cells.loc[cells.relative_width.idxmax()]
    if widest.relative_width > 1.5 * ratios.max():
        text += (
            f" In one scenario, those of {escape(widest.method)} were "
            f"{fixed(widest.relative_width, 1)} times as wide as the narrowest."
        )
    return text


def aims(record: Record) -> str:
    """Give the user's aims, or the usual ones, and credit any source."""
    usual = (
        "We ask how accurately each method estimates a relative treatment effect in a target "
        "population, and whether its intervals can be trusted."
    )
    source = record.config.get("source")
    credit = source and f"The design is that of this work: {escape(source).rstrip('.')}."
    return join(*(paragraphs(record.config.get("aims")) or [usual]), credit or "")


def notes(record: Record) -> str:
    """Give the user's notes, if there are any."""
    text = paragraphs(record.config.get("notes"))
    return join("# Notes", *text) if text else ""


def limits(record: Record) -> str:
    """Say what the study cannot show."""
    cells, provenance = record.cells, record.reader.provenance
    items = [
        "The findings hold for these scenarios. Summaries weight them equally, which says "
        "nothing of how often each arises in practice.",
        "The data come from a known model. Real trials also differ in ways that nobody measured.",
    ]
    if (answered := cells[cells.answers > 0]).size:
        typical = answered.answers.median()
        nominal = answered.nominal.median()
        error = 196 * (nominal * (1 - nominal) / typical) ** 0.5
        items.append(
            f"With {counted(typical, 'answer')}, as in the median cell, a coverage near its "
            f"nominal level is known to about ±{fixed(error, 1)} percentage points."
        )
    if frequent := (cells.declined > 0.05).sum():
        items.append(
            f"More than 5% of the replicates were declined in {counted(frequent, 'cell')}. Those "
            "that were answered may be the easier ones, which would flatter the method."
        )
    if not record.criteria:
        items.append(
            "The summary calls a bias or a low coverage real when it is significant at 5%, with "
            "Bonferroni's adjustment over that method's scenarios. It may still be too small to "
            "matter."
        )
    return join(
        "\n".join(f"- {item}" for item in items),
        f"This run used itclab {escape(provenance['code']['version'])}, at the "
        f"`{provenance['scale']}` scale with seed {provenance['seed']}.",
    )


def replication(record: Record) -> str:
    """Compare with the published values, if there are any."""
    paper = Paper(record.reader.folder)
    if not (paper.folder / "tables" / "replication.csv").is_file():
        return ""
    source = record.config.get("source")
    credit = f"The published values are from {escape(source).rstrip('.')}." if source else ""
    return join("# Replication", credit, paper.replication(_MOST_MISSES).data)
