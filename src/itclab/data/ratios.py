"""Contrasts as a paper prints them: with an interval, and against one arm only."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from itclab.data.notes import Note
from itclab.data.tables import NUMBER, POSITIVE, as_numbers, described

PRINTED = ("ratio", "lower", "upper")
WIDTH = 2 * ndtri(0.975)  # of a 95% interval, in standard errors
LOPSIDED = 0.15  # of an interval's width, by which its estimate may miss its middle


def from_intervals(
    table: pd.DataFrame, name: str, notes: list[Note], problems: list[str]
) -> pd.DataFrame:
    """Fill in ``estimate`` and ``se`` where a row gives a ratio, or an interval, in their place."""
    if "ratio" not in table and not {"lower", "upper"} <= set(table):
        return table
    cells = table.reindex(columns=["estimate", "se", *PRINTED]).astype(object)
    ratios = (
        cells.ratio.notna() | ("estimate" not in table)
    ).to_numpy() & cells.estimate.isna().to_numpy()
    # An interval beside both an estimate and a ratio could be that of either.
    plain = (cells.ratio.isna() & cells.estimate.notna() & cells.se.isna()).to_numpy()
    estimate, se = cells.estimate, cells.se
    for rows, centre, rule in (ratios, "ratio", POSITIVE), (plain, "estimate", NUMBER):
        known = len(problems)
        middle, lower, upper = (as_numbers(cells[key]) for key in (centre, "lower", "upper"))
        for key, values in (centre, middle), ("lower", lower), ("upper", upper):
            wrong = np.flatnonzero(rows & ~rule.holds(values))
            problems += described(name, table, wrong, f"{key} {rule.requirement}", cells[key])
        outside = rows & ((middle < lower) | (middle > upper) | (lower >= upper))
        for i in np.flatnonzero(outside):
            interval = f"lower is {lower[i]:g} and upper is {upper[i]:g}"
            fault = f"{centre} is {middle[i]:g}, which is not inside its interval: {interval}"
            problems += described(name, table, np.array([i]), fault)
        if len(problems) > known:
            # Those rows have been named, and must not be named again for lacking an estimate.
            estimate, se = estimate.mask(rows, 0), se.mask(rows, 1)
            continue
        with np.errstate(all="ignore"):
            middle, lower, upper = (np.log if rows is ratios else np.array)([middle, lower, upper])
            off = np.abs(middle - (lower + upper) / 2) / (upper - lower)
        estimate, se = estimate.mask(rows, middle), se.mask(rows, (upper - lower) / WIDTH)
        if rows.any():
            scale = "the log of ratio" if rows is ratios else centre
            text = f"the effect is {scale}, and its SE is from lower and upper as a 95% interval"
            notes.append(Note("contrasts", "ratio" if rows is ratios else "interval", text))
        lopsided = np.flatnonzero(rows & (off > LOPSIDED))
        text = f"{centre} is far from the middle of its interval; check that it was copied rightly"
        notes += [
            Note("contrasts", "interval", line.removeprefix(f"{name}, "), warning=True)
            for line in described(name, table, lopsided, text)
        ]
    return table.assign(estimate=estimate, se=se)


def with_every_pair(
    contrasts: pd.DataFrame, name: str, notes: list[Note], problems: list[str]
) -> pd.DataFrame:
    """Add the pairs that follow where a multi-arm trial is given against one arm only.

    Its contrasts share that arm's variance. From sample sizes, that assumes that a patient's
    outcome varies as much in each arm (Woods, Hawkins and Scott, 2010).
    """
    added = []
    for study, rows in contrasts.groupby("study"):
        if len(rows) < 2 or rows.comparator.nunique() > 1:
            continue
        given = rows.reindex(columns=["comparator_se", "n", "comparator_n"])
        shared, source = given.comparator_se.dropna() ** 2, "comparator_se"
        if shared.nunique() > 1:
            problems.append(f"{name}, study {study}: comparator_se differs from row to row")
        if shared.empty:
            shared = (rows.se**2 * given.n / (given.n + given.comparator_n)).dropna()
            # No arm's variance can exceed that of a contrast which has it.
            shared, source = shared.clip(upper=0.9 * rows.se.min() ** 2), "n and comparator_n"
        if shared.empty:
            continue
        variance = shared.mean()
        if (small := np.flatnonzero(rows.se**2 <= variance)).size:
            rule = f"comparator_se is {np.sqrt(variance):g}, but must be below the row's own SE"
            problems += described(name, rows, small, rule)
        added += [
            {"study": study, "treatment": a.treatment, "comparator": b.treatment}
            | {"estimate": a.estimate - b.estimate}
            | {"se": np.sqrt(abs(a.se**2 + b.se**2 - 2 * variance))}
            | ({"class": rows["class"].iloc[i]} if "class" in rows else {})
            for (i, a), (_, b) in combinations(enumerate(rows.itertuples()), 2)
        ]
        text = f"study {study}: the contrasts between its other arms follow from {source}"
        notes.append(Note("contrasts", "multi-arm", text))
    return pd.concat([contrasts, pd.DataFrame(added)]) if added else contrasts
