"""Rows on disk: the files of the fit jobs, and replicates.parquet."""

from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from itclab.atomic import atomic
from itclab.study.base import AFRESH, Study
from itclab.study.cost import Cost, cpu_seconds, start_up, with_cost
from itclab.study.guard import Guard
from itclab.study.jobs import Block
from itclab.study.progress import JobProgress
from itclab.study.provenance import fit_record, records_of, with_records
from itclab.study.simulate import Row

# Job files keep the scenario's identifier, under a name that no study's row is likely to use.
_SCENARIO = "_scenario"


def run_job(study: Study, name: str) -> None:
    """Write a job's file. A packed job also leaves a file for each block, for later reuse."""
    blocks = study.jobs[name]
    progress = JobProgress(sum(len(block.numbers) for block in blocks))
    guard = Guard(study, blocks[0].scenario)
    tables = [_run_block(study, block, progress, guard) for block in blocks]
    progress.report()
    if len(blocks) > 1:
        _write(_stack(tables), study.job_file(name))


def aggregate(study: Study) -> None:
    """Write replicates.parquet: each arm's rows, by scenario and replicate, with the factors."""
    rows = _stack(_read(study.job_file(name)) for name in study.jobs)
    records = records_of(rows.schema)
    scenarios = rows[_SCENARIO].combine_chunks().dictionary_encode()
    codes, numbers = scenarios.indices.to_numpy(), rows["replicate"].to_numpy()
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    positions = dict(zip(scenarios.dictionary.to_pylist(), groups, strict=True))
    chosen = [
        positions[cell.scenario][numbers[positions[cell.scenario]] <= cell.replicates]
        for cell in study.cells
    ]
    factors = _table(study.cell_columns())
    factors = factors.take(np.repeat(np.arange(len(chosen)), list(map(len, chosen))))
    rows = rows.drop_columns(_SCENARIO).take(np.concatenate(chosen))
    # A method may report an extra value under the name of a factor, and neither may be lost.
    taken = factors.column_names
    rows = rows.rename_columns({n: f"reported_{n}" for n in rows.column_names if n in taken})
    columns = {name: table[name] for table in (factors, rows) for name in table.column_names}
    for name, column in columns.items():
        if pa.types.is_null(column.type):  # empty in every row
            columns[name] = column.cast(pa.string() if name == "failure" else pa.float64())
    _write(with_records(pa.table(columns), records), study.folder / "replicates.parquet")
    for fingerprint in study.fingerprints:
        (study.rows_folder(fingerprint) / AFRESH).unlink(missing_ok=True)


def _run_block(study: Study, block: Block, progress: JobProgress, guard: Guard) -> pa.Table:
    """Write a block's file, computing only the replicates that no file at any scale holds."""
    folders = study.scenario_folders(block.scenario)
    path = folders[0].parent / f"{block.name}.parquet"
    if path.exists():
        progress.reused += len(block.numbers)
        return _read(path)
    missing, tables = set(block.numbers), []
    for sibling in (file for folder in folders for file in sorted(folder.glob("*.parquet"))):
        first, last = map(int, sibling.stem.split("-"))
        if held := missing.intersection(range(max(first, block.first), min(last, block.last) + 1)):
            table = _read(sibling)
            tables.append(table.filter(np.isin(table["replicate"].to_numpy(), list(held))))
            missing -= held
    progress.reused += len(block.numbers) - len(missing)
    cost = None
    if missing:
        study.script("replicate")  # importing it is part of the start, not of the fits
        starting, before, numbers = start_up(), cpu_seconds(), progress.track(sorted(missing))
        with study.using_engine(block.scenario):
            rows = study.rows(block.scenario, numbers)
        cost = Cost(len(missing), cpu_seconds() - before, starting)
        guard.check()
        table = _table(rows).append_column(_SCENARIO, pa.repeat(block.scenario, len(rows)))
        tables.append(with_records(table, [fit_record(guard.code.software)]))
    table = _stack(tables)
    if len(tables) > 1:
        table = table.sort_by("replicate")  # stable, so a replicate's rows keep their order
    _write(with_cost(table, cost), path)
    print(f"{block.name}: {len(missing)} computed, {len(block.numbers) - len(missing)} reused")
    return table


def _table(rows: list[Row]) -> pa.Table:
    """Make a column of every key. None, NaN and an absent key are all missing."""
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        try:
            columns[name] = pa.array([row.get(name) for row in rows], from_pandas=True)
        except pa.ArrowException as error:
            raise ValueError(f"the column {name} must hold one type of value: {error}") from None
    return pa.table(columns)


def _stack(tables: Iterable[pa.Table]) -> pa.Table:
    # A few at a time, since a table of four rows takes far more memory than its values.
    return _join([_join(batch).combine_chunks() for batch in batched(tables, 256, strict=False)])


def _join(tables: Sequence[pa.Table]) -> pa.Table:
    records = (record for table in tables for record in records_of(table.schema))
    return with_records(pa.concat_tables(tables, promote_options="permissive"), records)


def _read(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)


def _write(table: pa.Table, path: Path) -> None:
    with atomic(path) as partial:
        pq.write_table(table, partial)
