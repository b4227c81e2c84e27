"""What the stored rows say of their making, and the files of the released version."""

import json
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from itclab.study.cost import read_costs
from itclab.study.paths import without_paths
from itclab.study.plan import open_study
from itclab.study.reader import Reader
from itclab.study.store import aggregate, run_job
from itclab.study.summary import summarise
from tests.toy.repository import analysed, append, write

# The toy study at replicates_per_job=6, as commit 7e9995f stored it.
RELEASED = Path(__file__).with_name("released")
pytestmark = pytest.mark.usefixtures("toy")


def fit(**run):
    study = open_study("means", **run)
    for job in study.jobs:
        run_job(study, job)
    aggregate(study)
    return study


def provenance(study):
    summarise(study)
    return Reader(study.folder).provenance


def test_provenance_gives_what_the_fits_used_and_not_what_is_installed_now():
    append("config/means.yaml", "programs: {solver: cat version.txt}\n")
    write("version.txt", "1.0")
    fit()
    fit(replicates_per_job=2)  # the record outlasts repacking
    write("version.txt", "2.0")
    found = provenance(open_study("means"))
    (fits,) = found["fits"]
    assert fits["programs"] == {"solver": "1.0"}
    assert fits["libraries"]["numpy"] == np.__version__
    assert fits["python"] == platform.python_version()
    assert found["quarto"] == subprocess.check_output(["quarto", "--version"], text=True).strip()


def test_provenance_holds_no_local_path(toy, tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("private") / "my data" / "trial.csv", "1")
    inside = write(toy / "config/own.csv", "1")
    append("config/means.yaml", f"inputs: ['{outside}', '{inside}']\n")
    found = provenance(fit())
    assert found["config"]["inputs"] == ["trial.csv", "config/own.csv"]
    assert str(toy.parent) not in json.dumps(found)


def test_only_paths_are_cut_from_text():
    assert without_paths("cannot open '/home/me/a.csv'") == "cannot open 'a.csv'"
    text = "3 / 4 of mg/kg/day, see https://example.org/a/b"
    assert without_paths(text) == text


def test_released_job_files_open_whole():
    study = open_study("means")
    shutil.copytree(RELEASED / "jobs", study.job_folder)
    assert [read_costs(study.job_folder / name)[0].replicates for name in study.scenarios] == [
        3
    ] * 4
    fit(replicates_per_job=2)
    assert analysed() == []
    rows = pd.read_parquet(study.folder / "replicates.parquet")
    assert_frame_equal(rows, pd.read_parquet(RELEASED / "replicates.parquet"))


def test_released_rows_are_summarised_and_claim_no_software():
    study = open_study("means")
    study.folder.mkdir(parents=True)
    shutil.copy(RELEASED / "replicates.parquet", study.folder)
    assert provenance(study)["fits"] == []
    assert list(Reader(study.folder).table("spread")["count"]) == [3] * 4
