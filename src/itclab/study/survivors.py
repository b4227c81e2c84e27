"""The jobs that outlive a killed Snakemake, on this machine or on Slurm.

A run leaves a file that only an orderly end removes. The file's name is in the environment of
every process that the run starts, and its content is the name of the run's Slurm jobs.
"""

import atexit
import os
import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import psutil

from itclab.errors import ToolError

_RUNS = Path(".snakemake/unfinished-runs")
_MARK = "ITCLAB_RUN"


def mark_jobs(slurm_name: str | None) -> None:
    """Let a later run find the jobs that this one is about to start."""
    os.environ[_MARK] = uuid.uuid4().hex
    _RUNS.mkdir(parents=True, exist_ok=True)
    record = (_RUNS / os.environ[_MARK]).resolve()
    atexit.register(record.unlink, missing_ok=True)
    record.write_text(slurm_name or "")


def outlast_survivors(say: Callable[[str], object]) -> None:
    """Cancel killed runs' Slurm jobs and wait for their local ones. No other run may be alive."""
    for record in _RUNS.glob("*"):
        slurm_name, said = record.read_text(), set()
        while True:
            # Processes first, since one of them may be submitting a job.
            local = _processes(record.name)
            queued = _slurm("squeue", slurm_name, "--noheader", "--format=%A") if slurm_name else []
            if not (local or queued):
                break
            if queued:
                _slurm("scancel", slurm_name)
            if (kind := bool(queued)) not in said:
                said.add(kind)
                say(
                    f"Cancelling the Slurm jobs of a run that was killed: {' '.join(queued)}"
                    if queued
                    else "Waiting for the jobs of a run that was killed. To give up their work, "
                    f"end these processes: {' '.join(local)}"
                )
            time.sleep(5 if slurm_name else 0.5)
        record.unlink()


def _processes(mark: str) -> list[str]:
    everyone = (process.info for process in psutil.process_iter(["pid", "environ"]))
    return [str(each["pid"]) for each in everyone if (each["environ"] or {}).get(_MARK) == mark]


def _slurm(program: str, name: str, *options: str) -> list[str]:
    try:
        command = [program, f"--name={name}", *options]
        return subprocess.check_output(command, text=True, timeout=120).split()
    except (OSError, subprocess.SubprocessError) as error:
        raise ToolError(
            f"A run that was killed may still have Slurm jobs, but {program} failed: {error}\n"
            f"Try again, or run `scancel --name={name}` where Slurm works and delete {_RUNS}."
        ) from error
