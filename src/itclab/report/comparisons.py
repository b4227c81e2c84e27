"""Effects laid out for reading: each pair once, and the methods side by side."""

from dataclasses import replace
from math import ceil

import pandas as pd

from itclab.analysis.results import Results
from itclab.data.arms import PatientArm
from itclab.report.document import MOST_ROWS, Document
from itclab.report.wording import METHODS, intervals, named, scale_of, with_interval

SERIES = ["method", "population", "estimand"]
ACROSS = 5  # comparisons in one table
MOST_ACROSS = 40


def arranged(results: Results, effects: pd.DataFrame) -> pd.DataFrame:
    """Keep each pair once, named in ``comparison``, and only the methods that gave an answer.

    Pairs with the reference come first, then those of a treatment that has only individual data.
    """
    network, reference = results.problem.network, results.problem.reference
    published = {arm.treatment for arm in network.arms if not isinstance(arm, PatientArm)}
    order = sorted(network.treatments, key=lambda name: (name == reference, name in published))
    place = {name: i for i, name in enumerate(order)}
    rows = effects.assign(
        first=effects.treatment.map(place),
        second=effects.comparator.map(place),
        indirect=effects.comparator != reference,
        position=effects.method.map(list(METHODS).index),
    )
    rows = named(rows[rows["first"] < rows.second])
    times = rows.get("time", pd.Series(index=rows.index, dtype=float))
    rows["estimand"] += at_time(results, times)
    levels = rows.get("level", pd.Series(index=rows.index)).astype("str").fillna("")
    rows["estimand"] += levels.mask(levels != "", ", " + levels)
    rows["comparison"] = rows.treatment + " vs " + rows.comparator
    rows = rows[rows.groupby([*SERIES, "measure"]).estimate.transform("count") > 0]
    return rows.sort_values(["indirect", "first", "second", "position"], kind="stable")


def at_time(results: Results, times: pd.Series) -> pd.Series:
    """Return an ending such as " at 12 months" for each row that has a time."""
    at = f" at {{:g}} {unit}" if (unit := results.problem.time_unit) else " at time {:g}"
    return times.map(lambda time: "" if pd.isna(time) else at.format(time))


def side_by_side(
    page: Document, results: Results, rows: pd.DataFrame, what: str, file: str
) -> None:
    """Add tables of `arranged` effects on one measure, with their notes."""
    if rows.empty:
        return
    scale, comparisons = scale_of(results, rows.measure.iloc[0]), rows.comparison.unique()
    series = rows.sort_values("position", kind="stable")[SERIES].drop_duplicates()
    tall = len(series) <= 3 and len(comparisons) > ACROSS
    shown = list(comparisons[: MOST_ROWS if tall else MOST_ACROSS])
    caption = f"{with_interval(results, scale.name)}, {what}."
    if len(shown) < len(comparisons):
        caption += f" Only {len(shown)} of {len(comparisons):,} pairs are shown; {file} has all."
    step = len(shown) if tall else ceil(len(shown) / ceil(len(shown) / ACROSS))
    for start in range(0, len(shown), step):
        part = rows[rows.comparison.isin(names := shown[start : start + step])]
        marks, notes = _footnotes(part.note.fillna(""))
        marked = zip(intervals(part, scale.ratio), marks, strict=True)
        cells = part.assign(cell=[replace(cell, mark=mark) for cell, mark in marked])
        grid = cells.pivot_table("cell", SERIES, "comparison", aggfunc="first")
        grid = grid.reindex(pd.MultiIndex.from_frame(series))[names].dropna(how="all")
        if tall:
            grid = grid.set_axis(grid.index.map(", ".join)).T.rename_axis("Comparison")
        else:
            grid = grid.rename_axis([name.capitalize() for name in SERIES])
        page.table(grid.reset_index(), f"{scale.name}, continued." if start else caption)
        gaps = ["– The method does not make this comparison."] * int(grid.isna().any(axis=None))
        page.notes([*notes, *gaps])


def _footnotes(notes: pd.Series) -> tuple[pd.Series, list[str]]:
    raised = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
    marks = {
        note: str(i).translate(raised) for i, note in enumerate(notes[notes != ""].unique(), 1)
    }
    cells = notes.map(lambda note: marks.get(note, ""))
    return cells, [f"{mark} {note}" for note, mark in marks.items()]
