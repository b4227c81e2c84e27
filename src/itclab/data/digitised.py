"""Digitised Kaplan-Meier curves and their numbers at risk, checked and tidied."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from itclab.data.tables import COUNT, NOT_NEGATIVE, NUMBER, Layout, checked_table
from itclab.errors import InputError, refuse

# How far a click may stray: in survival, and as a share of the curve's length in time.
SURVIVAL_JITTER, TIME_JITTER = 0.02, 0.01
MOST_PATIENTS = 1_000_000
UNNAMED = {"study": "Study", "treatment": "Treatment"}


@dataclass(frozen=True)
class DigitisedArm:
    """What a paper shows of one arm.

    Attributes
    ----------
    points : DataFrame
        ``time`` and ``survival`` as clicked, with percentages made proportions.
    time, survival : arrays
        The tidied curve, which starts at (0, 1) and never rises.
    at_risk : Series
        The numbers at risk, by time.
    events : int or None
        The total, if it is reported.
    """

    study: str
    treatment: str
    points: pd.DataFrame
    time: np.ndarray
    survival: np.ndarray
    at_risk: pd.Series
    events: int | None

    def survival_at(self, times: np.ndarray) -> np.ndarray:
        """Return the height of the tidied curve, after any step at each time."""
        return self.survival[np.searchsorted(self.time, times.clip(0), "right") - 1]


def digitised_arms(
    curve: pd.DataFrame, at_risk: pd.DataFrame, labels: dict[str, str | None], events: int | None
) -> tuple[list[DigitisedArm], list[str]]:
    """Return the arms and notes of what was tidied, or refuse with every problem found."""
    problems: list[str] = []
    notes: list[str] = []
    names = curve.attrs.get("file", "curve"), at_risk.attrs.get("file", "at_risk")
    for name, table in zip(names, (curve, at_risk), strict=True):
        notes += [f"{name}: {reading}" for _, reading in table.attrs.get("reading", [])]
    for column, label in labels.items():
        curve, at_risk = _labelled((curve, at_risk), column, label, notes)
    points = checked_table(curve, names[0], Layout({"time": NUMBER, "survival": NUMBER}), problems)
    counts = checked_table(
        at_risk, names[1], Layout({"time": NOT_NEGATIVE, "at_risk": COUNT}), problems
    )
    refuse(problems)
    counts["total_events"] = (
        at_risk["total_events"].to_numpy() if "total_events" in at_risk else None
    )
    curves, tables = (dict(list(each.groupby(list(UNNAMED)))) for each in (points, counts))
    refuse([f"{n} has no rows" for n, has in zip(names, (curves, tables), strict=True) if not has])
    if events is not None and len(curves) > 1:
        problems.append(f"for several arms, give events in a total_events column of {names[1]}")
    arms = []
    for key in sorted(curves | tables):
        place = "study {}, treatment {}".format(*key)
        if key not in curves or key not in tables:
            problems.append(f"{place} is missing from {names[key in curves]}")
            continue
        try:
            arm, tidied = _arm(key, curves[key], tables[key], events, names)
        except InputError as error:
            problems += [f"{place}: {problem}" for problem in error.problems]
        else:
            arms.append(arm)
            notes += [f"{place}: {note}" for note in tidied]
    refuse(problems)
    return arms, notes


def _labelled(
    tables: tuple[pd.DataFrame, ...], column: str, label: str | None, notes: list[str]
) -> list[pd.DataFrame]:
    """Give a label to the tables that lack its column."""
    found = {str(name) for table in tables if column in table for name in table[column].unique()}
    if label is not None and found - {label}:
        raise InputError(f"the {column} is given as {label}, but a {column} column says otherwise")
    if len(found) > 1 and not all(column in table for table in tables):
        raise InputError(f"one table has a {column} column with several names, so both need one")
    if label is None:
        label = min(found, default=UNNAMED[column])
        notes += [] if found else [f'no {column} was named, so it is called "{label}"']
    return [table if column in table else table.assign(**{column: label}) for table in tables]


def _arm(
    key: tuple[str, str],
    points: pd.DataFrame,
    counts: pd.DataFrame,
    events: int | None,
    names: tuple[str, str],
) -> tuple[DigitisedArm, list[str]]:
    notes = []
    points = points[["time", "survival"]].sort_values(["time", "survival"], ascending=[True, False])
    if points.survival.median() > 1 + SURVIVAL_JITTER or (points.survival > 2).sum() > 1:
        points = points.assign(survival=points.survival / 100)
        notes.append("survival was read as percentages")
    counts = counts.sort_values("time")
    refuse([*_curve_problems(points, names[0]), *_count_problems(counts, names[1])])
    at_risk = counts.groupby("time").at_risk.first().astype(int)
    time, survival = _tidied(points, notes)
    total = _total(counts.total_events, events, at_risk.iloc[0])
    arm = DigitisedArm(*key, points, time, survival, at_risk, total)
    refuse(list(_contradictions(arm)))
    return arm, notes


def _curve_problems(points: pd.DataFrame, name: str) -> Iterator[str]:
    time, survival = points.to_numpy().T
    if time[-1] <= 0:
        yield f"{name} has no point after time 0"
        return
    slack = TIME_JITTER * time[-1]
    earlier = np.searchsorted(time, time - slack)
    lowest = np.r_[np.inf, np.minimum.accumulate(survival)][earlier]
    faults = {
        "time cannot be negative": time < -slack,
        "survival must be from 0 to 1, or all in percentages": (
            np.abs(survival - 0.5) > 0.5 + SURVIVAL_JITTER
        ),
        "the curve must start at 1, or 100%; is it cumulative incidence?": (
            (time <= 0) & (survival[time <= slack].max(initial=0) < 1 - SURVIVAL_JITTER)
        ),
        "survival rises by more than jitter explains; is this a stray point, another arm or "
        "cumulative incidence?": survival > lowest + 2 * SURVIVAL_JITTER,
    }
    for fault, rows in faults.items():
        for i in np.flatnonzero(rows)[:1]:
            yield f"{name}, row {points.index[i]} (time {time[i]:g}): {fault}"


def _count_problems(counts: pd.DataFrame, name: str) -> Iterator[str]:
    if counts.time.iloc[0] > 0 or not 1 <= counts.at_risk.iloc[0] <= MOST_PATIENTS:
        yield f"{name} needs the number at risk at time 0, from 1 to {MOST_PATIENTS:,}"
    change, repeated = counts.at_risk.diff(), counts.time.duplicated()
    faults = {
        "this time has two numbers at risk": repeated & (change != 0),
        "the number at risk rises; late entry cannot be reconstructed": ~repeated & (change > 0),
    }
    for fault, rows in faults.items():
        for row, time in counts.time[rows].items():
            yield f"{name}, row {row} (time {time:g}): {fault}"


def _total(column: pd.Series, events: int | None, patients: int) -> int | None:
    typed = [cell for cell in [*column.dropna(), events] if cell not in (None, "")]
    totals = pd.to_numeric(pd.Series(typed), errors="coerce").unique()
    if len(totals) > 1 or not all(0 <= total <= patients and total % 1 == 0 for total in totals):
        raise InputError(
            f"the total of events must be one whole number, from 0 to the {patients} patients, "
            f"not {', '.join(dict.fromkeys(map(str, typed)))}"
        )
    return int(totals[0]) if typed else None


def _tidied(points: pd.DataFrame, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest curve that starts at (0, 1) and only moves right or down."""
    # Order along the curve: time alone would let jitter swap the two corners of a step.
    along = np.argsort((points.time / points.time.max() - points.survival).to_numpy())
    clicked = points.to_numpy()[along].T
    time = isotonic_regression(clicked[0]).x.clip(0)
    survival = isotonic_regression(clicked[1], increasing=False).x.clip(0, 1)
    shifts = np.abs([time, survival] - clicked)
    if moved := (shifts > 1e-9).any(axis=0).sum():
        notes.append(
            f"{moved} of {len(time)} points were moved to keep the curve falling and in range, by "
            f"at most {shifts[0].max():.2g} in time and {shifts[1].max():.2g} in survival"
        )
    if time[0] > TIME_JITTER * time[-1]:
        notes.append("the curve was started at time 0 and survival 1")
    # An event needs a time above 0.
    return np.r_[0, time.clip(time[-1] * 1e-6)], np.r_[1, survival]


def _contradictions(arm: DigitisedArm) -> Iterator[str]:
    """Find numbers at risk that no patients with this curve could have."""
    times, counts = arm.at_risk.index.to_numpy(), arm.at_risk.to_numpy()
    end = arm.time[-1]
    slack = 2 * TIME_JITTER * end
    if (last := times[counts > 0][-1]) > end + slack:
        yield (
            f"patients are at risk at time {last:g}, but the curve ends at {end:g}; digitise it "
            "to its end, in the same unit of time"
        )
        return
    highest = arm.survival_at(times - slack) + SURVIVAL_JITTER
    following = np.searchsorted(arm.time, times + slack).clip(max=len(arm.time) - 1)
    lowest = np.where(times > 0, arm.survival[following] - SURVIVAL_JITTER, 1)
    # Censoring only removes patients, so the number at risk falls at least as fast as survival.
    most = np.minimum.accumulate((counts + 1) / lowest.clip(1e-9)) * highest
    for i in np.flatnonzero(counts > most)[:1]:
        yield (
            f"{counts[i]} are at risk at time {times[i]:g}, but the curve and the earlier numbers "
            f"leave at most {int(most[i])}; are they of the same arm, in the same unit of time?"
        )
    for i in np.flatnonzero((counts == 0) & (lowest > arm.survival[-1] + SURVIVAL_JITTER))[:1]:
        yield f"nobody is at risk at time {times[i]:g}, but the curve falls after it"
