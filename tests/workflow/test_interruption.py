"""Killed runs, full disks and crashed samplers, through the real Snakefile."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from itclab.tools import cmdstan_version
from tests.toy.repository import analysed, append, edit, install_cmdstan, make_repository
from tests.workflow.test_workflow import RESULTS, ROWS, rules, snakemake

FOUR_JOBS = ("--config", "replicates_per_job=3")
COMMAND = [sys.executable, "-m", "snakemake", "--cores", "2", ROWS, *FOUR_JOBS]

# Halts for good half way through the file that the variable HALT_AT names.
HALTING_WRITER = """
import time
import pyarrow.parquet as pq

def halting(table, path, write=pq.write_table):
    write(table, path)
    if path.name == os.getenv("HALT_AT") and 16 in table.to_pydict()["n"]:
        os.truncate(path, path.stat().st_size // 2)
        Path("halted").touch()
        time.sleep(600)

pq.write_table = halting
"""


@pytest.fixture
def root(tmp_path):
    return make_repository(tmp_path / "a study's folder")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The rows of one job on one core. The other runs here have four jobs on two."""
    root = make_repository(tmp_path_factory.mktemp("unbroken"))
    snakemake(root, ROWS, "--cores", "1")
    return pd.read_parquet(root / ROWS)


def finished(root):
    files = root.glob(f"{RESULTS}/jobs/*/*/*.parquet")
    return list(files)


@contextmanager
def killed_after(root, moment, **environment):
    """Start a run, enter the block at that moment, and then kill the run with all its jobs."""
    run = subprocess.Popen(COMMAND, cwd=root, env=os.environ | environment, start_new_session=True)
    try:
        deadline = time.monotonic() + 300
        while not moment():
            assert run.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.005)
        yield run
    finally:
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()


def test_a_run_killed_at_four_moments_ends_with_the_rows_of_an_unbroken_one(root, unbroken):
    script, halted = root / "scripts/means/replicate.py", root / "halted"
    edit(script, '"first":', '"n": len(replicate.data), "first":')
    append(script, HALTING_WRITER)
    with killed_after(root, lambda: any(root.glob(".snakemake/locks/*"))):
        pass
    with killed_after(root, (root / "analysed.txt").exists):
        pass
    with killed_after(root, halted.exists, HALT_AT="1-3.parquet"):
        assert "cannot be locked" in snakemake(root, ROWS, *FOUR_JOBS, succeeds=False)
        assert any(root.rglob(".partial-*/1-3.parquet"))
    kept = finished(root)
    analysed(root)
    with killed_after(root, lambda: any(root.glob(f"{RESULTS}/logs/aggregate.log"))):
        pass
    assert len(analysed(root)) == 3 * (4 - len(kept)) > 0

    snakemake(root, ROWS, *FOUR_JOBS)
    assert analysed(root) == []
    assert_frame_equal(pd.read_parquet(root / ROWS).drop(columns="n"), unbroken)
    assert not any(root.rglob(".partial-*"))


# The first job to start stays until the file `release` exists.
HELD = """
import time

if not Path("held").exists():
    Path("held").touch()
    while not Path("release").exists():
        time.sleep(0.05)
"""


def test_jobs_that_outlive_snakemake_are_waited_for_and_not_repeated(root, unbroken):
    append(root / "scripts/means/replicate.py", HELD)
    with killed_after(root, (root / "held").exists) as first:
        first.kill()
        first.wait()
        with subprocess.Popen(COMMAND, cwd=root, stderr=subprocess.PIPE, text=True) as second:
            waited = any("Waiting for the jobs" in line for line in second.stderr)
            (root / "release").touch()
            output = second.stderr.read()
    assert waited
    assert second.returncode == 0, output
    assert len(analysed(root)) == 12
    assert_frame_equal(pd.read_parquet(root / ROWS), unbroken)


def test_a_full_disk_is_named_and_loses_no_finished_job(root, unbroken):
    # The mount ends with its namespace. Its five pages hold some job files, but not all.
    (root / "results").mkdir()
    script = 'mount -t tmpfs -o size=20k tmpfs results && { "$@"; cp -a results saved; }'
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], cwd=root).returncode:
        pytest.skip("a small file system cannot be mounted here")
    (root / "saved").rmdir()
    run = subprocess.run([*mounted, *COMMAND], cwd=root, capture_output=True, text=True)
    assert "The disk that holds results/ is full" in run.stderr
    (root / "saved").replace(root / "results")
    kept = finished(root)
    assert 0 < len(kept) < 4
    analysed(root)

    snakemake(root, ROWS, *FOUR_JOBS)
    assert len(analysed(root)) == 3 * (4 - len(kept))
    assert_frame_equal(pd.read_parquet(root / ROWS), unbroken)


def test_a_file_that_is_too_large_to_write_is_explained_in_the_log(root):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    append(root / "scripts/means/replicate.py", limit)
    output = snakemake(root, ROWS, succeeds=False)
    assert "A file could not be written: File too large" in output
    assert not any(root.rglob("*.parquet"))


# While the file `crash` exists, one scenario runs a sampler that dies by a signal.
CRASHING = """
from itclab.mlnmr import stan

def analyse(replicate, analyse=analyse):
    last = (replicate.factors.size, replicate.analysis.estimator) == (16, "median")
    if last and Path("crash").exists():
        os.environ["ITCLAB_STAN_EXECUTABLE"] = str(Path("crash").resolve())
        with stan.workspace({}) as data:
            stan.program().sample(data, chains=1, output_dir=data.parent, show_progress=False)
    return analyse(replicate)
"""


def test_a_crashed_sampler_is_named_and_finished_fits_outlast_their_program(root, unbroken):
    append(root / "scripts/means/replicate.py", CRASHING)
    (root / "crash").write_text('#!/bin/sh\n[ "$1" = info ] || kill -KILL $$\n')
    (root / "crash").chmod(0o755)
    output = snakemake(root, ROWS, "--keep-going", *FOUR_JOBS, succeeds=False)
    assert "CmdStan crashed" in output
    assert "signal 9" in output
    assert "In replicate 1 of means" in output
    assert len(analysed(root)) == 9

    (root / "crash").unlink()
    shutil.rmtree(root / "results/models")
    edit(root / "workflow/rules/fit.smk", "{STAGE} fit", "{STAGE}  fit")
    snakemake(root, ROWS, *FOUR_JOBS)
    assert analysed(root) == [1, 2, 3]
    assert_frame_equal(pd.read_parquet(root / ROWS), unbroken)

    shutil.rmtree(root / "results/models")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CMDSTAN", str(install_cmdstan(root / "moved", cmdstan_version())))
        assert rules(snakemake(root, ROWS, "--dry-run", *FOUR_JOBS)) == set()
