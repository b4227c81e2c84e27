"""Generate and analyse the replicates of a scenario."""

from collections.abc import Iterable
from itertools import batched
from types import ModuleType
from typing import Any

import numpy as np

from itclab.errors import FitError
from itclab.settings import Settings
from itclab.study.replicate import Replicate, data_stream
from itclab.study.scenario import Scenario

type Row = dict[str, Any]

# The most replicates whose data `analyse_batch` is given, and so holds in memory, at once.
BATCH_SIZE = 1000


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
    rows = []
    for batch in batched(numbers, BATCH_SIZE if hasattr(script, "analyse_batch") else 1):
        try:
            replicates = [generate(script, study, seed, design, scenario, n) for n in batch]
            analysed = _analyse(script, replicates)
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


def _analyse(script: ModuleType, replicates: list[Replicate]) -> list[list[Row]]:
    try:
        return analyse(script, replicates)
    except FitError as error:
        if len(replicates) == 1:
            return [[{"failure": str(error) or "the fit failed"}]]
    # One at a time, so that a replicate's rows do not depend on which others share its batch.
    return [rows for replicate in replicates for rows in _analyse(script, [replicate])]


def _check(rows: list[Row], taken: set[str]) -> None:
    if not isinstance(rows, list) or not rows:
        raise ValueError("an analysis must give a list of one or more rows for each replicate")
    for row in rows:
        if not taken.isdisjoint(row):
            names = ", ".join(sorted(taken.intersection(row)))
            raise ValueError(f"a row cannot set a column that the workflow adds: {names}")
