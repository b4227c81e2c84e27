"""The table that says how the data were read."""

import re
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from itclab.analysis.settings import TABLES, Analysis
from itclab.data.arms import PatientArm
from itclab.data.cells import folded
from itclab.data.collinear import aliased
from itclab.data.covariates.quantiles import QUANTILES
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
    # A summary of a covariate that is adjusted for is one that the user expects to count.
    adjusted = tuple(folded(settings.columns.get(name, name)) for name in settings.covariates)
    summaries = [
        header
        for header in unread
        if key != "ipd" and (SUMMARY.search(folded(header)) or folded(header).startswith(adjusted))
    ]
    if summaries:
        reading = (
            f"summaries that are not used: {_named(summaries)}. Those of a covariate under "
            "covariates are its mean, sd, median, q1, q3, min and max, or its shares"
        )
        # The SD of a binary covariate follows from its mean.
        idle = {f"{name}_sd" for name in adjusted}
        missed = [s for s in map(folded, summaries) if s.startswith(adjusted) and s not in idle]
        yield Note(key, "unused", reading, bool(missed))
    if others := [header for header in unread if header not in summaries]:
        yield Note(key, "unused", f"columns that are not used: {_named(others)}")


def _of_network(settings: Analysis, network: Network) -> Iterator[Note]:
    if settings.same_units:
        yield Note(
            "", "unit", f"in one unit throughout, as declared: {_named(settings.same_units)}"
        )
    if settings.distinct_labels:
        yield Note("", "labels", f"distinct, as declared: {_named(settings.distinct_labels)}")
    for name, kind in network.kinds.items():
        if kind.labelled:
            columns = _named(kind.columns(name)) or "no column"
            reading = f"{name} has the levels {_named(kind.summaries)}; a regression has {columns}"
            yield Note("", "levels", reading)
    repeated = {arm.study for arm in network.apart().arms if arm.name}
    if repeated:
        reading = (
            f"arms of one treatment in {_named(sorted(repeated))} have their own random effects in "
            "nma and mlnmr, and are combined for the other methods"
        )
        if alone := sorted(repeated - set(network.studies)):
            reading += f", which leave out {_named(alone)} for having no other treatment"
        yield Note("", "arms", reading)
    yield from _of_papers(settings, network)
    for arm in network.arms:
        if isinstance(arm, PatientArm) and arm.n == 1:
            reading = f"study {arm.study} has one patient on {arm.treatment}; is that label right?"
            yield Note("ipd", "labels", reading, warning=True)
    for study, found in aliased(network).items() if "stc" in settings.methods else ():
        for names, fault in zip(found, ("constant", "collinear"), strict=True):
            if names:
                reading = f"{fault} in study {study}, which hinders stc there: {_named(names)}"
                yield Note("ipd", "covariates", reading, warning=True)


def _of_papers(settings: Analysis, network: Network) -> Iterator[Note]:
    """Say what is made of quantiles and of gaps, and find quantiles that no method heeds."""
    modelled = [method for method in settings.methods if method in ("stc", "mlnmr")]
    for gap in network.papers.borrowed if modelled else ():
        reading = f"{gap}, so {' and '.join(modelled)} must borrow it from the other trials"
        yield Note("", "not reported", reading)
    idle: set[str] = set()
    for study, summaries in network.papers.summaries.items():
        population = network.population(study)
        for name, given in summaries.items():
            kind = network.kinds[name]
            unnamed = [level for level in kind.summaries if kind.labelled and level not in given]
            if unnamed and sum(given.values()) > 0.99:
                reading = (
                    f"study {study} is taken to have no patient with {name} {_named(unnamed)}, "
                    "since its other shares add up to 100%"
                )
                yield Note("", "levels", reading, warning=True)
            if kind.labelled or not (quantiles := [key for key in given if key in QUANTILES]):
                continue
            columns = [f"{name}_{key}" for key in quantiles]
            if modelled and not {"mean", "sd"} <= given.keys():
                (mean,), (sd,) = population.means([name]), population.sds([name])
                reading = (
                    f"study {study}: a {network.margins[name]} margin that fits {_named(columns)} "
                    f"has mean {mean:.4g} and SD {sd:.3g}"
                )
                yield Note("", "quantiles", reading)
            elif "maic" not in settings.methods:
                idle |= set(columns)
    if idle:
        reading = f"not used, as no chosen method needs them: {_named(sorted(idle))}"
        yield Note("", "unused", reading, warning=True)


def _named(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
    return ", ".join(names[:MOST_NAMED]) + more
