"""A comparator's entry criteria, applied to our patients."""

from collections.abc import Iterator, Mapping
from operator import ge, gt, le, lt
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, ConfigDict, model_validator

from itclab.data.cells import YES_OR_NO, folded
from itclab.data.tables import as_labels, as_numbers, described
from itclab.errors import InputError, refuse
from itclab.settings import Settings
from itclab.validation import unknown, validate

EXCLUDED = ["study", "treatment", "criterion", "before", "excluded", "left"]


class Eligible(Settings):
    """The values of one column with which a patient is kept.

    Attributes
    ----------
    min, max : float, optional
        Both are included.
    above, below : float, optional
        Neither is.
    levels : tuple of str, optional
        A bare list stands for this.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    min: float | None = None
    max: float | None = None
    above: float | None = None
    below: float | None = None
    levels: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if bool(self.levels) == bool(self._bounds):
            raise ValueError("give a list of values, or limits such as {min: 18, max: 65}")
        return self

    @property
    def _bounds(self) -> dict[str, float]:
        return self.model_dump(exclude={"levels"}, exclude_none=True)

    def __str__(self) -> str:
        words = {"min": "at least", "max": "at most", "above": "above", "below": "below"}
        limits = " and ".join(f"{words[key]} {value:g}" for key, value in self._bounds.items())
        return limits or " or ".join(self.levels)

    def met(self, values: pd.Series) -> np.ndarray:
        """Mark the patients who meet it."""
        if self.levels:
            return _plain(values).isin(_plain(pd.Series(self.levels))).to_numpy()
        tests = {"min": ge, "max": le, "above": gt, "below": lt}
        numbers = as_numbers(values)
        return np.all([tests[key](numbers, x) for key, x in self._bounds.items()], axis=0)


def _levels_alone(value: Any) -> Any:
    if isinstance(value, Mapping | Eligible):
        return value
    levels = value if isinstance(value, list | tuple) else [value]
    return {"levels": [int(level) if isinstance(level, bool) else level for level in levels]}


Criterion = Annotated[Eligible, BeforeValidator(_levels_alone)]


class _Criteria(Settings):
    include: dict[str, Criterion]


def included(ipd: pd.DataFrame, include: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep the patients who meet every entry criterion, and count the others.

    Parameters
    ----------
    ipd : DataFrame
        A row for each patient, with ``study`` and ``treatment``.
    include : mapping
        By column, a list of the values that are admitted, or the limits of `Eligible`.

    Returns
    -------
    kept : DataFrame
    counts : DataFrame
        By ``study``, ``treatment`` and ``criterion``, in the order given: the patients ``before``
        it, those ``excluded`` by it, and those ``left``.

    Raises
    ------
    InputError
        If a patient who meets the other criteria lacks a value, or an arm would be lost.

    References
    ----------
    Signorovitch JE and others (2010). Comparative effectiveness without head-to-head trials.
    Pharmacoeconomics 28, 935-945.

    Examples
    --------
    >>> kept, counts = included(ipd, {"age": {"max": 65}})
    >>> int(counts.excluded.sum()) == len(ipd) - len(kept), bool(kept.age.max() <= 65)
    (True, True)
    """
    problems: list[str] = []
    if (settings := validate(_Criteria, {"include": include}, "", problems)) is None:
        raise InputError(*problems)
    criteria = settings.include
    name, headers = ipd.attrs.get("file", "ipd"), ipd.attrs.get("headers", list(ipd))
    refuse([f"include.{c}: {unknown('column', c, headers)}" for c in criteria if c not in ipd])
    arms = pd.DataFrame({key: as_labels(ipd[key]).to_numpy() for key in ("study", "treatment")})
    kept, counts, gaps = np.ones(len(ipd), bool), [pd.DataFrame(columns=EXCLUDED)], {}
    for column, criterion in criteria.items():
        cells = ipd[column]
        gaps[column] = (
            as_labels(cells).eq("").to_numpy() if criterion.levels else np.isnan(as_numbers(cells))
        )
        left = kept & (criterion.met(cells) | gaps[column])
        step = arms.assign(before=kept, excluded=kept & ~left, left=left)
        by_arm = step.groupby(["study", "treatment"], as_index=False).sum()
        counts.append(by_arm.assign(criterion=f"{column} {criterion}")[EXCLUDED])
        kept = left
    table = pd.concat(counts[1:] or counts, ignore_index=True)
    problems = [
        f"include: no patient of study {row.study} on {row.treatment} is left with {row.criterion}"
        for row in table[(table.left == 0) & (table.before > 0)].itertuples()
    ]
    for column, criterion in criteria.items():
        rule = f"include needs {'a value' if criterion.levels else 'a number'} of {column}"
        problems += described(name, ipd, np.flatnonzero(gaps[column] & kept), rule, ipd[column])
        problems += _misspelt(column, criterion, ipd[column])
    refuse(problems)
    return ipd[kept], table


def _misspelt(column: str, criterion: Eligible, values: pd.Series) -> Iterator[str]:
    """Find words that no patient has. A number that none has is no slip of the pen."""
    seen, wanted = _plain(values.drop_duplicates()), _plain(pd.Series(criterion.levels, dtype=str))
    for level, plain in zip(criterion.levels, wanted, strict=True):
        if plain not in set(seen) and np.isnan(pd.to_numeric(plain, errors="coerce")):
            advice = unknown("level", level, sorted(set(as_labels(values)) - {""})[:20])
            yield f"include.{column} has {level}, which no patient has: {advice}"


def _plain(values: pd.Series) -> pd.Series:
    """Spell values so that 1, 1.0 and Yes are alike, whatever their case."""
    codes, labels = pd.factorize(as_labels(values))
    words = pd.Series([YES_OR_NO.get(folded(label), folded(label)) for label in labels], dtype=str)
    numbers = pd.Series(as_numbers(words))
    return words.mask(numbers.notna(), as_labels(numbers)).iloc[codes]
