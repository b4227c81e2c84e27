import pandas as pd
import pytest

from tests.analysis.tutorials import blocks, follow


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    return follow("tutorial.md", tmp_path_factory.mktemp("checkout"))


def test_the_tables_and_messages_are_as_shown(followed):
    folder = followed.top / "results/tutorial"
    headers = [(folder / name).read_text().splitlines()[0] for name in ("ipd.csv", "agd.csv")]
    assert [code.strip() for _, kind, code in blocks(followed.text) if kind == "csv"] == headers
    assert "No problems found." in followed.printed


def test_the_report_has_the_sections_that_are_named(followed):
    assert followed.absent_sections("results/tutorial/out/report.html") == []


def test_the_command_and_python_agree_on_who_reaches_drug_c(followed):
    command, python = (
        pd.read_csv(followed.top / f"results/tutorial/{x}/effects.csv")
        for x in ("out", "from_python")
    )
    pd.testing.assert_frame_equal(command, python)
    found = command.query("treatment == 'Drug A' and comparator == 'Drug C' and se > 0")
    reached = found.groupby("target").method.agg(set).to_dict()
    assert reached == {"cedar": {"maic", "stc", "mlnmr"}, "clinic": {"mlnmr"}}
