"""Starting, sizing, rerunning and following a study, without Snakemake."""

import time
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from itclab.errors import FitError, InputError
from itclab.study import progress
from itclab.study.cost import Cost, read_costs, with_cost
from itclab.study.plan import open_study
from itclab.study.rerun import load_replicate, rerun
from itclab.study.scaffold import new_study
from itclab.study.sizing import cost, need, size
from itclab.study.store import aggregate, run_job
from itclab.study.summary import summarise
from tests.toy.repository import append

QUANTITIES = pd.DataFrame(
    {"key": ["bias[m=a]", "bias[m=b]", "bias[m=c]", "count"], "se": [0.02, 0.05, 0, None]}
)


@pytest.fixture
def pilot(toy):
    study = open_study("means", seed=7)
    for job in study.jobs:
        run_job(study, job)
    aggregate(study)
    summarise(study)
    return study


@pytest.mark.parametrize(
    "name", ["", "../up", "two words", "2nd", "Means", "class", "means", "config", "fit", "all"]
)
def test_a_bad_or_taken_name_writes_nothing(toy, name):
    before = set(toy.rglob("*"))
    with pytest.raises(InputError):
        new_study(name)
    assert set(toy.rglob("*")) == before


def test_a_lone_manuscript_is_not_overwritten(toy):
    Path("manuscripts/draft.qmd").write_text("mine")
    with pytest.raises(InputError, match="taken"):
        new_study("draft")
    assert Path("manuscripts/draft.qmd").read_text() == "mine"
    assert not Path("scripts/draft").exists()


def test_a_study_needs_a_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="itclab init"):
        new_study("draft")


def test_replicates_grow_with_the_square_of_the_worst_error():
    worst = need(QUANTITIES, "bias=0.01")
    assert (worst.key, worst.replicates(100), worst.unknown) == ("bias[m=b]", 2500, 1)
    assert need(QUANTITIES, "bias[m=a]=0.01").replicates(100) == 400


@pytest.mark.parametrize(
    "wish", ["bias", "bias=0", "bias=nan", "bias[m]=1", "bias[m=z]=1", "bais=1", "count=1"]
)
def test_a_wish_that_cannot_be_sized_is_refused(wish):
    with pytest.raises(InputError, match="--mcse"):
        need(QUANTITIES, wish)


def test_cost_is_each_scenarios_pace_times_its_count(pilot):
    for scenario in pilot.scenarios:
        assert read_costs(pilot.job_folder / scenario)[0].seconds > 0
        for file in (pilot.job_folder / scenario).glob("*.parquet"):
            pq.write_table(with_cost(pq.read_table(file), Cost(4, 2.0, 3.0)), file)
    n = len(pilot.scenarios)
    assert cost(pilot, dict.fromkeys(pilot.config.arms, 100), 50) == (n * 50, n * 2 * 3)
    assert not read_costs(pilot.folder)


def test_an_absent_or_stale_pilot_is_refused(pilot):
    with pytest.raises(InputError, match="no pilot"):
        size("means", ["empirical_se=0.1"], "published")
    assert "CPU time" in size("means", ["empirical_se=0.1"])
    append("scripts/means/replicate.py", "EDITED = True\n")
    with pytest.raises(InputError, match="has changed"):
        size("means", ["empirical_se=0.1"])


def test_a_rerun_gives_the_stored_rows(pilot):
    stored = pd.read_parquet(pilot.folder / "replicates.parquet").dropna(subset="estimate")
    row = stored.iloc[-1]
    assert rerun("means", row, seed=7)[1].estimate.item() == row.estimate
    assert rerun("means", row, seed=8)[1].estimate.item() != row.estimate


def test_a_rerun_raises_what_a_job_would_record(pilot, monkeypatch):
    def fail(replicate):
        raise FitError("no mode")

    monkeypatch.setattr(pilot.script("replicate"), "analyse", fail)
    row = pd.read_parquet(pilot.folder / "replicates.parquet").iloc[0]
    with pytest.raises(FitError, match="no mode"):
        rerun("means", row)
    assert len(load_replicate("means", row).data) == row["size"]


@pytest.mark.parametrize(
    ("row", "message"),
    [({"replicate": 1}, "also give"), ({"replicate": 1, "size": 5}, "not 5"), ({}, "whole number")],
)
def test_a_rerun_needs_one_replicate_of_one_scenario(toy, row, message):
    with pytest.raises(InputError, match=message):
        rerun("means", row)


def test_a_job_reports_what_is_finished_and_the_time_left(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    for _ in progress.JobProgress(4).track(range(4)):
        clock[0] += 6
    assert capsys.readouterr().out == "2 of 4 replicates (50%), about 0:00:12 left\n"


def test_a_run_counts_each_stored_replicate_once(toy):
    study = open_study("means", replicates_per_job=1)
    watcher, total = progress.RunProgress([study]), len(study.jobs)
    run_job(study, next(iter(study.jobs)))
    (line,) = watcher.news()
    assert line.startswith(f"means: 1 of {total} replicates")
    assert not list(watcher.news())
    packed = open_study("means", replicates_per_job=1000)
    run_job(packed, next(iter(packed.jobs)))
    assert progress.stored(study) == (total, total)
