import re

import pandas as pd
import pytest

from itclab.resources import REPOSITORY
from itclab.study.published import Published
from itclab.study.reader import Reader
from itclab.study.replication import compare
from itclab.study.standard.figures import figures
from itclab.study.standard.record import Record
from itclab.study.standard.sections import data, frame, methods, results, verdicts

STANDARD = REPOSITORY / "src/itclab/study/standard"
MODULES = {m.__name__.rpartition(".")[2]: m for m in (data, frame, methods, results, verdicts)}
SMALL = {"main": {"data": {"size": [200, 600]}}}
LARGE = {"main": {"data": {"size": [100, 200, 300], "prognostic": [0, 1, 2], "z": [1, 2, 3]}}}
MANY = {
    f"arm{i}": {"data": {"outcome": ["binary", "survival"]}, "description": f"Case {i}"}
    for i in range(7)
}


def written(study, folder):
    """The manuscript's sections, once their figures, labels and citations are known to exist."""
    study.write(folder)
    reader = Reader(folder)
    calls = re.findall(r"[( ](\w+)\.(\w+)[,)]", (STANDARD / "paper.qmd").read_text())
    record = Record(reader)
    text = "\n\n".join(getattr(MODULES[module], name)(record) for module, name in calls)
    assert set(re.findall(r"figures/(\w+)\.png", text)) == set(figures(reader))
    known = re.findall(r"\{#([\w-]+)\}", text)
    known += re.findall(r"@\w+\{(\w+),", (STANDARD / "standard.bib").read_text())
    assert set(re.findall(r"(?<!\\)@([\w-]+)", text)) <= set(known)
    assert not re.search(r"\bnan\b", text)
    return text


def test_findings_follow_the_results_and_a_users_text_stays_text(invented, tmp_path):
    study = invented(
        SMALL,
        lambda arm, levels, method: (0.3 * (method == "Bucher"), 0.2, 0),
        title="*A* @b",
        aims="1. Cost in $\n\n# two",
    )
    text = written(study, tmp_path)
    assert "**Bucher** was biased in 2 of 2 scenarios" in text
    assert "**MAIC** showed no clear bias" in text
    assert "1\\. Cost in \\$\n\n\\# two" in text
    assert "200, 600 \\[size\\]" in text
    assert "Verdicts" not in text


def test_a_large_design_is_summarised_by_factor_and_its_replication_is_short(invented, tmp_path):
    study = invented(
        LARGE, lambda arm, levels, m: (0.1 * levels["prognostic"] * (m == "STC"), 0.2, 0)
    )
    text = written(study, tmp_path / "a")
    assert "The coverage of STC changes most with prognostic" in text
    assert "No factor clearly changes the coverage of MAIC" in text
    found = study.write(tmp_path / "b").quantities
    published = [
        Published(key=key, value="9.0", se=0.01, kind="monte_carlo")
        for key in found
        if "bias[" in key
    ]
    compare(published, found).to_csv(tmp_path / "b/tables/replication.csv", index=False)
    section = frame.replication(Record(Reader(tmp_path / "b")))
    assert "does not replicate" in section
    assert section.count("beyond outer limit") == 10


def test_an_audit_reports_failures_silence_and_vagueness(invented, tmp_path):
    odd = {
        ("arm1", "STC"): (0.3, 0.2, 0),
        ("arm2", "MAIC"): (0, 0.2, 1),
        ("arm3", "MAIC"): (0, 2, 0),
    }
    study = invented(MANY, lambda arm, _, m: odd.get((arm, m), (0, 0.2, 0)), criteria={})
    text = written(study, tmp_path)
    assert "**Of 42 cells, 2 fail the criteria**, for STC." in text
    assert "too few answers to judge 2 cells" in text
    assert "those of MAIC were 10.0 times as wide" in text
    assert "| arm6 | Case 6 |" in text
    assert len(pd.read_csv(tmp_path / "tables/verdicts.csv")) == 42


@pytest.mark.parametrize(("replicates", "failing"), [(1, 0), (2, 0), (20, 0), (20, 1)])
@pytest.mark.parametrize("keys", [{}, {"criteria": {}}])
def test_a_tiny_or_silent_run_has_a_paper_and_no_pass(
    invented, tmp_path, replicates, failing, keys
):
    study = invented({"main": {"data": {}}}, lambda *_: (0, 0.2, failing), replicates, 1000, **keys)
    assert "none fails" not in written(study, tmp_path)
