"""The table that says how the data were read."""

import re
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from itclab.analysis.settings import TABLES, Analysis
from itclab.data.arms import PatientArm
from itclab.data.cells import folded
from itclab.data.collinear import aliased
from itclab.data.margins import MARGINS
from itclab.data.network import Network
from itclab.data.notes import Note

SUMMARY = re.compile(
    r"(^|[_ .])(mean|sd|se|var|median|q1|q3|iqr|min|max|range|prop|pct|percent|lower|upper|ratio)"
    r"($|[_ .])|%"
)
MOST_NAMED = 20


def reading_table(
    settings: Analysis, tables: Mapping[str, pd.DataFrame], network: Network, notes: list[Note]
) -> pd.DataFrame:
    """Gather the notes on the files, on their columns and on the network, table by table."""
    own = [note for key, table in tables.items() for note in _of_table(settings, key, table)]
    rows = pd.DataFrame(
        [*own, *notes, *network.notes, *_of_network(settings, network)], columns=Note._fields
    )
    rows.insert(1, "file", [tables[key].attrs["file"] if key else "" for key in rows.table])
    return rows.sort_values(
        "table", key=lambda keys: keys.map([*TABLES, ""].index), kind="stable", ignore_index=True
    )


def _of_table(settings: Analysis, key: str, table: pd.DataFrame) -> Iterator[Note]:
    yield from (Note(key, *each) for each in table.attrs.get("reading", []))
    unread = sorted(table.attrs["unread"])
    summaries = [header for header in unread if key != "ipd" and SUMMARY.search(folded(header))]
    if summaries:
        # A summary of a covariate that is adjusted for is one that the user expects to count.
        adjusted = tuple(
            folded(settings.columns.get(name, name))
            for name, margin in settings.covariates.items()
            if not MARGINS[margin].binary
        )
        reading = (
            f"summaries that are not used: {_named(summaries)}. Only the mean and SD of a "
            "covariate under covariates are"
        )
        yield Note(key, "unused", reading, any(folded(s).startswith(adjusted) for s in summaries))
    if others := [header for header in unread if header not in summaries]:
        yield Note(key, "unused", f"columns that are not used: {_named(others)}")


def _of_network(settings: Analysis, network: Network) -> Iterator[Note]:
    if settings.same_units:
        yield Note(
            "", "unit", f"in one unit throughout, as declared: {_named(settings.same_units)}"
        )
    if settings.distinct_labels:
        yield Note("", "labels", f"distinct, as declared: {_named(settings.distinct_labels)}")
    for arm in network.arms:
        if isinstance(arm, PatientArm) and arm.n == 1:
            reading = f"study {arm.study} has one patient on {arm.treatment}; is that label right?"
            yield Note("ipd", "labels", reading, warning=True)
    for study, found in aliased(network).items() if "stc" in settings.methods else ():
        for names, fault in zip(found, ("constant", "collinear"), strict=True):
            if names:
                reading = f"{fault} in study {study}, which hinders stc there: {_named(names)}"
                yield Note("ipd", "covariates", reading, warning=True)


def _named(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
    return ", ".join(names[:MOST_NAMED]) + more
