"""A study without scripts, through the real Snakefile: the one in docs/new-study.md."""

import re
from pathlib import Path

import pandas as pd
from pandas.testing import assert_frame_equal

from itclab.init import init
from itclab.resources import ORIGINAL
from itclab.study.reader import Reader
from tests.toy.repository import edit, rules, snakemake

ROWS = "results/quick/overlap/replicates.parquet"


def stamps(root):
    return {file: file.stat().st_mtime_ns for file in root.glob("results/*/*/jobs/**/*.parquet")}


def test_the_guide_leads_from_nothing_to_a_paper_and_a_new_method_runs_alone(tmp_path):
    guide = (ORIGINAL / "docs/new-study.md").read_text()
    study = re.search(r"```yaml\n(.*?)```", guide, re.DOTALL)[1]
    assert len(study.splitlines()) < 40
    init(tmp_path, empty=True)
    (file := tmp_path / "config/overlap.yaml").write_text(study)
    ran = rules(snakemake(tmp_path))
    assert ran == {"check_methods", "fit", "aggregate", "summarise", "draw", "render"}
    results = Reader(tmp_path / Path(ROWS).parent)
    assert "G-computation" in (results.folder / "paper.html").read_text()
    bias = results.frame("bias").set_index(["method", "shift"]).sort_index()
    errors = (bias.value / bias.se).abs()
    assert errors["G-computation"].max() < 4 < errors["Bucher", 0.75].min()

    before, rows = stamps(tmp_path), pd.read_parquet(tmp_path / ROWS)
    edit(file, "methods:\n", "methods:\n  Again: {method: bucher}\n")
    output = snakemake(tmp_path, ROWS)
    (waited_for,) = re.findall(r"rule fit:\s+input: (.*)", output)
    assert "/checked/" in waited_for
    assert before.items() < stamps(tmp_path).items()
    now = pd.read_parquet(tmp_path / ROWS)
    assert_frame_equal(now[now.method != "Again"].reset_index(drop=True), rows, check_like=True)
    again, bucher = (now.estimate[now.method == name].tolist() for name in ("Again", "Bucher"))
    assert again == bucher
