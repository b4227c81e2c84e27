"""From a pilot run to the replicates that a wanted Monte Carlo error needs, and their cost."""

import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

import pandas as pd

from itclab.errors import InputError, refuse
from itclab.study.base import Study, most_by_scenario
from itclab.study.cost import read_costs
from itclab.study.fingerprint import digest
from itclab.study.jobs import pack
from itclab.study.keys import split_key
from itclab.study.plan import open_study
from itclab.study.reader import Reader

# With fewer replicates, a standard error is itself uncertain by more than a tenth.
SMALL_PILOT = 50


class Need(NamedTuple):
    """The largest error among the quantities that a wish names.

    Attributes
    ----------
    key : str
        The quantity that has it.
    se, wanted : float
    unknown : int
        Named quantities whose error is empty or zero, and so cannot be scaled.
    """

    key: str
    se: float
    wanted: float
    unknown: int

    def replicates(self, pilot: int) -> int:
        """Scale a pilot's count: Monte Carlo errors fall with its square root."""
        return max(2, math.ceil(round(pilot * (self.se / self.wanted) ** 2, 6)))


def need(quantities: pd.DataFrame, wish: str) -> Need:
    """Read a wish such as ``bias=0.005`` or ``bias[method=maic]=0.005`` against ``key, se``."""
    pattern, _, number = wish.rpartition("=")
    try:
        (name, levels), wanted = split_key(pattern), float(number)
    except ValueError:
        name, levels, wanted = "", {}, math.nan
    if not (name and 1e-12 < wanted < math.inf):
        raise InputError(f"--mcse {wish}: give a quantity and an error above 0, as in bias=0.005")
    keys = [split_key(key) for key in quantities.key]
    named = quantities[[n == name and levels.items() <= own.items() for n, own in keys]]
    if named.empty:
        names = sorted({n for (n, _), se in zip(keys, quantities.se, strict=True) if se > 0})
        like = [key for key, (n, _) in zip(quantities.key, keys, strict=True) if n == name]
        hint = f"one is {like[0]}" if like else f"those with errors are {', '.join(names)}"
        raise InputError(f"--mcse {wish}: the pilot has no such quantity; {hint}")
    known = named[named.se.between(0, math.inf, inclusive="neither")]
    if known.empty:
        raise InputError(f"--mcse {wish}: the pilot gives {pattern} no Monte Carlo error to scale")
    worst = known.loc[known.se.idxmax()]
    return Need(worst.key, worst.se, wanted, len(named) - len(known))


def cost(
    study: Study, counts: Mapping[str, int], per_job: int | None = None
) -> tuple[float, float]:
    """Give the CPU seconds of the fits, and of starting their jobs, with these counts by arm.

    Jobs hold `per_job` replicates. Its default, and a method's cap, are as at ``published``.
    """
    replicates = most_by_scenario(
        cell._replace(
            replicates=study.most_replicates(cell.scenario, counts[cell.arm], "published")
        )
        for cell in study.cells
    )
    fits, start_ups, jobs = 0.0, [], 0.0
    for scenario, count in replicates.items():
        # The pilot may have taken its rows from another scale.
        costs = [each for folder in study.scenario_folders(scenario) for each in read_costs(folder)]
        if not costs:
            raise InputError(f"{study.job_folder} holds no timings: delete it and rerun the pilot")
        fits += count * sum(c.seconds for c in costs) / sum(c.replicates for c in costs)
        start_ups += [c.start_up for c in costs]
    for group in study.by_fingerprint(replicates).values():
        most, total = per_job or study.job_size(next(iter(group)), "published"), sum(group.values())
        # Packing is exact but takes memory for each job; among so many, the gaps hardly count.
        jobs += len(pack(group, most)) if total < 1e5 * most else total / most
    return fits, jobs * median(start_ups)


def size(name: str, wishes: Sequence[str], scale: str = "quick") -> str:
    """Say how many replicates meet every wish, and their cost, from the pilot at this scale."""
    study, pilot = _pilot(name, scale)
    quantities = pd.read_csv(study.folder / "quantities.csv")
    needs = [need(quantities, wish) for wish in wishes]
    lines = []
    for each in needs:
        lines.append(f"{each.key}\n  MCSE {each.se:.3g} in the pilot, {each.wanted:g} wanted")
        if each.unknown:
            lines.append(f"  Left out: {each.unknown:,} more whose MCSE is empty or 0")
    counts = {arm: max(each.replicates(n) for each in needs) for arm, n in pilot.items()}
    lines += [
        f"Arm {a}: {n:,} replicates a scenario (pilot: {pilot[a]:,})" for a, n in counts.items()
    ]
    lines += _caps(study, counts)
    per_job = max(study.job_size(scenario, "published") for scenario in study.scenarios)
    fits, starts = cost(study, counts)
    lines.append(
        f"CPU time: {_duration(fits)} for the fits, and {_duration(starts)} to start jobs of "
        f"up to {per_job:,} replicates"
    )
    if min(pilot.values()) < SMALL_PILOT:
        lines.append(f"A pilot with under {SMALL_PILOT} replicates a scenario is a rough guide.")
    return "\n".join(lines)


def _caps(study: Study, counts: Mapping[str, int]) -> list[str]:
    """Name the methods that had fewer replicates than their arm, or would have."""
    lines = []
    for cell, label in zip(study.cells, study.labels(), strict=True):
        most = study.most_replicates(cell.scenario, counts[cell.arm], "published")
        pilot = study.config.arms[cell.arm].replicates.at(study.run.scale)
        if most < counts[cell.arm] or cell.replicates < pilot:
            lines.append(
                f"Method {label['method']} has a cap of its own, so may not reach this error in "
                f"arm {cell.arm}: it is costed at {most:,} replicates (pilot: {cell.replicates:,})"
            )
    return list(dict.fromkeys(lines))


def _pilot(name: str, scale: str) -> tuple[Study, dict[str, int]]:
    folder = open_study(name, scale=scale).folder
    advice = f"run `snakemake {name} --config scale={scale}` first"
    if not all((folder / file).is_file() for file in ("quantities.csv", "provenance.json")):
        raise InputError(f"{name} has no pilot in {folder}: {advice}")
    provenance = Reader(folder).provenance
    study = open_study(name, scale=scale, seed=provenance["seed"])
    now = {"fingerprint": study.fingerprint, "cells": digest(sorted(study.scenarios))}
    changed = any(provenance.get(key) != value for key, value in now.items())
    changed |= provenance["arms"].keys() != study.config.arms.keys()
    refuse([f"{name} has changed since its pilot: {advice}"] if changed else [])
    return study, {
        label: n for label, arm in provenance["arms"].items() if (n := arm["replicates"])
    }


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
