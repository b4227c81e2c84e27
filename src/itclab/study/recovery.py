"""Clear what a killed run has left, so that the same command can finish its work."""

import fcntl
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from itclab.atomic import PARTIAL
from itclab.study.base import AFRESH, Study
from itclab.study.config import Scale
from itclab.study.survivors import outlast_survivors

_STATE = Path(".snakemake")


def join_runs(say: Callable[[str], object]) -> None:
    """Count this process among the folder's live runs, and tidy up if there is no other.

    Snakemake's locks are plain files, which outlast a killed run. The lock taken here ends with
    the process, however that ends, and so tells whether Snakemake's are stale.
    """
    # Without file locks, or space for this one, nothing can be shown to be stale.
    with suppress(OSError):
        _STATE.mkdir(exist_ok=True)
        runs = os.open(_STATE / "live-runs", os.O_RDWR | os.O_CREAT, 0o666)
        with suppress(BlockingIOError):
            fcntl.flock(runs, fcntl.LOCK_EX | fcntl.LOCK_NB)
            outlast_survivors(say)
            _tidy()
        fcntl.flock(runs, fcntl.LOCK_SH)


def forget_rows(study: Study) -> None:
    """Delete a study's job files at this scale, and keep its jobs from copying another scale's."""
    for folder in map(study.rows_folder, study.fingerprints):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / AFRESH).touch()


def _tidy() -> None:
    for lock in _STATE.glob("locks/*.lock"):
        lock.unlink()
    for folder in ("models", *get_args(Scale)):
        for partial in list(Path("results", folder).rglob(f"{PARTIAL}*")):
            shutil.rmtree(partial, ignore_errors=True)
