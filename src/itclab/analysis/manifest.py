"""The record of an analysis's files, by which the next one knows what it may replace."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from itclab.errors import InputError

MANIFEST, FORMAT = "files.json", 2
OURS = r"report\.html|effects\.csv|tables/\w+\.csv|draws/\w+\.parquet"
COPYING = 60  # seconds by which copying a folder may put its files' times out of order


def record(folder: Path, names: Sequence[str]) -> None:
    """List these files of the folder, with their checksums."""
    digests = {name: _digest(folder / name) for name in names}
    content = {"format": FORMAT, "files": names, "sha256": digests}
    (folder / MANIFEST).write_text(json.dumps(content, indent=1), encoding="utf-8")


def earlier(folder: Path) -> dict[str, bool]:
    """Return the last analysis's files that are still here, and whether each is as it left it."""
    if not (manifest := folder / MANIFEST).exists():
        return {}

    def intact(name: str) -> bool:
        if (file := folder / name).is_symlink():
            return False
        if content["format"] == 1:  # it has no checksums, and was written after its files
            return file.stat().st_mtime <= manifest.stat().st_mtime + COPYING
        return bool(content["sha256"][name] == _digest(file))

    with suppress(ValueError, KeyError, TypeError):
        content = json.loads(manifest.read_bytes()) if manifest.is_file() else {}
        if content["format"] in (1, FORMAT):
            names = [name for name in content["files"] if re.fullmatch(OURS, name)]
            return {name: intact(name) for name in names if (folder / name).is_file()}
    raise InputError(f"{manifest} is not from an earlier analysis; choose another folder")


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
