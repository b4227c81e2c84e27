"""An estimator that is a program, such as an R script. It gets many replicates at a time."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from itclab.analysis.results import NUMBERS
from itclab.errors import FitError, ToolError
from itclab.simulation.estimator_settings import Estimator
from itclab.simulation.generator import Trials
from itclab.simulation.routes.rows import Row, completed, declined, failed
from itclab.simulation.settings import Estimand

OUTPUT = "estimates.csv"
NO_ROW = "the command wrote no row for this replicate"
MOST_REPLICATES = 500  # in one call, which bounds the files' size
SEEDS = 2**31 - 1  # R's integers end here
SHOWN = 4000  # characters from the end of the program's stderr
SCRIPTS = (".r", ".py", ".jl", ".do", ".sh")


def command_rows(
    estimator: Estimator, replicates: Sequence[Trials], estimand: Estimand, seeds: Sequence[int]
) -> list[Row]:
    """Run the command, without a shell, with a folder of CSV files as its last argument."""
    rows: list[Row] = []
    for start in range(0, len(replicates), MOST_REPLICATES):
        piece = slice(start, start + MOST_REPLICATES)
        rows += _call(estimator, replicates[piece], estimand, seeds[piece])
    return rows


def command_problems(estimator: Estimator) -> Iterator[str]:
    """Find a program, or a script among its arguments, that is not there."""
    program, *arguments = estimator.command or ("",)
    if not shutil.which(program):
        yield f"command: the program {program} was not found on the path, or cannot be run"
    # A later argument may be code or a file to write, so only the first is taken for a script.
    for word in arguments[:1]:
        if Path(word).suffix.lower() in SCRIPTS and not Path(word).is_file():
            yield f"command: there is no file {word}; paths start from the repository's root"


def _call(
    estimator: Estimator, replicates: Sequence[Trials], estimand: Estimand, seeds: Sequence[int]
) -> list[Row]:
    command, tables, rows = list(estimator.command or ()), {}, {}
    whose = f"the command {' '.join(command)}"
    for number, trials in enumerate(replicates, 1):
        try:
            tables[number] = trials.tables()
        except FitError as error:  # a trial has nothing to publish, so the command is not asked
            rows[number] = declined(error)
    if tables:
        with tempfile.TemporaryDirectory(prefix="itclab-estimator-") as name:
            _write(folder := Path(name), tables, estimand, seeds)
            options = json.dumps(estimator.options, default=str)
            (folder / "options.json").write_text(options, "utf-8")
            stderr = _run([*command, name], whose)
            try:
                rows |= _read(folder / OUTPUT, list(tables), whose, estimator.level)
            except ToolError as error:
                raise ToolError(f"{error}{stderr}") from None
    return [rows.get(number) or failed(NO_ROW) for number in range(1, len(replicates) + 1)]


def _write(
    folder: Path,
    tables: Mapping[int, Mapping[str, pd.DataFrame]],
    estimand: Estimand,
    seeds: Sequence[int],
) -> None:
    for name in next(iter(tables.values())):
        table = pd.concat({i: own[name] for i, own in tables.items()}, names=["replicate"])
        table.reset_index(level=0).to_csv(folder / f"{name}.csv", index=False)
    listed = {"replicate": list(tables), "seed": [seeds[i - 1] % SEEDS for i in tables]}
    pd.DataFrame(listed | estimand.model_dump()).to_csv(folder / "replicates.csv", index=False)


def _run(command: list[str], whose: str) -> str:
    """Return the end of the program's stderr, ready to follow a message."""
    try:
        run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise ToolError(f"{whose} could not be started: {error.strerror}") from None
    text = run.stderr.decode("utf-8", "replace").strip()[-SHOWN:]
    stderr = f"\nIts stderr:\n{text}" if text else ""
    if run.returncode:
        raise ToolError(f"{whose} stopped with exit status {run.returncode}{stderr}")
    return stderr


def _read(file: Path, numbers: list[int], whose: str, level: float) -> dict[int, Row]:
    if not file.is_file():
        raise ToolError(f"{whose} wrote no {OUTPUT} in the folder that is its last argument")
    try:
        table = pd.read_csv(file, dtype={"failure": str})
    except ValueError as error:
        raise ToolError(f"{whose} wrote an {OUTPUT} that is no CSV table: {error}") from None
    table = table.loc[:, ~table.columns.str.startswith("Unnamed: ")]  # R's row names
    if "replicate" not in table:
        raise ToolError(f"{whose} wrote no column replicate; it wrote {', '.join(table)}")
    if len(odd := table.replicate[~table.replicate.isin(numbers)]):
        raise ToolError(f"{whose} wrote a replicate {odd.iloc[0]}, which it was not given")
    if len(twice := table.replicate[table.replicate.duplicated()]):
        raise ToolError(f"{whose} wrote more than one row for replicate {twice.iloc[0]}")
    for key in table.columns.intersection(NUMBERS):
        words = table[key][pd.to_numeric(table[key], errors="coerce").isna() & table[key].notna()]
        if len(words):
            raise ToolError(f"{whose} wrote {words.iloc[0]!r} for {key}, which is no number")
    rows = {row.pop("replicate"): row for row in table.to_dict("records")}
    return {number: completed(row, whose, level) for number, row in rows.items()}
