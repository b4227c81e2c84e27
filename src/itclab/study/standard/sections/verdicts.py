"""The criteria, and which cells keep them."""

import pandas as pd

from itclab.markdown import escape
from itclab.study.standard.record import Record
from itclab.study.standard.sections.prose import counted, fixed, join, listed, percent, table
from itclab.study.standard.verdicts import POWER

_MOST_LISTED = 25
# In the order of concern.
_HEADINGS = {
    "fails": "Fail",
    "too few answers": "Too few answers",
    "borderline": "Borderline",
    "undecided": "Undecided",
    "passes": "Pass",
}


def headline(record: Record) -> str:
    """Say in a few sentences how many cells fail, and how many could not be judged."""
    cells = record.cells
    counts = cells.verdict.value_counts()
    if failing := counts.get("fails", 0):
        methods = listed(map(escape, cells.method[cells.verdict == "fails"].sort_values().unique()))
        verb = "fails" if failing == 1 else "fail"
        text = (
            f"**Of {counted(len(cells), 'cell')}, {failing:,} {verb} the criteria**, for {methods}."
        )
    elif counts.get("undecided", 0):
        text = "**No cell is shown to fail, but this run is too small to say that all pass.**"
    elif counts.get("too few answers", 0) == len(cells):
        return "**No cell has enough answers to be judged.**"
    else:
        text = f"**Of {counted(len(cells), 'cell')}, none fails the criteria.**"
    caveats = {
        "borderline": "In {}, an estimate misses its bound by no more than chance could explain.",
        "too few answers": "There are too few answers to judge {}.",
        "undecided": "The replicates leave {} undecided.",
    }
    others = [s.format(counted(counts[v], "cell")) for v, s in caveats.items() if v in counts]
    return " ".join([text, *others])


def verdicts(record: Record) -> str:
    """State the rule, count its verdicts, and say what it could have detected."""
    if not (criteria := record.criteria):
        return ""
    cells = record.cells
    rule = (
        f"A cell *fails* if its coverage is below {100 * criteria.least_coverage:g}%, or its "
        f"absolute bias above {criteria.most_bias:g} times its empirical SE, beyond Monte Carlo "
        "error. Each bound has a one-sided test, which for coverage is exact. The method of "
        f"@holm1979 holds the chance of any false failure to {100 * criteria.alpha:g}% over all "
        "the cells. Any other cell *passes*, but is called *borderline* if an estimate misses its "
        f"bound, and is not judged if it has fewer than {criteria.least_answers:,} answers."
    )
    if (cells.verdict == "undecided").any():
        rule += (
            " With fewer replicates than the full design, a cell passes only if it is "
            "significantly within both bounds, and is otherwise *undecided*."
        )
    rows = [
        {
            "Method": method,
            **{
                heading: int((own.verdict == verdict).sum())
                for verdict, heading in reversed(_HEADINGS.items())
                if verdict == "fails" or (cells.verdict == verdict).any()
            },
            "Declined": percent(own.failures.sum() / max(own.replicates.sum(), 1)),
            "Most declined": percent(own.declined.max()),
            "Width ratio": fixed(own.relative_width.median(), 2),
            "Largest ratio": fixed(own.relative_width.max(), 2),
        }
        for method, own in cells.groupby("method", observed=True)
    ]
    return join(
        "# Verdicts",
        rule,
        f"{headline(record)} A method could avoid failing by declining, or by giving very wide "
        "intervals, so @tbl-verdicts sets both beside its verdicts. `tables/verdicts.csv` has "
        "every cell.",
        table(
            rows,
            "Cells by verdict; the share of replicates declined, overall and in the worst cell; "
            "and a cell's median width over that of the scenario's narrowest method, in the "
            "median cell and the worst.",
            "verdicts",
        ),
        _detectable(cells),
        _concerns(record),
    )


def _detectable(cells: pd.DataFrame) -> str:
    judged = cells[(cells.verdict != "too few answers") & cells.detectable_coverage.notna()]
    if judged.empty:
        return "With so few answers, no shortfall in coverage could have been detected."
    sizes = judged.sort_values("answers")
    typical, least = sizes.iloc[len(sizes) // 2], sizes.iloc[0]
    text = (
        f"Not failing is weaker than meeting the bounds. With {typical.answers:,} answers, "
        f"as in the median cell, the tests have {POWER:.0%} power against a true coverage of "
        f"{percent(typical.detectable_coverage)} or a bias of {fixed(typical.detectable_bias, 2)} "
        "empirical SEs. A smaller shortfall could well go unnoticed."
    )
    if least.answers < 0.9 * typical.answers:
        text += (
            f" With {least.answers:,}, the fewest in a cell that was judged, those figures are "
            f"{percent(least.detectable_coverage)} and {fixed(least.detectable_bias, 2)}."
        )
    return text


def _concerns(record: Record) -> str:
    cells = record.cells
    groups = [cells[cells.verdict == each].sort_values("coverage") for each in list(_HEADINGS)[:3]]
    concerns = pd.concat(groups)
    if concerns.empty:
        return ""
    shown = concerns.head(_MOST_LISTED)
    rows = {
        "Scenario": shown.scenario.map(record.describe),
        "Method": shown.method,
        "Verdict": shown.verdict,
        "Answers": shown.answers,
        "Declines": shown.failures,
        "Coverage": shown.coverage.map(percent),
        "Bias, in SEs": [fixed(value, 2) for value in shown.standardised_bias],
        "Median width": [fixed(value, 2) for value in shown.median_width],
    }
    caption = "The cells that fail, have too few answers or are borderline, by coverage."
    if len(shown) < len(concerns):
        caption += f" These are the first {len(shown)} of {len(concerns):,}."
    return table(pd.DataFrame(rows), caption, "concerns")
