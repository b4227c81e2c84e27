"""A cut-down `modifier_check`, through the real profile on a real Slurm."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

from itclab.resources import REPOSITORY
from tests.toy.repository import append, make_repository

ROWS = "results/extended/modifier_check/replicates.parquet"
SNAKEMAKE = [sys.executable, "-m", "snakemake", ROWS]
PROFILE = ["--workflow-profile", "workflow/profiles/slurm"]
EAGER = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
THEN_LIST_JOBS = '"$@" && squeue --states all --sort i --format "%k|%T|%m|%l" >jobs.csv'
COLUMNS = ["comment", "state", "memory", "time"]

FAIL_ONCE = """
import os
from pathlib import Path

_analyse = analyse


def analyse(replicate):
    if "SLURM_JOB_ID" in os.environ and replicate.number == 3 and not Path("failed").exists():
        Path("failed").touch()
        os.kill(os.getpid(), 9)  # as the kernel ends a job that is out of memory
    return _analyse(replicate)
"""


def small_study(root):
    make_repository(root)
    shutil.copytree(REPOSITORY / "scripts/modifier_check", root / "scripts/modifier_check")
    append(root / "scripts/modifier_check/replicate.py", FAIL_ONCE)
    config = yaml.safe_load((REPOSITORY / "config/modifier_check.yaml").read_text())
    data = {"drift": 0.6, "studies": 6, "spread": 0.6, "heterogeneity": 0}
    config["arms"] = {"main": {"data": data, "analysis": {"prior_sd": 2.5}, "replicates": 4}}
    (root / "config/modifier_check.yaml").write_text(yaml.safe_dump(config))
    return root


def run(root, *command):
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def cluster(with_slurm, tmp_path_factory):
    root = small_study(tmp_path_factory.mktemp("cluster") / "study")
    config = ["--config", "scale=extended", "replicates_per_job=2"]
    run(root, with_slurm, "bash", "-c", THEN_LIST_JOBS, "-", *SNAKEMAKE, *PROFILE, *EAGER, *config)
    return root


@pytest.fixture(scope="module")
def jobs(cluster):
    """Slurm's own record of each job, in the order of submission."""
    jobs = pd.read_csv(cluster / "jobs.csv", sep="|", header=0, names=COLUMNS)
    return jobs.assign(rule=jobs.comment.str.extract("rule_(.+?)(?:_wildcards|$)"))


def test_the_rows_are_those_of_a_local_run(cluster, tmp_path):
    local = small_study(tmp_path / "study")
    run(local, *SNAKEMAKE, "--cores", "1", "--config", "scale=extended")
    ours, theirs = (pd.read_parquet(r / ROWS).drop(columns="cpu_seconds") for r in (cluster, local))
    assert len(ours) == 16
    assert ours.dic.notna().all()
    assert_frame_equal(ours, theirs, check_exact=True)


def test_a_killed_job_is_retried_with_twice_the_memory_and_time(jobs):
    attempts = jobs[jobs.comment.str.endswith("3-4")]
    assert attempts[["state", "memory", "time"]].to_numpy().tolist() == [
        ["FAILED", "1000M", "30:00"],
        ["COMPLETED", "2000M", "1:00:00"],
    ]


def test_one_job_compiles_and_aggregation_stays_local(jobs):
    assert list(jobs.rule) == ["compile_stan", "fit", "fit", "fit"]
