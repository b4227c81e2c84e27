"""Patient rows from a published Kaplan-Meier curve, after Guyot and colleagues (2012)."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from itclab.data.arms import EVENT, RIGHT_CENSORED, FollowUp
from itclab.data.digitised import TIME_JITTER, DigitisedArm, digitised_arms
from itclab.data.kaplan_meier import kaplan_meier
from itclab.errors import refuse

# A reported total that is missed by both this many events and this share is not this curve's.
EVENTS_MISSED, SHARE_MISSED = 5, 0.15
# Powers that draw even censoring towards an interval's start; their inverses, towards its end.
SKEWS = (1.1, 1.25, 1.5, 2, 3, 5)


class Reconstruction(NamedTuple):
    """Reconstructed patients and how well they fit. Each table has ``study`` and ``treatment``.

    Attributes
    ----------
    rows : DataFrame
        ``time`` and ``status`` of each patient: a network's `agd`.
    points, curves : DataFrame
        ``time`` and ``survival``, as digitised and as estimated from the rows.
    summary : DataFrame
        Each arm's ``patients``, ``events`` and ``reported_events``, and its largest differences
        from the tidied curve (``survival_gap``) and from the numbers at risk (``at_risk_gap``).
    notes : list of str
        What was tidied or assumed.
    """

    rows: pd.DataFrame
    points: pd.DataFrame
    curves: pd.DataFrame
    summary: pd.DataFrame
    notes: list[str]


def reconstruct(
    curve: pd.DataFrame,
    at_risk: pd.DataFrame,
    *,
    events: int | None = None,
    study: str | None = None,
    treatment: str | None = None,
) -> Reconstruction:
    """Find patients who have this Kaplan-Meier curve and these numbers at risk.

    Parameters
    ----------
    curve : DataFrame
        ``time`` and ``survival`` (proportions or percentages), perhaps by ``study`` and
        ``treatment``.
    at_risk : DataFrame
        ``time`` and ``at_risk``, at time 0 at least, and optionally the arm's ``total_events``.
    events : int, optional
        The total, for a single arm.
    study, treatment : str, optional
        Labels, for tables without these columns.

    Returns
    -------
    Reconstruction

    Raises
    ------
    InputError
        If the curve, the numbers at risk and the total contradict themselves or each other.

    References
    ----------
    Guyot P, Ades AE, Ouwens MJNM, Welton NJ (2012). Enhanced secondary analysis of survival data:
    reconstructing the data from published Kaplan-Meier survival curves. BMC Med Res Methodol 12, 9.

    Examples
    --------
    >>> curve = pd.DataFrame({"time": [0, 2, 4, 6], "survival": [1, 0.8, 0.6, 0.5]})
    >>> at_risk = pd.DataFrame({"time": [0, 5], "at_risk": [100, 60]})
    >>> arm = reconstruct(curve, at_risk, study="HAZEL", treatment="Standard")
    >>> arm.summary[["patients", "events"]]
       patients  events
    0       100      50
    """
    arms, notes = digitised_arms(curve, at_risk, {"study": study, "treatment": treatment}, events)
    tables, problems = [], []
    for arm in arms:
        place = f"study {arm.study}, treatment {arm.treatment}"
        rows = _nearest_to_total(arm)
        found = rows.status.sum()
        if arm.events is not None and found != arm.events:
            gap = f"{place}: {arm.events} events are reported, but the nearest fit has {found}"
            notes.append(gap)
            if abs(found - arm.events) > max(EVENTS_MISSED, SHARE_MISSED * arm.events):
                problems.append(f"{gap}; is the total for this arm and this outcome?")
        if arm.events is None and len(arm.at_risk) == 1:
            notes.append(
                f"{place}: with no later number at risk and no total of events, nobody is "
                "censored before the curve ends, which overstates precision"
            )
        tables.append(_report(arm, rows))
    refuse(problems)
    rows, points, curves, summary = (
        pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True)
    )
    return Reconstruction(rows, points, curves, summary, notes)


@dataclass(frozen=True)
class _Interval:
    """A stretch of the curve, with the number at risk and the rows' survival at its start."""

    start: float
    end: float
    time: np.ndarray
    survival: np.ndarray
    at_risk: int
    height: float
    skew: float

    def censoring(self, count: int) -> np.ndarray:
        shares = np.linspace(0, 1, count + 2)[1:-1] ** self.skew
        return self.start + (self.end - self.start) * shares

    def follow(self, censored: int, most_events: float = np.inf) -> tuple[np.ndarray, float]:
        """Return the events at each point that keep closest to the curve, and the final height."""
        uncensored = self.at_risk - np.searchsorted(self.censoring(censored), self.time)
        events, total, height = np.zeros(len(self.time), int), 0, self.height
        for i, (n, target) in enumerate(zip(uncensored.tolist(), self.survival, strict=True)):
            if n > total and target < height:
                events[i] = min(round((n - total) * (1 - target / height)), most_events - total)
                height *= 1 - events[i] / (n - total)
                total += events[i]
        return events, height

    def events(self, censored: int) -> int:
        return int(self.follow(censored)[0].sum())

    def most_censored(self, leaving: int) -> int:
        """Return how many can be censored if no more than this many leave."""
        return _last(lambda censored: censored + self.events(censored) <= leaving, leaving)


def _last(holds: Callable[[int], bool], most: int) -> int:
    """Return the count, from 0 to `most`, after which a condition stops holding."""
    return bisect_left(range(1, most + 1), True, key=lambda count: not holds(count))


def _nearest_to_total(arm: DigitisedArm) -> pd.DataFrame:
    """Censor evenly, or as little earlier or later as the reported total of events needs."""
    tried = [_patients(arm, 1)]
    if arm.events is None:
        return tried[0]
    excess = np.sign(tried[0].status.sum() - arm.events)
    for skew in SKEWS:
        if excess * (tried[-1].status.sum() - arm.events) > 0:
            tried.append(_patients(arm, skew ** float(excess)))
    return min(tried, key=lambda rows: abs(rows.status.sum() - arm.events))


def _patients(arm: DigitisedArm, skew: float) -> pd.DataFrame:
    """Work through the intervals between numbers at risk, finding how many each one censors."""
    known = arm.at_risk[arm.at_risk > 0]
    starts, counts = known.index.to_numpy(), known.to_numpy()
    emptied = arm.at_risk.index[arm.at_risk == 0].to_numpy().min(initial=np.inf)
    ends = np.r_[starts[1:], max(starts[-1], min(arm.time[-1], emptied * (1 - 1e-6)))]
    time = np.union1d(arm.time.clip(max=ends[-1]), starts)
    survival = np.r_[arm.survival_at(time[:-1]), arm.survival[-1]]
    pieces = np.split(np.array([time, survival]), np.searchsorted(time, starts[1:]), axis=1)
    died: list[float] = []
    lost: list[float] = []
    height = 1.0
    for i, (times, heights) in enumerate(pieces):
        interval = _Interval(starts[i], ends[i], times, heights, counts[i], height, skew)
        if i + 1 < len(pieces):
            leaving = counts[i] - counts[i + 1]
            censored = interval.most_censored(leaving)
            # Rounding may leave someone over, who goes after the interval's last point.
            latest = (times[-1] + ends[i]) / 2
        else:
            leaving, latest = counts[i], ends[i]
            censored = _censored_at_last(interval, arm, len(died), len(lost))
        events, height = interval.follow(censored, leaving - censored)
        died.extend(times.repeat(events))
        lost.extend([*interval.censoring(censored), *[latest] * (leaving - censored - sum(events))])
    status = np.repeat([EVENT, RIGHT_CENSORED], [len(died), len(lost)])
    return pd.DataFrame({"time": died + lost, "status": status}).sort_values("time", kind="stable")


def _censored_at_last(interval: _Interval, arm: DigitisedArm, died: int, lost: int) -> int:
    """Return how many are censored in the interval that no number at risk closes."""
    # Someone is followed to the curve's end, though its last step may then take them.
    before_end = interval.time < interval.end - TIME_JITTER * arm.time[-1]
    body = replace(interval, time=interval.time[before_end], survival=interval.survival[before_end])
    most = _last(
        lambda count: (
            count + body.events(count) < interval.at_risk
            and count + interval.events(count) <= interval.at_risk
        ),
        interval.at_risk,
    )
    if arm.at_risk.iloc[-1] == 0:
        guess = most
    else:
        rate = lost / interval.start if lost else 0
        guess = min(most, round(rate * (interval.end - interval.start)))
    if arm.events is None:
        return guess
    wanted = arm.events - died
    near = _last(lambda count: interval.events(count) >= wanted, most)
    choices = guess, near, min(near + 1, most)
    return min(choices, key=lambda count: abs(interval.events(count) - wanted))


def _report(arm: DigitisedArm, rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Return one arm's part of each table, measuring the fit from the rows alone."""
    time, none = rows.time.to_numpy(), np.zeros(len(rows))
    steps = kaplan_meier(FollowUp(time, rows.status.to_numpy(), none, none))
    curve = pd.DataFrame({"time": np.r_[0, steps.time], "survival": np.r_[1, steps.survival]})
    fitted = curve.survival.to_numpy()[np.searchsorted(steps.time, arm.time, "right")]
    at_risk = len(time) - np.searchsorted(time, arm.at_risk.index)
    summary = {
        "patients": len(rows),
        "events": rows.status.sum(),
        "reported_events": pd.array([arm.events], "Int64"),
        "survival_gap": np.abs(fitted - arm.survival_at(arm.time)).max(),
        "at_risk_gap": (arm.at_risk - at_risk).abs().max(),
    }
    labels = {"study": arm.study, "treatment": arm.treatment}
    return [
        table.assign(**labels)[[*labels, *table]]
        for table in (rows, arm.points, curve, pd.DataFrame(summary))
    ]
