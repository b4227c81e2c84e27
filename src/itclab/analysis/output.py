"""The folder of an analysis's results, which changes only once all of them are ready."""

import json
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from itclab.analysis.report import write_report

from itclab.analysis.results import Results
from itclab.analysis.run import Progress
from itclab.data.export import write_csv
from itclab.errors import InputError, refuse
from itclab.mlnmr.parameters import chain_draws

MANIFEST = "files.json"


def write(results: Results, folder: str | Path, progress: Progress = lambda step: None) -> None:
    """Write report.html, effects.csv, tables/ and draws/.

    They replace an earlier analysis's. No other file in the folder is touched.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
        staged = Path(temporary)
        _write_tables(results, staged)
        progress("Writing the report")
        write_report(results, staged / "report.html")
        new = sorted(file.relative_to(staged).as_posix() for file in staged.rglob("*.*"))
        earlier = _earlier(folder)
        refuse(
            [
                f"{folder / name} is not from an earlier analysis; move it or choose another folder"
                for name in new
                if (folder / name).exists() and name not in earlier
            ]
        )
        (staged / MANIFEST).write_text(json.dumps({"format": 1, "files": new}, indent=1))
        with _uninterrupted():
            for name in set(earlier) - set(new):
                (folder / name).unlink(missing_ok=True)
            for name in [MANIFEST, *new]:
                (folder / name).parent.mkdir(exist_ok=True)
                (staged / name).replace(folder / name)


def _write_tables(results: Results, folder: Path) -> None:
    write_csv(results.effects, folder / "effects.csv")
    for part in ("tables", "draws"):
        (folder / part).mkdir()
    for name, table in results.tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv")
    for method, fit in results.fits.items():
        chain_draws(fit).to_parquet(folder / "draws" / f"{method}.parquet", index=False)


def _earlier(folder: Path) -> list[str]:
    if not (manifest := folder / MANIFEST).exists():
        return []
    try:
        names = json.loads(manifest.read_bytes())["files"]
        return [
            name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())
        ]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{manifest} is not from an earlier analysis; choose another folder"
        ) from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and its like, which would leave old results mixed with new ones."""
    before = signal.pthread_sigmask(
        signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    )
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
