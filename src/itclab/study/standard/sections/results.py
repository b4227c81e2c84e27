"""The results: by method, by factor, in figures, and the replicates that gave no answer."""

import numpy as np
import pandas as pd

from itclab.markdown import escape
from itclab.plots.measure import choose_layout
from itclab.study.standard.figures import LABELS, sheets
from itclab.study.standard.record import Part, Record
from itclab.study.standard.sections.prose import counted, fixed, join, listed, percent, table

# Up to this many cells are printed one by one, and larger parts as summaries.
_MOST_CELLS = 36
_MOST_REASONS = 20
_METHODS_ACROSS = 3
# A difference of this many MCSEs is hardly chance, even as the largest of several.
_CLEAR = 4


def results(record: Record) -> str:
    """Report each large arm, and the small ones together."""
    sections = []
    for part in record.parts:
        if len(record.parts) > 1:
            alone = f"The {escape(part.arms[0])} arm"
            sections.append(f"## {alone if len(part.arms) == 1 else 'The smaller arms'}")
        if len(part.cells) <= _MOST_CELLS:
            sections.append(_by_cell(record, part))
        else:
            sections.append(_by_method(part))
            if len(part.arms) == 1:
                sections.append(_by_factor(part))
        sections.append(_figures(record, part))
    return join(*sections)


def _with_se(cells: pd.DataFrame, measure: str, digits: int = 3, times: int = 1) -> list[str]:
    return [
        fixed(value, digits) + ("" if np.isnan(se) else f"\N{NO-BREAK SPACE}({fixed(se, digits)})")
        for value, se in times * cells[[measure, f"{measure}_se"]].to_numpy(float)
    ]


def _by_cell(record: Record, part: Part) -> str:
    cells, label = part.cells, f"cells{part.suffix}"
    names = {
        "Scenario": cells.scenario.map(record.describe).mask(cells.scenario.duplicated(), ""),
        "Method": cells.method,
    }
    accuracy = {
        "Declined": cells.failures,
        "Bias": _with_se(cells, "bias"),
        "Empirical SE": _with_se(cells, "empirical_se"),
        "RMSE": _with_se(cells, "rmse"),
        "Coverage, %": _with_se(cells, "coverage", 1, 100),
    }
    intervals = {
        "Median width": cells.median_width.map(fixed),
        "Bias-eliminated coverage, %": _with_se(cells, "bias_eliminated_coverage", 1, 100),
        "Error of the SE, %": _with_se(cells, "relative_error", 1),
        "Relative precision, %": _with_se(cells, "relative_precision", 1),
        "Power, %": _with_se(cells, "power", 1, 100),
    }
    return join(
        f"@tbl-{label} gives each method's accuracy in each scenario, and @tbl-more-{label} the "
        "quality of its intervals.",
        table(pd.DataFrame(names | accuracy), "Accuracy, with MCSEs in brackets.", label),
        table(pd.DataFrame(names | intervals), "Intervals, with MCSEs.", f"more-{label}"),
    )


def _by_method(part: Part) -> str:
    label = f"methods{part.suffix}"
    accuracy, intervals = [], []
    for method, own in part.cells.groupby("method", observed=True):
        bias = own["bias" if part.one_scale else "standardised_bias"].abs()
        row = {
            "Method": method,
            "Scenarios": len(own),
            "Declined": percent(own.failures.sum() / max(own.replicates.sum(), 1)),
            "Mean absolute bias": fixed(bias.mean()),
            "Largest absolute bias": fixed(bias.max()),
        }
        if part.one_scale:
            row |= {"Empirical SE": fixed(own.empirical_se.mean()), "RMSE": fixed(own.rmse.mean())}
        coverage = {"Mean coverage": own.coverage.mean(), "Least coverage": own.coverage.min()}
        accuracy.append(row | {name: percent(value) for name, value in coverage.items()})
        row = {"Method": method}
        if part.one_scale:
            row["Median width"] = fixed(own.median_width.median())
        intervals.append(
            row
            | {
                "Width ratio": fixed(own.relative_width.median(), 2),
                "Largest width ratio": fixed(own.relative_width.max(), 2),
                "Bias-eliminated coverage": percent(own.bias_eliminated_coverage.median()),
                "Error of the SE": percent(own.relative_error.median() / 100),
                "Relative precision": percent(own.relative_precision.median() / 100),
                "Power": percent(own.power.median()),
            }
        )
    unit = "" if part.one_scale else " Bias is in empirical SEs, since the scales differ."
    bias_se = part.cells["bias_se" if part.one_scale else "standardised_bias_se"].median()
    return join(
        f"@tbl-{label} summarises each method's accuracy over its scenarios, and @tbl-more-{label} "
        f"its intervals. In a typical cell the MCSE is {fixed(bias_se)} for bias and "
        f"{fixed(100 * part.cells.coverage_se.median(), 1)} percentage points for coverage. An "
        "unbiased method would therefore show a mean absolute bias of about "
        f"{fixed(bias_se * np.sqrt(2 / np.pi))}, and chance exaggerates the extremes.",
        table(accuracy, f"Accuracy: means and extremes over scenarios.{unit}", label),
        table(
            intervals,
            "Intervals: medians over scenarios. The width ratio is a cell's median width over "
            "that of the scenario's narrowest method.",
            f"more-{label}",
        ),
    )


def _by_factor(part: Part) -> str:
    if not part.factors:
        return ""
    bias = "bias" if part.one_scale else "standardised_bias"
    cells = part.cells.assign(size=part.cells[bias].abs(), size_se=part.cells[f"{bias}_se"])
    methods = list(cells.method.unique())
    tables, labels = [], []
    for start in range(0, len(methods), _METHODS_ACROSS):
        rows = []
        for factor in part.factors:
            for i, (level, own) in enumerate(cells.groupby(part.levels[factor], sort=False)):
                row: dict[str, object] = {"Factor": "" if i else factor, "Level": level}
                for method in methods[start : start + _METHODS_ACROSS]:
                    mean = own.loc[
                        own.method == method, ["size", "empirical_se", "coverage"]
                    ].mean()
                    row[f"{method} bias"] = fixed(mean["size"])
                    row[f"{method} SE"] = fixed(mean.empirical_se)
                    row[f"{method} coverage"] = percent(mean.coverage)
                rows.append(row)
        labels.append(f"factors{part.suffix}-{start}")
        caption = "Mean absolute bias, empirical SE and coverage over the scenarios at each level."
        caption += "" if part.one_scale else " Bias is in empirical SEs."
        tables.append(table(rows, caption, labels[-1]))
    trends = [_trend(own, part) for _, own in cells.groupby("method", observed=True)]
    cited = listed(f"@tbl-{label}" for label in labels)
    return join(f"The measures vary with the factors as in {cited}. {' '.join(trends)}", *tables)


def _trend(cells: pd.DataFrame, part: Part) -> str:
    """Name the factor that moves a method's coverage most, if that is more than chance."""
    method, changes = escape(cells.method.iloc[0]), []
    cells = cells[cells.answers > 1]
    for factor in part.factors:
        groups = cells.groupby(part.levels[factor])
        means = groups.coverage.mean()
        if len(means) > 1:
            low, high = means.idxmin(), means.idxmax()
            variances = groups.coverage_se.agg(lambda se: (se**2).mean() / len(se))
            change = means[high] - means[low]
            if change > _CLEAR * np.sqrt(variances[low] + variances[high]):
                ends = [f"{percent(means[end])} at {escape(end)}" for end in (high, low)]
                changes.append((change, f"{escape(factor)}, from {ends[0]} to {ends[1]}"))
    if not changes:
        return f"No factor clearly changes the coverage of {method}."
    return f"The coverage of {method} changes most with {max(changes)[1]}."


def _figures(record: Record, part: Part) -> str:
    blocks, cited = [], dict[str, str]()
    for sheet in sheets(record, part):
        notes = [f"{LABELS[sheet.measure]}{', continued' * (sheet.measure in cited)}."]
        if sheet.measure not in ("median_width", "declined"):
            notes.append("Bars or bands are 95% Monte Carlo intervals.")
        if (
            not cited
            and len(part.arms) == 1
            and choose_layout(part.levels[part.factors]) == "loops"
        ):
            notes.append(
                "In this nested-loop plot [@rucker2014], the scenarios run from left to right, "
                "and the steps beneath give their factors' levels."
            )
        if record.criteria and sheet.measure in ("coverage", "standardised_bias"):
            notes.append("Dashed lines are the criteria.")
        cited.setdefault(sheet.measure, f"@fig-{sheet.name}")
        blocks.append(f"![{' '.join(notes)}](figures/{sheet.name}.png){{#fig-{sheet.name}}}")
    if not blocks:
        return ""
    names = {"standardised_bias": "bias", "empirical_se": "empirical SE", "declined": "declines"}
    shown = listed(f"{names.get(m, m.replace('_', ' '))} ({fig})" for m, fig in cited.items())
    return join(f"The figures show every scenario's {shown}.", *blocks)


def failures(record: Record) -> str:
    """Count the replicates that gave no answer, by method and reason."""
    cells = record.cells
    if not cells.failures.any():
        return "Every method answered in every replicate."
    path = record.reader.folder / "tables" / "failures.csv"
    reasons = pd.read_csv(path, dtype={"method": str, "reason": str}, keep_default_na=False)
    shown = reasons.loc[reasons.failures.nlargest(_MOST_REASONS).index].sort_index()
    rows = {
        "Method": shown.method,
        "Reason": shown.reason.str.replace(r"(?s)^(.{200}).+", r"\1…", regex=True),
        "Declines": shown.failures,
        "Share": shown.share.map(percent),
        "Scenarios": shown.scenarios,
    }
    caption = "Declines by reason, and their share of all the method's replicates."
    if len(shown) < len(reasons):
        caption += f" These are the commonest of the {len(reasons)} in `tables/failures.csv`."
    worst = cells.loc[cells.declined.idxmax()]
    silent = ((cells.answers == 0) & (cells.replicates > 0)).sum()
    return join(
        f"The methods declined {cells.failures.sum():,} of {cells.replicates.sum():,} analyses, "
        f"in {counted((cells.failures > 0).sum(), 'cell')} (@tbl-failures). The largest share "
        f"was {percent(worst.declined)}, for {escape(worst.method)} "
        f"({escape(record.describe(worst.scenario))}). "
        + (f"There was no answer at all in {counted(silent, 'cell')}. " if silent else "")
        + "`tables/failures_by_scenario.csv` says where each reason arose.",
        table(pd.DataFrame(rows), caption, "failures"),
    )
