"""What the command line shows of an analysis."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pandas as pd
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from itclab.analysis.describe import describe
from itclab.analysis.foresight import obstacles
from itclab.analysis.inconsistency import conflicts
from itclab.analysis.problem import Problem
from itclab.analysis.results import Results


def overview(problem: Problem) -> str:
    """Describe the network in plain text, with any cautions last, where they will be seen."""
    network, settings, tables = problem.network, problem.settings, describe(problem)
    parts = [
        f"{settings.title}\n"
        f"Outcome: {settings.outcome}. Studies: {len(network.studies)}. "
        f"Treatments: {len(network.treatments)}. Reference: {problem.reference}.\n"
        f"Methods: {', '.join(settings.methods)}."
        + (f" Times are in {problem.time_unit}." if problem.time_unit else ""),
        _text(tables["arms"]),
    ]
    if len(balance := tables["balance"]):
        means = balance.pivot(index=["kind", "population"], columns="covariate", values="mean")
        parts.append(f"Covariate means\n{_text(means[list(network.covariates)].reset_index())}")
    if len(network.subnetworks) > 1 and network.components:
        shared = ", ".join(network.bridging) or "none"
        parts.append(f"Sub-networks: {network.pieces}\nComponents that they share: {shared}")
    if len(problem.reading):
        lines = ["How the tables were read"]
        for (key, file), rows in problem.reading.groupby(["table", "file"], sort=False):
            lines.append(f"  {key or 'all tables'}" + (f" ({file})" if file != key else ""))
            lines += [f"    - {reading}" for reading in rows.reading]
        parts.append("\n".join(lines))
    if len(problem.excluded):
        parts.append(f"Entry criteria\n{_text(problem.excluded)}")
    if problem.imputations:
        title = f"Covariates that are imputed, {len(problem.imputations)} times"
        parts.append(f"{title}; the means above are the first's\n{_text(problem.imputed)}")
    warnings = list(cautions(problem))
    if reasons := obstacles(problem):
        warnings.append("\n  - ".join(["WARNING: no method will give an estimate.", *reasons]))
    return "\n\n".join([*parts, *(warnings or ["No problems found."])])


def cautions(problem: Problem) -> Iterator[str]:
    """Say what is allowed, but should not go unnoticed."""
    network = problem.network
    yield from (f"WARNING: {warning}" for warning in problem.warnings)
    # An unanchored network is meant to be in pieces.
    bridged = network.components or problem.settings.class_effects
    if len(network.subnetworks) > 1 and network.anchored and not bridged:
        pieces = "".join(f"\n  - {', '.join(piece)}" for piece in network.subnetworks)
        yield (
            f"WARNING: the network is in {len(network.subnetworks)} pieces, and no anchored method "
            f"can compare across them. Check the treatments' spelling.{pieces}"
        )
    if len(problem.dropped):
        counts = problem.dropped.groupby("study").size()
        listed = ", ".join(f"{count:,} in {study}" for study, count in counts.items())
        yield f"WARNING: patients who lack a covariate were dropped: {listed}."


def findings(results: Results) -> Iterator[str]:
    """Say what an analysis found that must be known before its effects are used."""
    yield from (f"WARNING: {each.method}: {each.text}" for each in conflicts(results))


@contextmanager
def show_progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that announces each step: with a clock on a terminal, else as a line."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda step: console.out(step, highlight=False)
        return
    label = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(finished_text="✓"), label, TimeElapsedColumn()
    with Progress(*columns, console=console) as progress:

        def finish() -> None:
            for task in progress.task_ids:
                progress.update(task, completed=1)

        def start(step: str) -> None:
            finish()
            progress.add_task(step, total=1)

        yield start
        finish()


def _text(table: pd.DataFrame) -> str:
    shown = table.dropna(axis=1, how="all").rename_axis(columns=None)
    return shown.to_string(
        index=False, na_rep="", float_format=lambda x: f"{x:.0f}" if abs(x) >= 1000 else f"{x:.4g}"
    )
