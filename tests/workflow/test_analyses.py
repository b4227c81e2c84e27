"""The rule for analyses, run in a temporary repository."""

import pandas as pd

from tests.toy.repository import edit, make_repository
from tests.workflow.test_workflow import rules, snakemake


def test_a_changed_table_reruns_an_analysis_and_a_failure_keeps_its_results(tmp_path):
    root = make_repository(tmp_path / "an analyst's folder")
    (folder := root / "config/analyses/pair").mkdir(parents=True)
    (folder / "analysis.yaml").write_text("outcome: binary\nagd: agd.csv\nmethods: [bucher]\n")
    (folder / "agd.csv").write_text("study,treatment,events,n\nS,A,30,100\nS,P,20,100\n")
    assert "analyse" not in rules(snakemake(root, "--dry-run"))

    assert rules(snakemake(root, "analyses")) == {"analyse", "analyses"}
    out = root / "results/analyses/pair"
    assert len(pd.read_csv(out / "effects.csv")) == 2
    assert "Nothing to be done" in snakemake(root, "analyses")

    before = {file: file.read_bytes() for file in out.rglob("[!.]*.*")}
    edit(folder / "agd.csv", "30,100", "130,100")
    assert "agd.csv" in snakemake(root, "analyses", succeeds=False)
    assert {file: file.read_bytes() for file in out.rglob("[!.]*.*")} == before
    assert "analyse" in rules(snakemake(root, "analyses", "--dry-run"))
