"""The CPU time of the fits. It is kept in the job files' metadata, apart from the rows."""

import json
import resource
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

_KEY = b"itclab.cost"


class Cost(NamedTuple):
    """The CPU seconds that some replicates took, and that their job took to start."""

    replicates: int
    seconds: float
    start_up: float


def cpu_seconds() -> float:
    """Give the CPU time so far of this process and its finished children, such as samplers."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@cache
def start_up() -> float:
    """Give the CPU time before the first call, which a job makes just before its first fit."""
    return cpu_seconds()


def with_cost(table: pa.Table, cost: Cost | None) -> pa.Table:
    """Attach a cost to rows, in place of any that they had."""
    others = {key: value for key, value in (table.schema.metadata or {}).items() if key != _KEY}
    return table.replace_schema_metadata(others | ({_KEY: json.dumps(cost)} if cost else {}))


def read_costs(folder: Path) -> list[Cost]:
    """Read the costs in one scenario's job files."""
    found = [pq.read_schema(file).metadata or {} for file in folder.glob("*.parquet")]
    return [Cost(*json.loads(metadata[_KEY])) for metadata in found if _KEY in metadata]
