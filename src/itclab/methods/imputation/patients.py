"""Tables of patients with the gaps in their covariates filled, several times over."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil

import numpy as np
import pandas as pd

from itclab.data.arms import EVENT, INTERVAL_CENSORED, RIGHT_CENSORED, FollowUp
from itclab.data.covariates.base import Covariate
from itclab.data.declared import Declared
from itclab.data.kaplan_meier import kaplan_meier
from itclab.data.sources import LABELS, Sources
from itclab.data.tables import as_labels, as_numbers
from itclab.errors import InputError, refuse
from itclab.methods.imputation.matching import FEWEST, chained_donors
from itclab.outcomes import outcome_named
from itclab.outcomes.base import Outcome

IMPUTED = [*LABELS, "covariate", "patients", "imputed", "within"]
LEAST, MOST = 10, 40  # imputations, by default


def impute(
    ipd: pd.DataFrame,
    outcome: str,
    covariates: Mapping[str, str | Covariate],
    imputations: int | None = None,
    *,
    seed: int,
    declared: Declared | None = None,
    levels: Sequence[str] = (),
) -> list[pd.DataFrame]:
    """Fill the gaps in patients' covariates by multiple imputation, within each trial.

    Each arm has its own chained equations, given the outcome and the other covariates, so that
    interactions with treatment are kept. The values are assumed to be missing at random.

    Parameters
    ----------
    ipd : DataFrame
        A row for each patient, as `Network` takes it, but with empty cells among the covariates.
    outcome : {"binary", "continuous", "count", "survival", "ordered"}
        The kind of outcome. No patient may lack it.
    covariates : mapping of str to str
        Each covariate's margin. One that is complete only helps to predict the others.
    imputations : int, optional
        By default the percentage of patients who lack a covariate, but from 10 to 40.
    seed : int
        The same seed and patients give the same values, in whatever order the rows come.
    declared : Declared, optional
        As for `Network`.
    levels : sequence of str, optional
        Of an ordered outcome.

    Returns
    -------
    list of DataFrame
        Copies of `ipd`. Each gap has the value of a similar patient of the same trial.

    Raises
    ------
    InputError
        If a whole trial lacks a covariate, or the table has any fault but its gaps.

    References
    ----------
    White IR, Royston P, Wood AM (2011). Multiple imputation using chained equations: issues and
    guidance for practice. Statistics in Medicine 30, 377-399.

    White IR, Royston P (2009). Imputing missing covariate values for the Cox model. Statistics in
    Medicine 28, 1982-1998.

    Examples
    --------
    >>> from itclab.methods.imputation.patients import impute
    >>> holed = ipd.assign(age=ipd.age.mask(ipd.index % 5 == 0))
    >>> tables = impute(holed, "binary", {"age": "normal", "severe": "bernoulli"}, seed=1)
    >>> len(tables), int(tables[0].age.isna().sum())
    (20, 0)
    """
    if imputations is not None and imputations < 2:
        raise InputError(f"imputations must be 2 or more, not {imputations}")
    kind, gaps = outcome_named(outcome).with_levels(levels), gaps_in(ipd, covariates)
    patients, kinds = _checked(ipd, gaps, kind, covariates, declared or Declared())
    columns = {
        name: np.where(gaps[[name]], np.nan, own.encoded(patients[name]))
        for name, own in kinds.items()
    }
    # A covariate with one level has no column, but its gaps must still be filled.
    x = [own if own.size else np.where(gaps[[name]], np.nan, 0) for name, own in columns.items()]
    count = imputations or int(np.clip(ceil(100 * gaps.any(axis=1).mean() - 1e-9), LEAST, MOST))
    donors = np.tile(np.arange(len(ipd)), (count, len(x), 1))
    streams = np.random.default_rng(seed).spawn(count)
    for arms in _trials(ipd, patients, kind, x):
        rows, arm_of = np.concatenate(arms), np.repeat(range(len(arms)), list(map(len, arms)))
        outcomes = np.vstack([_outcome_columns(patients.iloc[own], kind) for own in arms])
        for each, rng in zip(donors, streams, strict=True):
            each[:, rows] = rows[chained_donors([own[rows] for own in x], outcomes, arm_of, rng)]
    return [
        ipd.assign(**{name: ipd[name].array[rows] for name, rows in zip(kinds, each, strict=True)})
        for each in donors
    ]


def gaps_in(ipd: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """Mark the empty cells of those of these columns that the table has."""
    numeric = pd.api.types.is_numeric_dtype
    cells = ipd.filter(list(columns)).items()
    empty = {name: (x.isna() if numeric(x) else as_labels(x).eq("")).array for name, x in cells}
    return pd.DataFrame(empty, range(len(ipd)), dtype=bool)


def gap_counts(ipd: pd.DataFrame, covariates: Iterable[str]) -> pd.DataFrame:
    """Count each arm's ``patients``, and those for whom each incomplete covariate is ``imputed``.

    ``within`` says where the donors come from: the arm or, if it has too few, the trial.
    """
    gaps = gaps_in(ipd, covariates)
    arms = gaps.loc[:, gaps.any()].groupby([as_labels(ipd[key]).to_numpy() for key in LABELS])
    rows = [
        (*arm, name, len(lack), lack.sum(), "arm" if (~lack).sum() >= FEWEST else "trial")
        for arm, own in arms
        for name, lack in own.items()
    ]
    return pd.DataFrame(rows, columns=IMPUTED)


def _checked(
    ipd: pd.DataFrame,
    gaps: pd.DataFrame,
    outcome: Outcome,
    covariates: Mapping[str, str | Covariate],
    declared: Declared,
) -> tuple[pd.DataFrame, dict[str, Covariate]]:
    """Read the table as a network would, with a harmless value in each gap for the while."""
    stopgaps = {
        name: ipd[name].astype(object).mask(gaps[name].to_numpy(), _usual(ipd[name]))
        for name in gaps.columns[gaps.any()]
    }
    # Imputation is the same in any unit of time.
    declared = declared.model_copy(update={"time_unit": None})
    given = Sources(ipd.assign(**stopgaps), None, None, None)
    sources, kinds = given.checked(outcome, covariates, declared, [])
    assert sources.ipd is not None
    lacking = gaps.groupby(sources.ipd.study.to_numpy()).all().stack()
    refuse(
        [
            f"{ipd.attrs.get('file', 'ipd')}: no patient of study {study} has a value of {name}, "
            "so it cannot be imputed within that trial; leave out the covariate or the trial"
            for study, name in lacking.index[lacking]
        ]
    )
    return sources.ipd, kinds


def _usual(cells: pd.Series) -> object:
    """Return one of a column's own values: its middle number, or else its commonest word."""
    numbers, words = as_numbers(cells), as_labels(cells)
    if np.isfinite(numbers).any():
        return np.quantile(numbers[np.isfinite(numbers)], 0.5, method="lower")
    return next(iter(words[words != ""].mode()), 0)


def _trials(
    ipd: pd.DataFrame, patients: pd.DataFrame, outcome: Outcome, x: list[np.ndarray]
) -> Iterator[list[np.ndarray]]:
    """Yield the rows of each trial's arms, in an order that no label or order of rows decides."""
    numbers = np.hstack([patients[list(outcome.patient_layout.columns)].to_numpy(), *x])
    # Patients who are alike in all else may still differ in an id, or in a column of `include`.
    rest = pd.util.hash_pandas_object(ipd[sorted(ipd, key=str)], index=False).to_numpy()
    rank = np.lexsort([rest, *numbers.T[::-1]]).argsort()
    trials: dict[str, list[np.ndarray]] = {}
    arms = patients.groupby(LABELS).indices
    for (study, _), rows in sorted(arms.items(), key=lambda arm: _contents(numbers[arm[1]])):
        trials.setdefault(study, []).append(rows[rank[rows].argsort()])
    yield from trials.values()


def _contents(numbers: np.ndarray) -> tuple[float, ...]:
    return len(numbers), *np.nansum(np.sort(numbers, axis=0), axis=0)


def _outcome_columns(arm: pd.DataFrame, outcome: Outcome) -> np.ndarray:
    """Return what one arm's outcomes say of its patients' covariates."""
    if outcome.timed:
        follow_up = FollowUp(*arm[list(FollowUp._fields)].to_numpy().T)
        return np.c_[follow_up.status != RIGHT_CENSORED, _cumulative_hazards(follow_up)]
    if outcome.family.has_exposure:
        return np.c_[arm.outcome, np.log(arm.outcome + 0.5), np.log(arm.exposure)]
    return np.c_[arm.outcome]


def _cumulative_hazards(follow_up: FollowUp) -> np.ndarray:
    """Return Nelson and Aalen's estimate over each patient's time at risk.

    An event that is known only to lie in an interval is placed midway.
    """
    time, status, entry, start = follow_up
    earliest = np.where(status == INTERVAL_CENSORED, start, entry)
    time = np.where(status > EVENT, (earliest + time) / 2, time)
    steps = kaplan_meier(FollowUp(time, np.minimum(status, EVENT), entry, start))
    hazard = np.r_[0, np.cumsum(steps.events / steps.at_risk.clip(lower=1))]
    before, after = hazard[np.searchsorted(steps.time, [entry, time], "right")]
    return after - before
