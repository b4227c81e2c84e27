"""What an analysis found, gathered method by method."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

import pandas as pd

from itclab.analysis.disclosure import coarsened
from itclab.analysis.display import as_html, as_text
from itclab.analysis.problem import Problem
from itclab.errors import FitError, InputError
from itclab.mlnmr.fit import Fit

LABELS = ["method", "target", "estimand", "measure", "time", "treatment", "comparator", "level"]
NUMBERS = ["estimate", "se", "lower", "upper"]
PREDICTION = ["prediction_lower", "prediction_upper"]
REMARKS = ["method", "target", "topic", "remark"]
OTHER_MODEL = "other_model_effects"
PRIOR_MATTERS = 0.25  # posterior SDs, by which doubling a prior's scale would move a limit

Progress = Callable[[str], None]


@dataclass(repr=False)
class Results:
    """The effects, the tables that support them, and the Bayesian fits by method.

    `other_fits` has those of the `other_model`, which are made only to be set beside them.

    Examples
    --------
    >>> results = analyse(prepare({"outcome": "binary", "methods": ["bucher"]}, agd=agd))
    >>> results.effects.method.unique().tolist(), len(results.tables["arms"])
    (['bucher'], 4)
    """

    problem: Problem
    fits: dict[str, Fit] = field(default_factory=dict)
    other_fits: dict[str, Fit] = field(default_factory=dict)
    _parts: dict[str, list[pd.DataFrame]] = field(default_factory=dict, repr=False)

    def __repr__(self) -> str:
        return as_text(*self._summary())

    def _repr_html_(self) -> str:
        return as_html(*self._summary())

    def _summary(self) -> tuple[str, dict[str, str], pd.DataFrame]:
        effects, reference = self.effects, self.problem.reference
        rows = effects[(effects.measure == "link") & (effects.comparator == reference)]
        failed = [method for method, fit in self.fits.items() if fit.diagnostics.status == "failed"]
        facts = self.problem.facts | {
            "Failed their checks": ", ".join(failed),
            "Tables": ", ".join(self.tables),
            "Effects": f"{self.treatment_effects}; below, against {reference} on the link scale",
        }
        columns = ["method", "target", "estimand", "treatment", *NUMBERS]
        return self.problem.settings.title, facts, rows[columns]

    @property
    def treatment_effects(self) -> str:
        """The model of every method: fixed or random."""
        return self.problem.network.treatment_effects(self.problem.settings.treatment_effects)

    @property
    def other_model(self) -> str:
        """The model that was not chosen."""
        return "fixed" if self.treatment_effects == "random" else "random"

    @property
    def effects(self) -> pd.DataFrame:
        """A row for every ordered pair of treatments that a method compares."""
        return self._effects("effects", self.treatment_effects)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The other tables by name. One that does not apply is absent.

        ``remarks`` says what a method could not do, or did differently, and why.
        """
        tables = {name: self._joined(name) for name in self._parts if name != "effects"}
        if OTHER_MODEL in tables:
            tables[OTHER_MODEL] = self._effects(OTHER_MODEL, self.other_model)
        if "prior_shift" in (effects := self._joined("effects")):
            rows = effects[effects.prior_shift > PRIOR_MATTERS]
            if len(rows):
                columns = [*LABELS, "prior", "prior_shift"]
                tables["prior_influence"] = rows.reindex(columns=columns).reset_index(drop=True)
        return tables

    @property
    def reasons(self) -> list[str]:
        """Why each method left some effects without an estimate."""
        empty = self.effects[self.effects.estimate.isna()]
        return list(dict.fromkeys(f"{row.method}: {row.note}" for row in empty.itertuples()))

    def add(self, name: str, rows: pd.DataFrame, **labels: Any) -> None:
        """Append rows to a table, with columns in front that say whose they are.

        Patient-level detail is taken out here, unless the settings ask for it.
        """
        if len(rows):
            rows = rows if self.problem.settings.export.patients else coarsened(name, rows)
            labelled = rows.assign(**labels)
            self._parts.setdefault(name, []).append(labelled[list(dict.fromkeys([*labels, *rows]))])

    @property
    def recorded(self) -> dict[str, list[pd.DataFrame]]:
        """Every table as it was added, in parts and with all its columns, ``effects`` too."""
        return self._parts

    def adopt(self, name: str, rows: pd.DataFrame) -> None:
        """Append rows that other results have already labelled and coarsened."""
        if len(rows):
            self._parts.setdefault(name, []).append(rows)

    def remark(self, method: str, target: str, topic: str, text: str) -> None:
        """Record something that the reader must know."""
        self.add("remarks", pd.DataFrame([(method, target, topic, text)], columns=REMARKS))

    @contextmanager
    def attempting(self, method: str, target: str, topic: str) -> Iterator[None]:
        """Turn a step that does not apply, or finds no answer, into a remark."""
        try:
            yield
        except (InputError, FitError) as error:
            self.remark(method, target, topic, "; ".join(str(error).splitlines()))

    @contextmanager
    def estimating(
        self, method: str, target: str, estimand: str, measure: str = "link", name: str = "effects"
    ) -> Iterator[list[pd.DataFrame]]:
        """Collect tables of effects. If there can be none, every pair gets the reason instead."""
        found: list[pd.DataFrame] = []
        try:
            yield found
        except (InputError, FitError) as error:
            reason = "; ".join(str(error).splitlines())
            self.remark(method, target, f"{estimand} {measure}", reason)
            pairs = permutations(self.problem.network.treatments, 2)
            found = [pd.DataFrame(pairs, columns=["treatment", "comparator"]).assign(note=reason)]
        for rows in found:
            labels = {"method": method, "target": target, "estimand": estimand, "measure": measure}
            self.add(name, rows, **{key: x for key, x in labels.items() if key not in rows})

    def _effects(self, name: str, model: str) -> pd.DataFrame:
        effects = self._joined(name).reindex(columns=[*LABELS, *NUMBERS, "note", *PREDICTION])
        effects.insert(effects.columns.get_loc("note") + 1, "model", model)
        effects["level"] = effects.pop("level").astype("str").fillna("")  # after all the others
        return effects.fillna({"target": "", "note": ""})

    def _joined(self, name: str) -> pd.DataFrame:
        return pd.concat(self._parts.get(name, [pd.DataFrame()]), ignore_index=True)


def with_note(rows: pd.DataFrame, note: str | pd.Series) -> pd.DataFrame:
    """Add to the note of each row that has an estimate."""
    old = rows.get("note", pd.Series("", rows.index)).fillna("")
    new = pd.Series(note, rows.index).where(rows.reindex(columns=["estimate"]).estimate.notna(), "")
    return rows.assign(note=["; ".join(filter(None, both)) for both in zip(old, new, strict=True)])
