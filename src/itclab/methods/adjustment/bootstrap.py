"""Resample patients as they were randomised: within each arm of each trial."""

from collections.abc import Callable, Iterator, Sequence
from zlib import crc32

import numpy as np

from itclab.data.arms import Arm
from itclab.errors import InputError
from itclab.methods.adjustment import gates
from itclab.methods.adjustment.pooled_arms import strata_of

PIECE = 2**16  # resamples times patients that are held at once


def bootstrap(
    arms: Sequence[Arm],
    fits: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    resamples: int,
    seed: int | None,
) -> tuple[np.ndarray, dict[str, int]]:
    """Return the usable estimates, and a tally of the others.

    `fits` turns counts (resamples, patients) into estimates and reasons for failure.
    """
    if seed is None:
        raise InputError("MAIC needs a seed for its bootstrap")
    check_count("resamples", resamples, 2)
    rng = np.random.default_rng([seed, crc32(arms[0].study.encode())])
    pieces = map(fits, _counts(arms, resamples, rng))
    estimates, failures = map(np.concatenate, zip(*pieces, strict=True))
    return estimates[failures == gates.PASSED], gates.tally_resamples(arms[0].study, failures)


def check_count(name: str, value: int, least: int) -> None:
    """Refuse a value that is no whole number, or is too small."""
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value}")


def _counts(arms: Sequence[Arm], resamples: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield how often each patient is drawn in each resample, a few resamples at a time."""
    cells = np.repeat(np.arange(len(arms)), [len(arm.size) for arm in arms])
    if (strata := strata_of(arms)) is not None:
        cells += len(arms) * strata
    # The patients of a cell lie side by side.
    _, starts, cell, sizes = np.unique_all(cells)
    n, size, start = len(cells), sizes[cell], starts[cell]
    step = max(1, PIECE // n)
    for done in range(0, resamples, step):
        rows = min(step, resamples - done)
        drawn = (rng.random((rows, n)) * size).astype(int) + start
        drawn += n * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * n).reshape(rows, n)
