"""An analysis's tables, from files or data frames, under our column names."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath

import pandas as pd

from itclab.analysis.settings import TABLES, Analysis
from itclab.data import contrasts
from itclab.data.cells import ANY_LEVEL, folded, tidy_table
from itclab.data.codes import blanked
from itclab.data.files import read_table
from itclab.data.limits import table_excess
from itclab.data.margins import MARGINS
from itclab.data.notes import Note
from itclab.data.ratios import PRINTED
from itclab.data.status import CENSORING_FLAGS
from itclab.data.tables import as_labels
from itclab.errors import InputError, refuse
from itclab.numerics.links import LINKS
from itclab.validation import unknown

DROPPED = ["file", "row", "study", "treatment", "missing"]
CENSORING = re.compile(r"cnsr|(?<!un)(?<!not)(?<!not_)(?<!not )(?<!li)cens")


def wanted_columns(settings: Analysis, table: str) -> dict[str, str]:
    """Return our name and the user's for each column that a table may have."""
    patients = list(settings.kind.patient_layout.columns)
    patients += ["id", *(CENSORING_FLAGS if "status" in patients else ())]
    # These names are free for other uses, such as a study's column that is called id.
    claimed = {folded(name) for key, name in settings.columns.items() if folded(name) != key}
    claimed &= {"id", "arm", *CENSORING_FLAGS} - settings.columns.keys()
    patients = [column for column in patients if column not in claimed]
    layout, summaries = settings.kind.arm_layout, ["n", *_summaries(settings)]
    arms = [*layout.columns, *(other for other, _ in layout.stand_ins.values()), *summaries]
    # The patients of one treatment are one arm, so only rows of whole arms need telling apart.
    apart = ["arm"] * ("arm" not in claimed)
    arms += list(layout.optional) if settings.link and LINKS[settings.link].over_time else []
    own = {
        "ipd": [*patients, *settings.covariates, *settings.include],
        # Events are no part of survival data, but a table that has them gets a hint.
        "agd": [*patients, *arms, "events"] if settings.kind.timed else [*arms, *apart],
        "agd_covariates": summaries + apart * (not settings.kind.timed),
        "contrasts": [
            *contrasts.COLUMNS,
            *PRINTED,
            *contrasts.OPTIONAL,
            *apart,
            "comparator_class",
        ],
    }
    theirs = (
        {
            column: settings.columns[name] + column.removeprefix(name)
            for name in settings.covariates.keys() & settings.columns.keys()
            for column in _summaries(settings, name)
        }
        | {"id": "usubjid"}
        | settings.columns
    )
    wanted = ["study", "treatment", "class", *own[table], *settings.moderators]
    return {ours: theirs.get(ours, ours) for ours in wanted}


def _summaries(settings: Analysis, *only: str) -> list[str]:
    """Name the columns of summaries. Which levels a table has is known only once it is read."""
    return [
        f"{name}_{summary}"
        for name in only or settings.covariates
        for summary in MARGINS[settings.covariates[name]].summaries or [ANY_LEVEL]
    ]


def _categories(settings: Analysis) -> list[str]:
    """Name the columns that may hold words."""
    kinds = {name: MARGINS[margin] for name, margin in settings.covariates.items()}
    listed = [name for name, criterion in settings.include.items() if criterion.levels]
    return [*(name for name in kinds if kinds[name].labelled), *listed, *settings.moderators]


def needed_columns(settings: Analysis, table: str) -> list[str]:
    """Return the columns without which a sheet cannot be this table."""
    layout, summaries = settings.kind.patient_layout, _summaries(settings)
    # A censoring flag may stand in for the status.
    patients = [column for column in layout.columns if column not in (*layout.defaults, "status")]
    arms = list(settings.kind.arm_layout.columns)
    own = {
        "ipd": [*patients, *settings.covariates],
        "agd": [*arms, *(() if settings.agd_covariates else summaries)] if arms else patients,
        "agd_covariates": summaries,
        "contrasts": [*contrasts.COLUMNS[2:], *PRINTED],
    }
    return ["study", "treatment", *own[table]]


def read_tables(
    settings: Analysis,
    sources: Mapping[str, Path | pd.DataFrame],
    notes: list[Note],
    problems: list[str],
) -> dict[str, pd.DataFrame]:
    """Return the tables that can be read, and add what is wrong with the others to `problems`."""
    tables = {}
    for key, source in sources.items():
        columns, words = wanted_columns(settings, key), _categories(settings)
        try:
            if isinstance(source, Path):
                sheet, needed = getattr(settings, key).sheet, needed_columns(settings, key)
                table = read_table(
                    source, columns, sheet=sheet, key=key, needed=needed, categories=words
                )
            else:
                # A Windows path takes either kind of slash, so this is a bare name anywhere.
                name = PureWindowsPath(str(source.attrs.get("file", key))).name
                refuse(table_excess(name, *source.shape))
                table = tidy_table(source, name, columns, categories=words)
        except InputError as error:
            problems += error.problems
        else:
            tables[key] = blanked(table, key, settings.missing_codes, notes)
    return tables


def column_problems(settings: Analysis, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """Find entries of `columns` and the like that would have no effect, or the wrong one."""
    ours = list({name: None for table in TABLES for name in wanted_columns(settings, table)})
    headers = list({name: None for table in tables.values() for name in table.attrs["headers"]})
    found = set(map(folded, headers))
    optional = [*settings.kind.patient_layout.defaults, "id"]
    for key, name in settings.columns.items():
        if key not in ours:
            yield f"columns.{key}: {unknown('key', key, ours)}"
        elif folded(name) not in found and not (
            key in settings.covariates and any(c.startswith(folded(f"{name}_")) for c in found)
        ):
            yield f"columns.{key} is {name}: {unknown('column', name, headers)}"
        elif key == "status" and CENSORING.search(folded(name)):
            yield (
                f"columns.status is {name}, which is named like a censoring flag, but a status is "
                f"1 for an event. If 0 is an event, say columns: {{censored: {name}}}; if 1 is, "
                "rename the column"
            )
        elif key in optional and "ipd" in tables and key not in (ipd := tables["ipd"]):
            yield (
                f"columns.{key} is {name}, but {ipd.attrs['file']} has neither {name} nor {key}; "
                f"its columns are {', '.join(ipd.attrs['headers'])}"
            )
    for setting in "missing_codes", "real_values":
        for key in getattr(settings, setting):
            if key not in ours:
                yield f"{setting}.{key}: {unknown('column', key, ours)}"


def labels_in(tables: Mapping[str, pd.DataFrame], *columns: str) -> list[str]:
    """Return the labels that these columns hold, in any table."""
    held = (table[key] for table in tables.values() for key in columns if key in table)
    return sorted({label for column in held for label in as_labels(column).unique()} - {""})


def incomplete_patients(settings: Analysis, ipd: pd.DataFrame | None) -> pd.Series:
    """Return, by position, the covariates that each patient lacks, for those who lack any."""
    if ipd is None or not {"study", "treatment"} <= set(ipd):
        return pd.Series([], index=pd.Index([], dtype=int), dtype=str)
    gaps = ipd.filter(list(settings.covariates)).isna().reset_index(drop=True)
    gaps = gaps[gaps.any(axis=1)]
    return pd.Series([", ".join(gaps.columns[row]) for row in gaps.to_numpy()], gaps.index, str)


def drop_patients(
    ipd: pd.DataFrame, gaps: pd.Series, problems: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the complete rows, and a record of the others. Losing a whole arm is a problem."""
    name, lost = ipd.attrs["file"], pd.RangeIndex(len(ipd)).isin(gaps.index)
    arms = pd.DataFrame({key: as_labels(ipd[key]).to_numpy() for key in ("study", "treatment")})
    emptied = arms.assign(lost=lost).groupby(["study", "treatment"]).lost.all()
    problems += [
        f"{name} (study {study}, treatment {treatment}): every patient lacks a covariate, so "
        "dropping them would lose the arm"
        for study, treatment in emptied.index[emptied]
    ]
    record = arms[lost].assign(file=name, row=ipd.index[lost], missing=gaps)
    return ipd[~lost], record[DROPPED].reset_index(drop=True)
