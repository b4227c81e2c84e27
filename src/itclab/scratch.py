"""Scratch folders, which may hold patients' data and so must not outlive their run."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

PARTIAL, TEMPORARY = ".partial-", "itclab-"
# A folder's owner makes CONTENT once it holds LOCK. So CONTENT beside a free lock was abandoned.
LOCK, CONTENT = "lock", "itclab-scratch"

_open: set[Path] = set()


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    """Yield an empty private folder, in `parent` or else among the temporary files."""
    if parent:
        remove_abandoned(parent)
    name = (PARTIAL if parent else TEMPORARY) + token_hex(8)
    _open.add(folder := (parent or _temporary(tempfile.gettempdir())) / name)
    lock = FileLock(folder / LOCK)
    try:
        folder.mkdir(mode=0o700)
        with suppress(OSError, NotImplementedError):  # some network file systems have no locks
            lock.acquire()
        (folder / CONTENT).mkdir()
        yield folder / CONTENT
    finally:
        shutil.rmtree(folder / CONTENT, ignore_errors=True)
        lock.release()  # Windows cannot remove an open file
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            _open.discard(folder)


def remove_own() -> None:
    """Remove this process's scratch folders at once, since it is about to end."""
    for folder in list(_open):
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path | None = None) -> None:
    """Remove the scratch folders that killed runs left there. A live run's are locked, and stay."""
    pattern = f"{PARTIAL if parent else TEMPORARY}*"
    for folder in list((parent or Path(tempfile.gettempdir())).glob(pattern)):
        with suppress(OSError, NotImplementedError):  # that it is locked, or another user's
            if folder not in _open and not folder.is_symlink() and (folder / CONTENT).is_dir():
                with FileLock(folder / LOCK, blocking=False):
                    shutil.rmtree(folder / CONTENT, ignore_errors=True)
                shutil.rmtree(folder)


@cache
def _temporary(folder: str) -> Path:
    """Tidy the temporary folder only once, as it can be large and a fit asks for it often."""
    remove_abandoned()
    return Path(folder)
