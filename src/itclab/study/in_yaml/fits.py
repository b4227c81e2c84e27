"""Generate some replicates of a scenario, and run one method on them."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from itclab.simulation.estimators import estimate
from itclab.simulation.generator import generate
from itclab.study.in_yaml.scenario import NO_LEVELS, MethodScenario
from itclab.study.paths import without_paths
from itclab.study.replicate import Replicate, data_stream

# A batch holds at most this many replicates, and about this many numbers (8 MB of them).
BATCH_SIZE = 1000
BATCH_VALUES = 1_000_000


def draw(study: str, seed: int, scenario: MethodScenario, number: int) -> Replicate:
    """Draw one replicate. Its stream does not depend on the method, so all see the same data."""
    stream = data_stream(seed, study, scenario.factors, scenario.stream, number)
    trials = generate(scenario.simulate, np.random.default_rng(stream))
    return Replicate(trials, scenario.simulate, scenario.factors, NO_LEVELS, number, stream)


def analyse(scenario: MethodScenario, replicates: list[Replicate]) -> list[dict[str, Any]]:
    """Give each replicate's row."""
    seeds = [replicate.seed(scenario.method) for replicate in replicates]
    trials = [replicate.data for replicate in replicates]
    return estimate(scenario.estimator, trials, scenario.estimand, seeds)


def simulate(
    study: str, seed: int, scenario: MethodScenario, numbers: Iterable[int]
) -> list[dict[str, Any]]:
    """Give the rows of these replicates, a batch at a time."""
    rows, waiting = [], iter(numbers)
    for first in waiting:
        try:
            batch = [draw(study, seed, scenario, first)]
            more = islice(waiting, _batch_size(scenario, batch[0]) - 1)
            batch += [draw(study, seed, scenario, number) for number in more]
            for replicate, row in zip(batch, analyse(scenario, batch), strict=True):
                failure = without_paths(row.get("failure"))
                rows.append({"replicate": replicate.number, **row, "failure": failure})
        except Exception as error:
            error.add_note(
                f"In the batch from replicate {first} of {study}, seed {seed}, method "
                f"{scenario.method}, at {scenario.factors.model_dump()}"
            )
            raise
    return rows


def _batch_size(scenario: MethodScenario, replicate: Replicate) -> int:
    if scenario.sampled:
        return 1  # nothing is gained by more, and the job's log can show its progress
    trials = replicate.data.patients.values()
    values = sum(np.size(array) for trial in trials for array in trial.values())
    return max(1, min(BATCH_SIZE, BATCH_VALUES // values))
