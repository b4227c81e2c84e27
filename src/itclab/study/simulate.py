"""Generate and analyse the replicates of a scenario."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import batched
from types import ModuleType
from typing import Any

import numpy as np

from itclab.errors import FitError, InputError
from itclab.settings import Settings
from itclab.study.paths import without_paths
from itclab.study.replicate import Replicate, data_stream
from itclab.study.scenario import Scenario

type Row = dict[str, Any]
type Attempt = Callable[[Sequence[int]], list[list[Row]]]

# The most replicates whose data `analyse_batch` is given, and so holds in memory, at once.
BATCH_SIZE = 1000
# A refusal of every one of a scenario's first replicates is put down to the settings.
TRIALS = 30


def simulate(
    script: ModuleType,
    study: str,
    seed: int,
    design: Settings,
    scenario: Scenario,
    numbers: Iterable[int],
) -> list[Row]:
    """Give the rows of some replicates, each with its ``replicate`` and ``failure``.

    Parameters
    ----------
    script : module
        The study's replicate.py, with ``generate`` and ``analyse`` or ``analyse_batch``.
    study : str
        The study's name.
    seed : int
        The seed of the run.
    design : Settings
        The study's ``Design``.
    scenario : Scenario
        The levels of its factors.
    numbers : iterable of int
        The replicates to run.
    """
    taken = {"arm", "replicate", *scenario.levels}

    def attempt(batch: Sequence[int]) -> list[list[Row]]:
        return analyse(script, [generate(script, study, seed, design, scenario, n) for n in batch])

    settings_work = cache(lambda: _any_accepted(attempt))
    rows = []
    for batch in batched(
        numbers, BATCH_SIZE if hasattr(script, "analyse_batch") else 1, strict=False
    ):
        try:
            analysed = _or_failures(attempt, batch, settings_work)
            for number, own in zip(batch, analysed, strict=True):
                _check(own, taken)
                rows += [{"replicate": number, "failure": None, **row} for row in own]
        except Exception as error:
            which = (
                f"replicates {batch[0]} to {batch[-1]}" if batch[1:] else f"replicate {batch[0]}"
            )
            error.add_note(f"In {which} of {study}, seed {seed}, at {scenario.levels}")
            raise
    return rows


def generate(
    script: ModuleType, study: str, seed: int, design: Settings, scenario: Scenario, number: int
) -> Replicate:
    """Draw one replicate's data. The arguments are as in `simulate`."""
    stream = data_stream(seed, study, scenario.factors, scenario.stream, number)
    data = script.generate(design, scenario.factors, np.random.default_rng(stream))
    return Replicate(data, design, scenario.factors, scenario.analysis, number, stream)


def analyse(script: ModuleType, replicates: list[Replicate]) -> list[list[Row]]:
    """Give each replicate's rows, letting every exception through."""
    if hasattr(script, "analyse_batch"):
        return script.analyse_batch(replicates)
    return [script.analyse(replicate) for replicate in replicates]


def _or_failures(
    attempt: Attempt, batch: Sequence[int], settings_work: Callable[[], bool]
) -> list[list[Row]]:
    try:
        return attempt(batch)
    except (FitError, InputError) as error:
        if not isinstance(error, FitError) and not settings_work():
            error.add_note(f"None of the first {TRIALS} replicates could be analysed either.")
            raise
        if len(batch) == 1:
            return [[{"failure": without_paths(str(error)) or "the fit failed"}]]
    # One at a time, so that a replicate's rows do not depend on which others share its batch.
    return [rows for number in batch for rows in _or_failures(attempt, [number], settings_work)]


def _any_accepted(attempt: Attempt) -> bool:
    """Say whether the settings work on some data, so that a refusal is down to the random draw.

    Every job tries the same replicates, so the answer does not depend on how jobs are packed.
    """
    for number in range(1, TRIALS + 1):
        with suppress(FitError, InputError):
            attempt([number])
            return True
    return False


def _check(rows: list[Row], taken: set[str]) -> None:
    if not isinstance(rows, list) or not rows:
        raise ValueError("an analysis must give a list of one or more rows for each replicate")
    for row in rows:
        if not taken.isdisjoint(row):
            names = ", ".join(sorted(taken.intersection(row)))
            raise ValueError(f"a row cannot set a column that the workflow adds: {names}")
