"""The tables of several imputations, made into one of each.

A table with an estimate and an interval is pooled by Rubin's rules, and any other is averaged.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from itclab.analysis.results import LABELS, NUMBERS, REMARKS, Results, with_note
from itclab.methods.imputation.prediction import with_pooled_prediction
from itclab.methods.imputation.rubin import rubin
from itclab.methods.unanchored import tipping_points

# Columns that say which row is which, even if they hold numbers or differ between imputations.
KEYS = [*LABELS, "study", "covariate", "summary", "step", "percentile", "rank"]
KEYS += ["comparison", "leg", "adjusted", "direct", "source", "adjusted_with", "quantity"]
INFORMATION = ["imputations", "missing_information", "df", "monte_carlo_error"]
MOST_FAILED = 0.1  # of the imputations, beyond which those that are left are no fair sample
# Tables of arms' outcomes, whose limits have a range.
ABSOLUTE = ("arm_outcomes", "adjusted_survival", "target_survival", "level_probabilities")
ONE_ONLY = "from the first imputation only"


def pool_results(results: Results, each: Sequence[Results]) -> None:
    """Add the pooled tables of one step, which was run on each imputation."""
    level = results.problem.settings.level
    names = dict.fromkeys(name for own in each for name in own.recorded)
    for name in sorted(names, key=lambda name: name == "tipping"):  # which needs the effects
        parts = [own.recorded.get(name, []) for own in each]
        tables = [pd.concat([pd.DataFrame(), *own], ignore_index=True) for own in parts]
        columns = {column for table in tables for column in table}
        if name == "remarks":
            results.adopt(name, _remarks(tables))
        elif "weight" in columns or ("lower" in columns and "estimate" not in columns):
            # Weights and their histograms describe one set of patients, and have no average.
            number = next(i for i, table in enumerate(tables) if len(table))
            results.adopt(name, tables[number].assign(imputation=number + 1))
        elif name == "tipping":
            _add_tipping(results, [part for own in parts for part in own])
        else:
            table = pooled_table(tables, level)
            if name == "effects":
                _add_information(results, table)
            elif name in ABSOLUTE:
                table = _within_range(table)
            results.adopt(name, table.drop(columns=INFORMATION[1:], errors="ignore"))


def _add_tipping(results: Results, single: Sequence[pd.DataFrame]) -> None:
    """Work out tipping points again from the pooled effects, for the rows of single imputations."""
    effects, done = pd.concat(results.recorded["effects"], ignore_index=True), set()
    for part in single:
        if (whose := tuple(part[["method", "target", "estimand"]].iloc[0])) not in done:
            done.add(whose)
            keys = part.assign(measure=part.get("measure", "link")).filter(LABELS)
            rows = keys.merge(effects[[*keys, *NUMBERS, "note"]])
            tipping = tipping_points(rows, part.attrs.get("ratio"))
            results.adopt("tipping", tipping.filter(list(part)))


def labelled_as_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Mark rows that were computed from the first imputation alone."""
    return (with_note(rows, ONE_ONLY) if "note" in rows else rows).assign(imputation=1)


def pooled_table(tables: Sequence[pd.DataFrame], level: float) -> pd.DataFrame:
    """Pool or average the rows that have the same labels. Text is the first imputation's."""
    m, present = len(tables), [table for table in tables if len(table)]
    if len(present) == m and "lower" not in tables[0] and all(map(tables[0].equals, tables)):
        return tables[0]
    rows = pd.concat(tables, keys=range(m)).droplevel(1).rename_axis("_from").reset_index()
    keys = _keys(rows, present)
    rows["_repeat"] = rows.groupby(["_from", *keys], dropna=False).cumcount()
    rows["_row"] = rows.groupby([*keys, "_repeat"], dropna=False, sort=False).ngroup()
    groups = rows.groupby("_row")
    table = groups.first().drop(columns=["_from", "_repeat"])
    for column in table.select_dtypes("number").columns.difference(keys):
        if (groups[column].nunique() > 1).any():
            table[column] = groups[column].mean()
    if not {"estimate", "lower", "upper"} <= set(table):
        return table.reset_index(drop=True)

    numbers = rows.reindex(columns=["_from", "_row", *NUMBERS]).set_index(["_from", "_row"])
    by_imputation = {c: numbers[c].astype(float).unstack().reindex(range(m)) for c in NUMBERS}
    pooled = rubin(**by_imputation, level=level)
    failed = m - pooled.imputations
    pooled.loc[failed > MOST_FAILED * m, [*NUMBERS, *INFORMATION[1:]]] = np.nan
    table = with_pooled_prediction(table, pooled).assign(**pooled.filter([*table, *INFORMATION]))
    if "note" in table or failed.between(1, m - 1).any():
        table["note"] = _notes(rows, m)
    # A method that fails outright leaves a row for every pair, even those that it never compares.
    kept = (failed < m) | (groups.size() == len(present))
    if "note" not in rows:  # a curve's times follow its patients, and need not be every one's
        kept &= m - groups.size() <= MOST_FAILED * m
    return table[kept].reset_index(drop=True)


def _within_range(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the limits of a probability from 0 to 1, and those of a time or a rate above 0."""
    quantity = table.get("quantity", pd.Series("survival", table.index))
    lower = table.lower.mask((quantity != "mean") & (table.lower < 0), 0)
    upper = table.upper.mask(quantity.isin(["risk", "survival"]) & (table.upper > 1), 1)
    return table.assign(lower=lower, upper=upper)


def _keys(rows: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> list[str]:
    """Name the labels: the usual ones, and any text that every whole table has in common."""
    usual = Counter(map(len, tables)).most_common(1)[0][0]
    whole = [table for table in tables if len(table) == usual]
    words = rows.select_dtypes(exclude=["number", "bool"]).columns.difference(["note", *KEYS])
    if {*LABELS} - {"time", "level"} <= set(rows) and "estimable" in rows:
        words = words[:0]  # a posterior's effects have verdicts in words, which are no labels
    shared = [
        column
        for column in words
        if all(column in table for table in tables)
        and len({frozenset(Counter(table[column].astype(str)).items()) for table in whole}) == 1
    ]
    return [*rows.filter(KEYS), *shared]


def _notes(rows: pd.DataFrame, m: int) -> pd.Series:
    """Gather each row's notes, with how many imputations it pools and why any gave no estimate."""
    found: dict[int, tuple[list, list]] = {}
    notes = rows.get("note", pd.Series("", rows.index)).fillna("")
    failed = ~np.isfinite(rows.estimate.astype(float))
    for row, note, fails in zip(rows._row, notes, failed, strict=True):
        found.setdefault(row, ([], []))[fails].append(note.split("; "))
    return pd.Series({row: _note(*own, m) for row, own in found.items()})


def _note(estimated: Sequence[list[str]], failed: Sequence[list[str]], m: int) -> str:
    reasons, lost = "; ".join(_gathered(failed, len(failed))), m - len(estimated)
    if not estimated:
        return reasons
    kept = [*_gathered(estimated, len(estimated)), f"pooled over {len(estimated)} imputations"]
    failure = f"no estimate in {lost} of {m} imputations" + f": {reasons}" * bool(reasons)
    return "; ".join(kept * (lost <= MOST_FAILED * m) + [failure] * bool(lost))


def _gathered(each: Iterable[Iterable[str]], m: int) -> list[str]:
    """Keep one of the sentences that differ only in their figures, and say if some lack it."""
    first: dict[str, list[str]] = {}
    counts: Counter[str] = Counter()
    for sentences in each:
        forms: dict[str, list[str]] = {}
        for sentence in filter(None, sentences):
            forms.setdefault(re.sub(r"(?<![\w.])-?\d[\d.,]*", "#", sentence), []).append(sentence)
        counts.update(forms.keys())
        first = first | forms | first
    return [
        sentence + f" (in {counts[form]} of {m} imputations)" * (counts[form] < m)
        for form, sentences in first.items()
        for sentence in dict.fromkeys(sentences)
    ]


def _remarks(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(tables, keys=range(len(tables)))
    gathered = [
        (*whose, remark)
        for whose, own in rows.groupby(REMARKS[:-1], sort=False)
        for remark in _gathered(own.remark.groupby(level=0).agg(list), len(tables))
    ]
    return pd.DataFrame(gathered, columns=REMARKS)


def _add_information(results: Results, effects: pd.DataFrame) -> None:
    if "imputations" not in effects:
        return
    rows = effects.reindex(columns=[*LABELS, *INFORMATION])
    results.adopt("missing_information", rows[effects.estimate.notna()])
    m = len(results.problem.imputations)
    partial = effects[effects.note.str.contains(r"no estimate in \d+ of", na=False)]
    for (method, target), own in partial.groupby(["method", "target"]):
        fate = "left empty" if own.estimate.isna().any() else "pooled over the others"
        text = f"some effects could not be estimated in some of the {m} imputations, and are {fate}"
        results.remark(method, target, "warning", f"{text}; their notes say why")
