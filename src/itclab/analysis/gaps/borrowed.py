"""How much it could matter that a model borrowed a covariate which a paper does not report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from itclab.analysis.methods import METHODS
from itclab.analysis.methods.base import silent
from itclab.analysis.results import LABELS, NUMBERS, Progress, Results, with_note
from itclab.data.baseline.populations import Borrowed
from itclab.errors import InputError

MODELS = ("stc", "mlnmr")
MOST_MOVED = 4  # covariates that are moved one at a time, the last of which takes the rest along
MOST_NAMED = 4
DRAWS = 2000
MOVED = [f"{number}_{way}" for way in ("down", "up") for number in ("estimate", "lower", "upper")]
BORROWED = [*LABELS, "covariate", "moved", *NUMBERS, *MOVED, "largest_move", "conclusion_changes"]


def borrowed_sensitivity(
    results: Results, shift: float = 0.5, progress: Progress = silent
) -> pd.DataFrame:
    """Repeat STC and ML-NMR with each borrowed covariate moved down and up.

    Each repeat is compared with one that moves nothing and has the same seed, and the difference
    is added to the reported effect. So few draws, and one imputation, are enough.

    Parameters
    ----------
    results : Results
        From `analyse`, which has already put this table in them as ``borrowed``.
    shift : float, default 0.5
        In SDs, for all the trials that lack the covariate at once. Where only an SD is borrowed,
        half an SD divides it and multiplies it by 1.5.
    progress : callable, optional
        It is told of each step as it starts.

    Returns
    -------
    DataFrame
        A row for each effect and each ``covariate`` that bears on it, with what is ``moved``: the
        ``mean`` or the ``sd``. ``estimate``, ``lower`` and ``upper`` come again with ``_down`` and
        ``_up``. ``largest_move`` is in SEs. ``conclusion_changes`` if the intervals disagree on
        whether there is a difference, or on its direction.

    Examples
    --------
    >>> from itclab.analysis.gaps.borrowed import borrowed_sensitivity
    >>> settings = {"outcome": "binary", "methods": ["stc"], "covariates": network.margins}
    >>> settings["targets"] = {"cedar": {"study": "CEDAR"}}
    >>> silent = agd.assign(severe_mean=agd.severe_mean.mask(agd.study == "CEDAR"))
    >>> results = analyse(prepare(settings, ipd=ipd, agd=silent))
    >>> borrowed_sensitivity(results, shift=1).covariate.unique().tolist()
    ['severe']
    """
    if not 0 < shift <= 3:
        raise InputError(f"shift must be above 0 and at most 3 SDs, not {shift}")
    effects = results.effects.dropna(subset="estimate")
    effects = effects[effects.method.isin(MODELS)].drop_duplicates(LABELS)
    gaps, tables = results.problem.network.papers.borrowed, []
    if not gaps or effects.empty:
        return pd.DataFrame(columns=BORROWED)
    unmoved = _repeated(results, effects, {})
    for names, moved in _groups(gaps):
        progress(f"Moving the borrowed {', '.join(names)}")
        rows = effects.assign(covariate=", ".join(names), moved=moved)
        for way, sign in ("down", -1), ("up", 1):
            again = _repeated(results, effects, dict.fromkeys(names, sign * shift))
            centre = rows.estimate + again.estimate - unmoved.estimate
            stretch = (again.se / unmoved.se).fillna(1)
            for number in "estimate", "lower", "upper":
                rows[f"{number}_{way}"] = centre + stretch * (rows[number] - rows.estimate)
        tables.append(_judged(rows))
    return pd.concat(tables, ignore_index=True)[BORROWED]


def add_borrowed(results: Results, progress: Progress) -> None:
    """Add the table of sensitivities, and say in the note of each effect what it borrows."""
    if (table := borrowed_sensitivity(results, progress=progress)).empty:
        return
    results.add("borrowed", table)
    gaps, targets = results.problem.network.papers.borrowed, results.problem.targets
    keys = ["method", "target", "estimand", "treatment", "comparator"]
    notes = {}
    for whose, rows in table.groupby(keys):
        names, (method, target) = ", ".join(rows.covariate).split(", "), whose[:2]
        own = [gap for gap in gaps if gap.covariate in names] or gaps
        if not METHODS[method].bayesian:  # then only the target's own gaps can matter
            study = targets[target].study if target in targets else target.removeprefix("study ")
            own = [gap for gap in own if gap.study == study] or own
        notes[whose] = f"{unreported(own)}, borrowed from the other trials"
    parts = results.recorded["effects"]
    for i, rows in enumerate(parts):
        own_notes = [notes.get(whose, "") for whose in rows[keys].itertuples(False, None)]
        parts[i] = with_note(rows, pd.Series(own_notes, rows.index))


def unreported(gaps: Sequence[Borrowed]) -> str:
    """Name the first few gaps, study by study, and count the rest."""
    studies: dict[str, list[str]] = {}
    for gap in gaps[:MOST_NAMED]:
        what = "the SD of " * (gap.summaries == ("sd",)) + gap.covariate
        studies.setdefault(gap.study, []).append(what)
    named = [f"study {name} does not report {' or '.join(own)}" for name, own in studies.items()]
    return ", and ".join(named) + f" (and {len(gaps) - MOST_NAMED} more)" * (len(gaps) > MOST_NAMED)


def _groups(gaps: Sequence[Borrowed]) -> Iterator[tuple[list[str], str]]:
    """Yield the covariates to move together, and what of them moves. Means come first."""
    means = dict.fromkeys((gap.covariate for gap in gaps if gap.summaries != ("sd",)), "mean")
    moved = means | {gap.covariate: "sd" for gap in gaps if gap.covariate not in means}
    names = list(moved)
    for group in [*([name] for name in names[: MOST_MOVED - 1]), names[MOST_MOVED - 1 :]]:
        if group:
            yield group, moved[group[0]]


def _repeated(results: Results, effects: pd.DataFrame, shifts: dict[str, float]) -> pd.DataFrame:
    """Return these effects again, row for row, with what is borrowed moved."""
    network, settings = results.problem.network, results.problem.settings
    draws = min(settings.sampler.draws or DRAWS, DRAWS)
    quick = {"sampler": settings.sampler.model_copy(update={"draws": draws}), "better": None}
    problem = results.problem.on(network.of_arms(network.papers.arms(shifts)))
    again = Results(replace(problem, settings=settings.model_copy(update=quick)))
    for method in effects.method.unique():
        METHODS[method].run(again, silent)
    found = again.effects.drop_duplicates(LABELS)
    return effects[LABELS].merge(found, how="left").set_axis(effects.index)


def _judged(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the effects that move, or that could not be repeated, and say how much they do."""
    moves = rows[["estimate_down", "estimate_up"]].sub(rows.estimate, axis=0).abs()
    largest = moves.max(axis=1, skipna=False) / rows.se
    shown = np.array(
        [1 * (rows[f"lower{way}"] > 0) - (rows[f"upper{way}"] < 0) for way in ("", "_down", "_up")]
    )
    known = rows[["estimate_down", "estimate_up"]].notna().to_numpy().T
    changes = ((shown[1:] != shown[0]) & known).any(axis=0)
    return rows.assign(largest_move=largest, conclusion_changes=changes)[~(largest < 1e-6)]
