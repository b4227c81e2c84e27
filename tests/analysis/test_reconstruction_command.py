import pytest
from typer.testing import CliRunner

from itclab.cli import app
from itclab.data.files import read_table
from itclab.data.network import Network


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "curve.csv").write_text(
        "treatment,time,survival\n=A,0,100\n=A,2,80\n=A,8,80\n$B_$,0,1\n$B_$,3,0.5\n$B_$,7,0.5\n"
    )
    (tmp_path / "risk.csv").write_text(
        "treatment,time,at_risk,total_events\n=A,0,10,2\n=A,4,8,\n$B_$,0,20,10\n"
    )
    return lambda *more: CliRunner().invoke(app, ["reconstruct", "curve.csv", "risk.csv", *more])


def test_the_rows_go_into_a_network_with_their_labels_as_typed(run, tmp_path):
    result = run("--out", "rows.csv", "--study", "S")
    assert "treatment =A: 10 patients, 2 events\n  largest gaps: 0.000" in result.output
    assert "percentages" in result.output
    assert ",=A" not in (tmp_path / "rows.csv").read_text()
    assert (tmp_path / "rows.png").read_bytes().startswith(b"\x89PNG")
    arms = Network("survival", agd=read_table("rows.csv")).arms_of("S")
    assert {arm.treatment: arm.n for arm in arms} == {"=A": 10, "$B_$": 20}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "curve.csv"], "is an input"),
        (["--out", "rows.png"], "a .csv file"),
        (["--out", "rows.csv", "--events", "3"], "total_events column"),
        (["--out", "rows.csv", "--treatment", "C"], "column says otherwise"),
    ],
)
def test_a_refusal_changes_no_file(run, tmp_path, options, cause):
    (tmp_path / "rows.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(*options)
    assert result.exit_code == 2
    assert cause in result.output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
