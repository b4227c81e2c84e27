"""The figures of a study in YAML."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itclab.plots.measure import plot_measure
from itclab.study.reader import Reader
from itclab.study.standard.record import Part, Record

# A page holds about this many points down its side, counting the gaps between rows.
_POINTS_A_PAGE = 140

LABELS = {
    "bias": "Bias",
    "standardised_bias": "Bias, in empirical SEs",
    "coverage": "Coverage",
    "empirical_se": "Empirical SE",
    "median_width": "Median width of the interval",
    "declined": "Share of replicates declined",
}


class Sheet(NamedTuple):
    """A figure: its file's name, its measure, and the cells of a part that it shows."""

    name: str
    measure: str
    cells: pd.Index


def figures(reader: Reader) -> dict[str, Figure]:
    """Draw bias, coverage, precision and any frequent declines, laid out to suit the design."""
    record = Record(reader)
    return {
        sheet.name: _draw(record, part, sheet)
        for part in record.parts
        for sheet in sheets(record, part)
    }


def sheets(record: Record, part: Part) -> Iterator[Sheet]:
    """List the figures of some arms."""
    if len(record.parts) > 1 and part.cells.scenario.nunique() == 1:
        return  # its table says it all
    # Criteria bound the standardised bias, which also compares across outcomes.
    raw = part.one_scale and not record.criteria
    measures = ["bias" if raw else "standardised_bias", "coverage"]
    measures += ["empirical_se"] if len(part.arms) == 1 else []
    measures += ["median_width"]
    measures += ["declined"] if part.cells.declined.max() > 0.05 else []
    pages = _pages(part)
    for measure in measures:
        for number, cells in enumerate(pages, 1):
            page = f"_page_{number}" if number > 1 else ""
            yield Sheet(f"{measure}{part.suffix}{page}", measure, cells)


def _pages(part: Part) -> list[pd.Index]:
    """Split many arms evenly between pages, keeping each arm whole."""
    if len(part.arms) == 1:
        return [part.cells.index]
    down = part.levels.drop(columns=part.panels or [])
    rows = down.groupby(list(down), dropna=False).ngroup().groupby(part.cells.arm).nunique()
    methods = part.cells.groupby("arm").method.nunique()
    heights = (rows * np.maximum(methods + 1, 3))[part.arms]
    count = np.ceil(heights.sum() / _POINTS_A_PAGE)
    page = (heights.cumsum() - heights / 2) * count // heights.sum()
    return [cells.index for _, cells in part.cells.groupby(part.cells.arm.map(page))]


def _draw(record: Record, part: Part, sheet: Sheet) -> Figure:
    cells, measure = part.cells.loc[sheet.cells], sheet.measure
    # A factor may have the name of one of the plot's own columns.
    levels = part.levels.loc[sheet.cells].rename(columns={"value": "value ", "se": "se "})
    for name in levels.columns.drop("arm"):
        numbers = pd.to_numeric(levels[name], errors="coerce")
        if numbers.notna().equals(levels[name].notna()):
            levels[name] = numbers
    table = levels.assign(
        method=cells.method.astype(str), value=cells[measure], se=cells.get(f"{measure}_se")
    )
    nominal = cells.nominal.iloc[0] if cells.nominal.nunique() == 1 else None
    references = {"bias": 0, "standardised_bias": 0, "declined": 0, "coverage": nominal}
    bounds = {}
    if criteria := record.criteria:
        bounds["coverage"] = [criteria.least_coverage]
        bounds["standardised_bias"] = [-criteria.most_bias, criteria.most_bias]
    return plot_measure(
        table,
        list(levels),
        label=LABELS[measure],
        reference=references.get(measure),
        bounds=bounds.get(measure, ()),
        log=measure not in references,
        layout="rows" if len(part.arms) > 1 else None,
        panels=part.panels,
        methods=record.methods,
    )
