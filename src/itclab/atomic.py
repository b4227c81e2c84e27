"""Files that are either complete or absent."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from itclab.scratch import PARTIAL
from itclab.signals import uninterrupted


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place for a file or folder, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=path.parent) as folder:
        partial = Path(folder) / path.name
        yield partial
        if partial.is_file():
            # Or a power cut could leave the name on the disk without the content.
            with partial.open("r+b") as file:  # Windows syncs only what it may write
                os.fsync(file.fileno())
        partial.replace(path)


def move_all_or_none(moves: Sequence[tuple[Path, Path]]) -> None:
    """Move each source to its destination. No signal or error leaves old files mixed with new."""
    with uninterrupted(), ExitStack() as undo:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
            undo.callback(destination.replace, source)
        undo.pop_all()
