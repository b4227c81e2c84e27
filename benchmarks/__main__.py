"""Time every feature beside its fastest peer. docs/performance.md explains the table."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.catalogue import CASES, OPTIONAL, run_case
from benchmarks.rows import Row

Outcome = Callable[[], tuple[list[Row], float]]


def started(names: list[str], seed: int, jobs: int) -> Iterator[tuple[str, Outcome]]:
    """Run each case at each of its sizes in a new process, with the library already imported."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    context = get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.catalogue", "itclab.mlnmr.fit"])
    with ProcessPoolExecutor(jobs, context, max_tasks_per_child=1) as pool:
        yield from [
            (name, pool.submit(run_case, name, scale, seed).result)
            for name in names
            for scale in CASES[name].scales
        ]


def main(
    only: Annotated[list[str] | None, typer.Option(help=f"Any of {', '.join(CASES)}.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="By default a new one.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Cases to run at once.")] = 1,
) -> None:
    """Print the table, and fail if a case fails or disagrees with a peer."""
    if unknown := set(only or ()) - set(CASES):
        raise typer.BadParameter(f"there is no case {', '.join(sorted(unknown))}; see --help")
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    names = only or [name for name in CASES if name not in OPTIONAL]
    rows, failed, total = [], [], 0.0
    for name, outcome in started(names, seed, jobs):
        try:
            found, cpu = outcome()
        except Exception as error:  # the other cases' minutes are worth keeping
            print(f"{name} failed: {error.__cause__ or error}", file=sys.stderr)
            failed.append(name)
            continue
        cells = [row.cells() for row in found]
        for each in cells:
            print(*each.values(), sep=" | ", file=sys.stderr)
        rows += cells
        total += cpu
    print(pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True))
    print(f"\nSeed {seed}; {total:.0f} CPU s in all")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    typer.run(main)
