"""A network's tables, checked, and the arms that they describe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from itclab.data import tables
from itclab.data.arms import Arm, PatientArm, aggregate_arms, individual_arms, reconstructed_arms
from itclab.data.baseline.levels import with_levels
from itclab.data.baseline.table import WHOLE, Reported, gathered, summaries_in, summary_columns
from itclab.data.codes import blanked, code_problems
from itclab.data.contrasts import StudyContrasts, arm_sizes, contrast_table
from itclab.data.covariates.base import Covariate
from itclab.data.declared import Declared
from itclab.data.margins import MARGINS, Margin, kind_of
from itclab.data.moderators import moderator_table
from itclab.data.notes import Note
from itclab.data.repeats import Repeats, told_apart
from itclab.data.status import with_status
from itclab.data.times import converted
from itclab.errors import refuse
from itclab.outcomes.base import Outcome
from itclab.validation import unknown

LABELS = ["study", "treatment"]
SUMMARIES = tables.Layout({}, whole_studies=True)
USES = {
    "arms": "every method uses the arms",
    "contrasts": "every method uses the contrasts",
    "both": "the bridge pools the contrasts wherever it does not adjust, and the other methods use "
    "the arms",
}


class Tables(Protocol):
    """Whatever has a network's tables, or can make them when they are asked for."""

    @property
    def ipd(self) -> pd.DataFrame | None:
        """See `Network`."""

    @property
    def agd(self) -> pd.DataFrame | None:
        """See `Network`."""

    @property
    def agd_covariates(self) -> pd.DataFrame | None:
        """See `Network`."""

    @property
    def contrasts(self) -> pd.DataFrame | None:
        """See `Network`."""


class Sources(NamedTuple):
    """The tables that `Network` describes. Each may be absent."""

    ipd: pd.DataFrame | None
    agd: pd.DataFrame | None
    agd_covariates: pd.DataFrame | None
    contrasts: pd.DataFrame | None

    def checked(
        self,
        outcome: Outcome,
        margins: Mapping[str, Margin | Covariate],
        declared: Declared,
        notes: list[Note],
    ) -> tuple[Self, dict[str, Covariate]]:
        """Return their labels and numbers and the covariates, or refuse their rows' faults."""
        refuse(list(_setting_problems(outcome, margins)))
        problems: list[str] = []
        given = {
            key: _decoded(table, key, outcome, declared, notes, problems)
            for key, table in self._given().items()
        }
        ipd, agd, summaries, contrasts = map(given.get, self._fields)
        papers = [table for table in (agd, summaries) if table is not None]
        kinds = {name: kind_of(margin) for name, margin in margins.items()}
        kinds = with_levels(kinds, ipd, papers, declared.distinct_labels, problems)
        if ipd is not None:
            ipd = tables.patient_table(ipd, "ipd", outcome, kinds, problems)
        if summaries is not None:
            summaries = _described(summaries, "agd_covariates", SUMMARIES, kinds, problems)
        if agd is not None and outcome.timed:
            rows, agd = agd, tables.patient_table(agd, "agd", outcome, {}, problems)
            if summaries is None and kinds:
                summaries = _repeated(rows, kinds, problems)
        elif agd is not None:
            agd = _described(agd, "agd", outcome.arm_layout, kinds, problems)
        if contrasts is not None:
            contrasts = contrast_table(contrasts, notes, problems)
        checked = type(self)(ipd, agd, summaries, contrasts)
        problems += _absent(papers, checked, kinds)
        files = {key: given.get(key, given.get("agd")) for key in ("agd", "agd_covariates")}
        names = {
            key: table.attrs.get("file", key) for key, table in files.items() if table is not None
        }
        checked.reported(kinds, problems, names)
        for key, table in checked._given().items():
            source = key if key in given else "agd"
            name = given[source].attrs.get("file", source)
            problems += code_problems(table, source, name, declared.real_values, notes)
            if declared.time_unit:
                table = converted(table, key, margins, declared.time_unit, notes, problems)
                checked = checked._replace(**{key: table})
        refuse(problems)
        return checked, kinds

    def once_each(self, source: str | None, notes: list[Note], problems: list[str]) -> Self:
        """Keep the chosen `source` of each study that has both arms and contrasts."""
        if self.contrasts is None:
            return self
        given = self._given()
        armed: list[str] = [key for key in ("ipd", "agd") if key in given]
        twice = {study for key in armed for study in given[key].study.unique()}
        if not (twice := twice & set(self.contrasts.study)):
            return self
        both = f"study {', '.join(sorted(twice))} is given twice, as arms and in contrasts"
        if source is None:
            problems.append(
                f"{both}. Keep one, or say which every method is to use: given_twice: arms, or "
                "given_twice: contrasts"
            )
            return self
        notes.append(Note("contrasts", "source", f"{both}; {USES[source]}", source == "both"))
        for key in {"arms": ["contrasts"], "contrasts": armed, "both": []}[source]:
            given[key] = given[key][~given[key].study.isin(twice)]
        return type(self)(*(given[k] if len(given.get(k, ())) else None for k in self._fields))

    def _given(self) -> dict[str, pd.DataFrame]:
        return {key: table for key, table in self._asdict().items() if table is not None}

    def reported(
        self,
        kinds: Mapping[str, Covariate],
        problems: list[str],
        names: Mapping[str, str] = MappingProxyType({}),
    ) -> Reported:
        """Return what is reported of each arm or study. Messages call the tables by `names`."""
        own = {
            names.get(key, key): table
            for key, table in self._given().items()
            if key == "agd_covariates" or (key == "agd" and _has_summaries(table, kinds))
        }
        return gathered(own, kinds, problems)

    def label_problems(self, arms: Sequence[Arm], kinds: Mapping[str, Covariate]) -> Iterator[str]:
        """Find rows of summaries that describe no published arm, and arms that have no such row."""
        if (table := self.agd_covariates) is None:
            return
        published = [arm.label for arm in arms if not isinstance(arm, PatientArm)]
        rows = set(zip(table.study, table.treatment, strict=True))
        known = {*published, *((study, WHOLE) for study, _ in published)}
        studies = sorted(dict(published))
        for study, treatment in sorted(rows - known):
            whose = f"study {study}" + f", treatment {treatment}" * (treatment != WHOLE)
            own = [name for other, name in published if other == study]
            kind, name, valid = ("treatment", treatment, own) if own else ("study", study, studies)
            advice = unknown(kind, name, valid)
            yield f"{whose} is in agd_covariates, but not in agd or contrasts: {advice}"
        described = {study for study, _ in rows}
        if self.agd is not None and kinds and not _has_summaries(self.agd, kinds):
            for study in sorted(set(self.agd.study) - described):
                yield (
                    f"study {study} is in agd but not in agd_covariates. If it reports no "
                    "covariate, give it an empty row"
                )

    def arms(self, outcome: Outcome, columns: Sequence[str], problems: list[str]) -> list[Arm]:
        """Return every arm. A study's contrasts stand in for arms only if it has none."""
        arms: list[Arm] = []
        if self.ipd is not None:
            arms += individual_arms(self.ipd, outcome, columns)
        if self.agd is not None:
            published = (reconstructed_arms if outcome.timed else aggregate_arms)(self.agd, outcome)
            gaps = np.full(len(columns), np.nan)
            arms += [replace(arm, mean=gaps, sd=gaps) for arm in published]
        sizes = {} if self.contrasts is None else arm_sizes(self.contrasts)
        observed: dict[str, set[str]] = {}
        for arm in arms:
            observed.setdefault(arm.study, set()).add(arm.treatment)
        for given in [] if self.contrasts is None else StudyContrasts.of(self.contrasts):
            own = sorted(observed.get(given.study, []))
            if not own:
                arms += given.arms(len(columns), sizes)
            elif own != given.treatments:
                problems.append(
                    f"study {given.study} has the arms {', '.join(own)}, but its contrasts "
                    f"compare {', '.join(given.treatments)}"
                )
        return arms

    def classes(self, repeats: Repeats, problems: list[str]) -> dict[str, str]:
        """Return the class of each treatment to which any table gives one."""
        classes: dict[str, str] = {}
        named = (
            row
            for table in self._given().values()
            for columns in (["treatment", "class"], ["comparator", "comparator_class"])
            if columns[1] in table
            for row in table[columns].dropna().drop_duplicates().to_numpy()
        )
        for arm, name in named:
            treatment = repeats.get(arm, arm)
            if treatment and name and (first := classes.setdefault(treatment, name)) != name:
                problems.append(f"treatment {treatment} has two classes: {first} and {name}")
        return classes

    def told_apart(self, outcome: Outcome, repeats: Repeats) -> Self:
        """Name each published arm that repeats a treatment. Patients of one are one arm."""
        keys = ["agd", "agd_covariates"] * (not outcome.timed) + ["contrasts"]
        given = {key: table for key, table in self._given().items() if key in keys}
        return self._replace(**{key: told_apart(table, repeats) for key, table in given.items()})

    def moderators(
        self, names: Sequence[str], declared: Declared, problems: list[str]
    ) -> pd.DataFrame:
        """Return each study's moderators."""
        given = {
            key: blanked(table, key, declared.missing_codes, [])
            for key, table in self._given().items()
        }
        return moderator_table(given, names, declared.distinct_labels, problems)


NO_TABLES = Sources(None, None, None, None)


def _decoded(
    table: pd.DataFrame,
    key: str,
    outcome: Outcome,
    declared: Declared,
    notes: list[Note],
    problems: list[str],
) -> pd.DataFrame:
    """Return a table in our codings, and note the defaults that it will be given."""
    table = blanked(table, key, declared.missing_codes, notes)
    layout = outcome.patient_layout
    if key == "ipd" or (key == "agd" and outcome.timed):
        notes += [
            Note(key, "default", f"there is no column {column}, so it is {value:g} for everyone")
            for column, value in layout.defaults.items()
            if column not in table and not pd.isna(value)
        ]
        if outcome.timed:
            return with_status(table, key, declared.status_2, notes, problems)
    return table


def _has_summaries(table: pd.DataFrame, kinds: Mapping[str, Covariate]) -> bool:
    return not set(table).isdisjoint(summary_columns(kinds))


def _described(
    table: pd.DataFrame,
    name: str,
    layout: tables.Layout,
    kinds: Mapping[str, Covariate],
    problems: list[str],
    repeats: bool = False,
) -> pd.DataFrame:
    """Check a table with a row for each arm, and with any of the covariates' summaries."""
    arms = tables.arm_table(table, name, layout, problems, repeats)
    summaries = summaries_in(table, name, kinds, problems)
    if arms.empty:
        return arms.reindex(columns=[*arms, *summaries])
    return pd.concat([arms, pd.DataFrame(summaries, arms.index)], axis=1)


def _repeated(
    agd: pd.DataFrame, kinds: Mapping[str, Covariate], problems: list[str]
) -> pd.DataFrame:
    """Check the summaries that each row of a survival arm repeats."""
    wanted = [column for column in agd if str(column).startswith(tuple(f"{k}_" for k in kinds))]
    rows = agd.filter([*LABELS, *wanted]).drop_duplicates()
    return _described(rows, "agd", SUMMARIES, kinds, problems, repeats=True)


def _absent(
    papers: Sequence[pd.DataFrame], checked: Sources, kinds: Mapping[str, Covariate]
) -> Iterator[str]:
    """Find covariates without any column of summaries, which is more often a slip than a gap."""
    found = {
        c for table in (checked.agd, checked.agd_covariates) if table is not None for c in table
    }
    absent = [
        columns[0]
        for name, kind in kinds.items()
        if found.isdisjoint(columns := summary_columns({name: kind}))
    ]
    if papers and absent:
        name = papers[-1].attrs.get("file", "agd" if len(papers) == 1 else "agd_covariates")
        headers = ", ".join(map(str, papers[-1].attrs.get("headers", papers[-1].columns)))
        yield (
            f"{name} has no column {', '.join(absent)}; its columns are {headers}. If no paper "
            "reports a covariate, give it an empty column"
        )


def _setting_problems(outcome: Outcome, margins: Mapping[str, Margin | Covariate]) -> Iterator[str]:
    for name, margin in margins.items():
        if not isinstance(margin, Covariate) and margin not in MARGINS:
            yield f"{name}'s margin must be one of {', '.join(MARGINS)}, not {margin}"
        if name in (*LABELS, "class", "id", *outcome.patient_layout.columns):
            yield f"a covariate cannot be called {name}, which is a column of its own"
