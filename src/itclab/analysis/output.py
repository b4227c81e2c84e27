"""The folder of an analysis's results, which changes only once all of them are ready."""

import json
import os
import re
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from itclab.analysis.report import write_report
from itclab.analysis.results import Results
from itclab.analysis.run import Progress
from itclab.data.export import write_csv
from itclab.errors import InputError, refuse
from itclab.mlnmr.parameters import chain_draws

MANIFEST, FORMAT = "files.json", 1
PARTS = ("tables", "draws")
ALWAYS = ("report.html", "effects.csv", "tables/arms.csv")
OURS = r"report\.html|effects\.csv|tables/\w+\.csv|draws/\w+\.parquet"
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def check_folder(folder: str | Path) -> None:
    """Refuse a folder that could not take the results, without changing it."""
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"the results need a folder, but {nearest} is a file")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to; choose another folder")
    _refuse_clashes(folder, ALWAYS)


def write(results: Results, folder: str | Path, progress: Progress = lambda step: None) -> None:
    """Write report.html, effects.csv, tables/ and draws/.

    They replace an earlier analysis's. No other file in the folder is touched.
    """
    check_folder(folder := Path(folder))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
        staged = Path(temporary)
        _write_tables(results, staged)
        progress("Writing the report")
        write_report(results, staged / "report.html")
        new = sorted(file.relative_to(staged).as_posix() for file in staged.rglob("*.*"))
        _refuse_clashes(folder, new)
        (staged / MANIFEST).write_text(json.dumps({"format": FORMAT, "files": new}, indent=1))
        old = [name for name in [*_earlier(folder), MANIFEST] if (folder / name).is_file()]
        moves = [(folder / name, staged / "earlier" / name) for name in old]
        _move_all_or_none(moves + [(staged / name, folder / name) for name in [MANIFEST, *new]])


def _write_tables(results: Results, folder: Path) -> None:
    write_csv(results.effects, folder / "effects.csv")
    for part in PARTS:
        (folder / part).mkdir()
    for name, table in results.tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv")
    for method, fit in results.fits.items():
        chain_draws(fit).to_parquet(folder / "draws" / f"{method}.parquet", index=False)


def _refuse_clashes(folder: Path, names: Sequence[str]) -> None:
    earlier = {folder / name for name in _earlier(folder) if (folder / name).is_file()}
    files, parts = [folder / name for name in names], [folder / part for part in PARTS]
    taken = [path for path in files if os.path.lexists(path) and path not in earlier]
    taken += [path for path in parts if os.path.lexists(path) and not path.is_dir()]
    advice = "move it or choose another folder"
    refuse([f"{path} is not from an earlier analysis; {advice}" for path in taken])


def _earlier(folder: Path) -> list[str]:
    """Return the files that the last analysis wrote here."""
    if not (manifest := folder / MANIFEST).exists():
        return []
    with suppress(ValueError, KeyError, TypeError, IsADirectoryError):
        content = json.loads(manifest.read_bytes())
        if content["format"] == FORMAT:
            return [name for name in content["files"] if re.fullmatch(OURS, name)]
    raise InputError(f"{manifest} is not from an earlier analysis; choose another folder")


def _move_all_or_none(moves: Sequence[tuple[Path, Path]]) -> None:
    with _uninterrupted(), ExitStack() as undo:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
            undo.callback(destination.replace, source)
        undo.pop_all()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and its like, which would leave old results mixed with new ones."""
    # A signal mask would not do: it covers one thread, and the progress display has another.
    held: list[int] = []
    stops = STOPS if threading.current_thread() is threading.main_thread() else ()
    before = {stop: signal.signal(stop, lambda number, _: held.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
        for number in held:
            signal.raise_signal(number)
