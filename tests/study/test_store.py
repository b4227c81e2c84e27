import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from itclab.atomic import atomic
from itclab.errors import FitError, InputError
from itclab.study.__main__ import main
from itclab.study.config import read_run
from itclab.study.plan import read_study
from itclab.study.store import aggregate, run_job
from tests.toy.repository import analysed, edit

YAML = "config/means.yaml"
pytestmark = pytest.mark.usefixtures("toy")


def build(analyse=None, **overrides):
    study = read_study("means", read_run(overrides))
    if analyse:
        study.script("replicate").analyse = analyse
    for job in study.jobs:
        run_job(study, job)
    aggregate(study)
    return pd.read_parquet(study.folder / "replicates.parquet")


def from_nothing(*args, **overrides):
    shutil.rmtree("results")
    return build(*args, **overrides)


def test_rows_hold_the_arm_factors_replicate_and_failure():
    rows = build()
    assert list(rows)[:6] == ["arm", "size", "estimator", "replicate", "failure", "estimate"]
    assert rows["size"].tolist() == [4] * 6 + [16] * 6
    assert rows.estimator.tolist() == (["mean"] * 3 + ["median"] * 3) * 2
    assert rows.replicate.tolist() == [1, 2, 3] * 4
    assert rows.failure.isna().all()
    assert (rows.groupby(["size", "replicate"])["first"].nunique() == 1).all()


@pytest.mark.parametrize("size", [1, 2, 7])
def test_job_size_changes_no_row_and_recomputes_nothing(size):
    rows = build()
    assert len(analysed()) == 12
    assert_frame_equal(build(replicates_per_job=size), rows)
    assert analysed() == []
    assert_frame_equal(from_nothing(replicates_per_job=size), rows)


def test_more_replicates_and_levels_compute_only_what_is_new():
    build(replicates_per_job=2)
    analysed()
    edit(YAML, "quick: 3", "quick: 5")
    build()
    assert analysed() == [4] * 4 + [5] * 4
    edit(YAML, "[4, 16]", "[2, 4, 16]")
    rows = build()
    assert analysed() == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert_frame_equal(from_nothing(), rows)


def test_a_gap_between_finished_jobs_is_filled_in_order():
    rows = build(replicates_per_job=1)
    analysed()
    for file in Path("results").rglob("2-2.parquet"):
        file.unlink()
    assert_frame_equal(build(), rows)
    assert analysed() == [2] * 4


def test_arms_share_a_scenario_unless_their_streams_differ():
    arms = (
        "  same: {data: {size: 4}, replicates: 5}\n"
        "  fresh: {data: {size: 4}, replicates: 2, stream: new}\n"
    )
    edit(YAML, "arms:\n", f"arms:\n{arms}")
    rows = build().query("size == 4 and estimator == 'mean'")
    estimates = rows.groupby("arm").estimate.agg(list)
    assert len(analysed()) == 12 + 2 + 2
    assert estimates.map(len).to_dict() == {"fresh": 2, "main": 3, "same": 5}
    assert estimates["same"][:3] == estimates["main"]
    assert set(estimates["fresh"]).isdisjoint(estimates["same"])


def uneven(replicate):
    if replicate.number == 1:
        raise FitError("separated")
    if replicate.number == 2:
        return [{"x": np.int64(1), "flag": np.nan, "never": np.nan}, {"x": 2, "text": None}]
    return [{"x": np.float64(0.5), "flag": np.True_, "text": "NA", "never": None}]


def test_rows_of_unlike_shapes_join_in_the_same_way_at_any_job_size():
    rows = build(uneven, replicates_per_job=1)
    assert_frame_equal(from_nothing(uneven), rows)
    assert rows.failure[:4].fillna("").tolist() == ["separated", "", "", ""]
    np.testing.assert_array_equal(rows.x[:4], [np.nan, 1, 2, 0.5])
    assert (rows.flag[3], rows.text[3], rows.never.dtype) == (True, "NA", float)


def test_a_column_of_numbers_and_text_is_named():
    with pytest.raises(ValueError, match="the column x must hold one type"):
        build(lambda replicate: [{"x": 1.0}, {"x": "one"}])


def test_a_job_refuses_code_that_changed_after_the_run_was_planned():
    run = read_run({})
    study = read_study("means", run)
    stage = ["fit", "means", study.fingerprint, *study.jobs]
    edit("scripts/means/estimators.py", "np.median", "np.max")
    with pytest.raises(InputError, match="changed since this run began"):
        main(run, stage)
    assert not Path("results").exists()


def test_a_write_that_fails_leaves_nothing():
    with pytest.raises(OSError, match="full"), atomic(Path("out/rows")) as partial:
        partial.write_text("half")
        raise OSError("full")
    assert list(Path("out").iterdir()) == []
