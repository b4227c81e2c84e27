"""A network's tables, checked, and the arms that they describe."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import pandas as pd

from itclab.data import tables
from itclab.data.arms import Arm, aggregate_arms, individual_arms, reconstructed_arms
from itclab.data.codes import blanked, code_problems
from itclab.data.contrasts import StudyContrasts, contrast_table
from itclab.data.declared import Declared
from itclab.data.margins import MARGINS, Margin
from itclab.data.notes import Note
from itclab.data.status import with_status
from itclab.data.times import converted
from itclab.errors import refuse
from itclab.outcomes.base import Outcome

LABELS = ["study", "treatment"]
USES = {
    "arms": "every method uses the arms",
    "contrasts": "every method uses the contrasts",
    "both": "the bridge pools the contrasts wherever it does not adjust, and the other methods use "
    "the arms",
}


class Sources(NamedTuple):
    """The tables that `Network` describes. Each may be absent."""

    ipd: pd.DataFrame | None
    agd: pd.DataFrame | None
    agd_covariates: pd.DataFrame | None
    contrasts: pd.DataFrame | None

    def checked(
        self, outcome: Outcome, margins: Mapping[str, Margin], declared: Declared, notes: list[Note]
    ) -> Self:
        """Return their labels and numbers, or refuse them with every fault of their rows."""
        refuse(list(_setting_problems(outcome, margins)))
        problems: list[str] = []
        given = {
            key: _decoded(table, key, outcome, declared, notes, problems)
            for key, table in self._given().items()
        }
        ipd, agd, summaries, contrasts = map(given.get, self._fields)
        if ipd is not None:
            ipd = tables.patient_table(ipd, "ipd", outcome, margins, problems)
        if summaries is not None and (agd is None or not outcome.timed):
            problems.append("agd_covariates describes the arms of agd, for a survival outcome only")
        elif agd is not None and outcome.timed:
            agd, summaries = _reconstructed(agd, summaries, outcome, margins, problems)
        elif agd is not None:
            agd = tables.arm_table(agd, "agd", outcome, margins, problems)
        if contrasts is not None:
            contrasts = contrast_table(contrasts, problems)
        checked = type(self)(ipd, agd, summaries, contrasts)
        for key, table in checked._given().items():
            source = key if key in given else "agd"
            name = given[source].attrs.get("file", source)
            problems += code_problems(table, source, name, declared.real_values, notes)
            if declared.time_unit:
                table = converted(table, key, margins, declared.time_unit, notes, problems)
                checked = checked._replace(**{key: table})
        refuse(problems)
        return checked

    def once_each(self, source: str | None, notes: list[Note], problems: list[str]) -> Self:
        """Keep the chosen `source` of each study that has both arms and contrasts."""
        if self.contrasts is None:
            return self
        given = self._given()
        armed = [key for key in given if key != "contrasts"]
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

    def arms(
        self, outcome: Outcome, margins: Mapping[str, Margin], problems: list[str]
    ) -> list[Arm]:
        """Return every arm. A study's contrasts stand in for arms only if it has none."""
        arms: list[Arm] = []
        if self.ipd is not None:
            arms += individual_arms(self.ipd, outcome, list(margins))
        if self.agd is not None and outcome.timed:
            arms += reconstructed_arms(self.agd, self.agd_covariates, outcome, margins)
        elif self.agd is not None:
            arms += aggregate_arms(self.agd, outcome, margins)
        observed: dict[str, set[str]] = {}
        for arm in arms:
            observed.setdefault(arm.study, set()).add(arm.treatment)
        for given in [] if self.contrasts is None else StudyContrasts.of(self.contrasts):
            own = sorted(observed.get(given.study, []))
            if not own:
                arms += given.arms(len(margins))
            elif own != given.treatments:
                problems.append(
                    f"study {given.study} has the arms {', '.join(own)}, but its contrasts "
                    f"compare {', '.join(given.treatments)}"
                )
        return arms

    def classes(self, problems: list[str]) -> dict[str, str]:
        """Return the class of each treatment to which any table gives one."""
        classes: dict[str, str] = {}
        for table in (table for table in self if table is not None and "class" in table):
            for treatment, name in table[["treatment", "class"]].drop_duplicates().to_numpy():
                if (first := classes.setdefault(treatment, name)) != name:
                    problems.append(f"treatment {treatment} has two classes: {first} and {name}")
        return classes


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


def _reconstructed(
    agd: pd.DataFrame,
    summaries: pd.DataFrame | None,
    outcome: Outcome,
    margins: Mapping[str, Margin],
    problems: list[str],
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Check the rows of survival arms, and their summaries, which those rows may repeat."""
    rows, name = tables.patient_table(agd, "agd", outcome, {}, problems), "agd_covariates"
    if summaries is None:
        if not margins:
            return rows, None
        wanted = [*LABELS, *tables.summary_columns(margins)]
        name, summaries = "agd", agd.filter(wanted).drop_duplicates()
    arms = tables.arm_table(summaries, name, outcome, margins, problems)
    if not problems:
        followed, described = (
            set(table[LABELS].drop_duplicates().itertuples(index=False)) for table in (rows, arms)
        )
        problems += [
            f"study {study}, treatment {treatment} is in only one of agd and agd_covariates"
            for study, treatment in sorted(followed ^ described)
        ]
    return rows, arms


def _setting_problems(outcome: Outcome, margins: Mapping[str, Margin]) -> Iterator[str]:
    for name, margin in margins.items():
        if margin not in MARGINS:
            yield f"{name}'s margin must be one of {', '.join(MARGINS)}, not {margin}"
        if name in (*LABELS, "class", "id", *outcome.patient_layout.columns):
            yield f"a covariate cannot be called {name}, which is a column of its own"
