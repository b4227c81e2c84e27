"""The folder of an analysis's results, which changes only once all of them are ready."""

import os
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from itclab.analysis.manifest import MANIFEST, earlier, record
from itclab.analysis.results import Progress, Results
from itclab.atomic import move_all_or_none
from itclab.data.export import write_csv
from itclab.errors import InputError, refuse
from itclab.mlnmr.parameters import chain_draws
from itclab.report.compose import write_report
from itclab.scratch import PARTIAL, remove_abandoned, scratch

PARTS = ("tables", "draws")
ALWAYS = ("report.html", "effects.csv", "tables/arms.csv")


def check_folder(folder: str | Path, inputs: Collection[Path] = ()) -> None:
    """Refuse a folder that could not take the results, or only at the cost of a user's file."""
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"the results need a folder, but {nearest} is a file")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to; choose another folder")
    _replaceable(folder, ALWAYS, inputs)


def remove_leftovers(folder: Path) -> None:
    """Remove what killed runs left here, and among the temporary files."""
    remove_abandoned()
    remove_abandoned(folder)
    # Runs that wrote files.json format 1 took no lock, and put their tables straight in here.
    for effects in list(folder.glob(f"{PARTIAL}{'?' * 8}/effects.csv")):
        shutil.rmtree(effects.parent, ignore_errors=True)


def write(results: Results, folder: str | Path, progress: Progress = lambda step: None) -> None:
    """Write report.html, effects.csv, tables/ and draws/.

    They replace an earlier analysis's, unless one of those has been edited or is an input, which
    is refused. No other file in the folder is touched.

    Parameters
    ----------
    results : Results
        From `analyse`.
    folder : str or Path
        It is made if it does not exist.
    progress : callable, optional
        It is told of each step as it starts.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> results = analyse(prepare({"outcome": "binary", "methods": ["bucher"]}, agd=agd))
    >>> with TemporaryDirectory() as folder:
    ...     write(results, folder)
    ...     sorted(os.listdir(folder))
    ['effects.csv', 'files.json', 'report.html', 'tables']
    """
    check_folder(folder := Path(folder), inputs := results.problem.files.values())
    folder.mkdir(parents=True, exist_ok=True)
    remove_leftovers(folder)
    with scratch(folder) as staged:
        _write_tables(results, staged)
        progress("Writing the report")
        write_report(results, staged / "report.html")
        new = sorted(file.relative_to(staged).as_posix() for file in staged.rglob("*.*"))
        record(staged, new)
        old = _replaceable(folder, new, inputs) + [MANIFEST] * (folder / MANIFEST).is_file()
        moves = [(folder / name, staged / "earlier" / name) for name in old]
        move_all_or_none(moves + [(staged / name, folder / name) for name in [MANIFEST, *new]])


def _write_tables(results: Results, folder: Path) -> None:
    write_csv(results.effects, folder / "effects.csv")
    for part in PARTS:
        (folder / part).mkdir()
    for name, table in results.tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv")
    for method, fit in results.fits.items():
        chain_draws(fit).to_parquet(folder / "draws" / f"{method}.parquet", index=False)


def _replaceable(folder: Path, names: Sequence[str], inputs: Collection[Path]) -> list[str]:
    """Return the earlier results, unless replacing them by these would lose a user's file."""
    old, sources = earlier(folder), list(filter(Path.exists, inputs))
    taken = [name for name in names if os.path.lexists(folder / name) and name not in old]
    taken += [p for p in PARTS if os.path.lexists(folder / p) and not (folder / p).is_dir()]
    reasons = dict.fromkeys(taken, "is not from an earlier analysis")
    for name, intact in old.items():
        if any(map((folder / name).samefile, sources)):
            reasons[name] = "is an input of this analysis"
        elif not intact:
            reasons[name] = "has been changed since an analysis wrote it"
    advice = "move it or choose another folder"
    refuse([f"{folder / name} {reason}; {advice}" for name, reason in reasons.items()])
    return list(old)
